package value

import (
	"iter"
	"slices"
	"sort"
	"strconv"
	"strings"
)

// Span gives the origin of the part S[Start:End] of a [Text]: a resource, a secret, or both.
// One with neither is the punctuation of an [Encoded] or [YAML] whole.
type Span struct {
	Start, End int
	// Field is where in the resource the text is from, such as "spec.note", or "".
	Field  string
	Secret bool
	Form   Form
}

// Form says what a role has done to a resource's text, and so what it may mean by it.
type Form uint8

const (
	// Exact is the field's own text, or a part of it.
	Exact Form = iota
	// Derived was computed from the field's text alone, perhaps to escape it.
	Derived
	// Edited was computed from the field's text and other values, which may show in it.
	Edited
	// Mixed was computed from text that held both the role's words and the field's,
	// and it is no longer known which are which.
	Mixed
	// Encoded is a literal, as to_json, quote and repr() write them.
	Encoded
	// YAML went through indent or to_yaml, so the role means it to be read as YAML.
	YAML
	// Trusted may be syntax anywhere, as after the filter safe.
	Trusted
)

// Mask stands in for a secret.
const Mask = "********"

// FromField returns s as the text of a resource's field.
func FromField(s, field string) *Text { return spanned(s, Span{Field: field}) }

// spanned returns s with one origin for all of it.
func spanned(s string, span Span) *Text {
	span.Start, span.End = 0, len(s)
	both := &struct {
		text Text
		span [1]Span
	}{span: [1]Span{span}}
	both.text = Text{S: s, Spans: both.span[:]}
	return &both.text
}

// longestField is where a field's path stops growing, since each str below has a copy of it.
const longestField = 200

// FromResource marks every str in v, keys too, as the text of a resource's field.
// If exact, each is marked with its own path below that. It changes v's lists.
func FromResource(v Value, field string, exact bool) Value {
	switch v := v.(type) {
	case string:
		return FromField(v, field)
	case *Text:
		return FromField(v.S, field)
	case *List:
		for i, item := range v.Items {
			inner := field
			if exact && len(field) < longestField {
				inner += "[" + strconv.Itoa(i) + "]"
			}
			v.Items[i] = FromResource(item, inner, exact)
		}
	case *Dict:
		marked := NewDict(v.Len())
		for key, item := range v.All() {
			name, inner := Str(key), field
			if exact && len(field)+len(name) < longestField {
				inner += "." + name
			}
			marked.Set(FromField(name, inner), FromResource(item, inner, exact))
		}
		return marked
	}
	return v
}

// Secret returns v with every str in it, but for dict keys, marked as a secret.
func Secret(v Value) Value {
	return MapStrs(v, func(str Value) Value {
		if Str(str) == "" {
			return nil
		}
		text := AsText(str)
		if len(text.Spans) > 0 {
			return text.Respan(func(span *Span) { span.Secret = true })
		}
		secret := spanned(text.S, Span{Secret: true})
		secret.Verbatim, secret.Safe, secret.Class, secret.Cipher = text.Verbatim, text.Safe, text.Class, text.Cipher
		return secret
	})
}

// Trust returns a str whose resource's text may be syntax.
func Trust(str Value) Value {
	text, ok := str.(*Text)
	if !ok || len(text.Spans) == 0 {
		return str
	}
	return text.Respan(func(span *Span) {
		span.Form = Exact
		if span.Field != "" {
			span.Form = Trusted
		}
	})
}

// HasSecret reports whether there is a secret anywhere in v, keys included.
func HasSecret(v Value) bool {
	return !EachStr(v, func(str Value) bool {
		text, ok := str.(*Text)
		return !ok || !text.HasSecret()
	})
}

// HasSecret reports whether any of t is a secret.
func (t *Text) HasSecret() bool {
	return slices.ContainsFunc(t.Spans, func(span Span) bool { return span.Secret })
}

// HasField reports whether any of t is a resource's.
func (t *Text) HasField() bool {
	return slices.ContainsFunc(t.Spans, func(span Span) bool { return span.Field != "" })
}

// Masked returns v with [Mask] in place of each secret. It is for showing.
func Masked(v Value) Value {
	return MapStrsAndKeys(v, func(str Value) Value {
		text, ok := str.(*Text)
		if !ok || !text.HasSecret() {
			return nil
		}
		var out Builder
		hiding := false
		for piece := range text.Pieces() {
			if !piece.Secret {
				out.WriteString(text.S[piece.Start:piece.End])
			} else if !hiding {
				out.WriteString(Mask)
			}
			hiding = piece.Secret
		}
		return Unsafe(Str(out.Value()))
	})
}

// Pieces yields spans that cover all of t: its own, and one with no origin for each gap.
func (t *Text) Pieces() iter.Seq[Span] {
	return func(yield func(Span) bool) {
		at := 0
		for _, span := range t.Spans {
			if span.Start > at && !yield(Span{Start: at, End: span.Start}) || !yield(span) {
				return
			}
			at = span.End
		}
		if at < len(t.S) {
			yield(Span{Start: at, End: len(t.S)})
		}
	}
}

