package pyjson

import (
	"fmt"
	"strings"

	"github.com/reeve/reeve/internal/ansible/value"
)

// DumpsText is [Dumps] for a template: each string keeps its origin in the result.
func DumpsText(v value.Value, options Options) (text *value.Text, err error) {
	text = &value.Text{Safe: true}
	options.origins = text
	text.S, err = Dumps(v, options)
	if err != nil {
		return &value.Text{}, err
	}
	return text.Whole(value.Encoded), nil
}

func (o *Options) appendText(b []byte, text *value.Text) []byte {
	o.origins.Safe = o.origins.Safe && text.Safe
	if len(text.Spans) == 0 {
		return o.appendString(b, text.S)
	}
	quoted := text.Quoted(`"`, o.escape)
	for _, span := range quoted.Spans {
		span.Start += len(b)
		span.End += len(b)
		o.origins.Spans = append(o.origins.Spans, span)
	}
	return append(b, quoted.S...)
}

func (o *Options) escape(s string) string {
	quoted := o.appendString(nil, s)
	return string(quoted[1 : len(quoted)-1])
}

// DecodeText is [DecodeString] for rendered text, whose strings keep their origin.
// As in the YAML loader, a resource's span that the template put between quotes
// stays inside them, as exactly that text; a derived one that is already escaped
// is read as JSON. Outside quotes it must be one value.
func DecodeText(text *value.Text) (value.Value, error) {
	if len(text.Spans) == 0 {
		return DecodeString(text.S)
	}
	var safe value.Builder
	var state quoting
	copied := 0
	for _, span := range text.Fields() {
		content := text.S[span.Start:span.End]
		safe.WritePart(text, copied, span.Start)
		state, copied = state.after(text.S[copied:span.Start]), span.End
		switch {
		case state == afterBackslash:
			return nil, fmt.Errorf(`cannot keep the text of %s as it is: write the backslash before it as \\`,
				span.Field)
		case state == inString && (span.Form == value.Exact || !isStringBody(content)):
			safe.WriteText(text.Cut(span.Start, span.End).Map((&Options{Unicode: true}).escape))
		case state == outside && span.Form == value.Mixed,
			state == outside && len(content) < len(strings.TrimSpace(text.S)) && !isOneValue(content):
			return nil, fmt.Errorf("%s is not one JSON value: write it with `| to_json`, or `| safe` to allow any JSON",
				span.Field)
		default:
			safe.WritePart(text, span.Start, span.End)
			state = state.after(content)
		}
	}
	safe.WritePart(text, copied, len(text.S))
	origins := safe.Text()
	return decode(origins.S, false, origins)
}

// isOneValue reports whether text is a value, or part of a number or word.
func isOneValue(text string) bool {
	if !strings.ContainsAny(text, `",:[]{}`) {
		return true
	}
	_, err := DecodeString(text)
	return err == nil
}

func (d *decoder) stringWithOrigin() (value.Value, error) {
	start := d.pos
	s, err := d.string()
	if err != nil {
		return nil, err
	}
	return d.withOrigin(s, start), nil
}

// withOrigin marks the string that was just read, whose opening quote is at start.
func (d *decoder) withOrigin(s string, start int) value.Value {
	return d.origins.Cut(start+1, d.pos-1).Unescaped(s, func(piece string) string {
		unescaped, _ := DecodeString(`"` + piece + `"`) // Unescaped notices a piece that does not fit the whole.
		piece, _ = unescaped.(string)
		return piece
	}).Plain()
}

func isStringBody(text string) bool {
	_, err := DecodeString(`"` + text + `"`)
	return err == nil
}

// quoting is where a place in JSON text stands.
type quoting int

const (
	outside quoting = iota
	inString
	afterBackslash
)

func (q quoting) after(text string) quoting {
	for i := range len(text) {
		c := text[i]
		switch {
		case q == afterBackslash, q == outside && c == '"':
			q = inString
		case q == inString && c == '"':
			q = outside
		case q == inString && c == '\\':
			q = afterBackslash
		}
	}
	return q
}
