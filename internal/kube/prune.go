package kube

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// holdsData are the kinds whose deletion loses what a role cannot make again.
var holdsData = []schema.GroupKind{
	{Kind: "Secret"}, {Kind: "PersistentVolumeClaim"}, {Kind: "PersistentVolume"}, {Kind: "Namespace"},
	{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"},
}

// Prunable reports whether a child may be pruned, given its [PruneAnnotation].
// Any value but "true" keeps it, so that a misspelling errs on the safe side.
func Prunable(resource *Resource, annotation string) bool {
	return annotation == "true" || annotation == "" && !slices.Contains(holdsData, resource.GroupKind())
}

// claim records that the owner too wants a child that was created for another
// resource. That is written on the child, as shards cannot see each other.
func (s *Session) claim(ctx context.Context, t *touch, ref Ref, live *Object) (*Object, error) {
	o := s.owner
	if o == nil || len(live.marks.claims) == 0 || o.is(ref) || s.pruning != nil && s.pruning.leaving {
		return live, nil
	}
	if s.pruning != nil {
		if err := s.loadInventory(ctx); err != nil {
			return live, err
		}
	}
	if slices.Contains(live.marks.claims, o.UID) {
		// One that is listed under another UID is somebody's copy of the child.
		if s.pruning != nil {
			if listed, ok := s.pruning.children[keyOf(ref)]; !ok && !live.marks.inherited() || ok && listed.UID == live.UID {
				s.enlist(ref, live)
			}
		}
		return live, nil
	}
	if live.marks.inherited() {
		return live, nil
	}
	if err := s.expect(ctx, ref, live.marks.prune); err != nil {
		return live, err
	}
	// Runs that claim one child together each build on the last claim, or all but one would be refused in every round.
	t.entry.claiming.Lock()
	defer t.entry.claiming.Unlock()
	if last, _ := t.entry.current(); last != nil && last.UID == live.UID && versionOf(last.ResourceVersion) > versionOf(live.ResourceVersion) {
		live = last
	}
	change, err := s.editMarks(ctx, t, ref, live, func(meta map[string]any) {
		meta["annotations"] = map[string]any{o.claimKey(): o.claimValue()}
		// A first owner reference would let garbage collection take it from the others.
		if s.policy.Mark && o.canOwn(ref) && len(live.marks.owners) > 0 {
			addReference(meta, o.reference())
		}
	})
	if s.created(change, err); err != nil {
		return live, err
	}
	return change.After, nil
}

// editMarks patches the metadata of an object that is still live. edit starts with its owner references.
func (s *Session) editMarks(ctx context.Context, t *touch, ref Ref, live *Object, edit func(meta map[string]any)) (Change, error) {
	fields, err := live.Map()
	if err != nil {
		return Change{}, err
	}
	meta := map[string]any{"resourceVersion": live.ResourceVersion, "ownerReferences": metadataIn(fields)["ownerReferences"]}
	edit(meta)
	body, err := json.Marshal(map[string]any{"metadata": meta})
	if err != nil {
		return Change{}, err
	}
	// Marks are bookkeeping, not among the run's changes.
	defer func(changes []Change, changed bool) { s.changes, t.changed = changes, changed }(s.changes, t.changed)
	return s.send(ctx, t, request{method: http.MethodPatch, ref: ref, patchType: types.MergePatchType, body: body}, live, nil)
}

// Settle brings the inventory up to date at the end of any run. If prune is
// set, which takes a run that wholly succeeded, it first deletes the children
// that the run neither wrote nor read.
func (s *Session) Settle(ctx context.Context, prune bool) error {
	p := s.pruning
	if p == nil {
		return nil
	}
	if err := s.loadInventory(ctx); err != nil {
		return err
	}
	var failures []error
	for key, c := range p.children {
		if t := s.touched[key]; prune && (t == nil || !t.kept) {
			failures = append(failures, s.drop(ctx, c))
		}
	}
	if p.dirty && !s.options.DryRun {
		_, meta := s.owner.Current()
		var pending []place
		if p.unsure {
			pending = p.pending
		}
		failures = append(failures, s.storeInventory(ctx, pending, p.unsure && slices.Contains(meta.Finalizers, PruneFinalizer)))
	}
	if prune && s.options.New && len(p.used) > 0 {
		_, meta := s.owner.Current()
		s.policy.forecast.set(s.owner.Namespace, p.used, slices.Contains(meta.Finalizers, PruneFinalizer))
	}
	return errors.Join(failures...)
}

// Release deletes, for a resource that is being deleted, the children that
// garbage collection would miss, and then removes [PruneFinalizer]. If the watch
// no longer prunes, or the deletion orphans, it only removes the finalizer.
func (s *Session) Release(ctx context.Context) error {
	if _, meta := s.owner.Current(); !slices.Contains(meta.Finalizers, PruneFinalizer) {
		return nil
	}
	if s.pruning != nil {
		if err := s.dropUncollected(ctx); err != nil {
			return err
		}
	}
	if s.options.DryRun {
		return nil
	}
	return s.owner.SetFinalizer(ctx, PruneFinalizer, false)
}

func (s *Session) dropUncollected(ctx context.Context) error {
	if err := s.loadInventory(ctx); err != nil {
		return err
	}
	if orphaned, err := s.orphaned(ctx); orphaned || err != nil {
		return err
	}
	for _, c := range s.pruning.children {
		if c.Finalize {
			if err := s.drop(ctx, c); err != nil {
				return err
			}
		}
	}
	return nil
}

// orphaned reports whether the resource was deleted with --cascade=orphan. The
// finalizer that says so is soon gone. A process that was away by then can still
// tell from the children in garbage collection's reach: none has its owner reference.
func (s *Session) orphaned(ctx context.Context) (orphaned bool, err error) {
	if s.owner.orphans.Load() {
		return true, nil
	}
	for _, c := range s.pruning.children {
		if !s.policy.Mark || c.Finalize || s.owner.Namespace != "" && s.owner.Namespace != c.Namespace {
			continue
		}
		resource, err := s.resolveStored(ctx, c.place)
		if IsNoKind(err) {
			continue
		}
		if err != nil {
			return false, err
		}
		ref := resource.Ref(c.Namespace, c.Name)
		live, err := s.look(ctx, s.touch(ref), ref, true)
		switch {
		case err != nil:
			return false, err
		case live == nil || slices.Contains(live.marks.owners, s.owner.UID):
			return false, nil
		}
		// Roles take the reference off what holds data, so that proves nothing.
		orphaned = orphaned || live.UID == c.UID && Prunable(resource, live.marks.prune) && !c.Disowned
	}
	return orphaned, nil
}

// SetFinalizer adds a finalizer to the resource or removes it.
func (o *Owner) SetFinalizer(ctx context.Context, name string, present bool) error {
	return o.Edit(ctx, "", func(_ *Object, meta *Metadata) (map[string]any, error) {
		finalizers, changed := WithFinalizer(meta.Finalizers, name, present)
		if !changed {
			return nil, nil
		}
		return map[string]any{"metadata": map[string]any{"finalizers": finalizers}}, nil
	})
}

// drop gives up a child: it is deleted, unless it is kept or another resource wants it.
func (s *Session) drop(ctx context.Context, c child) error {
	gone := false
	resource, err := s.resolveStored(ctx, c.place)
	if IsNoKind(err) {
		gone, err = true, nil
	} else if err == nil {
		gone, err = s.dropObject(ctx, resource.Ref(c.Namespace, c.Name), c.UID)
	}
	if gone {
		delete(s.pruning.children, c.key())
		s.pruning.dirty = true
	}
	return err
}

// resolveStored finds a kind in the version that was stored, or else in the one that its group now prefers.
func (s *Session) resolveStored(ctx context.Context, where place) (*Resource, error) {
	resource, missing := s.cluster.Resolve(ctx, where.APIVersion, where.Kind)
	if !IsNoKind(missing) {
		return resource, missing
	}
	groups, err := s.cluster.discovery.ServerGroups()
	if err != nil {
		return nil, err
	}
	for _, group := range groups.Groups {
		if group.Name == schema.FromAPIVersionAndKind(where.APIVersion, where.Kind).Group {
			return s.cluster.Resolve(ctx, group.PreferredVersion.GroupVersion, where.Kind)
		}
	}
	return nil, missing
}

// dropObject reports whether the inventory can forget the object.
func (s *Session) dropObject(ctx context.Context, ref Ref, uid types.UID) (gone bool, err error) {
	t := s.touch(ref)
	live, err := s.look(ctx, t, ref, true)
	for attempt := 1; err == nil; attempt++ {
		switch {
		case live == nil, !slices.Contains(live.marks.claims, s.owner.UID), t.deleted == live.UID:
			// The claim is what proves a child: whoever can edit the resource can edit its inventory.
			return true, nil
		case live.UID != uid, !Prunable(ref.Resource, live.marks.prune):
			// It stays listed, so that it is not taken for a child that a crash left unlisted.
			return false, nil
		}
		if err = s.giveUp(ctx, t, ref, live); !lostRace(err, live) || attempt == ensureAttempts {
			return err == nil, err
		}
		live, err = s.reread(ctx, t, ref)
	}
	return false, err
}

// giveUp removes the owner's claim, or the object if no other claim holds.
// Either is refused if a claim has come or gone since live.
func (s *Session) giveUp(ctx context.Context, t *touch, ref Ref, live *Object) error {
	wanted, err := s.wantedByOthers(ctx, live)
	if err != nil {
		return err
	}
	if !wanted {
		background := metav1.DeletePropagationBackground
		_, err := s.remove(ctx, t, Change{Ref: ref, Before: live, Pruned: true}, metav1.DeleteOptions{
			Preconditions:     &metav1.Preconditions{UID: &live.UID, ResourceVersion: &live.ResourceVersion},
			PropagationPolicy: &background,
		})
		return err
	}
	t.entry.setInterest(s.owner, 0)
	_, err = s.editMarks(ctx, t, ref, live, func(meta map[string]any) {
		annotations := map[string]any{s.owner.claimKey(): nil}
		if live.marks.primary == s.owner.Namespace+"/"+s.owner.Name {
			annotations[PrimaryAnnotation], annotations[PrimaryTypeAnnotation] = nil, nil
		}
		meta["annotations"] = annotations
		meta["ownerReferences"] = slices.DeleteFunc(referencesIn(meta), hasUID(string(s.owner.UID)))
	})
	if err == nil {
		// The child may hold this resource's values in place of theirs.
		t.entry.tellParents(s.owner)
	}
	return err
}

func (s *Session) wantedByOthers(ctx context.Context, live *Object) (bool, error) {
	if len(live.marks.claims) == 1 {
		return false, nil
	}
	meta, err := live.Metadata()
	if err != nil {
		return false, err
	}
	for _, uid := range live.marks.claims {
		if uid == s.owner.UID {
			continue
		}
		var other claimant
		if json.Unmarshal([]byte(meta.Annotations[ClaimPrefix+string(uid)]), &other) != nil {
			return true, nil
		}
		if exists, err := s.exists(ctx, other, uid); exists || err != nil {
			return exists, err
		}
	}
	return false, nil
}

// exists reports whether a claimant is still there. One that we may not see is taken to be.
func (s *Session) exists(ctx context.Context, other claimant, uid types.UID) (bool, error) {
	resource, err := s.resolveStored(ctx, place{APIVersion: other.APIVersion, Kind: other.Kind})
	if IsNoKind(err) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	object, err := s.cluster.get(ctx, resource.Ref(other.Namespace, other.Name))
	if apierrors.IsForbidden(err) {
		return true, nil
	}
	return object != nil && object.UID == uid, err
}
