package builtin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/module/process"
	"github.com/reeve/reeve/internal/ansible/value"
)

func scriptModule() *module.Module {
	m := define("script", checks|outside, (*task).script, runParams, []module.Param{
		{Name: "decrypt", Type: module.Bool, Default: true},
	})
	m.FreeForm = "cmd"
	return m
}

func (t *task) script(ctx context.Context) (*value.Dict, error) {
	name, arguments, err := process.Cut(t.Args.Str("cmd"))
	if err != nil {
		return nil, err
	}
	if name == "" {
		return nil, errors.New("one of the following is required: cmd, or a script's name as free text")
	}
	words, err := process.Words(t.Args.Value("cmd"))
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(value.CheckPath(words[0]), process.CheckShell(t.Args.Value("cmd"))); err != nil {
		return nil, err
	}
	path, state := t.alreadyDone(t.workDir())
	if path != "" {
		option := map[string]string{"exists": "creates", "does not exist": "removes"}[state]
		return value.DictOf("skipped", true, "msg", fmt.Sprintf("%s %s, matching %s option", path, state, option)), nil
	}
	dir, err := t.commandDir()
	if err != nil {
		return nil, err
	}
	source, err := t.Task.FindFile("files", module.ExpandPath(name))
	if err != nil {
		return nil, err
	}
	if t.Check {
		return t.wouldRun(&value.Dict{}), nil
	}
	scratch, err := os.MkdirTemp("", "ansible-script")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	program := filepath.Join(scratch, filepath.Base(source))
	if err := t.copyProgram(source, program); err != nil {
		return nil, err
	}
	line := strings.TrimSpace(t.Args.Str("executable") + " " + process.Quote(program) + " " + arguments)
	outcome, err := process.Run(ctx, process.Command{Argv: process.Shell(line), Dir: dir, Environment: t.Environment})
	if err != nil {
		return nil, err
	}
	return outcome.Dict(), outcome.Err()
}

// copyProgram makes an executable copy, since a role's file need not be one.
// A child forked meanwhile would inherit the open file and leave it "text file busy".
func (t *task) copyProgram(source, program string) error {
	file, err := t.openSource(source)
	if err != nil {
		return err
	}
	defer file.Close()
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return writeInPlace(program, file, 0o700)
}
