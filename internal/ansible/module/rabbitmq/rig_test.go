package rabbitmq_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"

	"github.com/reeve/reeve/internal/testenv"
)

var (
	rmqQueues  = schema.GroupVersionResource{Group: "rabbitmq.example.com", Version: "v1", Resource: "rmqqueues"}
	crds       = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}
	secrets    = schema.GroupVersionResource{Version: "v1", Resource: "secrets"}
	events     = schema.GroupVersionResource{Version: "v1", Resource: "events"}
	namespaces = schema.GroupVersionResource{Version: "v1", Resource: "namespaces"}
)

// tenant is a namespace with the broker's Secret, served by a `reeve run` of the example as it is shipped.
type tenant struct {
	*vhost
	client dynamic.Interface
	// api is the operator's way to the cluster.
	api     *testenv.Proxy
	ns      string
	logFile string

	mu       sync.Mutex
	operator *exec.Cmd
}

func newTenant(v *vhost) *tenant {
	cluster := testenv.Cluster(v)
	n := &tenant{
		vhost: v, client: dynamic.NewForConfigOrDie(cluster.Config), api: testenv.NewProxy(v, cluster.Config),
		ns: cluster.Namespace(v), logFile: filepath.Join(v.TempDir(), "log"),
	}
	crd, err := os.ReadFile(filepath.Join(exampleDir(v.T), "config", "crd", "rmqqueues.yaml"))
	v.must(err)
	if _, err := n.client.Resource(crds).Create(v.Context(), n.parse(string(crd)), metav1.CreateOptions{}); !apierrors.IsAlreadyExists(err) {
		v.must(err)
	}
	n.eventually(func() error {
		_, err := n.in(rmqQueues).List(v.Context(), metav1.ListOptions{})
		return err
	})
	n.createSecret()
	v.must(n.start())
	v.Cleanup(func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		if n.kill(); v.Failed() {
			log := n.log()
			v.Logf("the end of the operator's log:\n%s", log[max(0, len(log)-1500):])
		}
	})
	return n
}

func (n *tenant) createSecret() {
	n.must(n.tryCreate(secrets, fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {url: %q, username: %s, password: %s}}",
		n.front.Config.Host+"\n", username, password)))
}

