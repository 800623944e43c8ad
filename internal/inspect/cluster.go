package inspect

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"

	"github.com/reeve/reeve/internal/inspect/history"
	"github.com/reeve/reeve/internal/record"
)

// ErrNoOperator says that no Lease leads to an operator's Pod.
var ErrNoOperator = errors.New("no Lease on this cluster names the Pod of a reeve operator: " +
	"name the Pod with --pod if it runs without --leader-elect, or use --address for one that runs on this machine")

// Cluster is the records of all reeve operators on a cluster, and of all their
// shards. It reads the Leases for each question, so it follows a new leader.
type Cluster struct {
	Config *rest.Config
	// Namespace, if set, is the only one to look for Leases in.
	Namespace string
	// Pod, if set, is the only Pod to ask. It is in Namespace, and serves on the default port.
	Pod string
	// Warn is told of an operator that did not answer while others did.
	Warn func(error)

	// mu guards forwarders.
	mu         sync.Mutex
	forwarders map[pod]*forwarder
}

// Resources lists those of every operator that answers.
func (c *Cluster) Resources(ctx context.Context) ([]history.Resource, error) {
	lists, err := askAll(ctx, c, func(source history.Source) ([]history.Resource, error) { return source.Resources(ctx) })
	// While a shard is replaced, two processes know a resource, and the one that ran it last is right.
	newest := map[record.Ref]history.Resource{}
	for _, resource := range slices.Concat(lists...) {
		known, seen := newest[resource.Ref]
		if !seen || resource.LastRun.After(known.LastRun) {
			newest[resource.Ref] = resource
		}
	}
	return slices.AppendSeq([]history.Resource{}, maps.Values(newest)), err
}

// Runs returns the answer of the operator that ran the resource last.
func (c *Cluster) Runs(ctx context.Context, query history.Query) (*history.Runs, error) {
	answers, err := askAll(ctx, c, func(source history.Source) (*history.Runs, error) { return source.Runs(ctx, query) })
	if err != nil {
		return nil, err
	}
	return slices.MaxFunc(answers, func(a, b *history.Runs) int {
		return a.Resource.LastRun.Compare(b.Resource.LastRun)
	}), nil
}

// askAll asks the operators side by side. It gives at least one answer, or an error.
func askAll[T any](ctx context.Context, c *Cluster, question func(history.Source) (T, error)) ([]T, error) {
	pods, err := c.pods(ctx)
	if err != nil {
		return nil, err
	}
	results, errs := make([]T, len(pods)), make([]error, len(pods))
	var asking sync.WaitGroup
	for i, source := range c.clients(pods) {
		asking.Go(func() { results[i], errs[i] = question(source) })
	}
	asking.Wait()

	var answers []T
	var faults []error
	for i, err := range errs {
		if err == nil {
			answers = append(answers, results[i])
		} else if !errors.Is(err, history.ErrNotFound) {
			faults = append(faults, err)
		}
	}
	switch {
	case len(answers) == 0 && len(faults) == 0:
		return nil, history.ErrNotFound
	case len(answers) == 0:
		return nil, errors.Join(faults...)
	}
	for _, fault := range faults {
		c.Warn(fault)
	}
	return answers, nil
}

// pods returns the holders of reeve's Leases.
func (c *Cluster) pods(ctx context.Context) ([]pod, error) {
	if c.Pod != "" {
		_, port, _ := net.SplitHostPort(history.DefaultAddress)
		return []pod{{c.Namespace, c.Pod, port}}, nil
	}
	coordination, err := coordinationv1.NewForConfig(c.Config)
	if err != nil {
		return nil, err
	}
	leases, err := coordination.Leases(c.Namespace).List(ctx, metav1.ListOptions{LabelSelector: history.PortLabel})
	if apierrors.IsForbidden(err) && c.Namespace == "" {
		return nil, fmt.Errorf("%w: name the operator's namespace with --operator-namespace", err)
	} else if err != nil {
		return nil, err
	}
	var pods []pod
	for _, lease := range leases.Items {
		labels, holder := lease.Labels, lease.Spec.HolderIdentity
		found := pod{labels[history.PodNamespaceLabel], labels[history.PodLabel], labels[history.PortLabel]}
		if holder != nil && *holder != "" && !slices.Contains(pods, found) {
			pods = append(pods, found)
		}
	}
	if len(pods) == 0 {
		return nil, ErrNoOperator
	}
	return pods, nil
}

// clients keeps one connection to each of the Pods, and closes those to others.
func (c *Cluster) clients(pods []pod) []history.Source {
	c.mu.Lock()
	defer c.mu.Unlock()
	open := map[pod]*forwarder{}
	var sources []history.Source
	for _, p := range pods {
		open[p] = c.forwarders[p]
		if open[p] == nil {
			open[p] = &forwarder{pod: p, config: c.Config}
		}
		sources = append(sources, &client{name: p.String(), address: "localhost:" + p.port, transport: open[p]})
	}
	for p, stale := range c.forwarders {
		if open[p] == nil {
			stale.close()
		}
	}
	c.forwarders = open
	return sources
}
