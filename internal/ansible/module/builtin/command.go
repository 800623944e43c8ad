package builtin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/module/process"
	"github.com/reeve/reeve/internal/ansible/py/pypath"
	"github.com/reeve/reeve/internal/ansible/value"
)

var (
	runParams = []module.Param{
		{Name: "cmd", Aliases: []string{"_raw_params"}, Type: module.Str},
		{Name: "chdir", Type: module.Path},
		{Name: "executable", Type: module.Str},
		{Name: "creates", Type: module.Path},
		{Name: "removes", Type: module.Path},
	}
	streamParams = []module.Param{
		{Name: "stdin", Type: module.Str},
		{Name: "stdin_add_newline", Type: module.Bool, Default: true},
		{Name: "strip_empty_ends", Type: module.Bool, Default: true},
	}
	errNoCommand = errors.New("no command given")
)

func commandModule() *module.Module {
	m := define("command", checks|outside, (*task).command, runParams, streamParams, []module.Param{
		{Name: "argv", Type: module.List},
		{Name: "expand_argument_vars", Type: module.Bool, Default: true},
	})
	m.FreeForm, m.InProcess = "cmd", commandIsDate
	return m
}

func shellModule() *module.Module {
	m := define("shell", checks|outside, (*task).shell, runParams, streamParams,
		[]module.Param{{Name: "expand_argument_vars", Type: module.Bool}})
	m.FreeForm, m.InProcess = "cmd", shellIsDate
	return m
}

func (t *task) shell(ctx context.Context) (*value.Dict, error) {
	if t.Args.Has("expand_argument_vars") {
		return nil, failf("Unsupported parameters for (shell) module: expand_argument_vars")
	}
	line := t.Args.Str("cmd")
	if strings.TrimSpace(line) == "" {
		return notRun(nil, 256), errNoCommand
	}
	program := cmp.Or(t.Args.Str("executable"), "/bin/sh")
	if process.IsShell(program) {
		if err := process.CheckShell(t.Args.Value("cmd")); err != nil {
			return nil, err
		}
	}
	return t.execute(ctx, t.Args.Value("cmd"), []string{program, "-c", line})
}

func (t *task) command(ctx context.Context) (*value.Dict, error) {
	words, err := process.Words(cmp.Or(t.Args.Value("cmd"), ""))
	if err := cmp.Or(err, process.CheckArgv(t.Args.List("argv"))); err != nil {
		return nil, err
	}
	if len(words) > 0 && len(t.Args.List("argv")) > 0 {
		return notRun(nil, 256), errors.New("only command or argv can be given, not both")
	}
	for _, word := range t.Args.List("argv") {
		words = append(words, value.StrValue(word))
	}
	if len(words) == 0 {
		return notRun(nil, 256), errNoCommand
	}
	if t.Args.Has("executable") {
		t.warn("the parameter 'executable' is no longer supported with the command module: use the shell module")
	}
	argv := process.Argv(words)
	if t.Args.Bool("expand_argument_vars") {
		environment, err := process.Environ(ctx, t.Environment)
		if err != nil {
			return nil, err
		}
		for i, word := range words {
			argv[i] = expand(value.AsText(word), environment)
		}
	}
	return t.execute(ctx, value.NewList(words...), argv)
}

var variableReference = regexp.MustCompile(`^~(?:/|$)|\$(?:\w+|\{[^}]*\})`)

// expand fills in a leading ~, and the $VARIABLES that the child will have. A resource's text stays as it is.
func expand(word *value.Text, environment []string) string {
	var out strings.Builder
	copied := 0
	for _, at := range variableReference.FindAllStringIndex(word.S, -1) {
		reference := word.S[at[0]:at[1]]
		name, rest := strings.Trim(reference, "${}"), ""
		if reference[0] == '~' {
			name, rest = "HOME", reference[1:]
		}
		text, ok := process.Getenv(environment, name)
		if ok && len(value.Overlapping(word.Fields(), at[0], at[0]+1)) == 0 {
			out.WriteString(word.S[copied:at[0]] + text + rest)
			copied = at[1]
		}
	}
	return out.String() + word.S[copied:]
}

