package jinja

import (
	"fmt"
	"slices"

	"github.com/reeve/reeve/internal/ansible/value"
)

type (
	eval   func(*frame) value.Value
	exec   func(*frame) flow
	assign func(*frame, value.Value)
)

// flow is how a statement ended.
type flow uint8

const (
	flowNext flow = iota
	flowBreak
	flowContinue
)

// compiler turns a syntax tree into closures.
type compiler struct {
	template *Template
	scope    *scope
	// free numbers the names that may have to be found in the context.
	free  map[string]int
	depth int
	// branches counts the enclosing conditionals.
	branches int
	inLoop   bool
	// pathEnd is the expression that the last use's Path has reached.
	pathEnd  node
	readings []*reading
	// changed are the names on whose values a mutating method is called.
	changed []string
}

func (c *compiler) mention(at site, u Use) {
	u.Optional = u.Optional || c.branches > 0
	c.template.uses = append(c.template.uses, use{u, at.offset})
	c.pathEnd = nil
}

// push opens a scope in fn with a slot for each name, in order, and pop closes it.
func (c *compiler) push(fn *function, names []string) *scope {
	s := &scope{outer: c.scope, function: fn, first: fn.slots, branches: c.branches}
	if len(names) > 0 {
		s.slots, s.read = make(map[string]int, len(names)), map[string]bool{}
	}
	for _, name := range names {
		if _, declared := s.slots[name]; !declared {
			s.slots[name] = fn.slots
			fn.slots++
		}
	}
	s.last, c.scope = fn.slots, s
	return s
}

func (c *compiler) pop() { c.scope = c.scope.outer }

// function compiles a body with a frame of its own, whose first slots are the
// params. It calls inside, if given, while they are in scope.
func (c *compiler) function(fn *function, params []string, body []node, inside func()) *scope {
	wasInLoop := c.inLoop
	c.inLoop = false
	s := c.push(fn, assigned(slices.Clip(params), body))
	for _, param := range params {
		s.note(param, false)
	}
	if inside != nil {
		inside()
	}
	fn.body = c.statements(body)
	c.pop()
	c.inLoop = wasInLoop
	return s
}

// scoped compiles a body whose assignments do not outlast it.
func (c *compiler) scoped(body []node) exec {
	s := c.push(c.scope.function, assigned(nil, body))
	defer c.pop()
	run := c.statements(body)
	return func(f *frame) flow {
		s.clear(f)
		return run(f)
	}
}

func (c *compiler) statements(body []node) exec {
	steps := make([]exec, len(body))
	for i, statement := range body {
		steps[i] = c.statement(statement)
	}
	if len(steps) == 1 {
		return steps[0]
	}
	return func(f *frame) flow {
		for _, step := range steps {
			ended := step(f)
			if ended != flowNext {
				return ended
			}
		}
		return flowNext
	}
}

func (c *compiler) statement(n node) exec {
	switch n := n.(type) {
	case *textNode:
		at, text := n.site, value.Value(n.text)
		return func(f *frame) flow { f.run.out.add(at, text); return flowNext }
	case *printNode:
		at, expression := n.site, c.expression(n.value)
		return func(f *frame) flow { f.run.print(at, expression(f)); return flowNext }
	case *doNode:
		expression := c.expression(n.value)
		return func(f *frame) flow { expression(f); return flowNext }
	case *setNode:
		expression, store := c.expression(n.value), c.target(n.target)
		return func(f *frame) flow { store(f, expression(f)); return flowNext }
	case *ifNode:
		return c.ifStatement(n)
	case *forNode:
		return c.forStatement(n)
	case *jumpNode:
		if !c.inLoop {
			n.raisef("'break' and 'continue' must be inside a loop")
		}
		return func(*frame) flow { return n.flow }
	case *withNode:
		return c.withStatement(n)
	case *blockNode:
		return c.blockStatement(n)
	case *extendsNode:
		return c.extendsStatement(n)
	case *includeNode:
		return c.includeStatement(n)
	case *importNode:
		return c.importStatement(n)
	}
	panic(fmt.Sprintf("jinja: %T is not a statement", n))
}

func (c *compiler) ifStatement(n *ifNode) exec {
	c.branches++
	defer func() { c.branches-- }()
	tests, bodies := make([]func(*frame) bool, len(n.tests)), make([]exec, len(n.bodies))
	for i, body := range n.bodies {
		if i < len(tests) {
			tests[i] = c.condition(n.tests[i])
		}
		bodies[i] = c.statements(body)
	}
	return func(f *frame) flow {
		for i, body := range bodies {
			if i == len(tests) || tests[i](f) {
				return body(f)
			}
		}
		return flowNext
	}
}

func (c *compiler) withStatement(n *withNode) exec {
	values := c.expressions(n.values)
	s := c.push(c.scope.function, assigned(targetNames(nil, n.targets...), n.body))
	defer c.pop()
	stores := make([]assign, len(n.targets))
	for i, target := range n.targets {
		stores[i] = c.target(target)
	}
	body := c.statements(n.body)
	return func(f *frame) flow {
		s.clear(f)
		for i, store := range stores {
			store(f, values[i](f))
		}
		return body(f)
	}
}

func (c *compiler) target(n node) assign {
	switch n := n.(type) {
	case *nameNode:
		return c.store(n.name)
	case *attributeNode:
		at, object, name := n.site, c.expression(n.object), value.Value(n.name)
		return func(f *frame, v value.Value) {
			ns, ok := object(f).(*namespace)
			if !ok {
				at.raisef("cannot assign attribute on non-namespace object")
			}
			ns.attributes.Set(name, v)
		}
	}
	return c.unpack(n.(*sequenceNode))
}

func (c *compiler) store(name string) assign {
	i := c.scope.slots[name]
	c.scope.note(name, c.branches == c.scope.branches)
	if c.scope.function != &c.template.root || c.scope.outer != nil {
		return func(f *frame, v value.Value) { f.slots[i] = slot{v, true} }
	}
	return func(f *frame, v value.Value) {
		f.slots[i] = slot{v, true}
		exports := f.instance.exports
		if exports != nil {
			exports.Set(name, v)
		}
	}
}

func (c *compiler) unpack(n *sequenceNode) assign {
	at, stores := n.site, make([]assign, len(n.items))
	for i, item := range n.items {
		stores[i] = c.target(item)
	}
	return func(f *frame, v value.Value) {
		items, err := value.ToList(v)
		at.check(err)
		if len(items) != len(stores) {
			at.raisef("cannot unpack %d values into %d names", len(items), len(stores))
		}
		for i, store := range stores {
			store(f, items[i])
		}
	}
}
