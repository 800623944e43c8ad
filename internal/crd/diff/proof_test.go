package diff_test

import (
	"fmt"
	"testing"
)

func TestARuleBreaksOnlyIfSomethingValidCouldFailIt(t *testing.T) {
	const schema = `type: object, required: [size], x-kubernetes-validations: [%s], properties: {%s
    size: {type: integer, minimum: 1}, a: {type: string, maxLength: 5}, b: {type: string},
    mode: {type: string, default: fast, enum: [fast, slow]},
    open: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {%[2]s}},
    items: {type: array, items: {type: object, properties: {%[2]s id: {type: string}}}}}`
	const added, exactlyOne = ", safe field-added, safe field-added, safe field-added", "{rule: 'has(self.a) != has(self.b)'}"
	for rule, breaks := range map[string]bool{
		"!has(self.a) || !has(self.fresh)":                                    false,
		"!(has(self.fresh) && has(self.a))":                                   false,
		"has(self.fresh) ? self.size > 3 : true":                              false,
		"self.a.startsWith('x') || !has(self.fresh)":                          false,
		"self.?fresh.orValue('x') == 'x'":                                     false,
		"self.mode != 'turbo' || has(self.fresh)":                             false,
		"self.mode in ['fast', 'slow']":                                       false,
		"self.size >= 0 && (!has(self.a) || size(self.a) <= 5)":               false,
		"!has(self.items) || self.items.all(i, !has(i.fresh) || i.id == 'x')": false,
		"!has(oldSelf.fresh) || has(self.fresh)":                              false,
		"[has(self.a), has(self.b), has(self.fresh)].exists_one(x, x)":        false,
		"(has(self.a)?1:0) + (has(self.b)?1:0) + (has(self.fresh)?1:0) == 1":  false,

		"has(self.fresh)":                                   true,
		"self.fresh == 'x'":                                 true,
		"has(self.a) || has(self.fresh)":                    true,
		"self.mode != 'slow' || has(self.fresh)":            true,
		"self.size > 1":                                     true,
		"size(self.a) <= 5":                                 true,
		"self.items.all(i, !has(i.fresh))":                  true,
		"!has(self.items) || self.items.all(i, has(i.id))":  true,
		"!has(self.open) || !has(self.open.fresh)":          true,
		"self.size == oldSelf.size":                         true,
		"!has(self.fresh) && self.b.startsWith('x')":        true,
		"self.b.startsWith('x') || !self.b.startsWith('x')": true,
	} {
		want := "risky rule-added" + added
		if breaks {
			want = "breaking rule-added" + added
		}
		old := fmt.Sprintf(schema, exactlyOne, "")
		now := fmt.Sprintf(schema, fmt.Sprintf("%s, {message: m, rule: %q}", exactlyOne, rule), "fresh: {type: string},")
		check(t, fmt.Sprintf(template, old), fmt.Sprintf(template, now), want)
	}
}
