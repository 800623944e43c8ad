package admission_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reeve/reeve/internal/crd/admission"
	"github.com/reeve/reeve/internal/manifest"
)

const kilns = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: kilns.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Kiln, plural: kilns}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            status: {type: object, properties: {phase: {type: string, enum: [cold, hot]}}}
            spec:
              type: object
              properties:
                degrees: {type: integer, maximum: 1300, default: 900}
                glaze: {type: string, x-kubernetes-validations: [{rule: self == oldSelf, message: is immutable}]}
    - name: v1beta1
      served: true
      deprecated: true
      schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {heat: {type: integer}}}}}}
    - {name: v1alpha1, served: false, schema: {openAPIV3Schema: {type: object}}}
`

func parse(t *testing.T, text string) map[string]any {
	t.Helper()
	objects, err := manifest.Parse("test.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return objects[0].Content
}

func load(t *testing.T, text string) *admission.Definition {
	t.Helper()
	definition, err := admission.Load(parse(t, text))
	if err != nil {
		t.Fatal(err)
	}
	return definition
}

// kiln returns an object with some fields, or nil for none.
func kiln(t *testing.T, fields string) map[string]any {
	t.Helper()
	if fields == "" {
		return nil
	}
	return parse(t, "<<: {apiVersion: example.com/v1, kind: Kiln, metadata: {name: a}}\n"+fields)
}

// describe puts all that a verdict says on one line.
func describe(v admission.Verdict) string {
	var parts []string
	for _, cause := range v.Causes {
		parts = append(parts, cause.Reason+" at "+cause.Field)
	}
	for _, list := range [][2]string{
		{"warns", strings.Join(v.Warnings, ", ")}, {"defaults", strings.Join(v.Defaulted, ", ")},
		{"drops", strings.Join(v.Dropped, ", ")}, {"by", strings.Join(v.Rules, ", ")},
	} {
		if list[1] != "" {
			parts = append(parts, list[0]+" "+list[1])
		}
	}
	if v.Stored != nil {
		parts = append(parts, fmt.Sprint("stores ", v.Stored["spec"], " ", v.Stored["status"]))
	}
	return strings.Join(parts, "; ")
}

func TestAdmit(t *testing.T) {
	definition := load(t, kilns)
	for name, c := range map[string]struct {
		object, old string
		request     admission.Request
		want        string
	}{
		"a default is set": {object: "spec: {}", want: "defaults spec.degrees; by default; stores map[degrees:900] <nil>"},
		"a bound holds":    {object: "spec: {degrees: 2000}", want: "FieldValueInvalid at spec.degrees; by maximum"},
		"an unknown field warns": {
			object: "spec: {degrees: 1, x: 1}", want: `warns unknown field "spec.x"; by pruning; stores map[degrees:1] <nil>`,
		},
		"a strict request reports what follows an unknown field": {
			object: "spec: {degrees: 2000, x: 1}", request: admission.Request{Fields: "Strict"},
			want: "UnknownField at spec.x; FieldValueInvalid at spec.degrees; by unknown-field, maximum",
		},
		"a create cannot set the status": {object: "status: {phase: hot}", want: "drops status; stores <nil> <nil>"},
		"a transition rule runs on an update": {
			object: "spec: {degrees: 1, glaze: b}", old: "spec: {glaze: a}", want: "FieldValueInvalid at spec.glaze; by cel",
		},
		"an old fault is forgiven": {
			object: "spec: {degrees: 2000, glaze: a}", old: "spec: {degrees: 2000}",
			want: "by ratcheting; stores map[degrees:2000 glaze:a] <nil>",
		},
		"a write to the status keeps the spec": {
			object: "spec: {degrees: 2}\nstatus: {phase: hot}", old: "spec: {degrees: 1}", request: admission.Request{Status: true},
			want: "stores map[degrees:1] map[phase:hot]",
		},
		"a write to the status needs an object": {
			object: "status: {}", request: admission.Request{Status: true}, want: "NotFound at status; by not-served",
		},
		"the storage version decides what is kept": {
			object: "apiVersion: example.com/v1beta1\nspec: {heat: 1}",
			want: "warns example.com/v1beta1 Kiln is deprecated; use example.com/v1 Kiln; defaults spec.degrees; " +
				"drops spec.heat; by default; stores map[] <nil>",
		},
		"a version must be served": {object: "apiVersion: example.com/v1alpha1", want: "NotFound at apiVersion; by not-served"},
		"metadata is checked":      {object: "metadata: {name: A}", want: "FieldValueInvalid at metadata.name; by metadata"},
	} {
		t.Run(name, func(t *testing.T) {
			request := c.request
			request.Object, request.Old, request.Explain = kiln(t, c.object), kiln(t, c.old), true
			verdict, err := definition.Admit(t.Context(), request)
			if got := describe(verdict); err != nil || got != c.want {
				t.Errorf("got %q, %v\nwant %q", got, err, c.want)
			}
			if diff := cmp.Diff([]any{kiln(t, c.object), kiln(t, c.old)}, []any{request.Object, request.Old}); diff != "" {
				t.Errorf("the request was changed:\n%s", diff)
			}
		})
	}
}

func TestAVersionIsCheckedAlone(t *testing.T) {
	definition := load(t, strings.Replace(kilns, "self == oldSelf", "self.nothing", 1))
	if err := definition.Check("v1"); err == nil || !strings.Contains(err.Error(), "would refuse version v1 of kilns.example.com") {
		t.Errorf("v1: got %v", err)
	}
	if err := definition.Check("v1beta1"); err != nil {
		t.Errorf("v1beta1: got %v", err)
	}
}

func TestAnOldObjectThatOnlyAWebhookConvertsGivesNoVerdict(t *testing.T) {
	definition := load(t, kilns+"  conversion: {strategy: Webhook}\n")
	request := admission.Request{Object: kiln(t, "spec: {}"), Old: kiln(t, "apiVersion: example.com/v1beta1")}
	if _, err := definition.Admit(t.Context(), request); err == nil || !strings.Contains(err.Error(), "webhook") {
		t.Errorf("got %v", err)
	}
}

func TestAnEstablishedCRDKeepsItsScope(t *testing.T) {
	old := parse(t, kilns)
	moved := runtime.DeepCopyJSON(old)
	moved["spec"].(map[string]any)["scope"] = "Cluster"
	for want, request := range map[string]admission.Request{
		"stores":                          {Object: moved},
		"FieldValueInvalid at spec.scope": {Object: moved, Old: old},
	} {
		if verdict, err := admission.AdmitCRD(t.Context(), request); err != nil || !strings.HasPrefix(describe(verdict), want) {
			t.Errorf("got %.200q, %v; want %q", describe(verdict), err, want)
		}
	}
}

// TestALateCreateGetsTheFirstOnesVerdict holds the shortcut, which begins after some creates, to the server's walk.
func TestALateCreateGetsTheFirstOnesVerdict(t *testing.T) {
	definition := load(t, strings.Replace(kilns, "degrees: {", `shelves: {type: object, additionalProperties: {type: array, items: {type: object, properties: {
                  plain: {type: array, items: {type: string}},
                  set: {type: array, items: {type: string}, x-kubernetes-list-type: set},
                  keyed: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [id],
                    items: {type: object, required: [id], properties: {id: {type: string}}}},
                  inner: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}}}}}
                degrees: {`, 1))
	for range 20 {
		for fields, want := range map[string]bool{
			"plain: [a, a]": true, "set: [a, b]": true, "set: [a, a]": false, "keyed: [{id: a}, {id: a}]": false,
			"inner: {apiVersion: v1, kind: Pod}": true, "inner: {apiVersion: v1}": false,
		} {
			verdict, err := definition.Admit(t.Context(), admission.Request{Object: kiln(t, "spec: {shelves: {top: [{"+fields+"}]}}")})
			if err != nil || verdict.Accepted() != want {
				t.Fatalf("%s: got %q and %v", fields, describe(verdict), err)
			}
		}
	}
}
