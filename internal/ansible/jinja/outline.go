package jinja

import (
	"slices"

	"github.com/reeve/reeve/internal/ansible/value"
)

// Part is a piece of a template's outline: its syntax, reduced to what decides
// where values come from and where they go. It is for tools that read a template without running it.
type Part struct {
	Form     Form
	Position value.Position
	Name     string
	Value    value.Value
	Parts    []*Part
	// Names are those that the part binds. In a call, filter or test they are the keywords of the last Parts.
	Names []string
	Err   error
}

// Form says what a [Part] is, and what its fields hold.
type Form int

// The forms of parts.
const (
	FormConstant Form = iota // Value
	FormVariable             // Name
	FormMember               // an object and its key
	FormList                 // the items
	FormDict                 // keys and values in turn
	FormJoin                 // parts that are printed one after another
	FormPrint                // the expression of {{ }}
	FormEither               // alternatives, of which one is taken
	FormSilent               // parts that are evaluated and not printed, such as conditions
	FormOperator             // Name, and the operands
	FormCall                 // what is called, and the arguments
	FormFilter               // Name, the input and the arguments
	FormTest                 // the same
	FormFor                  // Names, the items and the body
	FormSet                  // Names and the value
	FormMacro                // its parameters' Names, and the body
	FormInclude              // the template's name; Value is true with `ignore missing`
	FormImport               // the same, and gives what that template sets
	FormFault                // Err, for a template that does not parse
)

// Outline parses the template again, and returns its outline.
func (t *Template) Outline() *Part {
	o := &outliner{source: t.source, lineStarts: []int{0}}
	for i := range len(t.source.Text) {
		if t.source.Text[i] == '\n' {
			o.lineStarts = append(o.lineStarts, i+1)
		}
	}
	return o.of(FormJoin, site{}, t.parse(newLexer(t.source), &parser{source: t.source})...)
}

type outliner struct {
	source     *Source
	lineStarts []int
}

func (o *outliner) group(form Form, at site, parts ...*Part) *Part {
	line, _ := slices.BinarySearch(o.lineStarts, at.offset+1)
	return &Part{Form: form, Position: o.source.position(line-1, at.offset-o.lineStarts[line-1]), Parts: parts}
}

func (o *outliner) of(form Form, at site, nodes ...node) *Part {
	p := o.group(form, at)
	for _, n := range nodes {
		if n != nil {
			p.Parts = append(p.Parts, o.part(n))
		}
	}
	return p
}

func (o *outliner) constant(at site, v value.Value) *Part {
	return o.group(FormConstant, at).holding(v)
}

func (p *Part) holding(v value.Value) *Part { p.Value = v; return p }
func (p *Part) named(name string) *Part     { p.Name = name; return p }
func (p *Part) binding(names ...string) *Part {
	p.Names = names
	return p
}

func (o *outliner) part(n node) *Part {
	at := n.place()
	switch n := n.(type) {
	case *constantNode:
		return o.constant(at, n.value)
	case *nameNode:
		return o.group(FormVariable, at).named(n.name)
	case *sequenceNode:
		return o.of(FormList, at, n.items...)
	case *dictNode:
		return o.of(FormDict, at, n.pairs...)
	case *attributeNode:
		return o.group(FormMember, at, o.part(n.object), o.constant(at, n.name))
	case *indexNode:
		return o.of(FormMember, at, n.object, n.index)
	case *sliceNode:
		return o.group(FormOperator, at, o.part(n.object), o.of(FormSilent, at, n.bounds[:]...)).named("[:]")
	case *unaryNode:
		return o.of(FormOperator, at, n.operand).named(n.op)
	case *binaryNode:
		return o.of(FormOperator, at, n.left, n.right).named(n.op)
	case *concatNode:
		return o.of(FormJoin, at, n.parts...)
	case *compareNode:
		return o.of(FormOperator, at, n.operands...).named(n.ops[0])
	case *conditionalNode:
		return o.group(FormJoin, at, o.of(FormSilent, at, n.test), o.of(FormEither, at, n.then, n.otherwise))
	case *callNode:
		return o.call(FormCall, at, n.callee, n.args)
	case *applyNode:
		if n.kind == KindTest {
			return o.call(FormTest, at, n.input, n.args).named(n.name)
		}
		return o.call(FormFilter, at, n.input, n.args).named(n.name)
	case *captureNode:
		return o.of(FormJoin, at, n.body...)
	case *macroNode:
		return o.group(FormMacro, at, o.group(FormJoin, at, o.of(FormSilent, at, n.defaults...),
			o.of(FormJoin, at, n.body...))).binding(n.params...)
	}
	return o.statement(n)
}

