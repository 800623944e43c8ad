package prune

import (
	"context"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/reeve/reeve/internal/kube"
)

// maxClaims is the number of claims on a child past which a resource that only reads it
// adds none. Every resource of a fleet may read one child, whose annotations are limited.
const maxClaims = 32

func (i *Inventory) ask(key kube.Key, how asking) (before asking) {
	i.mu.Lock()
	defer i.mu.Unlock()
	before = i.asked[key]
	i.asked[key] = before | how
	return before
}

// wants reports whether the run came across a child. Another resource's is held only by a read that was meant for it.
func (i *Inventory) wants(c child) bool {
	i.mu.Lock()
	defer i.mu.Unlock()
	how := i.asked[c.key()]
	return how&onPurpose != 0 || how != 0 && c.Use != reads
}

// count adds a child that the run asked for to those that the limit applies to.
func (i *Inventory) count(key kube.Key) {
	if c, listed := i.children[key]; listed && i.ask(key, onPurpose|counted)&counted == 0 {
		i.size += c.size()
	}
}

// keeps reports whether what the run creates is claimed and listed.
// What a finalizer creates, such as a last backup, is meant to stay.
func (i *Inventory) keeps() bool { return i.watch.enabled && !i.leaving }

// writing is the use of a write by the task under way.
func (i *Inventory) writing() use {
	if i.session.Recorder().OnChange() {
		return onChange
	}
	return writes
}

func (i *Inventory) newClaim(child string) claim {
	o := i.owner
	return claim{
		APIVersion: o.APIVersion, Kind: o.Kind, Namespace: o.Namespace, Name: o.Name,
		Child: child, Operators: map[kube.Identity]use{},
	}
}

// Creating announces a child and gives it the resource's claim.
func (i *Inventory) Creating(ctx context.Context, ref kube.Ref, metadata map[string]any) error {
	if !i.keeps() {
		return nil
	}
	if metadata["annotations"] == nil {
		metadata["annotations"] = map[string]any{}
	}
	annotations, ok := metadata["annotations"].(map[string]any)
	if !ok {
		return nil // The server refuses it.
	}
	if err := i.load(ctx); err != nil {
		return err
	}
	generateName, _ := metadata["generateName"].(string)
	plea, _ := annotations[kube.PruneAnnotation].(string)
	own := i.newClaim(childName(ref, generateName))
	own.Operators[i.watch.identity], own.Owns = i.writing(), i.book.Marks() && i.owner.CanOwn(ref)
	// A definition may be made from another child.
	maps.DeleteFunc(annotations, func(name string, _ any) bool { return strings.HasPrefix(name, kube.ClaimPrefix) })
	annotations[i.claimKey] = own.String()
	i.ask(ref.Key(), onPurpose)
	finalize := !own.Owns && kube.Prunable(ref.Resource, plea)
	return i.announce(ctx, child{place: placeOf(ref), Name: ref.Name, Finalize: finalize})
}

// Created lists a child.
func (i *Inventory) Created(ref kube.Ref, object *kube.Object, err error) {
	switch {
	case i.children == nil || i.leaving:
	case err == nil:
		i.enlistClaimed(ref, object)
		i.count(ref.Key())
	case kube.Transient(err):
		i.unsure = true
	}
}

// Writing claims a child that was created for another resource, or by another operator.
func (i *Inventory) Writing(ctx context.Context, ref kube.Ref, live *kube.Object) (*kube.Object, error) {
	return i.want(ctx, ref, live, i.writing())
}

// Reading claims such a child too, as a role that creates it only when it is missing relies on it all the same.
func (i *Inventory) Reading(ctx context.Context, ref kube.Ref, live *kube.Object) *kube.Object {
	if !prunable(ref, live) {
		i.ask(ref.Key(), onPurpose)
		return live
	}
	claimed, err := i.want(ctx, ref, live, reads)
	switch {
	case apierrors.IsForbidden(err):
		i.session.Cluster().SayOnce("RBAC does not allow patch of " + ref.GroupResource().String() +
			", so that a resource reads one does not keep it from being pruned")
	case err != nil:
		i.session.Recorder().Doubt("a claim on an object that the run read could not be stored")
	default:
		return claimed
	}
	return live
}

// Using keeps a child of the resource's own.
func (i *Inventory) Using(ref kube.Ref) { i.ask(ref.Key(), inPassing) }

// Disowned lets go of a child that is meant to outlive its resource.
func (i *Inventory) Disowned(ctx context.Context, ref kube.Ref, live *kube.Object) (*kube.Object, error) {
	if !live.Claimed() {
		return live, nil
	}
	if err := i.load(ctx); err != nil {
		return live, err
	}
	i.forget(ref.Key())
	return i.book.Amend(ctx, ref, live, unclaim)
}

