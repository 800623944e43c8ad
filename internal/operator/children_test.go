package operator_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reeve/reeve/internal/testenv"
)

func (r *rig) deleteWith(policy metav1.DeletionPropagation, name string) {
	r.Helper()
	r.must(r.api(r.kind).Delete(r.Context(), name, metav1.DeleteOptions{PropagationPolicy: &policy}))
}

// awaitNames waits until there are n objects of a kind, and returns their names.
func (r *rig) awaitNames(kind string, n int) (names []string) {
	r.Helper()
	r.eventually(func() error {
		if names = r.names(kind); len(names) != n {
			return fmt.Errorf("the %ss are %v, want %d", kind, names, n)
		}
		return nil
	})
	return names
}

func TestTheCascadeDecidesWhatGoes(t *testing.T) {
	r := newRig(t, "prune: true", children)
	r.start()
	for _, name := range []string{"foreground", "orphan", "unseen"} {
		r.widget(name, fmt.Sprintf("clusterRoles: [%s], maps: [%[1]s]", name))
		r.ready(name)
	}
	r.deleteWith(metav1.DeletePropagationForeground, "foreground")
	r.deleteWith(metav1.DeletePropagationOrphan, "orphan")
	r.awaitGone("Widget", "foreground")
	r.awaitGone("Widget", "orphan")

	r.op.signal(syscall.SIGTERM)
	r.deleteWith(metav1.DeletePropagationOrphan, "unseen")
	r.await("Widget", "unseen", "[reeve.dev/prune]", "metadata", "finalizers")
	r.start()
	r.awaitGone("Widget", "unseen")
	r.awaitGone("ClusterRole", "NS-foreground")
	r.awaitGone("ConfigMap", "foreground")
	r.get("ClusterRole", "NS-orphan")
	r.get("ClusterRole", "NS-unseen")
	r.wantNames("ConfigMap", "orphan", "unseen")
}

func TestADisownedChildOutlivesItsResourceAlone(t *testing.T) {
	r := newRig(t, "prune: true", children+`
- k8s: {definition: {apiVersion: v1, kind: ConfigMap, metadata: {name: stays, namespace: NS, ownerReferences: null}}}
`)
	r.start()
	r.widget("a", "clusterRoles: [a]")
	r.ready("a")
	r.patch("Widget", "a", "spec: {again: true}")
	r.ready("a")
	if owners := r.get("ConfigMap", "stays").GetOwnerReferences(); owners != nil {
		t.Fatalf("the second run left the owners %v", owners)
	}
	r.delete("Widget", "a")
	r.awaitGone("Widget", "a")
	if r.get("ConfigMap", "stays"); r.find("ClusterRole", "NS-a") != nil {
		t.Error("the deletion was taken to orphan every child")
	}
}

func TestADefinitionRemovesNoMark(t *testing.T) {
	r := newRig(t, "prune: true", `
- k8s: {definition: {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: NS, annotations: null}}}
- k8s: {force: true, definition: {apiVersion: v1, kind: ConfigMap, metadata: {name: kept, namespace: NS}}}
  when: done is not defined
`)
	r.start()
	r.widget("a", "")
	r.ready("a")
	version := r.get("ClusterRole", "NS").GetResourceVersion()
	r.op.signal(syscall.SIGTERM)
	r.patch("ConfigMap", "kept", `metadata: {annotations: {reeve.dev/prune: "false"}}`)
	r.start()
	r.awaitRuns("a", 1)
	if role := r.get("ClusterRole", "NS"); role.GetResourceVersion() != version {
		t.Fatalf("a restart left the annotations %v", role.GetAnnotations())
	}
	r.patch("ClusterRole", "NS", "metadata: {annotations: {by: hand}}")
	r.await("ClusterRole", "NS", "<nil>", "metadata", "annotations", "by")

	r.patch("Widget", "a", "spec: {done: true}")
	r.ready("a")
	r.get("ConfigMap", "kept")
	r.delete("Widget", "a")
	r.awaitGone("ClusterRole", "NS")
}

func TestAReplacedResourceGetsItsRecordsBack(t *testing.T) {
	r := newRig(t, "prune: true, immutable: [spec.text]", children)
	r.start()
	r.widget("a", "clusterRoles: [first]")
	r.ready("a")
	export := r.get("Widget", "a").GetAnnotations()
	r.patch("Widget", "a", "spec: {clusterRoles: [first, second]}")
	r.ready("a")
	annotations := fmt.Sprint(r.get("Widget", "a").GetAnnotations())

	r.patch("Widget", "a", "metadata: {annotations: null, finalizers: null}")
	if r.exactRuns("a", 3); fmt.Sprint(r.get("Widget", "a").GetAnnotations()) != annotations {
		t.Fatalf("the annotations are %v", r.get("Widget", "a").GetAnnotations())
	}
	r.await("Widget", "a", "[reeve.dev/prune]", "metadata", "finalizers")

	r.patch("Widget", "a", fmt.Sprintf("{metadata: {finalizers: null, annotations: {reeve.dev/inventory: %q}}, spec: {clusterRoles: [first]}}", export["reeve.dev/inventory"]))
	r.awaitGone("ClusterRole", "NS-second")
	r.await("Widget", "a", "[reeve.dev/prune]", "metadata", "finalizers")
}

