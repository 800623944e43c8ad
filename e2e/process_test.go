package e2e

import (
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/reeve/reeve/internal/testenv"
)

// process is a program running in the background, in a group of its own as a
// terminal's foreground job is.
type process struct {
	command *exec.Cmd
	done    chan struct{}
}

// startProcess starts a command that writes to two files, which may be the same.
func startProcess(command *exec.Cmd, stdout, stderr string) (*process, error) {
	const flags = os.O_CREATE | os.O_TRUNC | os.O_WRONLY | os.O_APPEND
	out, err := os.OpenFile(stdout, flags, 0o600)
	if err != nil {
		return nil, err
	}
	defer out.Close()
	errOut, err := os.OpenFile(stderr, flags, 0o600)
	if err != nil {
		return nil, err
	}
	defer errOut.Close()
	command.Stdout, command.Stderr = out, errOut
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := command.Start(); err != nil {
		return nil, err
	}
	p := &process{command: command, done: make(chan struct{})}
	go func() {
		defer close(p.done)
		_ = command.Wait() // interrupt reports the status.
	}()
	return p, nil
}

func (p *process) ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// interrupt does what Ctrl-C does, and returns the exit status: -1 for a
// process that died of the signal or had to be killed.
func (p *process) interrupt() int {
	if !p.ended() {
		group := -p.command.Process.Pid
		_ = syscall.Kill(group, syscall.SIGINT)
		kill := time.AfterFunc(testenv.Patience, func() { _ = syscall.Kill(group, syscall.SIGKILL) })
		defer kill.Stop()
		<-p.done
	}
	return p.command.ProcessState.ExitCode()
}
