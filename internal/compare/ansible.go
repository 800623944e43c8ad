package compare

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reeve/reeve/internal/kube"
	"github.com/reeve/reeve/internal/operator/runner"
)

// ansibleOperator does around ansible-playbook what ansible-operator does.
type ansibleOperator struct {
	*cluster
	// dir is temporary, and env is for each ansible-playbook.
	dir string
	env []string
	// interrupt ends the latest ansible-playbook.
	interrupt atomic.Pointer[context.CancelCauseFunc]
	// last are the objects after the last round, and previous after the one before it if that step had one.
	previous, last objects
	// cost is that of the last round, if it was not its step's first.
	cost Cost
}

// resource is an object that the operator watches.
type resource struct {
	object
	watch *runner.Watch
}

func (k *cluster) withAnsible(ctx context.Context) (_ *side, err error) {
	a := &ansibleOperator{cluster: k}
	if a.dir, err = os.MkdirTemp("", "reeve-compare-"); err != nil {
		return nil, err
	}
	defer os.RemoveAll(a.dir)
	stop, err := a.serveStubs()
	if err != nil {
		return nil, err
	}
	defer stop()
	result, err := k.takeSteps(ctx, a.settle)
	if err != nil {
		return nil, err
	}
	result.Cost = a.cost
	result.tookOver = len(result.Steps) > 0 && result.Steps[len(result.Steps)-1].Failure == ""
	if result.tookOver {
		result.rewrites, err = k.takeOver(ctx, a.previous, a.last)
	}
	return result, err
}

// settle runs every resource until a round succeeds and changes no object, and returns the failures of the last round.
func (a *ansibleOperator) settle(ctx context.Context) (failure string, err error) {
	before, err := a.made(ctx)
	for round := 0; round < a.Rounds && err == nil; round++ {
		if failure, err = a.round(ctx); err != nil {
			return "", err
		}
		a.last, err = a.made(ctx)
		a.previous = before
		if round == 0 {
			a.previous, a.cost = a.last, Cost{}
		}
		// The samples get a second round in any case, as that is what is measured.
		settled := failure == "" && reflect.DeepEqual(before.withoutStatus(), a.last.withoutStatus())
		if settled && (round > 0 || !a.job.isSamples) {
			break
		}
		before = a.last
	}
	return failure, err
}

func (a *ansibleOperator) round(ctx context.Context) (string, error) {
	all, err := a.list(ctx)
	if err != nil {
		return "", err
	}
	var resources []resource
	for _, o := range all {
		watch := a.watchOf(o.GroupVersionKind().GroupKind())
		if watch != nil && watch.Selector.Matches(labels.Set(o.GetLabels())) {
			resources = append(resources, resource{o, watch})
		}
	}
	if len(resources) == 0 && a.job.isSamples {
		return "", errors.New("there is no resource of a watched kind: name one with -f")
	}
	a.cost = Cost{}
	var failures []string
	for _, r := range resources {
		cost, err := a.reconcile(ctx, r)
		if failed, ok := errors.AsType[playbookFailure](err); ok && ctx.Err() == nil {
			name := strings.TrimPrefix(r.GetNamespace()+"/"+r.GetName(), "/")
			failures = append(failures, fmt.Sprintf("%s %s: %v", r.GetKind(), name, failed))
		} else if client.IgnoreNotFound(err) != nil && !errors.Is(err, errRequeued) {
			return "", err
		}
		a.cost.CPU += cost.CPU / time.Duration(len(resources))
		a.cost.Wall += cost.Wall / time.Duration(len(resources))
	}
	return strings.Join(failures, "\n"), nil
}

func (a *ansibleOperator) reconcile(ctx context.Context, r resource) (Cost, error) {
	finalizer, deleting := r.watch.Finalizer, r.GetDeletionTimestamp() != nil
	if deleting && (finalizer == nil || !slices.Contains(r.GetFinalizers(), finalizer.Name)) {
		return Cost{}, nil
	}
	if err := r.begin(ctx); err != nil {
		return Cost{}, err
	}
	before, err := a.list(ctx)
	if err != nil {
		return Cost{}, err
	}
	cost, runErr := a.playbook(ctx, r, deleting)
	if err := cmp.Or(a.markChildren(ctx, r, before), runErr); err != nil || !deleting {
		return cost, err
	}
	return cost, r.update(ctx, func(o *object) {
		o.SetFinalizers(slices.DeleteFunc(o.GetFinalizers(), func(name string) bool { return name == finalizer.Name }))
	})
}

// running is the status that ansible-operator writes before a role starts.
const running = `{"status": {"conditions": [{"type": "Running", "status": "True", "reason": "Running",
	"message": "Running reconciliation", "lastTransitionTime": "2000-01-01T00:00:00Z"}]}}`

// begin gives a resource its finalizer and its first status.
func (r *resource) begin(ctx context.Context) error {
	finalizer := r.watch.Finalizer
	if finalizer != nil && !slices.Contains(r.GetFinalizers(), finalizer.Name) {
		err := r.update(ctx, func(o *object) { o.SetFinalizers(append(o.GetFinalizers(), finalizer.Name)) })
		if err != nil {
			return err
		}
	}
	status, _ := r.Object["status"].(map[string]any)
	if !r.watch.ManageStatus || status["conditions"] != nil {
		return nil
	}
	_, err := r.endpoint.Patch(ctx, r.GetName(), types.MergePatchType, []byte(running), metav1.PatchOptions{}, "status")
	return client.IgnoreNotFound(err) // The kind may lack the subresource.
}

func (o object) update(ctx context.Context, edit func(*object)) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		live, err := o.endpoint.Get(ctx, o.GetName(), metav1.GetOptions{})
		if err != nil {
			return err
		}
		o.Unstructured = *live
		edit(&o)
		_, err = o.endpoint.Update(ctx, &o.Unstructured, metav1.UpdateOptions{})
		return err
	})
}

// markChildren gives what a run created the marks that ansible-operator's proxy would have.
func (a *ansibleOperator) markChildren(ctx context.Context, r resource, before []object) error {
	after, err := a.list(ctx)
	if err != nil || a.Options.NoOwnership {
		return err
	}
	old := map[types.UID]bool{}
	for _, o := range before {
		old[o.GetUID()] = true
	}
	owner := metav1.OwnerReference{APIVersion: r.GetAPIVersion(), Kind: r.GetKind(), Name: r.GetName(), UID: r.GetUID()}
	mark := func(child *object) {
		owners := child.GetOwnerReferences()
		isOwner := func(other metav1.OwnerReference) bool { return other.UID == owner.UID }
		switch {
		case r.GetNamespace() != "" && r.GetNamespace() != child.GetNamespace():
			child.SetAnnotations(labels.Merge(child.GetAnnotations(), labels.Set{
				kube.PrimaryAnnotation:     r.GetNamespace() + "/" + r.GetName(),
				kube.PrimaryTypeAnnotation: r.watch.GroupKind().String(),
			}))
		case !slices.ContainsFunc(owners, isOwner):
			child.SetOwnerReferences(append(owners, owner))
		}
	}
	for _, child := range after {
		if !old[child.GetUID()] && byClient(child) {
			if err := child.update(ctx, mark); client.IgnoreNotFound(err) != nil {
				return err
			}
		}
	}
	return nil
}
