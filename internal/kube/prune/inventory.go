// Package prune deletes the children that a resource's runs no longer ask for, but only on proof.
//
// The proof has three parts. The resource's inventory lists the child by its
// UID. The child bears the resource's claim, which names the child and the
// operator. And the run that left the child out has no doubt on its record.
package prune

import (
	"context"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reeve/reeve/internal/kube"
)

// Watch is what the resources of one watch share. It is safe for concurrent use.
type Watch struct {
	identity    kube.Identity
	suffix      string
	enabled     bool
	hasHandlers func() bool
	forecast    forecast
}

// NewWatch returns that of an operator. If it is not enabled, its runs claim what they want of
// other resources' children, and prune nothing. hasHandlers is asked only about children of format version 1.
func NewWatch(identity kube.Identity, enabled bool, hasHandlers func() bool) *Watch {
	return &Watch{identity: identity, suffix: identity.Suffix(), enabled: enabled, hasHandlers: hasHandlers}
}

// Memory is what a process knows of one resource's inventory between runs. The zero value knows nothing.
type Memory struct {
	last *stored
	// sum is a digest of the annotation that held it.
	sum uint64
}

var seed = maphash.MakeSeed()

// Inventory is one run's working copy of a resource's inventory, and the [kube.Tracker] of its session.
type Inventory struct {
	watch   *Watch
	memory  *Memory
	session *kube.Session
	book    kube.Bookkeeper
	owner   *kube.Owner
	// claimKey names the owner's claim on a child.
	claimKey string
	// spec is the digest of the resource as the run began, and leaving says that it was being deleted by then.
	spec    uint64
	leaving bool

	// children is nil until the inventory is loaded.
	children map[kube.Key]child
	old      version1
	// pending are the places that this run has announced, and filled those where it made children.
	pending, filled []place
	// size is the room that the children which this run asked for take.
	size int
	// unsure says that a creation ended without an answer.
	unsure, dirty bool

	// mu guards asked, which child processes add to as well.
	mu    sync.Mutex
	asked map[kube.Key]asking
}

// asking is how a run came across an object.
type asking uint8

const (
	inPassing asking = 1 << iota
	onPurpose
	counted
)

// Open has a session that has an owner keep its inventory. It sends no request.
func (w *Watch) Open(session *kube.Session, memory *Memory) *Inventory {
	object, meta := session.Owner().Current()
	i := &Inventory{
		watch: w, memory: memory, session: session, owner: session.Owner(), asked: map[kube.Key]asking{},
		spec: object.Digest(), leaving: meta.DeletionTimestamp != nil, claimKey: claimKey(session.Owner().UID),
	}
	i.book = session.Track(i)
	return i
}

// Holds reports whether a resource has the finalizer of some operator's pruning.
func Holds(meta *kube.Metadata) bool { return slices.ContainsFunc(meta.Finalizers, isFinalizer) }

func isFinalizer(name string) bool {
	return name == kube.PruneFinalizer || strings.HasPrefix(name, kube.PruneFinalizer+".")
}

// suffixOn ends the names of this operator's annotation and finalizer. The first operator on a resource has none.
func (w *Watch) suffixOn(meta *kube.Metadata) string {
	plain := meta.Annotations[kube.InventoryAnnotation]
	switch {
	case plain != "" && kube.IdentityIn(plain) == w.identity:
		return ""
	case meta.Annotations[kube.InventoryAnnotation+w.suffix] != "",
		slices.Contains(meta.Finalizers, kube.PruneFinalizer+w.suffix):
		return w.suffix
	}
	if other, err := parse(kube.InventoryAnnotation, meta); err == nil && other.Owner == "" {
		return ""
	}
	return w.suffix
}

// load reads the inventory, and finds the children that it does not list.
func (i *Inventory) load(ctx context.Context) error {
	if i.children != nil || !i.watch.enabled {
		return nil
	}
	_, meta := i.owner.Current()
	suffix := i.watch.suffixOn(meta)
	if suffix != "" {
		if err := i.old.load(meta, i.owner); err != nil {
			return err
		}
	}
	read, err := i.read(kube.InventoryAnnotation+suffix, meta)
	if err != nil {
		return err
	}
	i.children = make(map[kube.Key]child, len(read.Objects))
	for _, c := range read.Objects {
		i.children[c.key()] = c
	}
	unheld := read.needsFinalizer() && !slices.Contains(meta.Finalizers, kube.PruneFinalizer+suffix)
	i.dirty = i.dirty || unheld || len(read.Pending) > 0
	for _, where := range read.Pending {
		if err := i.search(ctx, where); err != nil {
			i.children = nil
			return fmt.Errorf("look for children that the inventory does not list: %w", err)
		}
	}
	return nil
}

