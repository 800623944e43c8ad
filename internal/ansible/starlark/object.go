package starlark

import (
	"errors"
	"fmt"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/reeve/reeve/internal/ansible/jinja"
	"github.com/reeve/reeve/internal/ansible/value"
)

// wrap returns what stands in Starlark for a value that has no type there.
func wrap(v value.Object) starlark.Value {
	if jinja.IsMethod(v) {
		return method{object{v}}
	}
	return object{v}
}

// object is a value such as a datetime or a match. It acts as it would in a template.
type object struct{ value value.Object }

// moduleObject is an object that only a plugin has a use for, such as a match.
type moduleObject interface{ staysInPlugin() }

func (o object) String() string       { return value.Str(o.value) }
func (o object) Type() string         { return o.value.TypeName() }
func (o object) Truth() starlark.Bool { return starlark.Bool(value.Truthy(o.value)) }
func (o object) AttrNames() []string  { return nil }

func (o object) Hash() (uint32, error) { return starlark.String(o.value.Repr()).Hash() }

// Freeze has nothing to do: the one object that can change, a hash, cannot be made while a file loads.
func (o object) Freeze() {}

func (o object) Attr(name string) (starlark.Value, error) {
	v, found := jinja.Attribute(o.value, name)
	if !found {
		return nil, nil
	}
	return constant(v)
}

// constant converts a small value where Starlark gives no thread: an attribute, or the result of an operator.
func constant(v value.Value) (starlark.Value, error) {
	return (&call{computed: true}).toStarlark(v, 0)
}

var operators = map[syntax.Token]value.Operator{
	syntax.PLUS: value.Add, syntax.MINUS: value.Subtract, syntax.STAR: value.Multiply,
	syntax.SLASH: value.Divide, syntax.SLASHSLASH: value.FloorDiv, syntax.PERCENT: value.Modulo,
}

func (o object) Binary(op syntax.Token, other starlark.Value, side starlark.Side) (starlark.Value, error) {
	operand, isOperand := o.value.(value.Operand)
	operator, known := operators[op]
	if !isOperand || !known {
		return nil, nil
	}
	with, err := (&call{}).fromStarlark(other, toModule, 0)
	if err != nil {
		return nil, err
	}
	result, defined, err := operand.Operate(operator, with, side == starlark.Right)
	if !defined || err != nil {
		return nil, err
	}
	return constant(result)
}

func (o object) CompareSameType(op syntax.Token, other starlark.Value, _ int) (bool, error) {
	with, ok := other.(object)
	if op == syntax.EQL || op == syntax.NEQ {
		return (ok && value.Equal(o.value, with.value)) == (op == syntax.EQL), nil
	}
	order, err := value.Compare(o.value, with.value)
	if err != nil {
		return false, err
	}
	return starlark.Compare(op, starlark.MakeInt(order), starlark.MakeInt(0))
}

// method is an object that can be called: a method of another, or a function of a module.
type method struct{ object }

func (m method) Name() string { return m.value.Repr() }

func (m method) CallInternal(
	thread *starlark.Thread, args starlark.Tuple, named []starlark.Tuple,
) (starlark.Value, error) {
	c := callOf(thread)
	positional, err := c.fromStarlarkItems(args, toModule, 0)
	if err != nil {
		return nil, err
	}
	keywords := value.NewDict(len(named))
	for _, pair := range named {
		converted, err := c.fromStarlarkItems(pair, toModule, 0)
		if err != nil {
			return nil, err
		}
		keywords.Set(converted[0], converted[1])
	}
	result, err := c.from.Apply(m.value, positional, keywords)
	if err != nil {
		return nil, err
	}
	return c.fromModule(result)
}

// fromModule converts what a module computed.
func (c *call) fromModule(v value.Value) (starlark.Value, error) {
	c.computed = true
	defer func() { c.computed = false }()
	return c.toStarlark(v, 0)
}

// callback is a function of the plugin that a module was given, as re.sub is.
type callback struct {
	caller *call
	fn     starlark.Callable
}

func (callback) TypeName() string { return "function" }
func (f callback) Repr() string   { return f.fn.String() }

func (f callback) apply(argument value.Object) (value.Value, error) {
	result, err := starlark.Call(&f.caller.thread, f.fn, starlark.Tuple{wrap(argument)}, nil)
	if err != nil {
		return nil, err
	}
	return f.caller.fromStarlark(result, toModule, 0)
}

// undefined is an undefined value. As in Python, a plugin can pass it on or ask its type, and any other use fails.
type undefined struct {
	caller *call
	value  *value.Undefined
}

func (u undefined) use() {
	if !u.value.Lenient {
		u.caller.stop(u.value)
	}
}

func (u undefined) String() string        { u.use(); return "" }
func (u undefined) Truth() starlark.Bool  { u.use(); return false }
func (u undefined) Type() string          { return "undefined" }
func (u undefined) Hash() (uint32, error) { return 0, u.value }
func (u undefined) Freeze()               {}

// taskVariables is the argument that becomes [variables].
type taskVariables struct{}

// variables are those of the task that calls a lookup. Each is fetched, already templated, as it is read.
type variables struct{ caller *call }

func (variables) String() string        { return "<variables>" }
func (variables) Type() string          { return "variables" }
func (variables) Truth() starlark.Bool  { return true }
func (variables) Hash() (uint32, error) { return 0, errors.New("unhashable type: variables") }
func (variables) Freeze()               {}
func (variables) AttrNames() []string   { return []string{"get", "keys"} }

func (v variables) Get(key starlark.Value) (starlark.Value, bool, error) {
	name, ok := starlark.AsString(key)
	if !ok {
		return nil, false, fmt.Errorf("a variable's name must be a string, not a %s", key.Type())
	}
	found, err := v.caller.lookup.Task.Var(name)
	if _, missing := found.(*value.Undefined); missing || err != nil {
		return nil, false, err
	}
	converted, err := v.caller.admit(found)
	return converted, true, err
}

func (v variables) Attr(name string) (starlark.Value, error) {
	switch name {
	case "get":
		return builtin(name, func(_ *call, args starlark.Tuple, named []starlark.Tuple) (starlark.Value, error) {
			var key, fallback starlark.Value = nil, starlark.None
			if err := starlark.UnpackArgs(name, args, named, "name", &key, "default?", &fallback); err != nil {
				return nil, err
			}
			found, ok, err := v.Get(key)
			if !ok {
				return fallback, err
			}
			return found, err
		}), nil
	case "keys":
		return builtin(name, func(c *call, _ starlark.Tuple, _ []starlark.Tuple) (starlark.Value, error) {
			return c.fromModule(value.Strings(c.lookup.Task.VarNames()))
		}), nil
	}
	return nil, nil
}

// builtin makes a function that needs the call.
func builtin(name string, run func(*call, starlark.Tuple, []starlark.Tuple) (starlark.Value, error)) *starlark.Builtin {
	return starlark.NewBuiltin(name, func(
		thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple,
	) (starlark.Value, error) {
		return run(callOf(thread), args, named)
	})
}
