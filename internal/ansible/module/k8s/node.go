package k8s

import (
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/kube"
)

var nodeParams = []module.Param{{Name: "name", Type: module.Str, Required: true}}

// node returns the Node that the task names.
func (t *task) node(ctx context.Context) (kube.Ref, *value.Dict, error) {
	resource, err := t.resolve(ctx, "v1", "Node")
	if err != nil {
		return kube.Ref{}, nil, err
	}
	ref := resource.Ref("", t.Args.Str("name"))
	object, err := t.mustGet(ctx, ref)
	if err != nil {
		return ref, nil, err
	}
	node, err := decode(object)
	return ref, node, err
}

func taintModule() *module.Module {
	return clusterModule("kubernetes.core.k8s_taint", (*task).taint, nodeParams, []module.Param{
		{Name: "state", Type: module.Str, Default: "present", Choices: []string{"present", "absent"}},
		{Name: "taints", Type: module.List, Elements: module.Dict, Required: true},
		{Name: "replace", Type: module.Bool},
	})
}

// taint tries again if the Node changed meanwhile, since a patch replaces the whole list and controllers edit it too.
func (t *task) taint(ctx context.Context) (result *value.Dict, err error) {
	const attempts = 5
	for _, taint := range t.Args.List("taints") {
		if fieldOf(taint, "key") == "" {
			return nil, errors.New("each of taints must be a dictionary with a key")
		}
	}
	for range attempts {
		if result, err = t.taintOnce(ctx); !apierrors.IsConflict(err) {
			break
		}
		t.session.Distrust()
	}
	return result, err
}

func (t *task) taintOnce(ctx context.Context) (*value.Dict, error) {
	ref, node, err := t.node(ctx)
	if err != nil {
		return nil, err
	}
	present, _ := value.Items(node.Dig("spec", "taints"))
	wanted, differs := t.wantedTaints(present)
	if !differs {
		return value.DictOf("changed", false, "result", node), nil
	}
	body := value.DictOf("metadata", value.DictOf("resourceVersion", node.Dig("metadata", "resourceVersion")),
		"spec", value.DictOf("taints", value.NewList(wanted...)))
	change, err := t.patch(ctx, kube.Patch{Ref: ref, Type: types.MergePatchType}, body)
	if err != nil {
		return nil, module.Failf("Failed to patch node due to: %w", err)
	}
	node, err = decode(change.After)
	return value.DictOf("changed", true, "result", node), err
}

func (t *task) wantedTaints(present []value.Value) (wanted []value.Value, differs bool) {
	given := t.Args.List("taints")
	others := slices.DeleteFunc(slices.Clone(present), func(taint value.Value) bool {
		return slices.ContainsFunc(given, func(named value.Value) bool { return namesTaint(named, taint) })
	})
	if t.Args.Str("state") == "absent" {
		return others, len(others) < len(present)
	}
	var added, updated bool
	for _, named := range given {
		i := slices.IndexFunc(present, func(taint value.Value) bool { return namesTaint(named, taint) })
		added = added || i < 0
		updated = updated || i >= 0 && fieldOf(named, "value") != fieldOf(present[i], "value")
	}
	// As in the collection, replace drops the other taints only when there is one to add.
	if added && t.Args.Bool("replace") {
		return given, true
	}
	return append(others, given...), added || updated
}

// namesTaint reports whether a taint of the task means one of the Node. Without an effect it means any of that key.
func namesTaint(named, taint value.Value) bool {
	effect := fieldOf(named, "effect")
	return fieldOf(named, "key") == fieldOf(taint, "key") && (effect == "" || effect == fieldOf(taint, "effect"))
}

// fieldOf returns a scalar of a dict as a string.
func fieldOf(dict value.Value, name string) string {
	fields, _ := dict.(*value.Dict)
	return text(fields.Dig(name))
}
