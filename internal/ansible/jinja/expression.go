package jinja

import (
	"fmt"

	"github.com/reeve/reeve/internal/ansible/value"
)

func (c *compiler) expression(n node) eval {
	c.depth++
	if c.depth > MaxSyntaxDepth {
		n.place().raise(errSyntaxDepth)
	}
	defer func() { c.depth-- }()
	switch n := n.(type) {
	case *constantNode:
		v := n.value
		return func(*frame) value.Value { return v }
	case *nameNode:
		return c.name(n)
	case *sequenceNode, *dictNode:
		return c.literal(n)
	case *attributeNode:
		return c.attribute(n)
	case *indexNode:
		return c.index(n)
	case *sliceNode:
		return c.slice(n)
	case *unaryNode:
		return c.unary(n)
	case *binaryNode:
		return c.binary(n)
	case *concatNode:
		return c.concat(n)
	case *compareNode:
		return c.comparison(n)
	case *conditionalNode:
		return c.conditional(n)
	case *callNode:
		return c.call(n)
	case *applyNode:
		return c.apply(n)
	case *captureNode:
		return c.capture(n)
	case *macroNode:
		return c.macro(n)
	}
	panic(fmt.Sprintf("jinja: %T is not an expression", n))
}

func (c *compiler) expressions(nodes []node) []eval {
	evals := make([]eval, len(nodes))
	for i, n := range nodes {
		if n != nil {
			evals[i] = c.expression(n)
		}
	}
	return evals
}

// defined compiles an expression whose value is about to be used.
func (c *compiler) defined(n node) eval {
	at, expression := n.place(), c.expression(n)
	if _, constant := n.(*constantNode); constant {
		return expression
	}
	return func(f *frame) value.Value {
		v := expression(f)
		at.check(strictlyUndefined(v))
		return v
	}
}

func (c *compiler) condition(n node) func(*frame) bool {
	at, expression := n.place(), c.expression(n)
	return func(f *frame) bool {
		v := expression(f)
		if truth, ok := v.(bool); ok {
			return truth
		}
		at.check(strictlyUndefined(v))
		return value.Truthy(v)
	}
}

// constant returns the value of a literal that holds nothing else.
func constant(n node) (value.Value, bool) {
	switch n := n.(type) {
	case *constantNode:
		return n.value, true
	case *sequenceNode:
		items, ok := constants(n.items)
		return makeSequence(items, n.tuple), ok
	case *dictNode:
		if pairs, ok := constants(n.pairs); ok {
			dict, err := makeDict(pairs)
			return dict, err == nil
		}
	}
	return nil, false
}

func constants(nodes []node) (items []value.Value, ok bool) {
	for _, n := range nodes {
		item, ok := constant(n)
		if !ok {
			return nil, false
		}
		items = append(items, item)
	}
	return items, true
}

func makeSequence(items []value.Value, tuple bool) value.Value {
	if tuple {
		return value.Tuple(items)
	}
	return value.NewList(items...)
}

func makeDict(pairs []value.Value) (*value.Dict, error) {
	for i := 0; i < len(pairs); i += 2 {
		if err := value.CheckHashable(pairs[i]); err != nil {
			return nil, err
		}
	}
	return value.DictOf(pairs...), nil
}

func (c *compiler) literal(n node) eval {
	if v, ok := constant(n); ok {
		return func(f *frame) value.Value { return f.run.own(v) }
	}
	at := n.place()
	if n, ok := n.(*sequenceNode); ok {
		items, tuple := c.expressions(n.items), n.tuple
		return func(f *frame) value.Value { return makeSequence(f.members(at, items), tuple) }
	}
	pairs := c.expressions(n.(*dictNode).pairs)
	return func(f *frame) value.Value {
		dict, err := makeDict(f.members(at, pairs))
		at.check(err)
		return dict
	}
}

// members evaluates the items of a literal, and holds them together to the limits on size.
func (f *frame) members(at site, evals []eval) []value.Value {
	items := make([]value.Value, len(evals))
	for i, item := range evals {
		var err error
		items[i], err = f.run.solid(item(f))
		at.check(err)
	}
	_, err := f.run.inspect(value.Tuple(items))
	at.check(err)
	return items
}

func (c *compiler) unary(n *unaryNode) eval {
	if n.op == "not" {
		test := c.condition(n.operand)
		return func(f *frame) value.Value { return !test(f) }
	}
	at, operand, negate := n.site, c.defined(n.operand), n.op == "-"
	return func(f *frame) value.Value {
		v, err := value.Negate(operand(f))
		at.check(err)
		if !negate {
			v, _ = value.Negate(v)
		}
		return v
	}
}

func (c *compiler) binary(n *binaryNode) eval {
	at, left, right := n.site, c.defined(n.left), c.expression(n.right)
	if n.op == "and" || n.op == "or" {
		decisive := n.op == "or"
		return func(f *frame) value.Value {
			v := left(f)
			if value.Truthy(v) == decisive {
				return v
			}
			return right(f)
		}
	}
	op := value.Operator(n.op)
	return func(f *frame) value.Value {
		v, err := value.Operate(op, left(f), right(f))
		at.check(err)
		f.run.spend(at, weight(v))
		return v
	}
}

func (c *compiler) concat(n *concatNode) eval {
	at, parts := n.site, make([]eval, len(n.parts))
	for i, part := range n.parts {
		parts[i] = c.defined(part)
	}
	return func(f *frame) value.Value {
		r := f.run
		base := len(r.args)
		for _, part := range parts {
			v := part(f)
			if _, binary := v.(value.Bytes); binary {
				v = r.decoded(value.Str(v))
			}
			r.args = append(r.args, v)
		}
		v, err := value.Concat(r.args[base:]...)
		r.drop(base, len(r.keywords))
		at.check(err)
		r.spend(at, weight(v))
		return v
	}
}

var noElse = &value.Undefined{Message: "the inline if-expression was false and has no else", Lenient: true}

func (c *compiler) conditional(n *conditionalNode) eval {
	c.branches++
	defer func() { c.branches-- }()
	then, test := c.expression(n.then), c.condition(n.test)
	otherwise := func(*frame) value.Value { return noElse }
	if n.otherwise != nil {
		otherwise = c.expression(n.otherwise)
	}
	return func(f *frame) value.Value {
		if test(f) {
			return then(f)
		}
		return otherwise(f)
	}
}

func (c *compiler) capture(n *captureNode) eval {
	defer func(was bool) { c.inLoop = was }(c.inLoop)
	c.inLoop = false
	at, body := n.site, c.scoped(n.body)
	if n.asText {
		return func(f *frame) value.Value { return f.run.captureOutput(at, func() { body(f) }).Text() }
	}
	return func(f *frame) value.Value { return f.run.capture(at, func() { body(f) }) }
}
