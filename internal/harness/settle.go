package harness

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/reeve/reeve/internal/harness/idle"
	"github.com/reeve/reeve/internal/harness/track"
	"github.com/reeve/reeve/internal/operator"
	"github.com/reeve/reeve/internal/operator/runner"
	"github.com/reeve/reeve/internal/record"
)

const (
	// failureGrace is how long, by the idle clock, a resource may fail before that is its result.
	// Many roles fail once or twice while a Pod that they made comes up.
	failureGrace = 1500 * time.Millisecond
	settlePoll   = 15 * time.Millisecond
)

// Resource is a resource that the operator serves, with its children.
type Resource struct {
	track.Family
	// Pending says that its result is not in yet.
	Pending bool
	// LastRun is nil before the first run.
	LastRun *record.Run

	state operator.Resource
	// unproven says that its last failure is not yet its result, and that no run is due to settle that.
	unproven bool
}

// Failure is the message of the last run, if that failed.
func (r Resource) Failure() string {
	if r.LastRun == nil {
		return ""
	}
	return r.LastRun.Failure()
}

// Activity names the task that is under way, or is "".
func (r Resource) Activity() string {
	task, ok := r.state.Running.Current()
	switch {
	case !ok:
		return ""
	case task.Attempt > 0:
		return fmt.Sprintf("task %q at %s, attempt %d of %d", task.Name, task.Place, task.Attempt, task.Attempts)
	}
	return fmt.Sprintf("task %q at %s", task.Name, task.Place)
}

// history is what is known of a resource's runs.
type history struct {
	last *record.Run
	// graceEnds is for a series of failures, by the idle clock. graceEnded is when that was seen to have passed.
	graceEnds  time.Duration
	graceEnded time.Time
}

func (h *Harness) ended(run *record.Run) {
	if run.Outcome == record.Cancelled {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	past := h.history[run.Resource.UID]
	if past.last == nil || past.last.Failure() == "" || past.last.Generation != run.Generation {
		past = history{graceEnds: idle.Now() + failureGrace}
	}
	past.last = run
	h.history[run.Resource.UID] = past
}

func (h *Harness) gone(resource record.Resource) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.history, resource.UID)
}

// Settle waits until every resource has its result, counting all that was
// written to the cluster before the call, and returns them.
func (h *Harness) Settle(ctx context.Context) ([]Resource, error) {
	began := time.Now()
	for caughtUp := false; ; {
		resources, settled := h.resources(began)
		for _, resource := range resources {
			if resource.unproven {
				// Its own retry may be minutes away. One that has just gone needs none.
				_ = h.Operator.Trigger(resource.state.Ref)
			}
			settled = settled && !resource.Pending && !resource.unproven
		}
		if settled && caughtUp {
			return resources, nil
		}
		caughtUp = settled
		if settled {
			if err := h.tracker.CatchUp(); err != nil {
				return nil, err
			}
			continue
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-h.Done():
			return nil, errors.Join(errors.New("the operator has stopped"), context.Cause(h.running))
		case <-time.After(settlePoll):
		}
	}
}

// Resources returns the resources as they are now, sorted by kind, namespace and name.
func (h *Harness) Resources() []Resource {
	resources, _ := h.resources(time.Now())
	return resources
}

func (h *Harness) resources(since time.Time) (resources []Resource, synced bool) {
	states, synced := h.Operator.Resources()
	byUID := map[string]operator.Resource{}
	for _, state := range states {
		byUID[state.UID] = state
	}
	for _, family := range h.tracker.Families() {
		uid := string(family.Resource.GetUID())
		state, known := byUID[uid]
		delete(byUID, uid)
		if known || h.selects(family.Resource) {
			resource := h.judge(state, since)
			resource.Family = family
			resource.Pending = resource.Pending || !known || state.Generation < family.Resource.GetGeneration()
			resources = append(resources, resource)
		}
	}
	// The operator's watch may be ahead of the tracker's.
	for _, state := range byUID {
		synced = synced && (!state.Busy || h.judge(state, since).LastRun != nil)
	}
	return resources, synced
}

// selects reports whether the operator is going to serve an object.
func (h *Harness) selects(object *track.Object) bool {
	kind := object.GroupVersionKind()
	return slices.ContainsFunc(h.Operator.Program().Watches, func(watch *runner.Watch) bool {
		// A watch of a version that the cluster lacks never sees the object.
		return watch.GroupKind() == kind.GroupKind() && watch.Selector.Matches(labels.Set(object.GetLabels())) &&
			(watch.Version == kind.Version || h.plural(watch.GroupVersionKind) != "")
	})
}

// judge allows for resources that are never idle: one that keeps failing, or is on a short timer.
func (h *Harness) judge(state operator.Resource, since time.Time) Resource {
	h.mu.Lock()
	defer h.mu.Unlock()
	past := h.history[state.UID]
	last := past.last
	resource := Resource{state: state, LastRun: last, Pending: state.Busy}
	switch {
	case last == nil || state.Paused:
	case state.Busy && last.Generation < state.Generation:
	case last.Failure() == "":
		foundNothingToDo := len(last.AllChanges()) == 0 && last.Started.After(since)
		resource.Pending = state.Busy && !foundNothingToDo
	case idle.Now() < past.graceEnds:
		resource.Pending = true
	default:
		// A failure is the result once a run has failed that began after both the grace and the question.
		if past.graceEnded.IsZero() {
			past.graceEnded = time.Now()
			h.history[state.UID] = past
		}
		proven := last.Started.After(past.graceEnded) && last.Started.After(since)
		resource.Pending, resource.unproven = state.Busy && !proven, !state.Busy && !proven
	}
	return resource
}
