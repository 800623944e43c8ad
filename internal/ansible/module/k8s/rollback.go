package k8s

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/kube"
)

func rollbackModule() *module.Module {
	return clusterModule("kubernetes.core.k8s_rollback", (*task).rollBack, nameParams(), []module.Param{
		{Name: "label_selectors", Type: module.List},
		{Name: "field_selectors", Type: module.List},
	})
}

// histories are the kinds that keep the revisions of a workload.
var histories = map[string]string{"Deployment": "ReplicaSet", "DaemonSet": "ControllerRevision"}

func (t *task) rollBack(ctx context.Context) (*value.Dict, error) {
	if !t.Args.Has("kind") {
		return nil, errors.New("missing required arguments: kind")
	}
	resource, err := t.resolve(ctx, t.Args.Str("api_version"), t.Args.Str("kind"))
	if err != nil {
		return nil, err
	}
	if histories[resource.Kind] == "" {
		return nil, module.Failf("Cannot perform rollback on resource of kind %s", resource.Kind)
	}
	workloads, err := t.find(ctx, queryOf(resource, t.Args.Str("namespace"), t.Args.Str("name"),
		t.selector("label_selectors"), t.selector("field_selectors")))
	if err != nil {
		return nil, err
	}
	changed, results := false, &value.List{}
	for _, workload := range workloads {
		result, err := t.rollBackOne(ctx, resource.Ref(workload.Namespace, workload.Name), workload)
		if err != nil {
			return nil, err
		}
		changed = changed || result.Dig("changed") == true
		results.Items = append(results.Items, result)
	}
	return value.DictOf("changed", changed, "rollback_info", results), nil
}

func (t *task) rollBackOne(ctx context.Context, ref kube.Ref, workload *kube.Object) (*value.Dict, error) {
	revisions, err := t.revisions(ctx, ref, workload)
	if err != nil {
		return nil, err
	}
	if len(revisions) < 2 {
		t.warn(fmt.Sprintf("No rollout history found for resource %s/%s", ref.Kind, ref.Name))
		return value.DictOf("changed", false), nil
	}
	previous := revisions[len(revisions)-2]
	patch, body := kube.Patch{Ref: ref, Type: types.StrategicMergePatchType}, previous.Dig("data")
	if ref.Kind == "Deployment" {
		labels, _ := previous.Dig("spec", "template", "metadata", "labels").(*value.Dict)
		labels.Delete("pod-template-hash")
		patch.Type = types.JSONPatchType
		body = value.NewList(value.DictOf("op", "replace", "path", "/spec/template", "value",
			previous.Dig("spec", "template")))
	}
	change, err := t.patch(ctx, patch, body)
	if err != nil {
		return nil, module.Failf("Failed to patch existing object: %w", err)
	}
	after, err := decode(change.After)
	return value.DictOf("changed", change.Changed, "method", "patch", "body", body, "resources", after), err
}

// revisions returns those that a workload owns, oldest first.
func (t *task) revisions(ctx context.Context, ref kube.Ref, workload *kube.Object) ([]*value.Dict, error) {
	var fields struct {
		Spec struct{ Selector metav1.LabelSelector }
	}
	if err := json.Unmarshal(workload.JSON, &fields); err != nil {
		return nil, err
	}
	selector, err := metav1.LabelSelectorAsSelector(&fields.Spec.Selector)
	if err != nil {
		return nil, err
	}
	resource, err := t.resolve(ctx, "apps/v1", histories[ref.Kind])
	if err != nil {
		return nil, err
	}
	objects, err := t.find(ctx, kube.Query{
		Resource: resource, Namespace: ref.Namespace, LabelSelector: selector.String(),
	})
	if err != nil {
		return nil, err
	}
	var revisions []*value.Dict
	for _, object := range objects {
		revision, err := decode(object)
		if err != nil {
			return nil, err
		}
		owners, _ := value.Items(revision.Dig("metadata", "ownerReferences"))
		if slices.ContainsFunc(owners,
			func(owner value.Value) bool { return fieldOf(owner, "uid") == string(workload.UID) }) {
			revisions = append(revisions, revision)
		}
	}
	slices.SortFunc(revisions, func(a, b *value.Dict) int { return cmp.Compare(revisionNumber(a), revisionNumber(b)) })
	return revisions, nil
}

func revisionNumber(revision *value.Dict) int64 {
	if number, ok := revision.Dig("revision").(int64); ok {
		return number
	}
	// A ReplicaSet without a number counts as the oldest.
	number, _ := strconv.ParseInt(text(revision.Dig("metadata", "annotations", "deployment.kubernetes.io/revision")),
		10, 64)
	return number
}
