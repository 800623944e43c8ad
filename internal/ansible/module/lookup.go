package module

import (
	"context"

	"github.com/reeve/reeve/internal/ansible/value"
)

// Lookup is a plugin that lookup(), query() and with_* loops call.
type Lookup struct {
	// Name is the full name, such as "ansible.builtin.env". Its last part works alone too.
	Name string
	// Aliases are other full or short names.
	Aliases []string
	// Outside is as for a [Module].
	Outside bool
	// InProcess, if set, reports whether an Outside lookup answers these terms without acting outside.
	InProcess func(terms []value.Value) bool
	// Check, if set, refuses a resource's text that would be syntax in the call.
	Check func(call *LookupCall) error
	// Run returns the items found. The caller joins them for lookup(), applies
	// wantlist and errors, and marks their text unsafe.
	Run func(ctx context.Context, call *LookupCall) ([]value.Value, error)
}

// TermsArePaths is the [Lookup.Check] of a lookup that reads the files that its terms name.
func TermsArePaths(call *LookupCall) error { return value.CheckPath(value.Tuple(call.Terms)) }

// OptionIsPath returns the [Lookup.Check] of a lookup that reads what a keyword names.
func OptionIsPath(name string) func(*LookupCall) error {
	return func(call *LookupCall) error { return value.CheckPath(call.Options.Dig(name)) }
}

// LookupCall is one use of a lookup.
type LookupCall struct {
	// Terms are the positional arguments, templated.
	Terms []value.Value
	// Options are the keyword arguments, less wantlist, errors and allow_unsafe.
	Options *value.Dict
	// Environment is as for a [Call].
	Environment []string
	// DryRun asks that nothing be stored.
	DryRun bool
	// Task reaches the run that makes the call.
	Task Task
	// ReadFile returns the text of a file, found as Task.FindFile finds one of "files".
	ReadFile func(name string) (string, error)
}
