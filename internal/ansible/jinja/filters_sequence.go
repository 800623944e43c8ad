package jinja

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/value"
)

func sequenceFilters() []*Func {
	const keyed = "case_sensitive=False, attribute=None"
	return []*Func{
		define("length", "", lengthOf).also("count").constantTime(),
		passing("list", "", func(c *Call) (value.Value, error) {
			return value.NewList(slices.Clone(c.Items())...), nil
		}),
		passing("first", "", picker("first", func(int) int { return 0 })).constantTime(),
		passing("last", "", picker("last", func(n int) int { return n - 1 })).constantTime(),
		passing("random", "", picker("random", rand.IntN)),
		passing("reverse", "", reverse),
		passing("items", "", items).tolerant(),
		passing("join", "d='', attribute=None", func(c *Call) (value.Value, error) {
			return join(c.pluck(c.Items(), c.Arg("attribute"), nil), c.Arg("d"))
		}),
		passing("sum", "attribute=None, start=0", sum),
		passing("min", keyed, extreme(-1)),
		passing("max", keyed, extreme(1)),
		passing("unique", keyed, unique),
		passing("sort", "reverse=False, "+keyed, sortItems),
		passing("dictsort", "case_sensitive=False, by='key', reverse=False", sortDict),
		passing("groupby", "attribute, default=None, case_sensitive=False", groupBy),
		passing("batch", "linecount, fill_with=None", batch),
		passing("slice", "slices, fill_with=None", columns),
		passing("map", "*args, **kwargs", mapItems).tolerant(),
		passing("select", "*args, **kwargs", selector(false, true)).tolerant(),
		passing("reject", "*args, **kwargs", selector(false, false)).tolerant(),
		passing("selectattr", "*args, **kwargs", selector(true, true)).tolerant(),
		passing("rejectattr", "*args, **kwargs", selector(true, false)).tolerant(),
	}
}

func lengthOf(c *Call) (value.Value, error) {
	n, err := value.Len(c.Input)
	if _, isText := value.AsString(c.Input); isText {
		err = c.run.charge(weight(c.Input))
	}
	return int64(n), err
}

func picker(which string, choose func(length int) int) runner {
	return func(c *Call) (value.Value, error) {
		if _, stored := value.Items(c.Input); !stored {
			c.fail(c.run.read(c.Input))
		}
		items := c.Items()
		if len(items) > 0 {
			return items[choose(len(items))], nil
		}
		return &value.Undefined{Message: "No " + which + " item, sequence was empty."}, nil
	}
}

func reverse(c *Call) (value.Value, error) {
	if text, ok := value.AsString(c.Input); ok {
		return value.Derive(reversed(text), c.Input), nil
	}
	items := slices.Clone(c.Items())
	slices.Reverse(items)
	return value.NewList(items...), nil
}

func (c *Call) pairs() []value.Value {
	input, err := c.run.solid(c.Input)
	c.fail(err)
	dict, ok := input.(*value.Dict)
	if !ok {
		c.fail(fmt.Errorf("the input must be a mapping, not %s", value.TypeName(input)))
	}
	return (&value.View{Of: dict, Part: value.ViewItems}).Elements()
}

func items(c *Call) (value.Value, error) {
	if isUndefined(c.Input) {
		return value.NewList(), nil
	}
	return value.NewList(c.pairs()...), nil
}

// pluck returns each item's attribute, which is a dotted path or an index. If
// that is None it returns items itself.
func (c *Call) pluck(items []value.Value, attribute, fallback value.Value) []value.Value {
	if attribute == nil {
		return items
	}
	path := []value.Value{attribute}
	if dotted, ok := value.AsString(attribute); ok {
		path = path[:0]
		for step := range strings.SplitSeq(dotted, ".") {
			path = append(path, keyOf(step))
		}
	}
	plucked := make([]value.Value, len(items))
	for i, item := range items {
		for _, key := range path {
			var err error
			if item, err = c.run.item(item, key); fallback != nil && isUndefined(item) {
				item = fallback
			}
			c.fail(err)
		}
		plucked[i] = item
	}
	return plucked
}

