// Package lists holds the operations on lists that both filters and lookups offer.
package lists

import (
	"fmt"
	"slices"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/value"
)

// Flatten replaces the lists among items with their own items, to a depth of
// levels. The nulls that it can skip are None and the words None and null.
func Flatten(items []value.Value, levels int, skipNulls bool) []value.Value {
	return appendFlat(make([]value.Value, 0, len(items)), items, levels, skipNulls)
}

func appendFlat(flat, items []value.Value, levels int, skipNulls bool) []value.Value {
	for _, item := range items {
		word, _ := value.AsString(item)
		if skipNulls && (item == nil || word == "None" || word == "null") {
			continue
		}
		if inner, ok := Sequence(item); ok && levels > 0 {
			flat = appendFlat(flat, inner, levels-1, skipNulls)
		} else {
			flat = append(flat, item)
		}
	}
	return flat
}

// Subelements pairs each element with each item of the list that keys lead to in it.
func Subelements(elements, keys []value.Value, skipMissing bool) (pairs []value.Value, err error) {
	for _, element := range elements {
		list, err := listAt(element, keys, skipMissing)
		if err != nil {
			return nil, err
		}
		for _, item := range list {
			pairs = append(pairs, value.Tuple{element, item})
		}
		if err := value.CheckItems(len(pairs)); err != nil {
			return nil, err
		}
	}
	return pairs, nil
}

func listAt(found value.Value, keys []value.Value, skipMissing bool) ([]value.Value, error) {
	for _, key := range keys {
		switch typed := found.(type) {
		case *value.Undefined:
			return nil, typed
		case value.Mapping:
			dict, err := typed.Dict()
			if err != nil {
				return nil, err
			}
			found = dict
		}
		dict, isDict := found.(*value.Dict)
		if !isDict {
			return nil, module.Failf("the key %s should point to a dictionary", value.Str(key))
		}
		exists := false
		if value.Hashable(key) {
			found, exists = dict.Lookup(key)
		}
		switch {
		case !exists && skipMissing:
			return nil, nil
		case !exists:
			return nil, module.Failf("could not find %s key in iterated item", value.Repr(key))
		}
	}
	list, ok := found.(*value.List)
	if !ok {
		return nil, fmt.Errorf("the key %s should point to a list, got %s",
			value.Str(value.NewList(keys...)), value.TypeName(found))
	}
	return list.Items, nil
}

// Product is Python's itertools.product.
func Product(lists [][]value.Value) ([]value.Value, error) {
	count := 1
	for _, list := range lists {
		count = value.Times(count, len(list))
	}
	if err := CheckCells(count, len(lists)); err != nil {
		return nil, err
	}
	rows := make([]value.Value, count)
	for i := range rows {
		row, rest := make(value.Tuple, len(lists)), i
		for j, list := range slices.Backward(lists) {
			row[j], rest = list[rest%len(list)], rest/len(list)
		}
		rows[i] = row
	}
	return rows, nil
}

// ZipLongest is Python's itertools.zip_longest, of one list or more.
func ZipLongest(lists [][]value.Value, fill value.Value) ([]value.Value, error) {
	longest := 0
	for _, list := range lists {
		longest = max(longest, len(list))
	}
	if err := CheckCells(longest, len(lists)); err != nil {
		return nil, err
	}
	rows := make([]value.Value, longest)
	for i := range rows {
		row := make(value.Tuple, len(lists))
		for j, list := range lists {
			row[j] = fill
			if i < len(list) {
				row[j] = list[i]
			}
		}
		rows[i] = row
	}
	return rows, nil
}

// CheckCells refuses a list of rows that would be too large.
func CheckCells(rows, columns int) error {
	if value.Times(rows, columns) > value.MaxNodes {
		return &value.LimitError{What: "the number of values in a list", Limit: value.MaxNodes}
	}
	return value.CheckItems(rows)
}

// Sequence returns the items of a list, tuple, range or the like, but not of a str or dict.
func Sequence(v value.Value) ([]value.Value, bool) {
	if collection, ok := v.(value.Collection); ok {
		return collection.Elements(), true
	}
	return value.Items(v)
}
