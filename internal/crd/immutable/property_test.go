package immutable_test

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"pgregory.net/rapid"

	"github.com/reeve/reeve/internal/crd/definition"
	"github.com/reeve/reeve/internal/crd/immutable"
	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/testenv"
)

func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "15"), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
	testenv.Main(m)
}

var protectedPaths = []string{
	"spec.vhost", "spec.replicas", "spec.nested.namespace", `spec.nested["a.b/c-d"]`, "spec.whole", "spec.labels[*]",
	"spec.keyed.a", "spec.users[*].role", "spec.queues[*].kind", "spec.peers.host",
}

func must(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func brokers(t *testing.T, group string) *definition.Definition {
	text, err := os.ReadFile("testdata/crd.yaml")
	must(t, err)
	objects, err := manifest.Parse("crd.yaml", []byte(strings.ReplaceAll(string(text), "GROUP", group)))
	must(t, err)
	crd, err := definition.Decode(objects[0])
	must(t, err)
	return crd
}

// slots is the model: the protected value in each place that an object has, nil where it is unset.
func slots(object map[string]any) map[string]any {
	o := manifest.Object{Content: object}
	all := map[string]any{}
	for _, path := range [][]string{{"vhost"}, {"replicas"}, {"nested", "namespace"}, {"nested", "a.b/c-d"}, {"whole"}, {"keyed", "a"}} {
		all[strings.Join(path, " ")] = o.Get(append([]string{"spec"}, path...)...)
	}
	for _, key := range []string{"a", "b"} {
		if value := o.Get("spec", "labels", key); value != nil {
			all["item labels "+key] = value
		}
		if o.Get("spec", "users", key) != nil {
			all["item users "+key] = o.Get("spec", "users", key, "role")
		}
	}
	for _, list := range [][3]string{{"queues", "name", "kind"}, {"peers", "namespace", "host"}} {
		for _, index := range []string{"0", "1"} {
			if key := o.Text("spec", list[0], index, list[1]); key != "" {
				all["item "+list[0]+" "+key] = o.Get("spec", list[0], index, list[2])
			}
		}
	}
	return all
}

// allowed says whether an edit keeps every protected value.
func allowed(old, now map[string]any, options immutable.Options) bool {
	after := slots(now)
	for place, was := range slots(old) {
		is, kept := after[place]
		if !kept && !options.AllowRemoval || kept && !reflect.DeepEqual(was, is) && (was != nil || !options.SetOnce) {
			return false
		}
	}
	return true
}

// specFields draws each field of spec. The few values make edits meet again.
func specFields() map[string]*rapid.Generator[any] {
	text, null := rapid.SampledFrom([]any{"x", "y"}), rapid.Just[any](nil)
	object := func(fields map[string]*rapid.Generator[any]) *rapid.Generator[any] {
		return rapid.Custom(func(t *rapid.T) any {
			drawn := map[string]any{}
			for _, name := range slices.Sorted(maps.Keys(fields)) {
				if rapid.Bool().Draw(t, "has "+name) {
					drawn[name] = fields[name].Draw(t, name)
				}
			}
			return drawn
		})
	}
	mapOf := func(value *rapid.Generator[any]) *rapid.Generator[any] {
		return object(map[string]*rapid.Generator[any]{"a": value, "b": value})
	}
	listOf := func(key, field string) *rapid.Generator[any] {
		return rapid.Custom(func(t *rapid.T) any {
			items := []any{}
			for _, name := range rapid.SampledFrom([][]string{{}, {"a"}, {"b"}, {"a", "b"}, {"b", "a"}}).Draw(t, "keys") {
				item := object(map[string]*rapid.Generator[any]{field: text}).Draw(t, "item").(map[string]any)
				item[key] = name
				items = append(items, item)
			}
			return items
		})
	}
	return map[string]*rapid.Generator[any]{
		"free": text, "vhost": text, "replicas": rapid.SampledFrom([]any{int64(1), int64(2)}),
		"nested": rapid.OneOf(null, object(map[string]*rapid.Generator[any]{"namespace": rapid.OneOf(text, null), "a.b/c-d": text})),
		"whole":  mapOf(text), "labels": mapOf(text), "keyed": mapOf(rapid.OneOf(text, null)),
		"users":  mapOf(rapid.OneOf(object(map[string]*rapid.Generator[any]{"role": text}), null)),
		"queues": listOf("name", "kind"), "peers": listOf("namespace", "host"),
	}
}

// edit sets or unsets one field of spec, or removes spec.
func edit(t *rapid.T, object map[string]any, fields map[string]*rapid.Generator[any]) map[string]any {
	object = runtime.DeepCopyJSON(object)
	name := rapid.SampledFrom(append(slices.Sorted(maps.Keys(fields)), "spec")).Draw(t, "field")
	switch {
	case name == "spec":
		delete(object, "spec")
	case rapid.IntRange(0, 3).Draw(t, "unset") == 3:
		unstructured.RemoveNestedField(object, "spec", name)
	default:
		must(t, unstructured.SetNestedField(object, fields[name].Draw(t, name), "spec", name))
	}
	return object
}

func TestRandomEditsNeverChangeAProtectedValue(t *testing.T) {
	for _, way := range []string{"cel", "policy"} {
		for name, options := range map[string]immutable.Options{"strict": {}, "once": {SetOnce: true}, "removal": {AllowRemoval: true}} {
			t.Run(way+"/"+name, func(t *testing.T) {
				group := way + "-" + name + ".immutable.example.com"
				client, fields := install(t, group, way, options), specFields()
				verdicts := map[bool]int{}
				rapid.Check(t, func(r *rapid.T) {
					object := newBroker(group)
					for range rapid.IntRange(0, 15).Draw(r, "first fields") {
						object.Object = edit(r, object.Object, fields)
					}
					object, err := client.Create(t.Context(), object, metav1.CreateOptions{})
					must(r, err)
					for range 25 {
						next := edit(r, object.Object, fields)
						want := allowed(object.Object, next, options)
						stored, err := client.Update(t.Context(), &unstructured.Unstructured{Object: next}, metav1.UpdateOptions{})
						if want != (err == nil) || err != nil && !isRefusal(err) {
							r.Fatalf("from %v\nto   %v\nshould be allowed: %t, but got %v", object.Object["spec"], next["spec"], want, err)
						}
						if verdicts[want]++; want {
							object = stored
						}
					}
				})
				if verdicts[true] < 20 || verdicts[false] < 20 {
					t.Errorf("the edits are too one-sided to show much: %v", verdicts)
				}
			})
		}
	}
}

func isRefusal(err error) bool {
	return apierrors.IsInvalid(err) && strings.Contains(err.Error(), "is immutable") && !strings.Contains(err.Error(), "evaluating")
}

func newBroker(group string) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{"apiVersion": group + "/v1", "kind": "Broker", "metadata": map[string]any{"generateName": "b-"}}}
}

