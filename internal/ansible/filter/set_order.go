package filter

import (
	"math"
	"math/bits"
	"slices"

	"github.com/reeve/reeve/internal/ansible/value"
)

// intSet lays out integers as CPython's set does. The order of a set of
// strings changes from one Python process to the next, but that of integers
// does not, so a list of ports must come out as it always has.
type intSet struct {
	// slots hold an int64 or nil.
	slots []value.Value
	used  int
}

func newIntSet(items ...value.Value) *intSet {
	s := &intSet{slots: make([]value.Value, 8)}
	for _, item := range items {
		s.add(item)
	}
	return s
}

func (s *intSet) items() []value.Value {
	return slices.DeleteFunc(slices.Clone(s.slots), func(item value.Value) bool { return item == nil })
}

// slot returns the place that holds item, or would.
func (s *intSet) slot(item value.Value) *value.Value {
	const linearProbes = 9
	mask, hash := uint64(len(s.slots)-1), uint64(item.(int64))
	for i := hash & mask; ; i = (i*5 + 1 + hash) & mask {
		for j := i; j == i || i+linearProbes <= mask && j <= i+linearProbes; j++ {
			if s.slots[j] == nil || s.slots[j] == item {
				return &s.slots[j]
			}
		}
		hash >>= 5
	}
}

func (s *intSet) add(item value.Value) {
	slot := s.slot(item)
	if *slot == nil {
		*slot = item
		s.used++
		s.reserve(s.used, 4)
	}
}

// reserve grows the table by a factor, if count items would crowd it.
func (s *intSet) reserve(count, factor int) {
	if count*5 < (len(s.slots)-1)*3 {
		return
	}
	items := s.items()
	s.slots = make([]value.Value, 1<<bits.Len(uint(count*factor)))
	for _, item := range items {
		*s.slot(item) = item
	}
}

func (s *intSet) merge(other *intSet) *intSet {
	s.reserve(s.used+other.used, 2)
	if s.used == 0 && len(s.slots) == len(other.slots) {
		return &intSet{slices.Clone(other.slots), other.used}
	}
	for _, item := range other.items() {
		s.add(item)
	}
	return s
}

func intUnion(a, b *intSet) []value.Value { return newIntSet().merge(a).merge(b).items() }

func intIntersection(a, b *intSet) []value.Value {
	if b.used > a.used {
		a, b = b, a
	}
	return newIntSet(intersection(b.items(), a.items())...).items()
}

func intDifference(a, b *intSet) []value.Value {
	if a.used/4 > b.used {
		return without(newIntSet().merge(a).items(), b.items())
	}
	return newIntSet(without(a.items(), b.items())...).items()
}

func intSymmetricDifference(a, b *intSet) []value.Value {
	both := newIntSet().merge(b)
	for _, item := range a.items() {
		both.add(item)
	}
	return without(both.items(), intersection(a.items(), b.items()))
}

// smallInts reports whether the items are all integers that are their own hash.
func smallInts(items []value.Value) bool {
	return !slices.ContainsFunc(items, func(item value.Value) bool {
		n, ok := item.(int64)
		return !ok || n < 0 || n > math.MaxInt32
	})
}
