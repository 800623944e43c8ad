package diff_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/reeve/reeve/internal/crd/definition"
	"github.com/reeve/reeve/internal/crd/diff"
	"github.com/reeve/reeve/internal/manifest"
)

const template = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: as.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: A, plural: as, shortNames: [a]}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {%s}}}}}
`

func check(t *testing.T, old, now, want string) {
	t.Helper()
	var crds [2]*definition.Definition
	for i, text := range []string{old, now} {
		objects, err := manifest.Parse("crd.yaml", []byte(text))
		if err == nil {
			crds[i], err = definition.Decode(objects[0])
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	var got []string
	for _, change := range (diff.Pair{Old: crds[0], New: crds[1]}).Changes() {
		got = append(got, change.Class+" "+change.Code)
		if !slices.Contains(diff.Codes(), change.Code) || change.Class != string(diff.Safe) && change.Mend == "" {
			t.Errorf("%s has no mend", change.Code)
		}
	}
	if strings.Join(got, ", ") != want {
		t.Errorf("got %q, want %q, from%s\nto%s", got, want, old, now)
	}
}

func TestSchemaChangesBothWays(t *testing.T) {
	const rules = "x-kubernetes-validations: "
	for _, c := range [][4]string{
		{"type: string", "type: integer", "breaking type-changed", "breaking type-changed"},
		{"", "description: d", "safe description-changed", "safe description-changed"},
		{"", "properties: {a: {type: object, required: [b]}}", "safe field-added", "breaking field-removed"},
		{"", "required: [a], properties: {a: {}}", "breaking required-added", "breaking field-removed"},
		{"properties: {a: {}}", "required: [a], properties: {a: {}}", "breaking required-added", "safe required-removed"},
		{"properties: {a: {default: 1}}", "required: [a], properties: {a: {default: 1}}", "risky required-added", "safe required-removed"},
		{"", "default: 1", "risky default-changed", "breaking default-changed"},
		{"default: 1", "default: 2", "breaking default-changed", "breaking default-changed"},
		{"", "enum: [a]", "breaking enum-narrowed", "risky enum-widened"},
		{"enum: [a, b]", "enum: [b]", "breaking enum-narrowed", "risky enum-widened"},
		{"enum: [a, b]", "enum: [b, a]", "", ""},
		{"", "minimum: 0", "breaking bound-tightened", "safe bound-loosened"},
		{"", "minLength: 0", "", ""},
		{"minItems: 1", "minItems: 2", "breaking bound-tightened", "safe bound-loosened"},
		{"", "maxProperties: 9", "breaking bound-tightened", "safe bound-loosened"},
		{"maxLength: 9", "maxLength: 8", "breaking bound-tightened", "safe bound-loosened"},
		{"maximum: 9", "maximum: 9, exclusiveMaximum: true", "breaking bound-tightened", "safe bound-loosened"},
		{"multipleOf: 2", "multipleOf: 4", "breaking bound-tightened", "safe bound-loosened"},
		{"maximum: 9", "maximun: 9", "risky unknown-field, safe bound-loosened", "breaking bound-tightened"},
		{"", "pattern: a", "breaking pattern-changed", "safe pattern-changed"},
		{"", "format: uuid", "breaking format-changed", "safe format-changed"},
		{"format: int32", "format: int64", "risky format-changed", "breaking format-changed"},
		{"", "nullable: true", "risky nullable-changed", "breaking nullable-changed"},
		{"", "oneOf: [{required: [a]}]", "breaking junctor-changed", "safe junctor-changed"},
		{"", "x-kubernetes-list-type: set", "breaking list-type-changed", "risky list-type-changed"},
		{"", "x-kubernetes-list-type: atomic", "safe list-type-changed", "safe list-type-changed"},
		{"x-kubernetes-list-map-keys: [a]", "x-kubernetes-list-map-keys: [b]", "breaking list-type-changed", "breaking list-type-changed"},
		{"", "x-kubernetes-map-type: atomic", "risky map-type-changed", "risky map-type-changed"},
		{"", "x-kubernetes-preserve-unknown-fields: true", "safe pruning-changed", "breaking pruning-changed"},
		{"", "x-kubernetes-embedded-resource: true", "breaking embedded-changed", "risky embedded-changed"},
		{"items: {properties: {a: {}}}", "items: {}", "breaking field-removed", "safe field-added"},
		{"additionalProperties: {}", "additionalProperties: {maxLength: 1}", "breaking bound-tightened", "safe bound-loosened"},
		{"", rules + "[{rule: self > 1}]", "breaking rule-added", "safe rule-removed"},
		{"", rules + "[{rule: self == oldSelf}]", "breaking rule-added", "risky rule-removed"},
		{rules + "[{rule: self>1}]", rules + "[{rule: self > 1}]", "", ""},
		{rules + `[{rule: self == 'a b'}]`, rules + `[{rule: self == 'ab'}]`, "breaking rule-changed", "breaking rule-changed"},
		{rules + "[{rule: self}]", rules + "[{rule: self, message: m}]", "safe rule-message-changed", "safe rule-message-changed"},
		{"", "properties: {a: {}}, " + rules + "[{rule: '!has(self.a) || self.a'}]", "risky rule-added, safe field-added", "safe rule-removed, breaking field-removed"},
	} {
		old, now := fmt.Sprintf(template, c[0]), fmt.Sprintf(template, c[1])
		check(t, old, now, c[2])
		check(t, now, old, c[3])
	}
}

func TestNamesAndVersionsBothWays(t *testing.T) {
	base := fmt.Sprintf(template, "type: string")
	second := func(storage bool, kind string) string {
		return fmt.Sprintf("  - {name: v2, served: true, storage: %t, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: %s}}}}}\n", storage, kind)
	}
	with := func(old, now string) string { return strings.Replace(base, old, now, 1) }
	for _, c := range [][3]string{
		{with("Namespaced", "Cluster"), "breaking scope-changed", "breaking scope-changed"},
		{with("plural: as", "plural: bs"), "breaking name-changed", "breaking name-changed"},
		{with("[a]", "[]"), "risky name-changed", "safe name-changed"},
		{with("served: true", "served: false"), "breaking version-removed", "safe version-added"},
		{with("served:", "subresources: {status: {}}, served:"), "risky subresource-changed", "breaking subresource-changed"},
		{with("served:", "selectableFields: [{jsonPath: .spec}], served:"), "safe selectable-changed", "breaking selectable-changed"},
		{base + second(false, "string"), "safe version-added", "breaking version-removed"},
		{base + second(false, "integer"), "safe version-added, breaking versions-differ", "breaking version-removed"},
		{base + second(false, "integer") + "  conversion: {strategy: Webhook}\n", "safe version-added, risky conversion-changed", "risky conversion-changed, breaking version-removed"},
		{with("storage: true", "storage: false") + second(true, "string"), "safe version-added, risky storage-changed", "breaking stored-version-removed, risky storage-changed"},
	} {
		check(t, base, c[0], c[1])
		check(t, c[0], base, c[2])
	}
}
