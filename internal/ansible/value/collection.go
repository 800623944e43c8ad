package value

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// ToList returns what iterating over v yields: a str's characters, a dict's
// keys. The caller must not change the result, which may be v's own items.
func ToList(v Value) ([]Value, error) {
	switch v := v.(type) {
	case *List:
		return v.Items, nil
	case Tuple:
		return v, nil
	case *Dict:
		return v.Keys(), nil
	case string, *Text:
		return characters(v)
	case Bytes:
		items := make([]Value, len(v))
		for i := range items {
			items[i] = int64(v[i])
		}
		return items, nil
	case Collection:
		if err := CheckItems(v.Len()); err != nil {
			return nil, err
		}
		return v.Elements(), nil
	case Mapping:
		dict, err := v.Dict()
		return dict.Keys(), err
	case *Undefined:
		if v.Lenient {
			return nil, nil
		}
		return nil, v
	}
	return nil, fmt.Errorf("'%s' object is not iterable", TypeName(v))
}

func characters(v Value) ([]Value, error) {
	s := Str(v)
	count := utf8.RuneCountInString(s)
	if err := CheckItems(count); err != nil {
		return nil, err
	}
	items := make([]Value, 0, count)
	text, unsafe := v.(*Text)
	for character := range strings.SplitSeq(s, "") {
		if unsafe {
			items = append(items, text.Derive(character))
		} else {
			items = append(items, character)
		}
	}
	return items, nil
}

// Iterable reports whether [ToList] takes v's type.
func Iterable(v Value) bool {
	switch v.(type) {
	case *List, Tuple, *Dict, string, *Text, Bytes, Collection, Mapping:
		return true
	}
	return false
}

// Keys returns the keys in order, in a new slice.
func (d *Dict) Keys() []Value {
	keys := make([]Value, d.Len())
	for i, entry := range d.Entries() {
		keys[i] = entry.Key
	}
	return keys
}

// Len is Python's len().
func Len(v Value) (int, error) {
	switch v := v.(type) {
	case string:
		return utf8.RuneCountInString(v), nil
	case *Text:
		return utf8.RuneCountInString(v.S), nil
	case Bytes:
		return len(v), nil
	case *Dict:
		return v.Len(), nil
	case Collection:
		return v.Len(), nil
	case *List, Tuple, Mapping, *Undefined:
		items, err := ToList(v)
		return len(items), err
	}
	return 0, fmt.Errorf("object of type '%s' has no len()", TypeName(v))
}

// CheckHashable refuses what cannot be a dict's key or a set's member.
func CheckHashable(key Value) error {
	if Hashable(key) {
		return nil
	}
	if err := firstUndefined(key); err != nil {
		return err
	}
	return fmt.Errorf("unhashable type: '%s'", TypeName(key))
}

// Contains is Python's `item in container`.
func Contains(container, item Value) (bool, error) {
	switch container := container.(type) {
	case string, *Text:
		part, ok := AsString(item)
		if !ok {
			return false, fmt.Errorf("'in <string>' requires string as left operand, not %s", TypeName(item))
		}
		return strings.Contains(Str(container), part), nil
	case *Dict:
		if err := CheckHashable(item); err != nil {
			return false, err
		}
		_, found := container.Lookup(item)
		return found, nil
	case *Set:
		return Contains(&container.members, item)
	case Mapping:
		_, found, err := container.Item(item)
		return found, err
	case *View:
		if container.Part == ViewKeys {
			return Contains(container.Of, item)
		}
	case Bytes:
		if part, ok := item.(Bytes); ok {
			return strings.Contains(string(container), string(part)), nil
		}
	}
	items, err := ToList(container)
	if undefined, ok := item.(*Undefined); ok && len(items) > 0 && !undefined.Lenient {
		return false, undefined
	}
	for _, other := range items {
		if undefined, ok := other.(*Undefined); ok && !undefined.Lenient {
			return false, undefined
		}
		if Equal(other, item) {
			return true, nil
		}
	}
	return false, err
}

// Range is Python's range.
type Range struct{ Start, Stop, Step int64 }

// NewRange refuses a step of zero and a range of more than [MaxItems] numbers.
func NewRange(start, stop, step int64) (Range, error) {
	if step == 0 {
		return Range{}, errors.New("range() arg 3 must not be zero")
	}
	r := Range{start, stop, step}
	if r.count() > MaxItems {
		return Range{}, &LimitError{"the length of the range", MaxItems}
	}
	return r, nil
}

func (r Range) count() uint64 {
	switch {
	case r.Step > 0 && r.Start < r.Stop:
		return (uint64(r.Stop-r.Start)-1)/uint64(r.Step) + 1
	case r.Step < 0 && r.Start > r.Stop:
		return (uint64(r.Start-r.Stop)-1)/uint64(-r.Step) + 1
	}
	return 0
}

// TypeName implements [Object].
func (Range) TypeName() string { return "range" }

// Repr implements [Object].
func (r Range) Repr() string {
	if r.Step == 1 {
		return fmt.Sprintf("range(%d, %d)", r.Start, r.Stop)
	}
	return fmt.Sprintf("range(%d, %d, %d)", r.Start, r.Stop, r.Step)
}

// Len implements [Collection].
func (r Range) Len() int { return int(r.count()) }

// Elements implements [Collection].
func (r Range) Elements() []Value {
	items := make([]Value, r.Len())
	for i := range items {
		items[i] = r.Start + int64(i)*r.Step
	}
	return items
}

// View is what a dict's keys(), values() and items() return.
type View struct {
	Of   *Dict
	Part ViewPart
}

// ViewPart is the part of each entry that a [View] shows.
type ViewPart string

// The parts of a dict.
const (
	ViewKeys   ViewPart = "keys"
	ViewValues ViewPart = "values"
	ViewItems  ViewPart = "items"
)

// TypeName implements [Object].
func (v *View) TypeName() string { return "dict_" + string(v.Part) }

// Repr implements [Object].
func (v *View) Repr() string { return Str(ReprValue(v)) }

// Len implements [Collection].
func (v *View) Len() int { return v.Of.Len() }

// Elements implements [Collection].
func (v *View) Elements() []Value {
	if v.Part == ViewKeys {
		return v.Of.Keys()
	}
	items := make([]Value, v.Len())
	for i, entry := range v.Of.Entries() {
		if v.Part == ViewValues {
			items[i] = entry.Value
		} else {
			items[i] = Tuple{entry.Key, entry.Value}
		}
	}
	return items
}
