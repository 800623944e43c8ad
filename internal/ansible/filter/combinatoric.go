package filter

import (
	"cmp"
	"errors"
	"slices"

	"github.com/reeve/reeve/internal/ansible/jinja"
	"github.com/reeve/reeve/internal/ansible/lists"
	"github.com/reeve/reeve/internal/ansible/value"
)

var combinatoricFilters = []*jinja.Func{
	{Name: builtin + "product", Params: "*others, repeat=1", KeepsText: true, Run: product},
	{Name: builtin + "permutations", Params: "r=None", KeepsText: true,
		Run: func(c *jinja.Call) (value.Value, error) { return choose(c, true) }},
	{Name: builtin + "combinations", Params: "r", KeepsText: true,
		Run: func(c *jinja.Call) (value.Value, error) { return choose(c, false) }},
}

func product(c *jinja.Call) (value.Value, error) {
	columns, err := operands(c)
	repeat := c.Int("repeat")
	if err := cmp.Or(err, value.CheckItems(value.Times(len(columns), repeat))); err != nil {
		return nil, err
	}
	if repeat < 0 {
		return nil, errors.New("repeat cannot be negative")
	}
	rows, err := lists.Product(slices.Repeat(columns, repeat))
	return value.NewList(rows...), err
}

// choose lists the ways to pick r of the input's items, in order or not.
func choose(c *jinja.Call, ordered bool) (value.Value, error) {
	items := c.Items()
	r := optionalInt(c, "r", len(items))
	if r < 0 {
		return nil, errors.New("r must be non-negative")
	}
	rows := &value.List{}
	if r > len(items) {
		return rows, nil
	}
	if err := lists.CheckCells(ways(len(items), r, ordered), r); err != nil {
		return nil, err
	}
	used := make([]bool, len(items))
	var extend func(row value.Tuple, from int)
	extend = func(row value.Tuple, from int) {
		if len(row) == r {
			rows.Items = append(rows.Items, slices.Clone(row))
			return
		}
		last := len(items) - (r - len(row))
		if ordered {
			from, last = 0, len(items)-1
		}
		for i := from; i <= last; i++ {
			if !used[i] {
				used[i] = true
				extend(append(row, items[i]), i+1)
				used[i] = false
			}
		}
	}
	extend(make(value.Tuple, 0, r), 0)
	return rows, nil
}

// ways counts the picks of r from n, or stops at some number past the limit on lists.
func ways(n, r int, ordered bool) int {
	if !ordered {
		r = min(r, n-r)
	}
	count := 1
	for i := 0; i < r && count <= value.MaxItems; i++ {
		count *= n - i
		if !ordered {
			count /= i + 1
		}
	}
	return count
}
