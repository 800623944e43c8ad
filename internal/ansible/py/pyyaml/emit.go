package pyyaml

import (
	"math"
	"strings"
	"unicode/utf8"

	"github.com/reeve/reeve/internal/ansible/value"
)

// maxSimpleKey is the length past which a key is written after a question mark.
const maxSimpleKey = 128

// emitter lays out shapes by libyaml's rules.
type emitter struct {
	out         strings.Builder
	spans       []value.Span
	step, width int
	// indent is -1 outside every collection.
	indent, column, flowDepth int
	// afterSpace says that the last thing written counts as white space, and
	// onlyIndent that the line holds nothing but indentation and - ? or :.
	afterSpace, onlyIndent bool
	// openEnded says that the last scalar keeps its trailing line breaks.
	openEnded bool
}

// place is where a node stands.
type place int

const (
	asItem place = iota
	inMapping
	asSimpleKey
)

func emit(root *shape, options DumpOptions) *value.Text {
	e := emitter{step: options.Indent, width: options.Width, indent: -1, afterSpace: true, onlyIndent: true}
	if e.step < 2 || e.step > 9 {
		e.step = 2
	}
	if e.width < 0 {
		e.width = math.MaxInt
	} else if e.width <= 2*e.step {
		e.width = 80
	}
	if options.ExplicitStart {
		e.token("---")
	}
	e.node(root, asItem)
	e.startLine()
	if options.ExplicitEnd || e.openEnded {
		e.write("...\n")
	}
	return &value.Text{S: e.out.String(), Spans: e.spans}
}

func (e *emitter) write(text string) {
	e.out.WriteString(text)
	e.column += utf8.RuneCountInString(text)
	e.afterSpace, e.onlyIndent = false, false
}

// token writes text, after a space if there is none.
func (e *emitter) token(text string) {
	if !e.afterSpace {
		e.write(" ")
	}
	e.write(text)
}

// bullet starts a line with an indicator that counts as indentation.
func (e *emitter) bullet(text string) {
	e.startLine()
	e.write(text)
	e.onlyIndent = true
}

func (e *emitter) lineBreak(r rune) {
	e.out.WriteRune(r)
	e.column, e.onlyIndent = 0, true
}

// startLine moves to the current indentation, on a new line if need be.
func (e *emitter) startLine() {
	indent := max(e.indent, 0)
	if !e.onlyIndent || e.column > indent || e.column == indent && !e.afterSpace && indent > 0 {
		e.lineBreak('\n')
	}
	// Past the limit the text will be refused, so it need not grow with the nesting.
	for ; e.column < indent && e.out.Len() <= value.MaxText; e.column++ {
		e.out.WriteByte(' ')
	}
	e.afterSpace, e.onlyIndent = true, true
}

func (e *emitter) wrap() {
	if e.column > e.width {
		e.startLine()
	}
}

func (e *emitter) node(s *shape, at place) {
	e.openEnded = false
	if s.anchor != "" && s.written {
		e.token("*" + s.anchor)
		return
	}
	s.written = true
	if s.anchor != "" {
		e.token("&" + s.anchor)
	}
	if s.tag != "" {
		e.token(s.tag)
	}
	outer := e.indent
	switch {
	case s.opening == 0:
		e.indent = max(outer, 0) + e.step
		start := e.out.Len()
		e.scalar(s, at == asSimpleKey)
		e.keepOrigin(s, start)
	case s.flow || e.flowDepth > 0:
		e.indent = max(outer, 0) + e.step
		e.flowCollection(s)
	default:
		// A list that is a key's value stays at the key's indentation.
		if outer < 0 {
			e.indent = 0
		} else if s.opening == '{' || at == asItem || e.onlyIndent {
			e.indent += e.step
		}
		e.blockCollection(s)
	}
	e.indent = outer
}

// keepOrigin gives its spans to the scalar that was written from start. If it
// was folded or escaped, all of it has all their origins.
func (e *emitter) keepOrigin(s *shape, start int) {
	if len(s.spans) == 0 {
		return
	}
	written := strings.TrimLeft(e.out.String()[start:], " ")
	start = e.out.Len() - len(written)
	spans := s.spans
	offset := strings.Index(written, s.text)
	if offset >= 0 {
		start += offset
	} else {
		spans = (&value.Text{S: s.text, Spans: s.spans}).Derive(written).Spans
	}
	for _, span := range spans {
		span.Start += start
		span.End += start
		e.spans = append(e.spans, span)
	}
}

func (e *emitter) blockCollection(s *shape) {
	for i := 0; i < len(s.children); i++ {
		child := s.children[i]
		if s.opening == '[' {
			e.bullet("-")
			e.node(child, asItem)
			continue
		}
		if isSimpleKey(child) {
			e.startLine()
			e.node(child, asSimpleKey)
			e.write(":")
		} else {
			e.bullet("?")
			e.node(child, inMapping)
			e.bullet(":")
		}
		i++
		e.node(s.children[i], inMapping)
	}
}

func (e *emitter) flowCollection(s *shape) {
	e.token(string(s.opening))
	e.afterSpace = true
	e.flowDepth++
	for i := 0; i < len(s.children); i++ {
		if i > 0 {
			e.write(",")
		}
		e.wrap()
		if s.opening == '{' {
			e.flowKey(s.children[i])
			i++
		}
		e.node(s.children[i], asItem)
	}
	e.flowDepth--
	e.write(string(s.opening + 2)) // ] follows [ at that distance, as } follows {.
}

func (e *emitter) flowKey(key *shape) {
	if isSimpleKey(key) {
		e.node(key, asSimpleKey)
		e.write(":")
		return
	}
	e.token("?")
	e.node(key, inMapping)
	e.wrap()
	e.token(":")
}

func isSimpleKey(s *shape) bool {
	return len(s.children) == 0 && len(s.text) <= maxSimpleKey && !strings.ContainsFunc(s.text, isBreak)
}
