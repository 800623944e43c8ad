package check

import (
	"slices"

	"github.com/reeve/reeve/internal/ansible/jinja"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/check/symbolic"
	"github.com/reeve/reeve/internal/spell"
)

// Limits on a analysis.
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

// evaluate returns what a part's value may be, and reports on what the part uses.
func (s scope) evaluate(p *jinja.Part) *symbolic.Value {
	s.steps++
	if s.steps > mostSteps {
		return symbolic.Unknown
	}
	switch p.Form {
	case jinja.FormConstant:
		return symbolic.Constant(p.Value)
	case jinja.FormVariable:
		return s.variable(p.Name, s.place(p.Position))
	case jinja.FormMember:
		return s.member(s.evaluate(p.Parts[0]), s.evaluate(p.Parts[1]), s.place(p.Position))
	case jinja.FormList:
		return symbolic.List(s.all(p.Parts)...)
	case jinja.FormDict:
		return dictOf(s.all(p.Parts))
	case jinja.FormJoin:
		return symbolic.Join(s.all(p.Parts)...)
	case jinja.FormPrint:
		return s.evaluate(p.Parts[0]).Print(symbolic.Place{Position: s.place(p.Position), InFile: s.file != ""})
	case jinja.FormEither:
		s.branched = true
		return symbolic.Either(s.all(p.Parts)...)
	case jinja.FormOperator:
		return operate(p.Name, s.all(p.Parts))
	case jinja.FormCall:
		return s.call(p)
	case jinja.FormFilter:
		return s.filter(p.Name, s.callOf(p, p.Parts))
	case jinja.FormTest:
		s.plugin(testKind, p.Name, s.callOf(p, p.Parts).at)
		return symbolic.Unknown
	}
	return s.statement(p)
}

func (s scope) statement(p *jinja.Part) *symbolic.Value {
	switch p.Form {
	case jinja.FormFor:
		body := s.inner()
		body.bind(p.Names, s.evaluate(p.Parts[0]).Element())
		body.locals["loop"] = symbolic.Unknown
		return body.evaluate(p.Parts[1])
	case jinja.FormSet:
		s.bind(p.Names, s.evaluate(p.Parts[0]))
	case jinja.FormMacro:
		handle := symbolic.List()
		s.macros[handle] = &macro{part: p, home: s}
		s.expand(s.macros[handle], call{})
		return handle
	case jinja.FormInclude, jinja.FormImport:
		return s.include(p)
	case jinja.FormFault:
		s.fault(syntaxError, p.Err, s.place(p.Position), s.reach())
		return symbolic.Unknown
	default:
		s.all(p.Parts)
	}
	return symbolic.Empty
}

func (s scope) all(parts []*jinja.Part) []*symbolic.Value {
	values := make([]*symbolic.Value, len(parts))
	for i, part := range parts {
		values[i] = s.evaluate(part)
	}
	return values
}

func (s scope) bind(names []string, g *symbolic.Value) {
	for i, name := range names {
		part := g
		if len(names) > 1 {
			part = g.Index(i)
		}
		if before, set := s.locals[name]; s.branched && (set || s.definitions[name] != nil) {
			part = symbolic.Either(before, part)
		}
		s.locals[name] = part
	}
}

func dictOf(pairs []*symbolic.Value) *symbolic.Value {
	var keys []string
	var items []*symbolic.Value
	for pair := range slices.Chunk(pairs, 2) {
		key := symbolic.Wildcard
		if literal, ok := pair[0].Literal(); ok {
			key = value.Str(literal)
		}
		keys, items = append(keys, key), append(items, pair[1])
	}
	return symbolic.Dict(keys, items)
}

func (s scope) member(object, key *symbolic.Value, at value.Position) *symbolic.Value {
	if literal, ok := key.Literal(); ok && value.IsNumber(literal) {
		index, _ := value.AsInt(literal)
		return object.Index(int(index))
	}
	names := key.Texts()
	s.steps += object.Width() / 8 * min(len(names), mostKeys)
	if len(names) > mostKeys {
		return object.Item()
	}
	var all []*symbolic.Value
	for _, name := range names {
		switch {
		case object == allVariables && symbolic.Exact(name):
			all = append(all, s.variable(name, at))
		case symbolic.Exact(name):
			s.readMember(object, name, at)
			s.droppedMember(object, name, at)
			all = append(all, object.Member(name))
		default:
			all = append(all, object.Item())
		}
	}
	return symbolic.Either(all...)
}

