package validate

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/reeve/reeve/internal/crd/admission"
	"github.com/reeve/reeve/internal/manifest"
)

// Outcome is what became of an object or a document.
type Outcome string

// The outcomes, in the words of the reports.
const (
	Accepted   Outcome = "accepted"
	Rejected   Outcome = "rejected"
	Skipped    Outcome = "skipped"
	Unreadable Outcome = "unreadable"
)

// Result is the verdict on one object, or a document that could not be read.
type Result struct {
	File      string  `json:"file"`
	Line      int     `json:"line"`
	Kind      string  `json:"kind"`
	Name      string  `json:"name"`
	Namespace string  `json:"namespace,omitempty"`
	Outcome   Outcome `json:"-"`
	Accepted  bool    `json:"accepted"`
	// Update says that the object was checked against an old one.
	Update    bool           `json:"update,omitempty"`
	Causes    []Cause        `json:"causes"`
	Warnings  []string       `json:"warnings"`
	Pruned    []string       `json:"pruned,omitempty"`
	Defaulted []string       `json:"defaulted,omitempty"`
	Dropped   []string       `json:"dropped,omitempty"`
	Stored    map[string]any `json:"stored"`

	whySkipped string
	// placed holds Warnings with their lines and hints.
	placed []Cause
}

// Cause is a reason for a rejection, at the line of its field.
type Cause struct {
	Field   string `json:"field"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
	Line    int    `json:"line"`

	// text is the field and the message, as a person reads them.
	text   string
	remark bool
}

// Summary counts the outcomes of a run.
type Summary struct {
	Accepted   int `json:"accepted"`
	Rejected   int `json:"rejected"`
	Skipped    int `json:"skipped"`
	Unreadable int `json:"unreadable"`
}

func (s *Summary) count(result Result) {
	switch result.Outcome {
	case Accepted:
		s.Accepted++
	case Rejected:
		s.Rejected++
	case Skipped:
		s.Skipped++
	case Unreadable:
		s.Unreadable++
	}
}

func newResult(object manifest.Object, outcome Outcome) Result {
	return Result{
		File: object.File, Line: object.Line,
		Kind: object.Kind(), Name: cmp.Or(object.Name(), object.Text("metadata", "generateName")), Namespace: object.Namespace(),
		Outcome: outcome, Accepted: outcome == Accepted, Causes: []Cause{}, Warnings: []string{},
	}
}

func skipped(object manifest.Object, why string) Result {
	result := newResult(object, Skipped)
	result.whySkipped = why
	return result
}

func unreadable(fault error) Result {
	var place manifest.Object
	if located, ok := errors.AsType[*manifest.Error](fault); ok {
		place.File, place.Line, fault = located.File, located.Line, located.Err
	}
	result := newResult(place, Unreadable)
	result.Causes = []Cause{{Reason: reasonUnreadable, Message: fault.Error(), Line: place.Line, text: fault.Error()}}
	return result
}

// judged places a verdict's causes and warnings in the object's file.
func judged(object manifest.Object, update bool, verdict admission.Verdict) Result {
	result := newResult(object, Accepted)
	if !verdict.Accepted() {
		result = newResult(object, Rejected)
	}
	result.Update, result.Stored = update, verdict.Stored
	result.Defaulted, result.Dropped = verdict.Defaulted, verdict.Dropped

	// The server's words for an unknown or repeated field come as a cause or as a warning.
	lines, hints := map[string]int{}, map[string]string{}
	for _, unknown := range verdict.Pruned {
		result.Pruned = append(result.Pruned, unknown.Field)
		lines[unknown.Message()], hints[unknown.Message()] = object.LineOf(unknown.Field), unknown.Hint()
	}
	for _, duplicate := range object.Duplicates {
		lines[duplicate.Message] = duplicate.Line
	}
	for _, warning := range verdict.Warnings {
		result.Warnings = append(result.Warnings, warning)
		result.placed = append(result.placed, Cause{Line: cmp.Or(lines[warning], object.Line), text: warning + hints[warning]})
	}
	for _, cause := range verdict.Causes {
		placed := Cause{
			Field: cause.Field, Reason: cause.Reason, Message: cause.Message + hints[cause.Message],
			Line: lines[cause.Message], text: cause.String() + hints[cause.Message], remark: cause.IsRemark(),
		}
		if placed.Line == 0 {
			placed.Line = lineOf(object, cause)
		}
		if placed.remark {
			placed.text = cause.Detail
		} else if cause.Field == admission.RootField {
			placed.text = cause.Message
		}
		result.Causes = append(result.Causes, placed)
	}
	slices.SortStableFunc(result.Causes, byLine)
	return result
}

// lineOf finds the value that a cause is about, also where the server names only its parent.
func lineOf(object manifest.Object, cause admission.Cause) int {
	if cause.Reason == admission.ReasonBadRequest {
		if path := object.Misfit(goTypeOf(object.GroupVersionKind())); path != nil {
			return object.LineAt(path...)
		}
	}
	if quoted, err := strconv.QuotedPrefix(strings.TrimPrefix(cause.Message, "Invalid value: ")); err == nil {
		text, _ := strconv.Unquote(quoted)
		return object.LineWithin(cause.Field, text)
	}
	return object.LineOf(cause.Field)
}

// byLine orders causes as the file does, with the server's closing remark last.
func byLine(a, b Cause) int {
	switch {
	case a.remark == b.remark:
		return a.Line - b.Line
	case a.remark:
		return 1
	}
	return -1
}
