package symbolic

import (
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// Field is a part of a resource, as its schema and the samples describe it.
type Field struct {
	// Path is such as spec.users[].name.
	Path string
	// schema is nil where anything is allowed.
	schema  *v1.JSONSchemaProps
	samples []any
	// rename, if set, gives the name that a role sees for a key.
	rename func(string) string
	// children are by the last step of their paths, and named by what a role calls them.
	children, named map[string]*Field
}

// NewField returns a field. The schema and rename may be nil.
func NewField(path string, schema *v1.JSONSchemaProps, samples []any, rename func(string) string) *Field {
	return &Field{Path: path, schema: schema, samples: samples, rename: rename, children: map[string]*Field{}}
}

// mostSteps ends the paths that a recursive role makes below a field that has no schema.
const mostSteps = 24

func (f *Field) below(step string, schema *v1.JSONSchemaProps, samples []any) *Field {
	if strings.Count(f.Path, ".")+strings.Count(f.Path, "[") > mostSteps {
		return f
	}
	if f.children[step] == nil {
		f.children[step] = NewField(f.Path+step, schema, samples, f.rename)
	}
	return f.children[step]
}

// Keys returns those that the schema or a sample names, as a resource spells them.
func (f *Field) Keys() []string {
	var keys []string
	if f.schema != nil {
		keys = slices.Collect(maps.Keys(f.schema.Properties))
	}
	for _, sample := range f.samples {
		if entries, ok := sample.(map[string]any); ok && f.Open() {
			keys = slices.AppendSeq(keys, maps.Keys(entries))
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// Open reports whether the field keeps keys that its schema does not name.
func (f *Field) Open() bool {
	s := f.schema
	return s == nil || s.XPreserveUnknownFields != nil && *s.XPreserveUnknownFields || s.AdditionalProperties != nil
}

// Described reports whether the schema or a sample has the field.
func (f *Field) Described() bool { return f.schema != nil || f.samples != nil }

// Always reports whether the schema requires the child that a role sees under a name, or gives it a default.
func (f *Field) Always(name string) bool {
	if f.schema == nil {
		return false
	}
	return slices.ContainsFunc(f.Keys(), func(key string) bool {
		always := slices.Contains(f.schema.Required, key) || f.schema.Properties[key].Default != nil
		return always && f.Seen(key) == name
	})
}

// Closed reports whether the field is an object that keeps only the keys which its schema names.
func (f *Field) Closed() bool { return !f.Open() && f.isObject() }

// Seen returns the name under which a role sees a key of the field.
func (f *Field) Seen(key string) string {
	if f.rename == nil {
		return key
	}
	return f.rename(key)
}

// Named returns the child that a role sees under a name, if the schema or a sample has it.
func (f *Field) Named(name string) *Field {
	if f.named == nil {
		f.named = map[string]*Field{}
		for _, key := range f.Keys() {
			f.named[f.Seen(key)] = f.Written(key)
		}
	}
	return f.named[name]
}

// Child is [Field.Named], and also any name that an open field may have.
func (f *Field) Child(name string) *Field {
	child := f.Named(name)
	if child != nil || f.Seen(name) != name {
		return child
	}
	return f.Written(name)
}

// Written returns the child with a key as a resource spells it, or nil if the schema drops that key.
func (f *Field) Written(key string) *Field {
	var samples []any
	for _, sample := range f.samples {
		if entries, ok := sample.(map[string]any); ok && entries[key] != nil {
			samples = append(samples, entries[key])
		}
	}
	if f.schema != nil {
		if property, ok := f.schema.Properties[key]; ok {
			return f.below("."+key, &property, samples)
		}
	}
	if !f.Open() {
		return nil
	}
	return f.below("."+key, f.extra(), samples)
}

func (f *Field) extra() *v1.JSONSchemaProps {
	if f.schema == nil || f.schema.AdditionalProperties == nil {
		return nil
	}
	return f.schema.AdditionalProperties.Schema
}

// Item returns any item of a list, or any value of a map. A scalar is its own item.
func (f *Field) Item() *Field {
	var samples []any
	for _, sample := range f.samples {
		if items, ok := sample.([]any); ok {
			samples = append(samples, items...)
		}
	}
	switch {
	case f.schema != nil && f.schema.Items != nil:
		return f.below("[]", f.schema.Items.Schema, samples)
	case f.Open():
		return f.below("[]", f.extra(), samples)
	case f.isObject():
		return nil
	}
	return f
}

// Key returns any key of a map, or nil if the schema chooses the keys.
func (f *Field) Key() *Field {
	if !f.Open() || f.Path == "metadata.labels" || f.Path == "metadata.annotations" {
		return nil
	}
	return f.below("[key]", &v1.JSONSchemaProps{Type: "string"}, nil)
}

func hasType[T any](f *Field, name string) bool {
	if f.schema != nil && f.schema.Type != "" {
		return f.schema.Type == name
	}
	return slices.ContainsFunc(f.samples, func(sample any) bool { _, ok := sample.(T); return ok })
}

func (f *Field) isObject() bool   { return hasType[map[string]any](f, "object") }
func (f *Field) isArray() bool    { return hasType[[]any](f, "array") }
func (f *Field) structured() bool { return f.isObject() || f.isArray() }
