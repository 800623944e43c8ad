package validate

import (
	"slices"

	"github.com/reeve/reeve/internal/finding"
	"github.com/reeve/reeve/internal/validate/repository"
)

// Summary counts the outcomes of a run, and says what it could not check.
type Summary struct {
	Accepted   int `json:"accepted"`
	Rejected   int `json:"rejected"`
	Skipped    int `json:"skipped"`
	Unreadable int `json:"unreadable"`

	NotChecked    []Gap `json:"notChecked,omitempty"`
	PartlyChecked []Gap `json:"partlyChecked,omitempty"`
	// Warnings are about the inputs as a whole, such as two definitions of one kind.
	Warnings []finding.Finding `json:"warnings,omitempty"`
}

// Gap counts the objects or files that were not checked, or not fully, for one reason.
type Gap struct {
	Reason string   `json:"reason"`
	Count  int      `json:"count"`
	Kinds  []string `json:"kinds,omitempty"`
}

func (s *Summary) count(result Result) {
	switch result.Outcome {
	case Accepted:
		s.Accepted++
	case Rejected:
		s.Rejected++
	case Skipped:
		s.Skipped++
		s.NotChecked = withGap(s.NotChecked, result.whySkipped, result.Kind)
	case Unreadable:
		s.Unreadable++
	}
	if result.Schema != "" {
		s.PartlyChecked = withGap(s.PartlyChecked, "by a JSON Schema, without CEL rules, list keys or policies",
			result.Kind)
	}
	if len(result.Unchecked) > 0 {
		s.PartlyChecked = withGap(s.PartlyChecked, "without values that are encrypted or not given", result.Kind)
	}
	if result.aboutInputs != nil && !slices.Contains(s.Warnings, *result.aboutInputs) {
		s.Warnings = append(s.Warnings, *result.aboutInputs)
	}
}

func withGap(gaps []Gap, reason, kind string) []Gap {
	i := slices.IndexFunc(gaps, func(gap Gap) bool { return gap.Reason == reason })
	if i < 0 {
		i, gaps = len(gaps), append(gaps, Gap{Reason: reason})
	}
	gaps[i].Count++
	const mostKinds = 1000
	at, listed := slices.BinarySearch(gaps[i].Kinds, kind)
	if !listed && kind != "" && reason != repository.SkipNotObject && len(gaps[i].Kinds) < mostKinds {
		gaps[i].Kinds = slices.Insert(gaps[i].Kinds, at, kind)
	}
	return gaps
}
