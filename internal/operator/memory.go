package operator

import (
	"errors"
	"slices"
	"time"

	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/budget"
	"github.com/reeve/reeve/internal/record"
)

// waitsFor gives up the run's place while it waits for what other runs have, and says so in its record.
func (r *reconciliation) waitsFor(what string) (resume func()) {
	r.run.Record.EditTask(func(task *record.Task) { task.WaitsFor = what })
	comeBack := r.place.leave()
	return func() {
		comeBack()
		r.run.Record.EditTask(func(task *record.Task) { task.WaitsFor = "" })
	}
}

// chargeWrites charges the run for the bodies that its record holds: a request's, and the object before and after it.
func (r *reconciliation) chargeWrites(event record.Event) {
	if event.Kind == record.Requested {
		r.run.Memory.Keep(3 * len(event.Task.Requests[len(event.Task.Requests)-1].Body))
	}
}

// retryPriority puts a resource last whose failure cost the others time or memory.
func (r *reconciliation) retryPriority() int {
	overShare := func(failure *play.Failure) bool { return errors.As(failure.Err, new(budget.OverShareError)) }
	if r.ended.Duration() > time.Second || r.outcome != nil && slices.ContainsFunc(r.outcome.Result.Failures, overShare) {
		return priorityLast
	}
	return priorityRoutine
}
