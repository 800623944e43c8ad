package value

import "slices"

// SortedEntries returns a copy of entries in the order of their keys.
// It fails as Python's sorted() does if two keys cannot be compared.
func SortedEntries(entries []Entry) (sorted []Entry, err error) {
	sorted = slices.Clone(entries)
	slices.SortFunc(sorted, func(a, b Entry) int {
		order, fault := Compare(a.Key, b.Key)
		if fault != nil {
			err = fault
		}
		return order
	})
	return sorted, err
}
