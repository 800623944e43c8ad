package operator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/kube"
	"github.com/reeve/reeve/internal/kube/prune"
	"github.com/reeve/reeve/internal/operator/runner"
	"github.com/reeve/reeve/internal/record"
)

// Annotations on a resource that ansible-operator reads.
const (
	periodAnnotation    = "ansible.sdk.operatorframework.io/reconcile-period"
	verbosityAnnotation = "ansible.sdk.operatorframework.io/verbosity"
)

// reconciliation is one reconcile of one resource. It belongs to its worker:
// other goroutines may only stop its run and load its recorder.
type reconciliation struct {
	operator   *Operator
	controller *kindController
	resource   *resource
	watch      *runner.Watch
	// object and meta are the version that is reconciled.
	object *kube.Object
	meta   *kube.Metadata
	cause  cause
	// drifted says that a child asked for the run, if only among other causes.
	drifted bool

	place *place
	run   *module.Run
	// recorder is run.Record, once there is one.
	recorder  atomic.Pointer[record.Recorder]
	session   *kube.Session
	inventory *prune.Inventory
	// outcome is nil if the role did not run.
	outcome *runner.Outcome
	// failure is nil after a success.
	failure *failure
	// period is the time to the next run, unless the role asks for another. 0 means never.
	period time.Duration
	// ended is the record, once it is complete.
	ended *record.Run
}

// failure is what the Failure condition says.
type failure struct {
	reason, message string
	// final says that only an edit of the resource can mend it.
	final bool
}

// Reconcile runs the role for one resource, and says when to run it again.
func (c *kindController) Reconcile(serving context.Context, request reconcile.Request) (reconcile.Result, error) {
	ctx, r := c.begin(serving, request)
	if r == nil {
		return reconcile.Result{}, nil
	}
	defer r.end()
	defer r.stopAtShutdown(serving)()

	release, held := r.holdLease()
	if !held {
		return reconcile.Result{}, nil
	}
	defer release()
	if !r.hasWork() {
		return reconcile.Result{}, nil
	}
	if isPaused(r.meta) {
		return reconcile.Result{}, r.reportPaused(ctx)
	}

	r.startRecord(ctx)
	r.answerAnnotations(ctx)
	if r.meta.DeletionTimestamp != nil {
		return r.report(r.finalize(ctx))
	}
	return r.report(r.converge(ctx))
}

// begin returns nil if the resource is gone or the operator is stopping. The context is that of the run's tasks.
func (c *kindController) begin(serving context.Context, request reconcile.Request) (context.Context, *reconciliation) {
	c.mu.Lock()
	defer c.mu.Unlock()
	target := c.resources[request.NamespacedName]
	if target == nil || serving.Err() != nil {
		return nil, nil
	}
	r := &reconciliation{
		operator: c.operator, controller: c, resource: target, watch: c.watch.Load(), run: &module.Run{},
	}
	r.object, r.meta = target.Current()
	r.cause, r.drifted = target.schedule.take()
	// The reply to a write may have brought the annotations before the watch does, which must not stop this run.
	rerun := r.meta.Annotations[RerunAnnotation]
	if rerun != target.rerun && rerun != "" {
		r.cause = cause{reason: record.Rerun}
	}
	target.digest, target.rerun, target.paused = r.digest(r.object, r.meta), rerun, isPaused(r.meta)
	c.running[request.NamespacedName] = r
	r.place, r.run.Memory = c.queue.hold(), c.operator.options.Budget.Open(r.waitsFor)
	return module.WithRun(context.WithoutCancel(serving), r.run), r
}

// end queues another run if the resource was edited during this one.
func (r *reconciliation) end() {
	c, target := r.controller, r.resource
	// This releases the run's contexts.
	r.run.Abort(nil)
	r.run.Memory.Close()
	r.place.release()
	digest, advanced := r.digestAfterOwnEdits()
	target.selfEdits++
	if !advanced {
		target.selfEdits = 0
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.running, target.key())
	target.digest = digest
	if target.gone {
		c.forget(target)
		return
	}
	switch {
	case r.ended == nil || r.ended.Outcome == record.Cancelled:
	case r.ended.Outcome != record.Failed:
		target.failingSince = time.Time{}
	case target.failingSince.IsZero():
		target.failingSince = time.Now()
	}
	if advanced {
		edited := cause{reason: record.SpecChanged, before: r.object}
		c.enqueue(target, edited, priorityChanged, selfEditDelay(target.selfEdits))
	}
	c.enqueueIfChanged(target, r.object)
}

func (r *reconciliation) digest(object *kube.Object, meta *kube.Metadata) uint64 {
	return digestOf(r.watch, r.resource.Resource, object, meta)
}

// digestAfterOwnEdits follows the role's edits of its own resource.
// advanced says that they made a new generation, which needs its own run.
func (r *reconciliation) digestAfterOwnEdits() (digest uint64, advanced bool) {
	of := func(data []byte) (digest uint64, generation int64) {
		object, err := kube.ParseObject(data)
		if err != nil {
			return 0, 0
		}
		meta, _ := object.Metadata() // It has just been parsed.
		return r.digest(object, meta), object.Generation
	}
	digest = r.digest(r.object, r.meta)
	for _, change := range r.run.Record.Changes() {
		if change.UID != string(r.resource.UID) || change.Before == nil || change.After == nil {
			continue
		}
		before, beforeGeneration := of(change.Before)
		after, afterGeneration := of(change.After)
		if before == digest {
			digest, advanced = after, advanced || after != before && afterGeneration != beforeGeneration
		}
	}
	return digest, advanced
}

