package check

import (
	"slices"

	"github.com/reeve/reeve/internal/finding"
)

// Fold stands for the findings of one code that a digest leaves out.
type Fold struct {
	Code            string
	Findings, Files int
}

// fewFindings is how many of one code a digest keeps.
const fewFindings = 5

// Digest returns the findings that are worth reading first, and counts the rest. It keeps every
// error. Of a code with many others it keeps each message once, and of unquoted-yaml only the first few.
func (r *Report) Digest() (kept []finding.Finding, folds []Fold) {
	total, said := map[string]int{}, map[string][]string{}
	for _, f := range r.Findings {
		total[f.Code]++
	}
	left, files := map[string]int{}, map[string][]string{}
	for _, f := range r.Findings {
		enough := slices.Contains(said[f.Code], f.Message) || f.Code == unquotedYAML.name && len(said[f.Code]) == fewFindings
		if f.Severity == finding.Error || total[f.Code] <= fewFindings || !enough {
			kept, said[f.Code] = append(kept, f), append(said[f.Code], f.Message)
		} else if left[f.Code]++; !slices.Contains(files[f.Code], f.File) {
			files[f.Code] = append(files[f.Code], f.File)
		}
	}
	for _, c := range codes {
		if left[c.name] > 0 {
			folds = append(folds, Fold{c.name, left[c.name], len(files[c.name])})
		}
	}
	return kept, folds
}
