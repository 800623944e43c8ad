package filter

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/reeve/reeve/internal/ansible/jinja"
	"github.com/reeve/reeve/internal/ansible/lists"
	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/value"
)

var dictFilters = []*jinja.Func{
	{
		Name: builtin + "combine", Params: "*terms, recursive=False, list_merge='replace', **others",
		KeepsText: true, Run: combine,
	},
	{Name: builtin + "dict2items", Params: "key_name='key', value_name='value'", KeepsText: true, Run: dictToItems},
	{Name: builtin + "items2dict", Params: "key_name='key', value_name='value'", KeepsText: true, Run: itemsToDict},
	{Name: builtin + "rekey_on_member", Params: "key, duplicates='error'", KeepsText: true, Run: rekeyOnMember},
	{
		Name: builtin + "extract", Params: "container, morekeys=None", TakesUndefined: true,
		KeepsText: true, Run: extract,
	},
	{Name: general + "dict_kv", Params: "key", KeepsText: true, Run: dictKV},
	{Name: general + "groupby_as_dict", Params: "attribute", KeepsText: true, Run: groupByAsDict},
	{
		Name: general + "lists_mergeby", Params: "*terms, recursive=False, list_merge='replace'",
		KeepsText: true, Run: listsMergeBy,
	},
}

// listMerges are the ways to merge an old list and a new one; _rp removes the old items that are in the new.
var listMerges = map[string]func(old, next []value.Value) []value.Value{
	"replace":    nil,
	"keep":       func(old, _ []value.Value) []value.Value { return old },
	"append":     func(old, next []value.Value) []value.Value { return slices.Concat(old, next) },
	"prepend":    func(old, next []value.Value) []value.Value { return slices.Concat(next, old) },
	"append_rp":  func(old, next []value.Value) []value.Value { return slices.Concat(without(old, next), next) },
	"prepend_rp": func(old, next []value.Value) []value.Value { return slices.Concat(next, without(old, next)) },
}

type merger struct {
	recursive bool
	lists     func(old, next []value.Value) []value.Value
}

func mergerOf(c *jinja.Call) (merger, error) {
	lists, ok := listMerges[c.Str("list_merge")]
	if !ok {
		return merger{}, fmt.Errorf("list_merge must be one of %v", slices.Sorted(maps.Keys(listMerges)))
	}
	return merger{c.Bool("recursive"), lists}, nil
}

func (m merger) dicts(old, next *value.Dict) *value.Dict {
	// Ansible does not merge equal dicts, so their lists are not doubled.
	if old.Len() == 0 || m.lists != nil && value.Equal(old, next) {
		return next
	}
	merged := old.Clone()
	for key, item := range next.All() {
		previous, _ := merged.Lookup(key)
		merged.Set(key, m.values(previous, item))
	}
	return merged
}

func (m merger) values(old, next value.Value) value.Value {
	switch old := old.(type) {
	case *value.Dict:
		if next, ok := next.(*value.Dict); ok && m.recursive {
			return m.dicts(old, next)
		}
	case *value.List:
		if next, ok := next.(*value.List); ok && m.lists != nil {
			return value.NewList(m.lists(old.Items, next.Items)...)
		}
	}
	return next
}

func combine(c *jinja.Call) (value.Value, error) {
	if c.Keywords.Len() > 0 {
		return nil, module.Failf("'recursive' and 'list_merge' are the only valid keyword arguments")
	}
	m, err := mergerOf(c)
	if err != nil {
		return nil, err
	}
	terms := lists.Flatten(append([]value.Value{c.Input}, c.Rest...), 1, true)
	if err := defined(value.Tuple(terms)); err != nil {
		return nil, err
	}
	if len(terms) == 1 {
		return terms[0], nil
	}
	merged := &value.Dict{}
	// The last is merged first, which matters to the list merges that remove items.
	for i, term := range slices.Backward(terms) {
		dict, err := asDict(term)
		if err != nil {
			return nil, module.Failf("failed to combine variables, expected dicts but got a '%s'", value.TypeName(term))
		}
		if i < len(terms)-1 {
			dict = m.dicts(dict, merged)
		}
		merged = dict
	}
	return merged, nil
}

func dictToItems(c *jinja.Call) (value.Value, error) {
	dict, err := asDict(c.Input)
	if err != nil {
		return nil, reworded(err, "dict2items requires a dictionary, got %s instead.", classOf(c.Input))
	}
	keyName, valueName := c.Arg("key_name"), c.Arg("value_name")
	if err := cmp.Or(value.CheckHashable(keyName), value.CheckHashable(valueName)); err != nil {
		return nil, err
	}
	items := make([]value.Value, dict.Len())
	for i, entry := range dict.Entries() {
		items[i] = value.DictOf(keyName, entry.Key, valueName, entry.Value)
	}
	return value.NewList(items...), nil
}

