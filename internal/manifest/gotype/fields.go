// Package gotype reads the Go types of Kubernetes' API as JSON sees them, and decodes objects into them.
package gotype

import (
	"encoding"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
)

// Type is a Go type as JSON sees it. Callers must not change it.
type Type struct {
	// Custom says that the type reads its JSON by itself, as a quantity or a time does.
	Custom bool
	// Fields are a struct's, with those of the structs that it inlines, in the order of their names.
	Fields []Field

	byName map[string]Field
}

// Field is a struct's field. Name is its name in JSON, and Index leads to it through any inlined structs.
type Field = reflect.StructField

// types holds the result of Of for each type.
var types sync.Map

// Of describes a Go type.
func Of(goType reflect.Type) *Type {
	if known, ok := types.Load(goType); ok {
		return known.(*Type)
	}
	pointer := reflect.PointerTo(goType)
	t := &Type{byName: map[string]Field{}}
	t.Custom = pointer.Implements(reflect.TypeFor[json.Unmarshaler]()) ||
		pointer.Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
	if goType.Kind() == reflect.Struct {
		t.addFields(goType)
	}
	for _, name := range t.Names() {
		t.Fields = append(t.Fields, t.byName[name])
	}
	types.Store(goType, t)
	return t
}

func (t *Type) addFields(goType reflect.Type) {
	for field := range goType.Fields() {
		field.Name, _, _ = strings.Cut(field.Tag.Get("json"), ",")
		if field.Name == "" && field.Anonymous {
			for _, inner := range Of(field.Type).Fields {
				inner.Index = slices.Concat(field.Index, inner.Index)
				if _, hidden := t.byName[inner.Name]; !hidden {
					t.byName[inner.Name] = inner
				}
			}
		} else if field.Name != "" && field.Name != "-" {
			t.byName[field.Name] = field
		}
	}
}

// Field returns the field of a name, and whether there is one.
func (t *Type) Field(name string) (Field, bool) {
	field, ok := t.byName[name]
	return field, ok
}

// Names returns the names of the fields, in order.
func (t *Type) Names() []string { return slices.Sorted(maps.Keys(t.byName)) }
