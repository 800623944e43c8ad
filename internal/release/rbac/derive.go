package rbac

import (
	"context"
	"fmt"
	"slices"
	"strings"

	coordinationv1 "k8s.io/api/coordination/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reeve/reeve/internal/harness/outside"
	"github.com/reeve/reeve/internal/kube"
	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/operator/runner"
	"github.com/reeve/reeve/internal/preview"
	"github.com/reeve/reeve/internal/project"
)

// Derived is what an operator's files say that it needs.
type Derived struct {
	Rules Rules
	// Notes say what could not be derived, and what was assumed.
	Notes []string
	// Stopped has a note for each sample whose dry run did not reach the end.
	Stopped []string

	kinds *preview.Resolver
	// pruning are the kinds whose watch prunes.
	pruning map[schema.GroupKind]bool
}

type deriver struct {
	*needs
	operator *project.Operator
	stubs    outside.Stubs
	// defined are the kinds of which a sample's run wrote a whole definition.
	defined map[string]bool
	stopped []string
}

// sampleNamespace is for samples that name none. No role
// names it, which tells a resource's own namespace from a fixed one.
const sampleNamespace = "reeve-sample"

// Derive returns what the runtime itself needs, what dry runs of the samples
// ask for, what the tasks can be seen to need, and the rules of [ExtraFile].
// It reaches no cluster, and the stubs answer the dry runs. An error is a fault in the operator's files.
func Derive(ctx context.Context, operator *project.Operator, stubs outside.Stubs) (*Derived, error) {
	defer operator.Pod.SetEnv()()
	kinds, err := preview.NewResolver(ctx, operator)
	if err != nil {
		return nil, err
	}
	d := &deriver{needs: newNeeds(kinds), operator: operator, stubs: stubs, defined: map[string]bool{}}
	derived := &Derived{kinds: kinds, pruning: map[schema.GroupKind]bool{}}
	if err := d.readExtra(); err != nil {
		return nil, err
	}
	d.allow(Own, coordinationv1.GroupName, "leases", "get", "create", "update")
	d.allow(Own, "", "events", "create", "patch")
	for _, watch := range operator.Program.Watches {
		resource, err := d.resolve(ctx, watch.GroupVersion().String(), watch.Kind)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", watch.Position, err)
		}
		derived.pruning[watch.GroupKind()] = watch.Prune
		d.serve(watch, resource)
		if err := d.runSamples(ctx, watch); err != nil {
			return nil, err
		}
	}
	if err := d.readTasks(ctx); err != nil {
		return nil, err
	}
	derived.Rules, derived.Notes, derived.Stopped = d.rules(), d.notes, slices.Compact(d.stopped)
	return derived, nil
}

func (d *deriver) resolve(ctx context.Context, apiVersion, kind string) (*kube.Resource, error) {
	resource, assumed, err := d.kinds.Resolve(ctx, apiVersion, kind)
	if assumed {
		d.noteAssumed(resource)
	}
	return resource, err
}

func (d *deriver) noteAssumed(resource *kube.Resource) {
	d.notef("no CRD defines %s, so its plural is taken to be %s", resource.GroupKind(), resource.Resource)
}

// serve adds what the runtime needs for a watch. Its finalizers, inventory and digests are patches of the resource.
func (d *deriver) serve(watch *runner.Watch, resource *kube.Resource) {
	scope := usualScope(resource)
	d.allow(scope, resource.Group, resource.Resource, "get", "list", "watch", "patch")
	if watch.ManageStatus && resource.HasSubresource("status") {
		d.allow(scope, resource.Group, resource.Resource+"/status", "patch")
	}
	// Where owner references are enforced, as on OpenShift, a child can block its owner's deletion only with this.
	d.allow(scope, resource.Group, resource.Resource+"/finalizers", "update")
	d.allow(scope, "", "events", "create", "patch")
}

func (d *deriver) runSamples(ctx context.Context, watch *runner.Watch) error {
	var existing, samples []manifest.Object
	for _, object := range slices.Concat(d.operator.Samples, d.operator.Inputs) {
		object = atHome(object)
		if object.GroupVersionKind() == watch.GroupVersionKind {
			samples = append(samples, object)
		} else {
			existing = append(existing, object)
		}
	}
	if len(samples) == 0 {
		d.notef("there is no sample of %s, so its role was read but not run", watch.Kind)
	}
	plain := preview.Renderer{Operator: d.operator, Existing: existing, Stubs: d.stubs}
	renderers := []preview.Renderer{plain}
	if watch.Finalizer != nil {
		renderers = append(renderers, plain)
		renderers[1].Finalize = true
	}
	for _, sample := range samples {
		for _, renderer := range renderers {
			rendered, err := renderer.Render(ctx, sample)
			if err != nil {
				return err
			}
			d.addRun(watch, sample, rendered)
		}
	}
	return nil
}

func atHome(object manifest.Object) manifest.Object {
	if object.Namespace() == "" {
		moved := unstructured.Unstructured{Object: runtime.DeepCopyJSON(object.Content)}
		moved.SetNamespace(sampleNamespace)
		object.Content = moved.Object
	}
	return object
}

func (d *deriver) addRun(watch *runner.Watch, sample manifest.Object, rendered *preview.Rendered) {
	if rendered.Failure != "" {
		first, _, _ := strings.Cut(rendered.Failure, "\n")
		const stopped = "%s: the dry run of this sample stopped, so later tasks were read but not run: %s"
		d.stopped = append(d.stopped, fmt.Sprintf(stopped, sample.File, first))
	}
	for _, request := range rendered.Requests {
		use := useIn(request)
		use.owner = rendered.Resource.Name
		d.use(scopeOf(use, rendered.Resource.Namespace), use, watch.Prune)
		if _, known := d.kinds.Find(use.GroupResource()); !known {
			d.noteAssumed(use.Resource)
		}
		if use.Verb == "create" && use.Group == rbacv1.GroupName {
			d.defined[use.Kind] = true
		}
	}
}
