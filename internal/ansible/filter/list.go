package filter

import (
	"errors"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/jinja"
	"github.com/reeve/reeve/internal/ansible/lists"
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
	return value.NewList(lists.Flatten(c.Items(), levels, c.Bool("skip_nulls"))...), nil
}

func subelements(c *jinja.Call) (value.Value, error) {
	elements, ok := value.Items(c.Input)
	if dict, isDict := c.Input.(*value.Dict); isDict {
		for _, element := range dict.All() {
			elements = append(elements, element)
		}
	} else if !ok {
		return nil, reworded(defined(c.Input), "obj must be a list of dicts or a nested dict")
	}
	keys, ok := value.Items(c.Arg("subelements"))
	if !ok {
		path, err := asStr(c.Arg("subelements"))
		if err != nil {
			return nil, reworded(err, "subelements must be a list or a string")
		}
		keys = value.Strings(strings.Split(path, ".")).Items
	}
	pairs, err := lists.Subelements(elements, keys, c.Bool("skip_missing"))
	return value.NewList(pairs...), err
}

// operands returns the items of the input and of each further argument.
func operands(c *jinja.Call) ([][]value.Value, error) {
	columns := [][]value.Value{c.Items()}
	for _, other := range c.Rest {
		items, err := value.ToList(other)
		if err != nil {
			return nil, err
		}
		columns = append(columns, items)
	}
	return columns, nil
}

func byLength(a, b []value.Value) int { return len(a) - len(b) }

func zip(c *jinja.Call) (value.Value, error) {
	columns, err := operands(c)
	if err != nil {
		return nil, err
	}
	shortest := len(slices.MinFunc(columns, byLength))
	if c.Bool("strict") && shortest != len(slices.MaxFunc(columns, byLength)) {
		return nil, errors.New("the arguments differ in length")
	}
	for i := range columns {
		columns[i] = columns[i][:shortest]
	}
	rows, err := lists.ZipLongest(columns, nil)
	return value.NewList(rows...), err
}

func zipLongest(c *jinja.Call) (value.Value, error) {
	columns, err := operands(c)
	if err != nil {
		return nil, err
	}
	rows, err := lists.ZipLongest(columns, c.Arg("fillvalue"))
	return value.NewList(rows...), err
}
