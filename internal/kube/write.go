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

// own makes a write the run's: its owner must permit it, and its warnings reach the record.
func (s *Session) own(r request) request {
	warn := r.warn
	if warn == nil {
		warn = s.options.Warn
	}
	r.owner, r.warn = s.owner, func(message string) {
		s.journal.warning(message)
		if warn != nil {
			warn(message)
		}
	}
	return r
}

// store makes a write whose reply is the object, and remembers that as the run's own doing.
func (s *Session) store(ctx context.Context, t *touch, r request, before *Object) (after *Object, err error) {
	r = s.own(r)
	if s.dry(r.dryRun) {
		after, err = s.pretend(ctx, t, r, before)
	} else {
		err = t.entry.during(func() (err error) {
			if after, err = s.cluster.object(ctx, r); err == nil {
				t.entry.record(after, s.owner, asReader)
			}
			return err
		})
		s.observeSelf(r.ref, after)
	}
	if err != nil {
		return nil, err
	}
	t.looked = true
	s.secrets.note(r.ref.Resource, after.JSON)
	return after, nil
}

// send is store for a task, whose changes go on record.
func (s *Session) send(ctx context.Context, t *touch, r request, before *Object) (Change, error) {
	after, err := s.store(ctx, t, r, before)
	s.journal.sent(err)
	change := Change{Ref: r.ref, Before: before, After: after, Changed: err == nil && after.differs(before)}
	if change.Changed && !r.dryRun {
		t.changed = true
		s.journal.change(change)
		if r.ref.Kind == "CustomResourceDefinition" && !s.options.DryRun {
			s.wroteCRD = time.Now()
		}
	}
	return change, err
}

// pretend asks the server what a write would give. What builds on the run's
// earlier writes, which the server never stored, is worked out locally.
func (s *Session) pretend(ctx context.Context, t *touch, r request, before *Object) (after *Object, err error) {
	whole := s.options.DryRun && !r.dryRun
	r.dryRun = true
	switch {
	case !t.isPlanned:
		after, err = s.cluster.object(ctx, r)
		if before == nil && apierrors.IsNotFound(err) && s.touches.plansNamespace(r.ref.Namespace) {
			after, err = ParseObject(r.body)
		}
	case before == nil || r.method == http.MethodPut:
		after, err = ParseObject(r.body)
	default:
		after, err = patchedLocally(r, before)
	}
	if err == nil && whole && after.differs(before) {
		t.planned, t.isPlanned = after, true
	}
	return after, err
}

// Assume has a dry session find an object as given, as if it had written that itself.
func (s *Session) Assume(ref Ref, object *Object) {
	t := s.touches.of(ref)
	t.planned, t.isPlanned = object, true
}

func patchedLocally(r request, before *Object) (*Object, error) {
	merged, err := MergeLocally(r.ref.Resource, before.JSON, r.body, r.patchType)
	if err != nil || sameJSON(before.JSON, merged) {
		return before, err
	}
	return ParseObject(merged)
}

