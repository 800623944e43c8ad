package watches

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/manifest"
)

// Field is a path into a resource, such as spec.vhost, spec.ports[0].name or metadata.labels[a.io/b].
type Field struct {
	Text  string
	steps []string
}

// ParseField reads a [manifest.Path] that can be made immutable.
func ParseField(text string) (Field, error) {
	path, err := manifest.ParsePath(text)
	field := Field{Text: strings.TrimPrefix(text, "."), steps: path.Names()}
	vague := func(s manifest.Step) bool { return s.Each || !s.Bracketed && strings.ContainsAny(s.Name, "* ") }
	switch {
	case err != nil:
		return field, err
	case slices.ContainsFunc(path, vague):
		return field, fmt.Errorf("%q is not a path to one field; to guard every item, name the whole list", text)
	case field.steps[0] == "status":
		return field, fmt.Errorf("%s cannot be guarded: the operator itself writes status", text)
	}
	return field, nil
}

// Steps returns the keys and indexes of the path.
func (f Field) Steps() []string { return f.steps }

// In returns the field's value in an unstructured object, or nil.
func (f Field) In(object map[string]any) any { return manifest.Object{Content: object}.Get(f.steps...) }
