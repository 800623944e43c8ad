// Package console holds what all commands share: exit statuses, signals,
// colour and the flags that find a cluster.
package console

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

// ExitError ends the program with a chosen status. Err, if any, is printed.
type ExitError struct {
	Status int
	Err    error
}

func (e *ExitError) Error() string {
	if e.Err == nil {
		return fmt.Sprintf("exit status %d", e.Status)
	}
	return e.Err.Error()
}

func (e *ExitError) Unwrap() error { return e.Err }

// ErrReported ends the program with status 1 after a report that already says why.
var ErrReported error = &ExitError{Status: 1}

// Usage marks wrong usage or unreadable input, which exits 2. It keeps nil.
func Usage(err error) error {
	if err == nil {
		return nil
	}
	return &ExitError{Status: 2, Err: err}
}

// Usagef is [Usage] of a formatted error.
func Usagef(format string, args ...any) error {
	return Usage(fmt.Errorf(format, args...))
}

// Main runs a command tree and returns the exit status. The first SIGINT,
// SIGTERM or SIGHUP cancels the command's context, and a second one kills.
func Main(root *cobra.Command) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, stop)

	root.SilenceErrors, root.SilenceUsage = true, true
	started := false
	onStart(root, func() { started = true })
	command, err := root.ExecuteContextC(ctx)
	var exit *ExitError
	switch {
	case err == nil:
		return 0
	case errors.As(err, &exit):
		if exit.Err != nil {
			root.PrintErrf("%s: %v\n", root.Name(), err)
		}
		return exit.Status
	case !started:
		root.PrintErrf("%s: %v\nRun '%s --help' for usage.\n", root.Name(), err, command.CommandPath())
		return 2
	default:
		root.PrintErrf("%s: %v\n", root.Name(), err)
		return 1
	}
}

// onStart calls notify when a command's own code begins. Cobra's errors for
// flags and arguments all come before that, and have no type to tell them by.
func onStart(command *cobra.Command, notify func()) {
	if run := command.RunE; run != nil {
		command.RunE = func(command *cobra.Command, args []string) error {
			notify()
			return run(command, args)
		}
	}
	for _, child := range command.Commands() {
		onStart(child, notify)
	}
}
