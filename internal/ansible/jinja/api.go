// Package jinja is the Jinja template language, as Ansible sets it up: undefined
// values chain and then fail, None prints as nothing,
// and filters return lists rather than generators.
//
// An [Environment] holds the filters, tests and globals. It compiles text to a
// [Template], a tree of closures with every local name and filter resolved,
// which any number of goroutines may render at once.
package jinja

import (
	"context"

	"github.com/reeve/reeve/internal/ansible/value"
)

// Func is a filter, a test, a global function or a method. Declare one as a
// pointer, and do not change it once it has been used.
type Func struct {
	// Name is the full name, such as "ansible.builtin.combine". Its last part works alone too.
	Name string
	// Aliases are other names, whose last parts also work alone.
	Aliases []string
	// Params is the signature as Python writes it, without the filter's input:
	// "old, new, count=None", "*terms, recursive=False", "indent=4, **kwargs".
	// A default is a Python literal with no ", " in it. Calls that do not fit are refused.
	Params string
	// TakesUndefined lets the input and the arguments be *value.Undefined.
	// Otherwise such a call fails before Run.
	TakesUndefined bool
	// KeepsText says that the result is made of the values that were passed in
	// (default, first, combine), or that Run tracks spans itself (from_yaml).
	// Otherwise the plain strings of the result get the origin of what was
	// passed in, by [value.Derive].
	KeepsText bool
	// Verbatim says that a template which prints only this result stays text,
	// as with string, to_json and to_yaml. As in Ansible, that holds only when it is called by its short name.
	Verbatim bool
	// Run must not change its input or arguments, nor keep the Call. A test returns a bool.
	Run func(c *Call) (value.Value, error)

	signature lazySignature
	// builtin marks Jinja's own functions, and cheap those whose cost does not follow the size of their input.
	builtin, cheap bool
	// markup says that the result is value.Markup, and unnamed that no argument may be passed by name.
	markup, unnamed bool
}

// Library is a set of functions for an [Environment].
type Library struct{ Filters, Tests, Globals []*Func }

// Kind is the sort of thing that a name in a template refers to.
type Kind string

// The kinds of names.
const (
	KindFilter   Kind = "filter"
	KindTest     Kind = "test"
	KindFunction Kind = "function"
	KindVariable Kind = "variable"
	// KindTemplate is a file that is included, imported or extended.
	KindTemplate Kind = "template"
)

// Call is one use of a [Func], with the arguments bound to its parameters.
//
// The typed getters take a parameter's name. Given a value of the wrong type
// they return zero and make the call fail, whatever Run goes on to return.
type Call struct {
	// Input is what is filtered or tested, or a method's receiver.
	Input value.Value
	// Rest is *args.
	Rest []value.Value
	// Keywords is **kwargs. It is nil, which reads as empty, if there are none.
	Keywords *value.Dict

	fn        *Func
	signature *signature
	args      []value.Value
	given     uint64
	err       error
	run       *run
}

// Context returns the context of the rendering. Long work must heed it.
func (c *Call) Context() context.Context { return c.run.Context }

// State returns [Render.State]: whatever the caller of the template put there.
func (c *Call) State() any { return c.run.State }

// Arg returns an argument, or its default.
func (c *Call) Arg(name string) value.Value { return c.args[c.signature.index(name)] }

// Given reports whether the caller passed an argument.
func (c *Call) Given(name string) bool { return c.given&(1<<c.signature.index(name)) != 0 }

// Bool returns the truth of an argument.
func (c *Call) Bool(name string) bool { return c.Truth(c.Arg(name)) }

// Truth returns the truth of a value, which must not be undefined.
func (c *Call) Truth(v value.Value) bool {
	c.fail(strictlyUndefined(v))
	return value.Truthy(v)
}

// Str returns an argument that must be a str.
func (c *Call) Str(name string) string {
	text, ok := value.AsString(c.Arg(name))
	c.require(ok, name, "a string")
	return text
}

// Int returns an argument that must be an int.
func (c *Call) Int(name string) int {
	n, ok := value.AsInt(c.Arg(name))
	c.require(ok, name, "an integer")
	return int(n)
}

// Float returns an argument that must be a number.
func (c *Call) Float(name string) float64 {
	f, ok := value.AsFloat(c.Arg(name))
	c.require(ok, name, "a number")
	return f
}

// List returns the items of an argument that must be iterable.
func (c *Call) List(name string) []value.Value { return c.iterate(c.Arg(name)) }

// Items returns the items of the input, which must be iterable.
func (c *Call) Items() []value.Value { return c.iterate(c.Input) }

// Text returns the str() of the input.
func (c *Call) Text() string { return value.Str(c.Input) }

// Err returns the first fault that a getter met. Check it before costly work.
func (c *Call) Err() error { return c.err }

