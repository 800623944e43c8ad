package value

import "strings"

// Text is a str that is data: it is never evaluated as a template. It also
// remembers which of its spans came from a resource, so that the YAML loader
// can keep such a span inside the scalar that a template put it in.
//
// A Text is immutable.
type Text struct {
	S string
	// Spans are in order and do not overlap.
	Spans []Span
	// Verbatim marks the result of a filter such as string or to_json: a template
	// that prints nothing else stays text, even if it looks like a list or dict.
	Verbatim bool
	// Safe marks a Text made from plain strings only in order to be Verbatim.
	// It does not make what is computed from it unsafe.
	Safe bool
	// Class is 0 for most text.
	Class Class
}

// Span is the part S[Start:End] of a [Text], which came from a resource.
type Span struct {
	Start, End int
	// Field is where in the resource, such as "spec.note".
	Field string
	// Derived is set when a filter or method made the span from the field's
	// text, which the role's author may have escaped or serialised on purpose.
	Derived bool
}

// Unsafe returns s as text that is never evaluated.
func Unsafe(s string) *Text { return &Text{S: s} }

// FromField returns s as the text of a resource's field.
func FromField(s, field string) *Text {
	both := &struct {
		text Text
		span [1]Span
	}{span: [1]Span{{End: len(s), Field: field}}}
	both.text = Text{S: s, Spans: both.span[:]}
	return &both.text
}

// AsString returns the characters of a str of either kind.
func AsString(v Value) (string, bool) {
	switch v := v.(type) {
	case string:
		return v, true
	case *Text:
		return v.S, true
	}
	return "", false
}

// Builder joins strs and keeps their spans. The zero value is empty.
type Builder struct {
	text   strings.Builder
	spans  []Span
	unsafe bool
}

// Grow makes room for n more bytes.
func (b *Builder) Grow(n int) { b.text.Grow(n) }

// Len returns the number of bytes so far.
func (b *Builder) Len() int { return b.text.Len() }

// WriteString appends plain text.
func (b *Builder) WriteString(s string) { b.text.WriteString(s) }

// WriteText appends t, which makes the result a [Text].
func (b *Builder) WriteText(t *Text) {
	offset := b.text.Len()
	for _, span := range t.Spans {
		span.Start += offset
		span.End += offset
		b.spans = append(b.spans, span)
	}
	b.text.WriteString(t.S)
	b.unsafe = b.unsafe || !t.Safe
}

// Value returns a *Text if one was written, and otherwise a string.
func (b *Builder) Value() Value {
	if b.unsafe {
		return &Text{S: b.text.String(), Spans: b.spans}
	}
	return b.text.String()
}

// MarkUnsafe returns v with every string in it, but for dict keys, made a
// [Text]. It copies only the lists and dicts that it has to change.
func MarkUnsafe(v Value) Value {
	marked, _ := markStrings(v)
	return marked
}

func markStrings(v Value) (result Value, changed bool) {
	switch v := v.(type) {
	case string:
		return &Text{S: v}, true
	case *Text:
		if v.Safe {
			return &Text{S: v.S, Verbatim: v.Verbatim}, true
		}
	case *List:
		if items, changed := markItems(v.Items); changed {
			return &List{Items: items}, true
		}
	case Tuple:
		if items, changed := markItems(v); changed {
			return Tuple(items), true
		}
	case *Dict:
		marked := v
		for i, entry := range v.entries {
			if item, changed := markStrings(entry.Value); changed {
				if marked == v {
					marked = v.Clone()
				}
				marked.entries[i].Value = item
			}
		}
		return marked, marked != v
	}
	return v, false
}

func markItems(items []Value) (marked []Value, changed bool) {
	for i, item := range items {
		if item, ok := markStrings(item); ok {
			if marked == nil {
				marked = append(marked, items...)
			}
			marked[i] = item
		}
	}
	return marked, marked != nil
}
