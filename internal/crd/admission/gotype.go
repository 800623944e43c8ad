package admission

import (
	"cmp"
	"reflect"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/reeve/reeve/internal/spell"
)

// GoTypeOf returns the type that the server decodes a kind into. Of a custom resource that is only the metadata.
func GoTypeOf(kind schema.GroupVersionKind) reflect.Type {
	if kind.GroupKind() == crdKind.GroupKind() {
		return reflect.TypeFor[apiextensionsv1.CustomResourceDefinition]()
	}
	return cmp.Or(scheme.Scheme.AllKnownTypes()[kind], reflect.TypeFor[metav1.PartialObjectMetadata]())
}

// NearestField returns the name that the last step of a built-in kind's unknown field resembles, or "".
func NearestField(kind schema.GroupVersionKind, field string) string {
	goType := GoTypeOf(kind)
	steps := strings.Split(field, ".")
	for _, step := range steps[:len(steps)-1] {
		name, _, _ := strings.Cut(step, "[")
		goType = jsonFields(goType)[name]
	}
	var names []string
	for name := range jsonFields(goType) {
		names = append(names, name)
	}
	return spell.Nearest(steps[len(steps)-1], names)
}

// jsonFields returns the fields of the struct behind any pointers and slices, by their JSON names.
func jsonFields(goType reflect.Type) map[string]reflect.Type {
	for goType != nil && (goType.Kind() == reflect.Pointer || goType.Kind() == reflect.Slice) {
		goType = goType.Elem()
	}
	if goType == nil || goType.Kind() != reflect.Struct {
		return nil
	}
	fields := map[string]reflect.Type{}
	for field := range goType.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name != "" {
			fields[name] = field.Type
		} else if field.Anonymous {
			for name, inner := range jsonFields(field.Type) {
				fields[name] = inner
			}
		}
	}
	return fields
}