// notRun is the result of a command that was not started.
func notRun(cmd value.Value, code int) *value.Dict {
	return extend(process.Result{Code: code}.Dict(), "changed", false, "cmd", cmd, "start", nil,
		"end", nil, "delta", nil, "msg", "")
}

// execute runs argv, which the result shows as cmd.
func (t *task) execute(ctx context.Context, cmd value.Value, argv []string) (*value.Dict, error) {
	dir, err := t.commandDir()
	if err != nil {
		return extend(notRun(cmd, 0), "rc", nil), err
	}
	path, state := t.alreadyDone(dir)
	if path != "" {
		verb, stdout := "Did", fmt.Sprintf("skipped, since %s %s", path, state)
		if t.Check {
			verb = "Would"
		}
		return extend(notRun(cmd, 0), "stdout", stdout, "stdout_lines", process.Lines(stdout),
			"msg", fmt.Sprintf("%s not run command since '%s' %s", verb, path, state)), nil
	}
	if t.Check {
		return t.wouldRun(extend(notRun(cmd, 0), "msg", "Command would have run if not in check mode")), nil
	}
	start := time.Now()
	outcome, err := process.Run(ctx, process.Command{
		Argv: argv, Dir: dir, Environment: t.Environment, Stdin: t.stdin(),
	})
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return notRun(commandLine(argv), int(errno)), osError(errno, argv[0])
	} else if err != nil {
		return nil, err
	}
	end := time.Now()
	if t.Args.Bool("strip_empty_ends") {
		outcome.Stdout, outcome.Stderr = strings.TrimRight(outcome.Stdout,
			"\r\n"), strings.TrimRight(outcome.Stderr, "\r\n")
	}
	result := extend(outcome.Dict(), "cmd", cmd, "start", start.Format(pythonTime),
		"end", end.Format(pythonTime), "delta", pythonDelta(end.Sub(start)))
	if outcome.Code == 0 {
		result.Set("msg", "")
	}
	return result, outcome.Err()
}

func commandLine(argv []string) string {
	words := make([]string, len(argv))
	for i, word := range argv {
		words[i] = process.Quote(word)
	}
	return strings.Join(words, " ")
}

// osError words a system call's failure as Python does.
func osError(err error, path string) error {
	errno, ok := errors.AsType[syscall.Errno](err)
	if !ok {
		return err
	}
	reason := errno.Error()
	return failf("[Errno %d] %s: %s", int(errno), strings.ToUpper(reason[:1])+reason[1:], value.Repr(value.Bytes(path)))
}

const pythonTime = "2006-01-02 15:04:05.000000"

func pythonDelta(d time.Duration) string {
	return fmt.Sprintf("%d:%02d:%09.6f",
		d/time.Hour, d/time.Minute%60, (d % time.Minute).Truncate(time.Microsecond).Seconds())
}

func (t *task) stdin() io.Reader {
	input := t.Args.Str("stdin")
	if input == "" {
		return nil
	}
	if t.Args.Bool("stdin_add_newline") {
		input += "\n"
	}
	return strings.NewReader(input)
}

func (t *task) commandDir() (string, error) {
	dir := t.path("chdir")
	if dir == "" {
		return t.workDir(), nil
	}
	if _, err := os.Stat(dir + "/."); err != nil {
		return "", failf("Unable to change directory before execution: %w", osError(err, t.shown(dir)))
	}
	return dir, nil
}

// alreadyDone returns creates or removes, if that says the command is not needed.
func (t *task) alreadyDone(dir string) (pattern, state string) {
	found := func(pattern string) bool {
		if !filepath.IsAbs(pattern) {
			pattern = filepath.Join(dir, pattern)
		}
		paths, _ := filepath.Glob(pypath.Pattern(pattern))
		return len(paths) > 0
	}
	pattern = t.Args.Str("creates")
	if pattern != "" && found(pattern) {
		return pattern, "exists"
	}
	pattern = t.Args.Str("removes")
	if pattern != "" && !found(pattern) {
		return pattern, "does not exist"
	}
	return "", ""
}

// wouldRun completes a result in check mode, which can tell a change only by creates or removes.
func (t *task) wouldRun(result *value.Dict) *value.Dict {
	if t.Args.Has("creates") || t.Args.Has("removes") {
		return extend(result, "changed", true)
	}
	return extend(result, "skipped", true)
}