// read adds to an annotation the children that only this process remembers.
// `kubectl replace` drops the annotation, and applying an old export of the resource brings an old one back.
func (i *Inventory) read(annotation string, meta *kube.Metadata) (*stored, error) {
	last, sum := i.memory.last, maphash.String(seed, meta.Annotations[annotation])
	if last != nil && sum == i.memory.sum {
		return last, nil
	}
	read, err := parse(annotation, meta)
	if err != nil {
		return nil, err
	}
	if last != nil {
		listed := make(map[kube.Key]bool, len(read.Objects))
		for _, c := range read.Objects {
			listed[c.key()] = true
		}
		for _, c := range last.Objects {
			if !listed[c.key()] {
				read.Objects, i.dirty = append(read.Objects, c), true
			}
		}
		if read.Owner == "" && len(last.Pending) > 0 {
			read.Pending, i.dirty = last.Pending, true
		}
	}
	if !i.dirty {
		// The copy drops the spare capacity, which would be kept for good.
		read.Objects = slices.Clone(read.Objects)
		*i.memory = Memory{last: read, sum: sum}
	}
	return read, nil
}

func (i *Inventory) search(ctx context.Context, where place) error {
	resource, err := resolve(ctx, i.session.Cluster(), where)
	if kube.IsNoKind(err) {
		return nil
	}
	if err != nil {
		return err
	}
	query := kube.Query{Resource: resource, Namespace: where.Namespace}
	err = i.session.Cluster().Each(ctx, query, func(object *kube.Object) {
		ref := resource.Ref(object.Namespace, object.Name)
		if _, listed := i.children[ref.Key()]; !listed && object.Meta.Annotations[i.claimKey] != "" {
			i.enlistClaimed(ref, object)
		}
	})
	if apierrors.IsForbidden(err) {
		// Without the right to list, a child is found only when a run asks for it again.
		return nil
	}
	return err
}

// enlistClaimed lists an object if it has this operator's claim.
func (i *Inventory) enlistClaimed(ref kube.Ref, object *kube.Object) {
	if how, ok := claimsOn(ref, object)[i.owner.UID].Operators[i.watch.identity]; ok {
		i.enlist(ref, object, how)
	}
}

func (i *Inventory) enlist(ref kube.Ref, object *kube.Object, how use) {
	key, c := ref.Key(), child{place: placeOf(ref), Name: ref.Name, UID: object.UID}
	if how != writes {
		c.Use = how
	}
	collected := i.owner.CanOwn(ref) && object.Meta.OwnedBy(i.owner.UID) ||
		how == reads && len(object.Meta.OwnerReferences) > 0
	c.Finalize = !collected && prunable(ref, object)
	switch {
	case how == onChange && !c.Finalize:
		// Only garbage collection will delete it, and a handler may make a new one each time.
		i.forget(key)
	case i.children[key] != c:
		i.children[key], i.dirty = c, true
	}
}

func (i *Inventory) forget(key kube.Key) {
	if _, listed := i.children[key]; listed {
		delete(i.children, key)
		i.dirty = true
	}
}

func prunable(ref kube.Ref, object *kube.Object) bool {
	return kube.Prunable(ref.Resource, object.Meta.Annotations[kube.PruneAnnotation])
}

const (
	// maxInventory leaves room for other annotations under the server's limit.
	maxInventory = 192 << 10
	// spareRoom is left free under that limit, and within an inventory for its pending places.
	spareRoom = 4 << 10
)

// room is the most that the annotation may take.
func (i *Inventory) room(object *kube.Object) int {
	own := object.Meta.Annotations[kube.InventoryAnnotation+i.watch.suffixOn(object.Meta)]
	others := object.AnnotationBytes() - len(own) - i.old.freed
	return min(maxInventory, validation.TotalAnnotationSizeLimitB-others-spareRoom)
}

// held reports whether the resource has this operator's finalizer.
func (i *Inventory) held() bool {
	_, meta := i.owner.Current()
	return slices.Contains(meta.Finalizers, kube.PruneFinalizer+i.watch.suffixOn(meta))
}

