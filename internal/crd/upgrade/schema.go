package upgrade

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/reeve/reeve/internal/crd/definition"
)

const (
	preserve    = "x-kubernetes-preserve-unknown-fields"
	intOrString = "x-kubernetes-int-or-string"
	embedded    = "x-kubernetes-embedded-resource"
)

var (
	keywords = definition.Keys[v1.JSONSchemaProps]()
	types    = []string{"object", "array", "string", "integer", "number", "boolean"}
	// typeAliases are names that v1beta1 let through in place of a type.
	typeAliases = map[string]string{
		"int": "integer", "int32": "integer", "int64": "integer", "float": "number", "double": "number",
		"bool": "boolean", "str": "string", "list": "array", "map": "object", "dict": "object",
	}
	unsupported = []string{
		"id", "$schema", "$ref", "definitions", "dependencies", "patternProperties", "additionalItems",
	}
)

func (u *upgrader) schema(version map[string]any, keepUnknown bool) {
	root := mapping(mapping(version, "schema"), "openAPIV3Schema")
	if len(root) == 0 {
		root["type"], root[preserve] = "object", true
		u.notef("gave version %v an open schema, which takes any field: v1 requires a schema", version["name"])
		return
	}
	if u.legacy || keepUnknown {
		if root["type"] == nil {
			root["type"] = "object"
			u.notef("gave the resource the type object")
		}
		mender{u, keepUnknown}.node(root, "")
	}
}

// mender makes a schema structural.
type mender struct {
	*upgrader
	// keepUnknown is set when the old server pruned nothing.
	keepUnknown bool
}

func label(path string) string { return cmp.Or(strings.TrimPrefix(path, "."), "the resource") }

func (m mender) node(schema map[string]any, path string) {
	m.keywords(schema, path)
	m.junctors(schema, path)
	closed := m.additionalProperties(schema, path)
	m.typeOf(schema, path)
	if m.keepUnknown && !closed && schema["type"] == "object" && schema["additionalProperties"] == nil &&
		schema[preserve] != true {
		schema[preserve] = true
		m.notef("marked each object with %s, as v1 would otherwise drop undeclared fields", preserve)
	}
	properties, _ := schema["properties"].(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		child := mapping(properties, name)
		if path == "" || schema[embedded] == true {
			if m.builtIn(child, name, path) {
				continue
			}
		}
		m.node(child, path+definition.Selector(name))
	}
	for _, key := range []string{"items", "additionalProperties"} {
		if element, ok := schema[key].(map[string]any); ok {
			m.node(element, path+"[*]")
		}
	}
}

func (m mender) keywords(schema map[string]any, path string) {
	m.dropUnknown(schema, "the schema of "+label(path), keywords)
	for _, key := range slices.Sorted(maps.Keys(schema)) {
		_, isList := schema[key].([]any)
		if slices.Contains(unsupported, key) || key == "uniqueItems" && schema[key] == true ||
			key == preserve && schema[key] != true || key == "items" && isList {
			delete(schema, key)
			m.notef("removed %s from %s: v1 does not allow it, so it is no longer checked", key, label(path))
		}
	}
}

// additionalProperties removes the forms that v1 refuses or reads differently,
// and reports whether the author wanted no undeclared fields.
func (m mender) additionalProperties(schema map[string]any, path string) (closed bool) {
	extra := schema["additionalProperties"]
	switch {
	case extra == nil:
	case extra == false && (schema["properties"] != nil || path == ""):
		delete(schema, "additionalProperties")
		m.notef("removed additionalProperties: false from %s: the server drops undeclared fields there instead",
			label(path))
		return true
	case extra == true && (m.keepUnknown || path == ""), extra != true && (schema["properties"] != nil || path == ""):
		delete(schema, "additionalProperties")
		schema["type"], schema[preserve] = "object", true
		m.notef("replaced additionalProperties of %s by %s", label(path), preserve)
	}
	return false
}

func (m mender) typeOf(schema map[string]any, path string) {
	written, _ := schema["type"].(string)
	name := strings.ToLower(written)
	name = cmp.Or(typeAliases[name], name)
	switch {
	case slices.Contains(types, name):
	case written == "" && (schema[intOrString] == true || schema[preserve] == true):
		return
	case schema["properties"] != nil, schema["additionalProperties"] != nil, schema[embedded] == true:
		name = "object"
	case schema["items"] != nil:
		name = "array"
	default:
		delete(schema, "type")
		schema[preserve], schema["nullable"] = true, true
		m.notef("let %s take any value, as it has no type", label(path))
		return
	}
	if name != written {
		schema["type"] = name
		m.notef("gave %s the type %s", label(path), name)
	}
	if name == "array" && schema["items"] == nil {
		schema["items"] = map[string]any{}
	}
}

// builtIn mends the fields that every resource has, and reports whether it has dealt with this one.
func (m mender) builtIn(schema map[string]any, name, parent string) bool {
	want := map[string]string{"apiVersion": "string", "kind": "string", "metadata": "object"}[name]
	if want != "" && schema["type"] != want {
		schema["type"] = want
		m.notef("gave %s the type %s", label(parent+"."+name), want)
	}
	if name != "metadata" || parent != "" {
		return false
	}
	properties, _ := schema["properties"].(map[string]any)
	before := len(schema) + len(properties)
	maps.DeleteFunc(properties, func(key string, _ any) bool { return key != "name" && key != "generateName" })
	maps.DeleteFunc(schema, func(key string, _ any) bool {
		return key != "type" && (key != "properties" || len(properties) == 0)
	})
	if len(schema)+len(properties) < before {
		m.notef("reduced the schema of metadata to name and generateName: v1 allows no more")
	}
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		child := mapping(properties, key)
		child["type"] = "string"
		m.node(child, ".metadata."+key)
	}
	return true
}
