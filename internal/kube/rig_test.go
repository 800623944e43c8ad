package kube_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/reeve/reeve/internal/kube"
	"github.com/reeve/reeve/internal/record"
	"github.com/reeve/reeve/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// rig is a connection to a real server, through a proxy, with a namespace of its own.
type rig struct {
	*testing.T
	namespace string
	outside   corev1client.CoreV1Interface
	proxy     *testenv.Proxy
	cluster   *kube.Cluster
	policy    *kube.Policy
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	access := testenv.Cluster(t)
	r := &rig{
		T: t, namespace: access.Namespace(t), outside: corev1client.NewForConfigOrDie(access.Config),
		proxy: testenv.NewProxy(t, access.Config), policy: &kube.Policy{Mark: true, WatchChildren: true},
	}
	return r.process("")
}

// process returns the rig of another process, which remembers nothing yet.
func (r *rig) process(shards string) *rig {
	other := *r
	options := kube.Options{Watch: true, Namespaces: []string{r.namespace}, Shards: shards}
	other.cluster = must(kube.NewCluster(r.Context(), r.proxy.Config, options))
	return &other
}

func (r *rig) ref(kind, name string) kube.Ref {
	return must(r.cluster.Resolve(r.Context(), "v1", kind)).Ref(r.namespace, name)
}

// parent creates a Secret to serve as a resource.
func (r *rig) parent(name string) types.UID {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}}
	return must(r.outside.Secrets(r.namespace).Create(r.Context(), secret, metav1.CreateOptions{})).UID
}

// owner creates a resource, and returns it with the notices that it gets.
func (r *rig) owner(name string) (*kube.Owner, chan kube.Notice) {
	notices := make(chan kube.Notice, 1000)
	owner := r.cluster.NewOwner(r.ref("Secret", name), r.parent(name), func(notice kube.Notice) { notices <- notice })
	if err := owner.Refresh(r.Context()); err != nil {
		r.Fatal(err)
	}
	return owner, notices
}

// run makes a run of one task, and returns its record.
func (r *rig) run(owner *kube.Owner, task func(*kube.Session)) *record.Run {
	recorder := record.Start(record.Run{})
	recorder.StartTask(record.Task{})
	session := r.cluster.Session(kube.SessionOptions{Owner: owner, Policy: r.policy, Record: recorder})
	task(session)
	session.Close(true)
	return recorder.End(record.Succeeded, "")
}

// write is a run that ensures one object, with some fields beside its metadata.
func (r *rig) write(owner *kube.Owner, kind, name, fields string) *record.Run {
	return r.run(owner, func(session *kube.Session) {
		body := fmt.Appendf(nil, `{"metadata": {"name": %q}, %s}`, name, fields)
		must(session.Ensure(r.Context(), kube.Write{Ref: r.ref(kind, name), Body: body}))
	})
}

func (r *rig) edit(configMap, patch string) {
	options := metav1.PatchOptions{FieldManager: "person"}
	must(r.outside.ConfigMaps(r.namespace).Patch(r.Context(), configMap, types.MergePatchType, []byte(patch), options))
}

// requests counts those since the last call that contain part.
func (r *rig) requests(part string) int {
	return len(slices.DeleteFunc(r.proxy.Take(), func(request string) bool { return !strings.Contains(request, part) }))
}
