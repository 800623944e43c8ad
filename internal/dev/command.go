package dev

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/reeve/reeve/internal/cli/console"
)

// commandGrace is how long a command has to end by itself when reeve is told to stop.
const commandGrace = 5 * time.Second

// findCommand fails with a shell's statuses, and before a cluster is started for nothing.
func findCommand(name string) error {
	_, err := exec.LookPath(name)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, fs.ErrPermission):
		return &console.ExitError{Status: 126, Err: err}
	}
	return &console.ExitError{Status: 127, Err: err}
}

// runCommand gives the command the terminal and the cluster, and returns its status as a shell would.
func runCommand(ctx context.Context, argv []string, kubeconfig string) error {
	command := exec.CommandContext(ctx, argv[0], argv[1:]...)
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr
	// kubectl's cache is keyed by port, so it must not outlive the cluster.
	command.Env = append(os.Environ(), "KUBECONFIG="+kubeconfig, "KUBECACHEDIR="+filepath.Join(filepath.Dir(kubeconfig), "kubectl-cache"))
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	command.WaitDelay = commandGrace
	if err := command.Run(); command.ProcessState == nil {
		return err
	}
	if status := command.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		return &console.ExitError{Status: 128 + int(status.Signal())}
	}
	if code := command.ProcessState.ExitCode(); code != 0 {
		return &console.ExitError{Status: code}
	}
	return nil
}
