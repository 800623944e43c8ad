package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

const (
	// InventoryAnnotation on a resource lists the children that were created for it.
	InventoryAnnotation = "reeve.dev/inventory"
	// PruneFinalizer holds a resource that has children which garbage collection would miss.
	PruneFinalizer = "reeve.dev/prune"

	inventoryVersion = 1
	// maxInventory leaves room for other annotations under the server's 256 KiB.
	maxInventory = 192 << 10
)

// inventory is the stored form of a resource's children.
//
// A child's UID is known only once it exists, so a crash could leave a child
// that is listed nowhere. Hence Pending is written first: it says where to look
// for children that bear the resource's claim but are not listed yet.
type inventory struct {
	Version int `json:"version"`
	// Owner tells the resource's own inventory from one that was copied with its manifest.
	Owner   types.UID `json:"owner"`
	Objects []child   `json:"objects,omitempty"`
	Pending []place   `json:"pending,omitempty"`

	// text is the annotation that holds this, if one does.
	text string
}

// place is a kind in a namespace.
type place struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
}

type child struct {
	place
	Name string    `json:"name"`
	UID  types.UID `json:"uid"`
	// Finalize says that the child is deleted by the finalizer, not by garbage collection.
	Finalize bool `json:"finalize,omitempty"`
	// Disowned says that the child's owner reference was taken off while the resource lived.
	Disowned bool `json:"disowned,omitempty"`
}

func placeOf(ref Ref) place { return place{ref.APIVersion, ref.Kind, ref.Namespace} }

func (c child) key() touchKey {
	return touchKey{schema.FromAPIVersionAndKind(c.APIVersion, c.Kind).GroupKind(), objectKey{c.Namespace, c.Name}}
}

// pruning is a run's working copy of the inventory.
type pruning struct {
	// leaving says that the resource was being deleted when the run began.
	leaving  bool
	loaded   bool
	children map[touchKey]child
	pending  []place
	// used are the places where this run created children.
	used []place
	// unsure says that a creation ended without an answer.
	unsure bool
	dirty  bool
}

// forecast is what the last new resource of a watch created. The next one
// announces the same in one write, instead of in one write for each kind.
type forecast struct {
	mu sync.Mutex
	// places have "." for the resource's own namespace.
	places    []place
	finalizer bool
}

func (o *Owner) storedInventory() (*inventory, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	text, stored := o.meta.Annotations[InventoryAnnotation]
	// When an edit has dropped the annotation, the last one known still holds.
	if o.inventory != nil && (o.inventory.text == text || !stored) {
		return o.inventory, nil
	}
	read := &inventory{Version: inventoryVersion, text: text}
	if stored {
		if err := json.Unmarshal([]byte(text), read); err != nil {
			return nil, fmt.Errorf("the annotation %s is damaged; remove it to start a new inventory: %w", InventoryAnnotation, err)
		}
	}
	if read.Version != inventoryVersion {
		return nil, fmt.Errorf("the annotation %s has format version %d, and this reeve reads only %d", InventoryAnnotation, read.Version, inventoryVersion)
	}
	if read.Owner != o.UID {
		read.Objects, read.Pending = nil, nil
	}
	read.keep(o.inventory)
	o.inventory = read
	return read, nil
}

// keep adds the children that only the last inventory lists: applying an old export of the resource brings an old one back.
func (i *inventory) keep(last *inventory) {
	if last == nil {
		return
	}
	listed := make(map[touchKey]bool, len(i.Objects))
	for _, c := range i.Objects {
		listed[c.key()] = true
	}
	for _, c := range last.Objects {
		if !listed[c.key()] {
			i.Objects, i.text = append(i.Objects, c), ""
		}
	}
}

// loadInventory reads the inventory, and finds the children that a run cut short left unlisted.
func (s *Session) loadInventory(ctx context.Context) error {
	p := s.pruning
	if p.loaded {
		return nil
	}
	stored, err := s.owner.storedInventory()
	if err != nil {
		return err
	}
	p.children = make(map[touchKey]child, len(stored.Objects))
	_, meta := s.owner.Current()
	for _, c := range stored.Objects {
		p.children[c.key()] = c
		p.dirty = p.dirty || c.Finalize && !slices.Contains(meta.Finalizers, PruneFinalizer)
	}
	for _, where := range stored.Pending {
		if err := s.recover(ctx, where); err != nil {
			return fmt.Errorf("look for children that an interrupted run created: %w", err)
		}
	}
	p.loaded, p.dirty = true, p.dirty || len(stored.Pending) > 0 || meta.Annotations[InventoryAnnotation] != stored.text
	return nil
}

func (s *Session) recover(ctx context.Context, where place) error {
	resource, err := s.cluster.Resolve(ctx, where.APIVersion, where.Kind)
	if IsNoKind(err) {
		return nil
	}
	if err != nil {
		return err
	}
	found, _, err := s.cluster.list(ctx, Query{Resource: resource, Namespace: where.Namespace})
	if apierrors.IsForbidden(err) {
		// Without the right to list, a child is found only when a run asks for it again.
		return nil
	}
	for _, object := range found {
		if slices.Contains(object.marks.claims, s.owner.UID) && !object.marks.inherited() {
			s.enlist(resource.Ref(object.Namespace, object.Name), object)
		}
	}
	return err
}

