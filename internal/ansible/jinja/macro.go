package jinja

import (
	"slices"

	"github.com/reeve/reeve/internal/ansible/value"
)

// macroCode is a compiled macro. Its first slots are its parameters.
type macroCode struct {
	function
	name     string
	params   []string
	defaults []eval
	// caller, varargs and kwargs are the slots of those names, or -1 if the body does not use one.
	caller, varargs, kwargs int
}

// macro is a macro with the frame that it was defined in.
type macro struct {
	*macroCode
	outer *frame
}

func (c *compiler) macro(n *macroNode) eval {
	code := &macroCode{name: n.name, params: n.params}
	names := append(slices.Clip(n.params), "caller", "varargs", "kwargs")
	s := c.function(&code.function, names, n.body, func() { code.defaults = c.expressions(n.defaults) })
	special := func(name string) int {
		if !s.read[name] || slices.Contains(n.params, name) {
			return -1
		}
		return s.slots[name]
	}
	code.caller, code.varargs, code.kwargs = special("caller"), special("varargs"), special("kwargs")
	return func(f *frame) value.Value { return &macro{code, f} }
}

func (*macro) TypeName() string { return "Macro" }

func (m *macro) Repr() string { return "<Macro '" + m.name + "'>" }

func (m *macro) Attr(name string) (value.Value, bool) {
	return value.DictOf(
		"name", m.name, "arguments", value.Tuple(value.Strings(m.params).Items),
		"caller", m.caller >= 0, "catch_varargs", m.varargs >= 0, "catch_kwargs", m.kwargs >= 0,
	).Get(name)
}

func (m *macro) call(r *run, at site, args []value.Value, keywords []value.Entry) value.Value {
	r.enter(at)
	defer r.leave()
	f := m.outer.child(r, &m.function)
	m.bindPositional(f, at, args)
	m.bindKeywords(f, at, keywords)
	for i, name := range m.params {
		switch {
		case f.slots[i].set:
		case m.defaults[i] != nil:
			f.slots[i] = slot{m.defaults[i](f), true}
		default:
			f.slots[i] = slot{&value.Undefined{Message: "parameter '" + name + "' was not provided"}, true}
		}
	}
	return r.capture(at, func() { m.body(f) })
}

func (m *macro) bindPositional(f *frame, at site, args []value.Value) {
	named := min(len(args), len(m.params))
	for i, arg := range args[:named] {
		f.slots[i] = slot{arg, true}
	}
	if m.varargs >= 0 {
		rest := value.Tuple(slices.Clone(args[named:]))
		_, err := f.run.inspect(rest)
		at.check(err)
		f.slots[m.varargs] = slot{rest, true}
	} else if len(args) > named {
		at.raisef("macro '%s' takes not more than %d argument(s)", m.name, named)
	}
}

var noCaller = &value.Undefined{Message: "no caller defined"}

func (m *macro) bindKeywords(f *frame, at site, keywords []value.Entry) {
	var rest *value.Dict
	if m.kwargs >= 0 {
		rest = &value.Dict{}
		f.slots[m.kwargs] = slot{rest, true}
	}
	if m.caller >= 0 {
		f.slots[m.caller] = slot{noCaller, true}
	}
	for _, keyword := range keywords {
		name := value.Str(keyword.Key)
		i := slices.Index(m.params, name)
		switch {
		case i >= 0 && !f.slots[i].set:
			f.slots[i] = slot{keyword.Value, true}
		case name == "caller" && m.caller >= 0:
			f.slots[m.caller] = slot{keyword.Value, true}
		case rest != nil:
			rest.Set(keyword.Key, keyword.Value)
		default:
			at.raisef("macro '%s' takes no keyword argument '%s'", m.name, name)
		}
	}
	if rest != nil {
		_, err := f.run.inspect(rest)
		at.check(err)
	}
}
