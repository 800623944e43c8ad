package filter

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/jinja"
	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/value"
)

var listFilters = []*jinja.Func{
	{Name: builtin + "flatten", Params: "levels=None, skip_nulls=True", KeepsText: true, Run: flatten},
	{Name: builtin + "subelements", Params: "subelements, skip_missing=False", KeepsText: true, Run: subelements},
	{Name: builtin + "zip", Params: "*others, strict=False", KeepsText: true, Run: zip},
	{Name: builtin + "zip_longest", Params: "*others, fillvalue=None", KeepsText: true, Run: zipLongest},
}

func flatten(c *jinja.Call) (value.Value, error) {
	levels := value.MaxDepth
	if c.Arg("levels") != nil {
		n, err := module.Convert(c.Arg("levels"), module.Int)
		if err != nil {
			return nil, err
		}
		count, _ := value.AsInt(n)
		levels = int(count)
	}
	if _, err := value.Inspect(c.Input); err != nil {
		return nil, err
	}
	return value.NewList(Flatten(c.Items(), levels, c.Bool("skip_nulls"))...), nil
}

// Flatten replaces the lists among items with their own items, to a depth of
// levels. The nulls that it can skip are None and the words None and null.
func Flatten(items []value.Value, levels int, skipNulls bool) []value.Value {
	return appendFlat(make([]value.Value, 0, len(items)), items, levels, skipNulls)
}

func appendFlat(flat, items []value.Value, levels int, skipNulls bool) []value.Value {
	for _, item := range items {
		if word, _ := value.AsString(item); skipNulls && (item == nil || word == "None" || word == "null") {
			continue
		}
		if inner, ok := sequence(item); ok && levels > 0 {
			flat = appendFlat(flat, inner, levels-1, skipNulls)
		} else {
			flat = append(flat, item)
		}
	}
	return flat
}

func subelements(c *jinja.Call) (value.Value, error) {
	elements, ok := value.Items(c.Input)
	if dict, isDict := c.Input.(*value.Dict); isDict {
		for _, element := range dict.All() {
			elements = append(elements, element)
		}
	} else if !ok {
		return nil, wrongType(c.Input, "a list of dicts or a nested dict")
	}
	keys, ok := value.Items(c.Arg("subelements"))
	if !ok {
		keys = value.Strings(strings.Split(c.Str("subelements"), ".")).Items
	}
	pairs, err := Subelements(elements, keys, c.Bool("skip_missing"))
	return value.NewList(pairs...), err
}

// Subelements pairs each element with each item of the list that keys lead to in it.
func Subelements(elements, keys []value.Value, skipMissing bool) (pairs []value.Value, err error) {
	for _, element := range elements {
		found := element
		for _, key := range keys {
			_, isDict := found.(*value.Dict)
			if found, err = member(found, key); err != nil && isDict && skipMissing {
				found = &value.List{}
				break
			} else if err != nil {
				return nil, err
			}
		}
		list, ok := found.(*value.List)
		if !ok {
			return nil, fmt.Errorf("the key %s should point to a list, got %s", value.Str(value.NewList(keys...)), value.TypeName(found))
		}
		for _, item := range list.Items {
			pairs = append(pairs, value.Tuple{element, item})
		}
		if err := value.CheckItems(len(pairs)); err != nil {
			return nil, err
		}
	}
	return pairs, nil
}

// operands returns the items of the input and of each further argument.
func operands(c *jinja.Call) ([][]value.Value, error) {
	lists := [][]value.Value{c.Items()}
	for _, other := range c.Rest {
		items, err := value.ToList(other)
		if err != nil {
			return nil, err
		}
		lists = append(lists, items)
	}
	return lists, nil
}

func byLength(a, b []value.Value) int { return len(a) - len(b) }

func zip(c *jinja.Call) (value.Value, error) {
	lists, err := operands(c)
	if err != nil {
		return nil, err
	}
	shortest := len(slices.MinFunc(lists, byLength))
	if c.Bool("strict") && shortest != len(slices.MaxFunc(lists, byLength)) {
		return nil, errors.New("the arguments differ in length")
	}
	for i := range lists {
		lists[i] = lists[i][:shortest]
	}
	rows, err := ZipLongest(lists, nil)
	return value.NewList(rows...), err
}

func zipLongest(c *jinja.Call) (value.Value, error) {
	lists, err := operands(c)
	if err != nil {
		return nil, err
	}
	rows, err := ZipLongest(lists, c.Arg("fillvalue"))
	return value.NewList(rows...), err
}

// ZipLongest is Python's itertools.zip_longest, of one list or more.
func ZipLongest(lists [][]value.Value, fill value.Value) ([]value.Value, error) {
	longest := len(slices.MaxFunc(lists, byLength))
	if err := checkCells(longest, len(lists)); err != nil {
		return nil, err
	}
	rows := make([]value.Value, longest)
	for i := range rows {
		row := make(value.Tuple, len(lists))
		for j, list := range lists {
			if row[j] = fill; i < len(list) {
				row[j] = list[i]
			}
		}
		rows[i] = row
	}
	return rows, nil
}

// checkCells refuses a list of rows that would be too large.
func checkCells(rows, columns int) error {
	if value.Times(rows, columns) > value.MaxNodes {
		return &value.LimitError{What: "the number of values in a list", Limit: value.MaxNodes}
	}
	return value.CheckItems(rows)
}
