package value

import (
	"fmt"
	"iter"
	"maps"
	"math"
	"math/big"
	"slices"
	"strings"
)

// indexAbove is the size past which a hash lookup beats a scan.
const indexAbove = 12

// Dict is Python's dict. The zero value is empty, and a nil *Dict reads as empty.
// Keys compare as in Python: 1, 1.0 and True are one key, as are both kinds of str.
type Dict struct {
	entries []Entry
	// names and others index a large dict's str keys and its other keys.
	names  map[string]int
	others map[Value]int
}

// Entry is a key and its value.
type Entry struct{ Key, Value Value }

// NewDict returns an empty dict with room for size entries.
func NewDict(size int) *Dict {
	// Most dicts of a manifest are this small, and then one allocation holds all.
	if size == 1 || size == 2 {
		both := &struct {
			dict    Dict
			entries [2]Entry
		}{}
		both.dict.entries = both.entries[:0]
		return &both.dict
	}
	return &Dict{entries: make([]Entry, 0, size)}
}

// DictOf returns a dict of alternating keys and values.
func DictOf(pairs ...Value) *Dict {
	d := NewDict(len(pairs) / 2)
	for i := 0; i+1 < len(pairs); i += 2 {
		d.Set(pairs[i], pairs[i+1])
	}
	return d
}

// Len returns the number of entries.
func (d *Dict) Len() int { return len(d.Entries()) }

// Entries returns the entries in order. The caller must not change them.
func (d *Dict) Entries() []Entry {
	if d == nil {
		return nil
	}
	return d.entries
}

// All yields the keys and values in order.
func (d *Dict) All() iter.Seq2[Value, Value] {
	return func(yield func(Value, Value) bool) {
		for _, entry := range d.Entries() {
			if !yield(entry.Key, entry.Value) {
				return
			}
		}
	}
}

// Get returns the value of a str key.
func (d *Dict) Get(name string) (Value, bool) { return d.at(d.findName(name)) }

// Lookup returns the value of any key.
func (d *Dict) Lookup(key Value) (Value, bool) { return d.at(d.find(key)) }

// Dig follows str keys through nested dicts, and returns nil where one is missing.
func (d *Dict) Dig(path ...string) Value {
	var found Value = d
	for _, name := range path {
		inner, _ := found.(*Dict)
		found, _ = inner.Get(name)
	}
	return found
}

// Set adds or replaces an entry. A replaced entry keeps its place and its key.
// The key must be [Hashable].
func (d *Dict) Set(key, v Value) {
	i := d.find(key)
	if i >= 0 {
		d.entries[i].Value = v
		return
	}
	d.entries = append(d.entries, Entry{key, v})
	if d.names != nil {
		d.index(len(d.entries) - 1)
	} else if len(d.entries) > indexAbove {
		d.names = make(map[string]int, cap(d.entries))
		d.indexFrom(0)
	}
}

// Delete removes an entry and returns its value.
func (d *Dict) Delete(key Value) (Value, bool) {
	i := d.find(key)
	if i < 0 {
		return nil, false
	}
	removed := d.entries[i].Value
	d.entries = slices.Delete(d.entries, i, i+1)
	if d.names != nil {
		if name, ok := AsString(key); ok {
			delete(d.names, name)
		} else {
			delete(d.others, hashKey(key))
		}
		d.indexFrom(i)
	}
	return removed, true
}

// Clone returns a shallow copy.
func (d *Dict) Clone() *Dict {
	if d == nil {
		return &Dict{}
	}
	return &Dict{entries: slices.Clone(d.entries), names: maps.Clone(d.names), others: maps.Clone(d.others)}
}

func (d *Dict) at(i int) (Value, bool) {
	if i < 0 {
		return nil, false
	}
	return d.entries[i].Value, true
}

func (d *Dict) findName(name string) int {
	if d == nil {
		return -1
	}
	if d.names != nil {
		if i, ok := d.names[name]; ok {
			return i
		}
		return -1
	}
	for i := range d.entries {
		if key, ok := AsString(d.entries[i].Key); ok && key == name {
			return i
		}
	}
	return -1
}

func (d *Dict) find(key Value) int {
	if name, ok := AsString(key); ok || d == nil {
		return d.findName(name)
	}
	hashed := hashKey(key)
	if d.names != nil {
		if i, ok := d.others[hashed]; ok {
			return i
		}
		return -1
	}
	return slices.IndexFunc(d.entries, func(entry Entry) bool { return hashKey(entry.Key) == hashed })
}

func (d *Dict) indexFrom(first int) {
	for i := first; i < len(d.entries); i++ {
		d.index(i)
	}
}

func (d *Dict) index(i int) {
	key := d.entries[i].Key
	if name, ok := AsString(key); ok {
		d.names[name] = i
		return
	}
	if d.others == nil {
		d.others = map[Value]int{}
	}
	d.others[hashKey(key)] = i
}

// Hashable reports whether v can be a dict's key.
func Hashable(v Value) bool {
	switch v := v.(type) {
	case *List, *Dict, *Set, *Undefined:
		return false
	case Tuple:
		return !slices.ContainsFunc(v, func(item Value) bool { return !Hashable(item) })
	}
	return true
}

// spelled is the hash key of a value that Go cannot compare by content.
type spelled string

// hashKey returns a comparable value that is equal for keys equal in Python.
func hashKey(key Value) Value {
	switch key := key.(type) {
	case *Text:
		return key.S
	case bool:
		if key {
			return int64(1)
		}
		return int64(0)
	case float64:
		if key == math.Trunc(key) && math.Abs(key) < math.MaxInt64 {
			return int64(key)
		}
	case *big.Int:
		return spelled(key.String())
	case Tuple:
		var text strings.Builder
		for _, item := range key {
			fmt.Fprintf(&text, "%[1]T%#[1]v,", hashKey(item))
		}
		return spelled("(" + text.String())
	case Object:
		return spelled(key.TypeName() + ":" + key.Repr())
	}
	return key
}
