package jmespath

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/py/pyjson"
	"github.com/reeve/reeve/internal/ansible/value"
)

type function struct {
	// params has the types that each parameter takes, "" for any. A last one of "..." repeats the one before.
	params []string
	run    func(args []value.Value) value.Value
}

func takes(params ...string) []string { return params }

func itemsOf(v value.Value) []value.Value {
	items, _ := value.Items(v)
	return items
}

var functions = map[string]function{
	"abs":   {takes("number"), abs},
	"avg":   {takes("array"), average},
	"sum":   {takes("array"), func(a []value.Value) value.Value { return sum(itemsOf(a[0])) }},
	"ceil":  {takes("number"), rounding(math.Ceil)},
	"floor": {takes("number"), rounding(math.Floor)},
	"contains": {takes("array or string", ""), func(a []value.Value) value.Value {
		return must(value.Contains(a[0], a[1]))
	}},
	"starts_with": {takes("string", "string"), onStrings(strings.HasPrefix)},
	"ends_with":   {takes("string", "string"), onStrings(strings.HasSuffix)},
	"join":        {takes("string", "array"), join},
	"keys": {takes("object"), func(a []value.Value) value.Value {
		return value.NewList(must(value.ToList(a[0]))...)
	}},
	"values": {takes("object"), values},
	"length": {takes("string, array or object"), func(a []value.Value) value.Value {
		return int64(must(value.Len(a[0])))
	}},
	"map": {takes("expression", "array"), func(a []value.Value) value.Value {
		return value.NewList(mapped(a[0].(node), a[1])...)
	}},
	"max":    {takes("array"), extreme(true)},
	"max_by": {takes("array", "expression"), extreme(true)},
	"min":    {takes("array"), extreme(false)},
	"min_by": {takes("array", "expression"), extreme(false)},
	"sort":   {takes("array"), func(a []value.Value) value.Value { return value.NewList(sorted(a, false)...) }},
	"sort_by": {takes("array", "expression"), func(a []value.Value) value.Value {
		return value.NewList(sorted(a, false)...)
	}},
	"merge":     {takes("object", "..."), merge},
	"not_null":  {takes("", "..."), notNull},
	"reverse":   {takes("array or string"), reverse},
	"to_array":  {takes(""), toArray},
	"to_number": {takes(""), toNumber},
	"to_string": {takes(""), toString},
	"type":      {takes(""), func(a []value.Value) value.Value { return typeOf(a[0]) }},
}

// call parses the arguments of a function.
func (s *search) call(name string) node {
	arguments := s.list(")", s.argument)
	f, ok := functions[name]
	if !ok {
		fail("unknown function: %s()", name)
	}
	params := slices.DeleteFunc(slices.Clone(f.params), func(param string) bool { return param == "..." })
	if len(arguments) < len(params) || len(arguments) > len(params) && len(params) == len(f.params) {
		fail("expected %d arguments for %s(), received %d", len(params), name, len(arguments))
	}
	return func(current value.Value) value.Value {
		args := evaluateAll(arguments, current)
		for i, arg := range args {
			want, got := params[min(i, len(params)-1)], typeOf(arg)
			if (want != "" || got == "expression") && !strings.Contains(want, got) {
				fail("%s() expects %s, but received %s", name, cmp.Or(want, "a value"), got)
			}
		}
		return f.run(args)
	}
}

// alike fails unless the items all have the same one of the types.
func alike(items []value.Value, types string) []value.Value {
	for _, item := range items {
		kind := typeOf(item)
		if !strings.Contains(types, kind) || kind != typeOf(items[0]) {
			fail("expected an array of %s, but it holds %s", types, kind)
		}
	}
	return items
}

func abs(args []value.Value) value.Value {
	if must(value.Compare(args[0], int64(0))) < 0 {
		return must(value.Negate(args[0]))
	}
	return args[0]
}

func sum(items []value.Value) value.Value {
	var total value.Value = int64(0)
	for _, item := range alike(items, "numbers") {
		total = must(value.Operate(value.Add, total, item))
	}
	return total
}

func average(args []value.Value) value.Value {
	items := itemsOf(args[0])
	if len(items) > 0 {
		return must(value.Operate(value.Divide, sum(items), int64(len(items))))
	}
	return nil
}

func rounding(round func(float64) float64) func([]value.Value) value.Value {
	return func(args []value.Value) value.Value {
		if f, ok := args[0].(float64); ok {
			return must(value.Truncate(round(f)))
		}
		return args[0]
	}
}

func onStrings(test func(a, b string) bool) func([]value.Value) value.Value {
	return func(args []value.Value) value.Value { return test(value.Str(args[0]), value.Str(args[1])) }
}

func join(args []value.Value) value.Value {
	var parts []value.Value
	for _, item := range alike(itemsOf(args[1]), "strings") {
		parts = append(parts, args[0], item)
	}
	return must(value.Concat(parts[min(1, len(parts)):]...))
}

func values(args []value.Value) value.Value {
	items, _ := valuesOf(args[0])
	return value.NewList(items...)
}

func mapped(each node, array value.Value) []value.Value {
	results := slices.Clone(itemsOf(array))
	for i, item := range results {
		results[i] = each(item)
	}
	return results
}

// sorted sorts an array, by an expression if there is a second argument.
func sorted(args []value.Value, descending bool) []value.Value {
	key := node(identity)
	if len(args) > 1 {
		key = args[1].(node)
	}
	items := slices.Clone(itemsOf(args[0]))
	return must(items, value.Sort(items, alike(mapped(key, args[0]), "numbers or strings"), descending))
}

func extreme(greatest bool) func([]value.Value) value.Value {
	return func(args []value.Value) value.Value { return indexed(0)(value.Tuple(sorted(args, greatest))) }
}

func merge(args []value.Value) value.Value {
	merged := &value.Dict{}
	for _, arg := range args {
		for key, item := range arg.(*value.Dict).All() {
			merged.Set(key, item)
		}
	}
	return merged
}

func notNull(args []value.Value) value.Value {
	for _, arg := range args {
		if arg != nil {
			return arg
		}
	}
	return nil
}

func reverse(args []value.Value) value.Value {
	items := slices.Clone(must(value.ToList(args[0])))
	slices.Reverse(items)
	if typeOf(args[0]) == "string" {
		return must(value.Concat(items...))
	}
	return value.NewList(items...)
}

func toArray(args []value.Value) value.Value {
	if typeOf(args[0]) == "array" {
		return args[0]
	}
	return value.NewList(args[0])
}

func toNumber(args []value.Value) value.Value {
	if typeOf(args[0]) == "number" {
		return args[0]
	}
	text, _ := value.AsString(args[0])
	if n, ok := value.ParseInt(text, 10); ok {
		return n
	}
	if f, ok := value.ParseFloat(text); ok {
		return f
	}
	return nil
}

func toString(args []value.Value) value.Value {
	if typeOf(args[0]) == "string" {
		return args[0]
	}
	return must(pyjson.Dumps(args[0], pyjson.Options{ItemSeparator: ",", KeySeparator: ":"}))
}
