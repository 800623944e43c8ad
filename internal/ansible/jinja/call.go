package jinja

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/reeve/reeve/internal/ansible/value"
)

// callable is a value that a template can call. It keeps neither slice.
type callable interface {
	value.Object
	call(r *run, at site, args []value.Value, keywords []value.Entry) value.Value
}

// apply calls a value from inside a [Func], whose own caller gives an error its place.
func (r *run) apply(callee value.Value, args ...value.Value) (_ value.Value, err error) {
	target, ok := callee.(callable)
	if !ok {
		return nil, cmp.Or(strictlyUndefined(callee), fmt.Errorf("'%s' object is not callable", value.TypeName(callee)))
	}
	defer func() {
		if located, ok := errors.AsType[*value.SourceError](err); ok && !inFile(err) {
			err = located.Err
		}
	}()
	defer catch(&err)
	return target.call(r, site{source: &Source{}}, args, nil), nil
}

// method is a function with its receiver.
type method struct {
	receiver value.Value
	fn       *Func
}

func (*method) TypeName() string { return "builtin_function_or_method" }

func (m *method) Repr() string {
	return "<built-in method " + m.fn.shortName() + " of " + value.TypeName(m.receiver) + " object>"
}

func (m *method) call(r *run, at site, args []value.Value, keywords []value.Entry) value.Value {
	v, err := r.invoke(m.fn, m.receiver, args, keywords)
	at.check(err)
	return v
}

// global is a function such as range or lookup.
type global struct{ fn *Func }

func (*global) TypeName() string { return "function" }

func (g *global) Repr() string { return "<function " + g.fn.shortName() + ">" }

// Attr gives dict its one class method.
func (g *global) Attr(name string) (value.Value, bool) {
	return &method{&value.Dict{}, dictMethods["fromkeys"]}, g.fn.Name == "dict" && name == "fromkeys"
}

func (g *global) call(r *run, at site, args []value.Value, keywords []value.Entry) value.Value {
	v, err := r.invoke(g.fn, nil, args, keywords)
	at.check(err)
	if g.fn.builtin {
		return v
	}
	return r.admit(v)
}

// arguments is a compiled argument list.
type arguments struct {
	at               site
	positional       []eval
	names            []value.Value
	keywords         []eval
	star, doubleStar eval
}

func (c *compiler) arguments(at site, n argumentsNode) *arguments {
	a := &arguments{at: at, positional: c.expressions(n.positional)}
	for _, keyword := range n.keywords {
		a.names, a.keywords = append(a.names, keyword.name), append(a.keywords, c.expression(keyword.value))
	}
	if n.star != nil {
		a.star = c.defined(n.star)
	}
	if n.doubleStar != nil {
		a.doubleStar = c.defined(n.doubleStar)
	}
	return a
}

// push evaluates the arguments onto the run's stacks, and returns where they start there.
func (a *arguments) push(f *frame) (args, keywords int) {
	r := f.run
	args, keywords = len(r.args), len(r.keywords)
	for _, argument := range a.positional {
		v := argument(f)
		r.args = append(r.args, v)
	}
	if a.star != nil {
		items, err := value.ToList(a.star(f))
		a.at.check(err)
		r.spend(a.at, len(items))
		r.args = append(r.args, items...)
	}
	for i, argument := range a.keywords {
		v := argument(f)
		r.keywords = append(r.keywords, value.Entry{Key: a.names[i], Value: v})
	}
	if a.doubleStar != nil {
		a.pushDict(r, a.doubleStar(f))
	}
	return args, keywords
}

func (a *arguments) pushDict(r *run, v value.Value) {
	dict, ok := v.(*value.Dict)
	if !ok {
		a.at.raisef("the argument after ** must be a mapping, not %s", value.TypeName(v))
	}
	for key := range dict.All() {
		if _, ok := value.AsString(key); !ok {
			a.at.raisef("keywords must be strings")
		}
	}
	for _, name := range a.names {
		if _, repeated := dict.Lookup(name); repeated {
			a.at.raisef("got multiple values for keyword argument '%s'", name)
		}
	}
	r.spend(a.at, dict.Len())
	r.keywords = append(r.keywords, dict.Entries()...)
}

