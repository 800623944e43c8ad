package validate_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"pgregory.net/rapid"

	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/testenv"
)

const (
	gizmoFile    = "testdata/gizmos.yaml"
	objectsAKind = 200
)

// TestAgreesWithTheServer sends the same generated writes to reeve and to the
// embedded server, and compares verdicts, causes, warnings and stored objects.
func TestAgreesWithTheServer(t *testing.T) {
	crds, err := manifest.ReadFile(gizmoFile)
	must(t, err)
	crd, s := crds[0], connect(t)
	schema := crd.Get("spec", "versions", "0", "schema", "openAPIV3Schema").(map[string]any)
	addUncheckedVersion(crd)
	namespace := testenv.Cluster(t).Namespace(t)
	gizmos, unchecked := s.install(t, crd, "v1").Namespace(namespace), s.install(t, crd, "v0").Namespace(namespace)

	for round, write := range []string{"create", "update", "status"} {
		t.Run(write, func(t *testing.T) {
			var objects, olds []map[string]any
			var want []answer
			for i := range objectsAKind {
				pair := pairs(schema, fmt.Sprintf("%s-%d", write, i)).Example(round*objectsAKind + i)
				objects, olds = append(objects, pair.object), append(olds, pair.old)
				want = append(want, s.answer(t, write, pair, gizmos, unchecked))
			}
			args := []string{"--crd", gizmoFile, "--validate", "warn", "-n", namespace, writeObjects(t, objects...)}
			if write != "create" {
				args = append(args, "--old", writeObjects(t, olds...))
			}
			if write == "status" {
				args = append(args, "--subresource", "status")
			}
			compareAnswers(t, objects, want, reeveValidate(t, args...))
		})
	}
}

func compareAnswers(t *testing.T, objects []map[string]any, want, got []answer) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%d results for %d objects", len(got), len(want))
	}
	accepted := 0
	for i := range want {
		if difference := cmp.Diff(want[i], got[i]); difference != "" {
			t.Errorf("%v\n-server +reeve:\n%s", objects[i], difference)
		}
		if want[i].Accepted {
			accepted++
		}
	}
	if min(accepted, len(want)-accepted) < len(want)/10 {
		t.Errorf("the server accepted %d of %d: the generator must give both verdicts often", accepted, len(want))
	}
}

// addUncheckedVersion lets the test store old objects that break the schema, for ratcheting.
func addUncheckedVersion(crd manifest.Object) {
	spec := crd.Get("spec").(map[string]any)
	spec["versions"] = append(spec["versions"].([]any), map[string]any{
		"name": "v0", "served": true, "storage": false,
		"schema": map[string]any{"openAPIV3Schema": map[string]any{"type": "object", "x-kubernetes-preserve-unknown-fields": true}},
	})
}

func (s *server) answer(t *testing.T, write string, p pair, gizmos, unchecked dynamic.ResourceInterface) answer {
	t.Helper()
	object := &unstructured.Unstructured{Object: runtime.DeepCopyJSON(p.object)}
	if write != "create" {
		old := &unstructured.Unstructured{Object: runtime.DeepCopyJSON(p.old)}
		old.SetAPIVersion("property.example.com/v0")
		stored, err := unchecked.Create(t.Context(), old, metav1.CreateOptions{})
		must(t, err)
		object.SetResourceVersion(stored.GetResourceVersion())
	}
	return s.ask(t, func() (*unstructured.Unstructured, error) {
		switch write {
		case "create":
			return gizmos.Create(t.Context(), object, metav1.CreateOptions{DryRun: dryRun})
		case "update":
			return gizmos.Update(t.Context(), object, metav1.UpdateOptions{DryRun: dryRun})
		}
		return gizmos.UpdateStatus(t.Context(), object, metav1.UpdateOptions{DryRun: dryRun})
	})
}

// pair is an object and an earlier state of it that shares about half its spec.
type pair struct{ object, old map[string]any }

func pairs(schema map[string]any, name string) *rapid.Generator[pair] {
	return rapid.Custom(func(t *rapid.T) pair {
		p := pair{object: gizmo(t, schema, name), old: gizmo(t, schema, name)}
		spec, isMap := p.object["spec"].(map[string]any)
		oldSpec, wasMap := p.old["spec"].(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(spec)) {
			if isMap && wasMap && oneIn(t, 2) {
				oldSpec[key] = spec[key]
			}
		}
		if oneIn(t, 6) {
			maps.Copy(p.object["metadata"].(map[string]any), pick(t, oddMetadata...))
		}
		return p
	})
}

var owner = map[string]any{"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": "1"}

var oddMetadata = []map[string]any{
	{"labels": map[string]any{"a": "b"}},
	{"labels": map[string]any{"a": int64(1)}},
	{"labels": map[string]any{"a/b/c": "not valid"}},
	{"annotations": map[string]any{"a": nil}},
	{"finalizers": []any{"unqualified"}},
	{"ownerReferences": []any{owner, owner}},
	{"lables": "misspelt"},
	{"generation": int64(7), "creationTimestamp": "2020-01-01T00:00:00Z"},
}

func gizmo(t *rapid.T, schema map[string]any, name string) map[string]any {
	properties := schema["properties"].(map[string]any)
	object := map[string]any{"apiVersion": "property.example.com/v1", "kind": "Gizmo", "metadata": map[string]any{"name": name}}
	for _, key := range []string{"spec", "status"} {
		if !oneIn(t, 8) {
			object[key] = generate(t, properties[key].(map[string]any))
		}
	}
	return object
}

// generate draws a value that mostly has the schema's type, and often breaks its other checks.
func generate(t *rapid.T, schema map[string]any) any {
	if oneIn(t, 25) {
		return pick[any](t, nil, nil, "text", int64(3), 1.5, true, []any{}, map[string]any{})
	}
	switch schema["type"] {
	case "string":
		return pick(t, "a", "a", "b", "b", "c", "", "Not valid", "ünï")
	case "integer":
		return pick[int64](t, 0, 1, 2, 2, 3, 7, -1, 11, 1<<31)
	case "number":
		return pick[any](t, 0.5, 2.0, int64(1), int64(0))
	case "array":
		items := []any{}
		for range pick(t, 0, 1, 1, 2, 3) {
			items = append(items, generate(t, schema["items"].(map[string]any)))
		}
		return items
	case "object":
		return generateObject(t, schema)
	}
	return pick[any](t, int64(80), "http", 0.5)
}

func generateObject(t *rapid.T, schema map[string]any) map[string]any {
	object := map[string]any{}
	properties, _ := schema["properties"].(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		if oneIn(t, 2+len(properties)/5) {
			object[name] = generate(t, properties[name].(map[string]any))
		}
	}
	if values, ok := schema["additionalProperties"].(map[string]any); ok {
		object["a.b/c"] = generate(t, values)
	} else if oneIn(t, 5) {
		object["bogus"] = map[string]any{"deep": nil}
	}
	if schema["x-kubernetes-embedded-resource"] == true {
		object["apiVersion"], object["kind"] = "v1", pick(t, "Pod", "Pod", "")
		object["metadata"] = map[string]any{"name": "inner", "colour": "red"}
	}
	return object
}

func pick[T any](t *rapid.T, choices ...T) T {
	return choices[draw(t, len(choices))]
}

func oneIn(t *rapid.T, n int) bool { return draw(t, n) == 0 }

// draw is uniform, whereas rapid's ranges favour their ends.
func draw(t *rapid.T, n int) int {
	number := 0
	for range 10 {
		number *= 2
		if rapid.Bool().Draw(t, "bit") {
			number++
		}
	}
	return number % n
}
