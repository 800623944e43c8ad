package filter

import (
	"hash/maphash"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/jinja"
	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/value"
)

// The set filters keep the order in which items are first met, where Ansible's is arbitrary.
var setFilters = []*jinja.Func{
	{Name: builtin + "unique", Params: "case_sensitive=None, attribute=None", KeepsText: true, Run: unique},
	setFilter("union", intUnion, func(a, b []value.Value) []value.Value { return slices.Concat(a, b) }),
	setFilter("intersect", intIntersection, intersection),
	setFilter("difference", intDifference, without),
	setFilter("symmetric_difference", intSymmetricDifference,
		func(a, b []value.Value) []value.Value { return append(without(a, b), without(b, a)...) }),
}

var setTests = []*jinja.Func{
	{Name: builtin + "subset", Aliases: builtins("issubset"), Params: "b",
		Run: func(c *jinja.Call) (value.Value, error) { return subset(c.Input, c.Arg("b")) }},
	{Name: builtin + "superset", Aliases: builtins("issuperset"), Params: "b",
		Run: func(c *jinja.Call) (value.Value, error) { return subset(c.Arg("b"), c.Input) }},
	{Name: builtin + "contains", Params: "value",
		Run: func(c *jinja.Call) (value.Value, error) { return value.Contains(c.Input, c.Arg("value")) }},
}

func setFilter(
	name string, onInts func(a, b *intSet) []value.Value, operate func(a, b []value.Value) []value.Value,
) *jinja.Func {
	return &jinja.Func{Name: builtin + name, Params: "b", KeepsText: true,
		Run: func(c *jinja.Call) (value.Value, error) {
			a, b := c.Items(), c.List("b")
			if smallInts(a) && smallInts(b) {
				return value.NewList(onInts(newIntSet(a...), newIntSet(b...))...), nil
			}
			items := operate(a, b)
			return distinct(items, items), value.CheckItems(len(items))
		}}
}

// members is a set that also takes lists and dicts, at linear cost.
type members struct {
	hashable value.Dict
	others   map[uint64][]value.Value
}

func (m *members) has(item value.Value) bool {
	if value.Hashable(item) {
		_, found := m.hashable.Lookup(item)
		return found
	}
	return slices.ContainsFunc(m.others[fingerprint(item)], func(other value.Value) bool {
		return value.Equal(item, other)
	})
}

// add reports whether item was new.
func (m *members) add(item value.Value) bool {
	if m.has(item) {
		return false
	}
	if value.Hashable(item) {
		m.hashable.Set(item, nil)
		return true
	}
	if m.others == nil {
		m.others = map[uint64][]value.Value{}
	}
	sum := fingerprint(item)
	m.others[sum] = append(m.others[sum], item)
	return true
}

var fingerprintSeed = maphash.MakeSeed()

// fingerprint is the same for equal values.
func fingerprint(v value.Value) (sum uint64) {
	if text, ok := value.AsString(v); ok {
		return maphash.String(fingerprintSeed, text)
	}
	if number, ok := value.AsFloat(v); ok {
		return maphash.Comparable(fingerprintSeed, number)
	}
	items, _ := value.Items(v)
	for _, item := range items {
		sum = maphash.Comparable(fingerprintSeed, [2]uint64{sum, fingerprint(item)})
	}
	dict, _ := v.(*value.Dict)
	for key, item := range dict.All() {
		sum += maphash.Comparable(fingerprintSeed, [2]uint64{fingerprint(key), fingerprint(item)})
	}
	return sum
}

// without returns the items of a that are not in b.
func without(a, b []value.Value) []value.Value {
	var unwanted members
	for _, item := range b {
		unwanted.add(item)
	}
	return slices.DeleteFunc(slices.Clone(a), unwanted.has)
}

func intersection(a, b []value.Value) []value.Value { return without(a, without(a, b)) }

// distinct returns the first of the items that have each key.
func distinct(items, keys []value.Value) *value.List {
	var seen members
	kept := make([]value.Value, 0, len(items))
	for i, item := range items {
		if seen.add(keys[i]) {
			kept = append(kept, item)
		}
	}
	return value.NewList(kept...)
}

func unique(c *jinja.Call) (value.Value, error) {
	items := c.Items()
	keys := slices.Clone(items)
	if c.Arg("attribute") != nil {
		mapped, err := c.Filter("map", c.Input, nil, value.DictOf("attribute", c.Arg("attribute")))
		if err != nil {
			return nil, err
		}
		keys, _ = value.Items(mapped)
	}
	if err := defined(value.Tuple(keys)); err != nil {
		return nil, err
	}
	// Jinja's filter, which ignores case, needs keys that can be hashed. Ansible's stand-in compares exactly.
	if !value.Hashable(value.Tuple(keys)) {
		if c.Arg("attribute") != nil || c.Arg("case_sensitive") == false {
			return nil, module.Failf("Jinja2's unique filter failed and we cannot fall back to Ansible's version, " +
				"which does not support case_sensitive=false or attribute with lists or dicts as keys")
		}
	} else if !c.Bool("case_sensitive") {
		for i, key := range keys {
			if text, ok := value.AsString(key); ok {
				keys[i] = strings.ToLower(text)
			}
		}
	}
	return distinct(items, keys), nil
}

func subset(a, b value.Value) (value.Value, error) {
	inner, err := value.SetOf(a)
	if err != nil {
		return nil, err
	}
	outer, err := value.SetOf(b)
	if err != nil {
		return nil, err
	}
	return inner.SubsetOf(outer), nil
}
