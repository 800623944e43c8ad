package jinja

import (
	"errors"
	"fmt"
	"slices"

	"github.com/reeve/reeve/internal/ansible/value"
)

func isMutator(name string) bool {
	switch name {
	case "append", "extend", "insert", "pop", "remove", "clear", "sort", "reverse", "update", "setdefault", "popitem",
		"add", "discard", "difference_update", "intersection_update", "symmetric_difference_update", "__setitem__",
		"__delitem__":
		return true
	}
	return false
}

// mutator declares a method that changes its receiver.
func mutator[T any](name, params string, change func(*Call, T) (value.Value, error)) *Func {
	return passing(name, params, func(c *Call) (value.Value, error) {
		if !c.run.copying {
			return nil, errors.New("a method that changes a value must be called by its name")
		}
		return change(c, c.Input.(T))
	}).tolerant()
}

// storable returns v once it is known that putting it in the receiver makes no cycle.
func (c *Call) storable(v value.Value) value.Value {
	v, err := c.run.solid(v)
	c.fail(err)
	survey, err := c.run.inspect(v)
	c.fail(err)
	if c.err == nil && holds(v, c.Input) {
		c.fail(errors.New("a list or dict cannot be put inside itself"))
	}
	if c.err != nil {
		return nil
	}
	switch v.(type) {
	case *value.List, *value.Dict, value.Tuple, *value.View:
		c.run.grown = true
	}
	c.fail(c.run.charge(survey.Bytes / 32))
	return v
}

// holds reports whether v is the list or dict, or has it anywhere inside.
func holds(v, container value.Value) bool {
	switch v := v.(type) {
	case *value.View:
		return holds(v.Of, container)
	case *value.Dict:
		return v == container || slices.ContainsFunc(v.Entries(), func(e value.Entry) bool {
			return holds(e.Value, container)
		})
	case *value.List:
		if v == container {
			return true
		}
	}
	items, _ := value.Items(v)
	return slices.ContainsFunc(items, func(item value.Value) bool { return holds(item, container) })
}

func indexOf(items []value.Value, wanted value.Value) (int, error) {
	i := slices.IndexFunc(items, func(item value.Value) bool { return value.Equal(item, wanted) })
	if i < 0 {
		return 0, errors.New("the value is not in the list")
	}
	return i, nil
}

func commonMethods() []*Func {
	return []*Func{
		define("__len__", "", lengthOf),
		define("__contains__", "item", func(c *Call) (value.Value, error) {
			return value.Contains(c.Input, c.Arg("item"))
		}),
		passing("__getitem__", "key", func(c *Call) (value.Value, error) {
			v, found, err := c.run.pythonItem(c.Input, c.Arg("key"))
			if err == nil && !found {
				err = errors.New(missing(c.Input, c.Arg("key")).Message)
			}
			return v, err
		}),
	}
}

func sequenceReaders() []*Func {
	return append(commonMethods(),
		define("count", "value", func(c *Call) (value.Value, error) {
			var count int64
			for _, item := range c.Items() {
				if value.Equal(item, c.Arg("value")) {
					count++
				}
			}
			return count, nil
		}),
		define("index", "value, start=None, stop=None", func(c *Call) (value.Value, error) {
			items := c.Items()
			s, err := strideOf([3]value.Value{c.Arg("start"), c.Arg("stop")}, len(items))
			c.fail(err)
			i, err := indexOf(items[s.start:s.start+s.count], c.Arg("value"))
			return int64(s.start + i), err
		}),
	)
}

// position returns the argument as an index into the list.
func (c *Call) position(name string, list *value.List) (int, error) {
	i := c.Int(name)
	if i < 0 {
		i += len(list.Items)
	}
	if i < 0 || i >= len(list.Items) {
		return 0, value.Crash(errors.New("list index out of range"))
	}
	return i, nil
}

func listPop(c *Call, list *value.List) (value.Value, error) {
	i, err := c.position("index", list)
	if err != nil {
		return nil, err
	}
	item := list.Items[i]
	list.Items = slices.Delete(list.Items, i, i+1)
	return item, c.run.charge((len(list.Items) - i) / 32)
}

