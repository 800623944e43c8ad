package preview

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reeve/reeve/internal/crd/admission"
	"github.com/reeve/reeve/internal/crd/catalog"
	"github.com/reeve/reeve/internal/kube"
	"github.com/reeve/reeve/internal/manifest"
)

// Rendered is what a role asks for, in the order in which it asks.
type Rendered struct {
	Report
	Objects []map[string]any
	// Uses are all that it asked of the cluster, up to its failure if it failed.
	Uses []kube.Use
}

// madeUpUID is the UID of every rendered resource, so that output does not vary.
const madeUpUID = "00000000-0000-0000-0000-000000000000"

// Render runs the role for a resource on a cluster that holds only the existing objects.
func (o *Operator) Render(ctx context.Context, resource manifest.Object, existing []manifest.Object) (*Rendered, error) {
	return o.render(ctx, resource, existing, false)
}

// RenderFinalizer is [Operator.Render] of the finalizer, which the resource's watch must have.
func (o *Operator) RenderFinalizer(ctx context.Context, resource manifest.Object, existing []manifest.Object) (*Rendered, error) {
	return o.render(ctx, resource, existing, true)
}

func (o *Operator) render(ctx context.Context, resource manifest.Object, existing []manifest.Object, finalize bool) (*Rendered, error) {
	server := newStandIn()
	definitions, err := server.load(slices.Concat(o.CRDs, existing))
	if err != nil {
		return nil, err
	}
	kind := resource.GroupVersionKind()
	content, notes, err := admit(ctx, resource, definitions[kind.GroupKind()])
	if err != nil {
		return &Rendered{Report: Report{Failure: err.Error()}}, nil
	}
	server.assume(kind)
	ref, object, err := server.store(content)
	if err != nil {
		return nil, resource.Errorf("metadata", "%v", err)
	}
	watch := o.program.Watch(kind)
	defer watch.Clean(ref.Namespace, ref.Name)
	for {
		cluster, err := server.connect(ctx)
		if err != nil {
			return nil, err
		}
		if ref.Resource, err = cluster.Resolve(ctx, resource.APIVersion(), kind.Kind); err != nil {
			return nil, err
		}
		d, err := run(ctx, cluster, watch, &kube.Policy{}, ref, object, finalize)
		if err != nil {
			return nil, err
		}
		// A kind that the role only looks for stays missing; one that it needs is supplied, and the role runs again.
		if missing := d.missingKind(); missing != nil && server.assume(missing.GroupVersionKind()) {
			notes = append(notes, fmt.Sprintf("no CRD was given for %s %s, so it is taken to exist", missing.APIVersion, missing.Kind))
			continue
		}
		d.Notes = append(notes, d.Notes...)
		return d.rendered(ctx)
	}
}

// admit returns the resource as the server would store it, or why it would not.
func admit(ctx context.Context, resource manifest.Object, definition catalog.Entry) (content map[string]any, notes []string, err error) {
	if definition.Definition == nil {
		content = runtime.DeepCopyJSON(resource.Content)
		if !isBuiltIn(resource.GroupVersionKind().Group) {
			notes = []string{"no CRD was found for " + resource.Kind() + ", so it has no defaults"}
		}
	} else {
		verdict, err := definition.Admit(ctx, admission.Request{Object: runtime.DeepCopyJSON(resource.Content)})
		for _, cause := range verdict.Causes {
			err = errors.Join(err, resource.Errorf(cause.Field, "the server would refuse it: %s", cause))
		}
		if err != nil {
			return nil, nil, err
		}
		for _, unknown := range verdict.Pruned {
			notes = append(notes, resource.Errorf(unknown.Field, "%s is dropped%s", unknown.Message(), unknown.Hint()).Error())
		}
		// A saved resource may come with the status that the role reads.
		if content = verdict.Stored; resource.Content["status"] != nil {
			content["status"] = resource.Content["status"]
		}
	}
	stored := unstructured.Unstructured{Object: content}
	stored.SetName(cmp.Or(stored.GetName(), admission.GeneratedName(stored.GetGenerateName())))
	stored.SetUID(madeUpUID)
	stored.SetGeneration(1)
	stored.SetCreationTimestamp(metav1.Unix(1, 0))
	return content, notes, nil
}

func (d *dryRun) missingKind() *metav1.TypeMeta {
	for _, failure := range d.outcome.Result.Failures {
		var missing *kube.NoKindError
		if errors.As(failure, &missing) && strings.Contains(missing.APIVersion, "/") {
			return &metav1.TypeMeta{APIVersion: missing.APIVersion, Kind: missing.Kind}
		}
	}
	return nil
}

func (d *dryRun) rendered(ctx context.Context) (*Rendered, error) {
	var refs []kube.Ref
	for _, change := range d.session.Changes() {
		refs = append(refs, change.Ref)
	}
	rendered := &Rendered{Report: d.Report, Uses: d.session.Uses()}
	printed := map[string]bool{d.Resource.Group + d.Resource.String(): true}
	for _, ref := range append(refs, d.session.Children()...) {
		if printed[ref.Group+ref.String()] {
			continue
		}
		printed[ref.Group+ref.String()] = true
		object, err := d.final(ctx, ref)
		if err != nil {
			return nil, err
		}
		if object != nil {
			rendered.Objects = append(rendered.Objects, object)
		}
	}
	return rendered, nil
}

// final returns an object as the run left it.
func (d *dryRun) final(ctx context.Context, ref kube.Ref) (map[string]any, error) {
	object, err := d.session.Get(ctx, ref)
	if err != nil {
		return nil, err
	}
	if object == nil {
		// One with a generated name is known only from its creation.
		for _, change := range d.session.Changes() {
			if change.Ref == ref {
				object = change.After
			}
		}
	}
	return withoutServerFields(object)
}

func parsed(content map[string]any) (*kube.Object, error) {
	data, err := json.Marshal(content)
	if err != nil {
		return nil, err
	}
	return kube.ParseObject(data)
}
