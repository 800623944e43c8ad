package admission

import (
	"strconv"

	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
)

// defaultTree is the part of a schema that leads to defaults. It serves only to
// report them: the server's code applies them and does not say where.
type defaultTree struct {
	hasDefault, nullable bool
	properties           map[string]*defaultTree
	// elements describes a list's items, or a map's values.
	elements *defaultTree
}

// newDefaultTree returns nil for a schema without defaults.
func newDefaultTree(schema *structuralschema.Structural) *defaultTree {
	if schema == nil {
		return nil
	}
	tree := &defaultTree{
		hasDefault: schema.Default.Object != nil,
		nullable:   schema.Nullable,
		properties: map[string]*defaultTree{},
		elements:   newDefaultTree(elementsOf(schema)),
	}
	for name, property := range schema.Properties {
		below := newDefaultTree(&property)
		if below != nil {
			tree.properties[name] = below
		}
	}
	if !tree.hasDefault && tree.elements == nil && len(tree.properties) == 0 {
		return nil
	}
	return tree
}

func elementsOf(schema *structuralschema.Structural) *structuralschema.Structural {
	if schema.AdditionalProperties != nil {
		return schema.AdditionalProperties.Structural
	}
	return schema.Items
}

// missing returns the fields of the object that defaulting will fill.
func (t *defaultTree) missing(object map[string]any) []string {
	var fields []string
	t.walk(object, true, make([]byte, 0, 128), &fields)
	return fields
}

func (t *defaultTree) walk(value any, present bool, path []byte, fields *[]string) {
	if t == nil {
		return
	}
	switch typed := value.(type) {
	case nil:
		if t.hasDefault && (!present || !t.nullable) {
			*fields = append(*fields, string(path[1:]))
		}
	case map[string]any:
		for name, property := range t.properties {
			item, found := typed[name]
			property.walk(item, found, append(append(path, '.'), name...), fields)
		}
		if t.elements != nil {
			for name, item := range typed {
				t.elements.walk(item, true, append(append(path, '.'), name...), fields)
			}
		}
	case []any:
		for i, item := range typed {
			t.elements.walk(item, true, append(strconv.AppendInt(append(path, '['), int64(i), 10), ']'), fields)
		}
	}
}
