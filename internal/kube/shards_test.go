package kube_test

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reeve/reeve/internal/kube"
)

// controller is a ReplicationController, which is the one kind of the core group that can be scaled.
const controller = `{"metadata": {"name": "shared"}, "spec": {"replicas": %d, "selector": {"a": "b"},
	"template": {"metadata": {"labels": {"a": "b"}}, "spec": {"containers": [{"name": "a", "image": "b"}]}}}}`

func TestShardsThatDisagreeComeToRest(t *testing.T) {
	type write func(session *kube.Session, ref kube.Ref, replicas int) (kube.Change, error)
	ensure := func(strategy kube.Strategy) write {
		return func(session *kube.Session, ref kube.Ref, replicas int) (kube.Change, error) {
			return session.Ensure(t.Context(), kube.Write{
				Ref: ref, Strategy: strategy, ForceConflicts: true, Body: fmt.Appendf(nil, controller, replicas),
			})
		}
	}
	patch := func(subresource string, patchType types.PatchType, body string) write {
		return func(session *kube.Session, ref kube.Ref, replicas int) (kube.Change, error) {
			return session.Patch(t.Context(), kube.Patch{
				Ref: ref, Subresource: subresource, Type: patchType, Body: fmt.Appendf(nil, body, replicas),
			})
		}
	}
	for name, write := range map[string]write{
		"merge": ensure(kube.Merge), "replace": ensure(kube.Replace), "apply": ensure(kube.ServerSideApply),
		"scale":      patch("scale", types.MergePatchType, `{"spec": {"replicas": %d}}`),
		"json patch": patch("", types.JSONPatchType, `[{"op": "replace", "path": "/spec/replicas", "value": %d}]`),
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			shared := r.ref("ReplicationController", "shared")
			r.run(nil, func(session *kube.Session) { must(ensure(kube.Merge)(session, shared, 0)) })
			round := r.shards(func(session *kube.Session, shard int) { must(write(session, shared, shard+1)) })
			scaleByHand := func() {
				must(r.outside.ReplicationControllers(r.namespace).Patch(t.Context(), "shared", types.MergePatchType,
					[]byte(`{"spec": {"replicas": 3}}`), metav1.PatchOptions{}))
			}
			for range 2 {
				scaleByHand()
				if round() != 2 {
					t.Fatal("a shard did not hear of somebody else's write")
				}
				// A write of status between a shard's read and its patch costs another round.
				for rounds := 0; round() != 0; rounds++ {
					if rounds == 20 {
						t.Fatal("the shards still undo each other's writes")
					}
				}
			}
		})
	}
}

// shards runs a task on each of two shards. Each call of round runs it again on those that have heard of a change.
func (r *rig) shards(task func(session *kube.Session, shard int)) (round func() (ran int)) {
	var runs [2]func()
	var notices [2]chan kube.Notice
	marker := kube.Write{
		Ref:  r.ref("ReplicationController", "marker"),
		Body: []byte(strings.Replace(fmt.Sprintf(controller, 0), "shared", "marker", 1)),
	}
	for i := range runs {
		shard := r.process("operator")
		var owner *kube.Owner
		owner, notices[i] = shard.owner(fmt.Sprint("parent-", i))
		runs[i] = func() {
			shard.run(owner, func(session *kube.Session) {
				task(session, i)
				must(session.Ensure(r.Context(), marker))
			})
		}
		runs[i]()
	}
	marks := 0
	return func() (ran int) {
		// A kind's events come in order, so a shard that has heard of the marker has heard of all before it.
		marks++
		must(r.outside.ReplicationControllers(r.namespace).Patch(r.Context(), "marker", types.MergePatchType,
			fmt.Appendf(nil, `{"metadata": {"labels": {"mark": "%d"}}}`, marks), metav1.PatchOptions{}))
		var due [2]bool
		for i := range runs {
			for (<-notices[i]).Ref.Name != "marker" {
				due[i] = true
			}
		}
		for i, run := range runs {
			if due[i] {
				ran++
				run()
			}
		}
		return ran
	}
}
