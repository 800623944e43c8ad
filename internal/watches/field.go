package watches

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Field is a path into a resource, such as spec.vhost, spec.ports[0].name or metadata.labels[a.io/b].
type Field struct {
	Text  string
	steps []string
}

var (
	fieldSyntax = regexp.MustCompile(`^[^.\[\]\s*]+(?:\.[^.\[\]\s*]+|\[[^\[\]*]+\])*$`)
	fieldStep   = regexp.MustCompile(`\[[^\]]+\]|[^.\[]+`)
)

// ParseField reads a path. A leading dot is allowed.
func ParseField(text string) (Field, error) {
	field := Field{Text: strings.TrimPrefix(text, ".")}
	if !fieldSyntax.MatchString(field.Text) {
		return field, fmt.Errorf("%q is not a path such as spec.vhost or metadata.labels[example.com/key]; to guard every item, name the whole list", text)
	}
	for _, step := range fieldStep.FindAllString(field.Text, -1) {
		field.steps = append(field.steps, strings.Trim(step, `[]"'`))
	}
	if first := field.steps[0]; first == "status" {
		return field, fmt.Errorf("%s cannot be guarded: the operator itself writes status", text)
	}
	return field, nil
}

// Steps returns the keys and indexes of the path.
func (f Field) Steps() []string { return f.steps }

// In returns the field's value in an unstructured object, or nil.
func (f Field) In(object map[string]any) any {
	var found any = object
	for _, step := range f.steps {
		switch parent := found.(type) {
		case map[string]any:
			found = parent[step]
		case []any:
			index, err := strconv.Atoi(step)
			if err != nil || index < 0 || index >= len(parent) {
				return nil
			}
			found = parent[index]
		default:
			return nil
		}
	}
	return found
}
