package kustomize

import (
	"maps"
	"slices"

	"github.com/reeve/reeve/internal/ansible/value"
)

// toPlain returns a value as an unstructured object holds it.
func toPlain(v value.Value) (plain any, err error) {
	if items, ok := value.Items(v); ok {
		list := make([]any, len(items))
		for i := 0; i < len(items) && err == nil; i++ {
			list[i], err = toPlain(items[i])
		}
		return list, err
	}
	switch v := v.(type) {
	case *value.Text:
		return v.S, nil
	case *value.Undefined:
		return nil, v
	case *value.Dict:
		fields := make(map[string]any, v.Len())
		for key, item := range v.All() {
			if fields[value.Str(key)], err = toPlain(item); err != nil {
				return nil, err
			}
		}
		return fields, nil
	}
	return v, nil
}

// fromPlain is the inverse of [toPlain]. Keys keep the order that they have in
// original, and new ones follow. The evaluator marks the strings as data if any
// that went in was.
func fromPlain(plain any, original value.Value) value.Value {
	switch plain := plain.(type) {
	case []any:
		former, _ := value.Items(original)
		items := make([]value.Value, len(plain))
		for i, item := range plain {
			var like value.Value
			if i < len(former) {
				like = former[i]
			}
			items[i] = fromPlain(item, like)
		}
		return value.NewList(items...)
	case map[string]any:
		former, _ := original.(*value.Dict)
		dict, rest := value.NewDict(len(plain)), maps.Clone(plain)
		for key, like := range former.All() {
			name := value.Str(key)
			if item, ok := rest[name]; ok {
				dict.Set(key, fromPlain(item, like))
				delete(rest, name)
			}
		}
		for _, name := range slices.Sorted(maps.Keys(rest)) {
			dict.Set(name, fromPlain(rest[name], nil))
		}
		return dict
	}
	return plain
}
