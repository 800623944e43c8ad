package jinja

import (
	"github.com/reeve/reeve/internal/ansible/value"
)

// block is one template's definition of a block. Its first slot is `super`.
type block struct {
	function
	template *Template
	required bool
}

// inherit puts a template's blocks behind those of the templates that extend it.
func (in *surroundings) inherit(t *Template) {
	if in.exports == nil {
		in.exports = &value.Dict{}
	}
	if in.blocks == nil {
		in.blocks = map[string][]*block{}
	}
	for name, b := range t.blocks {
		in.blocks[name] = append(in.blocks[name], b)
	}
}

func (c *compiler) extendsStatement(n *extendsNode) exec {
	if c.scope.outer != nil || c.scope.function != &c.template.root {
		n.raisef("'extends' must be at the top level")
	}
	c.template.inherits = true
	at, name := n.site, c.reference(n.template, false)
	return func(f *frame) flow {
		if f.instance.parent != nil {
			at.raisef("the template extends more than one")
		}
		parent, err := f.run.load(name(f))
		at.check(err)
		// From here on the parent prints, and execute undoes both changes.
		f.run.enter(at)
		f.instance.parent, f.run.out = parent, &output{}
		return flowNext
	}
}

func (c *compiler) blockStatement(n *blockNode) exec {
	t := c.template
	if t.blocks[n.name] != nil {
		n.raisef("the block '%s' is defined twice", n.name)
	}
	if t.blocks == nil {
		t.blocks, t.inherits = map[string]*block{}, true
	}
	b := &block{template: t, required: n.required}
	t.blocks[n.name] = b
	outer := c.scope
	outer.markRead("loop")
	c.scope = nil
	c.function(&b.function, []string{"super"}, n.body, nil)
	c.scope = outer
	at, name, scoped := n.site, n.name, n.scoped
	return func(f *frame) flow {
		in := f.instance.surroundings
		if scoped {
			in.exports, in.frame, in.scope = &value.Dict{}, f, outer
		}
		if f.instance.parent == nil {
			(&blockReference{&in, name, 0}).print(f.run, at)
		}
		return flowNext
	}
}

// blockReference is one of the definitions of a block, as `super` or `self.name` gives it.
type blockReference struct {
	in    *surroundings
	name  string
	level int
}

func (*blockReference) TypeName() string { return "BlockReference" }

func (b *blockReference) Repr() string { return "<BlockReference '" + b.name + "'>" }

func (b *blockReference) Attr(name string) (value.Value, bool) { return b.super(), name == "super" }

func (b *blockReference) super() value.Value {
	if b.level+1 == len(b.in.blocks[b.name]) {
		return &value.Undefined{Message: "there is no parent block called '" + b.name + "'"}
	}
	return &blockReference{b.in, b.name, b.level + 1}
}

func (b *blockReference) print(r *run, at site) {
	definition := b.in.blocks[b.name][b.level]
	if definition.required && b.level == 0 {
		at.raisef("required block '%s' not found", b.name)
	}
	r.enter(at)
	defer r.leave()
	f := r.instantiate(definition.template, &definition.function, *b.in)
	f.slots[0] = slot{b.super(), true}
	definition.body(f)
}

func (b *blockReference) call(r *run, at site, _ []value.Value, _ []value.Entry) value.Value {
	return r.capture(at, func() { b.print(r, at) })
}

// selfReference is the variable `self`, whose attributes are the blocks.
type selfReference struct{ in *surroundings }

func (*selfReference) TypeName() string { return "TemplateReference" }

func (*selfReference) Repr() string { return "<TemplateReference>" }

func (s *selfReference) Attr(name string) (value.Value, bool) {
	return &blockReference{s.in, name, 0}, len(s.in.blocks[name]) > 0
}
