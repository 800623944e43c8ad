package diff

import (
	"cmp"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	v1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/utils/ptr"

	"github.com/reeve/reeve/internal/crd/definition"
)

func literals(values []v1.JSON) []string {
	texts := make([]string, len(values))
	for i := range values {
		texts[i] = definition.Literal(&values[i])
	}
	return texts
}

func (n nodes) enum() {
	old, now := literals(n.old.Enum), literals(n.now.Enum)
	switch {
	case len(old) == 0 && len(now) > 0:
		n.changef(Breaking, "enum-narrowed", "enum", "an enum now allows only %s", strings.Join(now, ", "))
	case len(old) > 0 && len(now) == 0:
		n.changef(Risky, "enum-widened", "enum", "the enum was removed")
	default:
		lost := without(old, now)
		if len(lost) > 0 {
			n.changef(Breaking, "enum-narrowed", "enum", "the enum lost %s", strings.Join(lost, ", "))
		}
		gained := without(now, old)
		if len(gained) > 0 {
			n.changef(Risky, "enum-widened", "enum", "the enum gained %s", strings.Join(gained, ", "))
		}
	}
}

// limit is a minimum or a maximum. Its value is nil when there is none.
type limit struct {
	value     *float64
	exclusive bool
}

func (l limit) String() string {
	if l.value == nil {
		return "none"
	}
	text := strconv.FormatFloat(*l.value, 'f', -1, 64)
	if l.exclusive {
		return text + " (exclusive)"
	}
	return text
}

func count(value *int64) limit {
	if value == nil {
		return limit{}
	}
	return limit{value: ptr.To(float64(*value))}
}

// The directions in which a limit tightens.
const (
	upward   = 1
	downward = -1
)

func (n nodes) bounds() {
	old, now := n.old, n.now
	n.bound("minimum", upward, limit{old.Minimum, old.ExclusiveMinimum}, limit{now.Minimum, now.ExclusiveMinimum})
	n.bound("maximum", downward, limit{old.Maximum, old.ExclusiveMaximum}, limit{now.Maximum, now.ExclusiveMaximum})
	n.bound("minLength", upward, count(old.MinLength), count(now.MinLength))
	n.bound("maxLength", downward, count(old.MaxLength), count(now.MaxLength))
	n.bound("minItems", upward, count(old.MinItems), count(now.MinItems))
	n.bound("maxItems", downward, count(old.MaxItems), count(now.MaxItems))
	n.bound("minProperties", upward, count(old.MinProperties), count(now.MinProperties))
	n.bound("maxProperties", downward, count(old.MaxProperties), count(now.MaxProperties))
	if !ptr.Equal(old.MultipleOf, now.MultipleOf) {
		looser := now.MultipleOf == nil || old.MultipleOf != nil && math.Mod(*old.MultipleOf, *now.MultipleOf) == 0
		n.boundChanged("multipleOf", !looser, limit{value: old.MultipleOf}, limit{value: now.MultipleOf})
	}
}

func (n nodes) bound(keyword string, direction float64, old, now limit) {
	if old.value == nil && now.value == nil {
		return
	}
	none := math.Inf(-int(direction))
	if direction == upward && keyword != "minimum" {
		none = 0 // no count is lower
	}
	order := cmp.Compare(ptr.Deref(now.value, none)*direction, ptr.Deref(old.value, none)*direction)
	if order != 0 || old.exclusive != now.exclusive {
		n.boundChanged(keyword, order > 0 || order == 0 && now.exclusive, old, now)
	}
}

func (n nodes) boundChanged(keyword string, tighter bool, old, now limit) {
	if tighter {
		n.changef(Breaking, "bound-tightened", keyword, "%s was tightened from %s to %s", keyword, old, now)
	} else {
		n.changef(Safe, "bound-loosened", keyword, "%s was loosened from %s to %s", keyword, old, now)
	}
}

func (n nodes) text() {
	old, now := n.old.Pattern, n.now.Pattern
	switch {
	case old == now:
	case now == "":
		n.changef(Safe, "pattern-changed", "pattern", "the pattern %#q was removed", old)
	case old == "":
		n.changef(Breaking, "pattern-changed", "pattern", "the pattern %#q was added", now)
	default:
		n.changef(Breaking, "pattern-changed", "pattern", "the pattern changed from %#q to %#q", old, now)
	}
	old, now = n.old.Format, n.now.Format
	switch {
	case old == now:
	case now == "":
		n.changef(Safe, "format-changed", "format", "the format %s was removed", old)
	case now == "int64" || now == "double":
		n.changef(Risky, "format-changed", "format",
			"the format changed from %s to %s, which generated clients hold in another type", cmp.Or(old, "none"), now)
	default:
		n.changef(Breaking, "format-changed", "format", "the format changed from %s to %s", cmp.Or(old, "none"), now)
	}
}

