package kube

import (
	"context"
	"net/http"

	"k8s.io/apimachinery/pkg/types"
)

// Record creates or merge-patches an object that tells of the run, such as an
// Event, with the body that describe makes from the old object or from nil.
// It is no child: it is not marked, watched or pruned, and its expiry starts no run.
func (s *Session) Record(ctx context.Context, ref Ref, dryRun bool, describe func(old *Object) ([]byte, error)) (change Change, err error) {
	s.noteUse(Use{Ref: ref, Verb: "create"})
	change.Ref = ref
	if change.Before, err = s.cluster.get(ctx, ref); err != nil {
		return change, err
	}
	r := request{method: http.MethodPost, ref: ref, dryRun: s.dry(dryRun)}
	if change.Before != nil {
		r.method, r.patchType = http.MethodPatch, types.MergePatchType
	}
	if r.body, err = describe(change.Before); err != nil {
		return change, err
	}
	change.After, err = s.cluster.object(ctx, r, s.options.Warn)
	change.Changed = err == nil
	return change, err
}
