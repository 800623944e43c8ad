package module

import (
	"github.com/reeve/reeve/internal/ansible/value"
)

// Type is what an argument is converted to, by Ansible's lenient rules.
type Type int

// Raw leaves a value as it is. Path is a Str with ~ and $VARIABLES expanded.
const (
	Raw Type = iota
	Str
	Path
	Bool
	Int
	Float
	List
	Dict
)

// Param describes one argument.
type Param struct {
	Name     string
	Aliases  []string
	Type     Type
	Required bool
	// Default stands in for a missing argument. A null is then refused, but for a Raw or a Bool.
	Default value.Value
	// Nullable keeps a null argument, which otherwise counts as missing.
	Nullable bool
	// Choices, if any, are the values allowed for a Str, or for a List's items.
	Choices []string
	// Elements is what a List's items are converted to.
	Elements Type
	// Options, if any, are the keys of a Dict, or of a List's items that are. They are decoded as arguments are.
	Options []Param
	// Unsupported says that Ansible has the argument and reeve cannot follow it, so that any true value is refused.
	Unsupported bool
	// Supported, if any, are the only values that reeve can follow, of the more that Ansible takes. The module
	// refuses another when it comes to use it.
	Supported []string
	// Secret marks the argument as one, wherever it came from.
	Secret bool
	// Check, if set, refuses a resource's text that would be syntax in the argument. A Path needs none.
	Check func(value.Value) error
}

// Args are a call's arguments under their main names. Each getter returns the
// zero value for an argument that is missing, null or of another type.
type Args struct{ *value.Dict }

// Value returns an argument as it is.
func (a Args) Value(name string) value.Value {
	v, _ := a.Get(name)
	return v
}

// Has reports whether an argument is there and not null.
func (a Args) Has(name string) bool { return a.Value(name) != nil }

// Str returns a Str or Path argument.
func (a Args) Str(name string) string {
	text, _ := value.AsString(a.Value(name))
	return text
}

// Bool returns a Bool argument.
func (a Args) Bool(name string) bool {
	flag, _ := a.Value(name).(bool)
	return flag
}

// Int returns an Int argument.
func (a Args) Int(name string) int64 {
	number, _ := a.Value(name).(int64)
	return number
}

// Float returns a Float argument.
func (a Args) Float(name string) float64 {
	number, _ := a.Value(name).(float64)
	return number
}

// List returns the items of a List argument.
func (a Args) List(name string) []value.Value {
	items, _ := value.Items(a.Value(name))
	return items
}

// Map returns a Dict argument.
func (a Args) Map(name string) *value.Dict {
	dict, _ := a.Value(name).(*value.Dict)
	return dict
}
