package dryrun

import (
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/reeve/reeve/internal/manifest/gotype"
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
		for _, field := range gotype.Of(stored.Type()).Fields {
			visit(field.Name, stored.FieldByIndex(field.Index))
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
