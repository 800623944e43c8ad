package preview

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"

	"github.com/reeve/reeve/internal/harness/outside"
	"github.com/reeve/reeve/internal/kube"
	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/operator"
	"github.com/reeve/reeve/internal/operator/runner"
	"github.com/reeve/reeve/internal/patch"
	"github.com/reeve/reeve/internal/project"
	"github.com/reeve/reeve/internal/record"
)

// Planned is what a reconcile of one resource would change.
type Planned struct {
	Report
	// Diff is a unified diff in which secrets are masked.
	Diff string
	// Changes counts the objects by what would happen to them: created, changed, deleted or pruned.
	Changes map[string]int
}

// Planner plans against one cluster. Every write that it sends is a dry run.
type Planner struct {
	*project.Operator
	Cluster *kube.Cluster
	// Namespace is for a file's resource that names none.
	Namespace string
	Stubs     outside.Stubs
}

// Live plans for each resource on the cluster, or in one namespace.
func (p *Planner) Live(ctx context.Context, namespace string, report func(*Planned)) error {
	for _, watch := range p.Program.Watches {
		kind, err := p.Cluster.Resolve(ctx, watch.GroupVersion().String(), watch.Kind)
		if err != nil {
			return err
		}
		objects, err := p.Cluster.Session(kube.SessionOptions{}).List(ctx, kube.Query{
			Resource: kind, Namespace: namespace, LabelSelector: watch.Selector.String(),
		})
		if err != nil {
			return err
		}
		for _, object := range objects {
			planned, err := p.plan(ctx, watch, kube.Change{Ref: kind.Ref(object.Namespace, object.Name), After: object})
			if err != nil {
				return err
			}
			report(planned)
		}
	}
	return nil
}

// File plans for a resource as the cluster would hold it after `kubectl apply` of its file.
func (p *Planner) File(ctx context.Context, resource manifest.Object) (*Planned, error) {
	kind, err := p.Cluster.Resolve(ctx, resource.APIVersion(), resource.Kind())
	if err != nil {
		return nil, resource.Errorf("kind", "%v", err)
	}
	ref := kind.Ref(cmp.Or(resource.Namespace(), p.Namespace), resource.Name())
	// As kubectl does, keep the annotations' key in the file, or the patch would remove them all.
	applied := unstructured.Unstructured{Object: runtime.DeepCopyJSON(resource.Content)}
	applied.SetNamespace(ref.Namespace)
	if applied.GetAnnotations() == nil {
		applied.SetAnnotations(map[string]string{})
	}
	body, err := applied.MarshalJSON()
	if err != nil {
		return nil, err
	}
	change, err := p.Cluster.Session(kube.SessionOptions{DryRun: true}).Ensure(ctx, kube.Write{
		Ref: ref, Body: body, Patch: asKubectlApply(body),
	})
	if err != nil {
		return nil, resource.Errorf("", "%v", err)
	}
	return p.plan(ctx, p.Program.Watch(resource.GroupVersionKind()), change)
}

// plan is for the resource that a change would leave.
func (p *Planner) plan(ctx context.Context, watch *runner.Watch, change kube.Change) (*Planned, error) {
	ref, object := change.Ref, change.After
	meta, err := object.Metadata()
	if err != nil {
		return nil, err
	}
	idle := &Planned{Report: Report{Resource: ref}}
	deleting := meta.DeletionTimestamp != nil
	if !watch.Selector.Matches(labels.Set(meta.Labels)) {
		idle.Notes = []string{"it does not match the watch's selector, so it would not be run"}
		return idle, nil
	}
	if deleting && (watch.Finalizer == nil || !slices.Contains(meta.Finalizers, watch.Finalizer.Name)) {
		idle.Notes = []string{"it is being deleted, so its role would not run"}
		return idle, nil
	}
	identity := identityOn(meta, watch, p.Pod)
	if err := operator.CheckImmutable(watch.Immutable, identity, object); err != nil {
		idle.Failure = err.Error()
		return idle, nil
	}
	d, err := dryRunner{p.Cluster, watch, watch.Policy, p.Stubs, p.Pod, change.Changed}.run(ctx, ref, object, deleting)
	if err != nil {
		return nil, err
	}
	if deleting && d.Failure == "" {
		err = d.inventory.Release(ctx)
	} else if !deleting {
		err = d.inventory.Settle(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", ref, err)
	}
	return p.planned(ctx, d)
}

func (p *Planner) planned(ctx context.Context, d *dryRun) (*Planned, error) {
	planned := &Planned{Report: d.Report, Changes: map[string]int{}}
	var befores, afters []patch.Object
	writes := map[string]int{}
	for _, change := range d.record.Changes() {
		writes[objectKey(change.Ref)]++
	}
	for _, change := range overall(d.record.Changes()) {
		before, err := withoutServerFields(change.Before)
		if err != nil {
			return nil, err
		}
		after, err := withoutServerFields(change.After)
		if err != nil {
			return nil, err
		}
		if before == nil || after == nil {
			delete(before, "status")
			delete(after, "status")
		} else if writes[objectKey(change.Ref)] > 1 {
			after = p.asStored(ctx, change, after)
		}
		if !reflect.DeepEqual(before, after) {
			d.outcome.Secrets().Change(before, after)
			befores, afters = append(befores, before), append(afters, after)
			planned.Changes[change.Change]++
		}
	}
	text, err := patch.Diff(befores, afters)
	planned.Diff = string(text)
	return planned, err
}

// asStored has the server judge the sum of an object's writes. All but the first were merged here, where no default
// is filled in and no empty field dropped. If the server will not, merged is the best guess.
func (p *Planner) asStored(ctx context.Context, change record.Change, merged map[string]any) map[string]any {
	kind, kindErr := p.Cluster.Resolve(ctx, change.APIVersion, change.Kind)
	body, err := jsonmergepatch.CreateThreeWayJSONMergePatch(change.Before, change.After, change.Before)
	if kindErr != nil || err != nil {
		return merged
	}
	answer, err := p.Cluster.Session(kube.SessionOptions{DryRun: true}).Patch(ctx, kube.Patch{
		Ref: kind.Ref(change.Namespace, change.Name), Type: types.MergePatchType, Body: body,
	})
	if err != nil {
		return merged
	}
	stored, err := withoutServerFields(answer.After.JSON)
	if err != nil {
		return merged
	}
	if status, ok := merged["status"]; ok {
		stored["status"] = status // A patch of the object leaves it as it was.
	}
	return stored
}

// overall joins the changes of each object into one, from its first state to its last.
func overall(changes []record.Change) (joined []record.Change) {
	index := map[string]int{}
	for _, change := range changes {
		key := objectKey(change.Ref)
		if i, ok := index[key]; ok {
			change.Before = joined[i].Before
			if change.Before == nil {
				change.Change = "created"
			} else if change.After != nil {
				change.Change = "changed"
			}
			joined[i] = change
		} else {
			index[key] = len(joined)
			joined = append(joined, change)
		}
	}
	return joined
}

// objectKey is the same for every version of an object.
func objectKey(ref record.Ref) string {
	return schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).Group + ref.String()
}

// asKubectlApply returns the patch that `kubectl apply` sends for a custom
// resource, which also removes what the last applied file had and this one lacks.
func asKubectlApply(body []byte) func(*kube.Object) ([]byte, error) {
	return func(live *kube.Object) ([]byte, error) {
		meta, err := live.Metadata()
		if err != nil {
			return nil, err
		}
		return jsonmergepatch.CreateThreeWayJSONMergePatch([]byte(meta.Annotations[kube.LastAppliedAnnotation]),
			body, live.JSON)
	}
}
