// Package suite finds, runs and reports the tests of `reeve test`.
//
// It knows no kind of test. Each is a [Format], which turns a document into
// cases; discovery, selection and every report are shared.
package suite

import (
	"context"
	"fmt"

	"github.com/reeve/reeve/internal/manifest"
)

// Format is a kind of test file.
type Format struct {
	// Mark is text that every suite of the format contains. Discovery parses only
	// the documents that have one, and reports those that do not parse.
	Mark string
	// Load returns nil for a document that is not of this format. It should be
	// quick, and leave costly work to the cases, which may never run.
	Load func(document manifest.Object) (*Suite, error)
}

// Suite is one document's cases. They run in order; suites run side by side.
type Suite struct {
	// Name is optional.
	Name  string
	File  string
	Cases []Case
	// Serial suites run one at a time and in order, since they share something.
	Serial bool
}

// Case is one test.
type Case struct {
	Name string
	Line int
	// Skip, if set, says why the case is not run.
	Skip string
	Run  func(ctx context.Context) Outcome
}

// Outcome is what a case found.
type Outcome struct {
	// Failure is empty for a pass. Its first line is a summary, and a diff may follow.
	Failure string
	// FailedAt, if set, is a line that says more than the case's own.
	FailedAt int
	// Inapplicable, if set, says why there was nothing to test. The case counts as skipped.
	Inapplicable string
	// Note, if set, is shown beside a pass.
	Note string
	// Verdict is set by cases that belong in the matrix.
	Verdict *Verdict
}

// Failf returns a failed outcome.
func Failf(format string, args ...any) Outcome {
	return Outcome{Failure: fmt.Sprintf(format, args...)}
}

// The values of [Verdict.Expected] and [Verdict.Actual].
const (
	Accepted = "accepted"
	Rejected = "rejected"
)

// NoRule is the [Verdict.Rule] of an object that was stored just as it was given.
const NoRule = "none"

// Verdict is a row of the matrix.
type Verdict struct {
	Expected string `json:"expected"`
	Actual   string `json:"actual"`
	// Rule is derived from what happened, never from what was expected.
	Rule string `json:"rule"`
}

// Word returns [Accepted] or [Rejected].
func Word(accepted bool) string {
	if accepted {
		return Accepted
	}
	return Rejected
}
