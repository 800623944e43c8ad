package jinja

import (
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/reeve/reeve/internal/ansible/value"
)

// follow notes that n takes a constant attribute or key of object.
func (c *compiler) follow(n, object node, name string) {
	if c.pathEnd == object {
		last := &c.template.uses[len(c.template.uses)-1]
		last.Path, c.pathEnd = append(last.Path, name), n
	}
}

func (c *compiler) attribute(n *attributeNode) eval {
	at, object, name := n.site, c.expression(n.object), n.name
	c.follow(n, n.object, name)
	c.template.mutates = c.template.mutates || isMutator(name)
	// As in Jinja, d.items is the method even if d has such a key.
	keyFirst, absent := dictMethods[name] == nil, missing(&value.Dict{}, name)
	return func(f *frame) value.Value {
		v := object(f)
		if dict, ok := v.(*value.Dict); ok && keyFirst {
			if item, found := dict.Get(name); found {
				return item
			}
			return absent
		}
		v, err := f.run.attribute(v, name)
		at.check(err)
		return v
	}
}

func (c *compiler) index(n *indexNode) eval {
	at, object := n.site, c.expression(n.object)
	key, _ := constant(n.index)
	if name, ok := key.(string); ok {
		c.follow(n, n.object, name)
	}
	index := c.expression(n.index)
	return func(f *frame) value.Value {
		v, err := f.run.item(object(f), index(f))
		at.check(err)
		return v
	}
}

func missing(object, key value.Value) *value.Undefined {
	kind := value.TypeName(object) + " object"
	if object == nil {
		kind = "None"
	}
	if _, isName := value.AsString(key); isName {
		return &value.Undefined{Message: "'" + kind + "' has no attribute " + value.Repr(value.Masked(key))}
	}
	return &value.Undefined{Message: kind + " has no element " + value.Repr(value.Masked(key))}
}

// attribute is object.name: an attribute, or else an item.
func (r *run) attribute(object value.Value, name string) (value.Value, error) {
	if v, found := pythonAttribute(object, name); found {
		return v, nil
	}
	return r.item(object, name)
}

func pythonAttribute(object value.Value, name string) (value.Value, bool) {
	fn := methodsOf(object)[name]
	if fn != nil {
		return &method{object, fn}, true
	}
	if name == "__class__" && !isUndefined(object) {
		return &namespace{value.DictOf("__name__", value.TypeName(object))}, true
	}
	switch object := object.(type) {
	case value.Attributed:
		return object.Attr(name)
	case value.Tuple:
		// The groupby filter gives pairs whose halves have names.
		i := slices.Index([]string{"grouper", "list"}, name)
		if i >= 0 && len(object) == 2 && value.TypeName(object[1]) == "list" {
			return object[i], true
		}
	case value.Range:
		return value.DictOf("start", object.Start, "stop", object.Stop, "step", object.Step).Get(name)
	case int64:
		return value.DictOf("real", object, "imag", int64(0), "numerator", object, "denominator", int64(1)).Get(name)
	case float64:
		return value.DictOf("real", object, "imag", 0.0).Get(name)
	}
	return nil, false
}

// item is object[key]: an item, or else an attribute.
func (r *run) item(object, key value.Value) (value.Value, error) {
	if undefined, ok := object.(*value.Undefined); ok {
		if undefined.Lenient {
			return nil, undefined
		}
		return undefined, nil
	}
	if v, found, err := r.pythonItem(object, key); found || err != nil {
		return v, err
	}
	if name, ok := value.AsString(key); ok {
		if v, found := pythonAttribute(object, name); found {
			return v, nil
		}
	}
	if undefined, ok := key.(*value.Undefined); ok {
		return undefined, nil
	}
	return missing(object, key), nil
}

func (r *run) pythonItem(object, key value.Value) (v value.Value, found bool, err error) {
	switch object := object.(type) {
	case *value.Dict:
		if !value.Hashable(key) {
			return nil, false, strictlyUndefined(key)
		}
		v, found = object.Lookup(key)
		return v, found, nil
	case value.Mapping:
		v, found, err = object.Item(key)
		return r.admit(v), found, err
	}
	n, isInt := value.AsInt(key)
	if !isInt || !isSequence(object) {
		return nil, false, nil
	}
	length, _ := value.Len(object)
	i := int(n)
	if i < 0 {
		i += length
	}
	if i < 0 || i >= length {
		return nil, false, nil
	}
	switch object := object.(type) {
	case value.Bytes:
		return int64(object[i]), true, nil
	case value.Range:
		return object.Start + int64(i)*object.Step, true, nil
	case string, *value.Text:
		return substring(object, i, i+1, length), true, r.charge(weight(object))
	}
	items, _ := value.Items(object)
	return items[i], true, nil
}

