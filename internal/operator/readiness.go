package operator

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/reeve/reeve/internal/kube"
	"github.com/reeve/reeve/internal/record"
)

// readinessWorkers follow the children of one kind's resources. They take no run's place.
const readinessWorkers = 4

// awaitedChildren are those of a run that succeeded, under `readiness: children`.
type awaitedChildren struct {
	generation int64
	// ready is the condition for when every child is.
	ready    condition
	refs     []record.Ref
	verdicts []childVerdict
}

// childVerdict is what kstatus said of one version of a child.
type childVerdict struct {
	resourceVersion string
	// problem is empty for a child that is ready.
	problem string
}

// renewed returns what to await after a run. It keeps the verdicts if the children are the same. a may be nil.
func (a *awaitedChildren) renewed(generation int64, ready condition, refs []record.Ref) *awaitedChildren {
	if a == nil || !slices.Equal(a.refs, refs) {
		a = &awaitedChildren{refs: refs, verdicts: make([]childVerdict, len(refs))}
	}
	a.generation, a.ready = generation, ready
	return a
}

// check returns the Ready condition. If a child cannot be read, that says so too.
func (a *awaitedChildren) check(ctx context.Context, owner *kube.Owner) (condition, error) {
	notReady := condition{kind: conditionReady, status: "False", reason: reasonChildNotReady}
	others := -1
	for i, ref := range a.refs {
		child, err := owner.Peek(ctx, ref)
		if err != nil {
			notReady.message = record.Clip(fmt.Sprintf("%s cannot be read: %v", ref, err), record.MaxMessage)
			return notReady, err
		}
		verdict := &a.verdicts[i]
		if child == nil {
			*verdict = childVerdict{problem: "does not exist"}
		} else if verdict.resourceVersion != child.ResourceVersion {
			*verdict = childVerdict{child.ResourceVersion, problemOf(child)}
		}
		if verdict.problem == "" {
			continue
		}
		others++
		if others == 0 {
			notReady.message = ref.String() + " " + verdict.problem
		}
	}
	if others < 0 {
		return a.ready, nil
	}
	if others > 0 {
		notReady.message += fmt.Sprintf(" (and %d more)", others)
	}
	return notReady, nil
}

func problemOf(child *kube.Object) string {
	fields, err := child.Map()
	if err != nil {
		return "cannot be read: " + err.Error()
	}
	result, err := kstatus.Compute(&unstructured.Unstructured{Object: fields})
	switch {
	case err != nil:
		// kstatus quotes the field, which may be anything.
		return "has a status that kstatus cannot read"
	case result.Status == kstatus.CurrentStatus:
		return ""
	case result.Status == kstatus.FailedStatus:
		return "has failed: " + record.Clip(result.Message, record.MaxMessage)
	}
	return "is not ready: " + record.Clip(result.Message, record.MaxMessage)
}

// followChildren keeps Ready up with the children, until the queue is shut down.
func (c *kindController) followChildren(ctx context.Context) {
	for {
		r, shutDown := c.readiness.Get()
		if shutDown {
			return
		}
		if err := r.status.writeReady(ctx); err != nil && ctx.Err() == nil {
			c.log.V(1).Info("cannot bring Ready up to date",
				"namespace", r.Namespace, "name", r.Name, "error", err.Error())
			c.readiness.AddRateLimited(r)
		} else {
			c.readiness.Forget(r)
		}
		c.readiness.Done(r)
	}
}

// writeReady does nothing unless the last result was a success of the present generation.
func (w *statusWriter) writeReady(ctx context.Context) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	object, _ := w.owner.Current()
	if w.awaited == nil || object == nil {
		return nil
	}
	ready, err := w.awaited.check(ctx, w.owner)
	if err != nil || ready == w.reported.ready {
		return err
	}
	generation := w.awaited.generation
	overtaken := func(_ *kube.Object, meta *kube.Metadata) bool {
		return w.owner.HasSubresource("status") && meta.Generation != generation
	}
	err = w.write(ctx, statusUpdate{generation: generation, conditions: []condition{ready}, overtaken: overtaken})
	if err == nil {
		w.reported.ready = ready
	}
	return err
}
