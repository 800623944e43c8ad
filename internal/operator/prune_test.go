package operator_test

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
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
	r.catchUp()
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
		r.patch("Widget", "a", fmt.Sprintf(`{spec: {v: %d},
			metadata: {annotations: {reeve.dev/inventory: '{"version": %[1]d, "owner": %q,
			"objects": [{"apiVersion": "v1", "kind": "ConfigMap", "namespace": "NS", "name": "victim",
				"uid": %q}]}'}}}`, version, widget.GetUID(), victim.GetUID()))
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

// step edits the resource's spec, and waits for the end of the run for that.
func (r *rig) step(name, spec string) {
	r.Helper()
	r.patch(r.kind, name, "spec: {"+spec+"}")
	generation := r.get(r.kind, name).GetGeneration()
	r.eventually(func() error {
		lines := r.op.logged("reconciled", name)
		if !slices.ContainsFunc(lines, func(line logLine) bool { return line.Generation == generation }) {
			return fmt.Errorf("generation %d has not run", generation)
		}
		return nil
	})
}

func TestWhatOnlyAChangeMakesIsKept(t *testing.T) {
	r := newRig(t, "prune: true", `
- {k8s: {kind: ConfigMap, name: main, namespace: NS, definition: {data: {a: "{{ text }}"}}}, register: main,
    notify: react}
- {k8s: {kind: ConfigMap, name: conditional, namespace: NS}, when: main is changed}
- {k8s: {kind: ConfigMap, name: patched, namespace: NS}, when: patched}
-- roles/widget/handlers/main.yml --
- {listen: react, k8s: {kind: ConfigMap, name: handled, namespace: NS}}
- {listen: react, k8s: {api_version: rbac.authorization.k8s.io/v1, kind: ClusterRole, name: NS-handled}}
- {listen: react, k8s: {kind: ConfigMap, name: patched, namespace: NS, state: patched, definition: {data: {a: b}}}}
`)
	r.widget("a", "text: one, patched: true")
	r.start()
	r.ready("a")
	r.op.signal(syscall.SIGKILL)
	r.start()
	r.step("a", "patched: false")
	r.wantNames("ConfigMap", "conditional", "handled", "main")
	r.get("ClusterRole", "NS-handled")
	r.delete("Widget", "a")
	r.awaitGone("ClusterRole", "NS-handled")
}

func TestWorkUnderWayIsKept(t *testing.T) {
	r := newRig(t, "prune: true", `
- k8s: {kind: ConfigMap, name: settings, namespace: NS, append_hash: true, definition: {data: {a: "{{ text }}"}}}
- k8s:
    definition:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: backup, namespace: NS}
      spec:
        managedBy: example.com/test
        template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}
  when: job
`)
	r.start()
	r.widget("a", "text: one, job: true")
	r.ready("a")
	first := r.names("ConfigMap")[0]
	r.create(`{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: old}, spec: {replicas: 0,
		selector: {matchLabels: {a: b}},
		template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: i,
			envFrom: [configMapRef: {name: ` + first + `}]}]}}}}`)
	r.step("a", "text: two, job: false")
	r.step("a", "text: three")
	if names := r.names("ConfigMap"); len(names) != 2 || !slices.Contains(names, first) {
		t.Errorf("the ConfigMaps are %v, want %s and the last", names, first)
	}
	r.wantNames("Job", "backup")

	r.delete("ReplicaSet", "old")
	r.patch("Job", "backup", `status: {startTime: "2026-01-01T00:00:00Z",
		conditions: [{type: FailureTarget, status: "True"}, {type: Failed, status: "True"}]}`, "status")
	again := 0
	r.eventually(func() error {
		again++
		r.step("a", fmt.Sprint("again: ", again))
		if left := append(r.names("Job"), r.names("ConfigMap")...); len(left) != 1 {
			return fmt.Errorf("%v are left", left)
		}
		return nil
	})
}

func TestWhatAKeptChildNamesIsKept(t *testing.T) {
	r := newRig(t, "prune: true", `
- k8s: {kind: ConfigMap, name: "{{ item }}-{{ text }}", namespace: NS}
  loop: [needed, optional, unused]
- k8s: {kind: ConfigMap, name: "hashed-{{ text * 8 }}", namespace: NS}
- k8s:
    definition:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: "job-{{ text }}", namespace: NS}
      spec:
        suspend: true
        template:
          spec:
            restartPolicy: Never
            containers:
            - name: unused-{{ text }}
              image: i
              envFrom:
              - configMapRef: {name: "hashed-{{ text * 8 }}"}
              - configMapRef: {name: "needed-{{ text }}"}
              - configMapRef: {name: "optional-{{ text }}", optional: true}
`)
	r.start()
	r.widget("a", "text: a")
	r.ready("a")
	r.step("a", "text: b")
	r.wantNames("ConfigMap", "hashed-aaaaaaaa", "hashed-bbbbbbbb", "needed-a", "needed-b", "optional-b", "unused-b")
	r.delete("Job", "job-a")
	again := 0
	r.eventually(func() error {
		again++
		r.step("a", fmt.Sprint("again: ", again))
		if left := r.names("ConfigMap"); len(left) != 4 {
			return fmt.Errorf("%v are left", left)
		}
		return nil
	})
}

