package pyyaml

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/reeve/reeve/internal/ansible/value"
)

// lexer finds where each of a resource's spans stands: between quotes, in a
// comment, in a block scalar or among plain text. It knows just enough YAML for
// that, steps over the spans that will be held, and leaves faults to the parser.
type lexer struct {
	*source
	pos, lineStart int
	flow           int
	// indents are the columns of the open block collections.
	indents []int
	// keyColumn is where the node that may turn out to be a key began, or -1.
	keyColumn int
	// fields are the spans that have not been judged yet.
	fields []value.Span
	// holds are in order.
	holds []hold
	err   error
}

func (l *lexer) run() error {
	l.pos = len(l.text) - len(strings.TrimPrefix(l.text, byteOrderMark))
	l.lineStart, l.keyColumn = l.pos, -1
	for l.skipSpace(); l.pos < len(l.text) && l.err == nil; l.skipSpace() {
		l.token()
	}
	l.fieldAt(len(l.text))
	return l.err
}

// fieldAt reports whether the next field starts at i. One that has been passed
// without a verdict, as in an anchor's name, must mean nothing.
func (l *lexer) fieldAt(i int) bool {
	for ; len(l.fields) > 0 && l.fields[0].Start < i; l.fields = l.fields[1:] {
		field := l.fields[0]
		text := l.text[field.Start:field.End]
		if !inertUnquoted(text, true) {
			l.fail(field, unsure(field.Field))
		}
	}
	return len(l.fields) > 0 && l.fields[0].Start == i
}

// ticketAt reports whether a field that must be held starts at i, outside quotes.
// Any other field that starts there is passed, to be read as the role's text is.
func (l *lexer) ticketAt(i int, startsNode bool) bool {
	for ; l.fieldAt(i); l.fields = l.fields[1:] {
		if l.mustHoldUnquoted(l.fields[0], startsNode) {
			return true
		}
	}
	return false
}

// take holds the next field, or the start of it, and moves past that.
func (l *lexer) take(h hold) {
	l.holds, l.fields, l.pos = append(l.holds, h), l.fields[1:], h.End
}

// spaceAt reports whether the parser will find white space or the end at i.
func (l *lexer) spaceAt(i int) bool { return blankAt(l.text, i) && !l.ticketAt(i, false) }

func (l *lexer) token() {
	c, column := l.text[l.pos], l.pos-l.lineStart
	for l.flow == 0 && l.indent() > column {
		l.indents = l.indents[:len(l.indents)-1]
	}
	ticket := l.ticketAt(l.pos, true)
	alone := !ticket && (c == '-' || c == '?' || c == ':') && l.spaceAt(l.pos+1)
	switch {
	case ticket:
		field := l.fields[0]
		l.take(hold{Span: field, literal: field.Form == value.Encoded && l.endsNode(field.End)})
		l.startNode(column)
		l.plainScalar()
	case c == '#', c == '%' && column == 0:
		l.comment()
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
		l.node(c, column)
	}
}

func (l *lexer) startNode(column int) {
	if l.keyColumn < 0 {
		l.keyColumn = column
	}
}

// comment moves to the end of the line that the role wrote.
func (l *lexer) comment() {
	for l.pos < len(l.text) {
		switch {
		case l.fieldAt(l.pos):
			l.passOrTake(hold{Span: l.fields[0], inComment: true}, !inertInQuotes(l.text[l.pos:l.fields[0].End]))
		case breakAt(l.text, l.pos) > 0:
			return
		default:
			l.pos++
		}
	}
}

// passOrTake settles the next field.
func (l *lexer) passOrTake(h hold, take bool) {
	if take {
		l.take(h)
	} else {
		l.fields = l.fields[1:]
	}
}

func (l *lexer) node(c byte, column int) {
	l.startNode(column)
	switch c {
	case '[', '{':
		l.flow++
		l.pos++
	case '!', '&', '*':
		for l.pos++; !blankAt(l.text, l.pos) && !l.flowIndicatorAt(l.pos); {
			l.pos++
		}
	case '"', '\'':
		l.quotedScalar(c)
	default:
		l.pos++
		l.plainScalar()
	}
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
	for l.pos < len(l.text) && l.spaceAt(l.pos) {
		width := breakAt(l.text, l.pos)
		if width > 0 {
			l.pos += width
			l.lineStart, l.keyColumn = l.pos, -1
		} else {
			l.pos++
		}
	}
}

