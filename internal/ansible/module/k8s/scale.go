package k8s

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/types"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/kube"
)

func scaleModule() *module.Module {
	return clusterModule("kubernetes.core.k8s_scale", (*task).scale, nameParams(), definitionParams, []module.Param{
		{Name: "replicas", Type: module.Int, Required: true},
		{Name: "current_replicas", Type: module.Int},
		{Name: "resource_version", Type: module.Str},
		{Name: "label_selectors", Type: module.List},
		{Name: "continue_on_error", Type: module.Bool},
		{Name: "wait", Type: module.Bool, Default: true},
		{Name: "wait_timeout", Type: module.Int, Default: int64(20)},
		{Name: "wait_sleep", Type: module.Int},
	})
}

func (t *task) scale(ctx context.Context) (*value.Dict, error) {
	if err := t.Args.Exclusive([2]string{"resource_definition", "src"}); err != nil {
		return nil, err
	}
	resource, objects, err := t.toScale(ctx)
	if err != nil {
		return nil, err
	}
	if len(objects) == 1 {
		return t.scaleOne(ctx, resource, objects[0])
	}
	results, failures := &value.List{}, &value.List{}
	summary := value.DictOf("changed", false, "results", results)
	for _, object := range objects {
		result, err := t.scaleOne(ctx, resource, object)
		switch {
		case err == nil:
			results.Items = append(results.Items, result)
			if result.Dig("changed") == true {
				summary.Set("changed", true)
			}
		case t.Args.Bool("continue_on_error") && ctx.Err() == nil:
			failures.Items = append(failures.Items, value.DictOf("error", err.Error(), "failed", true))
			summary.Set("errors", failures)
		default:
			return summary, err
		}
	}
	return summary, nil
}

func (t *task) toScale(ctx context.Context) (*kube.Resource, []*kube.Object, error) {
	definitions, err := t.definitions(ctx)
	if err != nil {
		return nil, nil, err
	}
	if len(definitions) == 0 {
		return nil, nil, errors.New("the definition names nothing to scale")
	}
	definition := definitions[0]
	resource, err := t.resolve(ctx, text(definition.Dig("apiVersion")), text(definition.Dig("kind")))
	if err != nil {
		return nil, nil, err
	}
	name := nameOf(definition)
	if name != "" {
		object, err := t.mustGet(ctx, resource.Ref(namespaceOf(definition), name))
		return resource, []*kube.Object{object}, err
	}
	objects, err := t.find(ctx, kube.Query{
		Resource: resource, Namespace: namespaceOf(definition), LabelSelector: t.selector("label_selectors"),
	})
	return resource, objects, err
}

func (t *task) scaleOne(ctx context.Context, resource *kube.Resource, object *kube.Object) (*value.Dict, error) {
	ref := resource.Ref(object.Namespace, object.Name)
	patch, field := kube.Patch{Ref: ref, Subresource: "scale", Type: types.MergePatchType}, "replicas"
	if ref.Kind == "Job" {
		patch.Subresource, field = "", "parallelism"
	}
	live, err := decode(object)
	if err != nil {
		return nil, err
	}
	current, counted := live.Dig("spec", field).(int64)
	if !counted {
		return nil, failf("Failed to retrieve the available count for %s: it has no spec.%s", ref, field)
	}
	result := value.DictOf("changed", false, "result", &value.Dict{})
	if t.Args.Bool("wait") {
		result.Set("duration", int64(0))
	}
	version := t.Args.Str("resource_version")
	switch {
	case version != "" && version != object.ResourceVersion:
		t.warn(fmt.Sprintf("expected resource version %s does not match with actual %s for %s",
			version, object.ResourceVersion, ref))
	case t.Args.Has("current_replicas") && t.Args.Int("current_replicas") != current:
		t.warn(fmt.Sprintf("current replicas %d does not match with actual %d for %s",
			t.Args.Int("current_replicas"), current, ref))
	case t.Args.Int("replicas") == current:
		result.Set("result", live)
	case patch.Subresource != "" && !resource.HasSubresource("scale"):
		return nil, failf("Cannot perform scale on resource of kind %s", ref.Kind)
	default:
		change, err := t.patch(ctx, patch, with(nil, t.Args.Int("replicas"), "spec", field))
		if err != nil {
			return nil, failf("Scale request failed: %w", err)
		}
		result.Set("changed", change.Changed)
		return result, t.report(ctx, result, change)
	}
	return result, nil
}
