package jinja

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/reeve/reeve/internal/ansible/value"
)

// Template is a compiled template. It is safe for concurrent use.
type Template struct {
	env    *Environment
	source *Source
	parse  func(*lexer, *parser) []node
	root   function
	// free is how many names it may have to ask its context for.
	free   int
	blocks map[string]*block
	// inherits says that it has blocks or extends another, so that its top-level names must be shared.
	inherits bool
	// mutates says that it, or a template it loads, may change a list or dict.
	mutates bool
	uses    []use
	// unknown are the filters and tests outside any branch that the environment lacks.
	unknown []*applyNode
}

// use is a [Use] whose position has not been worked out yet.
type use struct {
	Use
	offset int
}

// Compile parses a template. A fault is a *value.SourceError.
func (e *Environment) Compile(source Source) (*Template, error) {
	return e.compile(source, func(l *lexer, p *parser) []node {
		p.tokens = l.template()
		body, _ := p.statements(site{})
		return body
	})
}

// CompileCondition parses an expression, for a template whose output is its truth as a bool.
func (e *Environment) CompileCondition(source Source) (*Template, error) {
	return e.compile(source, func(l *lexer, p *parser) []node {
		p.tokens = l.expression()
		at, test := p.site(), p.tuple(p.expression)
		p.accept(":")
		p.expectKind(tokenBlockEnd)
		return []node{&printNode{at, &conditionalNode{at, test, &constantNode{at, true}, &constantNode{at, false}}}}
	})
}

func (e *Environment) compile(source Source, parse func(*lexer, *parser) []node) (_ *Template, err error) {
	if len(source.Text) > MaxSource {
		return nil, &value.SourceError{Position: source.Start,
			Err: &value.LimitError{What: "the size of the template in bytes", Limit: MaxSource}}
	}
	defer catch(&err)
	t := &Template{env: e, source: normalize(source), parse: parse}
	body := parse(newLexer(t.source), &parser{source: t.source})
	c := &compiler{template: t, free: map[string]int{}}
	c.function(&t.root, nil, body, nil)
	c.settle()
	t.free = len(c.free)
	return t, nil
}

// Applies reports whether the template mentions a filter by its short or its full name.
func (t *Template) Applies(filter string) bool {
	return slices.ContainsFunc(t.uses, func(u use) bool {
		return u.Kind == KindFilter && u.Name[strings.LastIndexByte(u.Name, '.')+1:] == filter
	})
}

// Uses lists the names that the template mentions, in order of position.
func (t *Template) Uses() []Use {
	sorted := slices.SortedStableFunc(slices.Values(t.uses), func(a, b use) int {
		return cmp.Compare(a.offset, b.offset)
	})
	uses := make([]Use, len(sorted))
	offset, line, column := 0, 0, 0
	for i, u := range sorted {
		passed := t.source.Text[offset:u.offset]
		last := strings.LastIndexByte(passed, '\n')
		if last >= 0 {
			line, column, passed = line+strings.Count(passed, "\n"), 0, passed[last+1:]
		}
		offset, column = u.offset, column+utf8.RuneCountInString(passed)
		uses[i] = u.Use
		uses[i].Position = t.source.position(line, column)
	}
	return uses
}

var runs = sync.Pool{New: func() any { return new(run) }}

// renderCost is the steps that starting a rendering counts for.
const renderCost = 40

// Render runs the template. A fault is a *value.SourceError, which wraps a
// *value.Undefined if that was its cause.
func (t *Template) Render(setting Render) (_ Output, err error) {
	r := runs.Get().(*run)
	r.begin(t, setting)
	defer r.end()
	defer catch(&err)
	start := site{t.source, 0}
	start.check(setting.Context.Err())
	r.spend(start, renderCost)
	r.execute(t, surroundings{host: true})
	output := r.out.finish()
	output.Unsafe = r.unsafe
	return output, nil
}
