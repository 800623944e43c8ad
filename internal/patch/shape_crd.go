package patch

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/reeve/reeve/internal/manifest"
)

// crdShape returns the shape that a v1 or v1beta1 CRD gives a kind, or nil if it gives none.
func crdShape(content Object, kind ID) *shape {
	crd := manifest.Object{Content: content}
	group, version := kind.GroupVersion()
	if crd.Text("spec", "group") != group || crd.Text("spec", "names", "kind") != kind.Kind {
		return nil
	}
	schema := crd.Get("spec", "validation", "openAPIV3Schema")
	versions, _ := crd.Get("spec", "versions").([]any)
	for i := range versions {
		at := strconv.Itoa(i)
		own := crd.Get("spec", "versions", at, "schema", "openAPIV3Schema")
		if own != nil && crd.Text("spec", "versions", at, "name") == version {
			schema = own
		}
	}
	prunes := !strings.HasSuffix(crd.APIVersion(), "/v1beta1") || crd.Get("spec", "preserveUnknownFields") == false
	root := openAPIShape(schema, prunes)
	if !root.is(mapping) {
		return nil
	}
	return resourceShape(root)
}

func openAPIShape(value any, prunes bool) *shape {
	schema, _ := value.(map[string]any)
	switch schema["type"] {
	case "object":
		return openAPIMapping(schema, prunes)
	case "array":
		return openAPIList(schema, prunes)
	case "string":
		return &shape{form: text}
	case "integer":
		return &shape{form: integer}
	case "number":
		return &shape{form: number}
	case "boolean":
		return &shape{form: boolean}
	}
	return nil
}

func openAPIMapping(schema map[string]any, prunes bool) *shape {
	others := schema["additionalProperties"]
	s := &shape{
		form: mapping, fields: map[string]*shape{}, element: openAPIShape(others, prunes),
		open: !prunes || schema["x-kubernetes-preserve-unknown-fields"] == true || others != nil && others != false,
	}
	properties, _ := schema["properties"].(map[string]any)
	for name, property := range properties {
		s.fields[name] = openAPIShape(property, prunes)
	}
	choices, _ := schema["oneOf"].([]any)
	for _, choice := range choices {
		fields, _ := choice.(map[string]any)
		required, _ := fields["required"].([]any)
		if len(required) != 1 || len(fields) != 1 {
			s.exclusive = nil
			break
		}
		s.exclusive = append(s.exclusive, fmt.Sprint(required[0]))
	}
	if schema["x-kubernetes-embedded-resource"] == true {
		return resourceShape(s)
	}
	return s
}

func openAPIList(schema map[string]any, prunes bool) *shape {
	s := &shape{
		form: list, element: openAPIShape(schema["items"], prunes), set: schema["x-kubernetes-list-type"] == "set",
		defaults: map[string]any{},
	}
	if s.element.is(mapping) && schema["x-kubernetes-preserve-unknown-fields"] == true {
		s.element.open = true
	}
	keys, _ := schema["x-kubernetes-list-map-keys"].([]any)
	for _, key := range keys {
		if name, ok := key.(string); ok {
			s.keys = append(s.keys, name)
			s.defaults[name] = manifest.Object{Content: schema}.Get("items", "properties", name, "default")
		}
	}
	return s
}