// Item returns object[key] as a template would, which may be undefined.
func (c *Call) Item(object, key value.Value) (value.Value, error) { return c.run.item(object, key) }

// Variables returns the values of the host's variables that the rendering has read so far.
func (c *Call) Variables() []value.Value { return c.run.variables }

// Derived marks v as the result would be marked without [Func.KeepsText].
func (c *Call) Derived(v value.Value) value.Value { return c.derive(v) }

// Filter applies another filter, found by name.
func (c *Call) Filter(name string, input value.Value, args []value.Value, keywords *value.Dict) (value.Value, error) {
	fn, err := c.run.find(KindFilter, name)
	if err != nil {
		return nil, err
	}
	return c.run.invoke(fn, input, args, keywords.Entries())
}

// Test applies a test, found by name.
func (c *Call) Test(name string, input value.Value, args []value.Value, keywords *value.Dict) (bool, error) {
	fn, err := c.run.find(KindTest, name)
	if err != nil {
		return false, err
	}
	result, err := c.run.invoke(fn, input, args, keywords.Entries())
	return value.Truthy(result), err
}

// Method returns fn as an attribute of receiver, which becomes its Input when
// a template calls it. It is for objects that implement [value.Attributed].
func Method(receiver value.Value, fn *Func) value.Value { return &method{receiver, fn} }

// Host is what a rendering can ask of its caller.
type Host interface {
	// Variable returns a variable that the template did not set itself. A
	// template asks once for each name, when it first reads it.
	Variable(name string) (v value.Value, found bool, err error)
	// Template returns the file that an include, import or extends names.
	// If there is none, the error wraps [io/fs.ErrNotExist].
	Template(name string) (*Template, error)
	// Unknown returns a filter or test that the environment lacks, or nil.
	Unknown(kind Kind, name string) (*Func, error)
}

// Render is the setting of one rendering.
type Render struct {
	Context context.Context
	Host    Host
	// State is handed to every [Func].
	State any
	// Native makes None print as "None", as Ansible's jinja2_native does.
	Native bool
	// Capture, if set, gives the value of a macro call or a set block from its
	// output. Otherwise that value is the text.
	Capture func(Output) value.Value
	// Override, if set, is asked for each filter and test first. It returns nil to leave a name its usual meaning.
	Override func(kind Kind, name string) (*Func, error)
	// Budget, if set, is shared by renderings that start one another.
	Budget *Budget
}

// Budget counts towards [MaxSteps] and [MaxCalls]. The zero value has spent nothing.
type Budget struct{ steps, calls int }

// Output is what a template printed.
type Output struct {
	// Pieces counts the runs of text and the expressions that were printed.
	Pieces int
	// Value is the one piece as it was, of any type, or else the text of them all.
	Value value.Value
	// Exotic says that the one piece holds a value that JSON has no word for.
	Exotic bool
	// Unsafe says that a global function, such as lookup, returned unsafe text.
	Unsafe bool
}

// Text returns the output as a str of either kind.
func (o Output) Text() value.Value { return value.StrValue(o.Value) }

// Syntax is how a template is written. The zero value is Ansible's default.
type Syntax struct {
	BlockStart, BlockEnd       string
	VariableStart, VariableEnd string
	CommentStart, CommentEnd   string
	// LineStatement and LineComment are prefixes, and off when empty.
	LineStatement, LineComment string
	NewlineSequence            string
	NoTrimBlocks, LstripBlocks bool
	KeepTrailingNewline        bool
	// Do and LoopControls turn on the extensions with {% do %}, and {% break %} and {% continue %}.
	Do, LoopControls bool
	// LiteralBackslashes turns off escapes in the strings inside {{ }}, as for a value in a YAML file.
	LiteralBackslashes bool
}

// Source is the text of a template and where it stands.
type Source struct {
	Text string
	// Start is the position of the text's first character. Without a column,
	// columns count from the start of the text's own lines.
	Start  value.Position
	Syntax Syntax
}

// Use is a name that a template mentions.
type Use struct {
	Kind Kind
	// Name is empty for a template whose name is computed.
	Name     string
	Position value.Position
	// Args are a function's positional arguments: nil for each that is not a constant.
	Args []value.Value
	// Path is the constant attributes and keys that follow a variable: a.b['c'] has b and c.
	Path []string
	// Optional says that the template can do without: the use is in a branch,
	// or is an include with `ignore missing` or with several candidates.
	Optional bool
}

// Verbatim returns a str marked so that a template which prints nothing else stays text.
func Verbatim(v value.Value) value.Value {
	switch v := v.(type) {
	case string:
		return &value.Text{S: v, Verbatim: true, Safe: true}
	case *value.Text:
		return &value.Text{S: v.S, Spans: v.Spans, Verbatim: true, Safe: v.Safe}
	}
	return v
}
