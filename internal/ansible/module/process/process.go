// Package process runs the child processes of modules and lookups.
package process

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/reeve/reeve/internal/ansible/module"
)

const (
	// MaxOutput bounds each of a process's stdout and stderr.
	MaxOutput = 64 << 20
	// lingering is how long output is still read after the process has ended,
	// when something that it left in the background holds the pipes.
	lingering = time.Second
	// brief is how long a process may take before its run counts as waiting.
	brief = time.Second
)

// ErrTooMuchOutput ends a process that writes more than [MaxOutput].
var ErrTooMuchOutput = fmt.Errorf("the command wrote more than the limit of %d MiB: send its output to a file", MaxOutput>>20)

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
// ends or the output grows too large, the command's whole process group is killed.
func Run(ctx context.Context, command Command) (Result, error) {
	if len(command.Argv) == 0 {
		return Result{}, errors.New("no command given")
	}
	if intercept := module.HostOf(ctx).Intercept; intercept != nil {
		if reply, err := intercept(command.Argv); err != nil {
			return Result{}, err
		} else if reply != nil {
			return Result(*reply), nil
		}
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

	child := exec.CommandContext(ctx, program)
	child.Args, child.Dir, child.Env = command.Argv, command.Dir, environment
	child.Stdin, child.Stdout, child.Stderr = command.Stdin, stdout, stderr
	child.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	child.Cancel = func() error { return syscall.Kill(-child.Process.Pid, syscall.SIGKILL) }
	child.WaitDelay = lingering
	if err := child.Start(); err != nil {
		return Result{}, err
	}
	err = wait(ctx, child)
	if acted := module.HostOf(ctx).ActedOutside; acted != nil {
		acted()
	}
	switch {
	case ctx.Err() != nil:
		// The leader may have ended before the rest of its group.
		_ = child.Cancel()
		return Result{}, context.Cause(ctx)
	case child.ProcessState == nil:
		return Result{}, err
	}
	return Result{Stdout: stdout.String(), Stderr: stderr.String(), Code: exitCode(child.ProcessState)}, nil
}

func wait(ctx context.Context, child *exec.Cmd) error {
	done := make(chan error, 1)
	go func() { done <- child.Wait() }()
	select {
	case err := <-done:
		return err
	case <-time.After(brief):
		defer module.Waiting(ctx)()
		return <-done
	}
}

func exitCode(state *os.ProcessState) int {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return -int(status.Signal())
	}
	return state.ExitCode()
}

// Environ returns a child's environment: this process's, then the host's, then
// the task's. The last of a name wins.
func Environ(ctx context.Context, task []string) ([]string, error) {
	environment := os.Environ()
	if offered := module.HostOf(ctx).Environment; offered != nil {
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
		if key, text, _ := strings.Cut(entry, "="); key == name {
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

// Output collects at most [MaxOutput] bytes.
type Output struct {
	// Overflow, if set, is called when a write is refused.
	Overflow func()
	text     strings.Builder
}

func (o *Output) Write(data []byte) (int, error) {
	if o.text.Len()+len(data) > MaxOutput {
		if o.Overflow != nil {
			o.Overflow()
		}
		return 0, ErrTooMuchOutput
	}
	return o.text.Write(data)
}

func (o *Output) String() string { return o.text.String() }
