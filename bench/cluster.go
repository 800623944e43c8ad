package main

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"github.com/reeve/reeve/internal/testenv"
)

// patience bounds every wait of a benchmark.
const patience = 20 * time.Minute

// Cluster is an embedded cluster with an operator's CRDs, and no operator.
type Cluster struct {
	*Bench
	Kubeconfig string
	Client     dynamic.Interface
}

// WithCluster starts a fresh cluster for the operator in dir, and stops it when use returns.
func (b *Bench) WithCluster(dir string, use func(*Cluster) error) error {
	reeve, err := b.Binary("reeve")
	if err != nil {
		return err
	}
	access, stop, err := testenv.StartCluster(reeve, "--crd", filepath.Join(dir, "config"))
	if err != nil {
		return err
	}
	c := &Cluster{Bench: b, Kubeconfig: access.Kubeconfig}
	if c.Client, err = dynamic.NewForConfig(access.Config); err == nil {
		err = use(c)
	}
	return errors.Join(err, stop())
}

// Kind is a kind with its resource name.
type Kind struct {
	schema.GroupVersionResource
	Kind string
}

func kindOf(apiVersion, kind string) Kind {
	return Kind{
		schema.FromAPIVersionAndKind(apiVersion, kind).GroupVersion().WithResource(strings.ToLower(kind) + "s"), kind,
	}
}

var (
	namespaces = kindOf("v1", "Namespace")
	configMaps = kindOf("v1", "ConfigMap")
	services   = kindOf("v1", "Service")
	secrets    = kindOf("v1", "Secret")
	cronJobs   = kindOf("batch/v1", "CronJob")
)

// In returns the client for a kind in a namespace, or in all.
func (c *Cluster) In(kind Kind, namespace string) dynamic.ResourceInterface {
	return c.Client.Resource(kind.GroupVersionResource).Namespace(namespace)
}

// Create makes an object with the given top-level fields.
func (c *Cluster) Create(kind Kind, namespace, name string, fields map[string]any) error {
	object := &unstructured.Unstructured{
		Object: map[string]any{"apiVersion": kind.GroupVersion().String(), "kind": kind.Kind},
	}
	for key, field := range fields {
		object.Object[key] = field
	}
	object.SetName(name)
	_, err := c.In(kind, namespace).Create(c.Context, object, metav1.CreateOptions{})
	return err
}

// inParallel does the work for each number from first up to end, four at a time.
func inParallel(first, end int, work func(int) error) error {
	var group errgroup.Group
	group.SetLimit(4)
	for i := first; i < end; i++ {
		group.Go(func() error { return work(i) })
	}
	return group.Wait()
}

// Time starts to watch a kind, acts, and returns how long it took until count objects had satisfied done.
func (c *Cluster) Time(
	kind Kind, namespace string, count int, done func(*unstructured.Unstructured) bool, act func() error,
) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(c.Context, patience)
	defer cancel()
	client := c.In(kind, namespace)
	list, err := client.List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return 0, err
	}
	events, err := watchtools.NewRetryWatcherWithContext(ctx, list.GetResourceVersion(),
		&cache.ListWatch{WatchFuncWithContext: client.Watch})
	if err != nil {
		return 0, err
	}
	start := time.Now()
	var group errgroup.Group
	group.Go(func() error {
		err := act()
		if err != nil {
			cancel()
		}
		return err
	})
	satisfied := map[string]bool{}
	_, err = watchtools.UntilWithoutRetry(ctx, events, func(event watch.Event) (bool, error) {
		if object, ok := event.Object.(*unstructured.Unstructured); ok && event.Type != watch.Deleted && done(object) {
			satisfied[object.GetNamespace()+"/"+object.GetName()] = true
		}
		return len(satisfied) == count, nil
	})
	took := time.Since(start)
	return took, errors.Join(group.Wait(), err)
}

func isReady(object *unstructured.Unstructured) bool {
	conditions, _, _ := unstructured.NestedFieldNoCopy(object.Object, "status", "conditions")
	list, _ := conditions.([]any)
	for _, condition := range list {
		if fields, _ := condition.(map[string]any); fields["type"] == "Ready" {
			return fields["status"] == "True"
		}
	}
	return false
}

// pause waits, unless the benchmark is interrupted.
func (b *Bench) pause(d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-b.Context.Done():
		return b.Context.Err()
	}
}