// folded returns keys with strings in lower case, unless the call is case sensitive.
func (c *Call) folded(keys []value.Value) []value.Value {
	keys = slices.Clone(keys)
	if c.Bool("case_sensitive") {
		return keys
	}
	for i, key := range keys {
		if text, ok := value.AsString(key); ok {
			keys[i] = lower(text)
		}
	}
	return keys
}

func sum(c *Call) (value.Value, error) {
	total := c.Arg("start")
	if _, isText := value.AsString(total); isText {
		return nil, errors.New("can't sum strings: use join instead")
	}
	// Python adds floats with Neumaier's compensation for rounding.
	lost := 0.0
	for _, item := range c.pluck(c.Items(), c.Arg("attribute"), nil) {
		next, err := value.Operate(value.Add, total, item)
		c.fail(err)
		if c.err != nil {
			return nil, c.err
		}
		if a, ok := total.(float64); ok {
			if b, ok := item.(float64); ok {
				lost += roundingError(a, b)
			}
		}
		total = next
		c.fail(c.run.charge(weight(total) / 8))
	}
	if f, ok := total.(float64); ok && !value.IsNaN(lost) && lost != 0 {
		return f + lost, nil
	}
	return total, nil
}

func roundingError(a, b float64) float64 {
	if max(a, -a) < max(b, -b) {
		a, b = b, a
	}
	return a - (a + b) + b
}

func extreme(sign int) runner {
	return func(c *Call) (value.Value, error) {
		items := c.Items()
		if len(items) == 0 {
			return &value.Undefined{Message: "No aggregated item, sequence was empty."}, nil
		}
		keys, best := c.folded(c.pluck(items, c.Arg("attribute"), nil)), 0
		for i := 1; i < len(keys); i++ {
			order, err := value.Compare(keys[i], keys[best])
			c.fail(err)
			if order == sign {
				best = i
			}
		}
		return items[best], nil
	}
}

func unique(c *Call) (value.Value, error) {
	items, seen, kept := c.Items(), &value.Set{}, value.NewList()
	for i, key := range c.folded(c.pluck(items, c.Arg("attribute"), nil)) {
		if !seen.Has(key) {
			c.fail(seen.Add(key))
			kept.Items = append(kept.Items, items[i])
		}
	}
	return kept, nil
}

func sortItems(c *Call) (value.Value, error) {
	items := slices.Clone(c.Items())
	attributes := []value.Value{c.Arg("attribute")}
	if several, ok := value.AsString(attributes[0]); ok {
		attributes = value.Strings(strings.Split(several, ",")).Items
	}
	keys := make([]value.Value, len(items))
	for _, attribute := range attributes {
		for i, key := range c.folded(c.pluck(items, attribute, nil)) {
			if len(items) > 1 && len(attributes) == 1 {
				c.fail(strictlyUndefined(key))
			}
			earlier, _ := keys[i].(value.Tuple)
			keys[i] = append(earlier, key)
		}
	}
	return value.NewList(items...), value.Sort(items, keys, c.Bool("reverse"))
}

func sortDict(c *Call) (value.Value, error) {
	by := slices.Index([]string{"key", "value"}, c.Str("by"))
	if by < 0 {
		return nil, errors.New(`you can only sort by either "key" or "value"`)
	}
	pairs := c.pairs()
	return value.NewList(pairs...), value.Sort(pairs, c.folded(c.pluck(pairs, int64(by), nil)), c.Bool("reverse"))
}

func groupBy(c *Call) (value.Value, error) {
	items := slices.Clone(c.Items())
	groupers := func() []value.Value { return c.pluck(items, c.Arg("attribute"), c.Arg("default")) }
	c.fail(value.Sort(items, c.folded(groupers()), false))
	names, groups := groupers(), value.NewList()
	keys := c.folded(names)
	var members *value.List
	for i, item := range items {
		if i == 0 || !value.Equal(keys[i], keys[i-1]) {
			members = value.NewList()
			groups.Items = append(groups.Items, value.Tuple{names[i], members})
		}
		members.Items = append(members.Items, item)
	}
	return groups, nil
}