func (ts *touches) plansNamespace(name string) bool {
	key := Key{Name: name}
	key.Kind = "Namespace"
	t := ts.objects[key]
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
func (s *Session) Patch(ctx context.Context, p Patch) (_ Change, err error) {
	defer s.journal.failure(&err)
	r := request{
		method: http.MethodPatch, ref: p.Ref, subresource: p.Subresource,
		patchType: p.Type, body: p.Body, dryRun: p.DryRun,
	}
	if p.Type == "" {
		r.method = http.MethodPut
	}
	s.journal.request(verbs[r.method], p.Ref, p.Subresource, p.Body)
	s.secrets.note(p.Resource, p.Body)
	t := s.touches.of(p.Ref)
	t.kept = true
	s.touches.care(t, asParent)
	live, err := s.look(ctx, t, p.Ref, false)
	if live != nil {
		live = s.tracker.Reading(ctx, p.Ref, live)
		r.params = s.signature(p, live)
	}
	switch {
	case err != nil:
		return Change{Ref: p.Ref}, err
	case live == nil:
		missing := apierrors.NewNotFound(p.GroupResource(), p.Name)
		return Change{Ref: p.Ref}, &RequestError{Verb: "patch", Ref: p.Ref, Err: missing}
	case p.Subresource == "scale":
		return s.scale(ctx, t, r, live)
	case p.Type != "" && changesNothing(p.Resource, live, p.Body, p.Type):
		return Change{Ref: p.Ref, Before: live, After: live}, nil
	}
	change, err := s.send(ctx, t, r, live)
	if err == nil && !s.dry(p.DryRun) && s.owner.lost(change) {
		_, err = s.tracker.Disowned(ctx, p.Ref, change.After)
	}
	return change, err
}

// scale differs from other writes in that its reply is not the object.
func (s *Session) scale(ctx context.Context, t *touch, r request, live *Object) (Change, error) {
	if s.dry(r.dryRun) {
		r.subresource = ""
		return s.send(ctx, t, r, live)
	}
	change := Change{Ref: r.ref, Before: live, After: live}
	err := t.entry.during(func() error {
		if _, err := s.cluster.do(ctx, s.own(r)); err != nil {
			return err
		}
		after, err := s.cluster.Get(ctx, r.ref)
		if after != nil {
			t.entry.record(after, s.owner, asReader)
			change.After, change.Changed = after, after.content != live.content
		}
		return err
	})
	s.journal.sent(err)
	if change.Changed {
		s.journal.change(change)
	}
	return change, err
}

// Delete deletes an object if it is there. It may linger, held by finalizers.
func (s *Session) Delete(ctx context.Context, ref Ref, options metav1.DeleteOptions) (_ Change, err error) {
	defer s.journal.failure(&err)
	s.journal.request("delete", ref, "", nil)
	t := s.touches.of(ref)
	live, err := s.look(ctx, t, ref, true)
	if err != nil || live == nil {
		return Change{Ref: ref}, err
	}
	change, err := s.remove(ctx, t, Change{Ref: ref, Before: live}, options)
	if len(options.DryRun) > 0 {
		s.tracker.Using(ref)
	} else if err == nil {
		s.tracker.Deleted(ref)
	}
	return change, err
}

func (s *Session) remove(ctx context.Context, t *touch, change Change, options metav1.DeleteOptions) (Change, error) {
	if len(options.DryRun) > 0 {
		change.Changed = true
		return change, nil
	}
	if s.options.DryRun {
		t.planned, t.isPlanned = nil, true
	} else {
		err := s.sendDeletion(ctx, t, change.Ref, options)
		if apierrors.IsNotFound(err) {
			return Change{Ref: change.Ref}, nil
		}
		if err != nil {
			return change, err
		}
		t.deleted = change.Before.UID
	}
	change.Changed, t.kept = true, false
	s.journal.change(change)
	return change, nil
}

func (s *Session) sendDeletion(ctx context.Context, t *touch, ref Ref, options metav1.DeleteOptions) error {
	options.APIVersion, options.Kind = "v1", "DeleteOptions"
	body, err := json.Marshal(options)
	if err != nil {
		return err
	}
	// The run asked for the deletion, so neither it nor its steps are news.
	was := s.touches.ignore(t)
	err = t.entry.during(func() error {
		defer t.entry.distrust()
		_, err := s.cluster.do(ctx, s.own(request{method: http.MethodDelete, ref: ref, body: body}))
		return err
	})
	s.journal.sent(err)
	if err != nil && !apierrors.IsNotFound(err) {
		s.touches.care(t, was)
	}
	return err
}

// Report creates or merge-patches an object that tells of the run, such as an
// Event, with the body that describe makes from the old object or from nil.
// It is no child: it is not marked, watched or pruned, and its expiry starts no run.
func (s *Session) Report(
	ctx context.Context, ref Ref, dryRun bool, describe func(old *Object) ([]byte, error),
) (change Change, err error) {
	s.journal.request("create", ref, "", nil)
	change.Ref = ref
	if change.Before, err = s.cluster.Get(ctx, ref); err != nil {
		return change, err
	}
	r := request{method: http.MethodPost, ref: ref, dryRun: s.dry(dryRun)}
	if change.Before != nil {
		r.method, r.patchType = http.MethodPatch, types.MergePatchType
	}
	if r.body, err = describe(change.Before); err != nil {
		return change, err
	}
	change.After, err = s.cluster.object(ctx, s.own(r))
	s.journal.sent(err)
	change.Changed = err == nil
	return change, err
}
