package manifest

import (
	"strconv"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reeve/reeve/internal/source"
)

// Object is a decoded mapping and the place where it was read.
type Object struct {
	File string
	// Line is that of the object's first key.
	Line int
	// Content holds map[string]any, []any, string, int64, float64, bool and
	// nil, as an unstructured object does. Changing it moves no position.
	Content map[string]any
	// Duplicates lists the keys that were given twice.
	Duplicates []Duplicate

	place *place
}

// APIVersion returns the object's apiVersion, or "".
func (o Object) APIVersion() string { return o.Text("apiVersion") }

// Kind returns the object's kind, or "".
func (o Object) Kind() string { return o.Text("kind") }

// GroupVersionKind returns the object's own group, version and kind.
func (o Object) GroupVersionKind() schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(o.APIVersion(), o.Kind())
}

// Name returns metadata.name, or "".
func (o Object) Name() string { return o.Text("metadata", "name") }

// Namespace returns metadata.namespace, or "".
func (o Object) Namespace() string { return o.Text("metadata", "namespace") }

// Text returns the string at a path, or "".
func (o Object) Text(path ...string) string {
	text, _ := o.Get(path...).(string)
	return text
}

// Get returns the value at a path of keys and decimal indexes, or nil.
func (o Object) Get(path ...string) any {
	var value any = o.Content
	for _, step := range path {
		switch typed := value.(type) {
		case map[string]any:
			value = typed[step]
		case []any:
			index, err := strconv.Atoi(step)
			if err != nil || index < 0 || index >= len(typed) {
				return nil
			}
			value = typed[index]
		default:
			return nil
		}
	}
	return value
}

// Child returns the mapping at a path as an object with its own positions, and
// whether there is one. It shares its content with o.
func (o Object) Child(path ...string) (Object, bool) {
	content, ok := o.Get(path...).(map[string]any)
	return Object{File: o.File, Line: o.LineAt(path...), Content: content, place: o.place.below(path)}, ok
}

// Errorf returns a [*source.Error] at the line of a field, as [Object.LineOf] finds it.
func (o Object) Errorf(field, format string, args ...any) error {
	return source.At(o.File, o.LineOf(field)).Errorf(format, args...)
}