func (n *tenant) start() error {
	log, err := os.OpenFile(n.logFile, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	n.operator = exec.Command(testenv.Reeve(n), "run", "--metrics-bind-address=0", "--health-probe-bind-address=0", "--ansible-log-events=everything")
	n.operator.Dir, n.operator.Stdout, n.operator.Stderr = exampleDir(n.T), log, log
	n.operator.Env = append(os.Environ(), "KUBECONFIG="+n.api.Kubeconfig, "WATCH_NAMESPACE="+n.ns, "TMPDIR="+filepath.Dir(n.logFile))
	return n.operator.Start()
}

// kill needs n.mu.
func (n *tenant) kill() {
	_ = n.operator.Process.Kill()
	_ = n.operator.Wait()
}

// crash kills the operator, lets between look at what it left, and starts another.
func (n *tenant) crash(between func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.Context().Err() != nil {
		return
	}
	n.kill()
	between()
	if err := n.start(); err != nil {
		n.Error(err)
	}
}

func (n *tenant) log() string {
	text, _ := os.ReadFile(n.logFile)
	return string(text)
}

func (n *tenant) eventually(check func() error) {
	n.Helper()
	testenv.Eventually(n, check)
}

func (n *tenant) in(resource schema.GroupVersionResource) dynamic.ResourceInterface {
	return n.client.Resource(resource).Namespace(n.ns)
}

func (n *tenant) parse(text string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	n.must(yaml.Unmarshal([]byte(text), object))
	return object
}

func (n *tenant) tryCreate(resource schema.GroupVersionResource, text string) error {
	_, err := n.in(resource).Create(n.Context(), n.parse(text), metav1.CreateOptions{})
	return err
}

// tryQueue creates a resource whose spec has the given fields over the usual ones.
func (n *tenant) tryQueue(name, fields string) error {
	spec := map[string]any{"vhost": n.name, "exchange": "shop", "routingKey": "new", "secretConfig": map[string]any{"name": "login"}}
	n.must(yaml.Unmarshal([]byte("{"+fields+"}"), &spec))
	text, err := json.Marshal(spec)
	n.must(err)
	return n.tryCreate(rmqQueues, fmt.Sprintf("{apiVersion: rabbitmq.example.com/v1, kind: RmqQueue, metadata: {name: %s}, spec: %s}", name, text))
}

// queue creates a resource and waits until it is ready.
func (n *tenant) queue(name, fields string) {
	n.Helper()
	n.must(n.tryQueue(name, fields))
	n.ready(name)
}

func (n *tenant) tryPatch(resource schema.GroupVersionResource, name, patch string) error {
	body, err := yaml.YAMLToJSON([]byte(patch))
	n.must(err)
	_, err = n.in(resource).Patch(n.Context(), name, types.MergePatchType, body, metav1.PatchOptions{})
	return err
}

func (n *tenant) edit(name, fields string) {
	n.Helper()
	n.must(n.tryPatch(rmqQueues, name, "spec: {"+fields+"}"))
}

func (n *tenant) editSecret(fields string) {
	n.Helper()
	n.must(n.tryPatch(secrets, "login", "stringData: {"+fields+"}"))
}

// rerun waits for a whole run that began after the call, by touching the Secret.
func (n *tenant) rerun(name string) {
	n.Helper()
	runs := func() (count int) {
		for line := range strings.Lines(n.log()) {
			var entry struct{ Msg, Name string }
			if json.Unmarshal([]byte(line), &entry) == nil && entry.Name == name && strings.HasPrefix(entry.Msg, "reconcile") {
				count++
			}
		}
		return count
	}
	for range 2 {
		before := runs()
		n.editSecret(fmt.Sprintf(`touched: "run-number-%d"`, before))
		n.eventually(func() error {
			if runs() == before {
				return errors.New("no run followed")
			}
			return nil
		})
	}
}

func (n *tenant) delete(name string) {
	n.Helper()
	n.must(n.in(rmqQueues).Delete(n.Context(), name, metav1.DeleteOptions{}))
}

// readiness is the status and message of the Ready condition, if that speaks of the present generation.
func (n *tenant) readiness(name string) string {
	n.Helper()
	object, err := n.in(rmqQueues).Get(n.Context(), name, metav1.GetOptions{})
	n.must(err)
	conditions, _, _ := unstructured.NestedSlice(object.Object, "status", "conditions")
	for _, condition := range conditions {
		if fields, _ := condition.(map[string]any); fields["type"] == "Ready" && fields["observedGeneration"] == object.GetGeneration() {
			return fmt.Sprintf("Ready=%v: %v", fields["status"], fields["message"])
		}
	}
	return ""
}

func (n *tenant) ready(name string) {
	n.Helper()
	n.eventually(func() error { return lacks(n.readiness(name), "Ready=True") })
}

// says waits until the resource is not ready, for a reason that has every part.
func (n *tenant) says(name string, parts ...string) {
	n.Helper()
	n.eventually(func() error { return lacks(n.readiness(name), append(parts, "Ready=False")...) })
}

func (n *tenant) gone(name string) {
	n.Helper()
	n.eventually(func() error {
		object, err := n.in(rmqQueues).Get(n.Context(), name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return nil
		}
		return cmp.Or(err, fmt.Errorf("%s is still there: %v", name, object))
	})
}

// dump is every object of a kind in a namespace, as JSON.
func (n *tenant) dump(resource schema.GroupVersionResource, namespace string) string {
	list, err := n.client.Resource(resource).Namespace(namespace).List(n.Context(), metav1.ListOptions{})
	n.must(err)
	text, err := list.MarshalJSON()
	n.must(err)
	return string(text)
}
