package prune

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reeve/reeve/internal/kube"
	"github.com/reeve/reeve/internal/record"
)

// Settle ends any run but a finalizer's. If the run has a record with no doubt on it, the children that it
// neither wrote nor read are pruned, and otherwise they go on record as Unpruned. Then the inventory is stored.
func (i *Inventory) Settle(ctx context.Context) error {
	if !i.watch.enabled {
		return i.letGo(ctx, nil)
	}
	if err := i.load(ctx); err != nil {
		return err
	}
	recorder := i.session.Recorder()
	s := &sweep{Inventory: i, proven: recorder != nil && len(recorder.Doubts()) == 0}
	err := s.drop(ctx, func(c child) bool { return !i.wants(c) })
	recorder.Edit(func(run *record.Run) { run.Unpruned = s.unpruned })
	if !i.dirty || i.session.DryRun() {
		return err
	}
	if i.unsure {
		return errors.Join(err, i.store(ctx, i.pending, i.held()))
	}
	err = errors.Join(err, i.store(ctx, nil, false))
	if err == nil && s.proven && i.book.New() && len(i.filled) > 0 {
		i.watch.forecast.set(i.owner.Namespace, i.filled, i.memory.last.needsFinalizer())
	}
	return err
}

// Release deletes, for a resource that is being deleted, the children that garbage collection would miss, and
// then removes the operator's finalizer. If the watch no longer prunes, or the deletion orphans, it deletes nothing.
func (i *Inventory) Release(ctx context.Context) error {
	_, meta := i.owner.Current()
	if !i.watch.enabled || !Holds(meta) {
		return i.letGo(ctx, nil)
	}
	if err := i.load(ctx); err != nil {
		return err
	}
	i.takeRest()
	covered := i.covered(meta)
	orphaned, err := i.orphaned(ctx)
	if err == nil && !orphaned {
		s := &sweep{Inventory: i, proven: true}
		err = s.drop(ctx, func(c child) bool { return c.Finalize })
	}
	if err != nil {
		return err
	}
	return i.letGo(ctx, covered)
}

// covered returns the finalizers of other inventories that have nothing to delete but
// what this one does. An operator leaves such a one behind when its identity changes.
func (i *Inventory) covered(meta *kube.Metadata) (finalizers []string) {
	for _, name := range meta.Finalizers {
		if !isFinalizer(name) {
			continue
		}
		other, err := parse(kube.InventoryAnnotation+strings.TrimPrefix(name, kube.PruneFinalizer), meta)
		if err != nil || other.Version != 1 && len(other.Pending) > 0 {
			continue
		}
		lacks := func(c child) bool { return c.Finalize && (!i.lists(c.key(), c.UID) || !i.children[c.key()].Finalize) }
		if other.Version == 1 || other.needsFinalizer() && !slices.ContainsFunc(other.Objects, lacks) {
			finalizers = append(finalizers, name)
		}
	}
	return finalizers
}

// letGo removes the operator's finalizer, and others with it.
func (i *Inventory) letGo(ctx context.Context, others []string) error {
	if i.session.DryRun() {
		return nil
	}
	return i.owner.Edit(ctx, "", func(_ *kube.Object, meta *kube.Metadata) (map[string]any, error) {
		if !Holds(meta) {
			return nil, nil
		}
		own := kube.PruneFinalizer + i.watch.suffixOn(meta)
		rest := slices.DeleteFunc(slices.Clone(meta.Finalizers), func(name string) bool {
			return name == own || slices.Contains(others, name) ||
				name == kube.PruneFinalizer && hasVersion1(meta) && isCustom(i.owner)
		})
		return patchTo(&kube.Metadata{Finalizers: meta.Finalizers}, &kube.Metadata{Finalizers: rest}), nil
	})
}

