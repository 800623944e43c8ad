package k8s

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/kube"
)

func infoModule() *module.Module {
	m := clusterModule("kubernetes.core.k8s_info", (*task).info, nameParams("kind"), []module.Param{
		{Name: "label_selectors", Type: module.List},
		{Name: "field_selectors", Type: module.List},
		{Name: "hidden_fields", Type: module.List},
	}, waitParams)
	m.Aliases = append(m.Aliases, "k8s_facts", "kubernetes.core.k8s_facts", "community.kubernetes.k8s_facts")
	return m
}

func (t *task) info(ctx context.Context) (*value.Dict, error) {
	apiVersion, kind := t.Args.Str("api_version"), t.Args.Str("kind")
	resource, err := t.session.Resolve(ctx, apiVersion, kind)
	if errors.Is(err, kube.ErrUnavailable) {
		module.Doubt(ctx, "an API of the cluster was unavailable")
	}
	if kube.IsNoKind(err) || errors.Is(err, kube.ErrUnavailable) {
		return value.DictOf("changed", false, "resources", &value.List{}, "api_found", false,
			"msg", fmt.Sprintf("Failed to find API for resource with apiVersion %q and kind %q", apiVersion, kind)), nil
	} else if err != nil {
		return nil, err
	}
	query := queryOf(resource, t.Args.Str("namespace"), t.Args.Str("name"), t.selector("label_selectors"),
		t.selector("field_selectors"))
	objects, err := t.find(ctx, query)
	switch {
	case apierrors.IsBadRequest(err):
		module.Doubt(ctx, "the server refused a selector")
		t.Task.Warn(err.Error())
		err = nil
	case err == nil && t.Args.Bool("wait") && !t.session.DryRun():
		objects, err = t.awaitAll(ctx, query, objects)
	}
	if err != nil {
		return nil, err
	}
	resources, err := t.showAll(objects)
	return value.DictOf("changed", false, "resources", value.NewList(resources...), "api_found", true), err
}

// awaitAll fails if the objects do not get ready in time, but not if none appears.
func (t *task) awaitAll(ctx context.Context, query kube.Query, objects []*kube.Object) ([]*kube.Object, error) {
	ready := t.readiness(query.Kind)
	if ok, err := ready(objects); ok || err != nil {
		return objects, err
	}
	objects, err := t.await(ctx, query, ready)
	timeout, timedOut := errors.AsType[*timeoutError](err)
	switch {
	case !timedOut:
		return objects, err
	case len(objects) == 0:
		module.Doubt(ctx, "the wait for an object timed out")
		return nil, nil
	}
	return nil, failf("Failed to gather information about %s(s) even after waiting for %d seconds",
		query.Kind, timeout.seconds)
}

func (t *task) showAll(objects []*kube.Object) (shown []value.Value, err error) {
	shown = make([]value.Value, len(objects))
	for i := 0; err == nil && i < len(objects); i++ {
		shown[i], err = t.shown(objects[i])
	}
	return shown, err
}

// queryOf lets a name beat the selectors, as the API does.
func queryOf(resource *kube.Resource, namespace, name, labels, fields string) kube.Query {
	if name != "" {
		return kube.Query{Resource: resource, Namespace: namespace, Name: name}
	}
	return kube.Query{Resource: resource, Namespace: namespace, LabelSelector: labels, FieldSelector: fields}
}

// find returns the object that a query names, if it exists, or those that it selects.
func (t *task) find(ctx context.Context, query kube.Query) (objects []*kube.Object, err error) {
	ref := query.Ref(query.Namespace, query.Name)
	switch {
	case query.Name == "":
		objects, err = t.session.List(ctx, query)
	case addressable(ref):
		var object *kube.Object
		object, err = t.session.Get(ctx, ref)
		if object != nil {
			objects = []*kube.Object{object}
		}
	default:
		module.Doubt(ctx, "an object was asked for without its namespace, or by a name that none can have")
	}
	if err != nil && !apierrors.IsNotFound(err) {
		return nil, failf("Failed to retrieve requested object: %w", err)
	}
	return objects, nil
}

// addressable reports whether any object could have the name.
func addressable(ref kube.Ref) bool {
	return ref.Name != "" && (ref.Namespace != "" || !ref.Namespaced) && len(rest.IsValidPathSegmentName(ref.Name)) == 0
}

func (t *task) mustGet(ctx context.Context, ref kube.Ref) (*kube.Object, error) {
	if ref.Namespaced && ref.Namespace == "" {
		return nil, failf("Namespace is required for %s.%s", ref.APIVersion, ref.Kind)
	}
	object, err := t.session.Get(ctx, ref)
	if err == nil && object == nil {
		err = &kube.RequestError{Verb: "get", Ref: ref, Err: apierrors.NewNotFound(ref.GroupResource(), ref.Name)}
	}
	if err != nil {
		return nil, failf("Failed to retrieve requested object: %w", err)
	}
	return object, nil
}
