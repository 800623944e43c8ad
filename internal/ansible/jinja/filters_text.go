package jinja

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/reeve/reeve/internal/ansible/value"
)

func textFilters() []*Func {
	return []*Func{
		define("lower", "", onText(lower)),
		define("upper", "", onText(upper)),
		define("capitalize", "", onText(capitalize)),
		define("title", "", onText(func(s string) string {
			return titleAfter(s, func(r rune) bool { return isSpace(r) || strings.ContainsRune("-({[<", r) })
		})),
		passing("trim", "chars=None", trim),
		define("center", "width=80", func(c *Call) (value.Value, error) {
			return pad(c.Text(), " ", c.Int("width"), centerLeft)
		}),
		define("replace", "old, new, count=None", func(c *Call) (value.Value, error) {
			count := -1
			if c.Arg("count") != nil {
				count = c.Int("count")
			}
			return replace(c.Input, value.Str(c.Arg("old")), c.Arg("new"), count)
		}),
		passing("format", "*args, **kwargs", func(c *Call) (value.Value, error) {
			if c.Keywords == nil {
				return value.Percent(c.Input, value.Tuple(c.Rest))
			} else if len(c.Rest) > 0 {
				return nil, errors.New("can't handle positional and keyword arguments at the same time")
			}
			return value.Percent(c.Input, c.Keywords)
		}),
		passing("indent", "width=4, first=False, blank=False", indent),
		define("truncate", "length=255, killwords=False, end='...', leeway=None", truncate),
		define("wordcount", "", onText(func(s string) int64 {
			return int64(len(strings.FieldsFunc(s, func(r rune) bool { return !isWord(r) })))
		})),
		define("wordwrap", "width=79, break_long_words=True, wrapstring=None, break_on_hyphens=True", wordWrap),
	}
}

// onlyText returns the input of a filter that does not convert it to a str.
func (c *Call) onlyText() string {
	text, ok := value.AsString(c.Input)
	if !ok {
		c.fail(fmt.Errorf("the input must be a string, not %s", value.TypeName(c.Input)))
	}
	return text
}

// trim and indent keep spans exact, since whole rendered templates pass through them.
func trim(c *Call) (value.Value, error) {
	input := value.StrValue(c.Input)
	text, unwanted := value.Str(input), isSpace
	if c.Arg("chars") != nil {
		chars := c.Str("chars")
		unwanted = func(r rune) bool { return strings.ContainsRune(chars, r) }
	}
	rest := strings.TrimLeftFunc(text, unwanted)
	start := len(text) - len(rest)
	return cut(input, start, start+len(strings.TrimRightFunc(rest, unwanted))), nil
}

func (c *Call) indentation(name string) string {
	if text, ok := value.AsString(c.Arg(name)); ok {
		return text
	}
	width := max(c.Int(name), 0)
	c.fail(value.CheckText(width))
	if c.err != nil {
		return ""
	}
	return strings.Repeat(" ", width)
}

func indent(c *Call) (value.Value, error) {
	prefix, blank := c.indentation("width"), c.Bool("blank")
	lines := value.SplitLines(c.onlyText()+"\n", true)
	if err := value.CheckText(len(c.Text()) + value.Times(len(lines), len(prefix))); err != nil {
		return nil, err
	}
	source := value.AsText(c.Input)
	mover := spanMover{pending: indentedSpans(source)}
	var out strings.Builder
	offset := 0
	for i, line := range lines {
		content := strings.TrimRightFunc(line, value.IsLineBreak)
		if i == 0 && c.Bool("first") || i > 0 && (blank || content != "") {
			out.WriteString(prefix)
		}
		mover.move(offset, offset+len(content), out.Len(), offset+len(line))
		out.WriteString(content)
		if i < len(lines)-1 {
			out.WriteByte('\n')
		}
		offset += len(line)
	}
	indented := &value.Text{S: out.String(), Spans: mover.finish(out.Len()), Safe: source.Safe}
	return value.Derive(indented.Plain(), c.Arg("width")), nil
}

// indentedSpans returns the spans that text has once it is indented. A field with
// lines to itself is YAML on purpose. One that a line of the role's holds is not.
func indentedSpans(text *value.Text) []value.Span {
	fields := slices.Clone(text.Fields())
	if len(fields) == 0 {
		return text.Spans
	}
	for i, field := range fields {
		switch {
		case text.StandsAlone(field):
			fields[i].Form = value.YAML
		case field.Form < value.Encoded && strings.ContainsFunc(text.S[field.Start:field.End], value.IsLineBreak):
			fields[i].Form = value.Mixed
		}
	}
	return text.Respan(func(span *value.Span) {
		around := value.Overlapping(fields, span.Start, span.End)
		if len(around) > 0 {
			span.Form = around[0].Form
		}
	}).Spans
}

// spanMover carries spans over to a text that is rebuilt line by line.
type spanMover struct {
	pending, moved []value.Span
	// open says that the last moved span is the first pending one, whose end is yet to come.
	open bool
}

// move notes that the line from start to end, whose break ends at next, now starts at to.
func (m *spanMover) move(start, end, to, next int) {
	for len(m.pending) > 0 && m.pending[0].Start < next {
		span := m.pending[0]
		if !m.open {
			span.Start = to + min(span.Start, end) - start
			m.moved = append(m.moved, span)
		}
		last := &m.moved[len(m.moved)-1]
		last.End = to + min(span.End, end+1) - start
		m.open = span.End > next
		if m.open {
			return
		}
		m.pending = m.pending[1:]
	}
}

func (m *spanMover) finish(length int) []value.Span {
	for i := range m.moved {
		m.moved[i].End = min(m.moved[i].End, length)
	}
	return m.moved
}

func truncate(c *Call) (value.Value, error) {
	length, end, leeway := c.Int("length"), c.Str("end"), 5
	if c.Arg("leeway") != nil {
		leeway = c.Int("leeway")
	}
	room := utf8.RuneCountInString(end)
	if length < room || leeway < 0 {
		return nil, fmt.Errorf("expected length >= %d and leeway >= 0", room)
	}
	if size, err := value.Len(c.Input); err != nil || size-leeway <= length {
		return c.Input, err
	}
	text := c.onlyText()
	text = text[:byteOffset(text, length-room)]
	i := strings.LastIndexByte(text, ' ')
	if i >= 0 && !c.Bool("killwords") {
		text = text[:i]
	}
	return text + end, nil
}
