package admission

import (
	"context"
	"slices"
	"strings"

	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// The rules that bear on an accepted object.
const (
	rulePruning    = "pruning"
	rulePreserve   = "preserve-unknown-fields"
	ruleRatcheting = "ratcheting"
	ruleDefault    = "default"
)

// ruleSigns tells the kinds of check apart by the server's reason and wording.
// The first entry that fits decides, and an empty part fits anything.
var ruleSigns = []struct {
	rule    string
	reason  field.ErrorType
	wording string
}{
	{"unknown-field", ReasonUnknownField, ""},
	{"duplicate-field", ReasonDuplicateField, ""},
	{"not-served", field.ErrorType(ReasonNotFound), ""},
	{"required", field.ErrorTypeRequired, ""},
	{"enum", field.ErrorTypeNotSupported, ""},
	{"maxLength", field.ErrorTypeTooLong, ""},
	{"maxItems", field.ErrorTypeTooMany, ""},
	{"list-type", field.ErrorTypeDuplicate, ""},
	{"type", field.ErrorTypeTypeInvalid, ""},
	{"pattern", "", " in body should match "},
	{"maximum", "", " in body should be less than "},
	{"minimum", "", " in body should be greater than "},
	{"minLength", "", " in body should be at least "},
	{"minItems", "", " in body should have at least "},
	{"multipleOf", "", " in body should be a multiple of "},
	{"multipleOf", "", "factor MultipleOf "},
	{"oneOf", "", "(oneOf)"},
	{"anyOf", "", "(anyOf)"},
	{"allOf", "", "(allOf)"},
	{"not", "", "(not)"},
	{"format", "", " with format "},
}

// Rules lists the values of [Verdict.Rules].
func Rules() []string {
	rules := []string{
		"cel", "metadata", "minProperties", "scale", "schema", rulePruning, rulePreserve, ruleRatcheting, ruleDefault,
	}
	for _, sign := range ruleSigns {
		rules = append(rules, sign.rule)
	}
	slices.Sort(rules)
	return slices.Compact(rules)
}

func (d *Definition) explain(ctx context.Context, request Request, verdict *Verdict) error {
	note := func(rule string, happened bool) {
		if happened && !slices.Contains(verdict.Rules, rule) {
			verdict.Rules = append(verdict.Rules, rule)
		}
	}
	if !verdict.Accepted() {
		bare, err := d.admit(ctx, request, withoutRules)
		nameRules(verdict.Causes, bare.Causes)
		for _, cause := range verdict.Causes {
			note(cause.Rule, !cause.IsRemark())
		}
		return err
	}
	ratcheted, err := d.ratcheted(ctx, request, verdict.Warnings)
	shape, _ := d.versionOf(request.Object).shape() // admitting has built it
	note(ruleRatcheting, ratcheted)
	note(rulePruning, len(verdict.Pruned) > 0)
	note(rulePreserve, keepsUnknown(verdict.Stored, shape.structural, true))
	note(ruleDefault, len(verdict.Defaulted) > 0)
	return err
}

// ratcheted reports whether an update was forgiven a fault that the old object already had.
func (d *Definition) ratcheted(ctx context.Context, request Request, warnings []string) (bool, error) {
	if request.Old == nil || request.Status {
		return false, nil
	}
	request.Old = nil
	bare, err := d.admit(ctx, request, withoutRules)
	if err != nil || !bare.Accepted() {
		return err == nil, err
	}
	// The server turns a forgiven CEL error into a warning.
	created, err := d.admit(ctx, request, withRules)
	return slices.ContainsFunc(created.Causes, func(c Cause) bool { return slices.Contains(warnings, c.String()) }), err
}

// keepsUnknown reports whether the value has a field that only x-kubernetes-preserve-unknown-fields saved.
func keepsUnknown(value any, schema *structuralschema.Structural, isResource bool) bool {
	if schema == nil {
		return false
	}
	switch typed := value.(type) {
	case []any:
		return slices.ContainsFunc(typed, func(item any) bool { return keepsUnknown(item, schema.Items, false) })
	case map[string]any:
		for name, item := range typed {
			if (isResource || schema.XEmbeddedResource) &&
				(name == "apiVersion" || name == "kind" || name == "metadata") {
				continue
			}
			below := elementsOf(schema)
			if property, ok := schema.Properties[name]; ok {
				below = &property
			}
			if below == nil && schema.XPreserveUnknownFields || keepsUnknown(item, below, false) {
				return true
			}
		}
	}
	return false
}

// nameRules names the rule of each cause. A CEL rule may imitate any other error,
// so a cause is put down to CEL when it does not arise without the rules.
func nameRules(causes, withoutRules []Cause) {
	bare := make(map[Cause]bool, len(withoutRules))
	for _, cause := range withoutRules {
		bare[cause] = true
	}
	for i, cause := range causes {
		switch {
		case cause.IsRemark():
		case bare[cause]:
			causes[i].Rule = ruleOf(cause)
		default:
			causes[i].Rule = "cel"
		}
	}
}

func ruleOf(cause Cause) string {
	fromSchema := strings.Contains(cause.Detail, " in body ")
	switch {
	case cause.Reason == ReasonUnknownField:
	case strings.HasPrefix(cause.Field, "metadata") && !fromSchema:
		return "metadata"
	case strings.HasPrefix(cause.Field, "."):
		return "scale"
	case cause.Reason == string(field.ErrorTypeTypeInvalid) && namesFormat(cause.Detail):
		return "format"
	case strings.Contains(cause.Detail, " in body should have at least ") &&
		strings.HasSuffix(cause.Detail, " properties"):
		return "minProperties"
	}
	for _, sign := range ruleSigns {
		if (sign.reason == "" || string(sign.reason) == cause.Reason) && strings.Contains(cause.Detail, sign.wording) {
			return sign.rule
		}
	}
	return "schema"
}

// namesFormat reports whether a type error asks for a format, such as date, and not a JSON type.
func namesFormat(detail string) bool {
	_, wanted, _ := strings.Cut(detail, " must be of type ")
	wanted, _, _ = strings.Cut(wanted, ":")
	wanted, _, _ = strings.Cut(wanted, ",")
	return !slices.Contains([]string{
		"", "object", "array", "string", "integer", "number", "boolean", "int32", "int64", "float", "double",
	}, wanted)
}
