package validate

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/reeve/reeve/internal/crd/catalog"
	"github.com/reeve/reeve/internal/spell"
)

var apiService = schema.GroupKind{Group: "apiregistration.k8s.io", Kind: "APIService"}

// builtinKinds holds the kinds of Kubernetes itself, in versions served or not.
var builtinKinds = sync.OnceValue(func() map[schema.GroupKind]bool {
	kinds := map[schema.GroupKind]bool{catalog.Kind: true, apiService: true}
	for kind, goType := range scheme.Scheme.AllKnownTypes() {
		if strings.HasPrefix(goType.PkgPath(), "k8s.io/api/") {
			kinds[kind.GroupKind()] = true
		}
	}
	return kinds
})

func isBuiltin(kind schema.GroupKind) bool { return builtinKinds()[kind] }

// builtinHint names the built-in kind that was probably meant, or returns "".
func builtinHint(kind schema.GroupKind) string {
	if !scheme.Scheme.IsGroupRegistered(kind.Group) && strings.Contains(kind.Group, ".") {
		return ""
	}
	var inGroup, groups []string
	for known := range builtinKinds() {
		if known.Group == kind.Group {
			inGroup = append(inGroup, known.Kind)
		} else if known.Kind == kind.Kind {
			groups = append(groups, known.Group)
		}
	}
	if len(groups) > 0 {
		return fmt.Sprintf("; did you mean the group %q?", slices.Min(groups))
	}
	return spell.Hint(kind.Kind, inGroup)
}

// goTypeOf returns the type that the server decodes a kind into. Of a custom resource that is only the metadata.
func goTypeOf(kind schema.GroupVersionKind) reflect.Type {
	if kind.GroupKind() == catalog.Kind {
		return reflect.TypeFor[apiextensionsv1.CustomResourceDefinition]()
	}
	return cmp.Or(scheme.Scheme.AllKnownTypes()[kind], reflect.TypeFor[metav1.PartialObjectMetadata]())
}

// nearestBuiltinField returns the name that an unknown field's last step resembles, or "".
func nearestBuiltinField(kind schema.GroupVersionKind, field string) string {
	goType := goTypeOf(kind)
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
