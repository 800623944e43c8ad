package k8s

import (
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/kube"
)

func (t *task) deletesAll() bool {
	return t.Args.Bool("delete_all") && t.Args.Str("state") == "absent" &&
		!t.Args.Has("name") && !t.Args.Has("resource_definition") && !t.Args.Has("src") && !t.Args.Has("template")
}

// allOfKind returns a definition for each object that delete_all means.
func (t *task) allOfKind(ctx context.Context) ([]*value.Dict, error) {
	resource, err := t.resolve(ctx, t.Args.Str("api_version"), t.Args.Str("kind"))
	if err != nil {
		return nil, err
	}
	objects, err := t.find(ctx, kube.Query{
		Resource: resource, Namespace: t.Args.Str("namespace"), LabelSelector: t.selector("label_selectors"),
	})
	definitions := make([]*value.Dict, len(objects))
	for i, object := range objects {
		definitions[i] = value.DictOf("apiVersion", resource.APIVersion, "kind", resource.Kind,
			"metadata", value.DictOf("name", object.Name, "namespace", object.Namespace))
	}
	return definitions, err
}

// remove deletes the object named, or else those that label_selectors matches.
func (t *task) remove(ctx context.Context, ref kube.Ref) (*value.Dict, error) {
	options := t.deleteOptions()
	query := kube.Query{Resource: ref.Resource, Namespace: ref.Namespace, Name: ref.Name}
	if ref.Name == "" {
		query.LabelSelector = t.selector("label_selectors")
	}
	targets, err := t.targets(ctx, query)
	if err != nil {
		return nil, err
	}
	var receipts []value.Value
	deleted := map[types.UID]bool{}
	for _, target := range targets {
		change, err := t.session.Delete(ctx, target, options)
		if err != nil {
			return nil, failf("Failed to delete object: %w", err)
		}
		if change.Changed {
			deleted[change.Before.UID] = true
			receipts = append(receipts, t.withoutHidden(receipt(change)))
		}
	}
	result := value.DictOf("changed", receipts != nil, "result", &value.Dict{}, "method", "delete")
	if receipts != nil && ref.Name == "" {
		result.Set("result", value.NewList(receipts...))
	} else if receipts != nil {
		result.Set("result", receipts[0])
	}
	if t.Args.Bool("wait") && !t.dry() {
		err = t.awaitGone(ctx, result, query, deleted)
	}
	return result, err
}

func (t *task) targets(ctx context.Context, query kube.Query) (refs []kube.Ref, err error) {
	ref := query.Ref(query.Namespace, query.Name)
	if addressable(ref) {
		return []kube.Ref{ref}, nil
	}
	if query.LabelSelector == "" {
		return nil, nil
	}
	objects, err := t.find(ctx, query)
	for _, object := range objects {
		refs = append(refs, query.Ref(object.Namespace, object.Name))
	}
	return refs, err
}

// awaitGone goes by UID, since a controller may put a new object under the same name.
func (t *task) awaitGone(ctx context.Context, result *value.Dict, query kube.Query, deleted map[types.UID]bool) error {
	result.Set("duration", int64(0))
	if len(deleted) == 0 {
		return nil
	}
	start := time.Now()
	_, err := t.await(ctx, query, func(objects []*kube.Object) (bool, error) {
		return !slices.ContainsFunc(objects, func(object *kube.Object) bool { return deleted[object.UID] }), nil
	})
	result.Set("duration", secondsSince(start))
	return err
}

// receipt is the Status with which the server confirms a deletion.
func receipt(change kube.Change) *value.Dict {
	details := value.DictOf("name", change.Name, "kind", change.Resource.Resource, "uid", string(change.Before.UID))
	if change.Group != "" {
		details.Set("group", change.Group)
	}
	return value.DictOf("kind", "Status", "apiVersion", "v1", "metadata", &value.Dict{},
		"status", "Success", "details", details)
}

var (
	deleteParams = []module.Param{
		{Name: "propagationPolicy", Type: module.Str, Choices: []string{"Foreground", "Background", "Orphan"}},
		{Name: "gracePeriodSeconds", Type: module.Int},
		{Name: "preconditions", Type: module.Dict, Options: preconditionParams},
	}
	preconditionParams = []module.Param{{Name: "resourceVersion", Type: module.Str}, {Name: "uid", Type: module.Str}}
)

func (t *task) deleteOptions() (options metav1.DeleteOptions) {
	given := t.Args.Options("delete_options")
	if t.Check {
		options.DryRun = []string{metav1.DryRunAll}
	}
	if given.Has("propagationPolicy") {
		options.PropagationPolicy = new(metav1.DeletionPropagation(given.Str("propagationPolicy")))
	}
	if given.Has("gracePeriodSeconds") {
		options.GracePeriodSeconds = new(given.Int("gracePeriodSeconds"))
	}
	conditions := given.Options("preconditions")
	if conditions.Len() > 0 {
		options.Preconditions = &metav1.Preconditions{}
	}
	if conditions.Has("uid") {
		options.Preconditions.UID = new(types.UID(conditions.Str("uid")))
	}
	if conditions.Has("resourceVersion") {
		options.Preconditions.ResourceVersion = new(conditions.Str("resourceVersion"))
	}
	return options
}
