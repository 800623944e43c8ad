package operator

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/reeve/reeve/internal/kube"
	"github.com/reeve/reeve/internal/record"
)

// statusWriter writes one resource's conditions, and keeps the rest of its status.
type statusWriter struct {
	owner *kube.Owner

	// mu guards the rest, and is held during a write: a run's worker, its
	// progress and the follower of its children's readiness take turns.
	mu sync.Mutex
	// reported is the last result. It spares a run that changed nothing the
	// decoding, and a schema that prunes conditions the endless rewriting.
	reported reported
	// plain is set once the schema has refused what ansible-operator does not write.
	plain bool
	// awaited is set while Ready follows the children.
	awaited *awaitedChildren
}

type reported struct {
	resourceVersion string
	generation      int64
	ready           condition
}

// statusUpdate is what status is to say of a generation.
type statusUpdate struct {
	generation int64
	conditions []condition
	// recap, if set, goes into ansibleResult when its condition changes, or if renew is set.
	recap *record.Recap
	renew bool
	// succeeded also sets status.observedGeneration.
	succeeded bool
	// overtaken, if set, says whether a version of the resource is no longer one that the update speaks of.
	overtaken func(*kube.Object, *kube.Metadata) bool
	// awaitChildren makes Ready wait for the children too. checkLater is called if one cannot be read.
	awaitChildren bool
	children      []record.Ref
	checkLater    func()
}

func (w *statusWriter) saysPaused() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.reported.ready.reason == reasonPaused
}

// writeRunning withdraws the last result.
func (w *statusWriter) writeRunning(ctx context.Context, generation int64) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.reported, w.awaited = reported{}, nil
	return w.write(ctx, statusUpdate{generation: generation, conditions: running})
}

// writeProgress leaves the last result as it is.
func (w *statusWriter) writeProgress(ctx context.Context, generation int64, message string) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	progress := condition{kind: conditionRunning, status: "True", reason: "Running", message: message}
	return w.write(ctx, statusUpdate{generation: generation, conditions: []condition{progress}})
}

// writeResult writes nothing if status already says the same of a run that changed nothing.
func (w *statusWriter) writeResult(ctx context.Context, update statusUpdate) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	ready := &update.conditions[len(update.conditions)-1]
	if update.awaitChildren {
		w.awaited = w.awaited.renewed(update.generation, *ready, update.children)
		var err error
		*ready, err = w.awaited.check(ctx, w.owner)
		if err != nil {
			update.checkLater()
		}
	} else {
		w.awaited = nil
	}
	object, _ := w.owner.Current()
	now := reported{object.ResourceVersion, update.generation, *ready}
	if now == w.reported && !update.renew {
		return nil
	}
	if err := w.write(ctx, update); err != nil {
		return err
	}
	object, _ = w.owner.Current()
	now.resourceVersion = object.ResourceVersion
	w.reported = now
	return nil
}

// write needs w.mu.
func (w *statusWriter) write(ctx context.Context, update statusUpdate) error {
	subresource := ""
	if w.owner.HasSubresource("status") {
		subresource = "status"
	}
	edit := func(object *kube.Object, meta *kube.Metadata) (map[string]any, error) {
		if object == nil || update.overtaken != nil && update.overtaken(object, meta) {
			return nil, nil
		}
		return w.patch(statusOf(object), update), nil
	}
	err := w.owner.Edit(ctx, subresource, edit)
	if apierrors.IsInvalid(err) && !w.plain {
		w.plain = true
		err = w.owner.Edit(ctx, subresource, edit)
		w.plain = err == nil
	}
	if err != nil {
		// Not wrapped, as a 404 here may only mean that the subresource is no longer served.
		return errors.New("write status: " + err.Error())
	}
	return nil
}

// patch returns nil if status says all that already.
func (w *statusWriter) patch(stored storedStatus, update statusUpdate) map[string]any {
	// Without the subresource every write of status raises the generation, so none can name it.
	generations := w.owner.HasSubresource("status") && update.generation != 0 && !w.plain
	conditions, differs := slices.Clone(stored.Conditions), false
	for _, c := range update.conditions {
		old := stored.get(c.kind)
		if w.leavesAlone(c, old, stored) {
			continue
		}
		fields := c.fields(old, ansibleResult(update.recap), update.renew)
		if generations {
			fields["observedGeneration"] = update.generation
		}
		differs = differs || !reflect.DeepEqual(fields, old)
		if old != nil {
			conditions[stored.find(c.kind)] = fields
		} else {
			conditions = append(conditions, fields)
		}
	}
	status := map[string]any{"conditions": conditions}
	// One that is no number is the role's, whose templates give text.
	observed, isNumber := stored.ObservedGeneration.(int64)
	isOurs := isNumber || stored.ObservedGeneration == nil
	if generations && update.succeeded && isOurs && observed != update.generation {
		status["observedGeneration"] = update.generation
		// A schema that prunes the field must not cause a write after each restart.
		differs = differs || isNumber
	}
	if !differs {
		return nil
	}
	return map[string]any{"status": status}
}

// leavesAlone reports whether a condition is not the operator's to write.
func (w *statusWriter) leavesAlone(c condition, old map[string]any, stored storedStatus) bool {
	switch {
	case c.ifPresent && old == nil, w.plain && (c.kind == conditionReady || c.kind == conditionPaused):
		return true
	case c == resumed:
		return !stored.isPaused() && old["reason"] != resumed.reason
	}
	// While the role cannot run, nobody knows whether its own Ready still holds.
	return c.kind == conditionReady && c.reason != reasonPaused && isRoles(old)
}

func ansibleResult(recap *record.Recap) map[string]any {
	if recap == nil {
		return nil
	}
	return map[string]any{
		"ok": recap.OK, "changed": recap.Changed, "skipped": recap.Skipped, "failures": recap.Failed,
		"completion": time.Now().UTC().Format("2006-01-02T15:04:05.999999-07:00"),
	}
}
