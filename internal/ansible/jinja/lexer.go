package jinja

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/reeve/reeve/internal/ansible/value"
)

type tokenKind uint8

const (
	tokenEOF tokenKind = iota
	tokenData
	tokenPrintStart
	tokenPrintEnd
	tokenBlockStart
	tokenBlockEnd
	tokenName
	tokenString
	tokenNumber
	tokenOperator
)

type token struct {
	kind   tokenKind
	offset int
	// text is decoded for a string.
	text string
}

func (t token) String() string {
	switch t.kind {
	case tokenEOF:
		return "the end of the template"
	case tokenData:
		return "text"
	case tokenPrintEnd:
		return "the end of the expression"
	case tokenBlockEnd:
		return "the end of the statement"
	case tokenString:
		return "the string " + value.Repr(t.text)
	}
	return "'" + t.text + "'"
}

type openerKind uint8

const (
	opensPrint openerKind = iota
	opensBlock
	opensComment
	opensLineStatement
	opensLineComment
)

// opener is a marker that ends a run of text.
type opener struct {
	kind   openerKind
	marker string
	// next is the offset of its next occurrence, or the length of the text.
	next int
}

// lexer splits a template into tokens, and applies whitespace control to its text.
type lexer struct {
	source  *Source
	syntax  Syntax
	text    string
	at      int
	openers []opener
	tokens  []token
}

// normalize makes every line end in \n, and drops the last one unless it is to be kept.
func normalize(source Source) *Source {
	if strings.Contains(source.Text, "\r") {
		source.Text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(source.Text)
	}
	if !source.Syntax.KeepTrailingNewline {
		source.Text = strings.TrimSuffix(source.Text, "\n")
	}
	return &source
}

func newLexer(source *Source) *lexer {
	s := source.Syntax
	s.BlockStart, s.BlockEnd = cmp.Or(s.BlockStart, "{%"), cmp.Or(s.BlockEnd, "%}")
	s.VariableStart, s.VariableEnd = cmp.Or(s.VariableStart, "{{"), cmp.Or(s.VariableEnd, "}}")
	s.CommentStart, s.CommentEnd = cmp.Or(s.CommentStart, "{#"), cmp.Or(s.CommentEnd, "#}")
	l := &lexer{source: source, syntax: s, text: source.Text}
	for kind, marker := range []string{s.VariableStart, s.BlockStart, s.CommentStart, s.LineStatement, s.LineComment} {
		if marker != "" {
			l.openers = append(l.openers, opener{openerKind(kind), marker, -1})
		}
	}
	slices.SortStableFunc(l.openers, func(a, b opener) int { return len(b.marker) - len(a.marker) })
	return l
}

func (l *lexer) site() site { return site{l.source, l.at} }

func (l *lexer) emit(kind tokenKind, offset int, text string) {
	l.tokens = append(l.tokens, token{kind, offset, text})
}

func (l *lexer) accept(prefix string) bool {
	found := strings.HasPrefix(l.text[l.at:], prefix)
	if found {
		l.at += len(prefix)
	}
	return found
}

// isSpace is Python's str.isspace.
func isSpace(r rune) bool { return unicode.IsSpace(r) || r >= 0x1c && r <= 0x1f }

func (l *lexer) skipSpace() { l.at = len(l.text) - len(strings.TrimLeftFunc(l.text[l.at:], isSpace)) }

func (l *lexer) template() []token {
	for l.at < len(l.text) {
		next := l.nextOpener()
		if next.next == len(l.text) {
			l.data(l.at, l.text[l.at:])
			break
		}
		l.markup(next)
	}
	l.emit(tokenEOF, len(l.text), "")
	return l.tokens
}

func (l *lexer) nextOpener() opener {
	first := opener{next: len(l.text)}
	for i := range l.openers {
		o := &l.openers[i]
		if o.next < l.at {
			o.next = l.find(o)
		}
		if o.next < first.next {
			first = *o
		}
	}
	return first
}

func (l *lexer) find(o *opener) int {
	for from := l.at; ; {
		i := strings.Index(l.text[from:], o.marker)
		if i < 0 {
			return len(l.text)
		}
		before := strings.TrimRight(l.text[:from+i], " \t\v")
		if o.kind != opensLineStatement || before == "" || strings.HasSuffix(before, "\n") {
			return from + i
		}
		from += i + 1
	}
}

