package operator

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/reeve/reeve/internal/kube"
	"github.com/reeve/reeve/internal/operator/runner"
	"github.com/reeve/reeve/internal/record"
)

// maxNamed is how many objects a log line, Event or condition names.
const maxNamed = 10

// startRecord begins the run's record, and gives it its listeners.
func (r *reconciliation) startRecord(ctx context.Context) {
	trigger := r.cause.trigger(ctx, r.resource.Owner, r.object)
	recorder := record.Start(record.Run{
		Resource: r.resource.identity(), Generation: r.meta.Generation, Finalizing: r.meta.DeletionTimestamp != nil,
		Trigger: trigger,
	})
	r.run.Record = recorder
	r.recorder.Store(recorder)
	recorder.Listen(r.chargeWrites)
	if r.operator.options.TaskLog != LogNothing {
		recorder.Listen(r.logEvent)
	}
	if r.operator.options.TaskLog == LogEverything {
		r.log().Info("started", "generation", r.meta.Generation, "trigger", trigger.String())
	}
	if len(r.operator.options.Observers) > 0 {
		recorder.Listen(r.fillDiffs)
	}
	for _, observer := range r.operator.options.Observers {
		if observer.Started != nil {
			observer.Started(recorder)
		}
	}
}

// fillDiffs does so as each task ends, so that a run which is stuck later shows them.
func (r *reconciliation) fillDiffs(event record.Event) {
	if event.Kind == record.TaskEnded && len(event.Task.Changes) > 0 {
		r.run.Record.EditTask(func(task *record.Task) { runner.FillDiffs(r.run, task.Changes) })
	}
}

// report ends the reconcile, whichever way it went. err is the operator's own error.
func (r *reconciliation) report(err error) (reconcile.Result, error) {
	changed := len(r.run.Record.Changes()) > 0
	volatile := r.session != nil && r.session.Close(r.outcome != nil && r.outcome.Whole())
	holdBack := r.resource.damper.after(r.drifted, changed, volatile)

	if r.hasLetGo(err) {
		r.resource.finalized = true
		r.endRecord(record.Succeeded, "", 0)
		return reconcile.Result{}, nil
	}
	cancellation := r.cancellation(err)
	if cancellation != nil {
		r.resource.schedule.plan("", 0, holdBack)
		r.endRecord(record.Cancelled, cancellation.Error(), 0)
		r.runAgain(cancellation)
		return reconcile.Result{}, nil
	}
	if err != nil && r.failure == nil {
		r.fail(r.run.Redact(err.Error()))
	}
	r.resource.generation = r.meta.Generation
	outcome, message := r.result()
	if err = r.reportResult(outcome, message, changed); err != nil && r.failure == nil {
		r.fail(err.Error())
		outcome, message = r.result()
	}
	reason, delay := r.nextRun(err)
	r.resource.schedule.plan(reason, delay, holdBack)
	r.endRecord(outcome, message, delay)

	result := reconcile.Result{Priority: new(priorityRoutine)}
	if reason != record.Retry {
		result.RequeueAfter = delay
		return result, nil
	}
	result.Priority = new(r.retryPriority())
	if err != nil && message != err.Error() {
		message += "; " + err.Error()
	}
	return result, fmt.Errorf("%s: %s", r.resource.Ref, message)
}

// hasLetGo reports whether a resource that is being deleted needs nothing more.
func (r *reconciliation) hasLetGo(err error) bool {
	ranWell := r.failure == nil && r.run.RequeueAfter == nil
	return r.meta.DeletionTimestamp != nil && ranWell && (err == nil || errors.Is(err, kube.ErrGone))
}

// runAgain sees to it that a cancelled run is made up for.
func (r *reconciliation) runAgain(cancellation error) {
	switch {
	case r.isGone(), errors.Is(cancellation, errRerun):
	case errors.Is(cancellation, kube.ErrGone):
		// The watch is about to say so. Should it not, the resource must not be forgotten.
		r.controller.enqueue(r.resource, cause{reason: record.Retry}, priorityRoutine, time.Second)
	default:
		r.controller.enqueue(r.resource, cause{reason: record.Retry}, priorityChanged, 0)
	}
}

func (r *reconciliation) result() (outcome record.Outcome, message string) {
	switch {
	case r.failure != nil:
		return record.Failed, r.failure.message
	case r.run.RequeueAfter == nil:
		return record.Succeeded, ""
	case r.outcome.Result.Unfinished || r.meta.DeletionTimestamp != nil:
		return record.Requeued, r.requeueMessage()
	}
	return record.Succeeded, ""
}

func (r *reconciliation) requeueMessage() (message string) {
	r.run.Record.Edit(func(run *record.Run) {
		for _, task := range run.Tasks {
			if strings.HasSuffix(task.Module, "requeue_after") && task.Status == record.TaskOK {
				message = fmt.Sprintf("%s: task %q: ", task.Place, task.Name)
			}
		}
	})
	return fmt.Sprintf("%sthe role has not finished, and runs again after %s", message, *r.run.RequeueAfter)
}

