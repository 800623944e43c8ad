package argspec

import (
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/value"
)

// lacking returns the names that values does not have.
func lacking(values *value.Dict, names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		_, has := values.Get(name)
		return has
	})
}

// exclusive applies mutually_exclusive, which defaults do not count for.
func (v *validator) exclusive(spec, values *value.Dict, at path) {
	var clashes []string
	for _, group := range itemsOf(spec.Dig("mutually_exclusive")) {
		names := textsOf(group)
		if len(names)-len(lacking(values, names)) > 1 {
			clashes = append(clashes, strings.Join(names, "|"))
		}
	}
	if clashes != nil {
		v.failf("parameters are mutually exclusive: %s%s", strings.Join(clashes, ", "), at.suffix())
	}
}

// dependent applies the rules by which one option needs another.
func (v *validator) dependent(spec, values *value.Dict, at path) {
	for _, group := range itemsOf(spec.Dig("required_together")) {
		names := textsOf(group)
		absent := len(lacking(values, names))
		if absent > 0 && absent < len(names) {
			v.failf("parameters are required together: %s%s", strings.Join(names, ", "), at.suffix())
		}
	}
	for _, group := range itemsOf(spec.Dig("required_one_of")) {
		names := textsOf(group)
		if len(lacking(values, names)) == len(names) {
			v.failf("one of the following is required: %s%s", strings.Join(names, ", "), at.suffix())
		}
	}
	for _, rule := range itemsOf(spec.Dig("required_if")) {
		v.requiredIf(itemsOf(rule), values, at)
	}
	for key, needed := range dictOf(spec.Dig("required_by")).All() {
		absent := lacking(values, textsOf(needed))
		if values.Dig(value.Str(key)) != nil && len(absent) > 0 {
			v.failf("missing parameter(s) required by '%s': %s%s",
				value.Str(key), strings.Join(absent, ", "), at.suffix())
		}
	}
}

// requiredIf applies a rule of the form [name, value, needed names, whether one of them is enough].
func (v *validator) requiredIf(rule []value.Value, values *value.Dict, at path) {
	if len(rule) < 3 || !value.Equal(values.Dig(value.Str(rule[0])), rule[1]) {
		return
	}
	needed := textsOf(rule[2])
	absent, quantity, tolerated := lacking(values, needed), "all", 0
	if len(rule) > 3 && value.Truthy(rule[3]) {
		quantity, tolerated = "any", len(needed)-1
	}
	if len(absent) > tolerated {
		v.failf("%s is %s but %s of the following are missing: %s%s",
			value.Str(rule[0]), value.Str(rule[1]), quantity, strings.Join(absent, ", "), at.suffix())
	}
}
