package admission

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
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

// Rules lists the values of [Cause.Rule].
func Rules() []string {
	rules := []string{"cel", "metadata", "minProperties", "scale", "schema"}
	for _, sign := range ruleSigns {
		rules = append(rules, sign.rule)
	}
	slices.Sort(rules)
	return slices.Compact(rules)
}

// explain names the rule of each cause. A CEL rule may imitate any other error,
// so a cause is put down to CEL when it does not arise without the rules.
func explain(causes, withoutRules []Cause) {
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
	case strings.Contains(cause.Detail, " in body should have at least ") && strings.HasSuffix(cause.Detail, " properties"):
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
	return !slices.Contains([]string{"", "object", "array", "string", "integer", "number", "boolean", "int32", "int64", "float", "double"}, wanted)
}
