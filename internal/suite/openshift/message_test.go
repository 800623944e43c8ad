package openshift

import (
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reeve/reeve/internal/crd/admission"
)

func TestMatchesIgnoresOnlyValuesAndOrder(t *testing.T) {
	r := refusal{kind: schema.GroupKind{Group: "example.com", Kind: "Widget"}, name: "w", causes: []admission.Cause{
		{Field: "spec", Message: "Invalid value: 3 replicas are needed"},
		{Field: "spec.age", Message: `Invalid value: "61m": too old`},
		{Field: "spec.list[1]", Message: `Duplicate value: {"a":"x}"}`},
		{Field: "spec.pool", Message: "Required value"},
	}}
	for expected, want := range map[string]bool{
		`too old`: true,
		`spec: Invalid value: "object": 3 replicas are needed`:                      true,
		`"object": 3 replicas`:                                                      true,
		`spec.age: Invalid value: "string": too old`:                                true,
		`spec.list[1]: Duplicate value: map[string]interface {}{"a":"x}"}`:          true,
		`Duplicate value: map[string]interface {}{"a":`:                             true,
		`"w" is invalid: [spec.pool: Required value, spec: Invalid value: "object"`: true,
		`spec.size: Invalid value: "string": too old`:                               false,
		`spec.age: Invalid value: "string": too young`:                              false,
		`spec.age: Invalid value: "string": 3 replicas`:                             false,
		`spec.age: Duplicate value: "61m"`:                                          false,
		`spec.pool: Required value, spec.other: Required value`:                     false,
		`"object": `: false,
	} {
		if got := r.matches(expected); got != want {
			t.Errorf("%s: got %t, want %t", expected, got, want)
		}
	}
}

func FuzzWithoutValues(f *testing.F) {
	f.Add(`a: Invalid value: "x\"": b, c: Duplicate value: map[string]interface {}{"a":["\`)
	f.Fuzz(func(t *testing.T, text string) {
		if got := withoutValues(text); len(got) > len(text) {
			t.Errorf("%q grew to %q", text, got)
		}
	})
}
