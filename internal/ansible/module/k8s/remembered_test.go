package k8s

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/py/pyyaml"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/kube"
)

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func taskWith(args ...value.Value) *task {
	return &task{
		Call:    &module.Call{Args: module.Args{Dict: value.DictOf(args...)}},
		session: new(kube.Cluster).Session(kube.SessionOptions{}),
	}
}

// The same characters mean different objects, or none, as their origin varies.
func TestRememberedManifestsAreThoseThatThePlainPathGives(t *testing.T) {
	random := rand.New(rand.NewPCG(21, 1))
	seen, shared := map[*value.Dict]bool{}, 0
	for range 5000 {
		note := pick(random, "plain", "7", "a: b", "x\"\n  y: \"z", "x\n  y: z", "[1, 2]", "é", "x\n---\nkind: Pod")
		var rendered value.Builder
		quote := pick(random, "", `"`)
		rendered.WriteString("kind: ConfigMap\nmetadata: {name: a}\ndata:\n  note: " + quote)
		rendered.Write(pick[value.Value](random, note, value.Unsafe(note), value.Secret(note),
			value.FromField(note, "spec.note"), value.FromField(note, "spec.other"),
			value.Trust(value.FromField(note, "spec.note"))))
		rendered.WriteString(quote + pick(random, "\n", "\n---\n---\n- kind: Service\n"))
		str, applied := rendered.Value(), random.IntN(2) == 0

		call := taskWith("apply", applied)
		got, err := call.loadManifests(t.Context(), str)
		want, wantErr := pyyaml.LoadManifests(str)
		if fmt.Sprint(err) != fmt.Sprint(wantErr) || !reflect.DeepEqual(got, want) {
			t.Fatalf("%#v gave %s, %v; want %s, %v", str, value.Repr(value.Tuple(got)), err,
				value.Repr(value.Tuple(want)), wantErr)
		}
		for i, document := range got {
			definition, ok := document.(*value.Dict)
			if !ok {
				continue
			}
			if seen[definition] {
				shared++
				if value.HasSecret(str) {
					t.Fatalf("%#v has a secret, and was kept", str)
				}
			}
			seen[definition] = true
			// With server_side_apply, apply sends the plain body.
			recorded := applied && random.IntN(2) == 0
			body, err := call.body(definition, recorded)
			wantBody, wantErr := bodyOf(want[i].(*value.Dict), recorded)
			if fmt.Sprint(err) != fmt.Sprint(wantErr) || !bytes.Equal(body, wantBody) {
				t.Fatalf("the body is %s, %v; want %s, %v", body, err, wantBody, wantErr)
			}
		}
	}
	if shared < 500 {
		t.Errorf("only %d documents were remembered", shared)
	}
}

func TestATasksNamespaceIsNotRemembered(t *testing.T) {
	for _, namespace := range strings.Fields("a a a b b a") {
		call := taskWith("resource_definition", "kind: ConfigMap\nmetadata: {name: roaming}\n", "namespace", namespace)
		definitions, err := call.definitions(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		body, err := call.body(definitions[0], false)
		if err != nil || !bytes.Contains(body, []byte(`"namespace":"`+namespace+`"`)) {
			t.Errorf("the body for %s is %s, %v", namespace, body, err)
		}
	}
}

func TestRememberedObjectsAreThoseThatThePlainPathGives(t *testing.T) {
	random := rand.New(rand.NewPCG(21, 2))
	seen, shared := map[*value.Dict]bool{}, 0
	for range 2000 {
		kind := pick(random, "ConfigMap", "Secret")
		object, err := kube.ParseObject(fmt.Appendf(nil,
			`{"apiVersion":"v1","kind":%q,"metadata":{"name":"a"},"data":{"a":"%d"},"items":[1,2]}`,
			kind, random.IntN(20)))
		if err != nil {
			t.Fatal(err)
		}
		call := taskWith("hidden_fields", value.Strings(pick(random, nil, []string{"data.a"}, []string{"items[0]"})))
		got, err := call.shown(object)
		want, _ := decode(object)
		MarkSecret(want)
		if err != nil || !reflect.DeepEqual(got, call.withoutHidden(want)) {
			t.Fatalf("%s is shown as %s, %v; want %s", object.JSON, value.Repr(got), err, value.Repr(want))
		}
		if seen[got] {
			shared++
			if kind == "Secret" {
				t.Fatal("a Secret was kept")
			}
		}
		seen[got] = true
	}
	if shared < 100 {
		t.Errorf("only %d objects were remembered", shared)
	}
}
