// Package symbolic holds what can be known of a value without running anything:
// which texts it may be, what shape it has, and which of a resource's fields
// are in it. Values never change, share their parts, and are for one goroutine.
package symbolic

import (
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/value"
)

type form int

const (
	unknown form = iota
	constant
	// input is a field of the resource.
	input
	// joined is text made of parts, and either is one of its parts.
	joined
	either
	// list has its items as parts, and dict has a part for each key.
	list
	dict
	// derived is made from its parts in some way that is not followed.
	derived
	// encoded is its one part, made safe for some readers.
	encoded
	// printed is its one part, with the place of the {{ }} that put it into a text.
	printed
	// parsed is the data of its one part, which is YAML.
	parsed
)

// Value stands for every value that an expression may have. Nil is a value that is never there.
type Value struct {
	form     form
	constant value.Value
	// written is the constant as it prints.
	written  string
	field    *Field
	parts    []*Value
	keys     []string
	encoding Encoding
	place    Place
	// lines says that g is text with a line break written in it, and words that more than blanks and dashes are.
	lines, words bool
	// These remember what was worked out for a value with alternatives.
	members      map[string]*Value
	alternatives []*Value
	item         *Value
}

// Place is where a value is printed.
type Place struct {
	value.Position
	// InFile says that this is in a template file, and not in a task or a variable.
	InFile bool
}

// Encoding is a filter's way of making text safe.
type Encoding int

// The encodings.
const (
	// Quoted is the quote filter.
	Quoted Encoding = iota
	// Serialized is JSON or YAML.
	Serialized
	// Indented is text that is deliberately placed inside other YAML.
	Indented
)

// mostAlternatives bounds the work on a value that can be many things.
const mostAlternatives = 128

// Unknown is a value of which nothing is known, and which is not from the resource.
var Unknown = &Value{}

// Constant is a value written out in full.
func Constant(v value.Value) *Value {
	if entries, ok := v.(*value.Dict); ok {
		g := &Value{form: dict}
		for key, item := range entries.All() {
			g.keys, g.parts = append(g.keys, value.Str(key)), append(g.parts, Constant(item))
		}
		return g
	}
	if items, ok := value.Items(v); ok {
		g := &Value{form: list}
		for _, item := range items {
			g.parts = append(g.parts, Constant(item))
		}
		return g
	}
	written, isText := value.AsString(v)
	if !isText {
		return &Value{form: constant, constant: v, written: value.Str(v)}
	}
	return &Value{form: constant, constant: v, written: written, lines: strings.Contains(written, "\n"),
		words: strings.Trim(written, " \t\r\n-") != ""}
}

// text returns a value that prints as some of its parts do.
func text(f form, parts ...*Value) *Value {
	g := &Value{form: f, parts: parts}
	for _, part := range parts {
		if part != nil {
			g.lines, g.words = g.lines || part.lines, g.words || part.words
		}
	}
	return g
}

// Empty is the empty string.
var Empty = Constant("")

// Input is a field of the resource. It is nil if the field is.
func Input(field *Field) *Value {
	if field == nil {
		return nil
	}
	return &Value{form: input, field: field}
}

// List has the given items.
func List(items ...*Value) *Value { return &Value{form: list, parts: items} }

// Dict has an item for each key.
func Dict(keys []string, items []*Value) *Value { return &Value{form: dict, keys: keys, parts: items} }

// Join is its parts one after another. A lone part stays what it is, as a template of one expression does.
func Join(parts ...*Value) *Value {
	parts = slices.DeleteFunc(slices.Clone(parts), func(part *Value) bool { return part == Empty })
	switch len(parts) {
	case 0:
		return Empty
	case 1:
		return parts[0]
	}
	return text(joined, parts...)
}

