package operator_test

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"

	"github.com/reeve/reeve/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// rig is an operator for the kind Widget, in a group and namespace of its own.
// The real binary runs it against a real API server, through a proxy.
// In every text that it is given, GROUP and NS stand for those two.
type rig struct {
	*testing.T
	cluster   testenv.Access
	client    dynamic.Interface
	proxy     *testenv.Proxy
	ns, group string
	kind      string
	dir       string
	env       []string
	// clusterWide says that the kind is cluster-scoped.
	clusterWide bool
	// op is the process that was started last.
	op *process
}

const widgetCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.GROUP}
spec:
  group: GROUP
  names: {kind: Widget, plural: widgets}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
`

// configMap is a task that writes spec.text to a ConfigMap named after the resource.
const configMap = `
- name: Write the ConfigMap
  k8s:
    definition:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: "{{ meta.name }}", namespace: "{{ meta.namespace }}"}
      data: {text: "{{ text | default('hello') }}"}
`

// newRig takes more keys for the watch, and the role's tasks, which other files may follow as in a txtar archive.
func newRig(t *testing.T, watch, tasks string) *rig {
	t.Parallel()
	r := rigOn(t, testenv.Cluster(t), watch, tasks)
	r.install(widgetCRD)
	return r
}

func rigOn(t *testing.T, cluster testenv.Access, watch, tasks string) *rig {
	r := &rig{T: t, kind: "Widget", dir: t.TempDir(), proxy: testenv.NewProxy(t, cluster.Config), ns: cluster.Namespace(t)}
	r.group = r.ns + ".example.com"
	r.connect(cluster)
	archive := txtar.Parse([]byte(tasks))
	r.write("watches.yaml", "- {group: GROUP, version: v1, kind: Widget, role: widget, "+watch+"}")
	r.write("roles/widget/tasks/main.yml", string(archive.Comment))
	for _, file := range archive.Files {
		r.write(file.Name, string(file.Data))
	}
	return r
}

func (r *rig) connect(cluster testenv.Access) {
	r.cluster, r.client = cluster, dynamic.NewForConfigOrDie(cluster.Config)
	r.proxy.Point(r, cluster.Config)
}

func (r *rig) expand(text string) string {
	return strings.NewReplacer("GROUP", r.group, "NS", r.ns).Replace(text)
}

func (r *rig) must(err error) {
	if r.Helper(); err != nil {
		r.Fatal(err)
	}
}

func (r *rig) write(name, text string) {
	path := filepath.Join(r.dir, name)
	r.must(os.MkdirAll(filepath.Dir(path), 0o750))
	r.must(os.WriteFile(path, []byte(r.expand(text)), 0o600))
}

func (r *rig) install(crd string) {
	r.create(crd)
	r.clusterWide = strings.Contains(crd, "scope: Cluster")
	r.eventually(func() error {
		_, err := r.api(r.kind).List(r.Context(), metav1.ListOptions{})
		return err
	})
}

var clusterScoped = map[string]string{
	"Namespace": "v1", "CustomResourceDefinition": "apiextensions.k8s.io/v1", "ValidatingWebhookConfiguration": "admissionregistration.k8s.io/v1",
	"ClusterRole": "rbac.authorization.k8s.io/v1", "ClusterRoleBinding": "rbac.authorization.k8s.io/v1",
}

// api takes a kind, or namespace/kind.
func (r *rig) api(kind string) dynamic.ResourceInterface {
	namespace := r.ns
	if before, after, ok := strings.Cut(kind, "/"); ok {
		namespace, kind = before, after
	}
	others := map[string]string{r.kind: r.group + "/v1", "Part": r.group + "/v1", "Deployment": "apps/v1", "ReplicaSet": "apps/v1", "Job": "batch/v1", "CronJob": "batch/v1", "Lease": "coordination.k8s.io/v1"}
	resource, _ := meta.UnsafeGuessKindToResource(schema.FromAPIVersionAndKind(cmp.Or(clusterScoped[kind], others[kind], "v1"), kind))
	if clusterScoped[kind] != "" || kind == r.kind && r.clusterWide {
		return r.client.Resource(resource)
	}
	return r.client.Resource(resource).Namespace(namespace)
}

func (r *rig) create(text string) *unstructured.Unstructured {
	r.Helper()
	object := &unstructured.Unstructured{}
	r.must(yaml.Unmarshal([]byte(r.expand(text)), object))
	created, err := r.api(cmp.Or(object.GetNamespace(), r.ns)+"/"+object.GetKind()).Create(r.Context(), object, metav1.CreateOptions{})
	r.must(err)
	return created
}

// widget creates a resource.
func (r *rig) widget(name, spec string) *unstructured.Unstructured {
	r.Helper()
	return r.create(fmt.Sprintf("{apiVersion: GROUP/v1, kind: Widget, metadata: {name: %s}, spec: {%s}}", name, spec))
}

func (r *rig) tryPatch(kind, name, patch string, subresource ...string) error {
	body, err := yaml.YAMLToJSON([]byte(r.expand(patch)))
	if err == nil {
		_, err = r.api(kind).Patch(r.Context(), r.expand(name), types.MergePatchType, body, metav1.PatchOptions{FieldManager: "tester"}, subresource...)
	}
	return err
}

func (r *rig) patch(kind, name, patch string, subresource ...string) {
	r.Helper()
	r.must(r.tryPatch(kind, name, patch, subresource...))
}

func (r *rig) delete(kind, name string) {
	r.Helper()
	r.must(r.api(kind).Delete(r.Context(), r.expand(name), metav1.DeleteOptions{}))
}

// find returns nil for an object that is not there.
func (r *rig) find(kind, name string) *unstructured.Unstructured {
	r.Helper()
	object, err := r.api(kind).Get(r.Context(), r.expand(name), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	r.must(err)
	return object
}

func (r *rig) get(kind, name string) *unstructured.Unstructured {
	r.Helper()
	object := r.find(kind, name)
	if object == nil {
		r.Fatalf("there is no %s %s", kind, name)
	}
	return object
}

func (r *rig) list(kind string) []unstructured.Unstructured {
	r.Helper()
	list, err := r.api(kind).List(r.Context(), metav1.ListOptions{})
	r.must(err)
	return list.Items
}

func (r *rig) eventually(check func() error) {
	r.Helper()
	testenv.Eventually(r, check)
}

// await waits until a field has a value.
func (r *rig) await(kind, name, want string, path ...string) {
	r.Helper()
	r.eventually(func() error {
		object := r.find(kind, name)
		if object == nil {
			return fmt.Errorf("there is no %s %s", kind, name)
		}
		if got, _, _ := unstructured.NestedFieldNoCopy(object.Object, path...); fmt.Sprint(got) != r.expand(want) {
			return fmt.Errorf("%s %s has %v = %q, want %q", kind, name, path, got, want)
		}
		return nil
	})
}

func (r *rig) awaitGone(kind, name string) {
	r.Helper()
	r.eventually(func() error {
		if r.find(kind, name) != nil {
			return fmt.Errorf("%s %s is still there", kind, name)
		}
		return nil
	})
}

func conditionOf(object *unstructured.Unstructured, kind string) map[string]any {
	conditions, _, _ := unstructured.NestedSlice(object.Object, "status", "conditions")
	for _, condition := range conditions {
		if fields, _ := condition.(map[string]any); fields["type"] == kind {
			return fields
		}
	}
	return nil
}

// condition waits until a condition of the present generation has a status, and returns its message.
func (r *rig) condition(name, kind, status string) (message string) {
	r.Helper()
	r.eventually(func() error {
		object := r.get(r.kind, name)
		c := conditionOf(object, kind)
		if generation, ok := c["observedGeneration"]; c["status"] != status || ok && generation != object.GetGeneration() {
			return fmt.Errorf("%s is not %s at generation %d: %v", kind, status, object.GetGeneration(), object.Object["status"])
		}
		message, _ = c["message"].(string)
		return nil
	})
	return message
}

func (r *rig) ready(name string) {
	r.Helper()
	r.condition(name, "Successful", "True")
}

// fails waits for a Failure whose message has every part.
func (r *rig) fails(name string, parts ...string) (message string) {
	r.Helper()
	r.eventually(func() error {
		message = r.condition(name, "Failure", "True")
		if i := slices.IndexFunc(parts, func(part string) bool { return !strings.Contains(message, part) }); i >= 0 {
			return fmt.Errorf("the failure lacks %q: %s", parts[i], message)
		}
		return nil
	})
	return message
}

// awaitRuns waits until the resource has run at least n times in the last process.
func (r *rig) awaitRuns(name string, n int) {
	r.Helper()
	r.awaitLines("reconciled", name, n)
}

// catchUp returns once a later resource has passed through the operator's watch and queue. It is paused, so no role runs.
func (r *rig) catchUp() {
	r.Helper()
	probe := r.create(fmt.Sprintf(`{apiVersion: GROUP/v1, kind: %s,
		metadata: {generateName: probe-, labels: {run: now}, annotations: {reeve.dev/pause: "true"}}}`, r.kind))
	r.awaitLines("paused", probe.GetName(), 1)
	r.delete(r.kind, probe.GetName())
}

// exactRuns also checks that no further run has begun by the time of a later event.
func (r *rig) exactRuns(name string, n int) {
	r.Helper()
	r.awaitRuns(name, n)
	r.catchUp()
	if started := r.op.logged("started", name); len(started) != n+len(r.op.logged("cancelled", name)) {
		r.Fatalf("%s ran for %v, want %d runs", name, started, n)
	}
}

// wantTriggers waits for the resource's first runs, and checks how their triggers begin.
func (r *rig) wantTriggers(name string, want ...string) {
	r.Helper()
	started := r.awaitLines("started", name, len(want))
	for i := range want {
		// A resource that is made as the operator starts may be in its first list.
		listed := want[i] == "created" && started[i].Trigger == "operator-started"
		if !listed && !strings.HasPrefix(started[i].Trigger, r.expand(want[i])) {
			r.Fatalf("run %d of %s is for %q, want %q", i+1, name, started[i].Trigger, r.expand(want[i]))
		}
	}
}

// writes returns the requests since the last look that were neither reads nor Events.
func (r *rig) writes() []string {
	return slices.DeleteFunc(r.proxy.Take(), func(request string) bool {
		return strings.HasPrefix(request, "GET ") || strings.Contains(request, "/events")
	})
}

func (r *rig) freeAddress() string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	r.must(err)
	defer listener.Close()
	return listener.Addr().String()
}

// awaitPage waits until a page of the operator has a status and every part.
func (r *rig) awaitPage(url string, status int, parts ...string) {
	r.Helper()
	r.eventually(func() error {
		response, err := http.Get(url)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		if response.StatusCode != status {
			err = errors.Join(err, fmt.Errorf("%s answers %s", url, response.Status))
		}
		for _, part := range parts {
			if !strings.Contains(string(body), r.expand(part)) {
				err = errors.Join(err, fmt.Errorf("%s lacks %s", url, part))
			}
		}
		return err
	})
}
