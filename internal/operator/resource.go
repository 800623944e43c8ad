package operator

import (
	"hash/maphash"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/reeve/reeve/internal/kube"
	"github.com/reeve/reeve/internal/kube/prune"
	"github.com/reeve/reeve/internal/operator/runner"
	"github.com/reeve/reeve/internal/record"
)

// resource is the controller's record of one object of its kind.
type resource struct {
	*kube.Owner
	// Each of these has a lock of its own.
	schedule schedule
	status   statusWriter

	// These are guarded by kindController.mu.

	// digest is that of the version that was last run or queued.
	digest uint64
	// rerun and paused are what the annotations of that version say.
	rerun        string
	paused       bool
	failingSince time.Time
	gone         bool

	// These belong to the worker that runs the resource.

	// mayBeNew says that this process has not run the resource, and that the resource would show if another had.
	mayBeNew bool
	// finalized is set once the resource was let go. The reply to that write need not show it.
	finalized bool
	// saidPaused says that the last reconcile found the resource paused.
	saidPaused bool
	// selfEdits counts the runs in a row that gave the resource a new generation.
	selfEdits int
	// generation is that of the last run in this process.
	generation int64
	immutables *immutables
	inventory  prune.Memory
	damper     damper
	warned     warned
}

func (r *resource) key() types.NamespacedName {
	return types.NamespacedName{Namespace: r.Namespace, Name: r.Name}
}

func (r *resource) request() reconcile.Request { return reconcile.Request{NamespacedName: r.key()} }

func (r *resource) identity() record.Resource {
	return record.Resource{Ref: r.Record(), UID: string(r.UID)}
}

func isPaused(meta *kube.Metadata) bool {
	text, given := meta.Annotations[PauseAnnotation]
	if !given {
		return false
	}
	paused, _ := strconv.ParseBool(text) // Any other word pauses nothing.
	return paused
}

var digestSeed = maphash.MakeSeed()

// digestOf is a digest of what starts a run when it changes: the generation,
// or for a kind that has none, all that people set.
func digestOf(watch *runner.Watch, kind *kube.Resource, object *kube.Object, meta *kube.Metadata) uint64 {
	type parts struct {
		generation                int64
		deleting                  bool
		body, labels, annotations uint64
	}
	p := parts{deleting: meta.DeletionTimestamp != nil, body: object.Digest()}
	// Without the subresource, a write of status raises the generation too.
	if kind.HasSubresource("status") {
		p.generation = meta.Generation
	}
	if meta.Generation == 0 {
		p.labels = digestOfPairs(meta.Labels)
	}
	if meta.Generation == 0 || watch.WatchAnnotationsChanges {
		p.annotations = digestOfPairs(meta.Annotations)
	}
	return maphash.Comparable(digestSeed, p)
}

func digestOfPairs(pairs map[string]string) (sum uint64) {
	for key, text := range pairs {
		switch {
		case key == PauseAnnotation, key == RerunAnnotation, key == RerunStartedAnnotation:
		case kube.IsRecord(key), strings.HasPrefix(key, kube.ClaimPrefix), key == kube.LastAppliedAnnotation:
		default:
			sum += maphash.Comparable(digestSeed, [2]string{key, text})
		}
	}
	return sum
}
