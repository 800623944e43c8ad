package patch

import (
	"math"
)

// form is a JSON type, worded for messages.
type form string

const (
	mapping form = "a mapping"
	list    form = "a list"
	text    form = "a string"
	integer form = "an integer"
	number  form = "a number"
	boolean form = "a boolean"
)

func formOf(value any) form {
	switch value := value.(type) {
	case map[string]any:
		return mapping
	case []any:
		return list
	case string:
		return text
	case bool:
		return boolean
	case int64:
		return integer
	case float64:
		if value == math.Trunc(value) {
			return integer
		}
		return number
	}
	return "null"
}

// shape is as much of a schema as merging needs. A nil shape allows anything.
type shape struct {
	form form

	// fields are a mapping's known fields, and open says whether it takes others.
	fields map[string]*shape
	open   bool
	// exclusive are fields of which a mapping takes only one.
	exclusive []string
	// element is the shape of a list's items, or of an open mapping's other values.
	element *shape

	// keys identify a list's items, and defaults stand in for keys left out.
	keys     []string
	defaults map[string]any
	// set marks a list whose items are their own keys.
	set bool
}

func (s *shape) allows(value any) bool {
	actual := formOf(value)
	return s == nil || value == nil || s.form == actual || s.form == number && actual == integer
}

func (s *shape) is(f form) bool { return s != nil && s.form == f }

// field returns the shape of a mapping's field, and whether it may have one of that name.
func (s *shape) field(name string) (*shape, bool) {
	if s == nil {
		return nil, true
	}
	if field, ok := s.fields[name]; ok {
		return field, true
	}
	return s.element, s.open
}

func (s *shape) item() *shape {
	if s == nil {
		return nil
	}
	return s.element
}
