package operator

import (
	"context"
	"hash/maphash"
	"strings"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/reeve/reeve/internal/kube"
	"github.com/reeve/reeve/internal/operator/runner"
)

// resource is the controller's record of one object of its kind.
type resource struct {
	*kube.Owner
	// due says that a run was asked for, and drifted that a child asked.
	due, drifted atomic.Bool
	// holdBack delays the run that a child's change starts. See [damper].
	holdBack atomic.Int64

	// These are guarded by kindController.mu.

	// subject is the digest of the version that was last run or queued.
	subject uint64
	// cancel is set during a run.
	cancel  context.CancelCauseFunc
	gone    bool
	lastRun *Run

	// These belong to the worker that runs the resource.

	// mayBeNew says that this process has not run the resource, and that the resource would show if another had.
	mayBeNew bool
	// finalized is set once the resource was let go. The reply to that write need not show it.
	finalized bool
	// selfEdits counts the runs in a row that gave the resource a new generation.
	selfEdits int
	// generation is that of the last run in this process.
	generation int64
	reported   reported
	guarded    *guarded
	damper     damper
	warned     warned
}

func (r *resource) request() reconcile.Request {
	return reconcile.Request{NamespacedName: types.NamespacedName{Namespace: r.Namespace, Name: r.Name}}
}

var subjectSeed = maphash.MakeSeed()

// subjectOf is a digest of what starts a run when it changes: the generation,
// or for a kind that has none, all that people set.
func subjectOf(watch *runner.Watch, kind *kube.Resource, object *kube.Object, meta *kube.Metadata) uint64 {
	type parts struct {
		generation          int64
		deleting            bool
		body, labels, notes uint64
	}
	p := parts{deleting: meta.DeletionTimestamp != nil, body: object.Digest()}
	// Without the subresource, a write of status raises the generation too.
	if kind.HasSubresource("status") {
		p.generation = meta.Generation
	}
	if meta.Generation == 0 {
		p.labels = digestOf(meta.Labels)
	}
	if meta.Generation == 0 || watch.WatchAnnotationsChanges {
		p.notes = digestOf(meta.Annotations)
	}
	return maphash.Comparable(subjectSeed, p)
}

func digestOf(pairs map[string]string) (sum uint64) {
	for key, text := range pairs {
		if !kube.IsRecord(key) && !strings.HasPrefix(key, kube.ClaimPrefix) && key != kube.LastAppliedAnnotation {
			sum += maphash.Comparable(subjectSeed, [2]string{key, text})
		}
	}
	return sum
}

// seen takes a version of a resource, and queues a run if it calls for one.
func (c *kindController) seen(kind *kube.Resource, object *kube.Object, meta *kube.Metadata, listed bool) {
	key := types.NamespacedName{Namespace: object.Namespace, Name: object.Name}
	if !c.operator.shard.Serves(key) {
		return
	}
	watch := c.watch.Load()
	c.mu.Lock()
	defer c.mu.Unlock()
	r := c.resources[key]
	if r != nil && (r.UID != object.UID || r.HasSubresource("status") != kind.HasSubresource("status")) {
		c.drop(r)
		r = nil
	}
	if r == nil {
		r = &resource{}
		r.Owner = c.operator.cluster.NewOwner(kind.Ref(key.Namespace, key.Name), object.UID, func() { c.childChanged(r) })
		r.Offer(object, meta)
		r.subject = subjectOf(watch, kind, object, meta)
		c.resources[key] = r
		priority := priorityChanged
		if listed {
			priority = startPriority(watch, r)
		}
		r.mayBeNew = watch.ManageStatus || !listed
		c.enqueue(r, priority)
		return
	}
	_, before := r.Current()
	// A run compares for itself when it ends, as only it knows its own edits.
	if r.Offer(object, meta); r.cancel == nil {
		c.enqueueIfChanged(r)
	}
	if _, now := r.Current(); lostRecord(before, now) {
		c.enqueue(r, priorityDrift)
	}
}

// lostRecord reports whether an edit, such as `kubectl replace`, undid what
// reeve keeps on the resource. A run puts it back while this process still knows it.
func lostRecord(before, now *kube.Metadata) bool {
	first := before.Annotations[kube.ImmutableAnnotation]
	return before.Annotations[kube.InventoryAnnotation] != "" && now.Annotations[kube.InventoryAnnotation] == "" ||
		first != "" && now.Annotations[kube.ImmutableAnnotation] != first
}

// enqueueIfChanged needs c.mu.
func (c *kindController) enqueueIfChanged(r *resource) {
	object, meta := r.Current()
	if subject := subjectOf(c.watch.Load(), r.Resource, object, meta); subject != r.subject {
		r.subject = subject
		c.queue.Forget(r.request())
		c.enqueue(r, priorityChanged)
	}
}

func (c *kindController) enqueue(r *resource, priority int) {
	r.due.Store(true)
	c.queue.add(r.request(), priority, 0)
}

// childChanged is called with kube's locks held.
func (c *kindController) childChanged(r *resource) {
	delay := time.Duration(r.holdBack.Load())
	r.drifted.Store(true)
	if delay == 0 {
		r.due.Store(true)
	}
	c.queue.add(r.request(), priorityDrift, delay)
}

// Gone forgets a resource.
func (c *kindController) Gone(namespace, name string, uid types.UID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if r := c.resources[types.NamespacedName{Namespace: namespace, Name: name}]; r != nil && r.UID == uid {
		c.drop(r)
	}
}

// Listed forgets the resources that went while no watch was open.
func (c *kindController) Listed(q kube.Query, present map[types.UID]bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, r := range c.resources {
		if (q.Namespace == "" || q.Namespace == key.Namespace) && !present[r.UID] {
			c.drop(r)
		}
	}
}

func (c *kindController) forgetAll() { c.Listed(kube.Query{}, nil) }

// drop needs c.mu. A run under way is stopped, and forgets the resource when it ends.
func (c *kindController) drop(r *resource) {
	delete(c.resources, r.request().NamespacedName)
	c.queue.Forget(r.request())
	if r.gone = true; r.cancel != nil {
		r.cancel(kube.ErrGone)
	} else {
		c.forget(r)
	}
}

func (c *kindController) forget(r *resource) {
	r.Forget()
	c.watch.Load().Clean(r.Namespace, r.Name)
}

func (c *kindController) each(visit func(*resource)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, r := range c.resources {
		visit(r)
	}
}

func (c *kindController) enqueueAll() {
	c.each(func(r *resource) {
		c.queue.Forget(r.request())
		c.enqueue(r, priorityChanged)
	})
}

func (c *kindController) enqueueBucket(bucket int) {
	c.each(func(r *resource) {
		if c.operator.shard.Bucket(r.request().NamespacedName) == bucket {
			c.enqueue(r, startPriority(c.watch.Load(), r))
		}
	})
}

func (c *kindController) trigger(namespace, name string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	r := c.resources[types.NamespacedName{Namespace: namespace, Name: name}]
	if r != nil {
		c.enqueue(r, priorityChanged)
	}
	return r != nil
}

func (c *kindController) snapshot() (resources []Resource) {
	c.each(func(r *resource) {
		object, _ := r.Current()
		resources = append(resources, Resource{Ref: r.Ref, UID: r.UID, Generation: object.Generation, Busy: r.cancel != nil || r.due.Load(), LastRun: r.lastRun})
	})
	return resources
}
