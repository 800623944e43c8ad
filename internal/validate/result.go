package validate

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/crd/admission"
	"github.com/reeve/reeve/internal/finding"
	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/source"
	"github.com/reeve/reeve/internal/validate/repository"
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
	// Build names the kustomization that made the object.
	Build string `json:"build,omitempty"`
	// Schema is the location of the JSON Schema that gave the verdict, for want of a CRD.
	Schema string `json:"schema,omitempty"`
	// Update says that the object was checked against an old one.
	Update    bool     `json:"update,omitempty"`
	Causes    []Cause  `json:"causes"`
	Warnings  []string `json:"warnings"`
	Pruned    []string `json:"pruned,omitempty"`
	Defaulted []string `json:"defaulted,omitempty"`
	Dropped   []string `json:"dropped,omitempty"`
	// Substituted lists the fields whose variables were filled in, and Unchecked those whose value is not known.
	Substituted []string       `json:"substituted,omitempty"`
	Unchecked   []string       `json:"unchecked,omitempty"`
	Stored      map[string]any `json:"stored"`

	whySkipped, skipDetail string
	// aboutInputs is a warning that the summary gives once, however many objects it bears on.
	aboutInputs *finding.Finding
	// placed holds Warnings with their lines and hints.
	placed []Cause
}

// Cause is a reason for a rejection, at the line of its field.
type Cause struct {
	Field   string `json:"field"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
	Line    int    `json:"line"`
	// File is set when the line is not in the object's own file, as when a patch gave the value.
	File string `json:"file,omitempty"`

	at source.Position
	// text is the field and the message, as a person reads them.
	text   string
	remark bool
}

func newResult(object repository.Object, outcome Outcome) Result {
	return Result{
		File: object.File, Line: object.Line, Build: object.Build.String(),
		Kind: object.Kind(), Name: nameOf(object.Object), Namespace: object.Namespace(),
		Outcome: outcome, Accepted: outcome == Accepted, Causes: []Cause{}, Warnings: []string{},
	}
}

func nameOf(object manifest.Object) string {
	return cmp.Or(object.Name(), object.Text("metadata", "generateName"))
}

func skipped(object repository.Object, why string) Result {
	result := newResult(object, Skipped)
	result.whySkipped = why
	return result
}

func (r Result) skipText() string {
	if r.skipDetail == "" {
		return r.whySkipped
	}
	return r.whySkipped + ": " + r.skipDetail
}

func unreadable(fault error) Result {
	var at source.Position
	if located, ok := errors.AsType[*source.Error](fault); ok {
		at, fault = located.Position, located.Err
	}
	result := newResult(repository.Object{Object: manifest.Object{File: at.File, Line: at.Line}}, Unreadable)
	result.Causes = []Cause{
		{Reason: reasonUnreadable, Message: fault.Error(), Line: at.Line, at: at, text: fault.Error()},
	}
	return result
}

// judged places a verdict's causes and warnings in the files that the object came from.
func judged(object repository.Object, update bool, verdict admission.Verdict) Result {
	result := newResult(object, Accepted)
	if !verdict.Accepted() {
		result = newResult(object, Rejected)
	}
	result.Update, result.Stored = update, verdict.Stored
	result.Defaulted, result.Dropped = verdict.Defaulted, verdict.Dropped

	// The server's words for an unknown or repeated field come as a cause or as a warning.
	places, hints := map[string]source.Position{}, map[string]string{}
	for _, unknown := range verdict.Pruned {
		result.Pruned = append(result.Pruned, unknown.Field)
		places[unknown.Message()] = object.Place(stepsOf(object.Object, unknown.Field))
		hints[unknown.Message()] = unknown.Hint()
	}
	for _, duplicate := range object.Duplicates {
		places[duplicate.Message] = source.At(object.File, duplicate.Line)
	}
	for _, warning := range verdict.Warnings {
		at, known := places[warning]
		if !known {
			field, _, _ := strings.Cut(warning, ": ") // Most begin with one.
			at = object.Place(stepsOf(object.Object, field))
		}
		result.Warnings = append(result.Warnings, warning)
		result.placed = append(result.placed, Cause{at: at, text: warning + hints[warning]})
	}
	for _, cause := range verdict.Causes {
		at, known := places[cause.Message]
		if !known {
			at = object.Place(pathOf(object.Object, cause))
		}
		placed := Cause{
			Field: cause.Field, Reason: cause.Reason, Message: cause.Message + hints[cause.Message],
			Line: at.Line, at: at, text: cause.String() + hints[cause.Message], remark: cause.IsRemark(),
		}
		if at.File != object.File {
			placed.File = at.File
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

// byLine orders causes as the file does, with the server's closing remark last.
func byLine(a, b Cause) int {
	switch {
	case a.remark == b.remark:
		return cmp.Or(strings.Compare(a.File, b.File), a.Line-b.Line)
	case a.remark:
		return 1
	}
	return -1
}