func listMutators() []*Func {
	return []*Func{
		passing("copy", "", func(c *Call) (value.Value, error) {
			return value.NewList(slices.Clone(c.Items())...), nil
		}),
		mutator("append", "item", func(c *Call, list *value.List) (value.Value, error) {
			list.Items = append(list.Items, c.storable(c.Arg("item")))
			return nil, value.CheckItems(len(list.Items))
		}).constantTime(),
		mutator("extend", "items", func(c *Call, list *value.List) (value.Value, error) {
			for _, item := range c.List("items") {
				list.Items = append(list.Items, c.storable(item))
			}
			c.fail(c.run.charge(weight(c.Arg("items"))))
			return nil, value.CheckItems(len(list.Items))
		}).constantTime(),
		mutator("insert", "index, item", func(c *Call, list *value.List) (value.Value, error) {
			before, err := strideOf([3]value.Value{nil, int64(c.Int("index"))}, len(list.Items))
			list.Items = slices.Insert(list.Items, before.count, c.storable(c.Arg("item")))
			return nil, err
		}),
		mutator("pop", "index=-1", listPop).constantTime(),
		mutator("__delitem__", "index", func(c *Call, list *value.List) (value.Value, error) {
			_, err := listPop(c, list)
			return nil, err
		}),
		mutator("__setitem__", "index, item", func(c *Call, list *value.List) (value.Value, error) {
			i, err := c.position("index", list)
			if err == nil {
				list.Items[i] = c.storable(c.Arg("item"))
			}
			return nil, err
		}).constantTime(),
		mutator("remove", "value", func(c *Call, list *value.List) (value.Value, error) {
			i, err := indexOf(list.Items, c.Arg("value"))
			if err == nil {
				list.Items = slices.Delete(list.Items, i, i+1)
			}
			return nil, err
		}),
		mutator("clear", "", func(_ *Call, list *value.List) (value.Value, error) {
			list.Items = nil
			return nil,
				nil
		}),
		mutator("reverse", "", func(_ *Call, list *value.List) (value.Value,
			error) {
			slices.Reverse(list.Items)
			return nil, nil
		}),
		mutator("sort", "*, key=None, reverse=False", sortList),
	}
}

// sortList takes as its key what a template can call: a macro, a function, or a method such as a dict's get.
func sortList(c *Call, list *value.List) (_ value.Value, err error) {
	if c.Arg("key") == nil {
		return nil, value.Sort(list.Items, nil, c.Bool("reverse"))
	}
	items := slices.Clone(list.Items)
	keys := make([]value.Value, len(items))
	for i, item := range items {
		if keys[i], err = c.run.apply(c.Arg("key"), item); err != nil {
			return nil, err
		}
	}
	if !slices.EqualFunc(items, list.Items, value.Equal) {
		return nil, errors.New("list modified during sort")
	}
	return nil, value.Sort(list.Items, keys, c.Bool("reverse"))
}

func dictReaders() []*Func {
	funcs := append(commonMethods(),
		passing("get", "key, default=None", func(c *Call) (value.Value, error) {
			c.fail(value.CheckHashable(c.Arg("key")))
			if v, found, err := c.run.pythonItem(c.Input, c.Arg("key")); found || err != nil {
				return v, err
			}
			return c.Arg("default"), nil
		}).tolerant().constantTime(),
		passing("copy", "", func(c *Call) (value.Value, error) { return c.Input.(*value.Dict).Clone(), nil }),
		passing("fromkeys", "keys, value=None", func(c *Call) (value.Value, error) {
			var pairs []value.Value
			for _, key := range c.List("keys") {
				pairs = append(pairs, key, c.Arg("value"))
			}
			_, err := c.run.inspect(value.Tuple(pairs))
			c.fail(err)
			return makeDict(pairs)
		}),
	)
	for _, part := range []value.ViewPart{value.ViewKeys, value.ViewValues, value.ViewItems} {
		funcs = append(funcs, passing(string(part), "", func(c *Call) (value.Value, error) {
			return &value.View{Of: c.Input.(*value.Dict), Part: part}, nil
		}).constantTime())
	}
	return funcs
}

// entries returns what dict() and update() are given: a dict or pairs, and then keywords.
func (c *Call) entries() (entries []value.Entry) {
	if len(c.Rest) > 1 {
		c.fail(fmt.Errorf("expected at most 1 argument, got %d", len(c.Rest)))
	}
	for _, source := range c.Rest {
		source, err := c.run.solid(source)
		c.fail(err)
		if dict, ok := source.(*value.Dict); ok {
			entries = append(entries, dict.Entries()...)
			continue
		}
		for _, item := range c.iterate(source) {
			pair := c.iterate(item)
			if len(pair) != 2 {
				c.fail(fmt.Errorf("an element of the sequence has length %d; 2 is required", len(pair)))
				continue
			}
			c.fail(value.CheckHashable(pair[0]))
			if c.err == nil {
				entries = append(entries, value.Entry{Key: pair[0], Value: pair[1]})
			}
		}
	}
	c.fail(c.run.charge(len(entries)))
	return append(entries, c.Keywords.Entries()...)
}

func (c *Call) put(dict *value.Dict, key, v value.Value) {
	c.fail(value.CheckHashable(key))
	v = c.storable(v)
	if c.err == nil {
		dict.Set(key, v)
	}
}

func dictPop(c *Call, dict *value.Dict, optional bool) (value.Value, error) {
	key := c.Arg("key")
	if err := value.CheckHashable(key); err != nil {
		return nil, err
	}
	if v, found := dict.Delete(key); found {
		return v, c.run.charge(dict.Len() / 4)
	}
	if optional {
		return c.Arg("default"), nil
	}
	return nil, value.Crash(fmt.Errorf("there is no key %s", value.Repr(key)))
}

