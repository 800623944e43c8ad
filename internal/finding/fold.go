package finding

import (
	"maps"
	"slices"
)

// mostAlike is how many findings of one group a report in text shows.
const mostAlike = 5

// Fold keeps repeats from burying the errors of a report. It returns the findings to show, and
// the others by group. Of a group with more than five, it shows the first five that differ in
// their message. describe returns the group "" for a finding that is always shown.
func Fold[F any](findings []F, describe func(F) (group, message string)) (shown []F, folded [][]F) {
	total := map[string]int{}
	for _, f := range findings {
		group, _ := describe(f)
		total[group]++
	}
	said, rest := map[string][]string{}, map[string][]F{}
	for _, f := range findings {
		group, message := describe(f)
		enough := len(said[group]) == mostAlike || slices.Contains(said[group], message)
		switch {
		case group == "" || total[group] <= mostAlike:
			shown = append(shown, f)
		case enough:
			rest[group] = append(rest[group], f)
		default:
			shown, said[group] = append(shown, f), append(said[group], message)
		}
	}
	for _, group := range slices.Sorted(maps.Keys(rest)) {
		folded = append(folded, rest[group])
	}
	return shown, folded
}
