package operator

import (
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/reeve/reeve/internal/kube"
	"github.com/reeve/reeve/internal/record"
)

// errRerun is why a run is stopped when its resource asks for another.
var errRerun = errors.New("the run was stopped for a rerun")

// seen takes a version of a resource, and queues a run if it calls for one.
func (c *kindController) seen(kind *kube.Resource, object *kube.Object, meta *kube.Metadata, listed bool) {
	key := types.NamespacedName{Namespace: object.Namespace, Name: object.Name}
	if !c.operator.shard.Serves(key) {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	r := c.resources[key]
	if r != nil && (r.UID != object.UID || r.HasSubresource("status") != kind.HasSubresource("status")) {
		c.drop(r)
		r = nil
	}
	if r == nil {
		c.add(kind, object, meta, listed)
		return
	}
	before, beforeMeta := r.Current()
	r.Offer(object)
	_, now := r.Current()
	// A run compares for itself when it ends, as only it knows its own edits.
	if c.runOf(r) == nil {
		c.enqueueIfChanged(r, before)
	}
	c.obeyAnnotations(r, now)
	if c.watch.Load().Identity.LostRecord(beforeMeta, now) {
		c.enqueue(r, cause{reason: record.SpecChanged, before: before}, priorityDrift, 0)
	}
}

// add needs c.mu.
func (c *kindController) add(kind *kube.Resource, object *kube.Object, meta *kube.Metadata, listed bool) {
	watch := c.watch.Load()
	r := &resource{
		digest: digestOf(watch, kind, object, meta), mayBeNew: watch.ManageStatus || !listed,
		rerun: meta.Annotations[RerunAnnotation], paused: isPaused(meta),
	}
	changed := func(notice kube.Notice) { c.childChanged(r, notice) }
	r.Owner = c.operator.cluster.NewOwner(kind.Ref(object.Namespace, object.Name), object.UID, changed)
	r.MayWrite = func() error { return c.operator.mayWrite(r.key()) }
	r.status.owner = r.Owner
	r.Offer(object)
	c.resources[r.key()] = r
	if listed {
		c.enqueueAtStart(r)
	} else {
		c.enqueue(r, cause{reason: record.Created}, priorityChanged, 0)
	}
}

// enqueueAtStart queues a resource that was there before this process came to serve it.
func (c *kindController) enqueueAtStart(r *resource) {
	_, meta := r.Current()
	if rerunPending(meta) {
		c.enqueue(r, cause{reason: record.Rerun}, priorityChanged, 0)
	} else {
		c.enqueue(r, cause{reason: record.OperatorStarted}, startPriority(c.watch.Load(), r), 0)
	}
}

func rerunPending(meta *kube.Metadata) bool {
	asked := meta.Annotations[RerunAnnotation]
	return asked != "" && asked != meta.Annotations[RerunStartedAnnotation]
}

// obeyAnnotations acts on a pause, a resumption or a rerun. It needs c.mu.
func (c *kindController) obeyAnnotations(r *resource, meta *kube.Metadata) {
	rerun, paused := meta.Annotations[RerunAnnotation], isPaused(meta)
	if paused != r.paused {
		// A pause is queued too, to be reported once no run is under way.
		c.enqueueAfresh(r, cause{reason: record.Resumed})
	}
	if rerun != r.rerun && rerun != "" {
		// The run may be that of a deleted resource of the same name, which holds this one up.
		running := c.running[r.key()]
		if running != nil {
			running.stop(errRerun)
		}
		c.enqueueAfresh(r, cause{reason: record.Rerun})
	}
	r.rerun, r.paused = rerun, paused
}

// runOf returns the resource's reconcile, if one is under way. It needs c.mu.
func (c *kindController) runOf(r *resource) *reconciliation {
	running := c.running[r.key()]
	if running != nil && running.resource == r {
		return running
	}
	return nil
}

// enqueueIfChanged needs c.mu. before is the version that the trigger is to compare with.
func (c *kindController) enqueueIfChanged(r *resource, before *kube.Object) {
	object, meta := r.Current()
	digest := digestOf(c.watch.Load(), r.Resource, object, meta)
	if digest == r.digest {
		return
	}
	r.digest = digest
	if meta.DeletionTimestamp != nil {
		c.enqueueAfresh(r, cause{reason: record.Deleted})
	} else {
		c.enqueueAfresh(r, cause{reason: record.SpecChanged, before: before})
	}
}

// enqueueAfresh asks for a run that somebody is waiting for, and forgets the back-off of earlier failures.
func (c *kindController) enqueueAfresh(r *resource, why cause) {
	c.queue.Forget(r.request())
	c.enqueue(r, why, priorityChanged, 0)
}

func (c *kindController) enqueue(r *resource, why cause, priority int, delay time.Duration) {
	c.queue.add(r.request(), priority, r.schedule.ask(why, delay))
}

// childChanged is called with kube's locks held.
func (c *kindController) childChanged(r *resource, notice kube.Notice) {
	if c.watch.Load().ReadyWithChildren {
		c.readiness.Add(r)
	}
	if !notice.StatusOnly {
		c.enqueue(r, cause{reason: notice.Reason, notice: &notice}, priorityDrift, 0)
	}
}

// Gone forgets a resource.
func (c *kindController) Gone(namespace, name string, uid types.UID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	r := c.resources[types.NamespacedName{Namespace: namespace, Name: name}]
	if r != nil && r.UID == uid {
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

// drop needs c.mu. A run under way finishes the command that it is in, and forgets the resource when it ends.
func (c *kindController) drop(r *resource) {
	delete(c.resources, r.key())
	c.queue.Forget(r.request())
	r.gone = true
	running := c.runOf(r)
	if running != nil {
		running.run.Drain(kube.ErrGone)
	} else {
		c.forget(r)
	}
}

func (c *kindController) forget(r *resource) {
	r.Forget()
	c.watch.Load().Clean(r.Namespace, r.Name)
	for _, observer := range c.operator.options.Observers {
		if observer.Gone != nil {
			observer.Gone(r.identity())
		}
	}
}

// each visits the resources with c.mu held.
func (c *kindController) each(visit func(*resource)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, r := range c.resources {
		visit(r)
	}
}

func (c *kindController) enqueueBucket(bucket int) {
	c.each(func(r *resource) {
		if c.operator.shard.Bucket(r.key()) == bucket {
			c.enqueueAtStart(r)
		}
	})
}

func (c *kindController) trigger(namespace, name string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	r := c.resources[types.NamespacedName{Namespace: namespace, Name: name}]
	if r == nil {
		return false
	}
	reason := record.Rerun
	if !r.failingSince.IsZero() {
		reason = record.Retry
	}
	c.enqueue(r, cause{reason: reason}, priorityChanged, 0)
	return true
}

func (c *kindController) snapshot() (resources []Resource) {
	c.each(func(r *resource) {
		if resources == nil {
			resources = make([]Resource, 0, len(c.resources))
		}
		version := r.Snapshot()
		described := Resource{
			Resource: r.identity(), Generation: version.Generation, version: version,
			Paused: r.paused, FailingSince: r.failingSince,
		}
		running := c.runOf(r)
		if running != nil {
			described.Busy, described.Running = true, running.recorder.Load()
		}
		r.schedule.describe(&described)
		resources = append(resources, described)
	})
	return resources
}
