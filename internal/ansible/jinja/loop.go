package jinja

import (
	"errors"
	"fmt"
	"slices"

	"github.com/reeve/reeve/internal/ansible/value"
)

// forStatement is a compiled for loop.
type forStatement struct {
	at site
	// accept is the loop's `if`, or nil.
	accept          func(*frame, value.Value) bool
	scope           *scope
	store           assign
	body, otherwise exec
	// cost is the steps of one round.
	cost int
	// recursive is the function that a recursive loop runs in, or nil.
	recursive *function
}

func (c *compiler) forStatement(n *forNode) exec {
	items := c.defined(n.items)
	s := &forStatement{at: n.items.place(), cost: 1 + len(n.body)/8}
	if n.recursive {
		s.recursive = &function{}
		c.push(s.recursive, nil)
		defer c.pop()
	}
	targets := targetNames(nil, n.target)
	if slices.Contains(assigned(slices.Clip(targets), n.body), "loop") {
		n.raisef("the special variable 'loop' cannot be assigned to in a loop")
	}
	if n.filter != nil {
		c.push(c.scope.function, targets)
		store, test := c.target(n.target), c.condition(n.filter)
		s.accept = func(f *frame, item value.Value) bool { store(f, item); return test(f) }
		c.pop()
	}
	defer func(was bool) { c.inLoop = was }(c.inLoop)
	inOuterLoop := c.inLoop && !n.recursive
	c.inLoop = true
	s.scope = c.push(c.scope.function, assigned(append([]string{"loop"}, targets...), n.body))
	s.scope.loop = true
	s.store, s.body = c.target(n.target), c.statements(n.body)
	c.pop()
	c.inLoop = inOuterLoop
	s.otherwise = c.scoped(n.otherwise)
	if n.recursive {
		return func(f *frame) flow { return s.run(f.child(f.run, s.recursive), items(f), 0) }
	}
	return func(f *frame) flow { return s.run(f, items(f), 0) }
}

func (s *forStatement) run(f *frame, iterable value.Value, depth int) flow {
	l := s.start(f, iterable, depth)
	defer func() { l.frame = nil }()
	for ; l.has(l.index); l.index++ {
		f.run.spend(s.at, s.cost)
		s.scope.clear(f)
		for _, index := range s.scope.renewed {
			f.instance.free[index] = slot{}
		}
		f.slots[s.scope.first] = slot{l, true}
		s.store(f, l.items.Items[l.index])
		if s.body(f) == flowBreak {
			return flowNext
		}
		if l.dict != nil && l.dict.Len() != len(l.source.Items) {
			s.at.raisef("dictionary changed size during iteration")
		}
	}
	if l.index == 0 {
		return s.otherwise(f)
	}
	return flowNext
}

func (s *forStatement) start(f *frame, iterable value.Value, depth int) *loop {
	iterable, err := f.run.solid(iterable)
	s.at.check(err)
	l := &loop{statement: s, frame: f, depth: depth}
	switch v := iterable.(type) {
	case *value.List:
		// The loop sees what its body appends.
		l.source = v
	case *value.Dict:
		l.dict = v
	case *value.View:
		l.dict = v.Of
	}
	if l.source == nil {
		items, err := value.ToList(iterable)
		s.at.check(err)
		f.run.spend(s.at, len(items))
		l.source = value.NewList(items...)
	}
	l.items = l.source
	if s.accept != nil {
		l.items = &value.List{}
	}
	return l
}

// loop is the variable `loop`.
type loop struct {
	statement *forStatement
	// frame is nil once the loop has ended.
	frame *frame
	// source is what is iterated over, and items is what the loop's `if` has
	// accepted of its first tested. That `if` is run as late as it can be,
	// since it may depend on what the body did.
	source, items *value.List
	tested        int
	dict          *value.Dict
	index, depth  int
	lastChanged   value.Tuple
}

// has reports whether there is an item at an index.
func (l *loop) has(index int) bool {
	for s := l.statement; s.accept != nil && l.frame != nil && index >= len(l.items.Items) &&
		l.tested < len(l.source.Items); {
		item := l.source.Items[l.tested]
		l.tested++
		// Through a namespace, the `if` can ask this loop for its length.
		l.frame.run.enter(s.at)
		if s.accept(l.frame, item) {
			l.items.Items = append(l.items.Items, item)
		}
		l.frame.run.leave()
	}
	return index < len(l.items.Items)
}

func (l *loop) length() int64 {
	l.has(len(l.source.Items))
	return int64(len(l.items.Items))
}

func (*loop) TypeName() string { return "LoopContext" }

func (l *loop) Repr() string {
	return fmt.Sprintf("<LoopContext %d/%d>", l.index+1, len(l.items.Items))
}

func (l *loop) Attr(name string) (value.Value, bool) {
	index := int64(l.index)
	switch name {
	case "index":
		return index + 1, true
	case "index0":
		return index, true
	case "first":
		return index == 0, true
	case "last":
		return !l.has(l.index + 1), true
	case "length":
		return l.length(), true
	case "revindex":
		return l.length() - index, true
	case "revindex0":
		return l.length() - index - 1, true
	case "depth":
		return int64(l.depth + 1), true
	case "depth0":
		return int64(l.depth), true
	case "previtem":
		return l.neighbour(l.index-1, "previous"), true
	case "nextitem":
		return l.neighbour(l.index+1, "next"), true
	case "cycle":
		return Method(l, loopCycle), true
	case "changed":
		return Method(l, loopChanged), true
	}
	return nil, false
}

func (l *loop) neighbour(index int, which string) value.Value {
	if index < 0 || !l.has(index) {
		return &value.Undefined{Message: "there is no " + which + " item"}
	}
	return l.items.Items[index]
}

func (l *loop) call(r *run, at site, args []value.Value, keywords []value.Entry) value.Value {
	s := l.statement
	if s.recursive == nil || l.frame == nil {
		at.raisef("the loop must be marked 'recursive' to be called")
	}
	if len(args) != 1 || len(keywords) > 0 {
		at.raisef("loop() takes one argument")
	}
	iterable := args[0]
	r.enter(at)
	defer r.leave()
	return r.capture(at, func() { s.run(l.frame.outer.child(r, s.recursive), iterable, l.depth+1) })
}

var loopCycle = &Func{Name: "cycle", Params: "*items", TakesUndefined: true, KeepsText: true,
	Run: func(c *Call) (value.Value, error) {
		if len(c.Rest) == 0 {
			return nil, errors.New("no items for cycling given")
		}
		return c.Rest[c.Input.(*loop).index%len(c.Rest)], nil
	}}

var loopChanged = &Func{Name: "changed", Params: "*values", Run: func(c *Call) (value.Value, error) {
	l := c.Input.(*loop)
	changed := l.lastChanged == nil || !value.Equal(l.lastChanged, value.Tuple(c.Rest))
	l.lastChanged = append(value.Tuple{}, c.Rest...)
	return changed, nil
}}