// Respan returns t with the origin of each of its [Text.Pieces] changed.
func (t *Text) Respan(change func(*Span)) *Text {
	changed := *t
	changed.Spans = nil
	for piece := range t.Pieces() {
		change(&piece)
		if piece != (Span{Start: piece.Start, End: piece.End}) {
			changed.Spans = appendSpan(changed.Spans, piece)
		}
	}
	return &changed
}

// Whole returns t as one literal of a form, Encoded or YAML, if any of it is a resource's.
func (t *Text) Whole(form Form) *Text {
	if len(t.Fields()) == 0 {
		return t
	}
	return t.Respan(func(span *Span) { span.Form = form })
}

// Map applies to each piece of t a function that works character by character,
// such as an escape. A resource's exact text comes out as derived.
func (t *Text) Map(convert func(string) string) *Text {
	out := Builder{unsafe: !t.Safe}
	for piece := range t.Pieces() {
		start := out.Len()
		out.WriteString(convert(t.S[piece.Start:piece.End]))
		if piece.Field != "" || piece.Secret {
			piece.Start, piece.End, piece.Form = start, out.Len(), max(piece.Form, Derived)
			out.spans = appendSpan(out.spans, piece)
		}
	}
	return out.Text()
}

// Quoted returns t as a literal: escaped by [Text.Map], between two quotes.
func (t *Text) Quoted(quote string, escape func(string) string) *Text {
	if len(t.Spans) == 1 && t.Spans[0].End-t.Spans[0].Start == len(t.S) && t.Spans[0].Form < Mixed && t.HasField() {
		span := t.Spans[0]
		span.Form = Encoded
		return spanned(quote+escape(t.S)+quote, span)
	}
	var out Builder
	out.WriteString(quote)
	out.WriteText(t.Map(escape))
	out.WriteString(quote)
	return out.Text().Whole(Encoded)
}

// Unescaped undoes [Text.Quoted]: t is the body of a literal, which a parser has
// read as s, and unescape does the same for a piece of it.
func (t *Text) Unescaped(s string, unescape func(string) string) *Text {
	if len(t.Spans) == 0 {
		return &Text{S: s, Safe: t.Safe}
	}
	read := t
	if s != t.S {
		read = t.Map(unescape)
	}
	if s != read.S {
		read = t.Derive(s)
	}
	return read.Respan(func(span *Span) {
		if span.Field == "" || span.Form == Derived || span.Form == Encoded || span.Form == YAML {
			span.Form = Exact
		}
	})
}

// Fields returns the spans that must not become syntax: those of a resource
// that are not [Trusted], with the parts of a literal joined into one.
// The caller must not change the result.
func (t *Text) Fields() []Span {
	if !slices.ContainsFunc(t.Spans, func(span Span) bool { return span.Field == "" || span.Form >= Encoded }) {
		return t.Spans
	}
	var fields []Span
	for _, span := range t.Spans {
		last := len(fields) - 1
		if last < 0 || span.Form < Encoded || fields[last].Form != span.Form || fields[last].End != span.Start {
			fields = append(fields, span)
			continue
		}
		fields[last].End = span.End
		if fields[last].Field == "" {
			fields[last].Field = span.Field
		}
	}
	return slices.DeleteFunc(fields, func(span Span) bool { return span.Field == "" || span.Form == Trusted })
}

// StandsAlone reports whether a span has its lines to itself, but for indentation and a comment.
func (t *Text) StandsAlone(span Span) bool {
	start := len(strings.TrimRight(t.S[:span.Start], " \t"))
	if start > 0 && t.S[start-1] != '\n' {
		return false
	}
	rest := strings.TrimLeft(t.S[span.End:], " \t\r")
	end := len(t.S) - len(rest)
	if rest != "" && rest[0] != '\n' && (rest[0] != '#' || end == span.End) {
		return false
	}
	// Another field must not be what ends the line before, or this one.
	for _, other := range Overlapping(t.Spans, start-1, end+1) {
		if other.Field != "" && other.Form < YAML && (other.End <= span.Start || other.Start >= span.End) {
			return false
		}
	}
	return true
}

// Overlapping returns those of a text's spans that have text between start and end.
func Overlapping(spans []Span, start, end int) []Span {
	first := sort.Search(len(spans), func(i int) bool { return spans[i].End > start })
	last := first
	for last < len(spans) && spans[last].Start < end {
		last++
	}
	return spans[first:last]
}

// appendSpan adds a span, or lengthens the last if that goes on with the same origin.
func appendSpan(spans []Span, span Span) []Span {
	n := len(spans)
	if n > 0 {
		last := &spans[n-1]
		if last.End == span.Start && last.Field == span.Field && last.Secret == span.Secret && last.Form == span.Form {
			last.End = span.End
			return spans
		}
	}
	return append(spans, span)
}
