// Package lint says whether the API server would accept a CRD, and whether the CRD is wise.
package lint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/crd/cost"
	"github.com/reeve/reeve/internal/crd/definition"
	"github.com/reeve/reeve/internal/finding"
	"github.com/reeve/reeve/internal/manifest"
)

// IgnoreAnnotation holds patterns, as [Checker.Ignore] does, for one CRD.
const IgnoreAnnotation = "reeve.dev/lint-ignore"

// Codes lists the codes of all findings.
var Codes = []string{
	"removed-api-version", "malformed", "unknown-field", "name-mismatch", "no-schema", "not-structural",
	"bad-default", "cel-compile", "cel-cost", "invalid",
	"server-warning", "dropped-keyword", "immutable-bypass", "default-under-optional", "required-under-optional",
	"required-undeclared", "status-subresource", "list-type", "conditions", "too-large-to-apply",
	"cel-share", "no-bools", "no-floats", "no-maps", "no-unsigned",
}

// Checker lints CRDs, several at once if need be. Its fields choose what is reported.
type Checker struct {
	// Ignore silences findings: see [definition.Finding.SilencedBy].
	Ignore []string
	// Costs reports every rule's share of the budget, even when all fit.
	Costs bool
	// Conventions adds the Kubernetes API conventions, which well-kept CRDs often depart from.
	Conventions bool

	estimator cost.Estimator
}

// Check returns the findings for one CRD, by line. What the server would refuse is an error.
func (c *Checker) Check(ctx context.Context, object manifest.Object) []definition.Finding {
	l := &linter{source: object, options: c}
	if l.verdict(ctx) {
		l.size()
		for _, root := range l.crd.Roots() {
			l.advise(root)
		}
	}
	ignore := append(strings.Fields(strings.ReplaceAll(object.Text("metadata", "annotations", IgnoreAnnotation), ",",
		" ")), c.Ignore...)
	return slices.DeleteFunc(l.sorted(), func(f definition.Finding) bool { return f.SilencedBy(ignore) })
}

// Installable returns an error, with the causes, if the server would refuse the CRD.
func Installable(ctx context.Context, object manifest.Object) error {
	l := &linter{source: object, options: &Checker{}}
	l.verdict(ctx)
	var causes []string
	for _, f := range l.sorted() {
		if f.Severity == finding.Error {
			causes = append(causes, f.String())
		}
	}
	if len(causes) == 0 {
		return nil
	}
	return errors.New("the server would refuse the result:\n" + strings.Join(causes, "\n"))
}

type linter struct {
	source   manifest.Object
	crd      *definition.Definition
	options  *Checker
	findings []definition.Finding
	// typesLists says that a list without a list type is so by choice.
	typesLists bool
}

func (l *linter) sorted() []definition.Finding {
	slices.SortStableFunc(l.findings, func(a, b definition.Finding) int { return cmp.Compare(a.Line, b.Line) })
	return l.findings
}

// add records a finding, which is about a node of a schema unless that is nil.
func (l *linter) add(severity finding.Severity, code string, node *definition.Node, line int, message, mend string) {
	f := definition.Finding{
		Finding: finding.Finding{
			Severity: severity, Code: code, Message: message, File: l.source.File, Line: line, Mend: mend,
		},
		CRD: l.source.Name(),
	}
	if node != nil {
		f.Version, f.Field = node.Version.Name, node.Path()
	}
	l.findings = append(l.findings, f)
}

// warnf records a warning at a node's own line.
func (l *linter) warnf(code string, node *definition.Node, mend, format string, args ...any) {
	l.add(finding.Warning, code, node, l.source.LineAt(node.Location()...), fmt.Sprintf(format, args...), mend)
}
