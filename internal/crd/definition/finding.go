package definition

import (
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/finding"
)

// Finding is something noticed about a CRD, or about a change to one.
type Finding struct {
	finding.Finding
	CRD     string `json:"crd"`
	Version string `json:"version,omitempty"`
	// Field is a path in a resource, as [Node.Path] writes it.
	Field string `json:"field,omitempty"`
	// Class is set by a comparison: safe, risky or breaking.
	Class string `json:"class,omitempty"`
	// Object names the stored resource that a change would harm.
	Object string `json:"object,omitempty"`
}

// SilencedBy reports whether one of the patterns covers the finding. A pattern
// is a code, or CODE:FIELD for that field and all below it.
func (f Finding) SilencedBy(patterns []string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		code, field, _ := strings.Cut(pattern, ":")
		rest, below := strings.CutPrefix(f.Field, field)
		return code == f.Code && (field == "" || below && (rest == "" || rest[0] == '.' || rest[0] == '['))
	})
}
