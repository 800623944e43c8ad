package upgrade

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
)

var junctorKeys = []string{"allOf", "anyOf", "oneOf", "not"}

// junctors moves what says which fields and types exist out of allOf, anyOf,
// oneOf and not, where a structural schema may only constrain values.
func (m mender) junctors(schema map[string]any, path string) {
	for _, key := range junctorKeys {
		if schema[key] == nil {
			continue
		}
		if key != "allOf" && isIntOrString(schema[key]) && schema["type"] == nil {
			if schema[intOrString] != true {
				delete(schema, key)
				schema[intOrString] = true
				m.notef("replaced the %s of %s by %s", key, label(path), intOrString)
			}
			continue
		}
		if schema[intOrString] == true {
			continue
		}
		lifted := runtime.DeepCopyJSON(schema)
		switch {
		case !liftAll(lifted[key], lifted, key != "not"):
			delete(schema, key)
			m.notef("removed the %s of %s, which v1 cannot express, so it is no longer checked", key, label(path))
		case !reflect.DeepEqual(lifted, schema):
			maps.Copy(schema, lifted)
			m.notef("moved types and descriptions out of the %s of %s", key, label(path))
		}
	}
}

func branches(junctor any) []map[string]any {
	list, ok := junctor.([]any)
	if !ok {
		list = []any{junctor}
	}
	var all []map[string]any
	for _, entry := range list {
		if branch, ok := entry.(map[string]any); ok {
			all = append(all, branch)
		}
	}
	return all
}

func isIntOrString(junctor any) bool {
	integer, text := map[string]any{"type": "integer"}, map[string]any{"type": "string"}
	return reflect.DeepEqual(junctor, []any{integer, text}) || reflect.DeepEqual(junctor, []any{text, integer})
}

func liftAll(junctor any, outer map[string]any, mayType bool) bool {
	return !slices.ContainsFunc(branches(junctor), func(branch map[string]any) bool {
		return !lift(branch, outer, mayType)
	})
}

// lift declares in outer what a branch mentions, and leaves the branch its
// constraints alone. It fails where the branch's meaning rests on a type of its own.
func lift(branch, outer map[string]any, mayType bool) bool {
	if name, typed := branch["type"]; typed {
		if outer["type"] == nil && mayType {
			outer["type"] = name
		}
		if !reflect.DeepEqual(outer["type"], name) {
			return false
		}
	}
	if branch["additionalProperties"] != nil {
		return false
	}
	maps.DeleteFunc(branch, func(key string, _ any) bool {
		return slices.Contains([]string{"type", "title", "description", "default", "nullable"}, key) ||
			strings.HasPrefix(key, "x-")
	})
	properties, _ := branch["properties"].(map[string]any)
	for name := range properties {
		if !lift(mapping(properties, name), mapping(mapping(outer, "properties"), name), mayType) {
			return false
		}
	}
	if items, ok := branch["items"].(map[string]any); ok && !lift(items, mapping(outer, "items"), mayType) {
		return false
	}
	return !slices.ContainsFunc(junctorKeys, func(key string) bool {
		return !liftAll(branch[key], outer, mayType && key != "not")
	})
}
