package module

import (
	"context"
	"time"
)

// How long the parts of a stop may take.
const (
	// StopGrace is the time from SIGTERM to SIGKILL for a command, and AbortGrace that in an aborted run.
	StopGrace  = 10 * time.Second
	AbortGrace = 2 * time.Second
	// AlwaysTime is for all the always sections of a run that was stopped.
	AlwaysTime = 20 * time.Second
)

// stopping has a context for each way to stop a run. Each lies within the one before.
type stopping struct {
	whole, commands, tasks context.Context
	abort, stop, drain     context.CancelCauseFunc
}

func (s *stopping) start(ctx context.Context) context.Context {
	s.whole, s.abort = context.WithCancelCause(ctx)
	s.commands, s.stop = context.WithCancelCause(s.whole)
	s.tasks, s.drain = context.WithCancelCause(s.commands)
	return s.tasks
}

// Drain ends the run once a command that is under way has finished. Its always sections then run.
func (s *stopping) Drain(cause error) { s.drain(cause) }

// Stop is [Run.Drain] that does not wait for a command: it gets SIGTERM, and [StopGrace] to end.
func (s *stopping) Stop(cause error) { s.stop(cause) }

// Abort is [Run.Stop] for a run that must write nothing more, so no always section runs.
func (s *stopping) Abort(cause error) { s.abort(cause) }

// UntilStop returns a context that outlasts [Run.Drain]. It is nil for a run that has not started.
func (s *stopping) UntilStop() context.Context { return s.commands }

// UntilAbort returns a context that outlasts [Run.Stop] too. It is nil for a run that has not started.
func (s *stopping) UntilAbort() context.Context { return s.whole }

// Grace is how long a command has to end after SIGTERM.
func (s *stopping) Grace() time.Duration {
	if s.whole != nil && s.whole.Err() == nil {
		return StopGrace
	}
	return AbortGrace
}
