package quick

import (
	"strconv"

	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"
)

// ownCheck is the server's validator for a value itself, without its fields or items.
type ownCheck struct {
	validator *validate.SchemaValidator
	// shallow says that of a list or mapping the validator reads only its size, and whether it has the required fields.
	shallow  bool
	required projection
	memory   memory
}

func newOwnCheck(s *spec.Schema) *ownCheck {
	c := &ownCheck{validator: validate.NewSchemaValidator(s, nil, "", strfmt.Default)}
	c.shallow = len(s.Enum)+len(s.AllOf)+len(s.AnyOf)+len(s.OneOf) == 0 && s.Not == nil && !s.UniqueItems &&
		(s.AdditionalProperties == nil || s.AdditionalProperties.Allows)
	for _, name := range s.Required {
		c.required.fields = append(c.required.fields, projectedField{name: name})
	}
	return c
}

func (c *ownCheck) passes(value any, w *walk) bool {
	fields, isMap := value.(map[string]any)
	items, isList := value.([]any)
	switch {
	case !isMap && !isList:
		w.key = (*projection)(nil).appendKey(w.key[:0], value)
	case !c.shallow:
		return c.validator.Validate(value).IsValid()
	case isMap:
		w.key = c.required.appendFields(strconv.AppendInt(append(w.key[:0], '{'), int64(len(fields)), 10), fields)
	default:
		w.key = strconv.AppendInt(append(w.key[:0], '['), int64(len(items)), 10)
	}
	_, ok := c.memory.passes(w.key, func() (uint64, bool) { return 0, c.validator.Validate(value).IsValid() })
	return ok
}
