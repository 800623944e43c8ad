package value

import (
	"slices"
	"strings"
)

// Text is a str that is data: it is never evaluated as a template. It also
// knows the origin of its parts, which the YAML loader, the shell, file paths
// and every message ask for.
//
// A Text is immutable.
type Text struct {
	S string
	// Spans are in order and do not overlap. What lies between them has no origin.
	Spans []Span
	// Verbatim marks the result of a filter such as string or to_json: a template
	// that prints nothing else stays text, even if it looks like a list or dict.
	Verbatim bool
	// Safe marks a Text made from plain strings only in order to be Verbatim, or
	// secret. It does not make what is computed from it unsafe.
	Safe bool
	// Class is 0 for most text.
	Class Class
	// Cipher is what text of the class Decrypted was.
	Cipher *Encrypted
}

// Unsafe returns s as text that is never evaluated.
func Unsafe(s string) *Text { return &Text{S: s} }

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

// AsText returns the str() of v as a Text, which is Safe if v is a plain string.
func AsText(v Value) *Text {
	v = StrValue(v)
	if text, ok := v.(*Text); ok {
		return text
	}
	return &Text{S: Str(v), Safe: true}
}

// Plain returns t as a string if that loses nothing but its class, and otherwise t.
func (t *Text) Plain() Value {
	if t.Safe && len(t.Spans) == 0 {
		return t.S
	}
	return t
}

// Cut returns S[start:end] with the spans that fall inside it.
func (t *Text) Cut(start, end int) *Text {
	cut := &Text{S: t.S[start:end], Safe: t.Safe}
	for _, span := range Overlapping(t.Spans, start, end) {
		span.Start, span.End = max(span.Start, start)-start, min(span.End, end)-start
		if span.Start < span.End {
			cut.Spans = append(cut.Spans, span)
		}
	}
	return cut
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

// WriteText appends t with its spans.
func (b *Builder) WriteText(t *Text) {
	offset := b.text.Len()
	for _, span := range t.Spans {
		span.Start += offset
		span.End += offset
		b.spans = appendSpan(b.spans, span)
	}
	b.text.WriteString(t.S)
	b.unsafe = b.unsafe || !t.Safe
}

// WritePart appends t.S[start:end] with its spans.
func (b *Builder) WritePart(t *Text, start, end int) {
	offset := b.text.Len() - start
	for _, span := range Overlapping(t.Spans, start, end) {
		span.Start, span.End = max(span.Start, start)+offset, min(span.End, end)+offset
		if span.Start < span.End {
			b.spans = appendSpan(b.spans, span)
		}
	}
	b.text.WriteString(t.S[start:end])
	b.unsafe = b.unsafe || !t.Safe
}

// Text returns what was written.
func (b *Builder) Text() *Text { return &Text{S: b.text.String(), Spans: b.spans, Safe: !b.unsafe} }

// Value is [Builder.Text], or a string if only plain text was written.
func (b *Builder) Value() Value {
	if b.unsafe || len(b.spans) > 0 {
		return b.Text()
	}
	return b.text.String()
}

// MarkUnsafe returns v with every string in it, but for dict keys, made a
// [Text]. It copies only the lists and dicts that it has to change.
func MarkUnsafe(v Value) Value {
	return MapStrs(v, func(str Value) Value {
		switch str := str.(type) {
		case string:
			return &Text{S: str}
		case *Text:
			if str.Safe {
				return &Text{S: str.S, Spans: str.Spans, Verbatim: str.Verbatim}
			}
		}
		return nil
	})
}

// MapStrs returns v with each str in it, but for dict keys, replaced by what
// change returns, unless that is nil. It copies only what it has to change.
func MapStrs(v Value, change func(str Value) Value) Value {
	mapped, _ := strMapper{change: change}.value(v)
	return mapped
}

// MapStrsAndKeys is [MapStrs] for dict keys too. A key is still found by its old text.
func MapStrsAndKeys(v Value, change func(str Value) Value) Value {
	mapped, _ := strMapper{change: change, keys: true}.value(v)
	return mapped
}

type strMapper struct {
	change func(Value) Value
	keys   bool
}

func (m strMapper) value(v Value) (result Value, changed bool) {
	switch typed := v.(type) {
	case string, *Text:
		str := m.change(v)
		if str != nil {
			return str, true
		}
	case *List:
		items := m.items(typed.Items)
		if items != nil {
			return &List{Items: items}, true
		}
	case Tuple:
		items := m.items(typed)
		if items != nil {
			return Tuple(items), true
		}
	case *Dict:
		mapped := m.dict(typed)
		return mapped, mapped != typed
	}
	return v, false
}

// items returns nil if nothing changes.
func (m strMapper) items(items []Value) (mapped []Value) {
	for i, item := range items {
		if item, ok := m.value(item); ok {
			if mapped == nil {
				mapped = slices.Clone(items)
			}
			mapped[i] = item
		}
	}
	return mapped
}

func (m strMapper) dict(dict *Dict) *Dict {
	mapped := dict
	for i, entry := range dict.Entries() {
		key, newKey := entry.Key, false
		if m.keys {
			key, newKey = m.value(key)
		}
		item, newItem := m.value(entry.Value)
		if newKey || newItem {
			if mapped == dict {
				mapped = dict.Clone()
			}
			mapped.entries[i] = Entry{key, item}
		}
	}
	return mapped
}

// EachStr visits the strs in v, keys included, until visit returns false. It
// reports whether it got through them all. It gives up after [MaxNodes] values.
func EachStr(v Value, visit func(str Value) bool) bool {
	budget := MaxNodes
	return eachStr(v, visit, &budget)
}

func eachStr(v Value, visit func(Value) bool, budget *int) bool {
	*budget--
	if *budget < 0 {
		return false
	}
	var items []Value
	switch typed := v.(type) {
	case nil, bool, int64, Range:
	case string, *Text:
		return visit(v)
	case *List:
		items = typed.Items
	case Tuple:
		items = typed
	case *Dict:
		for _, entry := range typed.Entries() {
			if !eachStr(entry.Value, visit, budget) || !eachStr(entry.Key, visit, budget) {
				return false
			}
		}
	case Collection:
		items = typed.Elements()
	}
	for _, item := range items {
		if !eachStr(item, visit, budget) {
			return false
		}
	}
	return true
}

// IsUnsafe reports whether there is unsafe text anywhere in v, keys included.
func IsUnsafe(v Value) bool {
	return !EachStr(v, func(str Value) bool {
		text, ok := str.(*Text)
		return !ok || text.Safe
	})
}