// plainScalar moves from inside a plain scalar to its end.
func (l *lexer) plainScalar() {
	for l.pos < len(l.text) {
		switch {
		case l.ticketAt(l.pos, false):
			l.take(hold{Span: l.fields[0]})
		case l.flowIndicatorAt(l.pos), l.text[l.pos] == ':' && l.spaceAt(l.pos+1):
			return
		case !blankAt(l.text, l.pos):
			l.pos++
		default:
			l.skipSpace()
			column := l.pos - l.lineStart
			if l.flow == 0 && column <= l.indent() {
				return
			}
			if !l.ticketAt(l.pos, false) &&
				(strings.HasPrefix(l.text[l.pos:], "#") || column == 0 && documentMarkerAt(l.text, l.pos)) {
				return
			}
		}
	}
}

func (l *lexer) blockScalar() {
	l.styledLexed++
	indent := 0
	for l.pos++; !blankAt(l.text, l.pos); l.pos++ {
		c := l.text[l.pos]
		if isDigit(c) {
			indent = max(l.indent(), 0) + int(c-'0')
		}
	}
	l.comment()
	for l.pos < len(l.text) {
		l.pos += breakAt(l.text, l.pos)
		l.lineStart, l.keyColumn = l.pos, -1
		least := max(indent, l.indent()+1, 1)
		// A field that the template puts left of the block is not in it, but by its own spaces.
		for l.pos < len(l.text) && l.pos-l.lineStart < least && l.text[l.pos] == ' ' && !l.ticketAt(l.pos, false) {
			l.pos++
		}
		if l.pos-l.lineStart < least {
			if l.pos == len(l.text) || breakAt(l.text, l.pos) == 0 || l.ticketAt(l.pos, false) {
				return
			}
			continue
		}
		indent = l.blockLine(indent)
	}
}

// blockLine moves to the end of a line of a block scalar. It returns the
// block's indent, which is 0 until a line with text has set it.
func (l *lexer) blockLine(indent int) int {
	for l.pos < len(l.text) {
		column := l.pos - l.lineStart
		switch {
		case l.fieldAt(l.pos):
			field := l.fields[0]
			if field.Form != value.YAML && l.endsLine(field.End) {
				// The block's header says what becomes of final line breaks.
				field.End = field.Start + len(strings.TrimRight(l.text[field.Start:field.End], "\n"))
			}
			take := l.mustHoldInBlock(field, cmp.Or(indent, column), indent == 0)
			if take {
				indent = cmp.Or(indent, column)
			}
			l.passOrTake(hold{Span: field}, take)
		case breakAt(l.text, l.pos) > 0:
			return indent
		default:
			if l.text[l.pos] != ' ' {
				indent = cmp.Or(indent, column)
			}
			l.pos++
		}
	}
	return indent
}

func (l *lexer) quotedScalar(quote byte) {
	l.styledLexed++
	for l.pos++; l.pos < len(l.text); {
		switch {
		case l.fieldAt(l.pos):
			field := l.fields[0]
			l.passOrTake(hold{Span: field}, l.mustHoldQuoted(field, quote))
			l.pos = field.End
		case escapeAt(l.text, l.pos, quote):
			if l.fieldAt(l.pos + 1) {
				l.splitEscape(l.fields[0])
			}
			l.pos += 2
		case l.text[l.pos] == quote:
			l.pos++
			return
		default:
			l.pos++
		}
	}
	l.pos = len(l.text)
}

func (l *lexer) splitEscape(field value.Span) {
	cause := errors.New("it would become part of an escape")
	if l.text[l.pos] == '\\' {
		cause = fmt.Errorf(`%w: write the backslash before it as \\`, cause)
	}
	l.fail(field, fmt.Errorf("cannot keep the text of %s as it is: %w", field.Field, cause))
}
