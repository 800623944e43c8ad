package suite

import (
	"cmp"
	"context"
	"iter"
	"regexp"
	"slices"
	"time"

	"github.com/reeve/reeve/internal/parallel"
)

// Result is a case that was run or skipped.
type Result struct {
	Outcome
	// Suite and File are those of the case's suite.
	Suite, File string
	Name        string
	Line        int
	Skip        string
	Duration    time.Duration
}

// Select drops the cases whose name does not match, and returns how many remain.
// The pattern is also tried on SUITE/CASE, for a suite that has a name.
func Select(suites []*Suite, pattern *regexp.Regexp) (remaining int) {
	for _, suite := range suites {
		suite.Cases = slices.DeleteFunc(suite.Cases, func(c Case) bool {
			return !pattern.MatchString(c.Name) && (suite.Name == "" || !pattern.MatchString(suite.Name+"/"+c.Name))
		})
		remaining += len(suite.Cases)
	}
	return remaining
}

// Run yields each suite's results, in order. It empties a suite as it runs it,
// which frees what the cases compiled.
func Run(ctx context.Context, suites []*Suite) iter.Seq[[]Result] {
	begun := parallel.Map(slices.Values(suites), func(suite *Suite) func() []Result {
		if suite.Serial {
			return func() []Result { return suite.run(ctx) }
		}
		results := suite.run(ctx)
		return func() []Result { return results }
	})
	return func(yield func([]Result) bool) {
		for finish := range begun {
			if !yield(finish()) {
				return
			}
		}
	}
}

func (s *Suite) run(ctx context.Context) (results []Result) {
	cases := s.Cases
	s.Cases = nil
	for _, c := range cases {
		result := Result{Suite: s.Name, File: s.File, Name: c.Name, Line: c.Line, Skip: c.Skip}
		if c.Skip == "" {
			start := time.Now()
			result.Outcome = c.Run(ctx)
			result.Duration, result.Line, result.Skip = time.Since(start), cmp.Or(result.FailedAt, c.Line), result.Inapplicable
		}
		if ctx.Err() != nil {
			break
		}
		results = append(results, result)
	}
	return results
}
