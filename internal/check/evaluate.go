package check

import (
	"slices"

	"github.com/reeve/reeve/internal/ansible/jinja"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/check/guess"
	"github.com/reeve/reeve/internal/spell"
)

// Limits on a survey.
const (
	mostSteps = 3_000_000
	// mostKeys is how many values of a computed key are looked up one by one.
	mostKeys = 8
	// mostDepth is how many templates and macros may be under way at once.
	mostDepth = 8
)

// macro is one that a template defined.
type macro struct {
	part   *jinja.Part
	home   scope
	active bool
}

// evaluate returns a guess at a part's value, and reports on what the part uses.
func (s scope) evaluate(p *jinja.Part) *guess.Value {
	if s.steps++; s.steps > mostSteps {
		return guess.Unknown
	}
	switch p.Form {
	case jinja.FormConstant:
		return guess.Constant(p.Value)
	case jinja.FormVariable:
		return s.variable(p.Name, s.place(p.Position))
	case jinja.FormMember:
		return s.member(s.evaluate(p.Parts[0]), s.evaluate(p.Parts[1]), s.place(p.Position))
	case jinja.FormList:
		return guess.List(s.all(p.Parts)...)
	case jinja.FormDict:
		return dictOf(s.all(p.Parts))
	case jinja.FormJoin:
		return guess.Join(s.all(p.Parts)...)
	case jinja.FormPrint:
		return s.evaluate(p.Parts[0]).Print(guess.Place{Position: s.place(p.Position), InFile: s.file != ""})
	case jinja.FormEither:
		s.branched = true
		return guess.Either(s.all(p.Parts)...)
	case jinja.FormOperator:
		return operate(p.Name, s.all(p.Parts))
	case jinja.FormCall:
		return s.call(p)
	case jinja.FormFilter:
		return s.filter(p.Name, s.callOf(p, p.Parts))
	case jinja.FormTest:
		s.plugin(testKind, p.Name, s.callOf(p, p.Parts).at)
		return guess.Unknown
	}
	return s.statement(p)
}

func (s scope) statement(p *jinja.Part) *guess.Value {
	switch p.Form {
	case jinja.FormFor:
		body := s.inner()
		body.bind(p.Names, s.evaluate(p.Parts[0]).Element())
		body.locals["loop"] = guess.Unknown
		return body.evaluate(p.Parts[1])
	case jinja.FormSet:
		s.bind(p.Names, s.evaluate(p.Parts[0]))
	case jinja.FormMacro:
		handle := guess.List()
		s.macros[handle] = &macro{part: p, home: s}
		s.expand(s.macros[handle], call{})
		return handle
	case jinja.FormInclude, jinja.FormImport:
		return s.include(p)
	case jinja.FormFault:
		s.fault(syntaxError, p.Err, s.place(p.Position), s.reach())
		return guess.Unknown
	default:
		s.all(p.Parts)
	}
	return guess.Empty
}

func (s scope) all(parts []*jinja.Part) []*guess.Value {
	values := make([]*guess.Value, len(parts))
	for i, part := range parts {
		values[i] = s.evaluate(part)
	}
	return values
}

func (s scope) bind(names []string, g *guess.Value) {
	for i, name := range names {
		part := g
		if len(names) > 1 {
			part = g.Index(i)
		}
		if before, set := s.locals[name]; s.branched && (set || s.definitions[name] != nil) {
			part = guess.Either(before, part)
		}
		s.locals[name] = part
	}
}

func dictOf(pairs []*guess.Value) *guess.Value {
	var keys []string
	var items []*guess.Value
	for pair := range slices.Chunk(pairs, 2) {
		key := guess.Wildcard
		if literal, ok := pair[0].Literal(); ok {
			key = value.Str(literal)
		}
		keys, items = append(keys, key), append(items, pair[1])
	}
	return guess.Dict(keys, items)
}

func (s scope) member(object, key *guess.Value, at value.Position) *guess.Value {
	if literal, ok := key.Literal(); ok && value.IsNumber(literal) {
		index, _ := value.AsInt(literal)
		return object.Index(int(index))
	}
	names := key.Texts()
	if s.steps += object.Width() / 8 * min(len(names), mostKeys); len(names) > mostKeys {
		return object.Item()
	}
	var all []*guess.Value
	for _, name := range names {
		switch {
		case object == allVariables && guess.Exact(name):
			all = append(all, s.variable(name, at))
		case guess.Exact(name):
			s.readMember(object, name, at)
			all = append(all, object.Member(name))
		default:
			all = append(all, object.Item())
		}
	}
	return guess.Either(all...)
}