func operate(operator string, operands []*symbolic.Value) *symbolic.Value {
	switch {
	case len(operands) != 2:
	case operator == "and":
		return operands[1]
	case operator == "or":
		return symbolic.Either(operands...)
	case operator == "+":
		return operands[0].Plus(operands[1])
	case operator == "%":
		return symbolic.Derived(operands[0], operands[1].Flatten())
	case operator == "[:]":
		return symbolic.Derived(operands[0])
	}
	return symbolic.Unknown
}

// call is the arguments of a function, filter or lookup.
type call struct {
	at       value.Position
	args     []*symbolic.Value
	keywords map[string]*symbolic.Value
	// reads is the scope's count before the arguments were evaluated.
	reads int
}

func (c call) arg(i int) *symbolic.Value {
	if i < len(c.args) {
		return c.args[i]
	}
	return nil
}

func (s scope) callOf(p *jinja.Part, args []*jinja.Part) call {
	c := call{at: s.place(p.Position), reads: *s.reads, keywords: map[string]*symbolic.Value{}}
	values := s.all(args)
	c.args = values[:len(values)-len(p.Names)]
	for i, name := range p.Names {
		c.keywords[name] = values[len(c.args)+i]
	}
	return c
}

func (s scope) call(p *jinja.Part) *symbolic.Value {
	callee, c := p.Parts[0], s.callOf(p, p.Parts[1:])
	if callee.Form == jinja.FormMember {
		object, name := s.evaluate(callee.Parts[0]), value.Str(callee.Parts[1].Value)
		m := s.macros[object.Member(name)]
		if m != nil {
			return s.expand(m, c)
		}
		return s.method(object, name, c)
	}
	if _, local := s.locals[callee.Name]; local || callee.Form != jinja.FormVariable {
		m := s.macros[s.evaluate(callee)]
		if m != nil {
			return s.expand(m, c)
		}
		return symbolic.Unknown
	}
	return s.function(callee.Name, c)
}

func (s scope) function(name string, c call) *symbolic.Value {
	functions := s.engine.Templates().Environment()
	switch {
	case (name == "lookup" || name == "query" || name == "q") && len(c.args) > 0:
		return s.callLookup(name == "lookup" && c.keywords["wantlist"] == nil, c)
	case name == "dict":
		return symbolic.Either(append(c.args, symbolic.Unknown)...)
	case functions.Find(jinja.KindFunction, name) == nil && s.file == "" && s.depth == 0:
		// In a file, the name may be a macro that is defined further on.
		s.add(unknownFunction, c.at, s.reach(), "there is no function %q%s",
			name, spell.Hint(name, functions.Names(jinja.KindFunction)))
	}
	return symbolic.Unknown
}

func (s scope) method(object *symbolic.Value, name string, c call) *symbolic.Value {
	switch name {
	case "items", "iteritems":
		return symbolic.List(symbolic.List(object.Element(), object.Item()))
	case "keys":
		return symbolic.List(object.Element())
	case "values":
		return symbolic.List(object.Item())
	case "get", "pop":
		return symbolic.Either(s.member(object, c.arg(0), c.at), c.arg(1))
	case "copy", "strip", "rstrip", "lstrip":
		return object
	case "join":
		return symbolic.Derived(c.arg(0).Item())
	case "format":
		return symbolic.Derived(c.args...)
	case "startswith", "endswith", "find", "index", "count", "isdigit", "append", "update", "extend":
		return symbolic.Unknown
	}
	return symbolic.Derived(object)
}

func (s scope) expand(m *macro, c call) *symbolic.Value {
	if m.active || s.depth >= mostDepth {
		return symbolic.Unknown
	}
	m.active = true
	s.depth++
	defer func() { m.active = false; s.depth-- }()
	body := m.home.inner()
	for _, name := range []string{"caller", "varargs", "kwargs"} {
		body.locals[name] = symbolic.Unknown
	}
	for i, name := range m.part.Names {
		body.locals[name] = symbolic.Either(c.arg(i), c.keywords[name], symbolic.Unknown)
	}
	return body.evaluate(m.part.Parts[0])
}
