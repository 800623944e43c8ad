package kube_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reeve/reeve/internal/kube"
	"github.com/reeve/reeve/internal/testenv"
)

// world is an owner that runs only when it is told of a change, as the operator's do.
// Each run writes two fields of a Service and of a ConfigMap, in four separate writes.
type world struct {
	*rig
	parent *kube.Owner
	due    chan struct{}
	want   atomic.Int64
}

func newWorld(t *testing.T, packed bool) *world {
	w := &world{rig: newRig(t), due: make(chan struct{}, 1)}
	if packed {
		w.cluster.AlwaysPack()
	}
	w.parent = w.cluster.NewOwner(w.ref("Secret", "parent"), w.rig.parent("parent"), func(kube.Notice) { w.wake() })
	if err := w.parent.Refresh(t.Context()); err != nil {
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
	"Service": `{"metadata": {"name": "child"}, "spec": {"type": "LoadBalancer",
		"allocateLoadBalancerNodePorts": false, "ports": [{"port": 80}], "selector": {%q: "v%d"}}}`,
}

func (w *world) run() error {
	session := w.cluster.Session(kube.SessionOptions{Owner: w.parent, Policy: w.policy})
	defer session.Close(true)
	for _, field := range []string{"a", "b"} {
		for kind, body := range bodies {
			resource, err := session.Resolve(w.Context(), "v1", kind)
			if err == nil {
				_, err = session.Ensure(w.Context(), kube.Write{Ref: resource.Ref(w.namespace, "child"),
					Body: fmt.Appendf(nil, body, field, w.want.Load())})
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
	ctx, core := w.Context(), w.outside
	field := []string{"a", "b"}[random.IntN(2)]
	var err error
	switch roll := random.IntN(20); {
	case roll < 5:
		_, err = core.ConfigMaps(w.namespace).Patch(ctx, "child", types.MergePatchType,
			fmt.Appendf(nil, `{"data": {%q: "drift"}}`, field), metav1.PatchOptions{})
	case roll < 10:
		_, err = core.Services(w.namespace).Patch(ctx, "child", types.MergePatchType,
			fmt.Appendf(nil, `{"spec": {"selector": {%q: "drift"}}}`, field), metav1.PatchOptions{})
	case roll < 14:
		status := fmt.Appendf(nil, `{"status": {"loadBalancer": {"ingress": [{"hostname": "h%d"}]}}}`, random.Int())
		_, err = core.Services(w.namespace).Patch(ctx, "child", types.MergePatchType, status, metav1.PatchOptions{},
			"status")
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
		w.Error(err)
	}
}

func (w *world) converged() error {
	ctx, core := w.Context(), w.outside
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
			return fmt.Errorf("a needed write was skipped: the ConfigMap has %v and the Service %v, want %s",
				configMap.Data, service.Spec.Selector, want)
		}
	}
	return nil
}

// Nothing but the package's own notices starts a run, so a lost notice or a
// write that was wrongly skipped leaves drift behind.
func TestOutsideEditsAreNeverMissed(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w := newWorld(t, seed > 0)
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
				runtime.GC()
			}
		})
	}
}
