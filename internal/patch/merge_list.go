package patch

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/reeve/reeve/internal/spell"
)

// fingerprint is equal for equal values.
func fingerprint(value any) string {
	encoded, err := json.Marshal(value)
	if err != nil {
		return fmt.Sprint(value)
	}
	return string(encoded)
}

func fingerprints(items []any) map[string]bool {
	set := make(map[string]bool, len(items))
	for _, item := range items {
		set[fingerprint(item)] = true
	}
	return set
}

// keyOf returns what identifies an item: the values of keys, or the whole item without any.
func keyOf(item any, keys []string, defaults map[string]any) string {
	fields, ok := item.(map[string]any)
	if !ok || len(keys) == 0 {
		return fingerprint(item)
	}
	values := make([]any, len(keys))
	for i, key := range keys {
		values[i] = fields[key]
		if values[i] == nil {
			values[i] = defaults[key]
		}
	}
	return fingerprint(values)
}

// listDirective returns the argument of an item that holds nothing but $patch.
func listDirective(item any) any {
	fields, _ := item.(map[string]any)
	if len(fields) == 1 {
		return fields[patchDirective]
	}
	return nil
}

func (m *merger) mergeList(current, patch []any, s *shape) ([]any, error) {
	replaces := slices.ContainsFunc(patch, func(item any) bool { return listDirective(item) == "replace" })
	switch {
	case replaces:
		return m.newItems(patch, s)
	case s != nil && (s.set || len(s.keys) > 0):
		return m.appendTo(current, patch, s)
	}
	items, err := m.newItems(patch, s)
	if err == nil {
		m.warnOfDropped(current, items, nil, fmt.Sprintf("; write %q to append instead", m.path[len(m.path)-1]+"+"))
	}
	return items, err
}

// newItems checks items that have nothing to merge with, and takes their directives out.
func (m *merger) newItems(patch []any, s *shape) ([]any, error) {
	items := make([]any, 0, len(patch))
	for i, item := range patch {
		directive := listDirective(item)
		if directive == "replace" || directive == "merge" {
			continue
		}
		m.enter(strconv.Itoa(i))
		if item != nil && deletes(item) {
			return nil, m.errorf("this list has no keys to find an item by: write the whole list, or use a JSON patch")
		}
		item, err := m.merge(nil, item, s.item())
		if err != nil {
			return nil, err
		}
		m.leave()
		items = append(items, item)
	}
	return items, nil
}

// appendTo adds the items that a list lacks. In a list with keys, an item whose
// key is there already is merged into the one that has it.
func (m *merger) appendTo(current, patch any, s *shape) ([]any, error) {
	items, isList := current.([]any)
	if !isList && current != nil || s != nil && s.form != list {
		return nil, m.errorf("only a list can be appended to")
	}
	more, ok := patch.([]any)
	if !ok {
		return nil, m.errorf("expected a list of the items to append, not %s", formOf(patch))
	}
	if s != nil && len(s.keys) > 0 {
		return m.mergeByKey(items, more, s)
	}
	more, err := m.newItems(more, s)
	merged, seen := append([]any{}, items...), fingerprints(items)
	for _, item := range more {
		key := fingerprint(item)
		if !seen[key] {
			seen[key], merged = true, append(merged, item)
		}
	}
	return merged, err
}

// keyedList is a list being merged by key. New items are kept at its end until
// [keyedList.result] puts them in their places.
type keyedList struct {
	shape *shape
	items []any
	// indexes find items by all their keys, or by as many as a patch gives.
	indexes map[string]*keyIndex
	// followers maps an item's index, or -1 for the front, to the new items after it.
	followers map[int][]int
}

type keyIndex struct {
	places  map[string][]int
	indexed int
}

// find returns the items that agree with item in the given keys.
func (l *keyedList) find(item any, keys []string) []int {
	name := strings.Join(keys, "\x00")
	if l.indexes[name] == nil {
		l.indexes[name] = &keyIndex{places: map[string][]int{}}
	}
	index := l.indexes[name]
	for ; index.indexed < len(l.items); index.indexed++ {
		key := keyOf(l.items[index.indexed], keys, l.shape.defaults)
		index.places[key] = append(index.places[key], index.indexed)
	}
	return slices.DeleteFunc(slices.Clone(index.places[keyOf(item, keys, l.shape.defaults)]), func(i int) bool {
		return l.items[i] == nil
	})
}

func (l *keyedList) result(original int) []any {
	ordered := make([]any, 0, len(l.items))
	for i := -1; i < original; i++ {
		for _, place := range append([]int{i}, l.followers[i]...) {
			if place >= 0 && l.items[place] != nil {
				ordered = append(ordered, l.items[place])
			}
		}
	}
	return ordered
}

