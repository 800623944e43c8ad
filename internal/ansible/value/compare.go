package value

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"
)

// Truthy is Python's bool(). An undefined value is false: check for one first.
func Truthy(v Value) bool {
	switch v := v.(type) {
	case bool:
		return v
	case nil, *Undefined:
		return false
	case string:
		return v != ""
	case *Text:
		return v.S != ""
	case int64:
		return v != 0
	case float64:
		return v != 0
	case Bytes:
		return v != ""
	case *List:
		return len(v.Items) > 0
	case Tuple:
		return len(v) > 0
	case *Dict:
		return v.Len() > 0
	case Collection:
		return v.Len() > 0
	case Truther:
		return v.Truth()
	}
	return true
}

// Equal is Python's ==.
func Equal(a, b Value) bool {
	switch a := a.(type) {
	case nil:
		return b == nil
	case string:
		s, ok := AsString(b)
		return ok && a == s
	case *Text:
		s, ok := AsString(b)
		return ok && a.S == s
	case bool, int64, float64, *big.Int:
		order, ok := compareNumbers(a, b)
		return ok && order == 0 && !IsNaN(a) && !IsNaN(b)
	case *List:
		b, ok := b.(*List)
		return ok && (a == b || slices.EqualFunc(a.Items, b.Items, Equal))
	case Tuple:
		b, ok := b.(Tuple)
		return ok && slices.EqualFunc(a, b, Equal)
	case *Dict:
		b, ok := b.(*Dict)
		return ok && (a == b || equalDicts(a, b))
	case Bytes:
		return a == b
	case *Undefined:
		_, ok := b.(*Undefined)
		return ok
	case Range:
		b, ok := b.(Range)
		return ok && slices.Equal(a.Elements(), b.Elements())
	case *Set, *View:
		left, leftOK := AsSet(a)
		right, rightOK := AsSet(b)
		return leftOK && rightOK && left.Len() == right.Len() && left.SubsetOf(right)
	case Ordered:
		order, ok := a.Compare(b)
		return ok && order == 0
	case Object:
		b, ok := b.(Object)
		return ok && hashKey(a) == hashKey(b)
	}
	return false
}

func equalDicts(a, b *Dict) bool {
	if a.Len() != b.Len() {
		return false
	}
	for _, entry := range a.Entries() {
		if other, ok := b.Lookup(entry.Key); !ok || !Equal(entry.Value, other) {
			return false
		}
	}
	return true
}

// IsNaN reports whether v is the float that equals nothing.
func IsNaN(v Value) bool {
	f, ok := v.(float64)
	return ok && math.IsNaN(f)
}

// Compare returns -1, 0 or 1, and fails as Python's < does for unrelated types.
func Compare(a, b Value) (int, error) {
	if order, ok := compareNumbers(a, b); ok {
		return order, nil
	}
	switch a := a.(type) {
	case string, *Text:
		if s, ok := AsString(b); ok {
			return strings.Compare(Str(a), s), nil
		}
	case Bytes:
		if b, ok := b.(Bytes); ok {
			return cmp.Compare(a, b), nil
		}
	case *List:
		if b, ok := b.(*List); ok {
			return compareItems(a.Items, b.Items)
		}
	case Tuple:
		if b, ok := b.(Tuple); ok {
			return compareItems(a, b)
		}
	case Ordered:
		if order, ok := a.Compare(b); ok {
			return order, nil
		}
	}
	if err := firstUndefined(a, b); err != nil {
		return 0, err
	}
	return 0, fmt.Errorf("'<' not supported between instances of '%s' and '%s'", TypeName(a), TypeName(b))
}

func firstUndefined(values ...Value) error {
	for _, v := range values {
		if undefined, ok := v.(*Undefined); ok {
			return undefined
		}
	}
	return nil
}

func compareItems(a, b []Value) (int, error) {
	for i := range min(len(a), len(b)) {
		if !Equal(a[i], b[i]) {
			return Compare(a[i], b[i])
		}
	}
	return cmp.Compare(len(a), len(b)), nil
}

func compareNumbers(a, b Value) (order int, ok bool) {
	if x, ok := AsInt(a); ok {
		if y, ok := AsInt(b); ok {
			return cmp.Compare(x, y), true
		}
	}
	if !IsNumber(a) || !IsNumber(b) {
		return 0, false
	}
	x, _ := AsFloat(a)
	y, _ := AsFloat(b)
	if x != y || math.Abs(x) < 1<<53 {
		return cmp.Compare(x, y), true
	}
	return exactly(a).Cmp(exactly(b)), true
}

func exactly(number Value) *big.Float {
	if f, ok := number.(float64); ok {
		return big.NewFloat(f)
	}
	n, _ := AsBig(number)
	return new(big.Float).SetInt(n)
}

// Sort sorts items in place by their keys, as Python does: stably, also when
// reversed. Without keys, the items are their own.
func Sort(items, keys []Value, reverse bool) error {
	if keys == nil {
		keys = items
	}
	order := make([]int, len(items))
	for i := range order {
		order[i] = i
	}
	var failure error
	slices.SortFunc(order, func(i, j int) int {
		sign, err := Compare(keys[i], keys[j])
		failure = cmp.Or(failure, err)
		if reverse {
			sign = -sign
		}
		return cmp.Or(sign, i-j)
	})
	unsorted := slices.Clone(items)
	for i, from := range order {
		items[i] = unsorted[from]
	}
	return failure
}
