package admission

import (
	"cmp"
	"reflect"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/reeve/reeve/internal/manifest/gotype"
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
	parent := gotype.Of(GoTypeOf(kind))
	steps := strings.Split(field, ".")
	for _, step := range steps[:len(steps)-1] {
		name, _, _ := strings.Cut(step, "[")
		child, known := parent.Field(name)
		if !known {
			return ""
		}
		for child.Type.Kind() == reflect.Pointer || child.Type.Kind() == reflect.Slice {
			child.Type = child.Type.Elem()
		}
		parent = gotype.Of(child.Type)
	}
	return spell.Nearest(steps[len(steps)-1], parent.Names())
}
