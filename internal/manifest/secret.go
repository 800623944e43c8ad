package manifest

import (
	"maps"
	"reflect"
)

// lastApplied is the annotation in which kubectl repeats an object, a Secret's data included.
const lastApplied = "kubectl.kubernetes.io/last-applied-configuration"

// MaskSecret returns a Secret with each of its values replaced by the text same, or by different if another
// version of the Secret, which may be nil, has another value there. Any other object is returned as it is.
func MaskSecret(object, other map[string]any, same, different string) map[string]any {
	if object["apiVersion"] != "v1" || object["kind"] != "Secret" {
		return object
	}
	var mask func(value, other any, path ...string) any
	mask = func(value, other any, path ...string) any {
		fields, _ := value.(map[string]any)
		others, _ := other.(map[string]any)
		switch {
		case len(path) == 0 && reflect.DeepEqual(value, other):
			return same
		case len(path) == 0:
			return different
		case fields == nil:
			return value
		}
		fields = maps.Clone(fields)
		for key, field := range fields {
			if path[0] == "*" || path[0] == key {
				fields[key] = mask(field, others[key], path[1:]...)
			}
		}
		return fields
	}
	for _, path := range [][]string{{"data", "*"}, {"stringData", "*"}, {"metadata", "annotations", lastApplied}} {
		object = mask(object, other, path...).(map[string]any)
	}
	return object
}
