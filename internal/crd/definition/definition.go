// Package definition is a CustomResourceDefinition as its author wrote it: the
// typed object, the fields of its schemas, and the line of each.
package definition

import (
	"fmt"
	"reflect"
	"strings"

	v1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/manifest/gotype"
	"github.com/reeve/reeve/internal/source"
)

// The kind and the API versions of a definition.
const (
	Kind    = "CustomResourceDefinition"
	V1      = "apiextensions.k8s.io/v1"
	V1beta1 = "apiextensions.k8s.io/v1beta1"
)

// Definition is a v1 CRD with the server's defaults applied.
type Definition struct {
	*v1.CustomResourceDefinition
	Source manifest.Object
	// Unknown lists the fields for which strict decoding refuses the CRD.
	Unknown []string
}

// Is reports whether an object claims to be a CRD, of any API version.
func Is(object manifest.Object) bool { return object.Kind() == Kind }

// Decode reads a v1 CRD as the server does, without judging it. Its error is a [*source.Error].
func Decode(object manifest.Object) (*Definition, error) {
	if object.APIVersion() != V1 {
		return nil, object.Errorf("apiVersion", "apiVersion is %q, and servers take only %s", object.APIVersion(), V1)
	}
	d := &Definition{CustomResourceDefinition: &v1.CustomResourceDefinition{}, Source: object}
	unknown, err := gotype.Decode(object.Content, d.CustomResourceDefinition)
	if err != nil {
		return nil, misfit(object, err)
	}
	d.Unknown = unknown
	v1.SetObjectDefaults_CustomResourceDefinition(d.CustomResourceDefinition)
	return d, nil
}

// misfit places a decoding error, and words it without Go's types.
func misfit(object manifest.Object, cause error) error {
	path := object.Misfit(reflect.TypeFor[v1.CustomResourceDefinition]())
	_, types, ok := strings.Cut(cause.Error(), "cannot unmarshal ")
	if ok && len(path) > 0 {
		got, _, _ := strings.Cut(types, " into ")
		_, want, _ := strings.Cut(types, " of type ")
		cause = fmt.Errorf("%s has the wrong type: got %s, want %s", path[len(path)-1], got, typeInWords(want))
	}
	return source.At(object.File, object.LineAt(path...)).Wrap(cause)
}

func typeInWords(goType string) string {
	switch {
	case strings.HasPrefix(goType, "[]"), strings.HasSuffix(goType, "Rules"):
		return "a list"
	case strings.HasPrefix(goType, "int"), strings.HasPrefix(goType, "float"):
		return "a number"
	case goType == "bool":
		return "true or false"
	case goType == "string", strings.HasSuffix(goType, "Scope"), strings.HasSuffix(goType, "Type"):
		return "a string"
	}
	return "a mapping"
}

// Keys returns the JSON keys of an API type, such as the keywords of a schema.
func Keys[T any]() []string { return gotype.Of(reflect.TypeFor[T]()).Names() }