// Deleted notes that the run no longer wants what it may have written before.
func (i *Inventory) Deleted(ref kube.Ref) {
	i.mu.Lock()
	defer i.mu.Unlock()
	delete(i.asked, ref.Key())
}

// want sees to it that a child has the resource's claim for a use. Only an object that has a claim can get another.
func (i *Inventory) want(ctx context.Context, ref kube.Ref, live *kube.Object, how use) (*kube.Object, error) {
	key := ref.Key()
	i.ask(key, onPurpose)
	if !live.Claimed() || i.leaving || i.owner.Is(ref) {
		return live, nil
	}
	if err := i.load(ctx); err != nil {
		return live, err
	}
	if how != reads {
		i.takeOver(ref, live)
	}
	defer i.count(key)
	if i.session.DryRun() {
		return live, nil
	}
	listed := i.children[key]
	if i.settled(ref, live, listed, how) {
		i.enlist(ref, live, listed.use())
		return live, nil
	}
	live, err := i.book.Amend(ctx, ref, live, func(live *kube.Object) (kube.Amendment, error) {
		return i.claim(ctx, ref, live, how)
	})
	i.unsure = i.unsure || kube.Transient(err)
	if err == nil && live != nil && i.watch.enabled && !i.isCopy(ref, live) {
		i.enlistClaimed(ref, live)
	}
	return live, err
}

// settled reports, without reading the claim, that it is as the inventory says and needs no change.
func (i *Inventory) settled(ref kube.Ref, live *kube.Object, listed child, how use) bool {
	mayBeDisowned := !listed.Finalize && listed.Use != reads && i.owner.CanOwn(ref) && !live.Meta.OwnedBy(i.owner.UID)
	return listed.UID == live.UID && listed.use().covers(how) && !mayBeDisowned &&
		live.Meta.Annotations[i.claimKey] != ""
}

// isCopy reports whether somebody has made an object with this operator's claim under the name of a child.
func (i *Inventory) isCopy(ref kube.Ref, live *kube.Object) bool {
	listed, ok := i.children[ref.Key()]
	return ok && listed.UID != live.UID
}

// ownClaim returns the resource's claim, and whether it is this operator's too.
// One of format version 1 is brought up to date if the inventory vouches for it.
func (i *Inventory) ownClaim(ref kube.Ref, live *kube.Object, found claim) (own claim, ours bool) {
	listed := i.children[ref.Key()]
	if found.Kind == "" || found.Child != "" || listed.UID != live.UID {
		_, ours = found.Operators[i.watch.identity]
		return found, ours
	}
	own = i.newClaim(ref.String())
	own.Operators[i.watch.identity] = writes
	own.Owns = live.Meta.OwnedBy(i.owner.UID) || i.owner.CanOwn(ref) && !listed.Finalize && prunable(ref, live)
	return own, true
}

func (i *Inventory) claim(ctx context.Context, ref kube.Ref, live *kube.Object, how use) (kube.Amendment, error) {
	id, key, claims := i.watch.identity, ref.Key(), claimsOn(ref, live)
	found, claimed := claims[i.owner.UID]
	own, ours := i.ownClaim(ref, live, found)
	switch {
	case len(claims) == 0, claimed && own.Child == "", ours && i.isCopy(ref, live):
		return kube.Amendment{}, nil
	case own.Owns && !live.Meta.OwnedBy(i.owner.UID):
		i.forget(key)
		return unclaim(live)
	case ours && found.Child == "":
		if how == onChange {
			own.Operators[id] = how
		}
		return i.claiming(own), nil
	case ours && own.Operators[id].covers(how), !claimed && how == reads && len(claims) >= maxClaims:
		return kube.Amendment{}, nil
	case !claimed:
		own = i.newClaim(ref.String())
	}
	if own.Operators == nil {
		own.Operators = map[kube.Identity]use{}
	}
	own.Operators[id] = how
	references, owned := live.Meta.OwnerReferences, live.Meta.OwnedBy(i.owner.UID)
	// A first owner reference would let garbage collection take the child from the others.
	refers := !owned && how != reads && i.book.Marks() && i.owner.CanOwn(ref) && len(references) > 0
	own.Owns = owned || refers
	amendment := i.claiming(own)
	if refers {
		amendment.Metadata["ownerReferences"] = append(slices.Clone(references), i.owner.Reference())
	}
	if how == reads || !i.watch.enabled {
		i.forget(key)
		return amendment, nil
	}
	finalize := !own.Owns && prunable(ref, live)
	return amendment, i.announce(ctx, child{place: placeOf(ref), Name: ref.Name, Finalize: finalize})
}

func (i *Inventory) claiming(own claim) kube.Amendment {
	return kube.Amendment{Metadata: map[string]any{"annotations": map[string]any{i.claimKey: own.String()}}}
}
