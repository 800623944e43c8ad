package kube_test

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/reeve/reeve/internal/kube"
	"github.com/reeve/reeve/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// world is an owner that runs only when it is told of a change, as the operator's do.
// Each run writes two fields of a Service and of a ConfigMap, in four separate writes.
type world struct {
	t         *testing.T
	namespace string
	outside   kubernetes.Interface
	proxy     *testenv.Proxy
	cluster   *kube.Cluster
	owner     *kube.Owner
	policy    *kube.Policy
	due       chan struct{}
	want      atomic.Int64
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newWorld(t *testing.T) *world {
	access := testenv.Cluster(t)
	w := &world{
		t: t, namespace: access.Namespace(t), outside: kubernetes.NewForConfigOrDie(access.Config), proxy: testenv.NewProxy(t, access.Config),
		policy: &kube.Policy{Mark: true, WatchChildren: true}, due: make(chan struct{}, 1),
	}
	w.cluster = must(kube.NewCluster(t.Context(), w.proxy.Config, kube.Options{Watch: true}))
	parent := must(w.outside.CoreV1().Secrets(w.namespace).Create(t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "parent"}}, metav1.CreateOptions{}))
	w.owner = w.cluster.NewOwner(must(w.cluster.Resolve(t.Context(), "v1", "Secret")).Ref(w.namespace, "parent"), parent.UID, w.wake)
	if err := w.owner.Refresh(t.Context()); err != nil {
		t.Fatal(err)
	}
	return w
}

func (w *world) wake() {
	select {
	case w.due <- struct{}{}:
	default:
	}
}

var bodies = map[string]string{
	"ConfigMap": `{"metadata": {"name": "child"}, "data": {%q: "v%d"}}`,
	"Service":   `{"metadata": {"name": "child"}, "spec": {"type": "LoadBalancer", "allocateLoadBalancerNodePorts": false, "ports": [{"port": 80}], "selector": {%q: "v%d"}}}`,
}

func (w *world) run() error {
	session := w.cluster.Session(kube.SessionOptions{Owner: w.owner, Policy: w.policy})
	defer session.Close(true)
	for _, field := range []string{"a", "b"} {
		for kind, body := range bodies {
			resource, err := session.Resolve(w.t.Context(), "v1", kind)
			if err == nil {
				_, err = session.Ensure(w.t.Context(), kube.Write{Ref: resource.Ref(w.namespace, "child"), Body: fmt.Appendf(nil, body, field, w.want.Load())})
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// meddle makes one random change from outside, or one to what the owner wants.
func (w *world) meddle(random *rand.Rand) {
	ctx, core := w.t.Context(), w.outside.CoreV1()
	field := []string{"a", "b"}[random.IntN(2)]
	var err error
	switch roll := random.IntN(20); {
	case roll < 5:
		_, err = core.ConfigMaps(w.namespace).Patch(ctx, "child", types.MergePatchType, fmt.Appendf(nil, `{"data": {%q: "drift"}}`, field), metav1.PatchOptions{})
	case roll < 10:
		_, err = core.Services(w.namespace).Patch(ctx, "child", types.MergePatchType, fmt.Appendf(nil, `{"spec": {"selector": {%q: "drift"}}}`, field), metav1.PatchOptions{})
	case roll < 14:
		status := fmt.Appendf(nil, `{"status": {"loadBalancer": {"ingress": [{"hostname": "h%d"}]}}}`, random.Int())
		_, err = core.Services(w.namespace).Patch(ctx, "child", types.MergePatchType, status, metav1.PatchOptions{}, "status")
	case roll < 15:
		err = core.ConfigMaps(w.namespace).Delete(ctx, "child", metav1.DeleteOptions{})
	case roll < 16:
		err = core.Services(w.namespace).Delete(ctx, "child", metav1.DeleteOptions{})
	case roll < 19:
		w.want.Store(random.Int64N(3))
		w.wake()
	case random.IntN(4) == 0:
		w.proxy.Disconnect()
	}
	if err != nil && !apierrors.IsNotFound(err) {
		w.t.Error(err)
	}
}

func (w *world) converged() error {
	ctx, core := w.t.Context(), w.outside.CoreV1()
	configMap, err := core.ConfigMaps(w.namespace).Get(ctx, "child", metav1.GetOptions{})
	if err != nil {
		return err
	}
	service, err := core.Services(w.namespace).Get(ctx, "child", metav1.GetOptions{})
	if err != nil {
		return err
	}
	want := fmt.Sprint("v", w.want.Load())
	for _, got := range []map[string]string{configMap.Data, service.Spec.Selector} {
		if got["a"] != want || got["b"] != want {
			return fmt.Errorf("a needed write was skipped: the ConfigMap has %v and the Service %v, want %s", configMap.Data, service.Spec.Selector, want)
		}
	}
	return nil
}

// Nothing but the package's own notices starts a run, so a lost notice or a
// write that was wrongly skipped leaves drift behind.
func TestOutsideEditsAreNeverMissed(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			var running sync.WaitGroup
			t.Cleanup(running.Wait)
			running.Go(func() {
				for w.wake(); t.Context().Err() == nil; {
					select {
					case <-w.due:
						if w.run() != nil {
							w.wake()
						}
					case <-t.Context().Done():
					}
				}
			})
			random := rand.New(rand.NewPCG(seed, 0))
			for range 40 {
				for range 1 + random.IntN(5) {
					w.meddle(random)
					time.Sleep(time.Duration(random.IntN(3000)) * time.Microsecond)
				}
				testenv.Eventually(t, w.converged)
			}
		})
	}
}
