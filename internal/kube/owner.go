package kube

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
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
	// Unwatched kinds are neither watched nor remembered.
	Unwatched []schema.GroupVersionKind
	// Prune keeps an inventory of children. See [Session.Settle].
	Prune bool

	forecast forecast
}

// Owner is the resource that runs are made for. Its methods are safe for
// concurrent use, but it has one [Session] at a time.
type Owner struct {
	Ref
	UID types.UID

	cluster *Cluster
	changed func()
	// orphans is set once a deletion was seen to ask that the children stay.
	orphans atomic.Bool

	mu     sync.Mutex
	object *Object
	meta   *Metadata
	// uses holds what earlier runs touched, and a digest of what they wrote to each.
	uses  map[*entry]uint64
	lists map[listKey]bool
	// inventory is the last one read or written.
	inventory *inventory
}

// listKey is where an owner is among the listers.
type listKey struct {
	kind      *kindMemory
	namespace string
}

// NewOwner returns the owner for a resource. changed is called when something
// that its runs depend on has changed; it must not block or call back.
func (c *Cluster) NewOwner(ref Ref, uid types.UID, changed func()) *Owner {
	return &Owner{Ref: ref, UID: uid, cluster: c, changed: changed}
}

// ErrGone says that the resource was deleted, and perhaps made again.
var ErrGone = errors.New("the resource is gone")

// Observe is [Owner.Offer] of a resource's JSON.
func (o *Owner) Observe(data []byte) error {
	object, meta, err := parseObject(data)
	if err != nil {
		return err
	}
	if object.UID != o.UID {
		return ErrGone
	}
	o.Offer(object, meta)
	return nil
}

// Offer takes over a version of the resource. The newest one is kept, so a run
// sees earlier writes whether or not the watch has.
func (o *Owner) Offer(object *Object, meta *Metadata) {
	// Nothing reads it, and it is as large as the rest.
	delete(meta.Annotations, LastAppliedAnnotation)
	if meta.DeletionTimestamp != nil && slices.Contains(meta.Finalizers, metav1.FinalizerOrphanDependents) {
		o.orphans.Store(true)
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.object == nil || versionOf(object.ResourceVersion) > versionOf(o.object.ResourceVersion) {
		o.object, o.meta = object, meta
	}
}

// Current returns the newest version known, or nils. Neither may be changed.
func (o *Owner) Current() (*Object, *Metadata) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.object, o.meta
}

// Refresh reads the resource from the server.
func (o *Owner) Refresh(ctx context.Context) error {
	return o.send(ctx, request{method: http.MethodGet, ref: o.Ref})
}

func (o *Owner) send(ctx context.Context, r request) error {
	body, err := o.cluster.do(ctx, r, nil)
	if apierrors.IsNotFound(err) {
		return errors.Join(ErrGone, err)
	}
	if err != nil {
		return err
	}
	return o.Observe(body)
}

// editAttempts bounds the retries after a conflict.
const editAttempts = 8

// Edit merge-patches the resource or its status, provided that it is still as
// edit saw it, and starts again if not. A nil patch sends nothing.
func (o *Owner) Edit(ctx context.Context, subresource string, edit func(*Object, *Metadata) (map[string]any, error)) error {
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
		if err = o.patch(ctx, subresource, object, body); !apierrors.IsConflict(err) || attempt == editAttempts {
			return err
		}
		if err := o.Refresh(ctx); err != nil {
			return err
		}
	}
}

// patch falls back on an update, which is all that ansible-operator needs, and so all that RBAC written for it may allow.
func (o *Owner) patch(ctx context.Context, subresource string, object *Object, patch []byte) error {
	refusal := o.send(ctx, request{method: http.MethodPatch, ref: o.Ref, subresource: subresource, patchType: types.MergePatchType, body: patch})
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

// Forget drops the resource's copy and all that was remembered for it.
func (o *Owner) Forget() {
	o.mu.Lock()
	uses, lists := o.uses, o.lists
	o.object, o.meta, o.uses, o.lists, o.inventory = nil, nil, nil, nil, nil
	o.mu.Unlock()
	for e := range uses {
		e.leave(o)
	}
	for key := range lists {
		key.kind.unlist(key.namespace, o)
	}
}

func (k *kindMemory) unlist(namespace string, owner *Owner) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if delete(k.listers[namespace], owner); len(k.listers[namespace]) == 0 {
		delete(k.listers, namespace)
	}
}

// is reports whether ref names the resource itself.
func (o *Owner) is(ref Ref) bool {
	return o != nil && ref.Name == o.Name && ref.Namespace == o.Namespace && ref.GroupVersionResource == o.GroupVersionResource
}
