package preview

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reeve/reeve/internal/crd/admission"
	"github.com/reeve/reeve/internal/crd/catalog"
	"github.com/reeve/reeve/internal/harness/outside"
	"github.com/reeve/reeve/internal/kube"
	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/project"
	"github.com/reeve/reeve/internal/record"
)

// Rendered is what a role asks for, in the order in which it asks.
type Rendered struct {
	Report
	Objects []map[string]any
	// Requests are all that it asked of the cluster, up to its failure if it failed.
	Requests []record.Request
}

// madeUpUID is the UID of every rendered resource, so that output does not vary.
const madeUpUID = "00000000-0000-0000-0000-000000000000"

// Renderer runs an operator's roles with no cluster.
type Renderer struct {
	*project.Operator
	// Existing are the objects that the role finds.
	Existing []manifest.Object
	Stubs    outside.Stubs
	// Finalize runs the finalizer, which the resource's watch must have.
	Finalize bool
}

// Render runs the role for a resource.
func (o Renderer) Render(ctx context.Context, resource manifest.Object) (*Rendered, error) {
	server := newStandIn()
	definitions, err := server.load(o.Project, o.Existing...)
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
	watch := o.Program.Watch(kind)
	defer watch.Clean(ref.Namespace, ref.Name)
	for {
		cluster, err := server.connect(ctx)
		if err != nil {
			return nil, err
		}
		if ref.Resource, err = cluster.Resolve(ctx, resource.APIVersion(), kind.Kind); err != nil {
			return nil, err
		}
		d, err := dryRunner{cluster, watch, &kube.Policy{}, o.Stubs, o.Pod, false}.run(ctx, ref, object, o.Finalize)
		if err != nil {
			return nil, err
		}
		// A kind that the role only looks for stays missing; one that it needs is supplied, and the role runs again.
		if missing := d.missingKind(); missing != nil && server.assume(missing.GroupVersionKind()) {
			notes = append(notes,
				fmt.Sprintf("no CRD was given for %s %s, so it is taken to exist", missing.APIVersion, missing.Kind))
			continue
		}
		d.Notes = notes
		return d.rendered(ctx, server)
	}
}

// admit returns the resource as the server would store it, or why it would not.
func admit(
	ctx context.Context, resource manifest.Object, definition catalog.Entry,
) (content map[string]any, notes []string, err error) {
	if definition.Definition == nil {
		content = runtime.DeepCopyJSON(resource.Content)
		if !isBuiltIn(resource.GroupVersionKind().Group) {
			notes = []string{"no CRD was found for " + resource.Kind() + ", so it has no defaults"}
		}
	} else {
		verdict, err := definition.Admit(ctx, admission.Request{Object: runtime.DeepCopyJSON(resource.Content)})
		for _, cause := range verdict.Causes {
			// Beside the true causes, the server remarks that it has not run the CEL rules.
			if !strings.Contains(cause.Message, "some validation rules were not checked") {
				err = errors.Join(err, resource.Errorf(cause.Field, "the server would refuse it: %s", cause))
			}
		}
		if err != nil {
			return nil, nil, err
		}
		for _, unknown := range verdict.Pruned {
			notes = append(notes, resource.Errorf(unknown.Field, "%s is dropped%s", unknown.Message(), unknown.Hint()).Error())
		}
		// A saved resource may come with the status that the role reads.
		content = verdict.Stored
		if resource.Content["status"] != nil {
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

func (d *dryRun) rendered(ctx context.Context, server *standIn) (*Rendered, error) {
	d.session.Close(false)
	run := d.record.End(record.Succeeded, "")
	rendered := &Rendered{Report: d.Report}
	for _, task := range run.Tasks {
		rendered.Requests = append(rendered.Requests, task.Requests...)
	}
	printed := map[string]bool{objectKey(run.Resource.Ref): true}
	objects := overall(run.AllChanges())
	for _, object := range objects {
		printed[objectKey(object.Ref)] = true
	}
	for _, child := range run.Children {
		if printed[objectKey(child)] {
			continue
		}
		unchanged, err := d.session.Owner().Peek(ctx, child)
		if err != nil {
			return nil, err
		}
		if unchanged != nil {
			objects = append(objects, record.Change{Ref: child, After: unchanged.JSON})
		}
	}
	for _, object := range objects {
		fields, err := withoutServerFields(object.After)
		if err != nil {
			return nil, err
		}
		if fields != nil && objectKey(object.Ref) != objectKey(run.Resource.Ref) {
			server.takeHost(&unstructured.Unstructured{Object: fields})
			takeData(&unstructured.Unstructured{Object: fields})
			rendered.Objects = append(rendered.Objects, fields)
		}
	}
	return rendered, nil
}

func parsed(content map[string]any) (*kube.Object, error) {
	data, err := json.Marshal(content)
	if err != nil {
		return nil, err
	}
	return kube.ParseObject(data)
}
