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
)

// commandGrace is how long a command has to end by itself when reeve is told to stop.
const commandGrace = 5 * time.Second

// findCommand fails with a shell's statuses, and before a cluster is started for nothing.
func findCommand(name string) (status int, err error) {
	_, err = exec.LookPath(name)
	switch {
	case err == nil:
		return 0, nil
	case errors.Is(err, fs.ErrPermission):
		return 126, err
	}
	return 127, err
}

// runCommand gives the command the terminal and the cluster, and returns its status as a shell would.
func runCommand(ctx context.Context, argv []string, kubeconfig string) (int, error) {
	command := exec.CommandContext(ctx, argv[0], argv[1:]...)
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr
	// kubectl's cache is keyed by port, so it must not outlive the cluster.
	cache := filepath.Join(filepath.Dir(kubeconfig), "kubectl-cache")
	command.Env = append(os.Environ(), "KUBECONFIG="+kubeconfig, "KUBECACHEDIR="+cache)
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	command.WaitDelay = commandGrace
	if err := command.Run(); command.ProcessState == nil {
		return statusFailed, err
	}
	status := command.ProcessState.Sys().(syscall.WaitStatus)
	if status.Signaled() {
		return 128 + int(status.Signal()), nil
	}
	return status.ExitStatus(), nil
}
