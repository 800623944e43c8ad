package operator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/kube"
	"github.com/reeve/reeve/internal/operator/runner"
)

// Annotations on a resource that ansible-operator reads.
const (
	periodAnnotation    = "ansible.sdk.operatorframework.io/reconcile-period"
	verbosityAnnotation = "ansible.sdk.operatorframework.io/verbosity"
)

// pass is one reconcile of one resource.
type pass struct {
	*kindController
	*resource
	watch *runner.Watch
	// object and meta are the version that the pass is for.
	object  *kube.Object
	meta    *kube.Metadata
	started time.Time
	drifted bool

	// sayRunning writes a first run's Running condition, once. It is nil in other runs.
	sayRunning func()

	session *kube.Session
	// outcome is nil if the role did not run.
	outcome *runner.Outcome
	// failure is nil after a success.
	failure *failure
	next    time.Duration
}

// failure is what the Failure condition says.
type failure struct {
	reason, message string
	// final says that only an edit of the resource can mend it.
	final bool
}

// Reconcile runs the role for one resource, and says when to run it again.
func (c *kindController) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	p := c.begin(request, cancel)
	if p == nil {
		return reconcile.Result{}, nil
	}
	defer p.end()
	release, held := c.operator.shard.Hold(request.NamespacedName, cancel)
	if !held {
		return reconcile.Result{}, nil
	}
	defer release()
	if p.finalized || !p.watch.Selector.Matches(labels.Set(p.meta.Labels)) {
		return reconcile.Result{}, nil
	}

	var err error
	if p.meta.DeletionTimestamp == nil {
		err = p.converge(ctx)
	} else if p.holdsFinalizer() || slices.Contains(p.meta.Finalizers, kube.PruneFinalizer) {
		err = p.finalize(ctx)
	} else {
		return reconcile.Result{}, nil
	}
	return p.conclude(ctx, err)
}

func (c *kindController) begin(request reconcile.Request, cancel context.CancelCauseFunc) *pass {
	c.mu.Lock()
	defer c.mu.Unlock()
	r := c.resources[request.NamespacedName]
	if r == nil {
		return nil
	}
	p := &pass{kindController: c, resource: r, watch: c.watch.Load(), started: time.Now(), drifted: r.drifted.Swap(false)}
	p.object, p.meta = r.Current()
	r.cancel, r.subject = cancel, subjectOf(p.watch, r.Resource, p.object, p.meta)
	r.due.Store(false)
	return p
}

