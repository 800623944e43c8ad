package admission

import (
	"context"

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
	strategies, err := d.newStrategies(v, bare, nil, nil)
	if err != nil {
		return nil, err
	}
	return &shortcut{check: quick.New(shape.structural, openAPI), rest: strategies.create}, nil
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