func batch(c *Call) (value.Value, error) {
	items, size, fill := c.Items(), c.Int("linecount"), c.Arg("fill_with")
	if size <= 0 {
		return nil, errors.New("linecount must be more than 0")
	}
	rows := value.NewList()
	for row := range slices.Chunk(items, size) {
		row = slices.Clone(row)
		if fill != nil {
			padding, err := value.Operate(value.Multiply, value.Tuple{fill}, int64(size-len(row)))
			if err != nil {
				return nil, err
			}
			row = append(row, padding.(value.Tuple)...)
		}
		rows.Items = append(rows.Items, value.NewList(row...))
	}
	return rows, nil
}

func columns(c *Call) (value.Value, error) {
	items, count, fill := c.Items(), c.Int("slices"), c.Arg("fill_with")
	if count == 0 {
		return nil, errors.New("slices must not be 0")
	}
	if err := value.CheckItems(count); err != nil {
		return nil, err
	}
	result, size, longer := value.NewList(), len(items)/count, len(items)%count
	for i := range count {
		taken := size
		if i < longer {
			taken++
		}
		column := value.NewList(slices.Clone(items[:taken])...)
		items = items[taken:]
		if fill != nil && i >= longer {
			column.Items = append(column.Items, fill)
		}
		result.Items = append(result.Items, column)
	}
	_, err := c.run.inspect(result)
	return result, err
}

// optionalItems is the input of map, select and their kin, for which anything false is empty.
func (c *Call) optionalItems() []value.Value {
	if !c.Truth(c.Input) {
		return nil
	}
	return c.Items()
}

func mapItems(c *Call) (value.Value, error) {
	items := c.optionalItems()
	if len(items) == 0 {
		return value.NewList(), nil
	}
	if len(c.Rest) == 0 {
		return mapAttribute(c, items)
	}
	fn, err := c.run.find(KindFilter, value.Str(c.Rest[0]))
	mapped := make([]value.Value, len(items))
	for i := 0; i < len(items) && err == nil; i++ {
		mapped[i], err = c.run.invoke(fn, items[i], c.Rest[1:], c.Keywords.Entries())
		if !fn.builtin {
			mapped[i] = c.run.own(mapped[i])
		}
	}
	return value.NewList(mapped...), err
}

func mapAttribute(c *Call, items []value.Value) (value.Value, error) {
	attribute, found := c.Keywords.Get("attribute")
	if !found {
		return nil, errors.New("needs a filter's name or an attribute")
	}
	for key := range c.Keywords.All() {
		name := value.Str(key)
		if name != "attribute" && name != "default" {
			return nil, fmt.Errorf("got an unexpected keyword argument '%s'", name)
		}
	}
	fallback, _ := c.Keywords.Get("default")
	return value.NewList(c.pluck(slices.Clone(items), attribute, fallback)...), nil
}

func selector(byAttribute, wanted bool) runner {
	return func(c *Call) (value.Value, error) {
		items, args, kept := c.optionalItems(), c.Rest, value.NewList()
		if len(items) == 0 {
			return kept, nil
		}
		subjects := items
		if byAttribute {
			if len(args) == 0 {
				return nil, errors.New("the attribute's name is missing")
			}
			subjects, args = c.pluck(items, args[0], nil), args[1:]
		}
		var test *Func
		var err error
		if len(args) > 0 {
			test, err = c.run.find(KindTest, value.Str(args[0]))
		}
		for i := 0; i < len(items) && err == nil; i++ {
			verdict := subjects[i]
			if test != nil {
				verdict, err = c.run.invoke(test, verdict, args[1:], c.Keywords.Entries())
			}
			if c.Truth(verdict) == wanted {
				kept.Items = append(kept.Items, items[i])
			}
		}
		return kept, err
	}
}
