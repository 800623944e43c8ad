package diff

import (
	"cmp"
	"math"
	"slices"

	"github.com/google/cel-go/common/operators"
	"k8s.io/utils/ptr"

	"github.com/reeve/reeve/internal/crd/definition"
)

// interval is a number of which only the bounds are known.
type interval struct{ least, most float64 }

func sizeOf(node *definition.Node) interval {
	least, most := cmp.Or(node.MinLength, node.MinItems), cmp.Or(node.MaxLength, node.MaxItems, node.MaxProperties)
	return interval{float64(ptr.Deref(least, 0)), ptr.Deref(count(most).value, math.Inf(1))}
}

func intervalOf(value any) (interval, bool) {
	switch value := value.(type) {
	case interval:
		return value, true
	case float64:
		return interval{value, value}, true
	case field:
		bounds := interval{ptr.Deref(value.old.Minimum, math.Inf(-1)), ptr.Deref(value.old.Maximum, math.Inf(1))}
		return bounds, value.old.Type == "integer" || value.old.Type == "number"
	}
	return interval{}, false
}

// operate applies a binary operator, as far as its result follows from what is known.
func operate(operator string, left, right any) any {
	_, leftFails := left.(failure)
	_, rightFails := right.(failure)
	items, inList := right.([]any)
	a, leftIsNumber := intervalOf(left)
	b, rightIsNumber := intervalOf(right)
	switch {
	case leftFails || rightFails:
		return failure{}
	case operator == operators.In && inList && settled(true, []any{left}) == true:
		return slices.Contains(items, left)
	case leftIsNumber && rightIsNumber:
		return operateOnNumbers(operator, a, b)
	case settled(true, []any{left, right}) != true:
	case operator == operators.Equals:
		return left == right
	case operator == operators.NotEquals:
		return left != right
	}
	return unknown{}
}

func operateOnNumbers(operator string, a, b interval) any {
	decide := func(surely, surelyNot bool) any {
		if surely || surelyNot {
			return surely
		}
		return unknown{}
	}
	exact := a.least == a.most && b.least == b.most
	same, apart := exact && a == b, a.most < b.least || b.most < a.least
	switch operator {
	case operators.Add:
		if exact {
			return a.least + b.least
		}
	case operators.Equals:
		return decide(same, apart)
	case operators.NotEquals:
		return decide(apart, same)
	case operators.Less:
		return decide(a.most < b.least, a.least >= b.most)
	case operators.LessEquals:
		return decide(a.most <= b.least, a.least > b.most)
	case operators.Greater:
		return operateOnNumbers(operators.Less, b, a)
	case operators.GreaterEquals:
		return operateOnNumbers(operators.LessEquals, b, a)
	}
	return unknown{}
}