func isSequence(v value.Value) bool {
	switch v.(type) {
	case *value.List, value.Tuple, string, *value.Text, value.Bytes, value.Range:
		return true
	}
	return false
}

// substring returns the characters from start to end of a str of so many characters.
func substring(text value.Value, start, end, length int) value.Value {
	s := value.Str(text)
	if length != len(s) {
		start, end = byteOffset(s, start), byteOffset(s, end)
	}
	class := value.ClassOf(text)
	if class.Lasts() {
		return value.WithClass(cut(text, start, end), class)
	}
	return cut(text, start, end)
}

// cut returns part of a str by byte offsets, with its spans.
func cut(text value.Value, start, end int) value.Value {
	if marked, ok := text.(*value.Text); ok {
		return marked.Cut(start, end).Plain()
	}
	return value.Str(text)[start:end]
}

func byteOffset(s string, characters int) (offset int) {
	for ; characters > 0 && offset < len(s); characters-- {
		_, size := utf8.DecodeRuneInString(s[offset:])
		offset += size
	}
	return offset
}

func (c *compiler) slice(n *sliceNode) eval {
	at, object, evals := n.site, c.expression(n.object), c.expressions(n.bounds[:])
	return func(f *frame) value.Value {
		v := object(f)
		var bounds [3]value.Value
		for i, bound := range evals {
			if bound != nil {
				bounds[i] = bound(f)
			}
		}
		if strictlyUndefined(v) != nil {
			return v
		}
		f.run.spend(at, weight(v))
		v, err := sliceOf(v, bounds)
		at.check(err)
		return v
	}
}

// stride is a slice worked out for one length.
type stride struct{ start, step, count int }

func strideOf(bounds [3]value.Value, length int) (stride, error) {
	var numbers [3]int
	for i, bound := range bounds {
		n, ok := value.AsInt(bound)
		if !ok && bound != nil {
			return stride{}, errors.Join(strictlyUndefined(bound), errors.New("slice indices must be integers or None"))
		}
		numbers[i] = int(min(max(n, -2*value.MaxText), 2*value.MaxText))
	}
	step := numbers[2]
	if bounds[2] == nil {
		step = 1
	} else if step == 0 {
		return stride{}, errors.New("slice step cannot be zero")
	}
	ends := [2]int{0, length}
	if step < 0 {
		ends = [2]int{length - 1, -1}
	}
	low, high := min(ends[0], ends[1]), max(ends[0], ends[1])
	for i := range ends {
		if numbers[i] < 0 {
			numbers[i] += length
		}
		if bounds[i] != nil {
			ends[i] = min(max(numbers[i], low), high)
		}
	}
	return stride{ends[0], step, value.Range{Start: int64(ends[0]), Stop: int64(ends[1]), Step: int64(step)}.Len()}, nil
}

func pick[T any](items []T, s stride) []T {
	picked := make([]T, s.count)
	for i := range picked {
		picked[i] = items[s.start+i*s.step]
	}
	return picked
}

func sliceOf(v value.Value, bounds [3]value.Value) (value.Value, error) {
	if !isSequence(v) {
		return nil, fmt.Errorf("'%s' object cannot be sliced", value.TypeName(v))
	}
	length, _ := value.Len(v)
	s, err := strideOf(bounds, length)
	if err != nil {
		return nil, err
	}
	switch v := v.(type) {
	case value.Tuple:
		return value.Tuple(pick(v, s)), nil
	case value.Bytes:
		return value.Bytes(pick([]byte(v), s)), nil
	case string, *value.Text:
		if s.step == 1 {
			return substring(v, s.start, s.start+s.count, length), nil
		}
		return value.Derive(string(pick([]rune(value.Str(v)), s)), v), nil
	}
	items, _ := value.ToList(v)
	return value.NewList(pick(items, s)...), nil
}
