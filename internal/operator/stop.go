package operator

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/kube"
)

// Why a run is stopped.
var (
	errTimeLimit = errors.New("the run passed its time limit")
	errShutdown  = errors.New("the operator is shutting down")
)

// stopTime bounds a reconcile from when its run is stopped: a command's grace, the always sections, and the report.
const stopTime = module.StopGrace + module.AlwaysTime + 5*time.Second

// stop may be called from any goroutine.
func (r *reconciliation) stop(cause error) {
	r.run.Stop(cause)
	late := time.AfterFunc(stopTime, func() { r.run.Abort(cause) })
	context.AfterFunc(r.run.UntilAbort(), func() { late.Stop() })
}

// stopAtShutdown lets the run go on for the shutdown timeout after serving has ended.
func (r *reconciliation) stopAtShutdown(serving context.Context) (release func() bool) {
	return context.AfterFunc(serving, func() {
		timeout := r.operator.options.ShutdownTimeout
		if timeout < 0 {
			return
		}
		select {
		case <-time.After(timeout):
			r.stop(errShutdown)
		case <-r.run.UntilAbort().Done():
		}
	})
}

func (r *reconciliation) stopAtTimeLimit() (release func() bool) {
	limit := r.operator.options.RunTimeout
	if limit <= 0 {
		return func() bool { return false }
	}
	return time.AfterFunc(limit, func() { r.stop(fmt.Errorf("%w of %s (--run-timeout)", errTimeLimit, limit)) }).Stop
}

// holdLease reports whether this process may run the resource. Until release is called,
// losing that right aborts the run.
func (r *reconciliation) holdLease() (release func() bool, held bool) {
	if r.operator.leader == nil {
		return r.operator.shard.Hold(r.resource.key(), r.run.Abort)
	}
	release, held = r.operator.leader.hold(r.run.Abort)
	if !held {
		// Either the next renewal goes through, or the process ends.
		r.controller.enqueue(r.resource, r.cause, priorityBacklog, time.Second)
	}
	return release, held
}

// cancellation returns why the reconcile has no result to report, or nil. err is the operator's own error.
func (r *reconciliation) cancellation(err error) error {
	stopped := context.Cause(r.run.UntilStop())
	switch {
	case r.run.UntilAbort().Err() != nil:
		return context.Cause(r.run.UntilAbort())
	case errors.Is(err, errSuperseded):
		return errSuperseded
	case errors.Is(err, errLeaseLost):
		return errLeaseLost
	case errors.Is(err, kube.ErrGone) || r.isGone():
		return kube.ErrGone
	case errors.Is(stopped, errTimeLimit):
		return nil
	case r.outcome == nil && err != nil, r.outcome != nil && r.outcome.Result.Stopped != nil:
		return stopped
	}
	return nil
}

func (r *reconciliation) isGone() bool {
	r.controller.mu.Lock()
	defer r.controller.mu.Unlock()
	return r.resource.gone
}
