package operator_test

import (
	"fmt"
	"slices"
	"syscall"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// children makes what the resource lists, and then goes wrong if asked to.
const children = `
- k8s: {api_version: v1, kind: ConfigMap, name: "{{ item }}", namespace: NS, definition: {data: {a: b}}}
  loop: "{{ maps | default([]) }}"
- k8s: {api_version: v1, kind: Secret, name: "{{ item }}", namespace: NS}
  loop: "{{ secrets | default([]) }}"
- k8s: {api_version: rbac.authorization.k8s.io/v1, kind: ClusterRole, name: "NS-{{ item }}"}
  loop: "{{ cluster_roles | default([]) }}"
- k8s: {api_version: v1, kind: ConfigMap, name: "NS-{{ item }}", namespace: default}
  loop: "{{ elsewhere | default([]) }}"
- k8s_info: {kind: ConfigMap, name: "{{ item }}", namespace: NS}
  loop: "{{ read | default([]) }}"
- {fail: {}, when: mishap is defined and mishap == 'failed'}
- {fail: {}, when: mishap is defined and mishap == 'ignored', ignore_errors: true}
- {block: [fail: {}], rescue: [debug: {}], when: mishap is defined and mishap == 'rescued'}
- {meta: end_play, when: mishap is defined and mishap == 'ended'}
`

func (r *rig) names(kind string) (names []string) {
	for _, object := range r.list(kind) {
		if object.GetName() != "kube-root-ca.crt" {
			names = append(names, object.GetName())
		}
	}
	return names
}

func (r *rig) wantNames(kind string, want ...string) {
	r.Helper()
	if got := r.names(kind); !slices.Equal(got, want) {
		r.Errorf("the %ss are %v, want %v", kind, got, want)
	}
}

func TestPruneSparesWhatItMust(t *testing.T) {
	r := newRig(t, "prune: true, watchDependentResources: false", children)
	r.create("{apiVersion: v1, kind: ConfigMap, metadata: {name: adopted}}")
	r.start()
	r.widget("a", "maps: [adopted, annotated, copied, dropped, read, wanted], secrets: [data, opted-in]")
	r.ready("a")
	if finalizers := r.get("Widget", "a").GetFinalizers(); finalizers != nil {
		t.Errorf("no child needs the finalizers %v", finalizers)
	}
	r.patch("ConfigMap", "annotated", `metadata: {annotations: {reeve.dev/prune: "false"}}`)
	r.patch("Secret", "opted-in", `metadata: {annotations: {reeve.dev/prune: "true"}}`)
	copied := r.get("ConfigMap", "copied")
	r.delete("ConfigMap", "copied")
	copied.SetResourceVersion("")
	_, err := r.api("ConfigMap").Create(t.Context(), copied, metav1.CreateOptions{})
	r.must(err)
	r.patch("Widget", "a", "spec: {again: true}")
	r.ready("a")

	r.patch("Widget", "a", "spec: {maps: [wanted], secrets: [], read: [read]}")
	r.ready("a")
	r.wantNames("ConfigMap", "adopted", "annotated", "copied", "read", "wanted")
	r.wantNames("Secret", "data")
	r.awaitEvent("Normal", "Changed", "pruned ConfigMap NS/dropped")
}

func TestPruneWaitsForAWholeRun(t *testing.T) {
	r := newRig(t, "prune: true", children)
	r.start()
	r.widget("a", "maps: [old]")
	r.ready("a")
	for _, mishap := range []string{"failed", "ignored", "rescued", "ended"} {
		r.patch("Widget", "a", fmt.Sprintf("spec: {maps: [%s], mishap: %[1]s}", mishap))
		r.condition("a", "Failure", map[bool]string{true: "True", false: "False"}[mishap == "failed"])
		r.get("ConfigMap", "old")
	}
	r.op.signal(syscall.SIGKILL)
	r.patch("Widget", "a", "spec: {maps: [last], mishap: null}")
	r.start()
	r.ready("a")
	r.wantNames("ConfigMap", "last")
}

func TestPruneOnDeletion(t *testing.T) {
	r := newRig(t, "prune: true", children)
	r.start()
	r.widget("a", "clusterRoles: [a], elsewhere: [a], maps: [a]")
	r.ready("a")
	r.await("Widget", "a", "[reeve.dev/prune]", "metadata", "finalizers")
	r.widget("b", "clusterRoles: [b]")
	r.ready("b")
	r.patch("Widget", "b", "spec: {clusterRoles: []}")
	r.awaitGone("ClusterRole", "NS-b")
	r.await("Widget", "b", "<nil>", "metadata", "finalizers")

	r.delete("Widget", "a")
	r.awaitGone("Widget", "a")
	if r.find("ClusterRole", "NS-a") != nil || r.find("default/ConfigMap", "NS-a") != nil {
		t.Error("a child outlived its resource")
	}
	r.awaitGone("ConfigMap", "a")
}

func TestASharedChildGoesWithItsLastClaim(t *testing.T) {
	r := newRig(t, "prune: true", children)
	r.start()
	for _, name := range []string{"a", "b", "c"} {
		r.widget(name, "maps: [shared], clusterRoles: [shared]")
		r.ready(name)
	}
	uid := string(r.get("ConfigMap", "shared").GetUID())
	r.patch("Widget", "a", "spec: {maps: [], clusterRoles: []}")
	r.ready("a")
	r.delete("Widget", "b")
	r.awaitGone("Widget", "b")
	grace()
	r.await("ConfigMap", "shared", uid, "metadata", "uid")
	r.get("ClusterRole", "NS-shared")

	r.patch("Widget", "c", "spec: {maps: [], clusterRoles: []}")
	r.awaitGone("ConfigMap", "shared")
	r.awaitGone("ClusterRole", "NS-shared")
}

func TestAForgedInventoryDeletesNothing(t *testing.T) {
	r := newRig(t, "prune: true", children)
	victim := r.create("{apiVersion: v1, kind: ConfigMap, metadata: {name: victim}}")
	widget := r.widget("a", "")
	forge := func(version int) {
		r.patch("Widget", "a", fmt.Sprintf(`{spec: {v: %d}, metadata: {annotations: {reeve.dev/inventory: '{"version": %[1]d, "owner": %q,
			"objects": [{"apiVersion": "v1", "kind": "ConfigMap", "namespace": "NS", "name": "victim", "uid": %q}]}'}}}`, version, widget.GetUID(), victim.GetUID()))
	}
	forge(1)
	r.start()
	r.ready("a")
	r.wantNames("ConfigMap", "victim")
	forge(2)
	r.fails("a", "format version 2")
}

func TestTurningPruneOffReleasesTheFinalizer(t *testing.T) {
	r := newRig(t, "", children)
	r.create("{apiVersion: GROUP/v1, kind: Widget, metadata: {name: a, finalizers: [reeve.dev/prune]}}")
	r.start()
	r.await("Widget", "a", "<nil>", "metadata", "finalizers")
}
