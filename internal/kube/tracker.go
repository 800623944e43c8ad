package kube

import (
	"context"
	"encoding/json"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Tracker is told which objects a run wants. It is how pruning takes part in a
// session. A method that returns the object may have amended it, or found it gone.
type Tracker interface {
	// Creating may add to the metadata of an object that is about to be created, or refuse it. Created follows.
	Creating(ctx context.Context, ref Ref, metadata map[string]any) error
	Created(ref Ref, object *Object, err error)
	// Writing comes before a write to an object that exists.
	Writing(ctx context.Context, ref Ref, live *Object) (*Object, error)
	// Reading is for an object that the run read or patched by its name, or that a selector found alone.
	Reading(ctx context.Context, ref Ref, live *Object) *Object
	// Using is for any other object that the run came across. Only this method may be called concurrently.
	Using(ref Ref)
	// Disowned follows a write that asked for the object to have no owner, or took the owner's reference off.
	Disowned(ctx context.Context, ref Ref, live *Object) (*Object, error)
	Deleted(ref Ref)
}

type untracked struct{}

func (untracked) Creating(context.Context, Ref, map[string]any) error              { return nil }
func (untracked) Created(Ref, *Object, error)                                      {}
func (untracked) Writing(_ context.Context, _ Ref, live *Object) (*Object, error)  { return live, nil }
func (untracked) Reading(_ context.Context, _ Ref, live *Object) *Object           { return live }
func (untracked) Using(Ref)                                                        {}
func (untracked) Disowned(_ context.Context, _ Ref, live *Object) (*Object, error) { return live, nil }
func (untracked) Deleted(Ref)                                                      {}

// Track gives a session that has an owner its tracker, before its first request.
func (s *Session) Track(tracker Tracker) Bookkeeper {
	s.tracker = tracker
	return Bookkeeper{s}
}

// UsedOutside notes that a child process of the run asked for an object. It is safe for concurrent use.
func (s *Session) UsedOutside(ref Ref) { s.tracker.Using(ref) }

// Bookkeeper makes a tracker's own requests, which are no task's, and of which the tracker is not told.
type Bookkeeper struct{ session *Session }

// Marks reports whether the resource's children get its owner reference where they can.
func (b Bookkeeper) Marks() bool { return b.session.options.Policy.Mark }

// New is [SessionOptions.New].
func (b Bookkeeper) New() bool { return b.session.options.New }

// Look returns an object, or nil if there is none.
func (b Bookkeeper) Look(ctx context.Context, ref Ref) (*Object, error) {
	return b.session.look(ctx, b.session.touches.of(ref), ref, true)
}

// Amendment is what [Bookkeeper.Amend] does to an object. The zero value does nothing.
type Amendment struct {
	// Prune deletes the object.
	Prune bool
	// Metadata is a merge patch of its metadata.
	Metadata map[string]any
	// Leaves says that the owner no longer wants the object, which others still do.
	Leaves bool
}

// Amend does what decide says, provided that the object is still as decide saw it,
// and starts again if not. It returns the object as it is then, or nil if it is gone.
func (b Bookkeeper) Amend(
	ctx context.Context, ref Ref, live *Object, decide func(*Object) (Amendment, error),
) (*Object, error) {
	t := b.session.touches.of(ref)
	// Runs that amend one object together each build on the last, or all but one would be refused in every round.
	t.entry.amending.Lock()
	defer t.entry.amending.Unlock()
	last, _ := t.entry.current()
	if last != nil && !t.isPlanned && versionOf(last.ResourceVersion) > versionOf(live.ResourceVersion) {
		live = last
	}
	for attempt := 1; live != nil; attempt++ {
		amendment, err := decide(live)
		if err != nil {
			return live, err
		}
		after, err := b.amend(ctx, t, ref, live, amendment)
		if !lostRace(err, live) || attempt == maxAttempts {
			return after, err
		}
		if live, err = b.session.reread(ctx, t, ref); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

func (b Bookkeeper) amend(ctx context.Context, t *touch, ref Ref, live *Object, a Amendment) (*Object, error) {
	s := b.session
	if a.Prune {
		_, err := s.remove(ctx, t, Change{Ref: ref, Before: live, Pruned: true}, metav1.DeleteOptions{
			Preconditions:     &metav1.Preconditions{UID: &live.UID, ResourceVersion: &live.ResourceVersion},
			PropagationPolicy: new(metav1.DeletePropagationBackground),
		})
		return nil, err
	}
	if a.Metadata == nil {
		return live, nil
	}
	a.Metadata["resourceVersion"] = live.ResourceVersion
	body, err := json.Marshal(map[string]any{"metadata": a.Metadata})
	if err != nil {
		return nil, err
	}
	if a.Leaves {
		s.touches.ignore(t)
	}
	r := request{method: http.MethodPatch, ref: ref, patchType: types.MergePatchType, body: body}
	after, err := s.store(ctx, t, r, live)
	if a.Leaves && err == nil {
		// The object may hold this resource's values in place of theirs.
		t.entry.tellParents(s.owner)
	}
	return after, err
}
