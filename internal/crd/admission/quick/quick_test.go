package quick_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"sigs.k8s.io/yaml"

	"github.com/reeve/reeve/internal/crd/admission/quick"
)

const schemaText = `
type: object
properties:
  spec:
    type: object
    x-kubernetes-validations: [{rule: %q, optionalOldSelf: %t}]
    oneOf: [{required: [a]}, {not: {required: [a]}, required: [b]}]
    properties:
      a: &item
        type: object
        required: [name]
        properties:
          name: {type: string, maxLength: 1}
          max-size: {x-kubernetes-int-or-string: true}
          namespace: {type: string, nullable: true}
      b: *item
      list: {type: array, maxItems: 2, items: *item}
      keyed: {type: array, items: *item, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name]}
      map: {type: object, additionalProperties: *item}
`

// TestPassesWhatTheServerPasses sends one check many objects that are nearly alike, so that what it remembers of one
// would show in the answer on another.
func TestPassesWhatTheServerPasses(t *testing.T) {
	for seed, rule := range []string{
		"!has(self.a) || self.a.name == 'x'",
		"!has(self.a) || has(self.a.__namespace__)",
		"!has(self.a) || self.a.?max__dash__size.orValue(1) == 1",
		"self.list.all(i, self.list.exists_one(j, i == j))",
		"self.list.size() < 2 || self.list[0] == self.list[1]",
		"self.list.size() < 2 || dyn(self.list[0]) == dyn(self.list[1])",
		"self.list.filter(i, has(i.max__dash__size)).size() != 1",
		"self.list.all(i, self.list.exists_one(j, i.name == j.name))",
		"self.list.all(i, !(i in self.list.filter(j, has(j.__namespace__))))",
		"size(self.keyed + self.keyed) != 2",
		"self.map.all(k, k == 'x' || self.map[k].name == 'x')",
		"oldSelf.hasValue() || size(self.list) == 1",
	} {
		t.Run(rule, func(t *testing.T) {
			check, passes := compile(t, fmt.Sprintf(schemaText, rule, rule[0] == 'o'))
			random, counts := rand.New(rand.NewPCG(uint64(seed), 1)), map[bool]int{}
			for range 600 {
				object := map[string]any{"spec": randomSpec(random)}
				want := passes(object)
				counts[want]++
				if got := check.Passes(object); got != want {
					t.Fatalf("got %t, and the server %t, for %v", got, want, object)
				}
			}
			if min(counts[true], counts[false]) < 30 {
				t.Errorf("the objects must give both answers often: %v", counts)
			}
		})
	}
}

// TestKeywordsPassWhatTheServerPasses does the same for each keyword that looks at a list or a mapping.
func TestKeywordsPassWhatTheServerPasses(t *testing.T) {
	const list, mapping = "type: array, items: {type: integer}, ", "type: object, properties: {a: {type: integer}, b: {type: integer}}, "
	values := []any{
		nil, true, "true", "1", int64(1), int64(2), 1.5, []any{}, []any{int64(1)}, []any{int64(2)},
		[]any{int64(1), int64(1)}, []any{int64(1), int64(2)}, map[string]any{}, map[string]any{"a": int64(1)},
		map[string]any{"a": int64(2)}, map[string]any{"b": int64(1)}, map[string]any{"c": int64(1)},
		map[string]any{"a": int64(1), "b": int64(1)},
	}
	for _, keywords := range []string{
		"type: boolean", "type: integer, maximum: 1", "type: string, pattern: '^1', nullable: true", "x-kubernetes-int-or-string: true",
		list + "minItems: 1", list + "maxItems: 1", list + "uniqueItems: true", list + "enum: [[1]]", list + "not: {items: {maximum: 1}}",
		mapping + "required: [a]", mapping + "minProperties: 1", mapping + "maxProperties: 1", mapping + "enum: [{a: 1}]",
		mapping + "additionalProperties: false", mapping + "allOf: [{required: [a]}]", mapping + "anyOf: [{properties: {a: {maximum: 1}}}]",
		mapping + "oneOf: [{required: [a]}, {required: [b]}]",
	} {
		check, passes := compile(t, "{type: object, properties: {spec: {"+keywords+"}}}")
		for _, value := range slices.Repeat(values, 2) { // The second round meets all that the first passed.
			object := map[string]any{"spec": value}
			if got := check.Passes(object); got != passes(object) {
				t.Errorf("%s: got %t for %v, unlike the server", keywords, got, value)
			}
		}
	}
}

func TestTheBudgetCountsRememberedRules(t *testing.T) {
	check, passes := compile(t, `{type: object, properties: {texts: {type: array, items: {type: array, items: {type: integer},
  x-kubernetes-validations: [{rule: "self.all(a, self.all(b, self.all(c, a + b + c >= 0)))"}]}}}}`)
	row := make([]any, 20)
	for i := range row {
		row[i] = int64(1)
	}
	if one := map[string]any{"texts": []any{row}}; !passes(one) || !check.Passes(one) {
		t.Error("one row must pass")
	}
	rows := make([]any, 1000) // One costs over 50,000, and the budget is 10,000,000.
	for i := range rows {
		rows[i] = row
	}
	if check.Passes(map[string]any{"texts": rows}) {
		t.Error("passed an object that is over the budget")
	}
}

// compile returns the check for a schema, and the server's own answer.
func compile(t *testing.T, text string) (*quick.Check, func(map[string]any) bool) {
	t.Helper()
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	var written apiextensionsv1.JSONSchemaProps
	var props apiextensions.JSONSchemaProps
	must(yaml.Unmarshal([]byte(text), &written))
	must(apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(&written, &props, nil))
	structural, err := schema.NewStructural(&props)
	must(err)
	validator, openAPI, err := validation.NewSchemaValidator(&props)
	must(err)
	rules := cel.NewValidator(structural, true, celconfig.PerCallLimit)
	return quick.New(structural, openAPI), func(object map[string]any) bool {
		faults, _ := rules.Validate(t.Context(), nil, structural, object, nil, celconfig.RuntimeCELCostBudget)
		return len(faults) == 0 && validator.Validate(object).IsValid()
	}
}

func randomSpec(random *rand.Rand) map[string]any {
	pick := func(choices ...any) any { return choices[random.IntN(len(choices))] }
	item := func() any {
		fields := map[string]any{"name": pick("x", "x", "z")}
		switch random.IntN(30) {
		case 0:
			fields["name"] = pick("long", int64(1), nil)
		case 1, 2, 3, 4, 5, 6:
			fields["max-size"] = pick(int64(1), int64(2), "1")
		case 7, 8, 9, 10, 11, 12:
			fields["namespace"] = pick("n", nil)
		}
		return fields
	}
	items := func() any { return []any{item(), item()}[:random.IntN(3)] }
	spec := map[string]any{"list": items(), "keyed": items(), "map": map[string]any{pick("x", "z").(string): item()}}
	for _, name := range []string{"a", "b"} {
		if random.IntN(4) > 0 {
			spec[name] = item()
		}
	}
	return spec
}