func (m *merger) mergeByKey(current, patch []any, s *shape) ([]any, error) {
	l := keyedList{shape: s, items: slices.Clone(current), indexes: map[string]*keyIndex{}, followers: map[int][]int{}}
	anchor := len(current) - 1
	if m.inPatchOrder && !strings.HasSuffix(m.path[len(m.path)-1], "+") {
		anchor = -1
	}
	for i, item := range patch {
		if listDirective(item) == "merge" {
			continue
		}
		m.enter(strconv.Itoa(i))
		places, err := m.placesOf(&l, item)
		if err != nil {
			return nil, err
		}
		if len(places) == 0 {
			m.warnOfNearMiss(current, item.(map[string]any), s)
			places = []int{len(l.items)}
			l.items, l.followers[anchor] = append(l.items, nil), append(l.followers[anchor], len(l.items))
		}
		for _, place := range places {
			if place < len(current) {
				anchor = max(anchor, place)
			}
			if deletes(item) {
				l.items[place] = nil
			} else if l.items[place], err = m.merge(l.items[place], item, s.element); err != nil {
				return nil, err
			}
		}
		m.leave()
	}
	return l.result(len(current)), nil
}

// placesOf finds the items that a patch's item means. It may leave out a second
// key, such as a port's protocol, as long as that leaves no doubt.
func (m *merger) placesOf(l *keyedList, item any) ([]int, error) {
	fields, ok := item.(map[string]any)
	if !ok {
		return nil, m.errorf("expected a mapping, not %s", formOf(item))
	}
	keys := l.shape.keys
	given := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return fields[key] == nil })
	if !slices.ContainsFunc(given, func(key string) bool {
		return l.shape.defaults[key] == nil
	}) && len(given) < len(keys) {
		if _, err := m.mergeMap(nil, withoutKeys(fields, patchDirective), l.shape.element); err != nil {
			return nil, err // A misspelt key is better named as such.
		}
		return nil, m.errorf("the item needs its key: this list is merged by %s", strings.Join(keys, " and "))
	}
	places := l.find(item, keys)
	if len(places) > 0 || len(given) == len(keys) {
		return places, nil
	}
	places = l.find(item, given)
	if len(places) > 1 {
		return nil, m.errorf("%d items have this %s: give %s", len(places), strings.Join(given, " and "),
			strings.Join(keys, " and "))
	}
	return places, nil
}

func withoutKeys(fields map[string]any, keys ...string) map[string]any {
	rest := maps.Clone(fields)
	for _, key := range keys {
		delete(rest, key)
	}
	return rest
}

// warnOfNearMiss is given an item whose key the list lacks. To delete one, or
// to add a container with no image, suggests that the key is misspelt.
func (m *merger) warnOfNearMiss(current []any, item map[string]any, s *shape) {
	var message string
	switch {
	case deletes(item):
		message = "there is no item %q to delete%s"
	case s.element != nil && s.element.fields["image"] != nil && s.element.fields["env"] != nil && item["image"] == nil:
		message = "adds the container %q, which has no image%s"
	default:
		return
	}
	name := fmt.Sprint(item[s.keys[0]])
	m.warnf(message, name, spell.Hint(name, fieldValues(current[:min(len(current), 100)], s.keys[0])))
}

// fieldValues returns one field of each item that has it, as text.
func fieldValues(items []any, key string) []string {
	var values []string
	for _, item := range items {
		fields, _ := item.(map[string]any)
		if fields[key] != nil {
			values = append(values, fmt.Sprint(fields[key]))
		}
	}
	return values
}

// reorder puts items in the order of a $setElementOrder, and those that it omits last.
func reorder(items, order []any, s *shape) []any {
	var keys []string
	if s != nil && len(s.keys) > 0 {
		keys = s.keys[:1]
	}
	ranks := map[string]int{}
	for i, item := range order {
		ranks[keyOf(item, keys, nil)] = i - len(order)
	}
	return slices.SortedStableFunc(slices.Values(items), func(a, b any) int {
		return cmp.Compare(ranks[keyOf(a, keys, nil)], ranks[keyOf(b, keys, nil)])
	})
}

// warnOfDropped names the entries of a list that its replacement lacks.
func (m *merger) warnOfDropped(before, after []any, keys []string, mend string) {
	if len(before) == 0 || m.warn == nil {
		return
	}
	kept := map[string]bool{}
	for _, item := range after {
		kept[keyOf(item, keys, nil)] = true
	}
	var dropped []string
	for i, item := range before {
		if !kept[keyOf(item, keys, nil)] {
			dropped = append(dropped, entryName(item, i))
		}
	}
	const mostNamed = 5
	count := len(dropped)
	if count > mostNamed {
		dropped = append(dropped[:mostNamed], "...")
	}
	if count > 0 {
		m.warnf("replacing the list drops %d of its %d entries (%s)%s", count, len(before), strings.Join(dropped, ", "),
			mend)
	}
}

// entryName leaves out what follows "=" in an argument, which may be a password.
func entryName(item any, index int) string {
	switch item := item.(type) {
	case string:
		name, _, _ := strings.Cut(item, "=")
		return fmt.Sprintf("%.40q", name)
	case map[string]any:
		for _, key := range []string{"name", "key"} {
			if name, ok := item[key].(string); ok {
				return fmt.Sprintf("%.60q", name)
			}
		}
	}
	return fmt.Sprintf("item %d", index)
}
