package kube

import (
	"context"
	"encoding/json"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Change is the outcome of a write. Before is nil for a creation and After for
// a deletion; both are nil when there was no object.
type Change struct {
	Ref
	Before, After *Object
	Changed       bool
	// Pruned marks a deletion that no task asked for.
	Pruned bool
}

// Verb is "created", "changed", "deleted" or "pruned".
func (c Change) Verb() string {
	switch {
	case c.Pruned:
		return "pruned"
	case c.Before == nil:
		return "created"
	case c.After == nil:
		return "deleted"
	}
	return "changed"
}

func (s *Session) dry(write bool) bool { return write || s.options.DryRun }

func (s *Session) warner(warn func(string)) func(string) {
	if warn != nil {
		return warn
	}
	return s.options.Warn
}

// send makes a write whose reply is the object, and records that as the run's own doing.
func (s *Session) send(ctx context.Context, t *touch, r request, before *Object, warn func(string)) (Change, error) {
	change := Change{Ref: r.ref, Before: before}
	var err error
	if s.dry(r.dryRun) {
		change.After, err = s.pretend(ctx, t, r, before, warn)
	} else {
		err = t.entry.during(func() (err error) {
			if change.After, err = s.cluster.object(ctx, r, s.warner(warn)); err == nil {
				t.entry.record(change.After, s.owner, asReader)
			}
			return err
		})
		s.observeSelf(r.ref, change.After)
	}
	if err != nil {
		return change, err
	}
	after := change.After
	t.looked = true
	s.noteSecret(r.ref.Resource, after.JSON)
	change.Changed = before == nil || before.content != after.content || before.status != after.status
	if change.Changed && !r.dryRun {
		t.changed = true
		s.changes = append(s.changes, change)
		if r.ref.Kind == "CustomResourceDefinition" && !s.options.DryRun {
			s.wroteCRD = time.Now()
		}
	}
	return change, nil
}

// pretend asks the server what a write would give. What builds on the run's
// earlier writes, which the server never stored, is worked out locally.
func (s *Session) pretend(ctx context.Context, t *touch, r request, before *Object, warn func(string)) (after *Object, err error) {
	whole := s.options.DryRun && !r.dryRun
	r.dryRun = true
	switch {
	case !t.isPlanned:
		after, err = s.cluster.object(ctx, r, s.warner(warn))
		if before == nil && apierrors.IsNotFound(err) && s.plansNamespace(r.ref.Namespace) {
			after, err = ParseObject(r.body)
		}
	case before == nil || r.method == http.MethodPut:
		after, err = ParseObject(r.body)
	default:
		var merged []byte
		if merged, err = MergeLocally(r.ref.Resource, before.JSON, r.body, r.patchType); err == nil {
			if after = before; !sameJSON(before.JSON, merged) {
				after, err = ParseObject(merged)
			}
		}
	}
	if err == nil && whole && (before == nil || before.content != after.content || before.status != after.status) {
		t.planned, t.isPlanned = after, true
	}
	return after, err
}

func (s *Session) plansNamespace(name string) bool {
	key := touchKey{objectKey: objectKey{name: name}}
	key.kind.Kind = "Namespace"
	t := s.touched[key]
	return t != nil && t.planned != nil
}

// Patch is a patch that is sent as it is.
type Patch struct {
	Ref
	// Subresource is "", "status" or "scale".
	Subresource string
	// Type is the patch's type. Empty means that Body replaces the object (a PUT).
	Type   types.PatchType
	Body   []byte
	DryRun bool
}

// Patch changes an object that exists, and sends nothing when the patch is
// surely a no-op. Before and After are the whole object, also for a subresource.
func (s *Session) Patch(ctx context.Context, p Patch) (Change, error) {
	s.notePatch(&p)
	s.noteSecret(p.Resource, p.Body)
	t := s.touch(p.Ref)
	t.kept = true
	s.care(t, p.Ref, asParent)
	live, err := s.look(ctx, t, p.Ref, false)
	if err == nil && live == nil {
		err = &RequestError{Verb: "patch", Ref: p.Ref, Err: apierrors.NewNotFound(p.GroupResource(), p.Name)}
	}
	if err != nil {
		return Change{Ref: p.Ref}, err
	}
	r := request{method: http.MethodPatch, ref: p.Ref, subresource: p.Subresource, patchType: p.Type, body: p.Body, dryRun: p.DryRun}
	switch {
	case p.Subresource == "scale":
		return s.scale(ctx, t, r, live)
	case p.Type == "":
		r.method = http.MethodPut
	case changesNothing(p.Resource, live, p.Body, p.Type):
		return Change{Ref: p.Ref, Before: live, After: live}, nil
	}
	return s.send(ctx, t, r, live, nil)
}

// scale differs from other writes in that its reply is not the object.
func (s *Session) scale(ctx context.Context, t *touch, r request, live *Object) (Change, error) {
	change := Change{Ref: r.ref, Before: live, After: live}
	if r.patchType == "" {
		r.method = http.MethodPut
	}
	if s.dry(r.dryRun) {
		r.subresource = ""
		return s.send(ctx, t, r, live, nil)
	}
	err := t.entry.during(func() error {
		if _, err := s.cluster.do(ctx, r, s.options.Warn); err != nil {
			return err
		}
		after, err := s.cluster.get(ctx, r.ref)
		if err == nil && after != nil {
			t.entry.record(after, s.owner, asReader)
			change.After, change.Changed = after, after.content != live.content
		}
		return err
	})
	if change.Changed {
		s.changes = append(s.changes, change)
	}
	return change, err
}

// Delete deletes an object if it is there. It may linger, held by finalizers.
func (s *Session) Delete(ctx context.Context, ref Ref, options metav1.DeleteOptions) (Change, error) {
	s.noteUse(Use{Ref: ref, Verb: "delete"})
	t := s.touch(ref)
	live, err := s.look(ctx, t, ref, true)
	if err != nil || live == nil {
		return Change{Ref: ref}, err
	}
	return s.remove(ctx, t, Change{Ref: ref, Before: live}, options)
}

func (s *Session) remove(ctx context.Context, t *touch, change Change, options metav1.DeleteOptions) (Change, error) {
	recorded := len(options.DryRun) == 0
	if !s.dry(!recorded) {
		options.APIVersion, options.Kind = "v1", "DeleteOptions"
		body, err := json.Marshal(options)
		if err != nil {
			return change, err
		}
		// The run asked for the deletion, so neither it nor its steps are news.
		interest := t.interest
		t.interest = 0
		t.entry.setInterest(s.owner, 0)
		err = t.entry.during(func() error {
			defer t.entry.distrust()
			_, err := s.cluster.do(ctx, request{method: http.MethodDelete, ref: change.Ref, body: body}, s.options.Warn)
			return err
		})
		if apierrors.IsNotFound(err) {
			return Change{Ref: change.Ref}, nil
		}
		if err != nil {
			s.care(t, change.Ref, interest)
			return change, err
		}
		t.deleted = change.Before.UID
	} else if recorded {
		t.planned, t.isPlanned = nil, true
	}
	if change.Changed = true; recorded {
		t.kept = false
		s.changes = append(s.changes, change)
	}
	return change, nil
}
