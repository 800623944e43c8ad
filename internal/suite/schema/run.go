package schema

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/reeve/reeve/internal/crd/admission"
	"github.com/reeve/reeve/internal/crd/catalog"
	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/suite"
)

func (c testCase) run(ctx context.Context, crds catalog.Catalog) suite.Outcome {
	entry, err := definitionOf(manifest.Object{Content: c.request.Object}, crds)
	if err != nil {
		return suite.Failf("%v", err)
	}
	fillIdentity(c.request.Object, entry)
	if c.request.Old != nil {
		fillIdentity(c.request.Old, entry)
	}
	if err := entry.Installable((manifest.Object{Content: c.request.Object}).GroupVersionKind().Version); err != nil {
		return suite.Failf("%v", err)
	}
	verdict, err := entry.Admit(ctx, c.request)
	if err != nil {
		return suite.Failf("%v", err)
	}
	rules := verdict.Rules
	if len(rules) == 0 {
		rules = []string{suite.NoRule}
	}
	// Of several rules that took effect, the matrix shows the one that the case is about.
	shown := rules[max(slices.Index(rules, c.rule), 0)]
	return suite.Outcome{
		Failure: c.judge(verdict, rules),
		Note:    entry.Rivalry(),
		Verdict: &suite.Verdict{Expected: c.expect, Actual: suite.Word(verdict.Accepted()), Rule: shown},
	}
}

// definitionOf finds the one CRD that fits as much of its type as the object gives.
func definitionOf(object manifest.Object, crds catalog.Catalog) (catalog.Entry, error) {
	given := object.GroupVersionKind()
	var fitting []catalog.Entry
	for kind, entry := range crds {
		if cmp.Or(given.Kind, kind.Kind) == kind.Kind && (object.APIVersion() == "" || given.Group == kind.Group) {
			fitting = append(fitting, entry)
		}
	}
	switch len(fitting) {
	case 1:
		return fitting[0], nil
	case 0:
		return catalog.Entry{}, fmt.Errorf("the suite has no CRD for %s%s",
			strings.TrimSpace(object.APIVersion()+" "+given.Kind), crds.Hint(given.GroupKind()))
	}
	return catalog.Entry{}, errors.New("the suite has several CRDs: give apiVersion and kind, in base or in the object")
}

// fillIdentity supplies the apiVersion, kind and name that a case leaves out.
func fillIdentity(object map[string]any, entry catalog.Entry) {
	supply := func(in map[string]any, key string, value any) {
		if _, given := in[key]; !given {
			in[key] = value
		}
	}
	if served := entry.Served(); len(served) > 0 {
		supply(object, "apiVersion", entry.GroupKind().Group+"/"+served[0])
	}
	supply(object, "kind", entry.GroupKind().Kind)
	supply(object, "metadata", map[string]any{})
	if metadata, ok := object["metadata"].(map[string]any); ok && metadata["generateName"] == nil {
		supply(metadata, "name", "test")
	}
}

// judge returns how the verdict differs from what the case expects, or "".
func (c testCase) judge(verdict admission.Verdict, rules []string) string {
	switch actual := suite.Word(verdict.Accepted()); {
	case actual != c.expect:
		return fmt.Sprintf("expected %s, but it was %s\n%s", c.expect, actual, suite.DiffText(c.wanted(), describe(verdict)))
	case !verdict.Accepted() && !slices.ContainsFunc(verdict.Causes, c.fits):
		return "rejected for another reason\n" + suite.DiffText(c.wanted(), describe(verdict))
	case c.rule != "" && !slices.Contains(rules, c.rule):
		return "accepted, but the rule took no effect\n" + suite.DiffText("rule: "+c.rule, "rule: "+strings.Join(rules, ", "))
	case c.warning != "" && !slices.ContainsFunc(verdict.Warnings, func(w string) bool { return contains(w, c.warning) }):
		return "no warning has the expected text\n" + suite.DiffText(c.warning,
			cmp.Or(strings.Join(verdict.Warnings, "\n"), "(no warnings)"))
	}
	if len(c.stored) > 0 {
		if diff := suite.DiffFields(c.stored, verdict.Stored); diff != "" {
			return "the stored object differs\n" + diff
		}
	}
	return ""
}

// fits reports whether one cause has the expected rule, field and message.
func (c testCase) fits(cause admission.Cause) bool {
	return !cause.IsRemark() && cmp.Or(c.rule, cause.Rule) == cause.Rule &&
		cmp.Or(c.field, cause.Field) == cause.Field && contains(cause.String(), c.message)
}

// contains treats composed and decomposed letters alike, as they look alike in an editor.
func contains(text, part string) bool {
	return strings.Contains(norm.NFC.String(text), norm.NFC.String(part))
}

func (c testCase) wanted() string {
	if c.expect == suite.Accepted {
		return c.expect
	}
	return c.expect + "\n" + describeCause(c.rule, c.field, c.message)
}

func describe(verdict admission.Verdict) string {
	text := suite.Word(verdict.Accepted()) + "\n"
	for _, cause := range verdict.Causes {
		if !cause.IsRemark() {
			text += describeCause(cause.Rule, cause.Field, cause.Message)
		}
	}
	return text
}

func describeCause(rule, field, message string) (text string) {
	for _, part := range [][2]string{{"rule", rule}, {"field", field}, {"message", message}} {
		if part[1] != "" {
			text += part[0] + ": " + part[1] + "\n"
		}
	}
	return text
}