// includes reports whether every schema of part is in whole.
func includes(whole, part []v1.JSONSchemaProps) bool {
	return !slices.ContainsFunc(part, func(p v1.JSONSchemaProps) bool {
		return !slices.ContainsFunc(whole, func(w v1.JSONSchemaProps) bool { return reflect.DeepEqual(p, w) })
	})
}

func (n nodes) junctors() {
	old, now := n.old, n.now
	report := func(keyword string, same, looser bool) {
		switch {
		case same:
		case looser:
			n.changef(Safe, "junctor-changed", keyword, "%s was loosened", keyword)
		default:
			n.changef(Breaking, "junctor-changed", keyword, "%s was added or changed", keyword)
		}
	}
	same := func(a, b []v1.JSONSchemaProps) bool {
		return reflect.DeepEqual(a, b) || includes(a, b) && includes(b, a)
	}
	report("allOf", same(old.AllOf, now.AllOf), includes(old.AllOf, now.AllOf))
	// Beside x-kubernetes-int-or-string, anyOf may only repeat what that says.
	repeats := now.XIntOrString &&
		reflect.DeepEqual(now.AnyOf, []v1.JSONSchemaProps{{Type: "integer"}, {Type: "string"}})
	report("anyOf", same(old.AnyOf, now.AnyOf),
		repeats || len(now.AnyOf) == 0 || len(old.AnyOf) > 0 && includes(now.AnyOf, old.AnyOf))
	report("oneOf", same(old.OneOf, now.OneOf), len(now.OneOf) == 0)
	report("not", reflect.DeepEqual(old.Not, now.Not), now.Not == nil)
}

// token matches CEL's strings, words and other characters, but no white space.
var token = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\w+|\S`)

// meaning is what decides a rule's verdict, without its layout.
func meaning(rule v1.ValidationRule) string {
	return strings.Join(append(token.FindAllString(rule.Rule, -1),
		strconv.FormatBool(ptr.Deref(rule.OptionalOldSelf, false))), " ")
}

func oneLine(rule v1.ValidationRule) string { return strings.Join(strings.Fields(rule.Rule), " ") }

func (n nodes) rules() {
	const keyword = "x-kubernetes-validations"
	if reflect.DeepEqual(n.old.XValidations, n.now.XValidations) {
		return
	}
	before, after := map[string]v1.ValidationRule{}, map[string]bool{}
	for _, rule := range n.old.XValidations {
		before[meaning(rule)] = rule
	}
	for _, rule := range n.now.XValidations {
		after[meaning(rule)] = true
	}
	gone := slices.DeleteFunc(slices.Clone(n.old.XValidations), func(rule v1.ValidationRule) bool {
		return after[meaning(rule)]
	})
	for _, rule := range n.now.XValidations {
		old, kept := before[meaning(rule)]
		old.Rule, old.OptionalOldSelf = rule.Rule, rule.OptionalOldSelf
		class, note := Breaking, ""
		if !kept && n.passesAllOld(rule) {
			class, note = Risky, ", and whatever was valid passes it"
		}
		i := slices.IndexFunc(gone, func(g v1.ValidationRule) bool { return g.Message == rule.Message })
		switch {
		case kept && reflect.DeepEqual(old, rule):
		case kept:
			n.changef(Safe, "rule-message-changed", keyword, "the message of the rule %#q changed", oneLine(rule))
		case i >= 0:
			n.changef(class, "rule-changed", keyword, "the rule %#q changed to %#q%s", oneLine(gone[i]), oneLine(rule),
				note)
			gone = slices.Delete(gone, i, i+1)
		default:
			n.changef(class, "rule-added", keyword, "the rule %#q was added%s", oneLine(rule), note)
		}
	}
	for _, rule := range gone {
		class := Safe
		if strings.Contains(rule.Rule, "oldSelf") {
			class = Risky
		}
		n.changef(class, "rule-removed", keyword, "the rule %#q was removed", oneLine(rule))
	}
}
