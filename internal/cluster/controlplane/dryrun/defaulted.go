package dryrun

import (
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// added appends the fields that a stored value has and the one that was sent lacks. It reads the Go value, since
// turning that into maps would cost a fifth of the whole request.
func added(fields []string, path []byte, sent any, stored reflect.Value) []string {
	stored = reflect.Indirect(stored)
	given, isMap := sent.(map[string]any)
	items, _ := sent.([]any)
	visit := func(name string, value reflect.Value) {
		below := append(append(path, '.'), name...)
		if given[name] != nil {
			fields = added(fields, below, given[name], value)
		} else if !isEmpty(value) {
			fields = append(fields, string(below))
		}
	}
	switch {
	case stored.Kind() == reflect.Struct && isMap:
		for _, field := range jsonFields(stored.Type()) {
			visit(field.name, stored.FieldByIndex(field.index))
		}
	case stored.Kind() == reflect.Map && isMap:
		keys := stored.MapKeys()
		slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
		for _, key := range keys {
			visit(key.String(), stored.MapIndex(key))
		}
	case stored.Kind() == reflect.Slice:
		for i := range min(len(items), stored.Len()) {
			below := append(strconv.AppendInt(append(path, '['), int64(i), 10), ']')
			fields = added(fields, below, items[i], stored.Index(i))
		}
	}
	return fields
}

func isEmpty(value reflect.Value) bool {
	return value.IsZero() || reflect.Indirect(value).Kind() == reflect.Struct && reflect.Indirect(value).IsZero()
}

type jsonField struct {
	name  string
	index []int
}

// fieldsByType holds the result of jsonFields for each type.
var fieldsByType sync.Map

// jsonFields returns a struct's fields by their JSON names, with those of the structs that it inlines.
func jsonFields(goType reflect.Type) (fields []jsonField) {
	if known, ok := fieldsByType.Load(goType); ok {
		return known.([]jsonField)
	}
	for field := range goType.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" && field.Anonymous && field.Type.Kind() == reflect.Struct {
			for _, inner := range jsonFields(field.Type) {
				fields = append(fields, jsonField{inner.name, slices.Concat(field.Index, inner.index)})
			}
		} else if name != "" && name != "-" {
			fields = append(fields, jsonField{name, field.Index})
		}
	}
	slices.SortFunc(fields, func(a, b jsonField) int { return strings.Compare(a.name, b.name) })
	fieldsByType.Store(goType, fields)
	return fields
}