// member returns what a dict must hold under a key.
func member(item, key value.Value) (value.Value, error) {
	dict, err := asDict(item)
	if err := cmp.Or(err, value.CheckHashable(key)); err != nil {
		return nil, err
	}
	found, ok := dict.Lookup(key)
	if !ok {
		return nil, module.Failf("Key %s was not found", value.Str(key))
	}
	return found, nil
}

// keyOf is [member] for a value that will be a key itself.
func keyOf(item, key value.Value) (value.Value, error) {
	found, err := member(item, key)
	return found, cmp.Or(err, value.CheckHashable(found))
}

func itemsToDict(c *jinja.Call) (value.Value, error) {
	items, ok := lists.Sequence(c.Input)
	if !ok {
		return nil, reworded(defined(c.Input), "items2dict requires a list, got %s instead.", classOf(c.Input))
	}
	keyName, valueName := c.Arg("key_name"), c.Arg("value_name")
	dict := value.NewDict(len(items))
	for _, item := range items {
		if _, err := asDict(item); err != nil {
			return nil, reworded(err, "items2dict requires a list of dictionaries, got %s in it.", classOf(item))
		}
		key, keyErr := member(item, keyName)
		found, err := member(item, valueName)
		if keyErr != nil || err != nil {
			return nil, module.Failf("items2dict requires each dictionary in the list to contain the keys "+
				"'%s' and '%s'",
				value.Str(keyName), value.Str(valueName))
		}
		if err := value.CheckHashable(key); err != nil {
			return nil, err
		}
		dict.Set(key, found)
	}
	return dict, nil
}

func rekeyOnMember(c *jinja.Call) (value.Value, error) {
	duplicates := c.Str("duplicates")
	if duplicates != "error" && duplicates != "overwrite" {
		return nil, module.Failf("duplicates parameter to rekey_on_member has unknown value: %s", duplicates)
	}
	items, ok := lists.Sequence(c.Input)
	if dict, isDict := c.Input.(*value.Dict); isDict {
		for _, item := range dict.All() {
			items = append(items, item)
		}
	} else if !ok {
		return nil, reworded(defined(c.Input), "Type is not a valid list, set, or dict")
	}
	for _, item := range items {
		if _, err := asDict(item); err != nil {
			return nil, reworded(err, "List item is not a valid dict")
		}
	}
	return index(items, duplicates == "overwrite", func(item value.Value) (value.Value, error) {
		return member(item, c.Arg("key"))
	})
}

func groupByAsDict(c *jinja.Call) (value.Value, error) {
	return index(c.Items(), false, func(item value.Value) (value.Value, error) {
		return member(item, c.Arg("attribute"))
	})
}

func index(items []value.Value, overwrite bool, keyOf func(value.Value) (value.Value, error)) (value.Value, error) {
	dict := value.NewDict(len(items))
	for _, item := range items {
		key, err := keyOf(item)
		if err := cmp.Or(err, value.CheckHashable(key)); err != nil {
			return nil, err
		}
		if _, taken := dict.Lookup(key); taken && !overwrite {
			return nil, module.Failf("Key %s is not unique, cannot correctly turn into dict", value.Str(key))
		}
		dict.Set(key, item)
	}
	return dict, nil
}

func extract(c *jinja.Call) (value.Value, error) {
	keys := []value.Value{c.Input}
	if more, ok := c.Arg("morekeys").(*value.List); ok {
		keys = append(keys, more.Items...)
	} else if c.Arg("morekeys") != nil {
		keys = append(keys, c.Arg("morekeys"))
	}
	found := c.Arg("container")
	for _, key := range keys {
		var err error
		if found, err = c.Item(found, key); err != nil {
			return nil, err
		}
	}
	return found, nil
}

func dictKV(c *jinja.Call) (value.Value, error) {
	if err := value.CheckHashable(c.Arg("key")); err != nil {
		return nil, err
	}
	return value.DictOf(c.Arg("key"), c.Input), nil
}

func listsMergeBy(c *jinja.Call) (value.Value, error) {
	m, err := mergerOf(c)
	if err != nil {
		return nil, err
	}
	if len(c.Rest) == 0 {
		return nil, errors.New("the last argument must be the key to merge by")
	}
	by := c.Rest[len(c.Rest)-1]
	byKey := &value.Dict{}
	for _, item := range lists.Flatten(append([]value.Value{c.Input}, c.Rest[:len(c.Rest)-1]...), 2, false) {
		dict, err := asDict(item)
		if err != nil {
			return nil, err
		}
		if key, err := keyOf(dict, by); err == nil {
			previous, _ := byKey.Lookup(key)
			old, _ := previous.(*value.Dict)
			byKey.Set(key, m.dicts(old, dict))
		}
	}
	sorted, err := value.SortedEntries(byKey.Entries())
	merged := &value.List{}
	for _, entry := range sorted {
		merged.Items = append(merged.Items, entry.Value)
	}
	return merged, err
}