func operate(operator string, operands []*guess.Value) *guess.Value {
	switch {
	case len(operands) != 2:
	case operator == "and":
		return operands[1]
	case operator == "or":
		return guess.Either(operands...)
	case operator == "+":
		return operands[0].Plus(operands[1])
	case operator == "%":
		return guess.Derived(operands[0], operands[1].Flatten())
	case operator == "[:]":
		return guess.Derived(operands[0])
	}
	return guess.Unknown
}

// call is the arguments of a function, filter or lookup.
type call struct {
	at       value.Position
	args     []*guess.Value
	keywords map[string]*guess.Value
	// reads is the scope's count before the arguments were evaluated.
	reads int
}

func (c call) arg(i int) *guess.Value {
	if i < len(c.args) {
		return c.args[i]
	}
	return nil
}

func (s scope) callOf(p *jinja.Part, args []*jinja.Part) call {
	c := call{at: s.place(p.Position), reads: *s.reads, keywords: map[string]*guess.Value{}}
	values := s.all(args)
	c.args = values[:len(values)-len(p.Names)]
	for i, name := range p.Names {
		c.keywords[name] = values[len(c.args)+i]
	}
	return c
}

func (s scope) call(p *jinja.Part) *guess.Value {
	callee, c := p.Parts[0], s.callOf(p, p.Parts[1:])
	if callee.Form == jinja.FormMember {
		object, name := s.evaluate(callee.Parts[0]), value.Str(callee.Parts[1].Value)
		if m := s.macros[object.Member(name)]; m != nil {
			return s.expand(m, c)
		}
		return s.method(object, name, c)
	}
	if _, local := s.locals[callee.Name]; local || callee.Form != jinja.FormVariable {
		if m := s.macros[s.evaluate(callee)]; m != nil {
			return s.expand(m, c)
		}
		return guess.Unknown
	}
	return s.function(callee.Name, c)
}

func (s scope) function(name string, c call) *guess.Value {
	functions := s.engine.Templates().Environment()
	switch {
	case (name == "lookup" || name == "query" || name == "q") && len(c.args) > 0:
		return s.callLookup(name == "lookup" && c.keywords["wantlist"] == nil, c)
	case name == "dict":
		return guess.Either(append(c.args, guess.Unknown)...)
	case functions.Find(jinja.KindFunction, name) == nil && s.file == "" && s.depth == 0:
		// In a file, the name may be a macro that is defined further on.
		s.add(unknownFunction, c.at, s.reach(), "there is no function %q%s", name, spell.Hint(name, functions.Names(jinja.KindFunction)))
	}
	return guess.Unknown
}

func (s scope) method(object *guess.Value, name string, c call) *guess.Value {
	switch name {
	case "items", "iteritems":
		return guess.List(guess.List(object.Element(), object.Item()))
	case "keys":
		return guess.List(object.Element())
	case "values":
		return guess.List(object.Item())
	case "get", "pop":
		return guess.Either(s.member(object, c.arg(0), c.at), c.arg(1))
	case "copy", "strip", "rstrip", "lstrip":
		return object
	case "join":
		return guess.Derived(c.arg(0).Item())
	case "format":
		return guess.Derived(c.args...)
	case "startswith", "endswith", "find", "index", "count", "isdigit", "append", "update", "extend":
		return guess.Unknown
	}
	return guess.Derived(object)
}

func (s scope) expand(m *macro, c call) *guess.Value {
	if m.active || s.depth >= mostDepth {
		return guess.Unknown
	}
	m.active = true
	s.depth++
	defer func() { m.active = false; s.depth-- }()
	body := m.home.inner()
	for _, name := range []string{"caller", "varargs", "kwargs"} {
		body.locals[name] = guess.Unknown
	}
	for i, name := range m.part.Names {
		body.locals[name] = guess.Either(c.arg(i), c.keywords[name], guess.Unknown)
	}
	return body.evaluate(m.part.Parts[0])
}
