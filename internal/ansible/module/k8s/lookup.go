package k8s

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/value"
)

// lookup ignores keywords that it does not know, as kubernetes.core's does.
func lookup(ctx context.Context, call *module.LookupCall) ([]value.Value, error) {
	t := &task{Call: &module.Call{Args: module.Args{Dict: call.Options}, Task: call.Task}}
	session, release, err := connect(ctx, t.Call)
	if err != nil {
		return nil, err
	}
	defer release()
	t.session = session

	var found value.Value
	about := text(t.Args.Value("cluster_info"))
	switch about {
	case "":
		return t.lookUpObjects(ctx)
	case "version":
		found, err = t.serverVersion(ctx)
	case "api_groups":
		found, err = t.apiGroups(ctx)
	default:
		err = fmt.Errorf("cluster_info is version or api_groups, not %q", about)
	}
	return []value.Value{found}, err
}

func (t *task) lookUpObjects(ctx context.Context) ([]value.Value, error) {
	var definition *value.Dict
	if t.Args.Has("resource_definition") || t.Args.Has("src") {
		definitions, err := t.definitions(ctx)
		if err != nil {
			return nil, err
		}
		if len(definitions) > 0 {
			definition = definitions[0]
		}
	}
	option := func(name string) string { return text(t.Args.Value(name)) }
	kind := cmp.Or(text(definition.Dig("kind")), option("kind"))
	if kind == "" {
		return nil, errors.New("no Kind specified: give kind, resource_definition or src")
	}
	resource, err := t.resolve(ctx, cmp.Or(text(definition.Dig("apiVersion")), option("api_version"), "v1"), kind)
	if err != nil {
		return nil, err
	}
	objects, err := t.find(ctx, queryOf(resource, cmp.Or(namespaceOf(definition), option("namespace")),
		cmp.Or(nameOf(definition), option("resource_name")), option("label_selector"), option("field_selector")))
	if err != nil {
		return nil, err
	}
	return t.showAll(objects)
}
