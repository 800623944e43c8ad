package pyyaml

import (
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
	holding
	cursor cursor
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
	switch rest := text[i:]; {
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

// fault places err in the source, and names the resource's field that may be behind it.
func (s *source) fault(line, column int, err error) error {
	fault := &value.SourceError{Position: value.Position{File: s.file, Line: line, Column: column}, Err: err}
	start, end := 0, len(s.text)
	if line > 0 {
		start = s.cursor.seek(s.text, line, 1)
		end = lineEnd(s.text, start)
		fault.Source = s.restoreString(s.text[start:end])
	}
	if field := s.suspect(start, end); field != "" {
		fault.Err = fmt.Errorf("%w (near the text of %s)", err, field)
	}
	return fault
}

// suspect returns the field of the last span that is in text[start:end], or is before it and could reach it.
func (s *source) suspect(start, end int) (field string) {
	for _, span := range s.spans {
		if span.Start <= end && (span.End >= start || !inert(s.text[span.Start:span.End])) {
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
	made.S, made.Spans = text, spans
	return made
}

// overlapping returns the spans that have text within text[start:end].
func (s *source) overlapping(start, end int) []value.Span {
	first := sort.Search(len(s.spans), func(i int) bool { return s.spans[i].End > start })
	last := first
	for last < len(s.spans) && s.spans[last].Start < end {
		last++
	}
	return s.spans[first:last]
}

// verbatimSpans returns the spans of a scalar that is exactly text[start:end].
func (s *source) verbatimSpans(start, end int) (spans []value.Span) {
	for _, span := range s.overlapping(start, end) {
		// What the role's author escaped is no longer escaped once a part is cut from it.
		span.Derived = span.Derived && span.Start >= start && span.End <= end
		span.Start, span.End = max(span.Start, start)-start, min(span.End, end)-start
		spans = append(spans, span)
	}
	return spans
}

// quotedSpans returns the spans of the scalar whose text between the quotes is text[start:end].
// If reading changed that text, all of it counts as the resource's.
func (s *source) quotedSpans(scalar string, start, end int) []value.Span {
	if scalar == s.text[start:end] {
		return s.verbatimSpans(start, end)
	}
	if spans := s.overlapping(start, end); len(spans) > 0 {
		return []value.Span{{End: len(scalar), Field: spans[0].Field}}
	}
	return nil
}

// unquotedSpans returns the spans of a plain or block scalar that starts at
// text[start], and differs from the text there in white space alone.
func (s *source) unquotedSpans(scalar string, start int) (spans []value.Span) {
	if strings.HasPrefix(s.text[start:], scalar) {
		return s.verbatimSpans(start, start+len(scalar))
	}
	from, to := start, 0
	advance := func(limit int) {
		for from < limit && to < len(scalar) {
			switch {
			case s.text[from] == scalar[to]:
				from, to = from+1, to+1
			case scalar[to] <= ' ' && s.text[from] > ' ':
				to++
			default:
				from++
			}
		}
	}
	first := sort.Search(len(s.spans), func(i int) bool { return s.spans[i].End > start })
	for _, span := range s.spans[first:] {
		if advance(span.Start); to == len(scalar) {
			break
		}
		begin := to
		if advance(span.End); to > begin {
			spans = append(spans, value.Span{Start: begin, End: to, Field: span.Field, Derived: span.Derived})
		}
	}
	return spans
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
		return s.quotedSpans(raw.Value, start, closingQuote(s.text, start, style))
	case '|', '>':
		start = lineEnd(s.text, start)
		start += breakAt(s.text, start)
	}
	return s.unquotedSpans(raw.Value, start)
}

// skipProperties passes over the tag and anchor of a node, and the space after them.
func skipProperties(text string, i int) int {
	for i < len(text) {
		switch c := text[i]; {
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
