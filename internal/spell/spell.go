// Package spell suggests the name that a user probably meant.
package spell

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// longestName bounds the quadratic comparison; nobody mistypes a longer name.
const longestName = 512

// Nearest returns the candidate closest to name, ignoring case, or "" when
// none is close enough to be a typing mistake. Ties go to the candidate that
// sorts first, so the answer does not depend on the order of candidates.
func Nearest(name string, candidates []string) string {
	if len(name) > longestName {
		return ""
	}
	folded := strings.ToLower(name)
	best, limit := "", max(min(2, len(name)-1), len(name)/3)
	for _, candidate := range candidates {
		if candidate == name || len(candidate) > len(name)+limit || len(name) > len(candidate)+limit {
			continue
		}
		distance := levenshtein.ComputeDistance(folded, strings.ToLower(candidate))
		if distance < limit || distance == limit && (best == "" || candidate < best) {
			best, limit = candidate, distance
		}
	}
	return best
}

// Hint returns `; did you mean "x"?` for the end of a message, or "".
func Hint(name string, candidates []string) string {
	if nearest := Nearest(name, candidates); nearest != "" {
		return fmt.Sprintf("; did you mean %q?", nearest)
	}
	return ""
}