func TestAReplicaSetIsNoChild(t *testing.T) {
	r := newRig(t, "prune: true", workload+`
- k8s: {api_version: apps/v1, kind: ReplicaSet, name: "{{ replica_set }}", namespace: NS, state: patched, definition: {metadata: {labels: {seen: "yes"}}}}
  when: replica_set is defined
`)
	r.start()
	r.widget("a", "")
	name := r.awaitNames("ReplicaSet", 1)[0]
	uid := r.get("ReplicaSet", name).GetUID()
	r.patch("Widget", "a", "spec: {replicaSet: "+name+"}")
	r.ready("a")
	r.patch("Widget", "a", "spec: {replicaSet: null}")
	if r.ready("a"); r.get("ReplicaSet", name).GetUID() != uid {
		t.Error("the ReplicaSet was pruned")
	}
}

func TestGeneratedAndHashedNamesArePruned(t *testing.T) {
	r := newRig(t, "prune: true", `
- k8s: {definition: {apiVersion: v1, kind: ConfigMap, metadata: {generateName: generated-, namespace: NS}, data: {text: "{{ text }}"}}}
- k8s: {append_hash: true, definition: {apiVersion: v1, kind: ConfigMap, metadata: {name: hashed, namespace: NS}, data: {text: "{{ text }}"}}}
`)
	r.start()
	r.widget("a", "text: old")
	r.ready("a")
	r.patch("Widget", "a", "spec: {text: new}")
	r.exactRuns("a", 2)
	for _, name := range r.awaitNames("ConfigMap", 2) {
		r.await("ConfigMap", name, "new", "data", "text")
	}
}

func TestASharedChildFallsToThoseThatRemain(t *testing.T) {
	r := newRig(t, "prune: true", `
- k8s: {api_version: v1, kind: ConfigMap, name: shared, namespace: NS, definition: {data: {text: "{{ meta.name }}"}}}
`)
	elsewhere := r.cluster.Namespace(t)
	r.start()
	visit := func() {
		r.create("{apiVersion: GROUP/v1, kind: Widget, metadata: {name: far, namespace: " + elsewhere + "}}")
		r.await("ConfigMap", "shared", "far", "data", "text")
	}
	visit()
	r.widget("near", "")
	r.ready("near")
	r.delete(elsewhere+"/Widget", "far")
	r.awaitGone(elsewhere+"/Widget", "far")

	visit()
	r.delete(elsewhere+"/Widget", "far")
	r.await("ConfigMap", "shared", "near", "data", "text")
	r.delete("Widget", "near")
	r.awaitGone("ConfigMap", "shared")
}

func TestManyResourcesClaimOneChildAtOnce(t *testing.T) {
	r := newRig(t, "prune: true", children)
	for i := range 12 {
		r.widget(fmt.Sprint("w", i), "clusterRoles: [shared]")
	}
	r.start("--max-concurrent-reconciles=12")
	for i := range 12 {
		r.ready(fmt.Sprint("w", i))
	}
	patches := slices.DeleteFunc(r.writes(), func(request string) bool { return !strings.HasSuffix(request, "-shared") })
	if len(patches) != 11 || strings.Contains(r.op.log(), "HTTP 409") {
		t.Errorf("11 claims took %d requests", len(patches))
	}
}

func TestAClusterScopedResource(t *testing.T) {
	t.Parallel()
	r := rigOn(t, testenv.Cluster(t), "prune: true", children+`- assert: {that: "ansible_operator_meta.namespace == ''"}`)
	r.install(strings.Replace(widgetCRD, "Namespaced", "Cluster", 1))
	r.start()
	r.widget("a", generation("a", 1))
	r.converged(1, "a")
	r.delete("ClusterRole", "NS-a-1")
	r.converged(1, "a")
	r.patch("Widget", "a", "spec: {"+generation("a", 2)+"}")
	r.converged(2, "a")
	r.await("Widget", "a", "<nil>", "metadata", "finalizers")
	r.delete("Widget", "a")
	r.converged(0)
}

// The finalizer disturbs a child, which queues the resource again, and the
// watch that would tell of the resource's end is late.
func TestAFinalizerThatSucceededIsNotRunAgain(t *testing.T) {
	r := newRig(t, "finalizer: {name: GROUP/cleanup, vars: {gate: shut, text: last}}", configMap+gate)
	late := make(chan struct{})
	r.proxy.Intercept(func(w http.ResponseWriter, request *http.Request, next http.Handler) {
		if testenv.IsWatch(request) && strings.HasSuffix(request.URL.Path, "/widgets") {
			w = &stallingWriter{ResponseWriter: w, from: late}
		}
		next.ServeHTTP(w, request)
	})
	r.start()
	r.widget("later", "")
	r.ready("later")
	r.widget("a", "")
	r.ready("a")
	r.delete("Widget", "a")
	r.await("ConfigMap", "a", "last", "data", "text")
	close(late)
	r.patch("ConfigMap", "a", "data: {text: drift}")
	r.open("shut")
	r.awaitRuns("a", 2)
	r.patch("ConfigMap", "later", "data: {text: drift}")
	r.awaitRuns("later", 2)
	if started := r.op.logged("started", "a"); len(started) != 2 {
		t.Errorf("another run began: %v", started)
	}
}

// stallingWriter passes nothing on once from is closed.
type stallingWriter struct {
	http.ResponseWriter
	from <-chan struct{}
}

func (w *stallingWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *stallingWriter) Write(data []byte) (int, error) {
	select {
	case <-w.from:
		return len(data), nil
	default:
		return w.ResponseWriter.Write(data)
	}
}