// Either is one of the alternatives.
func Either(alternatives ...*Value) *Value {
	var last *Value
	width, distinct := 0, 0
	for _, g := range alternatives {
		if g != nil && g != last {
			last, width, distinct = g, width+g.Width(), distinct+1
		}
	}
	if distinct < 2 {
		return last
	}
	all := make([]*Value, 0, min(width, mostAlternatives))
	for i, alternative := range alternatives {
		inner := alternatives[i : i+1]
		if alternative != nil && alternative.form == either {
			inner = alternative.parts
		}
		// The parts of one alternative are distinct already.
		earlier := all
		for _, g := range inner {
			if g == nil || slices.ContainsFunc(earlier, g.same) {
				continue
			}
			if len(all) == mostAlternatives-1 {
				return text(either, append(all, Unknown)...)
			}
			all = append(all, g)
		}
	}
	if len(all) == 1 {
		return all[0]
	}
	return text(either, all...)
}

// same reports whether two values are known to be the same.
func (g *Value) same(other *Value) bool {
	if g == other {
		return true
	}
	return g.form == other.form &&
		(g.form == input && g.field == other.field || g.form == constant && g.written == other.written)
}

// Width is how many alternatives g has at its top, which is what working with it costs.
func (g *Value) Width() int {
	if g == nil || g.form != either {
		return 1
	}
	return len(g.parts)
}

// Derived is made from parts in some way that is not followed.
func Derived(parts ...*Value) *Value {
	parts = slices.DeleteFunc(slices.Clone(parts), func(g *Value) bool {
		return g == nil || g.form == unknown || g.form == constant
	})
	if len(parts) == 0 {
		return Unknown
	}
	return &Value{form: derived, parts: parts}
}

// Encode is g after a filter that makes it safe for some readers.
func (g *Value) Encode(how Encoding) *Value {
	return &Value{form: encoded, encoding: how, parts: []*Value{g}}
}

// Parse is the data of g, which is YAML.
func (g *Value) Parse() *Value {
	return g.each(func(g *Value) *Value {
		if g.form == list || g.form == dict || g.form == unknown {
			return g
		}
		return &Value{form: parsed, parts: []*Value{g}}
	})
}

// Print is g as {{ }} gives it at a place.
func (g *Value) Print(at Place) *Value {
	switch {
	case g == nil:
		return Unknown
	case g.form == unknown || g.form == constant:
		return g
	}
	placed := text(printed, g)
	placed.place = at
	return placed
}

// hasAlternatives reports whether g only stands for its parts.
func (g *Value) hasAlternatives() bool { return g != nil && (g.form == either || g.form == printed) }

// Alternatives returns the things that g can be, none of which has alternatives itself. The slice is shared.
func (g *Value) Alternatives() []*Value {
	switch {
	case g == nil:
		return nil
	case !g.hasAlternatives():
		return []*Value{g}
	case g.form == printed:
		return g.parts[0].Alternatives()
	case !slices.ContainsFunc(g.parts, (*Value).hasAlternatives):
		return g.parts
	case g.alternatives == nil:
		seen := map[*Value]bool{}
		for _, part := range g.parts {
			for _, alternative := range part.Alternatives() {
				if !seen[alternative] {
					seen[alternative], g.alternatives = true, append(g.alternatives, alternative)
				}
			}
		}
	}
	return g.alternatives
}

func (g *Value) each(change func(*Value) *Value) *Value {
	if g != nil && !g.hasAlternatives() {
		return change(g)
	}
	all := slices.Clone(g.Alternatives())
	for i, alternative := range all {
		all[i] = change(alternative)
	}
	return Either(all...)
}

// Member is the item of g that has a key.
func (g *Value) Member(key string) *Value {
	if !g.hasAlternatives() {
		return g.member(key)
	}
	if g.form == printed {
		return g.parts[0].Member(key)
	}
	if g.members == nil {
		g.members = map[string]*Value{}
	}
	if _, known := g.members[key]; !known {
		g.members[key] = g.member(key)
	}
	return g.members[key]
}

