package operator

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/reeve/reeve/internal/kube"
)

const messagePaused = "Nothing runs until the annotation " + PauseAnnotation + " is removed"

// reportPaused is all that is done for a paused resource.
func (r *reconciliation) reportPaused(ctx context.Context) error {
	if !r.resource.saidPaused {
		r.resource.saidPaused = true
		r.log().Info("paused", "generation", r.meta.Generation)
		r.operator.events.record(r.resource.Owner, corev1.EventTypeNormal, "Paused", messagePaused)
	}
	if !r.watch.ManageStatus {
		return nil
	}
	return r.resource.status.writeResult(ctx, statusUpdate{generation: r.meta.Generation, conditions: paused})
}

// answerAnnotations tells whoever resumed the resource, or asked for a rerun, that a run has begun.
func (r *reconciliation) answerAnnotations(ctx context.Context) {
	if r.resource.saidPaused {
		r.resource.saidPaused = false
		r.operator.events.record(r.resource.Owner, corev1.EventTypeNormal, "Resumed", "Runs are no longer paused")
	}
	if !rerunPending(r.meta) {
		return
	}
	err := r.resource.Edit(ctx, "", func(*kube.Object, *kube.Metadata) (map[string]any, error) {
		annotations := map[string]any{RerunStartedAnnotation: r.meta.Annotations[RerunAnnotation]}
		return map[string]any{"metadata": map[string]any{"annotations": annotations}}, nil
	})
	// An operator may be allowed to watch a kind and not to write it, and its runs must go on.
	if err != nil && ctx.Err() == nil {
		r.log().Error(err, "cannot note on the resource that its rerun has begun")
	}
}