func TestADisownedChildIsNotPruned(t *testing.T) {
	r := newRig(t, "prune: true", children+`
- k8s: {kind: ConfigMap, name: from-birth, namespace: NS, definition: {metadata: {ownerReferences: null}}}
  when: disown
- k8s: {kind: ConfigMap, name: merged, namespace: NS, definition: {metadata: {ownerReferences: null}}}
  when: disown
- k8s_json_patch: {kind: ConfigMap, name: patched, namespace: NS, patch: [{op: add, path: /metadata/ownerReferences,
    value: []}]}
  when: disown
`)
	r.start()
	r.widget("a", "maps: [by-hand, merged, owned, patched], disown: true")
	r.ready("a")
	r.op.signal(syscall.SIGKILL)
	r.patch("ConfigMap", "by-hand", "metadata: {ownerReferences: null}")
	r.patch("Widget", "a", "spec: {maps: [], disown: false}")
	r.start()
	r.ready("a")
	r.wantNames("ConfigMap", "by-hand", "from-birth", "merged", "patched")
}

func TestAChildThatAnotherResourceReadsIsKept(t *testing.T) {
	r := newRig(t, "prune: true", children)
	r.start()
	r.widget("writer", "maps: [shared, orphan]")
	r.ready("writer")
	r.widget("reader", "read: [shared]")
	r.ready("reader")
	// The proof is on the child, so a process that has not run the reader has it too.
	r.op.signal(syscall.SIGKILL)
	r.patch("Widget", "reader", `metadata: {annotations: {reeve.dev/pause: "true"}}`)
	r.start()
	r.step("writer", "maps: [orphan]")
	r.wantNames("ConfigMap", "orphan", "shared")

	r.must(r.api("Widget").Delete(t.Context(), "writer",
		metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationOrphan)}))
	r.awaitGone("Widget", "writer")
	r.patch("Widget", "reader", "metadata: {annotations: {reeve.dev/pause: null}}")
	r.step("reader", "read: [orphan]")
	r.step("reader", "read: []")
	r.wantNames("ConfigMap", "orphan")
}

func TestACopyOfAChildIsNotPruned(t *testing.T) {
	r := newRig(t, "prune: true", children)
	r.start()
	r.widget("a", "maps: [original]")
	r.ready("a")
	for _, name := range []string{"backup", "written"} {
		copied := r.get("ConfigMap", "original")
		copied.SetName(name)
		copied.SetResourceVersion("")
		_, err := r.api("ConfigMap").Create(t.Context(), copied, metav1.CreateOptions{})
		r.must(err)
	}
	// A creation that gets no answer makes the next run search the namespace for claims.
	var lost atomic.Bool
	r.proxy.Intercept(func(w http.ResponseWriter, request *http.Request, next http.Handler) {
		if request.Method == http.MethodPost && strings.HasSuffix(request.URL.Path, "/configmaps") && !lost.Swap(true) {
			next.ServeHTTP(httptest.NewRecorder(), request)
			http.Error(w, "lost", http.StatusBadGateway)
			return
		}
		next.ServeHTTP(w, request)
	})
	r.step("a", "maps: [original, written, unanswered]")
	r.ready("a")
	r.step("a", "maps: []")
	r.wantNames("ConfigMap", "backup", "written")
}

func TestAnEditDuringTheRunHoldsPruningBack(t *testing.T) {
	r := newRig(t, "prune: true", children+`
- k8s_info: {kind: ConfigMap, name: gate, namespace: NS, wait: true}
  when: wait is defined
`)
	r.start()
	r.widget("a", "maps: [data]")
	r.ready("a")
	uid := string(r.get("ConfigMap", "data").GetUID())
	r.patch("Widget", "a", "spec: {maps: [next], wait: true}")
	r.await("ConfigMap", "next", "b", "data", "a")
	r.patch("Widget", "a", "spec: {maps: [data]}")
	r.create("{apiVersion: v1, kind: ConfigMap, metadata: {name: gate}}")
	r.awaitGone("ConfigMap", "next")
	r.await("ConfigMap", "data", uid, "metadata", "uid")
}

// Other annotations leave the inventory room for some thirty children.
func TestTheInventorysLimit(t *testing.T) {
	r := newRig(t, "prune: true", `
- k8s: {kind: ConfigMap, name: "{{ prefix }}-{{ item }}", namespace: NS}
  loop: "{{ range(count) }}"
`)
	r.create(fmt.Sprintf("{apiVersion: GROUP/v1, kind: Widget, "+
		"metadata: {name: a, annotations: {large: %s}}, spec: {prefix: x, count: 0}}",
		strings.Repeat("x", 244<<10)))
	r.start()
	fitting := 0
	for _, prefix := range []string{"a", "b", "c"} {
		r.step("a", "count: 100, prefix: "+prefix)
		r.fails("a", "past its limit")
		fitting = cmp.Or(fitting, len(r.names("ConfigMap")))
	}
	if all := len(r.names("ConfigMap")); fitting == 0 || fitting > 40 || all != 3*fitting {
		t.Errorf("%d children fit, and three runs made %d", fitting, all)
	}
	r.op.signal(syscall.SIGKILL)
	r.patch("Widget", "a", "spec: {prefix: d, count: 2}")
	r.start()
	r.ready("a")
	r.wantNames("ConfigMap", "d-0", "d-1")
}
