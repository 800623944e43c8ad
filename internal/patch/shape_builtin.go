package patch

import (
	"reflect"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"

	"github.com/reeve/reeve/internal/manifest/gotype"
)

// builtinShape returns the shape of one of Kubernetes' own kinds, or nil. It is
// read from the Go type, as kubectl patch does, which spares parsing megabytes of OpenAPI.
func builtinShape(kind ID) *shape {
	switch kind.APIVersion + " " + kind.Kind {
	case "apiextensions.k8s.io/v1 CustomResourceDefinition":
		return shapeOfType(reflect.TypeFor[apiextensionsv1.CustomResourceDefinition]())
	case "apiregistration.k8s.io/v1 APIService":
		return shapeOfType(reflect.TypeFor[apiregistrationv1.APIService]())
	}
	object, err := scheme.Scheme.New(schema.FromAPIVersionAndKind(kind.APIVersion, kind.Kind))
	if err != nil {
		return nil
	}
	return shapeOfType(reflect.TypeOf(object))
}

// resourceShape adds the fields that every resource has to a mapping's shape.
func resourceShape(s *shape) *shape {
	if s.fields == nil {
		s.fields = map[string]*shape{}
	}
	s.fields["apiVersion"], s.fields["kind"] = &shape{form: text}, &shape{form: text}
	s.fields["metadata"] = shapeOfType(reflect.TypeFor[metav1.ObjectMeta]())
	return s
}

// typeShapes caches finished shapes, which nothing changes afterwards.
var typeShapes sync.Map

func shapeOfType(t reflect.Type) *shape {
	cached, ok := typeShapes.Load(t)
	if !ok {
		cached, _ = typeShapes.LoadOrStore(t, structShapes{}.of(t))
	}
	return cached.(*shape)
}

// structShapes holds the structs met so far, since types may be recursive.
type structShapes map[reflect.Type]*shape

func (seen structShapes) of(t reflect.Type) *shape {
	if gotype.Of(t).Custom {
		return nil // A quantity, a time, a port's number or name: its Go type says nothing of its JSON.
	}
	switch t.Kind() {
	case reflect.Pointer:
		return seen.of(t.Elem())
	case reflect.Struct:
		return seen.ofStruct(t)
	case reflect.Map:
		return &shape{form: mapping, open: true, element: seen.of(t.Elem())}
	case reflect.Slice:
		if t.Elem().Kind() == reflect.Uint8 {
			return &shape{form: text}
		}
		return &shape{form: list, element: seen.of(t.Elem())}
	case reflect.String:
		return &shape{form: text}
	case reflect.Bool:
		return &shape{form: boolean}
	case reflect.Int, reflect.Int32, reflect.Int64:
		return &shape{form: integer}
	}
	return nil
}

func (seen structShapes) ofStruct(t reflect.Type) *shape {
	if s, ok := seen[t]; ok {
		return s
	}
	s := &shape{form: mapping, fields: map[string]*shape{}}
	seen[t] = s
	for _, field := range gotype.Of(t).Fields {
		inner := seen.of(field.Type)
		s.fields[field.Name] = inner
		if inner.is(list) && strings.Contains(field.Tag.Get("patchStrategy"), "merge") {
			setListKeys(inner, field)
		}
	}
	return s
}

// setListKeys adds the second keys that the server has and that struct tags
// cannot state: without one, DNS's ports 53/TCP and 53/UDP would be one port.
func setListKeys(s *shape, field reflect.StructField) {
	key := field.Tag.Get("patchMergeKey")
	switch field.Type {
	case reflect.TypeFor[[]corev1.ContainerPort](), reflect.TypeFor[[]corev1.ServicePort]():
		s.keys, s.defaults = []string{key, "protocol"}, map[string]any{"protocol": "TCP"}
	case reflect.TypeFor[[]corev1.TopologySpreadConstraint]():
		s.keys = []string{key, "whenUnsatisfiable"}
	default:
		s.keys, s.set = strings.Fields(key), key == ""
	}
}
