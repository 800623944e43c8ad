package jinja

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/reeve/reeve/internal/ansible/value"
)

var (
	floatPattern   = regexp.MustCompile(`^(?i)(\d+_)*\d+((\.(\d+_)*\d+)?e[+-]?(\d+_)*\d+|\.(\d+_)*\d+)`)
	integerPattern = regexp.MustCompile(`^(?i)(0b(_?[01])+|0o(_?[0-7])+|0x(_?[\da-f])+|[1-9](_?\d)*|0(_?0)*)`)
)

// code reads the tokens inside a tag, until closes passes its end.
func (l *lexer) code(o opener, end tokenKind, closes func() bool) {
	var brackets []int
	for {
		start := l.at
		if len(brackets) == 0 && closes() {
			l.emit(end, start, "")
			return
		}
		l.skipSpace()
		if l.at > start {
			continue
		}
		if l.at == len(l.text) {
			l.unclosed(o, brackets)
		}
		r, _ := utf8.DecodeRuneInString(l.text[l.at:])
		switch {
		case r >= '0' && r <= '9':
			l.number()
		case r == '_' || unicode.IsLetter(r):
			l.at = len(l.text) - len(strings.TrimLeftFunc(l.text[l.at:], isWord))
			l.emit(tokenName, start, l.text[start:l.at])
		case r == '\'' || r == '"':
			l.string(o.kind == opensPrint && l.syntax.LiteralBackslashes)
		default:
			brackets = l.operator(r, brackets)
		}
	}
}

// isWord is Python's \w.
func isWord(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsNumber(r) }

func (l *lexer) unclosed(o opener, brackets []int) {
	if len(brackets) > 0 {
		last := brackets[len(brackets)-1]
		site{l.source, last}.raisef("'%c' is never closed", l.text[last])
	}
	site{l.source, o.next}.raisef("'%s' is never closed", o.marker)
}

func (l *lexer) number() {
	rest := l.text[l.at:]
	text := ""
	// In a.0.1, the 0.1 is two indexes.
	if l.at == 0 || l.text[l.at-1] != '.' {
		text = floatPattern.FindString(rest)
	}
	if text == "" {
		text = integerPattern.FindString(rest)
	}
	l.emit(tokenNumber, l.at, text)
	l.at += len(text)
}

func (l *lexer) string(literal bool) {
	quote, end := l.text[l.at], l.at+1
	for ; end < len(l.text) && l.text[end] != quote; end++ {
		if l.text[end] != '\\' {
			continue
		}
		end++
		if literal && end < len(l.text) && l.text[end] == quote {
			l.site().raisef("a backslash cannot escape a quote in a YAML value: use the other kind of quotes")
		}
	}
	if end >= len(l.text) {
		l.site().raisef("the string has no closing quote")
	}
	body := l.newlines(l.text[l.at+1 : end])
	if !literal {
		var err error
		body, err = value.Unescape(body)
		l.site().check(err)
	}
	l.emit(tokenString, l.at, body)
	l.at = end + 1
}

// operator reads one, and returns the offsets of the brackets that are now open.
func (l *lexer) operator(r rune, brackets []int) []int {
	text := l.text[l.at:min(l.at+2, len(l.text))]
	switch text {
	case "//", "**", "==", "!=", "<=", ">=":
	default:
		text = text[:1]
		if !strings.ContainsRune("+-/*%~[](){}<>=.:|,;", r) {
			l.site().raisef("unexpected character %q", r)
		}
	}
	switch r {
	case '(', '[', '{':
		brackets = append(brackets, l.at)
	case ')', ']', '}':
		if len(brackets) == 0 {
			l.site().raisef("unexpected '%c'", r)
		}
		last := len(brackets) - 1
		want := ")]}"[strings.IndexByte("([{", l.text[brackets[last]])]
		if rune(want) != r {
			l.site().raisef("unexpected '%c', expected '%c'", r, want)
		}
		brackets = brackets[:last]
	}
	l.emit(tokenOperator, l.at, text)
	l.at += len(text)
	return brackets
}

// expression reads a text that is all code.
func (l *lexer) expression() []token {
	l.code(opener{kind: opensBlock}, tokenBlockEnd, func() bool { return l.at == len(l.text) })
	l.emit(tokenEOF, len(l.text), "")
	return l.tokens
}