func dictMutators() []*Func {
	return []*Func{
		mutator("update", "*other, **entries", func(c *Call, dict *value.Dict) (value.Value, error) {
			for _, entry := range c.entries() {
				c.put(dict, entry.Key, entry.Value)
			}
			return nil, nil
		}).constantTime(),
		mutator("__setitem__", "key, value", func(c *Call, dict *value.Dict) (value.Value, error) {
			c.put(dict, c.Arg("key"), c.Arg("value"))
			return nil, nil
		}).constantTime(),
		mutator("setdefault", "key, default=None", func(c *Call, dict *value.Dict) (value.Value, error) {
			v, found, err := c.run.pythonItem(dict, c.Arg("key"))
			if !found {
				v = c.Arg("default")
				c.put(dict, c.Arg("key"), v)
			}
			return v, err
		}).constantTime(),
		mutator("pop", "key, default=None", func(c *Call, dict *value.Dict) (value.Value, error) {
			return dictPop(c, dict, c.Given("default"))
		}).constantTime(),
		mutator("__delitem__", "key", func(c *Call, dict *value.Dict) (value.Value, error) {
			_, err := dictPop(c, dict, false)
			return nil, err
		}).constantTime(),
		mutator("popitem", "", func(_ *Call, dict *value.Dict) (value.Value, error) {
			if dict.Len() == 0 {
				return nil, value.Crash(errors.New("the dict is empty"))
			}
			last := dict.Entries()[dict.Len()-1]
			dict.Delete(last.Key)
			return value.Tuple{last.Key, last.Value}, nil
		}).constantTime(),
		mutator("clear", "", func(_ *Call, dict *value.Dict) (value.Value, error) {
			*dict = value.Dict{}
			return nil,
				nil
		}),
	}
}

func (c *Call) set(v value.Value) *value.Set {
	set, err := value.SetOf(v)
	c.fail(err)
	if err != nil {
		return &value.Set{}
	}
	return set
}

func setFuncs() []*Func {
	combine := func(name string, with func(a, b *value.Set) *value.Set) *Func {
		return passing(name, "*others", func(c *Call) (value.Value, error) {
			result := c.set(c.Input)
			for _, other := range c.Rest {
				result = with(result, c.set(other))
			}
			return result, nil
		})
	}
	update := func(name string, with func(a, b *value.Set) *value.Set) *Func {
		return mutator(name, "*others", func(c *Call, set *value.Set) (value.Value, error) {
			for _, other := range c.Rest {
				*set = *with(set, c.set(other))
			}
			return nil, nil
		})
	}
	relate := func(name string, holds func(a, b *value.Set) bool) *Func {
		return define(name, "other", func(c *Call) (value.Value, error) {
			return holds(c.set(c.Input), c.set(c.Arg("other"))), nil
		})
	}
	discard := func(set *value.Set, item value.Value) {
		if unwanted, err := value.NewSet([]value.Value{item}); err == nil {
			*set = *set.Difference(unwanted)
		}
	}
	return []*Func{
		combine("copy", (*value.Set).Union), combine("union", (*value.Set).Union),
		combine("intersection", (*value.Set).Intersection), combine("difference", (*value.Set).Difference),
		combine("symmetric_difference", (*value.Set).SymmetricDifference),
		relate("issubset", (*value.Set).SubsetOf),
		relate("issuperset", func(a, b *value.Set) bool { return b.SubsetOf(a) }),
		relate("isdisjoint", func(a, b *value.Set) bool { return a.Intersection(b).Len() == 0 }),
		mutator("add", "item", func(c *Call, set *value.Set) (value.Value, error) {
			return nil, set.Add(c.Arg("item"))
		}).constantTime(),
		update("update", (*value.Set).Union), update("intersection_update", (*value.Set).Intersection),
		update("difference_update", (*value.Set).Difference),
		mutator("symmetric_difference_update", "other", func(c *Call, set *value.Set) (value.Value, error) {
			*set = *set.SymmetricDifference(c.set(c.Arg("other")))
			return nil, nil
		}),
		mutator("discard", "item", func(c *Call, set *value.Set) (value.Value,
			error) {
			discard(set, c.Arg("item"))
			return nil, nil
		}),
		mutator("remove", "item", func(c *Call, set *value.Set) (value.Value, error) {
			if !set.Has(c.Arg("item")) {
				return nil, value.Crash(errors.New("the value is not in the set"))
			}
			discard(set, c.Arg("item"))
			return nil, nil
		}),
		mutator("pop", "", func(_ *Call, set *value.Set) (value.Value, error) {
			if set.Len() == 0 {
				return nil, value.Crash(errors.New("the set is empty"))
			}
			first := set.Elements()[0]
			discard(set, first)
			return first, nil
		}),
		mutator("clear", "", func(_ *Call, set *value.Set) (value.Value, error) {
			*set = value.Set{}
			return nil,
				nil
		}),
	}
}