// orphaned reports whether the resource was deleted with --cascade=orphan. The
// finalizer that says so is soon gone. A process that was away by then can still
// tell from the children in garbage collection's reach: none has its owner reference.
func (i *Inventory) orphaned(ctx context.Context) (orphaned bool, err error) {
	if i.owner.Orphans() {
		return true, nil
	}
	for _, c := range i.children {
		if c.Finalize || c.Use == reads || !i.owner.CanOwn(kube.Ref{Namespace: c.Namespace}) {
			continue
		}
		ref, live, err := i.look(ctx, c)
		switch {
		case err != nil:
			return false, err
		case ref.Resource == nil:
			continue
		case live == nil || live.Meta.OwnedBy(i.owner.UID):
			return false, nil
		}
		// Roles take the reference off what holds data, so that proves nothing.
		own, _ := i.ownClaim(ref, live, claimsOn(ref, live)[i.owner.UID])
		orphaned = orphaned || live.UID == c.UID && own.Owns && prunable(ref, live)
	}
	return orphaned, nil
}

// look returns the object that has a child's name. The ref has no Resource if the kind is gone.
func (i *Inventory) look(ctx context.Context, c child) (ref kube.Ref, live *kube.Object, err error) {
	resource, err := resolve(ctx, i.session.Cluster(), c.place)
	if kube.IsNoKind(err) {
		return ref, nil, nil
	}
	if err != nil {
		return ref, nil, err
	}
	ref = resource.Ref(c.Namespace, c.Name)
	live, err = i.book.Look(ctx, ref)
	return ref, live, err
}

// sweep gives up some children of an inventory.
type sweep struct {
	*Inventory
	// proven lets it act. Without that it only fills unpruned.
	proven   bool
	unpruned []record.Ref
	// confirmed says that the resource was found to be as the run saw it.
	confirmed bool
	workloads workloads
	// staying are the children that have left the inventory and live on. Once looked, those still in it are there too.
	staying []*kube.Object
	looked  bool
}

func (s *sweep) drop(ctx context.Context, unwanted func(child) bool) error {
	var children []child
	for _, c := range s.children {
		if unwanted(c) {
			children = append(children, c)
		}
	}
	slices.SortFunc(children, child.compare)
	// What Pods may name comes last, when it is known which workloads stay.
	children = slices.Concat(slices.DeleteFunc(slices.Clone(children), child.podsMayName),
		slices.DeleteFunc(children, func(c child) bool { return !c.podsMayName() }))
	var failures []error
	for _, c := range children {
		err := s.dropChild(ctx, c)
		if c.Use == reads && apierrors.IsForbidden(err) {
			s.forget(c.key())
		} else if s.proven {
			failures = append(failures, err)
		}
		if kube.Transient(err) && kube.HTTPStatus(err) == 0 {
			break
		}
	}
	return errors.Join(failures...)
}

func (s *sweep) dropChild(ctx context.Context, c child) error {
	ref, live, err := s.look(ctx, c)
	stays := false
	if live != nil {
		live, err = s.book.Amend(ctx, ref, live, func(live *kube.Object) (amendment kube.Amendment, err error) {
			amendment, stays, err = s.decide(ctx, c, ref, live)
			return amendment, err
		})
	}
	if err == nil && (live == nil || !stays) {
		s.forget(c.key())
		if live != nil {
			s.staying = append(s.staying, live)
		}
	}
	return err
}

