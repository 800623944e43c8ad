package k8s

import (
	"context"

	"k8s.io/apimachinery/pkg/types"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/kube"
)

func jsonPatchModule() *module.Module {
	return clusterModule("kubernetes.core.k8s_json_patch", (*task).jsonPatch, nameParams("kind", "name"),
		[]module.Param{
			{Name: "patch", Type: module.List, Elements: module.Dict, Required: true},
			{Name: "hidden_fields", Type: module.List},
		}, waitParams)
}

func (t *task) jsonPatch(ctx context.Context) (*value.Dict, error) {
	ref, _, err := t.named(ctx)
	if err != nil {
		return nil, err
	}
	change, err := t.patch(ctx, kube.Patch{Ref: ref, Type: types.JSONPatchType}, t.Args.Value("patch"))
	if err != nil {
		return nil, failf("Failed to patch existing object: %w", err)
	}
	result := value.DictOf("changed", change.Changed)
	return result, t.report(ctx, result, change)
}

// patch sends body as the patch, or pretends to in check mode.
func (t *task) patch(ctx context.Context, patch kube.Patch, body value.Value) (_ kube.Change, err error) {
	if patch.Body, err = encode(body); err != nil {
		return kube.Change{}, err
	}
	module.RunOf(ctx).Secrets().Wrote(patch.Kind, patch.Name, body)
	patch.DryRun = t.Check
	return t.session.Patch(ctx, patch)
}