func (o *outliner) call(form Form, at site, first node, args argumentsNode) *Part {
	p := o.of(form, at, slices.Concat([]node{first}, args.positional, []node{args.star, args.doubleStar})...)
	for _, keyword := range args.keywords {
		p.Parts, p.Names = append(p.Parts, o.part(keyword.value)), append(p.Names, keyword.name)
	}
	return p
}

func (o *outliner) statement(n node) *Part {
	at := n.place()
	switch n := n.(type) {
	case *textNode:
		return o.constant(at, n.text)
	case *printNode:
		return o.of(FormPrint, at, n.value)
	case *doNode:
		return o.of(FormSilent, at, n.value)
	case *ifNode:
		branches := o.group(FormEither, at)
		for _, body := range n.bodies {
			branches.Parts = append(branches.Parts, o.of(FormJoin, at, body...))
		}
		if len(n.bodies) == len(n.tests) {
			branches.Parts = append(branches.Parts, o.group(FormJoin, at))
		}
		return o.group(FormJoin, at, o.of(FormSilent, at, n.tests...), branches)
	case *forNode:
		body := o.group(FormJoin, at, o.of(FormSilent, at, n.filter), o.of(FormJoin, at, n.body...))
		loop := o.group(FormFor, at, o.part(n.items), body).binding(boundNames(n.target)...)
		return o.group(FormEither, at, loop, o.of(FormJoin, at, n.otherwise...))
	case *setNode:
		return o.of(FormSet, at, n.value).binding(boundNames(n.target)...)
	case *withNode:
		all := o.group(FormJoin, at)
		for i, target := range n.targets {
			all.Parts = append(all.Parts, o.of(FormSet, at, n.values[i]).binding(boundNames(target)...))
		}
		all.Parts = append(all.Parts, o.of(FormJoin, at, n.body...))
		return all
	case *blockNode:
		return o.of(FormJoin, at, n.body...)
	case *extendsNode:
		return o.of(FormInclude, at, n.template)
	case *includeNode:
		return o.of(FormInclude, at, n.template).holding(n.ignoreMissing)
	case *importNode:
		return o.imports(n)
	}
	return o.group(FormSilent, at)
}

// imports spells an import out as assignments.
func (o *outliner) imports(n *importNode) *Part {
	const whole = " imported" // No template can write this name.
	loaded := o.group(FormSet, n.site, o.of(FormImport, n.site, n.template))
	if n.names == nil {
		return loaded.binding(n.aliases...)
	}
	all := o.group(FormJoin, n.site, loaded.binding(whole))
	for i, name := range n.names {
		member := o.group(FormMember, n.site, o.group(FormVariable, n.site).named(whole), o.constant(n.site, name))
		all.Parts = append(all.Parts, o.group(FormSet, n.site, member).binding(n.aliases[i]))
	}
	return all
}

func boundNames(target node) (names []string) {
	switch target := target.(type) {
	case *nameNode:
		return []string{target.name}
	case *sequenceNode:
		for _, item := range target.items {
			names = append(names, boundNames(item)...)
		}
	}
	return names
}