// decide returns what to do with a child that is no longer asked for, and whether it stays in the inventory.
func (s *sweep) decide(
	ctx context.Context, c child, ref kube.Ref, live *kube.Object,
) (_ kube.Amendment, stays bool, err error) {
	claims := claimsOn(ref, live)
	own, ours := s.ownClaim(ref, live, claims[s.owner.UID])
	how := own.Operators[s.watch.identity]
	var nothing kube.Amendment
	switch {
	case !ours, live.Meta.DeletionTimestamp != nil:
		// The claim is what proves a child: whoever can edit the resource can edit its inventory.
		return nothing, false, nil
	case live.UID != c.UID, !prunable(ref, live), !s.leaving && (how == onChange || s.mayBeOnChange(c)):
		// A copy stays listed, so that it is not taken for a child that a crash left unlisted.
		return nothing, true, nil
	case own.Owns && !live.Meta.OwnedBy(s.owner.UID):
		amendment, err := unclaim(live)
		return amendment, false, err
	}
	delete(own.Operators, s.watch.identity)
	if s.leaving {
		clear(own.Operators)
	}
	claims[s.owner.UID] = own
	mayPrune := how != reads || own.Heir
	wanted, err := s.wanted(ctx, claims)
	if err != nil {
		return nothing, true, err
	}
	prunes := mayPrune && !wanted
	if prunes && !s.leaving {
		if busy, err := s.needs(ctx, c, ref, live); busy || err != nil {
			return nothing, true, err
		}
	}
	if err := s.confirm(ctx); err != nil {
		return nothing, true, err
	}
	switch {
	case !s.proven && prunes:
		s.unpruned = append(s.unpruned, ref.Record())
		return nothing, true, nil
	case !s.proven:
		return nothing, true, nil
	case prunes:
		return kube.Amendment{Prune: true}, false, nil
	}
	return s.leave(live, claims, mayPrune), false, nil
}

// confirm asks the server, once, whether the run was for the resource as it is now.
// A later spec may want the child again.
func (s *sweep) confirm(ctx context.Context) error {
	if !s.proven || s.confirmed || s.leaving || s.session.DryRun() {
		return nil
	}
	if err := s.owner.Refresh(ctx); err != nil {
		return err
	}
	object, meta := s.owner.Current()
	s.confirmed, s.proven = true, object.Digest() == s.spec && meta.DeletionTimestamp == nil
	if !s.proven {
		s.session.Recorder().Doubt("the resource changed during the run")
	}
	return nil
}

// leave stores the resource's claim, which no longer names this operator. With bequeath, the readers become heirs.
func (s *sweep) leave(live *kube.Object, claims map[types.UID]claim, bequeath bool) kube.Amendment {
	annotations := map[string]any{}
	for uid, c := range claims {
		inherits := bequeath && !c.Heir && slices.Contains(slices.Collect(maps.Values(c.Operators)), reads)
		if inherits || uid == s.owner.UID {
			c.Heir = c.Heir || inherits
			annotations[claimKey(uid)] = c.String()
		}
	}
	amendment := kube.Amendment{Leaves: true, Metadata: map[string]any{"annotations": annotations}}
	own := claims[s.owner.UID]
	if len(own.Operators) > 0 {
		return amendment
	}
	annotations[claimKey(s.owner.UID)] = nil
	if s.owner.IsPrimary(live) {
		annotations[kube.PrimaryAnnotation], annotations[kube.PrimaryTypeAnnotation] = nil, nil
	}
	if own.Owns {
		amendment.Metadata["ownerReferences"] = slices.DeleteFunc(slices.Clone(live.Meta.OwnerReferences),
			func(reference metav1.OwnerReference) bool { return reference.UID == s.owner.UID })
	}
	return amendment
}

// wanted reports whether a claim holds. That of a resource which we may not see, or cannot make out, does.
func (s *sweep) wanted(ctx context.Context, claims map[types.UID]claim) (bool, error) {
	for uid, c := range claims {
		if uid == s.owner.UID && len(c.Operators) == 0 {
			continue
		}
		if uid == s.owner.UID || c.Kind == "" {
			return true, nil
		}
		resource, err := resolve(ctx, s.session.Cluster(), place{APIVersion: c.APIVersion, Kind: c.Kind})
		var object *kube.Object
		if err == nil {
			object, err = s.session.Cluster().Get(ctx, resource.Ref(c.Namespace, c.Name))
		}
		switch {
		case apierrors.IsForbidden(err), object != nil && object.UID == uid:
			return true, nil
		case err != nil && !kube.IsNoKind(err):
			return false, err
		}
	}
	return false, nil
}