// announce stores, before a child is created or claimed, what a later run needs to find it.
func (i *Inventory) announce(ctx context.Context, c child) error {
	object, _ := i.owner.Current()
	room := i.room(object)
	if i.size+c.size()+spareRoom > room {
		return fmt.Errorf("it would take the inventory past its limit of %d KiB: "+
			"ask for fewer children, or turn prune off for this watch", max(room, 0)>>10)
	}
	if !slices.Contains(i.filled, c.place) {
		i.filled = append(i.filled, c.place)
	}
	// An entry under that name is of an object that is gone, and would make the new one look like a copy.
	_, replaces := i.children[c.key()]
	held := i.held()
	if !replaces && slices.Contains(i.pending, c.place) && (held || !c.Finalize) {
		return nil
	}
	delete(i.children, c.key())
	pending, hold := slices.Clone(i.pending), held || c.Finalize
	if len(i.children) == 0 && len(pending) == 0 {
		var expected bool
		pending, expected = i.watch.forecast.get(i.owner.Namespace)
		hold = hold || expected
	}
	if !slices.Contains(pending, c.place) {
		pending = append(pending, c.place)
	}
	i.dirty = true
	if err := i.store(ctx, pending, hold); err != nil {
		return err
	}
	i.pending = pending
	return nil
}

// store writes the inventory. The finalizer is set if hold asks for it or a child needs it.
func (i *Inventory) store(ctx context.Context, pending []place, hold bool) error {
	var written Memory
	err := i.owner.Edit(ctx, "", func(object *kube.Object, meta *kube.Metadata) (map[string]any, error) {
		edited := &kube.Metadata{UID: meta.UID, Annotations: map[string]string{}, Finalizers: meta.Finalizers}
		maps.Copy(edited.Annotations, meta.Annotations)
		i.old.shrink(edited)
		s := &stored{
			Version: formatVersion, Operator: i.watch.identity, Owner: i.owner.UID,
			Objects: slices.AppendSeq(make([]child, 0, len(i.children)), maps.Values(i.children)),
			Pending: slices.Clone(pending),
		}
		needed := hold || s.needsFinalizer()
		text := s.fit(i.room(object), func(c child) bool { return !i.wants(c) })
		suffix := i.watch.suffixOn(edited)
		edited.Annotations[kube.InventoryAnnotation+suffix] = text
		edited.Finalizers = kube.WithFinalizer(edited.Finalizers, kube.PruneFinalizer+suffix, needed)
		written = Memory{last: s, sum: maphash.String(seed, text)}
		if meta.DeletionTimestamp != nil {
			// A resource that is being deleted takes no new finalizer, and gives its own up in Release.
			if needed && !slices.Contains(meta.Finalizers, kube.PruneFinalizer+suffix) {
				return nil, kube.ErrGone
			}
			edited.Finalizers = meta.Finalizers
		}
		return patchTo(meta, edited), nil
	})
	if err != nil {
		return fmt.Errorf("store the inventory: %w", err)
	}
	*i.memory = written
	return nil
}

// patchTo returns the merge patch from one resource's annotations and finalizers to another's, or nil.
func patchTo(from, to *kube.Metadata) map[string]any {
	annotations, patch := map[string]any{}, map[string]any{}
	for name := range from.Annotations {
		if _, stays := to.Annotations[name]; !stays {
			annotations[name] = nil
		}
	}
	for name, text := range to.Annotations {
		if from.Annotations[name] != text {
			annotations[name] = text
		}
	}
	if len(annotations) > 0 {
		patch["annotations"] = annotations
	}
	if !slices.Equal(from.Finalizers, to.Finalizers) {
		patch["finalizers"] = to.Finalizers
	}
	if len(patch) == 0 {
		return nil
	}
	return map[string]any{"metadata": patch}
}

// lists reports whether the inventory has the object with that UID.
func (i *Inventory) lists(key kube.Key, uid types.UID) bool { return i.children[key].UID == uid }

// resolve finds a kind in the version that was stored, or else in the one that its group now prefers.
func resolve(ctx context.Context, cluster *kube.Cluster, where place) (*kube.Resource, error) {
	resource, missing := cluster.Resolve(ctx, where.APIVersion, where.Kind)
	if !kube.IsNoKind(missing) {
		return resource, missing
	}
	groups, err := cluster.Discovery().ServerGroups()
	if err != nil {
		return nil, err
	}
	for _, group := range groups.Groups {
		if group.Name == where.groupKind().Group {
			return cluster.Resolve(ctx, group.PreferredVersion.GroupVersion, where.Kind)
		}
	}
	return nil, missing
}
