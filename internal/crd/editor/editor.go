// Package editor turns a CRD into JSON Schemas, with which an editor completes and checks its resources.
package editor

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	v1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/reeve/reeve/internal/crd/definition"
)

// File is the schema of one version.
type File struct {
	// Path is GROUP/kind_version.json, as in the public catalogues.
	Path string
	Text []byte
}

// Files returns a schema in draft 7 for each served version. It refuses no resource that the server would take with
// strict validation. It may take one that the server refuses, since JSON Schema has no CEL.
func Files(crd *definition.Definition) ([]File, error) {
	var files []File
	for _, root := range crd.Roots() {
		group, kind, version := crd.Spec.Group, crd.Spec.Names.Kind, root.Version.Name
		for _, name := range []string{group, strings.ToLower(kind), version} {
			if len(validation.IsDNS1123Subdomain(name)) > 0 {
				return nil, crd.Source.Errorf("spec", "%q is not a valid name for a group, a kind or a version", name)
			}
		}
		if !root.Version.Served {
			continue
		}
		schema := convert(root)
		schema["$schema"], schema["title"] = "http://json-schema.org/draft-07/schema#", kind
		properties := schema["properties"].(object)
		properties["apiVersion"] = object{"type": "string", "enum": []string{group + "/" + version}}
		properties["kind"] = object{"type": "string", "enum": []string{kind}}
		text, err := json.MarshalIndent(schema, "", "  ")
		if err != nil {
			return nil, err
		}
		path := filepath.Join(group, fmt.Sprintf("%s_%s.json", strings.ToLower(kind), version))
		files = append(files, File{Path: path, Text: append(text, '\n')})
	}
	return files, nil
}

type object = map[string]any

func convert(node *definition.Node) object {
	schema := keywords(*node.JSONSchemaProps)
	if node.XIntOrString {
		schema["type"] = []string{"integer", "string"}
	}
	if node.Nullable || node.Role == definition.Property && (!node.IsRequired() || node.Default != nil) {
		allowNull(schema) // The server drops such a null, or puts the default in its place.
	}
	element := node.Element()
	if element != nil && element.Role == definition.Item {
		schema["items"] = convert(element)
	} else if element != nil {
		schema["additionalProperties"] = convert(element)
	} else if node.Type == "object" && !node.IsOpen() && node.AdditionalProperties == nil {
		schema["additionalProperties"] = false
	}
	properties := object{}
	for _, name := range node.PropertyNames() {
		properties[name] = convert(node.Property(name))
	}
	required := slices.DeleteFunc(slices.Clone(node.Required), func(name string) bool {
		return node.Properties[name].Default != nil
	})
	if node.Role == definition.Root || node.XEmbeddedResource {
		properties["apiVersion"], properties["kind"] = object{"type": "string"}, object{"type": "string"}
		properties["metadata"] = metadata()
		required = slices.Compact(slices.Sorted(slices.Values(append(required, "apiVersion", "kind"))))
	}
	if len(properties) > 0 {
		schema["properties"] = properties
	}
	delete(schema, "required")
	if len(required) > 0 {
		schema["required"] = required
	}
	if hasDefaults(node) { // A choice between fields may be settled by a default, which an editor does not see.
		for _, keyword := range []string{"allOf", "anyOf", "oneOf", "not", "minProperties"} {
			delete(schema, keyword)
		}
	}
	return schema
}

func hasDefaults(node *definition.Node) bool {
	return slices.ContainsFunc(node.Children(), func(child *definition.Node) bool { return child.Default != nil })
}

// keywords returns a schema without what is below it.
func keywords(props v1.JSONSchemaProps) object {
	props.Properties, props.Items, props.AdditionalProperties = nil, nil, nil
	text, _ := json.Marshal(props) // It was decoded from JSON.
	var schema object
	decoder := json.NewDecoder(strings.NewReader(string(text)))
	decoder.UseNumber()
	_ = decoder.Decode(&schema)
	toDraft7(schema)
	return schema
}

// toDraft7 changes what OpenAPI 3.0 says in another way, also in the schemas of allOf and its kin.
func toDraft7(schema object) {
	for bound, exclusive := range map[string]string{"minimum": "exclusiveMinimum", "maximum": "exclusiveMaximum"} {
		if schema[exclusive] == true && schema[bound] != nil {
			schema[exclusive] = schema[bound]
			delete(schema, bound)
		} else {
			delete(schema, exclusive)
		}
	}
	// Kubernetes means something else by some formats, such as duration.
	delete(schema, "format")
	delete(schema, "nullable")
	below := []any{schema["not"], schema["items"]}
	for _, keyword := range []string{"allOf", "anyOf", "oneOf"} {
		members, _ := schema[keyword].([]any)
		below = append(below, members...)
	}
	properties, _ := schema["properties"].(object)
	for _, property := range properties {
		below = append(below, property)
	}
	for _, member := range below {
		if member, ok := member.(object); ok {
			toDraft7(member)
		}
	}
}

func allowNull(schema object) {
	switch types := schema["type"].(type) {
	case string:
		schema["type"] = []string{types, "null"}
	case []string:
		schema["type"] = append(types, "null")
		delete(schema, "anyOf") // Beside int-or-string it only repeats the types.
	}
	if values, ok := schema["enum"].([]any); ok && !slices.Contains(values, nil) {
		schema["enum"] = append(values, nil)
	}
}

func metadata() object {
	text := object{"type": "string"}
	texts := object{"type": []string{"object", "null"}, "additionalProperties": text}
	return object{"type": "object", "properties": object{
		"name": text, "generateName": text, "namespace": text, "labels": texts, "annotations": texts,
	}}
}
