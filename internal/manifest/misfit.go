package manifest

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strconv"

	kjson "sigs.k8s.io/json"
)

// Misfit returns the path of the value that keeps the object from being decoded
// into a Go type, or nil. The decoder's error names no map key or index, so this
// narrows the object to one child after another while the same error remains.
func (o Object) Misfit(goType reflect.Type) (path []string) {
	const deepest = 64
	fault := func(content any) string {
		text, err := json.Marshal(content)
		if err == nil {
			err = kjson.UnmarshalCaseSensitivePreserveInts(text, reflect.New(goType).Interface())
		}
		if err == nil {
			return ""
		}
		return err.Error()
	}
	whole := fault(o.Content)
	wrap := func(value any) any { return value }
	for len(path) < deepest {
		steps, narrow := children(o.Get(path...))
		outer := wrap
		if len(steps) == 0 || fault(outer(narrow("", nil))) == whole {
			break
		}
		at := slices.IndexFunc(steps, func(step string) bool {
			return fault(outer(narrow(step, o.Get(append(path, step)...)))) == whole
		})
		if at < 0 {
			break
		}
		path = append(path, steps[at])
		wrap = func(value any) any { return outer(narrow(steps[at], value)) }
	}
	return path
}

// children returns the steps into a map or list, and a function that builds
// one like it with a single child, or with none for the step "".
func children(value any) (steps []string, narrow func(step string, child any) any) {
	switch value := value.(type) {
	case map[string]any:
		return slices.Sorted(maps.Keys(value)), func(step string, child any) any {
			if step == "" {
				return map[string]any{}
			}
			return map[string]any{step: child}
		}
	case []any:
		for i := range value {
			steps = append(steps, strconv.Itoa(i))
		}
	}
	return steps, func(step string, child any) any {
		if step == "" {
			return []any{}
		}
		return []any{child}
	}
}