// drop undoes a push.
func (r *run) drop(args, keywords int) {
	clear(r.args[args:])
	clear(r.keywords[keywords:])
	r.args, r.keywords = r.args[:args], r.keywords[:keywords]
}

func (a *arguments) invoke(f *frame, fn *Func, input value.Value) value.Value {
	r := f.run
	args, keywords := a.push(f)
	v, err := r.invoke(fn, input, r.args[args:], r.keywords[keywords:])
	r.drop(args, keywords)
	a.at.check(err)
	return v
}

func (a *arguments) call(f *frame, callee value.Value) value.Value {
	target, ok := callee.(callable)
	if !ok {
		a.at.check(strictlyUndefined(callee))
		a.at.raisef("'%s' object is not callable", value.TypeName(callee))
	}
	r := f.run
	args, keywords := a.push(f)
	v := target.call(r, a.at, r.args[args:], r.keywords[keywords:])
	r.drop(args, keywords)
	return v
}

func (c *compiler) call(n *callNode) eval {
	if attribute, ok := n.callee.(*attributeNode); ok {
		return c.methodCall(n, attribute)
	}
	callee := c.expression(n.callee)
	if _, named := n.callee.(*nameNode); !named {
		// What is called may be any method.
		c.template.mutates = true
	} else if c.pathEnd == n.callee {
		last := &c.template.uses[len(c.template.uses)-1]
		last.Kind = KindFunction
		for _, argument := range n.args.positional {
			v, ok := constant(argument)
			if !ok {
				v = nil
			}
			last.Args = append(last.Args, v)
		}
	}
	args := c.arguments(n.site, n.args)
	return func(f *frame) value.Value { return args.call(f, callee(f)) }
}

func (c *compiler) methodCall(n *callNode, callee *attributeNode) eval {
	object, name := c.expression(callee.object), callee.name
	args := c.arguments(n.site, n.args)
	if isMutator(name) {
		c.template.mutates = true
		c.noteChange(callee.object)
	}
	return func(f *frame) value.Value {
		receiver := object(f)
		fn := methodsOf(receiver)[name]
		if fn != nil {
			return args.invoke(f, fn, receiver)
		}
		v, err := f.run.attribute(receiver, name)
		args.at.check(err)
		return args.call(f, v)
	}
}

func (c *compiler) apply(n *applyNode) eval {
	input := c.expression(n.input)
	c.mention(n.site, Use{Kind: n.kind, Name: n.name})
	c.mentionNamed(n)
	args := c.arguments(n.site, n.args)
	kind, name, known := n.kind, n.name, c.template.env.Find(n.kind, n.name)
	if known == nil && c.branches == 0 {
		c.template.unknown = append(c.template.unknown, n)
	}
	inputAt := n.input.place()
	return func(f *frame) value.Value {
		fn, v := known, input(f)
		if fn == nil || f.run.Override != nil {
			var err error
			fn, err = f.run.find(kind, name)
			args.at.check(err)
		}
		if !fn.TakesUndefined {
			inputAt.check(strictlyUndefined(v))
		}
		result := args.invoke(f, fn, v)
		if f.run.copying && !fn.builtin && value.TypeName(v) == "str" {
			// A filter that parses text may remember its result.
			return value.DeepCopy(result)
		}
		return unrolled(args.at, result)
	}
}

// unrolled returns a range or a dict's view as a list, as Ansible does with whatever a filter returns.
func unrolled(at site, v value.Value) value.Value {
	switch v.(type) {
	case value.Range, *value.View:
		items, err := value.ToList(v)
		at.check(err)
		return value.NewList(slices.Clone(items)...)
	}
	return v
}

// mentionNamed lists the filter or test that map, select and their kin are given by name.
func (c *compiler) mentionNamed(n *applyNode) {
	kind, position := KindTest, 0
	switch n.name {
	case "map":
		kind = KindFilter
	case "selectattr", "rejectattr":
		position = 1
	case "select", "reject":
	default:
		return
	}
	if position < len(n.args.positional) {
		if name, ok := n.args.positional[position].(*constantNode); ok {
			c.mention(name.site, Use{Kind: kind, Name: value.Str(name.value)})
		}
	}
}