func (l *lexer) markup(o opener) {
	l.open(o)
	switch o.kind {
	case opensPrint:
		l.emit(tokenPrintStart, o.next, o.marker)
		l.code(o, tokenPrintEnd, l.closePrint)
	case opensBlock:
		if l.acceptTag("raw", false) {
			l.raw(o.next)
			return
		}
		l.emit(tokenBlockStart, o.next, o.marker)
		l.code(o, tokenBlockEnd, func() bool { return l.closeBlock(l.syntax.BlockEnd, true) })
	case opensComment:
		l.comment(o.next)
	case opensLineStatement:
		l.emit(tokenBlockStart, o.next, o.marker)
		l.code(o, tokenBlockEnd, l.closeLine)
	case opensLineComment:
		comment, _, _ := strings.Cut(l.text[l.at:], "\n")
		l.at += len(comment)
	}
}

// open emits the text before a marker, and passes the marker and its sign.
func (l *lexer) open(o opener) {
	start, text := l.at, l.text[l.at:o.next]
	l.at = o.next + len(o.marker)
	switch {
	case l.accept("-"):
		text = strings.TrimRightFunc(text, isSpace)
	case l.accept("+") || o.kind == opensPrint:
	case o.kind == opensLineStatement || o.kind == opensLineComment:
		text = strings.TrimRight(text, " \t\v")
	case l.syntax.LstripBlocks:
		line := strings.LastIndexByte(text, '\n') + 1
		if (line > 0 || start == 0 || l.text[start-1] == '\n') && strings.TrimFunc(text[line:], isSpace) == "" {
			text = text[:line]
		}
	}
	l.data(start, text)
}

func (l *lexer) data(offset int, text string) {
	if text != "" {
		l.emit(tokenData, offset, l.newlines(text))
	}
}

func (l *lexer) newlines(text string) string {
	return strings.ReplaceAll(text, "\n", cmp.Or(l.syntax.NewlineSequence, "\n"))
}

func (l *lexer) closeTrimming(marker string) bool {
	rest := l.text[l.at:]
	if !strings.HasPrefix(rest, "-") || !strings.HasPrefix(rest[1:], marker) {
		return false
	}
	l.at += 1 + len(marker)
	l.skipSpace()
	return true
}

func (l *lexer) closePrint() bool {
	return l.closeTrimming(l.syntax.VariableEnd) || l.accept(l.syntax.VariableEnd)
}

func (l *lexer) closeBlock(marker string, trim bool) bool {
	if l.accept("+"+marker) || l.closeTrimming(marker) {
		return true
	}
	closed := l.accept(marker)
	if closed && trim && !l.syntax.NoTrimBlocks {
		l.accept("\n")
	}
	return closed
}

// closeLine passes the end of a line statement, and the blank lines after it.
func (l *lexer) closeLine() bool {
	rest := l.text[l.at:]
	blank := rest[:len(rest)-len(strings.TrimLeftFunc(rest, isSpace))]
	if blank == rest {
		l.at = len(l.text)
		return true
	}
	end := strings.LastIndexByte(blank, '\n')
	l.at += end + 1
	return end >= 0
}

// acceptTag passes the rest of a tag, if all it holds is the word.
func (l *lexer) acceptTag(word string, trim bool) bool {
	start := l.at
	l.skipSpace()
	if l.accept(word) {
		l.skipSpace()
		if l.closeBlock(l.syntax.BlockEnd, trim) {
			return true
		}
	}
	l.at = start
	return false
}

func (l *lexer) raw(opened int) {
	start := l.at
	for {
		end := opener{kind: opensBlock, marker: l.syntax.BlockStart}
		end.next = l.find(&end)
		if end.next == len(l.text) {
			site{l.source, opened}.raisef("'raw' has no 'endraw'")
		}
		l.at = end.next + len(end.marker)
		_ = l.accept("-") || l.accept("+")
		if l.acceptTag("endraw", true) {
			after := l.at
			l.at = start
			l.open(end)
			l.at = after
			return
		}
	}
}

func (l *lexer) comment(opened int) {
	length := strings.Index(l.text[l.at:], l.syntax.CommentEnd)
	if length < 0 {
		site{l.source, opened}.raisef("the comment has no closing '%s'", l.syntax.CommentEnd)
	}
	l.at += length
	if length > 0 && strings.Contains("+-", l.text[l.at-1:l.at]) {
		l.at--
	}
	l.closeBlock(l.syntax.CommentEnd, true)
}
