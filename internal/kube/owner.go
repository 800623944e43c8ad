package kube

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reeve/reeve/internal/record"
)

// Policy is how the resources of one watch treat their children.
type Policy struct {
	// Mark gives each created child an owner reference, or annotations where that cannot be.
	Mark bool
	// WatchChildren reports a change to an object that a run wrote or that is marked as its own.
	WatchChildren bool
	// WatchClusterScoped extends that to cluster-scoped children of a namespaced resource.
	WatchClusterScoped bool
	// WatchReads reports a change to an object that a run only read.
	WatchReads bool
	// WatchStatus also reports a change to the status of a child, as [Notice.StatusOnly].
	WatchStatus bool
	// Unwatched kinds are neither watched nor remembered.
	Unwatched []schema.GroupVersionKind
}

// Owner is the resource that runs are made for. Its methods are safe for
// concurrent use, but it has one [Session] at a time.
type Owner struct {
	Ref
	UID types.UID
	// MayWrite, if set before the first run, is asked before each write for the resource. Its error fails the write.
	MayWrite func() error

	kind    *kindMemory
	changed func(Notice)

	// mu guards the rest. It is never held while another of this package's locks is taken.
	mu sync.Mutex
	// object is the newest version known, and seenAt when the server last showed it.
	object kept
	seenAt instant
	// generation and created, in Unix seconds, are the object's.
	generation, created int64
	// editedAt is when a person's last edit was seen.
	editedAt instant
	// uses holds what earlier runs touched, and a digest of what they wrote to each.
	uses  map[*entry]uint64
	lists map[listKey]bool
	// orphans is set once a deletion was seen to ask that the children stay.
	orphans        bool
	ran, forgotten bool
}

// NewOwner returns the owner for a resource. changed is called when something
// that its runs depend on has changed; it must not block or call back.
func (c *Cluster) NewOwner(ref Ref, uid types.UID, changed func(Notice)) *Owner {
	c.owners.Add(1)
	c.unrun.Add(1)
	c.ownerKinds.LoadOrStore(ref.Kind, true)
	return &Owner{Ref: ref, UID: uid, kind: c.memoryOf(ref.Resource), changed: changed}
}

// ErrGone says that the resource was deleted, and perhaps made again.
var ErrGone = errors.New("the resource is gone")

// Observe is [Owner.Offer] of a resource's JSON.
func (o *Owner) Observe(data []byte) error {
	object, err := ParseObject(data)
	if err != nil {
		return err
	}
	return o.take(object)
}

func (o *Owner) take(object *Object) error {
	if object.UID != o.UID {
		return ErrGone
	}
	o.Offer(object)
	return nil
}

// Offer takes over a version of the resource. The newest one is kept, so a run sees earlier writes
// whether or not the watch has. The newest has the highest resourceVersion, unless the server
// shows another when asked after that: then its data was restored from a backup.
func (o *Owner) Offer(object *Object) {
	if o.offer(object) {
		o.changed(Notice{Reason: record.ReadChanged, Ref: o.Ref})
	}
}

func (o *Owner) offer(object *Object) (restored bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	held := o.object.object()
	if held != nil && versionOf(object.ResourceVersion) <= versionOf(held.ResourceVersion) {
		if object.asked <= o.seenAt {
			return false
		}
		restored = object.ResourceVersion != held.ResourceVersion || object.differs(held)
		if !restored {
			o.seenAt = now()
			return false
		}
	}
	o.object, o.seenAt = o.kind.keep(object), now()
	if held != nil && (restored || held.edits() != object.edits()) {
		o.editedAt = o.seenAt
	}
	meta := object.Meta
	o.generation, o.created = meta.Generation, meta.CreationTimestamp.Unix()
	orphans := o.orphans || slices.Contains(meta.Finalizers, metav1.FinalizerOrphanDependents)
	o.orphans = orphans && meta.DeletionTimestamp != nil
	return restored
}

// Current returns the newest version known, or nils. Neither may be changed.
func (o *Owner) Current() (*Object, *Metadata) {
	o.mu.Lock()
	defer o.mu.Unlock()
	object := o.object.object()
	if object == nil {
		return nil, nil
	}
	return object, object.Meta
}

// Snapshot is a version of a resource that is cheap to take of a whole fleet.
type Snapshot struct {
	Generation int64
	Created    time.Time
	object     kept
}

// Object returns the whole of it, which in a large fleet has to be unpacked.
func (s Snapshot) Object() *Object { return s.object.object() }

// Snapshot returns the newest version known.
func (o *Owner) Snapshot() Snapshot {
	o.mu.Lock()
	defer o.mu.Unlock()
	return Snapshot{Generation: o.generation, Created: time.Unix(o.created, 0), object: o.object}
}

// Orphans reports whether the resource was seen to be deleted with --cascade=orphan.
func (o *Owner) Orphans() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.orphans
}

