package compare

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/reeve/reeve/internal/apply"
	"github.com/reeve/reeve/internal/cluster/embedded"
	"github.com/reeve/reeve/internal/harness/idle"
	"github.com/reeve/reeve/internal/harness/outside"
)

// cluster is a fresh one, on which one runtime does one job.
type cluster struct {
	*Comparison
	embedded.Cluster
	job job
	log io.Writer

	client    dynamic.Interface
	discovery discovery.DiscoveryInterface
	player    outside.Player
	// unanswered is a call of a scenario that had no stub.
	unanswered atomic.Pointer[outside.NoStubError]
	// initial are the objects that were there before the first step.
	initial objects
}

// object is one on the cluster, and where it is served.
type object struct {
	unstructured.Unstructured
	endpoint dynamic.ResourceInterface
}

func (k *cluster) prepare(ctx context.Context) (err error) {
	config := k.Config()
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	if k.client, err = dynamic.NewForConfig(config); err != nil {
		return err
	}
	if k.discovery, err = discovery.NewDiscoveryClientForConfig(config); err != nil {
		return err
	}
	applier, err := apply.New(config, func(string) {})
	if err != nil {
		return err
	}
	if err := applier.WithStatus().Apply(ctx, slices.Concat(k.Inputs.Preloaded, k.job.Given)...); err != nil {
		return err
	}
	if k.job.isSamples {
		_ = applier.Apply(ctx, k.Inputs.Extras...) // As in dev, the server may refuse these without harm.
		if err := applier.Apply(ctx, k.Inputs.Resources...); err != nil {
			return err
		}
	}
	k.useStubs(outside.Stubs{})
	all, err := k.list(ctx)
	k.initial = k.essence(all)
	return err
}

func (k *cluster) useStubs(more outside.Stubs) {
	k.job.Stubs = more.Over(k.job.Stubs)
	k.player.Load(k.job.Stubs)
	k.SetStubs(k.job.Stubs.Pods)
}

// caller answers either runtime. As under `reeve test`, a scenario reaches nothing that its stubs do not let it.
func (k *cluster) caller() outside.Caller {
	return outside.Caller{Player: &k.player, Unanswered: func(err *outside.NoStubError) error {
		if k.job.isSamples {
			return nil
		}
		k.unanswered.CompareAndSwap(nil, err)
		return err
	}}
}

// sampleFailure is that of a role, and not of the comparison.
type sampleFailure struct{ error }

// takeSteps has settle run the operator after each step. That returns the failures of its runs as text.
func (k *cluster) takeSteps(ctx context.Context, settle func(context.Context) (string, error)) (*side, error) {
	result := &side{}
	for _, step := range k.job.Steps {
		if step.Stubs != nil {
			k.useStubs(*step.Stubs)
		}
		if err := step.Act(ctx, k.Cluster); err != nil {
			if ctx.Err() != nil {
				return nil, err
			}
			result.Steps = append(result.Steps, state{Failure: "the step could not be taken: " + err.Error()})
			break
		}
		failure, err := settle(ctx)
		failure = k.secrets.Apply(failure)
		switch {
		case err != nil:
			return nil, err
		case k.unanswered.Load() != nil:
			return nil, k.unanswered.Load()
		case failure != "" && k.job.isSamples:
			return nil, sampleFailure{errors.New(failure)}
		}
		made, err := k.made(ctx)
		if err != nil {
			return nil, err
		}
		result.Steps = append(result.Steps, state{Objects: made, Failure: failure})
	}
	return result, nil
}

// made returns the objects that were made or changed since the start, and nil for each
// that was deleted, once the garbage collector has done its part.
func (k *cluster) made(ctx context.Context) (objects, error) {
	for deadline := idle.Now() + 10*time.Second; ; {
		all, err := k.list(ctx)
		if err != nil || !hasOrphan(all) || idle.Now() > deadline {
			return k.essence(all).changedSince(k.initial), err
		}
		if err := idle.Sleep(ctx, 100*time.Millisecond); err != nil {
			return nil, err
		}
	}
}

func hasOrphan(all []object) bool {
	present := map[types.UID]bool{}
	for _, o := range all {
		present[o.GetUID()] = true
	}
	return slices.ContainsFunc(all, func(o object) bool {
		owners := o.GetOwnerReferences()
		isPresent := func(owner metav1.OwnerReference) bool { return present[owner.UID] }
		return len(owners) > 0 && o.GetDeletionTimestamp() == nil && !slices.ContainsFunc(owners, isPresent)
	})
}

// bookkeeping is what the cluster and the operator's runtime write about other objects.
var bookkeeping = []string{"events", "leases", "ipaddresses", "componentstatuses"}

func (k *cluster) list(ctx context.Context) (all []object, err error) {
	lists, err := k.discovery.ServerPreferredResources()
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return nil, err
	}
	for _, kinds := range discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list"}}, lists) {
		version, _ := schema.ParseGroupVersion(kinds.GroupVersion)
		for _, kind := range kinds.APIResources {
			if slices.Contains(bookkeeping, kind.Name) {
				continue
			}
			endpoint := k.client.Resource(version.WithResource(kind.Name))
			list, err := endpoint.List(ctx, metav1.ListOptions{})
			if apierrors.IsNotFound(err) {
				continue // The kind has just gone.
			} else if err != nil {
				return nil, err
			}
			for _, item := range list.Items {
				all = append(all, object{item, endpoint.Namespace(item.GetNamespace())})
			}
		}
	}
	return all, nil
}
