package templar

import "github.com/reeve/reeve/internal/ansible/value"

// traits are the kinds of text that a value holds.
type traits uint8

const (
	templated traits = 1 << iota
	// fromResource is unsafe text with a resource's in it, and fromOutside is any other.
	fromResource
	fromOutside

	unsafe = fromResource | fromOutside
)

// A value of more than rememberAbove nodes is scanned once in a run, so that a
// loop which reads a large variable stays linear. At most rememberAtMost are kept.
const (
	rememberAbove  = 48
	rememberAtMost = 64
)

type scan struct{ nodes int }

func (s *scan) of(v value.Value) (found traits) {
	s.nodes++
	switch v := v.(type) {
	case string:
		if IsTemplate(v) {
			return templated
		}
	case value.Encrypted:
		return templated
	case *value.Text:
		return textTraits(v)
	case *value.Dict:
		for _, entry := range v.Entries() {
			found |= s.of(entry.Value)
			if key, ok := entry.Key.(*value.Text); ok {
				found |= textTraits(key)
			}
		}
	default:
		if _, isTuple := v.(value.Tuple); isTuple {
			found = templated // Evaluating a tuple makes a list of it, as reading a variable does in Ansible.
		}
		items, _ := value.Items(v)
		for _, item := range items {
			found |= s.of(item)
		}
	}
	return found
}

func textTraits(text *value.Text) traits {
	switch {
	case text.Safe:
		return 0
	case text.HasField():
		return fromResource
	}
	return fromOutside
}

func (t *Templar) traitsOf(v value.Value) traits {
	var s scan
	switch v.(type) {
	case *value.Dict, *value.List:
	default:
		return s.of(v)
	}
	found, known := t.scanned[v]
	if known {
		return found
	}
	found = s.of(v)
	if s.nodes > rememberAbove {
		if t.scanned == nil || len(t.scanned) == rememberAtMost {
			t.scanned = map[value.Value]traits{}
		}
		t.scanned[v] = found
	}
	return found
}

// seal makes the result of a template that read unsafe text unsafe as a whole.
// It copies only what it has to change.
func seal(v value.Value) value.Value {
	sealed, _, _ := sealValue(v)
	return sealed
}

func sealValue(v value.Value) (sealed value.Value, changed, hasText bool) {
	switch v := v.(type) {
	case string:
		return value.Unsafe(v), true, true
	case *value.Text:
		if v.Safe {
			return &value.Text{S: v.S, Spans: v.Spans, Verbatim: v.Verbatim}, true, true
		}
		return v, false, true
	case *value.Dict:
		return sealDict(v)
	case *value.List:
		if items, changed, hasText := sealItems(v.Items); changed {
			return value.NewList(items...), true, true
		} else if hasText {
			return v, false, true
		}
	case value.Tuple:
		items, changed, hasText := sealItems(v)
		return value.Tuple(items), changed, hasText
	case *value.Set:
		items, _, hasText := sealItems(v.Elements())
		return value.NewList(items...), true, hasText
	}
	return v, false, false
}

func sealItems(items []value.Value) (sealed []value.Value, changed, hasText bool) {
	sealed = items
	for i, item := range items {
		item, itemChanged, itemHasText := sealValue(item)
		hasText = hasText || itemHasText
		if !itemChanged {
			continue
		}
		if !changed {
			sealed, changed = append([]value.Value(nil), items...), true
		}
		sealed[i] = item
	}
	return sealed, changed, hasText
}

// sealDict leaves the keys alone if a value is unsafe: keys are never evaluated,
// and any template that takes them out reads that value too, and so is sealed.
func sealDict(dict *value.Dict) (sealed *value.Dict, changed, hasText bool) {
	sealed = dict
	for _, entry := range dict.Entries() {
		item, itemChanged, itemHasText := sealValue(entry.Value)
		hasText = hasText || itemHasText
		if !itemChanged {
			continue
		}
		if !changed {
			sealed, changed = dict.Clone(), true
		}
		sealed.Set(entry.Key, item)
	}
	if hasText || dict.Len() == 0 {
		return sealed, changed, hasText
	}
	rekeyed := value.NewDict(dict.Len())
	for _, entry := range sealed.Entries() {
		key, _, keyHasText := sealValue(entry.Key)
		hasText = hasText || keyHasText
		rekeyed.Set(key, entry.Value)
	}
	return rekeyed, true, hasText
}

// markWritten returns v, the value of a variable that a YAML file defines as raw,
// with the strings that no template made marked as [value.Written].
func markWritten(raw, v value.Value) value.Value {
	switch raw := raw.(type) {
	case string:
		if !IsTemplate(raw) {
			return value.WithClass(v, value.Written)
		}
	case *value.List:
		if list, ok := v.(*value.List); ok {
			marked := make([]value.Value, len(list.Items))
			for i, item := range list.Items {
				marked[i] = markWritten(raw.Items[i], item)
			}
			return value.NewList(marked...)
		}
	case *value.Dict:
		if dict, ok := v.(*value.Dict); ok {
			marked := value.NewDict(dict.Len())
			for key, item := range dict.All() {
				written, _ := raw.Lookup(key)
				marked.Set(key, markWritten(written, item))
			}
			return marked
		}
	}
	return v
}