// install protects a CRD in one way, and returns when the server refuses to scale one of its resources.
func install(t *testing.T, group, way string, options immutable.Options) dynamic.ResourceInterface {
	cluster, crd := testenv.Cluster(t), brokers(t, group)
	client := dynamic.NewForConfigOrDie(cluster.Config)
	var objects []map[string]any
	if way == "cel" {
		result, err := immutable.Protect(t.Context(), crd, protectedPaths, options)
		must(t, err)
		objects = append(objects, result.Content)
	} else {
		policy, _, err := immutable.Policy(crd, protectedPaths, options)
		must(t, err)
		objects = append(policy, crd.Source.Content)
	}
	for _, content := range objects {
		object := &unstructured.Unstructured{Object: content}
		resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
		_, err := client.Resource(resource).Create(t.Context(), object, metav1.CreateOptions{FieldValidation: metav1.FieldValidationStrict})
		must(t, err)
	}
	resources := client.Resource(schema.GroupVersionResource{Group: group, Version: "v1", Resource: "brokers"}).Namespace(cluster.Namespace(t))
	testenv.Eventually(t, func() error {
		probe := newBroker(group)
		probe.Object["spec"] = map[string]any{"replicas": int64(1)}
		probe, err := resources.Create(t.Context(), probe, metav1.CreateOptions{})
		if err != nil {
			return err
		}
		_, err = resources.Patch(t.Context(), probe.GetName(), types.MergePatchType, []byte(`{"spec":{"replicas":2}}`), metav1.PatchOptions{}, "scale")
		if !isRefusal(err) {
			return errors.Join(fmt.Errorf("scaling %s was not refused", probe.GetName()), err)
		}
		return nil
	})
	return resources
}
