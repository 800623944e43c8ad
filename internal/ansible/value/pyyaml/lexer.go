package pyyaml

import (
	"errors"
	"fmt"
	"strings"

	"github.com/reeve/reeve/internal/ansible/value"
)

// lexer finds the quoted scalars of a text, stepping over the spans inside
// them. It knows just enough YAML to tell an opening quote from one in a
// comment, a plain scalar or a block scalar, and leaves faults to the parser.
type lexer struct {
	*source
	pos, lineStart int
	flow           int
	// indents are the columns of the open block collections.
	indents []int
	// keyColumn is where the node that may turn out to be a key began, or -1.
	keyColumn int
	// next is the first span that no quoted scalar has passed.
	next int
	// toHold lists the spans that the parser must not see, in order.
	toHold []int
}

func (l *lexer) run() error {
	l.pos = len(l.text) - len(strings.TrimPrefix(l.text, byteOrderMark))
	l.lineStart, l.keyColumn = l.pos, -1
	for l.skipSpace(); l.pos < len(l.text); l.skipSpace() {
		if err := l.token(); err != nil {
			return err
		}
	}
	return nil
}

func (l *lexer) token() error {
	c, column := l.text[l.pos], l.pos-l.lineStart
	for l.flow == 0 && l.indent() > column {
		l.indents = l.indents[:len(l.indents)-1]
	}
	alone := blankAt(l.text, l.pos+1)
	switch {
	case c == '#', c == '%' && column == 0:
		l.pos = lineEnd(l.text, l.pos)
	case column == 0 && documentMarkerAt(l.text, l.pos):
		l.indents = l.indents[:0]
		l.pos += 3
	case c == '-' && alone, c == '?' && (alone || l.flow > 0):
		l.open(column)
	case c == ':' && (alone || l.flow > 0):
		if l.keyColumn >= 0 {
			column = l.keyColumn
		}
		l.open(column)
	case c == ',':
		l.pos++
	case c == ']', c == '}':
		l.flow = max(l.flow-1, 0)
		l.pos++
	case (c == '|' || c == '>') && l.flow == 0:
		l.blockScalar()
	default:
		return l.node(c, column)
	}
	return nil
}

func (l *lexer) node(c byte, column int) error {
	if l.keyColumn < 0 {
		l.keyColumn = column
	}
	switch c {
	case '[', '{':
		l.flow++
		l.pos++
	case '!', '&', '*':
		for l.pos++; !blankAt(l.text, l.pos) && !l.flowIndicatorAt(l.pos); {
			l.pos++
		}
	case '"', '\'':
		return l.quotedScalar(c)
	default:
		l.plainScalar()
	}
	return nil
}

func documentMarkerAt(text string, i int) bool {
	return (strings.HasPrefix(text[i:], "---") || strings.HasPrefix(text[i:], "...")) && blankAt(text, i+3)
}

func (l *lexer) flowIndicatorAt(i int) bool {
	return l.flow > 0 && strings.IndexByte(",[]{}", l.text[i]) >= 0
}

func (l *lexer) indent() int {
	if len(l.indents) == 0 {
		return -1
	}
	return l.indents[len(l.indents)-1]
}

// open passes an indicator that may begin a block collection at column.
func (l *lexer) open(column int) {
	if l.flow == 0 {
		if column > l.indent() {
			l.indents = append(l.indents, column)
		}
		l.keyColumn = -1
	}
	l.pos++
}

func (l *lexer) skipSpace() {
	for l.pos < len(l.text) && blankAt(l.text, l.pos) {
		if width := breakAt(l.text, l.pos); width > 0 {
			l.pos += width
			l.lineStart, l.keyColumn = l.pos, -1
		} else {
			l.pos++
		}
	}
}

func (l *lexer) plainScalar() {
	for l.pos++; l.pos < len(l.text); {
		if !blankAt(l.text, l.pos) {
			if l.flowIndicatorAt(l.pos) || l.text[l.pos] == ':' && blankAt(l.text, l.pos+1) {
				return
			}
			l.pos++
			continue
		}
		l.skipSpace()
		column := l.pos - l.lineStart
		if strings.HasPrefix(l.text[l.pos:], "#") || l.flow == 0 && column <= l.indent() ||
			column == 0 && documentMarkerAt(l.text, l.pos) {
			return
		}
	}
}

func (l *lexer) blockScalar() {
	indent := 0
	for l.pos++; !blankAt(l.text, l.pos); l.pos++ {
		if c := l.text[l.pos]; isDigit(c) {
			indent = max(l.indent(), 0) + int(c-'0')
		}
	}
	for {
		l.pos = lineEnd(l.text, l.pos)
		if l.pos == len(l.text) {
			return
		}
		l.pos += breakAt(l.text, l.pos)
		l.lineStart, l.keyColumn = l.pos, -1
		l.pos = len(l.text) - len(strings.TrimLeft(l.text[l.pos:], " "))
		if breakAt(l.text, l.pos) > 0 {
			continue
		}
		if indent == 0 {
			indent = max(l.pos-l.lineStart, l.indent()+1, 1)
		}
		if l.pos-l.lineStart < indent {
			return
		}
	}
}

func (l *lexer) quotedScalar(quote byte) error {
	l.quotesLexed++
	// A span that holds the opening quote was not quoted by the template: it is YAML.
	for l.next < len(l.spans) && l.spans[l.next].Start <= l.pos {
		l.next++
	}
	for l.pos++; l.pos < len(l.text); {
		switch {
		case l.spanAt(l.pos):
			span := l.spans[l.next]
			if l.mustHold(span, quote) {
				l.toHold = append(l.toHold, l.next)
			}
			l.pos = span.End
			l.next++
		case escapeAt(l.text, l.pos, quote):
			if l.spanAt(l.pos + 1) {
				return l.splitEscape(l.spans[l.next])
			}
			l.pos += 2
		case l.text[l.pos] == quote:
			l.pos++
			return nil
		default:
			l.pos++
		}
	}
	l.pos = len(l.text)
	return nil
}

func (l *lexer) spanAt(i int) bool {
	for l.next < len(l.spans) && l.spans[l.next].Start == l.spans[l.next].End && l.spans[l.next].Start < i {
		l.next++
	}
	return l.next < len(l.spans) && l.spans[l.next].Start == i
}

func (l *lexer) splitEscape(span value.Span) error {
	line := 1 + strings.Count(l.text[:span.Start], "\n")
	cause := errors.New("it would become part of an escape")
	if l.text[l.pos] == '\\' {
		cause = fmt.Errorf(`%w: write the backslash before it as \\`, cause)
	}
	return &value.SourceError{
		Position: value.Position{Line: line},
		Err:      fmt.Errorf("cannot keep the text of %s as it is: %w", span.Field, cause),
	}
}