func (g *Value) member(key string) *Value {
	return g.each(func(g *Value) *Value {
		switch g.form {
		case dict:
			var found []*Value
			for i, own := range g.keys {
				if own == key || own == Wildcard {
					found = append(found, g.parts[i])
				}
			}
			return Either(found...)
		case input:
			return Input(g.field.Child(key))
		case constant, list:
			return nil
		}
		return g.inside()
	})
}

// inside is some part of a value whose shape is not known. Which fields are in
// that part is not known either, unless the value is made of one field alone.
func (g *Value) inside() *Value {
	for (g.form == derived || g.form == parsed || g.form == printed) && len(g.parts) == 1 {
		g = g.parts[0]
	}
	if g.form == input && !g.field.structured() {
		return Derived(g)
	}
	return Unknown
}

// Item is any item of a list, or any value of a dict.
func (g *Value) Item() *Value {
	if !g.hasAlternatives() {
		return g.anyItem()
	}
	if g.item == nil {
		g.item = g.anyItem()
	}
	return g.item
}

func (g *Value) anyItem() *Value {
	return g.each(func(g *Value) *Value {
		switch g.form {
		case list, dict:
			return Either(g.parts...)
		case input:
			return Input(g.field.Item())
		}
		return g.inside()
	})
}

// Element is what a loop over g meets: a list's items, or a dict's keys.
func (g *Value) Element() *Value {
	return g.each(func(g *Value) *Value {
		switch {
		case g.form == dict:
			var keys []*Value
			for _, key := range g.keys {
				keys = append(keys, Constant(key))
			}
			return Either(keys...)
		case g.form == input && g.field.isObject():
			return Input(g.field.Key())
		}
		return g.Item()
	})
}

// Index is the item at a position.
func (g *Value) Index(i int) *Value {
	return g.each(func(g *Value) *Value {
		if g.form == list && 0 <= i && i < len(g.parts) {
			return g.parts[i]
		}
		return g.Item()
	})
}

// Flatten returns the items of a list, or else the value itself.
func (g *Value) Flatten() *Value {
	return g.each(func(g *Value) *Value {
		if g.form == list || g.form == input && g.field.isArray() {
			return g.Item()
		}
		return g
	})
}

// AsDict is g where only a dict will do.
func (g *Value) AsDict() *Value {
	return g.each(func(g *Value) *Value {
		if g.form == input && !g.field.isObject() {
			return Input(g.field.below("", g.field.schema, []any{map[string]any{}}))
		}
		return g
	})
}

// Plus is g + other, of lists or else of text.
func (g *Value) Plus(other *Value) *Value {
	both := Either(g, other)
	isList := func(g *Value) bool { return g.form == list || g.form == input && g.field.isArray() }
	if slices.ContainsFunc(both.Alternatives(), isList) {
		return both
	}
	return Join(g, other)
}

// Items returns those of g, if it is one list.
func (g *Value) Items() ([]*Value, bool) {
	all := g.Alternatives()
	if len(all) == 1 && all[0].form == list {
		return all[0].parts, true
	}
	return nil, false
}

// Keys returns those of g, if it is a dict.
func (g *Value) Keys() []string {
	if g == nil {
		return nil
	}
	return g.keys
}

// Literal returns g's value, if it is one constant.
func (g *Value) Literal() (value.Value, bool) {
	if g == nil {
		return nil, false
	}
	return g.constant, g.form == constant
}

// Fields returns the fields of the resource that g can be as a whole.
func (g *Value) Fields() (fields []*Field) {
	for _, alternative := range g.Alternatives() {
		if alternative.form == input {
			fields = append(fields, alternative.field)
		}
	}
	return fields
}

// Has reports whether the field with a path is anywhere in g.
func (g *Value) Has(path string) bool {
	seen := map[*Value]bool{}
	var has func(*Value) bool
	has = func(g *Value) bool {
		if g == nil || seen[g] {
			return false
		}
		seen[g] = true
		return g.form == input && g.field.Path == path || slices.ContainsFunc(g.parts, has)
	}
	return has(g)
}
