// Package value is Python's data model, as far as a role can observe it.
//
// A [Value] holds one of:
//
//	nil          None
//	bool         bool
//	int64        int
//	*big.Int     int, only when it does not fit an int64
//	float64      float
//	string       str that may still be evaluated as a template
//	*Text        str that is never evaluated again (Ansible's "unsafe"), or has an origin
//	Bytes        bytes
//	*List        list
//	Tuple        tuple
//	*Dict        dict, in insertion order
//	*Undefined   a name or key that does not exist
//	Object       anything else: a datetime, a range, a macro, a set
//
// A [Text] knows which of its parts are a resource's and which are secret: see
// [Span]. Code that builds text keeps that with a [Builder], or else with [Derive].
//
// Values are shared between tasks and between concurrent runs, so code changes
// only the lists and dicts that it made itself. A template that calls a
// mutating method is handed copies (see [DeepCopy]).
package value

import "math/big"

// Value is one of the types listed in the package comment.
type Value = any

// Bytes is Python's bytes.
type Bytes string

// List is Python's list.
type List struct{ Items []Value }

// NewList returns a list that takes over items.
func NewList(items ...Value) *List { return &List{Items: items} }

// Strings returns a list of the strings.
func Strings(texts []string) *List {
	items := make([]Value, len(texts))
	for i, text := range texts {
		items[i] = text
	}
	return &List{Items: items}
}

// Tuple is Python's tuple.
type Tuple []Value

// Object is a value of any other Python type. What it can do beyond this is
// said by optional interfaces.
type Object interface {
	// TypeName is the name of the Python class.
	TypeName() string
	// Repr is Python's repr(), and also its str() unless the type is a fmt.Stringer.
	Repr() string
}

// Undefined stands for what does not exist. Its attributes and items are
// itself, and most other uses fail with it as the error.
type Undefined struct {
	// Message reads as Jinja's does: "'size' is undefined".
	Message string
	// Name is the variable's name, when a variable is what is missing.
	Name string
	// Lenient marks what `a if false` gives: it prints as nothing, is false and is empty.
	Lenient bool
}

func (u *Undefined) Error() string { return u.Message }

// TypeName returns the name of v's Python class.
func TypeName(v Value) string {
	switch v := v.(type) {
	case nil:
		return "NoneType"
	case bool:
		return "bool"
	case int64, *big.Int:
		return "int"
	case float64:
		return "float"
	case string, *Text:
		return "str"
	case Bytes:
		return "bytes"
	case *List:
		return "list"
	case Tuple:
		return "tuple"
	case *Dict:
		return "dict"
	case *Undefined:
		return "AnsibleUndefined"
	case Object:
		return v.TypeName()
	default:
		return "object"
	}
}

// Items returns the elements of a list or tuple, not a copy of them.
func Items(v Value) ([]Value, bool) {
	switch v := v.(type) {
	case *List:
		return v.Items, true
	case Tuple:
		return v, true
	}
	return nil, false
}

// DeepCopy copies every list and dict in v.
func DeepCopy(v Value) Value {
	switch v := v.(type) {
	case *List:
		return &List{Items: copyItems(v.Items)}
	case Tuple:
		return Tuple(copyItems(v))
	case *Set:
		return v.Union(&Set{})
	case *Dict:
		copied := v.Clone()
		for i := range copied.entries {
			copied.entries[i].Value = DeepCopy(copied.entries[i].Value)
		}
		return copied
	}
	return v
}

func copyItems(items []Value) []Value {
	copied := make([]Value, len(items))
	for i, item := range items {
		copied[i] = DeepCopy(item)
	}
	return copied
}
