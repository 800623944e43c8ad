// Package builtin holds the modules of ansible.builtin that act on files,
// processes and the network. Those that steer a run are in package play.
package builtin

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/value"
)

// Modules returns every module of the package.
func Modules() []*module.Module {
	return []*module.Module{
		fileModule(), copyModule(), templateModule(), tempfileModule(), statModule(),
		slurpModule(), findModule(), unarchiveModule(),
		replaceModule(), lineModule(), blockModule(), assembleModule(), updateFactModule(),
		commandModule(), shellModule(), rawModule(), scriptModule(),
		pauseModule(), waitModule(), uriModule(), downloadModule(), pingModule(),
	}
}

// task is one call of a module.
type task struct {
	*module.Call
	// base is the working directory and a slash, once a relative path has needed it.
	base string
	// warnings go into the result.
	warnings []string
	// secret is set if what the task writes holds a secret. It is that content, or else a file that was decrypted.
	secret *value.Text
}

// traits are a module's answers to [module.Module]'s CheckMode, Outside and Writes.
type traits int

const (
	checks traits = 1 << iota
	outside
	writesPath
	writesDest
)

func define(
	name string, is traits, run func(*task, context.Context) (*value.Dict, error), params ...[]module.Param,
) *module.Module {
	return &module.Module{
		Name: "ansible.builtin." + name, Params: slices.Concat(params...), CheckMode: is&checks != 0,
		Outside: is&outside != 0,
		Writes:  map[traits]string{writesPath: "path", writesDest: "dest"}[is&(writesPath|writesDest)],
		Run: func(ctx context.Context, call *module.Call) (*value.Dict, error) {
			t := &task{Call: call}
			result, err := run(t, ctx)
			if result != nil && t.warnings != nil {
				result.Set("warnings", value.Strings(t.warnings))
			}
			if err != nil && result != nil {
				// The error is the message, whatever the result had got so far.
				result.Delete("msg")
			}
			return result, err
		},
	}
}

// workDir is where Ansible runs a module on localhost: the playbook's
// directory. An operator's is a scratch directory, which is made at first use.
func (t *task) workDir() string {
	v, _ := t.Task.Var("playbook_dir")
	if dir, ok := value.AsString(v); ok && os.MkdirAll(dir, fs.ModePerm) == nil {
		return dir
	}
	return "."
}

// path returns a path argument as this process can use it, or "".
func (t *task) path(name string) string { return t.resolve(t.Args.Str(name)) }

// resolve keeps a final slash, which means something to several modules.
func (t *task) resolve(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	if t.base == "" {
		t.base = t.workDir() + "/"
	}
	return t.base + path
}

// shown undoes [task.resolve], for results and messages.
func (t *task) shown(path string) string { return strings.TrimPrefix(path, t.base) }

func (t *task) warn(message string) { t.warnings = append(t.warnings, message) }

// failf is fmt.Errorf for messages that read as Ansible's do, since roles match on those.
func failf(format string, args ...any) error { return fmt.Errorf(format, args...) }

// followLinks follows symbolic links as far as they lead, also to what does not exist yet.
func followLinks(path string) string {
	const mostLinks = 40
	for range mostLinks {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			return resolved
		}
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		path = besideLink(path, target)
	}
	return path
}

// besideLink returns where a link with a target points.
func besideLink(link, target string) string {
	if filepath.IsAbs(target) {
		return target
	}
	return filepath.Join(filepath.Dir(link), target)
}

func pingModule() *module.Module {
	return define("ping", checks, func(t *task, _ context.Context) (*value.Dict, error) {
		if t.Args.Str("data") == "crash" {
			return value.DictOf("module_stdout", "", "module_stderr", "Exception: boom"), errors.New("boom")
		}
		return value.DictOf("ping", t.Args.Value("data")), nil
	}, []module.Param{{Name: "data", Type: module.Str, Default: "pong"}})
}
