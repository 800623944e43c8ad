// Package process runs the child processes of modules and lookups.
package process

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/budget"
)

const (
	// lingering is how long output is still read after the process has ended,
	// when something that it left in the background holds the pipes.
	lingering = time.Second
	// brief is how long a process may take before its run counts as waiting.
	brief = time.Second
)

// Command is a program to run.
type Command struct {
	// Argv is the program and its arguments. The program is found on the child's PATH.
	Argv []string
	// Dir is the working directory, if not this process's.
	Dir string
	// Environment is the task's, as NAME=value; see [Environ].
	Environment []string
	// Stdin is nil for no input.
	Stdin io.Reader
}

// Result is what a process left.
type Result struct {
	Stdout, Stderr string
	// Code is the exit status, or minus the signal that ended the process.
	Code int
}

// Shell returns the arguments that have /bin/sh run a line.
func Shell(line string) []string { return []string{"/bin/sh", "-c", line} }

// Run runs a command to its end. A status other than 0 is no error. When ctx
// ends or the output grows too large, the command's whole process group gets
// SIGTERM, and SIGKILL after the run's grace period.
func Run(ctx context.Context, command Command) (Result, error) {
	if len(command.Argv) == 0 {
		return Result{}, errors.New("no command given")
	}
	run := module.RunOf(ctx)
	if run.Intercept != nil {
		reply, err := run.Intercept(command.Argv)
		if err != nil {
			return Result{}, err
		}
		if reply != nil {
			return Result(*reply), nil
		}
	}
	if text, ok := Date(command, time.Now()); ok {
		return Result{Stdout: text}, nil
	}
	if err := context.Cause(ctx); err != nil {
		return Result{}, err
	}
	environment, err := Environ(ctx, command.Environment)
	if err != nil {
		return Result{}, err
	}
	program, err := lookPath(command.Argv[0], command.Dir, environment)
	if err != nil {
		return Result{}, err
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	overflow := func() { stop(ErrTooMuchOutput) }
	stdout, stderr := &Output{Overflow: overflow}, &Output{Overflow: overflow}
	defer stdout.Close()
	defer stderr.Close()

	child := exec.Command(program)
	child.Args, child.Dir, child.Env = command.Argv, command.Dir, environment
	child.Stdin, child.Stdout, child.Stderr = command.Stdin, stdout, stderr
	child.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	child.WaitDelay = lingering
	if err := runInTurn(ctx, child); err != nil {
		return Result{}, err
	}
	result := Result{Code: exitCode(child.ProcessState)}
	if result.Stdout, err = stdout.Text(ctx); err != nil {
		return Result{}, err
	}
	result.Stderr, err = stderr.Text(ctx)
	return result, err
}

// runInTurn runs a process once the operator can afford another. Its exit status is no error.
func runInTurn(ctx context.Context, child *exec.Cmd) error {
	place, err := budget.AdmitCommand(ctx)
	if err != nil {
		return err
	}
	if err := child.Start(); err != nil {
		return cmp.Or(place.End(), err)
	}
	place.Started(child.Process.Pid)
	err = wait(ctx, child)
	module.RunOf(ctx).ActedOutside()
	if child.ProcessState != nil {
		err = nil
	}
	return cmp.Or(place.End(), context.Cause(ctx), err)
}

func wait(ctx context.Context, child *exec.Cmd) error {
	done := make(chan error, 1)
	go func() { done <- child.Wait() }()
	slow := time.After(brief)
	for {
		select {
		case <-slow:
			defer module.Waiting(ctx)()
		case err := <-done:
			if ctx.Err() != nil {
				terminate(child.Process.Pid, module.RunOf(ctx))
			}
			return err
		case <-ctx.Done():
			terminate(child.Process.Pid, module.RunOf(ctx))
			return <-done
		}
	}
}

// terminate asks a process group to end, and kills what is left of it after the
// grace period. A shell may end at once while the program that it started cleans up.
func terminate(group int, run *module.Run) {
	const poll = 20 * time.Millisecond
	// An error means that the group is gone.
	err := syscall.Kill(-group, syscall.SIGTERM)
	for asked := time.Now(); err == nil && time.Since(asked) < run.Grace(); err = syscall.Kill(-group, 0) {
		time.Sleep(poll)
	}
	if err == nil {
		_ = syscall.Kill(-group, syscall.SIGKILL)
	}
}

func exitCode(state *os.ProcessState) int {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return -int(status.Signal())
	}
	return state.ExitCode()
}

// Environ returns a child's environment: this process's, then the run's, then
// the task's. The last of a name wins.
func Environ(ctx context.Context, task []string) ([]string, error) {
	environment := os.Environ()
	offered := module.RunOf(ctx).Environment
	if offered != nil {
		more, err := offered()
		if err != nil {
			return nil, err
		}
		environment = append(environment, more...)
	}
	return append(environment, task...), nil
}

// Getenv returns the last value of a name in a list of NAME=value.
func Getenv(environment []string, name string) (string, bool) {
	for _, entry := range slices.Backward(environment) {
		key, text, _ := strings.Cut(entry, "=")
		if key == name {
			return text, true
		}
	}
	return "", false
}

// lookPath differs from exec.LookPath in that it searches the child's PATH.
func lookPath(name, dir string, environment []string) (string, error) {
	if strings.Contains(name, "/") {
		return name, nil
	}
	search, ok := Getenv(environment, "PATH")
	if !ok {
		search = "/bin:/usr/bin"
	}
	for _, folder := range filepath.SplitList(search) {
		if !filepath.IsAbs(folder) {
			folder, _ = filepath.Abs(filepath.Join(dir, folder))
		}
		if found, err := exec.LookPath(filepath.Join(folder, name)); err == nil {
			return found, nil
		}
	}
	return "", &os.PathError{Op: "run", Path: name, Err: syscall.ENOENT}
}