// Refresh reads the resource from the server.
func (o *Owner) Refresh(ctx context.Context) error {
	return o.send(ctx, request{method: http.MethodGet, ref: o.Ref})
}

// Confirm is [Owner.Refresh] if the server has been away since it last showed the resource.
func (o *Owner) Confirm(ctx context.Context) error {
	o.mu.Lock()
	seenAt := o.seenAt
	o.mu.Unlock()
	if seenAt > instant(o.kind.cluster.interrupted.Load()) {
		return nil
	}
	return o.Refresh(ctx)
}

// Permit returns why nothing may be written for the resource now, or nil. A nil Owner permits everything.
func (o *Owner) Permit() error {
	if o == nil || o.MayWrite == nil {
		return nil
	}
	return o.MayWrite()
}

func (o *Owner) send(ctx context.Context, r request) error {
	r.owner = o
	object, err := o.kind.cluster.object(ctx, r)
	if apierrors.IsNotFound(err) {
		return errors.Join(ErrGone, err)
	}
	if err != nil {
		return err
	}
	return o.take(object)
}

// Edit merge-patches the resource or its status, provided that it is still as
// edit saw it, and starts again if not. A nil patch sends nothing.
func (o *Owner) Edit(
	ctx context.Context, subresource string, edit func(*Object, *Metadata) (map[string]any, error),
) error {
	for attempt := 1; ; attempt++ {
		object, meta := o.Current()
		patch, err := edit(object, meta)
		if patch == nil || err != nil {
			return err
		}
		metadataIn(patch)["resourceVersion"] = object.ResourceVersion
		body, err := json.Marshal(patch)
		if err != nil {
			return err
		}
		if err := o.patch(ctx, subresource, object, body); !apierrors.IsConflict(err) || attempt == maxAttempts {
			return err
		}
		if err := o.Refresh(ctx); err != nil {
			return err
		}
	}
}

// patch falls back on an update, which is all that ansible-operator needs, and so all that its RBAC may allow.
func (o *Owner) patch(ctx context.Context, subresource string, object *Object, patch []byte) error {
	refusal := o.send(ctx, request{
		method: http.MethodPatch, ref: o.Ref, subresource: subresource, patchType: types.MergePatchType, body: patch,
	})
	if !apierrors.IsForbidden(refusal) {
		return refusal
	}
	whole, err := MergeLocally(o.Resource, object.JSON, patch, types.MergePatchType)
	if err == nil {
		err = o.send(ctx, request{method: http.MethodPut, ref: o.Ref, subresource: subresource, body: whole})
	}
	if apierrors.IsForbidden(err) {
		return refusal
	}
	return err
}

// SetFinalizer adds a finalizer to the resource or removes it.
func (o *Owner) SetFinalizer(ctx context.Context, name string, present bool) error {
	return o.Edit(ctx, "", func(_ *Object, meta *Metadata) (map[string]any, error) {
		if slices.Contains(meta.Finalizers, name) == present {
			return nil, nil
		}
		finalizers := WithFinalizer(meta.Finalizers, name, present)
		return map[string]any{"metadata": map[string]any{"finalizers": finalizers}}, nil
	})
}

// WithFinalizer returns finalizers with name present or absent, and leaves the original as it is.
func WithFinalizer(finalizers []string, name string, present bool) []string {
	switch {
	case slices.Contains(finalizers, name) == present:
		return finalizers
	case present:
		return append(slices.Clone(finalizers), name)
	}
	return slices.DeleteFunc(slices.Clone(finalizers), func(other string) bool { return other == name })
}

// beginRun returns whether this is the resource's first run in this process, and when it was last edited.
func (o *Owner) beginRun() (first bool, editedAt instant) {
	o.mu.Lock()
	defer o.mu.Unlock()
	first, o.ran = !o.ran, true
	if first {
		o.kind.cluster.unrun.Add(-1)
		o.kind.cluster.firstRuns.Add(1)
	}
	return first, o.editedAt
}

// Forget drops the resource's copy and all that was remembered for it.
func (o *Owner) Forget() {
	o.mu.Lock()
	uses, lists := o.uses, o.lists
	if !o.forgotten {
		o.kind.cluster.owners.Add(-1)
	}
	if !o.ran {
		o.kind.cluster.unrun.Add(-1)
	}
	o.object, o.uses, o.lists, o.ran, o.forgotten = kept{}, nil, nil, true, true
	o.mu.Unlock()
	for e := range uses {
		e.leave(o)
	}
	for key := range lists {
		key.unlist(o)
	}
}

// Is reports whether ref names the resource itself.
func (o *Owner) Is(ref Ref) bool {
	return o != nil && ref.Name == o.Name && ref.Namespace == o.Namespace &&
		ref.GroupVersionResource == o.GroupVersionResource
}
