package pyyaml

import (
	"errors"
	"fmt"
	"sort"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"github.com/reeve/reeve/internal/ansible/value"
)

const byteOrderMark = "\uFEFF"

// source is the text being read, and what is known of where it came from.
type source struct {
	file, text string
	spans      []value.Span
	unsafe     bool
	// manifest is set for [LoadManifests].
	manifest bool
	holding
	// repeated are the keys that a mapping of a file has had before.
	repeated []*Node
	cursor   cursor
	// spare is a block of Texts not yet handed out, which saves an allocation for each.
	spare []value.Text
}

// cursor turns the library's lines and columns into offsets, in linear time if they ascend.
type cursor struct{ line, column, offset int }

func (c *cursor) seek(text string, line, column int) int {
	if c.line == 0 || line < c.line || line == c.line && column < c.column {
		*c = cursor{1, 1, len(text) - len(strings.TrimPrefix(text, byteOrderMark))}
	}
	for c.offset < len(text) && (c.line < line || c.line == line && c.column < column) {
		if width := breakAt(text, c.offset); width > 0 {
			*c = cursor{c.line + 1, 1, c.offset + width}
			continue
		}
		_, width := utf8.DecodeRuneInString(text[c.offset:])
		c.column++
		c.offset += width
	}
	return c.offset
}

// breakAt returns the width of the line break at text[i], or 0.
func breakAt(text string, i int) int {
	rest := text[i:]
	switch {
	case rest == "" || rest[0] > '\r' && rest[0] < utf8.RuneSelf:
		return 0
	case strings.HasPrefix(rest, "\r\n"), strings.HasPrefix(rest, "\u0085"):
		return 2
	case rest[0] == '\n', rest[0] == '\r':
		return 1
	case strings.HasPrefix(rest, "\u2028"), strings.HasPrefix(rest, "\u2029"):
		return 3
	}
	return 0
}

func lineEnd(text string, i int) int {
	for i < len(text) && breakAt(text, i) == 0 {
		i++
	}
	return i
}

// whole returns the text with its spans.
func (s *source) whole() *value.Text { return &value.Text{S: s.text, Spans: s.spans, Safe: !s.unsafe} }

// lineAt returns where a line starts and ends. Line 0 stands for the whole text.
func (s *source) lineAt(line int) (start, end int) {
	if line == 0 {
		return 0, len(s.text)
	}
	start = s.cursor.seek(s.text, line, 1)
	return start, lineEnd(s.text, start)
}

// restoredLine returns a line as it was before any of it was held.
func (s *source) restoredLine(line int) *value.Text { return s.restore(s.whole().Cut(s.lineAt(line))) }

func (s *source) shownLine(line int) string { return value.Str(value.Masked(s.restoredLine(line))) }

var errNearSecret = errors.New("invalid YAML in or beside a secret: to have it as text, write it with `| to_json`")

// fault places err in the source, and names the resource's field that may be behind it.
func (s *source) fault(line, column int, err error) error {
	// A parser's message may quote any part of the line.
	if s.restoredLine(line).HasSecret() {
		err = errNearSecret
	}
	fault := &value.SourceError{Position: value.Position{File: s.file, Line: line, Column: column}, Err: err}
	if line > 0 {
		fault.Source = s.shownLine(line)
	}
	field := s.suspect(s.lineAt(line))
	if field != "" {
		fault.Err = fmt.Errorf("%w (near the text of %s)", err, field)
	}
	return fault
}

// suspect returns the field of the last span that is in text[start:end], or is before it and could reach it.
func (s *source) suspect(start, end int) (field string) {
	for _, span := range s.spans {
		if span.Field != "" && span.Start <= end && (span.End >= start || !inertInQuotes(s.text[span.Start:span.End])) {
			field = span.Field
		}
	}
	return field
}

func (s *source) newText(text string, spans []value.Span) *value.Text {
	if len(s.spare) == 0 {
		s.spare = make([]value.Text, min(len(s.text)/32+1, 32))
	}
	made := &s.spare[0]
	s.spare = s.spare[1:]
	made.S, made.Spans, made.Safe = text, spans, !s.unsafe
	return made
}

// appendRead adds the span that a scalar of a style gets, at start to end, from
// one of the text, which is whole if all of it is in the scalar.
func appendRead(spans []value.Span, span value.Span, start, end int, whole bool, style byte) []value.Span {
	// What the role's author escaped is no longer escaped once a part is cut from it, or it has been read.
	switch span.Form {
	case value.Derived, value.Encoded, value.YAML:
		if !whole || style != '|' && style != '>' && span.Form != value.Derived {
			span.Form = value.Exact
		}
	}
	span.Start, span.End = start, end
	if start == end || span == (value.Span{Start: start, End: end}) {
		return spans
	}
	return append(spans, span)
}

