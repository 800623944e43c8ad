package value

// Set is Python's set, except that it keeps the order of insertion.
// The zero value is empty.
type Set struct{ members Dict }

// NewSet returns the set of items, which must be hashable.
func NewSet(items []Value) (*Set, error) {
	set := &Set{}
	for _, item := range items {
		if err := set.Add(item); err != nil {
			return nil, err
		}
	}
	return set, nil
}

// AsSet returns a set, or a view of a dict's keys or items as one.
func AsSet(v Value) (*Set, bool) {
	if view, ok := v.(*View); ok && view.Part != ViewValues {
		set, err := NewSet(view.Elements())
		return set, err == nil
	}
	set, ok := v.(*Set)
	return set, ok
}

// TypeName implements [Object].
func (*Set) TypeName() string { return "set" }

// Repr implements [Object].
func (s *Set) Repr() string { return Str(ReprValue(s)) }

// Len implements [Collection].
func (s *Set) Len() int { return s.members.Len() }

// Elements implements [Collection].
func (s *Set) Elements() []Value { return s.members.Keys() }

// Add adds a member.
func (s *Set) Add(item Value) error {
	if err := CheckHashable(item); err != nil {
		return err
	}
	s.members.Set(item, nil)
	return nil
}

// Has reports whether item is a member.
func (s *Set) Has(item Value) bool { return Hashable(item) && s.members.find(item) >= 0 }

// SubsetOf reports whether other has every member of s.
func (s *Set) SubsetOf(other *Set) bool { return s.Difference(other).Len() == 0 }

// Union returns the members of either set.
func (s *Set) Union(other *Set) *Set {
	union := &Set{members: *s.members.Clone()}
	for _, entry := range other.members.entries {
		union.members.Set(entry.Key, nil)
	}
	return union
}

// Intersection returns the members of both sets.
func (s *Set) Intersection(other *Set) *Set { return s.filter(other, true) }

// Difference returns the members that other lacks.
func (s *Set) Difference(other *Set) *Set { return s.filter(other, false) }

// SymmetricDifference returns the members of just one of the sets.
func (s *Set) SymmetricDifference(other *Set) *Set {
	return s.Difference(other).Union(other.Difference(s))
}

func (s *Set) filter(other *Set, shared bool) *Set {
	kept := &Set{}
	for _, entry := range s.members.entries {
		if other.Has(entry.Key) == shared {
			kept.members.Set(entry.Key, nil)
		}
	}
	return kept
}