// hasWork reports whether the resource is one to run, or one to let go.
func (r *reconciliation) hasWork() bool {
	// A restore from a backup can undo a deletion.
	r.resource.finalized = r.resource.finalized && r.meta.DeletionTimestamp != nil
	if r.resource.finalized || !r.watch.Selector.Matches(labels.Set(r.meta.Labels)) {
		return false
	}
	return r.meta.DeletionTimestamp == nil || r.holdsFinalizer() || prune.Holds(r.meta)
}

func (r *reconciliation) holdsFinalizer() bool {
	return r.watch.Finalizer != nil && slices.Contains(r.meta.Finalizers, r.watch.Finalizer.Name)
}

// converge is the usual reconcile. Its error is the operator's own; the role's is in r.failure.
func (r *reconciliation) converge(ctx context.Context) error {
	r.readPeriod()
	if r.failure != nil {
		return nil
	}
	if err := r.checkImmutable(ctx); err != nil || r.failure != nil {
		return err
	}
	if err := r.addFinalizer(ctx); err != nil {
		return err
	}
	if err := r.runRole(ctx, false); err != nil {
		return err
	}
	// A run that was stopped still has to note what it created.
	return r.inventory.Settle(r.run.UntilAbort())
}

// finalize runs the watch's finalizer, deletes what garbage collection would miss, and lets the resource go.
func (r *reconciliation) finalize(ctx context.Context) error {
	if !r.holdsFinalizer() {
		r.openSession()
		return r.inventory.Release(ctx)
	}
	if err := r.checkImmutable(ctx); err != nil || r.failure != nil {
		return err
	}
	if err := r.runRole(ctx, true); err != nil || r.failure != nil || r.run.RequeueAfter != nil {
		return err
	}
	if err := r.inventory.Release(r.run.UntilAbort()); err != nil {
		return err
	}
	return r.resource.SetFinalizer(r.run.UntilAbort(), r.watch.Finalizer.Name, false)
}

// period is the watch's, or else the flag's.
func (c *kindController) period(watch *runner.Watch) time.Duration {
	if watch.ReconcilePeriod > 0 {
		return watch.ReconcilePeriod
	}
	return c.operator.options.ReconcilePeriod
}

func (r *reconciliation) readPeriod() {
	period := r.controller.period(r.watch)
	if text, ok := r.meta.Annotations[periodAnnotation]; ok {
		var err error
		if period, err = time.ParseDuration(text); err != nil {
			r.fail("Unable to parse reconcile period annotation: " + err.Error())
		}
	}
	r.period = max(period, 0)
}

func (r *reconciliation) fail(message string) {
	r.failure = &failure{reason: reasonFailed, message: record.Clip(message, maxMessage)}
}

func (r *reconciliation) addFinalizer(ctx context.Context) error {
	if r.watch.Finalizer == nil {
		return nil
	}
	return r.resource.SetFinalizer(ctx, r.watch.Finalizer.Name, true)
}

func (r *reconciliation) openSession() {
	isNew := r.resource.mayBeNew && neverRun(r.object, r.meta)
	r.resource.mayBeNew = false
	r.session = r.operator.cluster.Session(kube.SessionOptions{
		Owner: r.resource.Owner, Policy: r.watch.Policy, New: isNew, Record: r.run.Record,
	})
	r.inventory = r.watch.Pruning.Open(r.session, &r.resource.inventory)
}

// errSuperseded ends a reconcile whose resource was edited before its role began.
var errSuperseded = errors.New("the resource was edited before its role began")

func (r *reconciliation) runRole(ctx context.Context, finalize bool) error {
	if err := r.resource.Confirm(ctx); err != nil {
		return err
	}
	progress, err := r.reportProgress(ctx)
	if err != nil {
		return err
	}
	defer progress.stop()
	// The role must see the version whose immutable fields were checked, with the writes made since.
	object, meta := r.resource.Current()
	if r.digest(object, meta) != r.digest(r.object, r.meta) {
		return errSuperseded
	}
	r.openSession()
	environment, shutOut := r.operator.gateway.Admit(r.session)
	defer shutOut()
	r.run.Environment, r.run.Waiting, r.run.Metrics = environment, progress.waiting, metrics.Registry
	prepare := r.operator.options.Prepare
	if prepare != nil {
		prepare(r.run)
	}

	request := runner.Request{Session: r.session, Object: object, Finalize: finalize, Play: r.operator.options.Play}
	request.Play.Verbosity = r.controller.verbosity
	request.Play.Periodic = r.cause.reason == record.Period
	if verbosity, err := strconv.Atoi(meta.Annotations[verbosityAnnotation]); err == nil {
		request.Play.Verbosity = verbosity
	}
	defer r.stopAtTimeLimit()()
	r.outcome = r.watch.Run(ctx, request)
	// What is left to do must not fail for what the role held.
	r.run.Memory.Close()
	if r.outcome.Result.Failed() {
		r.fail(r.failureMessage())
	}
	return nil
}

// failureMessage names the time limit even where no_log hides the task's own message.
func (r *reconciliation) failureMessage() string {
	message, stopped := r.outcome.Message(), r.outcome.Result.Stopped
	if stopped != nil && !strings.Contains(message, stopped.Error()) {
		return fmt.Sprintf("%v: %s", stopped, message)
	}
	return message
}
