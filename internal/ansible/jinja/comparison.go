package jinja

import (
	"cmp"

	"github.com/reeve/reeve/internal/ansible/value"
)

func (c *compiler) comparison(n *compareNode) eval {
	at, operands := n.site, make([]eval, len(n.operands))
	tests := make([]comparer, len(n.ops))
	operands[0] = c.expression(n.operands[0])
	for i, op := range n.ops {
		tests[i], operands[i+1] = comparerFor(op), c.defined(n.operands[i+1])
	}
	first, membership := n.operands[0].place(), n.ops[0] == "in" || n.ops[0] == "not in"
	return func(f *frame) value.Value {
		left := operands[0](f)
		if !membership {
			first.check(strictlyUndefined(left))
		}
		for i, test := range tests {
			right := operands[i+1](f)
			if _, keyed := right.(*value.Dict); !keyed || !membership {
				at.check(f.run.read(right))
			}
			holds, err := test(left, right)
			at.check(err)
			if !holds {
				return false
			}
			left = right
		}
		return true
	}
}

type comparer func(a, b value.Value) (bool, error)

func comparerFor(op string) comparer {
	switch op {
	case "==":
		return equal
	case "!=":
		return func(a, b value.Value) (bool, error) {
			same, err := equal(a, b)
			return !same, err
		}
	case "in":
		return func(a, b value.Value) (bool, error) { return value.Contains(b, a) }
	case "not in":
		return func(a, b value.Value) (bool, error) {
			found, err := value.Contains(b, a)
			return !found, err
		}
	}
	orEqual := len(op) == 2
	if op[0] == '>' {
		return func(a, b value.Value) (bool, error) { return less(b, a, orEqual) }
	}
	return func(a, b value.Value) (bool, error) { return less(a, b, orEqual) }
}

// equal is ==, which fails if it has to compare an item that is undefined.
func equal(a, b value.Value) (bool, error) {
	left, _ := value.Items(a)
	right, _ := value.Items(b)
	for i := 0; i < len(left) && len(left) == len(right); i++ {
		if err := cmp.Or(strictlyUndefined(left[i]), strictlyUndefined(right[i])); err != nil {
			return false, err
		}
	}
	return value.Equal(a, b), nil
}

func less(a, b value.Value, orEqual bool) (bool, error) {
	if left, ok := value.AsSet(a); ok {
		if right, ok := value.AsSet(b); ok {
			return left.SubsetOf(right) && (orEqual || left.Len() < right.Len()), nil
		}
	}
	order, err := value.Compare(a, b)
	return (order < 0 || orEqual && order == 0) && !value.IsNaN(a) && !value.IsNaN(b), err
}
