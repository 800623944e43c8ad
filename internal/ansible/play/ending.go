package play

import (
	"cmp"
	"context"
	"fmt"

	"github.com/reeve/reeve/internal/ansible/module"
)

// ending is how far a run has got in ending before its last task: because it was
// stopped from outside, or because a module returned [module.ErrEndRun].
type ending struct {
	// ended says that a module has ended the run.
	ended bool
	// inAlways says that the current task is in an always section, and so runs all the same.
	inAlways bool
	// endCleanup is set once the always sections of a stopped run have their own context.
	endCleanup context.CancelFunc
}

var errAlwaysTime = fmt.Errorf("the always sections of a stopped run passed their limit of %s", module.AlwaysTime)

// mayStart reports whether the current task is to run.
func (r *run) mayStart() bool {
	if r.ctx.Err() != nil && r.result.Stopped == nil {
		r.noteStop()
		r.abort(located(r.result.Stopped, r.task.Position))
	}
	switch {
	case r.result.Stopped != nil:
		return r.inAlways && r.ctx.Err() == nil
	case r.ended && !r.inAlways && !r.frame.handler:
		r.result.Unfinished = true
		r.shared.Record.Doubt("requeue_after ended the run early")
		return false
	}
	return true
}

// interrupted is the flow after a task that a stop cut off. The rest of an always section still runs.
func (r *run) interrupted() flow {
	if r.result.Stopped == nil {
		r.noteStop()
	}
	if r.inAlways && r.ctx.Err() == nil {
		return proceed
	}
	return stopped
}

// noteStop keeps the cause, and gives what follows the context of the always sections.
func (r *run) noteStop() {
	r.result.Stopped = context.Cause(r.ctx)
	r.shared.Record.Doubt("the run was stopped")
	if r.shared.UntilAbort() != nil {
		r.ctx, r.endCleanup = context.WithTimeoutCause(r.shared.UntilAbort(), module.AlwaysTime, errAlwaysTime)
		r.commands, r.templar.Context = r.ctx, r.ctx
	}
}

// runAlways runs an always section, after a block that ended with the flow before.
func (r *run) runAlways(tasks []*Task, f *frame, before flow) flow {
	if len(tasks) == 0 {
		return before
	}
	outer, ended := r.inAlways, r.ended
	r.inAlways = true
	next := r.runTasks(tasks, f)
	r.inAlways = outer && ended == r.ended
	if next != halt && (before == stopped || r.result.Stopped != nil && !outer) {
		return stopped
	}
	return cmp.Or(next, before)
}

// finishEnding sees to it that a run which was cut off has failed, even if a rescue has dropped that failure.
func (r *run) finishEnding() {
	if r.endCleanup != nil {
		r.endCleanup()
	}
	if r.result.Stopped != nil && !r.result.Failed() {
		r.abort(r.result.Stopped)
	}
}
