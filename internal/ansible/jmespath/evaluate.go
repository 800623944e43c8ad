package jmespath

import (
	"cmp"
	"math/big"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/value"
)

// picker finds the items that a projection works on, if its input has the right type.
type picker func(value.Value) ([]value.Value, bool)

// step counts work, so that a query that multiplies its data ends.
func (s *search) step(n int) {
	s.steps += n
	if s.steps > value.MaxNodes {
		fail("it visits more than %d values", value.MaxNodes)
	}
	must(s, s.ctx.Err())
}

func pipe(left, right node) node {
	return func(current value.Value) value.Value { return right(left(current)) }
}

// either gives the left value if its truth is stopAt, and otherwise the right one.
func either(left, right node, stopAt bool) node {
	return func(current value.Value) value.Value {
		result := left(current)
		if truthy(result) == stopAt {
			return result
		}
		return right(current)
	}
}

// made wraps a multi-select, which gives null for null.
func (s *search) made(build node) node {
	return func(current value.Value) value.Value {
		if current == nil {
			return nil
		}
		result := build(current)
		s.step(must(value.Inspect(result)).Nodes)
		return result
	}
}

func evaluateAll(nodes []node, current value.Value) []value.Value {
	results := make([]value.Value, len(nodes))
	for i, evaluate := range nodes {
		results[i] = evaluate(current)
	}
	return results
}

func (s *search) projection(left node, pick picker, each node) node {
	return func(current value.Value) value.Value {
		items, ok := pick(left(current))
		if !ok {
			return nil
		}
		s.step(len(items))
		results := &value.List{}
		for _, item := range items {
			result := each(item)
			if result != nil {
				results.Items = append(results.Items, result)
			}
		}
		return results
	}
}

func valuesOf(v value.Value) (values []value.Value, ok bool) {
	dict, ok := v.(*value.Dict)
	for _, item := range dict.All() {
		values = append(values, item)
	}
	return values, ok
}

func flattened(v value.Value) (flat []value.Value, ok bool) {
	items, ok := value.Items(v)
	for _, item := range items {
		if inner, ok := value.Items(item); ok {
			flat = append(flat, inner...)
		} else {
			flat = append(flat, item)
		}
	}
	return flat, ok
}

func (s *search) where(condition node) picker {
	return func(v value.Value) ([]value.Value, bool) {
		items, ok := value.Items(v)
		s.step(len(items))
		return slices.DeleteFunc(slices.Clone(items),
			func(item value.Value) bool { return !truthy(condition(item)) }), ok
	}
}

func indexed(index int) node {
	return func(current value.Value) value.Value {
		items, _ := value.Items(current)
		if index >= len(items) || index < -len(items) {
			return nil
		}
		return items[(index+len(items))%len(items)]
	}
}

func sliced(bounds [3]*int) picker {
	step := *cmp.Or(bounds[2], new(1))
	if step == 0 {
		fail("slice step cannot be zero")
	}
	return func(v value.Value) (picked []value.Value, ok bool) {
		items, ok := value.Items(v)
		low, high := 0, len(items)
		ends := [2]int{low, high}
		if step < 0 {
			low, high = -1, high-1
			ends = [2]int{high, low}
		}
		for i, bound := range bounds[:2] {
			if bound != nil && *bound < 0 {
				ends[i] = max(*bound+len(items), low)
			} else if bound != nil {
				ends[i] = min(*bound, high)
			}
		}
		for i := ends[0]; i >= 0 && cmp.Compare(ends[1], i) == cmp.Compare(step, 0); i += step {
			picked = append(picked, items[i])
		}
		return picked, ok
	}
}

// truthy differs from Python's truth in that every number is true.
func truthy(v value.Value) bool { return typeOf(v) == "number" || value.Truthy(v) }

func equal(a, b value.Value) bool { return typeOf(a) == typeOf(b) && value.Equal(a, b) }

func compare(operator string, a, b value.Value) value.Value {
	if operator == "==" || operator == "!=" {
		return equal(a, b) == (operator == "==")
	}
	for _, operand := range []value.Value{a, b} {
		kind := typeOf(operand)
		if kind != "number" && kind != "string" {
			return nil
		}
	}
	order := must(value.Compare(a, b))
	return strings.Contains(operator, "<=>"[order+1:order+2])
}

func typeOf(v value.Value) string {
	switch v := v.(type) {
	case nil:
		return "null"
	case bool:
		return "boolean"
	case int64, *big.Int, float64:
		return "number"
	case string, *value.Text:
		return "string"
	case *value.List, value.Tuple:
		return "array"
	case *value.Dict:
		return "object"
	case node:
		return "expression"
	case *value.Undefined:
		panic(fault{v})
	}
	return "unknown"
}
