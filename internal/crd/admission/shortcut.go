package admission

import (
	"context"

	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apiserver/pkg/registry/rest"

	"github.com/reeve/reeve/internal/crd/admission/quick"
)

// shortcut spares most of the work on a create that passes the schema and the rules.
type shortcut struct {
	check *quick.Check
	// rest checks what is left: metadata, list keys, embedded resources and the scale.
	rest rest.RESTCreateStrategy
}

func (d *Definition) compileShortcut(v *version) (*shortcut, error) {
	shape, err := v.shape()
	if err != nil {
		return nil, err
	}
	openAPI, err := toOpenAPI(shape.props)
	if err != nil {
		return nil, err
	}
	bare := shape.structural.DeepCopy()
	dropRules(bare)
	dropPlainFields(bare)
	strategies, err := d.newStrategies(v, bare, nil, nil)
	if err != nil {
		return nil, err
	}
	return &shortcut{check: quick.New(shape.structural, openAPI), rest: strategies.create}, nil
}

// dropPlainFields leaves of a schema only the ways to its sets, keyed lists and embedded resources, and reports
// whether it has any. The server walks the whole object twice to look for those.
func dropPlainFields(s *structuralschema.Structural) (has bool) {
	if s == nil {
		return false
	}
	if s.XListType != nil && *s.XListType != "atomic" || s.XEmbeddedResource {
		return true
	}
	for name, property := range s.Properties {
		if dropPlainFields(&property) {
			has = true
		} else if s.AdditionalProperties == nil {
			delete(s.Properties, name)
		}
	}
	return dropPlainFields(elementsOf(s)) || has
}

// surelyValid reports whether the shortcut finds no fault in a new object.
func (v *version) surelyValid(ctx context.Context, object *unstructured.Unstructured) bool {
	const worthCompiling = 64
	if v.creates.Add(1) <= worthCompiling {
		return false
	}
	s, err := v.shortcut()
	return err == nil && s.check.Passes(object.Object) && len(rest.ValidateCreate(ctx, object, s.rest)) == 0
}