// end queues another run if the resource was edited during this one.
func (p *pass) end() {
	subject, advanced := p.subjectAfterOwnEdits()
	if p.selfEdits++; !advanced {
		p.selfEdits = 0
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.cancel, p.subject = nil, subject; p.gone {
		p.forget(p.resource)
		return
	}
	if advanced {
		delay := selfEditDelay(p.selfEdits)
		p.due.CompareAndSwap(false, delay == 0)
		p.queue.add(p.request(), priorityChanged, delay)
	}
	p.enqueueIfChanged(p.resource)
}

// subjectAfterOwnEdits follows the role's edits of its own resource.
// advanced says that they made a new generation, which needs its own run.
func (p *pass) subjectAfterOwnEdits() (subject uint64, advanced bool) {
	subject = subjectOf(p.watch, p.Resource, p.object, p.meta)
	if p.session == nil {
		return subject, false
	}
	of := func(object *kube.Object) uint64 {
		meta, err := object.Metadata()
		if err != nil {
			return 0
		}
		return subjectOf(p.watch, p.Resource, object, meta)
	}
	for _, change := range p.session.Changes() {
		before, after := change.Before, change.After
		if before != nil && after != nil && after.UID == p.UID && of(before) == subject {
			next := of(after)
			subject, advanced = next, advanced || next != subject && before.Generation != after.Generation
		}
	}
	return subject, advanced
}

func (p *pass) holdsFinalizer() bool {
	return p.watch.Finalizer != nil && slices.Contains(p.meta.Finalizers, p.watch.Finalizer.Name)
}

// converge is the usual pass. Its error is the operator's own; the role's is in p.failure.
func (p *pass) converge(ctx context.Context) error {
	p.next = jitter(p.period(p.watch))
	if text, ok := p.meta.Annotations[periodAnnotation]; ok {
		period, err := time.ParseDuration(text)
		if err != nil {
			p.failure = &failure{reason: reasonFailed, message: runner.Clip("Unable to parse reconcile period annotation: "+err.Error(), maxMessage)}
			return nil
		}
		p.next = jitter(period)
	}
	if err := p.guard(ctx); err != nil || p.failure != nil {
		return err
	}
	if p.watch.Finalizer != nil {
		if err := p.SetFinalizer(ctx, p.watch.Finalizer.Name, true); err != nil {
			return err
		}
	}
	if _, meta := p.Current(); !p.watch.Prune && slices.Contains(meta.Finalizers, kube.PruneFinalizer) {
		if err := p.SetFinalizer(ctx, kube.PruneFinalizer, false); err != nil {
			return err
		}
	}
	if err := p.runRole(ctx, false); err != nil {
		return err
	}
	return p.session.Settle(ctx, p.outcome.Whole() && !partial(p.operator.options.Play))
}

// partial reports whether the options keep a run from asking for all of its children.
func partial(options play.Options) bool {
	return options.Check || len(options.Tags) > 0 || len(options.SkipTags) > 0
}

// finalize runs the watch's finalizer, deletes what garbage collection would miss, and lets the resource go.
func (p *pass) finalize(ctx context.Context) error {
	if p.holdsFinalizer() {
		if err := p.guard(ctx); err != nil || p.failure != nil {
			return err
		}
		if err := p.runRole(ctx, true); err != nil || p.failure != nil || p.outcome.RequeueAfter != nil {
			return err
		}
	} else {
		p.openSession()
	}
	if err := p.session.Release(ctx); err != nil || !p.holdsFinalizer() {
		return err
	}
	return p.SetFinalizer(ctx, p.watch.Finalizer.Name, false)
}

func (p *pass) openSession() {
	isNew := p.mayBeNew && neverRun(p.object, p.meta)
	p.session = p.operator.cluster.Session(kube.SessionOptions{Owner: p.Owner, Policy: p.watch.Policy, New: isNew, BeforeSelf: p.sayRunning})
	p.mayBeNew = false
}

// errSuperseded ends a pass whose resource was edited before its role began, or that a test cut short.
var errSuperseded = errors.New("the resource has changed")

func (p *pass) runRole(ctx context.Context, finalize bool) error {
	stop, err := p.reportRunning(ctx)
	if err != nil {
		return err
	}
	defer stop()
	// The role must see the version that the guard has passed, with the writes made since.
	object, meta := p.Current()
	if subjectOf(p.watch, p.Resource, object, meta) != subjectOf(p.watch, p.Resource, p.object, p.meta) {
		return errSuperseded
	}
	options := &p.operator.options
	if options.RunTimeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, options.RunTimeout, errTimeLimit)
		defer cancel()
	}
	p.openSession()
	environment, shutOut := p.operator.gateway.Admit(p.session)
	defer shutOut()
	request := runner.Request{
		Session: p.session, Object: object, Finalize: finalize, Play: options.Play, Lines: options.Lines,
		Host:    module.Host{Environment: environment, Waiting: p.queue.waiting},
		Metrics: metrics.Registry,
	}
	request.Play.Verbosity = p.verbosity
	if verbosity, err := strconv.Atoi(meta.Annotations[verbosityAnnotation]); err == nil {
		request.Play.Verbosity = verbosity
	}
	if options.Prepare != nil {
		options.Prepare(p.Ref, &request.Play, &request.Host)
	}
	p.outcome = p.watch.Run(ctx, request)
	if request.Play.StopAfter > 0 && p.outcome.Result.Ended {
		// As after a crash, nothing is recorded or reported, and the next run begins.
		p.enqueue(p.resource, priorityChanged)
		return errSuperseded
	}
	if p.outcome.RequeueAfter != nil {
		p.next = max(*p.outcome.RequeueAfter, time.Millisecond)
	}
	if p.outcome.Result.Failed() {
		p.failure = &failure{reason: reasonFailed, message: p.outcome.Message()}
		if errors.Is(context.Cause(ctx), errTimeLimit) {
			p.failure.message = fmt.Sprintf("the run passed its time limit of %s (--run-timeout): %s", options.RunTimeout, p.failure.message)
		}
	}
	return nil
}

var errTimeLimit = errors.New("the run passed its time limit")

// conclude reports the pass, whichever way it ended.
func (p *pass) conclude(ctx context.Context, err error) (reconcile.Result, error) {
	var changes []kube.Change
	volatile := false
	if p.session != nil {
		changes = p.session.Changes()
		volatile = p.session.Close(p.outcome != nil && p.outcome.Whole())
	}
	p.holdBack.Store(int64(p.damper.after(p.drifted, len(changes) > 0, volatile)))
	finalized := p.meta.DeletionTimestamp != nil && p.failure == nil && p.next == 0 && (err == nil || errors.Is(context.Cause(ctx), kube.ErrGone))
	switch p.finalized = finalized; {
	case finalized:
	case ctx.Err() != nil:
		// The resource is gone, or is another process's now.
		return reconcile.Result{}, nil
	case errors.Is(err, kube.ErrGone), errors.Is(err, errSuperseded):
		// The watch is about to say so. Should it not, the resource must not be forgotten.
		p.due.Store(true)
		return reconcile.Result{RequeueAfter: time.Second}, nil
	}
	if err != nil && p.failure == nil && !finalized {
		p.failure = &failure{reason: reasonFailed, message: runner.Clip(p.redact(err.Error()), maxMessage)}
	}
	if p.generation = p.meta.Generation; !finalized {
		err = p.reportResult(ctx, len(changes) > 0)
	}
	p.report(changes)

	result := reconcile.Result{Priority: new(priorityRoutine)}
	switch {
	case finalized, ctx.Err() != nil:
		return result, nil
	case p.failure != nil && (!p.failure.final || err != nil):
		return result, fmt.Errorf("%s: %w", p.Ref, errors.Join(errors.New(p.failure.message), err))
	case err != nil:
		return result, fmt.Errorf("report the status of %s: %w", p.Ref, err)
	}
	result.RequeueAfter = max(p.next, 0)
	return result, nil
}

func (p *pass) redact(text string) string {
	if p.outcome == nil {
		return text
	}
	return p.outcome.Redact(text)
}

// period is the watch's, or else the flag's.
func (c *kindController) period(watch *runner.Watch) time.Duration {
	if watch.ReconcilePeriod > 0 {
		return watch.ReconcilePeriod
	}
	return c.operator.options.ReconcilePeriod
}