func (s *Session) enlist(ref Ref, object *Object) {
	p := s.pruning
	listed := p.children[keyOf(ref)]
	c := child{place: placeOf(ref), Name: ref.Name, UID: object.UID, Finalize: s.needsFinalizer(ref, object.marks.prune)}
	if s.policy.Mark && s.owner.canOwn(ref) && !slices.Contains(object.marks.owners, s.owner.UID) {
		// Either it was claimed from a resource elsewhere and never had a reference, or it is meant to outlive this one.
		c.Disowned = listed.UID == c.UID && !listed.Finalize
		c.Finalize = !c.Disowned && Prunable(ref.Resource, object.marks.prune)
	}
	if listed != c {
		p.children[keyOf(ref)], p.dirty = c, true
	}
}

func (s *Session) needsFinalizer(ref Ref, prune string) bool {
	return (!s.policy.Mark || !s.owner.canOwn(ref)) && Prunable(ref.Resource, prune)
}

// keepsInventory reports whether what the run creates is claimed and listed.
// What a finalizer creates, such as a last backup, is meant to stay.
func (s *Session) keepsInventory() bool { return s.pruning != nil && !s.pruning.leaving }

// expect stores, before a child is created or claimed, what a later run needs to find it.
func (s *Session) expect(ctx context.Context, ref Ref, prune string) error {
	p := s.pruning
	if !s.keepsInventory() {
		return nil
	}
	if err := s.loadInventory(ctx); err != nil {
		return err
	}
	_, meta := s.owner.Current()
	where, finalizer := placeOf(ref), s.needsFinalizer(ref, prune)
	if !slices.Contains(p.used, where) {
		p.used = append(p.used, where)
	}
	if slices.Contains(p.pending, where) && (!finalizer || slices.Contains(meta.Finalizers, PruneFinalizer)) {
		return nil
	}
	pending := slices.Clone(p.pending)
	if len(p.children) == 0 && len(pending) == 0 {
		var expected bool
		pending, expected = s.policy.forecast.get(s.owner.Namespace)
		finalizer = finalizer || expected
	}
	if !slices.Contains(pending, where) {
		pending = append(pending, where)
	}
	p.dirty = true
	if err := s.storeInventory(ctx, pending, finalizer || slices.Contains(meta.Finalizers, PruneFinalizer)); err != nil {
		return err
	}
	p.pending = pending
	return nil
}

// created records the outcome of a creation.
func (s *Session) created(change Change, err error) {
	switch {
	case !s.keepsInventory():
	case err == nil && change.After.UID != "":
		s.enlist(change.Ref, change.After)
	case transient(err):
		s.pruning.unsure = true
	}
}

// storeInventory writes the inventory. The finalizer is set if hold asks for it or a child needs it.
func (s *Session) storeInventory(ctx context.Context, pending []place, hold bool) error {
	stored := &inventory{Version: inventoryVersion, Owner: s.owner.UID, Pending: pending}
	for _, c := range s.pruning.children {
		stored.Objects = append(stored.Objects, c)
		hold = hold || c.Finalize
	}
	slices.SortFunc(stored.Objects, func(a, b child) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.APIVersion, b.APIVersion))
	})
	text, err := json.Marshal(stored)
	if err != nil {
		return err
	}
	if len(text) > maxInventory {
		return fmt.Errorf("the inventory of %d children is over its limit of %d KiB; turn prune off for this watch", len(stored.Objects), maxInventory>>10)
	}
	stored.text = string(text)
	err = s.owner.Edit(ctx, "", func(_ *Object, meta *Metadata) (map[string]any, error) {
		patch := map[string]any{}
		if meta.Annotations[InventoryAnnotation] != stored.text {
			patch["annotations"] = map[string]any{InventoryAnnotation: stored.text}
		}
		// A resource that is being deleted takes no new finalizer, and gives this one up in Release.
		if finalizers, changed := WithFinalizer(meta.Finalizers, PruneFinalizer, hold); changed && meta.DeletionTimestamp == nil {
			patch["finalizers"] = finalizers
		} else if changed && hold {
			return nil, ErrGone
		}
		if len(patch) == 0 {
			return nil, nil
		}
		return map[string]any{"metadata": patch}, nil
	})
	if err != nil {
		return fmt.Errorf("store the inventory: %w", err)
	}
	s.owner.mu.Lock()
	defer s.owner.mu.Unlock()
	s.owner.inventory = stored
	return nil
}

// WithFinalizer returns finalizers with name present or absent, and whether that differs.
func WithFinalizer(finalizers []string, name string, present bool) (result []string, changed bool) {
	switch {
	case slices.Contains(finalizers, name) == present:
		return finalizers, false
	case present:
		return append(slices.Clone(finalizers), name), true
	}
	return slices.DeleteFunc(slices.Clone(finalizers), func(other string) bool { return other == name }), true
}

func (f *forecast) get(namespace string) (places []place, finalizer bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, where := range f.places {
		if where.Namespace == "." {
			where.Namespace = namespace
		}
		places = append(places, where)
	}
	return places, f.finalizer
}

func (f *forecast) set(namespace string, used []place, finalizer bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.places, f.finalizer = nil, finalizer
	for _, where := range used {
		switch where.Namespace {
		case "":
			f.places = append(f.places, where)
		case namespace:
			f.places = append(f.places, place{where.APIVersion, where.Kind, "."})
		}
	}
}
