package kustomize

import (
	"fmt"

	"github.com/reeve/reeve/internal/ansible/jinja"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/patch"
)

// applyValues applies values mappings to a list of objects.
//
// The values may come from a custom resource, whose author must not be able to
// turn the operator's objects into others. So unless rename is true they may
// not change an apiVersion, kind, name or namespace.
func applyValues(c *jinja.Call) (value.Value, error) {
	items, ok := value.Items(c.Input)
	if !ok {
		return nil, fmt.Errorf("the input must be a list of objects, not %s: from_yaml_all makes one from text",
			value.TypeName(c.Input))
	}
	layers := value.NewList(append([]value.Value{c.Arg("values")}, c.Rest...)...)
	if _, err := value.Inspect(value.NewList(c.Input, layers)); err != nil {
		return nil, err
	}
	originals, objects, err := objectsOf(items)
	if err != nil {
		return nil, err
	}
	edits, err := editsOf(layers)
	if err != nil {
		return nil, err
	}
	patcher := patch.Patcher{KeepIdentity: !c.Bool("rename")}
	if task, ok := c.State().(interface{ Warn(string) }); ok {
		patcher.Warn = task.Warn
	}
	results, err := patcher.Results(objects, edits)
	patched := value.NewList()
	for i, result := range results {
		if result != nil {
			patched.Items = append(patched.Items, fromPlain(result, originals[i]))
		}
	}
	return patched, err
}

// objectsOf passes over None, which is what an empty YAML document gives.
func objectsOf(items []value.Value) (originals []value.Value, objects []patch.Object, err error) {
	for i, item := range items {
		if item == nil {
			continue
		}
		converted, err := toPlain(item)
		if err != nil {
			return nil, nil, err
		}
		object, _ := converted.(patch.Object)
		if patch.IDOf(object).Kind == "" {
			return nil, nil, fmt.Errorf("item %d of the input is not an object with a kind", i)
		}
		originals, objects = append(originals, item), append(objects, object)
	}
	return originals, objects, nil
}

// editsOf reads a values mapping, None, or a list of those, in order.
func editsOf(values value.Value) ([]patch.Edit, error) {
	var edits []patch.Edit
	if layers, ok := value.Items(values); ok || values == nil {
		for _, layer := range layers {
			more, err := editsOf(layer)
			if err != nil {
				return nil, err
			}
			edits = append(edits, more...)
		}
		return edits, nil
	}
	mapping, ok := values.(*value.Dict)
	if !ok {
		return nil, fmt.Errorf("values must be a mapping from Kind/name to changes, not %s", value.TypeName(values))
	}
	for key, item := range mapping.All() {
		merge, err := toPlain(item)
		if err != nil {
			return nil, err
		}
		edit, err := patch.Value("values", value.Str(key), merge)
		if err != nil {
			return nil, err
		}
		edits = append(edits, edit)
	}
	return edits, nil
}
