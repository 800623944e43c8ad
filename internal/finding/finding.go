// Package finding is the report format that check, crd lint and crd diff share.
package finding

import (
	"fmt"
	"slices"
)

// Severity says how much a finding matters.
type Severity string

// Only an Error makes a command exit 1.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
	Info    Severity = "info"
)

// Finding is one thing that a static check noticed.
type Finding struct {
	Severity Severity `json:"severity"`
	// Code is a stable kebab-case name for the kind of finding.
	Code    string `json:"code"`
	Message string `json:"message"`
	File    string `json:"file"`
	Line    int    `json:"line"`
	// Mend says what to do about it.
	Mend string `json:"mend,omitempty"`
}

// String formats the finding as compilers do, so that editors can jump to it.
func (f Finding) String() string {
	place := f.File
	if f.Line > 0 {
		place = fmt.Sprintf("%s:%d", f.File, f.Line)
	}
	text := fmt.Sprintf("%s: %s: %s [%s]", place, f.Severity, f.Message, f.Code)
	if f.Mend != "" {
		text += "\n    mend: " + f.Mend
	}
	return text
}

// AnyError reports whether one of the findings is an Error.
func AnyError(findings []Finding) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return f.Severity == Error })
}