// nextRun returns the timer that follows the run. statusErr is that of the write of its result.
func (r *reconciliation) nextRun(statusErr error) (reason record.Reason, delay time.Duration) {
	switch {
	case r.failure != nil && (!r.failure.final || statusErr != nil):
		return record.Retry, r.controller.backoff(r.resource)
	case r.run.RequeueAfter != nil:
		return record.RequeueAfter, max(*r.run.RequeueAfter, time.Millisecond)
	}
	return record.Period, jitter(r.period, time.Now())
}

// backoff is the delay that the queue is about to give a resource that has failed.
func (c *kindController) backoff(r *resource) time.Duration {
	delay := min(minBackoff<<min(c.queue.NumRequeues(r.request()), 30), maxBackoff)
	period := c.period(c.watch.Load())
	if period > 0 {
		return min(delay, period)
	}
	return delay
}

func (r *reconciliation) reportResult(outcome record.Outcome, message string, changed bool) error {
	if !r.watch.ManageStatus {
		return nil
	}
	update := statusUpdate{generation: r.meta.Generation, renew: changed}
	if r.outcome != nil {
		update.recap = &r.outcome.Result.Recap
	}
	switch outcome {
	case record.Failed:
		update.conditions = failed(r.failure)
	case record.Requeued:
		update.conditions = requeued(message)
	default:
		update.succeeded, update.overtaken = true, r.overtaken
		update.checkLater = func() { r.controller.readiness.AddRateLimited(r.resource) }
		r.run.Record.Edit(func(run *record.Run) {
			update.conditions = succeeded(heldBack(run))
			update.awaitChildren, update.children = r.watch.ReadyWithChildren, run.Children
		})
	}
	return r.resource.status.writeResult(r.run.UntilAbort(), update)
}

// overtaken reports whether somebody made a new generation during the run. To
// say Successful then would make that one look as if it had run.
func (r *reconciliation) overtaken(object *kube.Object, meta *kube.Metadata) bool {
	if meta.Generation == r.meta.Generation {
		return false
	}
	digest, _ := r.digestAfterOwnEdits()
	return r.digest(object, meta) != digest
}

// endRecord completes the record, and hands it to all that report on runs.
func (r *reconciliation) endRecord(outcome record.Outcome, message string, next time.Duration) {
	observers := r.operator.options.Observers
	r.run.Record.Edit(func(run *record.Run) {
		run.NextSeconds = next.Seconds()
		if r.outcome != nil {
			run.Recap = r.outcome.Result.Recap
		}
		if len(observers) > 0 {
			runner.FillDiffs(r.run, run.Changes)
		}
	})
	r.ended = r.run.Record.End(outcome, message)
	changes := r.ended.AllChanges()
	summary := summarise(changes, r.ended.Resource.UID)
	r.controller.metrics.observe(r.ended, changes)
	r.recordEvents(summary)
	r.logRun(summary)
	for _, observer := range observers {
		if observer.Ended != nil {
			observer.Ended(r.ended)
		}
	}
}

func (r *reconciliation) recordEvents(summary string) {
	run, events, owner := r.ended, r.operator.events, r.resource.Owner
	if run.Outcome == record.Cancelled && r.isGone() || r.operator.mayWrite(r.resource.key()) != nil {
		return
	}
	reason, warning := "PruningHeldBack", heldBack(run)
	if run.Outcome == record.Failed {
		reason, warning = r.failure.reason, run.Message
	}
	if run.Outcome != record.Cancelled && r.resource.warned.isDue(warning) {
		events.record(owner, corev1.EventTypeWarning, reason, warning)
	}
	if summary != "" {
		events.record(owner, corev1.EventTypeNormal, "Changed", summary)
	}
	if run.Outcome == record.Cancelled && r.outcome != nil {
		events.record(owner, corev1.EventTypeNormal, "Stopped", run.Message)
	}
}

// heldBack says which children were not pruned, and why. It is empty if there are none.
func heldBack(run *record.Run) string {
	if len(run.Unpruned) == 0 || len(run.Doubts) == 0 {
		return ""
	}
	var names []string
	for _, child := range run.Unpruned {
		names = append(names, child.String())
	}
	return record.Clip(fmt.Sprintf("pruning held back %s, because of %s", some(names), run.Doubts[0]), maxEventBytes)
}

// summarise names what a run changed, but for its own resource.
func summarise(changes []record.Change, ownUID string) string {
	var named []string
	for _, change := range changes {
		if change.UID != ownUID || change.After == nil {
			named = append(named, change.Change+" "+change.String())
		}
	}
	return some(named)
}

func some(names []string) string {
	if len(names) > maxNamed {
		return fmt.Sprintf("%s, and %d more", strings.Join(names[:maxNamed], ", "), len(names)-maxNamed)
	}
	return strings.Join(names, ", ")
}