// verbatimSpans returns the spans of a scalar that is exactly text[start:end].
func (s *source) verbatimSpans(start, end int, style byte) (spans []value.Span) {
	for _, span := range value.Overlapping(s.spans, start, end) {
		whole := span.Start >= start && span.End <= end
		spans = appendRead(spans, span, max(span.Start, start)-start, min(span.End, end)-start, whole, style)
	}
	return spans
}

// quotedSpans returns the spans of the scalar whose text between the quotes is text[start:end].
func (s *source) quotedSpans(scalar string, start, end int, quote byte) []value.Span {
	if scalar == s.text[start:end] {
		return s.verbatimSpans(start, end, quote)
	}
	return s.alignedSpans(scalar, start, end, quote)
}

// unquotedSpans returns the spans of a plain or block scalar that starts at text[start].
func (s *source) unquotedSpans(scalar string, start int, style byte) []value.Span {
	if strings.HasPrefix(s.text[start:], scalar) {
		return s.verbatimSpans(start, start+len(scalar), style)
	}
	return s.alignedSpans(scalar, start, len(s.text), style)
}

// alignedSpans returns the spans of a scalar that differs from text[start:end],
// or from how that begins, in white space and escapes alone.
func (s *source) alignedSpans(scalar string, start, end int, style byte) (spans []value.Span) {
	a := aligner{text: s.text, scalar: scalar, style: style, from: start}
	first := sort.Search(len(s.spans), func(i int) bool { return s.spans[i].End > start })
	for _, span := range s.spans[first:] {
		a.advance(min(span.Start, end))
		if a.to == len(scalar) || span.Start >= end {
			break
		}
		begin := a.to
		a.advance(min(span.End, end))
		whole := span.Start >= start && a.from >= span.End && (style == '|' || style == '>')
		spans = appendRead(spans, span, begin, a.to, whole, style)
	}
	return spans
}

// aligner walks through a scalar, at to, and through the text that it was read from.
type aligner struct {
	text, scalar string
	style        byte
	from, to     int
}

func (a *aligner) advance(limit int) {
	for a.from < limit && a.to < len(a.scalar) {
		written, read := a.text[a.from], a.scalar[a.to]
		switch {
		case a.style == '"' && written == '\\':
			a.escape()
		case a.style == '\'' && written == '\'' && read == '\'':
			a.from, a.to = a.from+2, a.to+1
		case written == read:
			a.from, a.to = a.from+1, a.to+1
		case read <= ' ' && written > ' ':
			a.to++
		default:
			a.from++
		}
	}
}

// escape passes a backslash and what belongs to it, and the character that they stand for.
func (a *aligner) escape() {
	letter := a.text[min(a.from+1, len(a.text)-1)]
	a.from += 2
	i := strings.IndexByte("xuU", letter)
	if i >= 0 {
		a.from += 2 << i
	}
	read := a.scalar[a.to]
	switch {
	case letter == '\n' || letter == '\r', letter == ' ' && read != ' ':
	default:
		_, width := utf8.DecodeRuneInString(a.scalar[a.to:])
		a.to += width
	}
}

// spansOfScalar returns the spans of a scalar that the library read.
func (s *source) spansOfScalar(raw *yaml.Node, style byte) []value.Span {
	if len(s.spans) == 0 || raw.Value == "" {
		return nil
	}
	start := skipProperties(s.text, s.cursor.seek(s.text, raw.Line, raw.Column))
	switch style {
	case '"', '\'':
		start = min(start+1, len(s.text))
		return s.quotedSpans(raw.Value, start, closingQuote(s.text, start, style), style)
	case '|', '>':
		start = lineEnd(s.text, start)
		start += breakAt(s.text, start)
	}
	return s.unquotedSpans(raw.Value, start, style)
}

// skipProperties passes over the tag and anchor of a node, and the space after them.
func skipProperties(text string, i int) int {
	for i < len(text) {
		c := text[i]
		switch {
		case c == '!' || c == '&':
			for !blankAt(text, i) {
				i++
			}
		case c == '#':
			i = lineEnd(text, i)
		case c <= ' ':
			i++
		default:
			return i
		}
	}
	return i
}

// blankAt reports whether text[i] is white space or the end.
func blankAt(text string, i int) bool {
	return i >= len(text) || text[i] == ' ' || text[i] == '\t' || breakAt(text, i) > 0
}

// closingQuote returns where a quoted scalar whose text starts at i ends, or len(text).
func closingQuote(text string, i int, quote byte) int {
	for ; i < len(text); i++ {
		if escapeAt(text, i, quote) {
			i++
		} else if text[i] == quote {
			return i
		}
	}
	return len(text)
}

// escapeAt reports whether text[i] begins an escape in a scalar with that quote.
func escapeAt(text string, i int, quote byte) bool {
	if quote == '"' {
		return text[i] == '\\'
	}
	return strings.HasPrefix(text[i:], "''")
}
