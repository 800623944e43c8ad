package rig

import (
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reeve/reeve/internal/dev/track"
	"github.com/reeve/reeve/internal/operator"
)

const (
	// failureGrace is how long a resource may fail before that is its result.
	// Many roles fail once or twice while a Pod that they made comes up.
	failureGrace = 2 * time.Second
	settlePoll   = 15 * time.Millisecond
	// relistPeriod bounds the wait for a resource that came and went while the tracker's watch was down.
	relistPeriod = 3 * time.Second
)

// Resource is a resource that the operator serves, with its children.
type Resource struct {
	track.Family
	// Pending says that its result is not in yet.
	Pending bool
	// LastRun is nil before the first run.
	LastRun *operator.Run
}

// Failure is the message of the last run, if that failed.
func (r Resource) Failure() string {
	if r.LastRun == nil {
		return ""
	}
	return r.LastRun.Failure
}

// history is what a resource's runs say that its last one does not.
type history struct {
	generation int64
	ended      time.Time
	// failingSince is zero after a success.
	failingSince time.Time
}

func (r *Rig) record(run *operator.Run) {
	r.mu.Lock()
	defer r.mu.Unlock()
	last, now := r.history[run.UID], history{generation: run.Generation, ended: time.Now()}
	if run.Failure != "" {
		now.failingSince = last.failingSince
		if last.failingSince.IsZero() || last.generation != run.Generation {
			now.failingSince = now.ended
		}
	}
	r.history[run.UID] = now
}

// Settle waits until every resource has its result, counting all that was
// written to the cluster before the call, and returns them.
func (r *Rig) Settle(ctx context.Context) ([]Resource, error) {
	began := time.Now()
	relist := time.NewTicker(relistPeriod)
	defer relist.Stop()
	for caughtUp := false; ; {
		resources, synced := r.resources(began)
		switch settled := synced && !AnyPending(resources); {
		case settled && caughtUp:
			return resources, nil
		case settled:
			if err := r.tracker.CatchUp(); err != nil {
				return nil, err
			}
			caughtUp = true
			continue
		}
		caughtUp = false
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-r.Done():
			return nil, errors.Join(errors.New("the operator has stopped"), context.Cause(r.running))
		case <-relist.C:
			if err := r.tracker.CatchUp(); err != nil {
				return nil, err
			}
		case <-time.After(settlePoll):
		}
	}
}

// AnyPending reports whether some resource still waits for its result.
func AnyPending(resources []Resource) bool {
	return slices.ContainsFunc(resources, func(r Resource) bool { return r.Pending })
}

// Resources returns the resources as they are now, sorted by kind, namespace and name.
func (r *Rig) Resources() []Resource {
	resources, _ := r.resources(time.Now())
	return resources
}

func (r *Rig) resources(since time.Time) (resources []Resource, synced bool) {
	states, synced := r.Operator.Resources()
	byUID := map[types.UID]operator.Resource{}
	for _, state := range states {
		byUID[state.UID] = state
	}
	for _, family := range r.tracker.Families() {
		state, known := byUID[family.Resource.GetUID()]
		if known || r.selects(family.Resource) {
			pending := !known || state.Generation < family.Resource.GetGeneration() || r.pending(state, since)
			resources = append(resources, Resource{Family: family, Pending: pending, LastRun: state.LastRun})
		}
		delete(byUID, family.Resource.GetUID())
	}
	// The operator's watch may be ahead of the tracker's.
	for _, state := range byUID {
		synced = synced && (!state.Busy || state.LastRun != nil)
	}
	return resources, synced
}

// selects reports whether the operator is going to serve an object.
func (r *Rig) selects(object *track.Object) bool {
	for _, watch := range r.Operator.Program().Watches {
		if watch.GroupKind() == object.GroupVersionKind().GroupKind() && watch.Selector.Matches(labels.Set(object.GetLabels())) {
			// A watch of a version that the cluster lacks never sees the object.
			if watch.Version == object.GroupVersionKind().Version || r.plural(watch.GroupVersionKind) != "" {
				return true
			}
		}
	}
	return false
}

// pending allows for resources that are never idle: one that keeps failing, or is on a short timer.
func (r *Rig) pending(state operator.Resource, since time.Time) bool {
	last := state.LastRun
	if last == nil || state.Busy && last.Generation < state.Generation {
		return state.Busy
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	past := r.history[state.UID]
	if last.Failure != "" {
		// A retry that follows a failure within the grace is heard out, however long it takes.
		graceEnds := past.failingSince.Add(failureGrace)
		return past.failingSince.IsZero() || time.Now().Before(graceEnds) || state.Busy && past.ended.Before(graceEnds)
	}
	foundNothingToDo := len(last.Changes) == 0 && past.ended.Add(-last.Duration).After(since)
	return state.Busy && !foundNothingToDo
}
