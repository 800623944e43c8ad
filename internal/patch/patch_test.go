package patch_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/patch"
)

const vendor = `
apiVersion: v1
kind: Pod
metadata: {name: dns, namespace: sys, labels: {app: dns}, finalizers: [a]}
spec:
  newerField: 1
  tolerations: [{key: one}, {key: two}]
  containers:
    - name: dns
      image: dns:1
      args: [-v, --password=hunter2]
      env: [{name: A, value: "1"}, {name: B, value: "2"}]
      ports: [{containerPort: 53}, {containerPort: 53, protocol: UDP}]
    - {name: side, image: side:1}
---
apiVersion: example.com/v1
kind: Pool
metadata: {name: "system:pool"}
spec: {peers: [{host: a, port: 1, weight: 1}, {host: a, port: 2}], tags: [p]}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: pools.example.com}
spec:
  group: example.com
  names: {kind: Pool}
  versions:
    - name: v1
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                free: {type: object, x-kubernetes-preserve-unknown-fields: true}
                tags: {type: array, x-kubernetes-list-type: set, items: {type: string}}
                peers:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [host, port]
                  items:
                    type: object
                    properties: {host: {type: string}, port: {type: integer, default: 1}, weight: {type: number}}
---
{apiVersion: other.example.com/v1, kind: Thing, metadata: {name: t}, spec: {parts: [{name: a}]}}
---
{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {same: hunter2, token: hunter3}}
`

func load(t testing.TB) []patch.Object {
	objects, err := patch.Loader{Stdin: strings.NewReader(vendor)}.Load(t.Context(), []string{"-"})
	if err != nil {
		t.Fatal(err)
	}
	return objects
}

// run applies a values file, a patch file after "patch ", or a setting after "set ".
func run(objects []patch.Object, input string) (results []patch.Object, warnings []string, err error) {
	var edits []patch.Edit
	if setting, ok := strings.CutPrefix(input, "set "); ok {
		edits = make([]patch.Edit, 1)
		edits[0], err = patch.ParseSetting(setting)
	} else if file, ok := strings.CutPrefix(input, "patch "); ok {
		edits, err = patch.ReadPatches([]string{"-"}, "", strings.NewReader(file))
	} else {
		edits, err = patch.ReadValues([]string{"-"}, strings.NewReader(input))
	}
	if err == nil {
		results, err = patch.Patcher{Warn: func(message string) { warnings = append(warnings, message) }}.Results(objects, edits)
	}
	return results, warnings, err
}

// at follows a path whose first step is an object's index.
func at(objects []patch.Object, path string) any {
	steps := strings.Fields(path)
	return manifest.Object{Content: objects[steps[0][0]-'0']}.Get(steps[1:]...)
}

func inDNS(fields string) string {
	return "Pod/dns: {spec: {containers: [{name: dns, " + fields + "}]}}"
}

func jsonPatch(operations string) string {
	return "patch {target: Pod/dns, patch: [" + operations + "]}"
}

func TestChanges(t *testing.T) {
	for _, c := range []struct{ input, path, want, warning string }{
		{"Pod/dns: {spec: {tolerations+: [{key: two}, {key: new}, {key: new}]}}", "0 spec tolerations", "[{key: one}, {key: two}, {key: new}]", ""},
		{"Pod/sys/dns: {spec: {readinessGates+: [{conditionType: a}]}}", "0 spec readinessGates", "[{conditionType: a}]", ""},
		{"Pod/dns: {spec: {tolerations: [{key: two}]}}", "0 spec tolerations", "[{key: two}]", `-:1: Pod/sys/dns: spec.tolerations: replacing the list drops 1 of its 2 entries ("one")`},
		{"Pod/dns: {spec: {tolerations: [{$patch: replace}]}}", "0 spec tolerations", "[]", ""},
		{"Pod/dns: {spec: {tolerations: null}}", "0 spec tolerations", "null", ""},
		{"Pod/dns: {spec: {affinity: {nodeAffinity: null}}}", "0 spec affinity", "null", ""},
		{"Pod/dns: {spec: {volumes: [{name: v, emptyDir: {}}]}}", "0 spec volumes", "[{name: v, emptyDir: {}}]", ""},
		{"Pod/dns: {spec: {newerField: 2}}", "0 spec newerField", "2", ""},
		{"Pod/dns: {metadata: {finalizers: [b]}}", "0 metadata finalizers", "[a, b]", ""},
		{"Pod/dns: null", "0 kind", "null", ""},
		{"Pod/d*: {spec: {hostname: z}}\n'*/dns': {spec: {hostname: a}}", "0 spec hostname", "a", ""},
		{"\ufeffPod/dns:\r\n  spec: {hostPID: yes}\r\n---\r\n", "0 spec hostPID", "true", ""},
		{"Pod/dns: {metadata: {name: new}}\nPod/new: {spec: {hostname: a}}", "0 spec hostname", "a", ""},
		{"# comment\rPod/dns:\r  spec: {hostPID: yes}\r", "0 spec hostPID", "true", ""},
		{"Pod/none: {$optional: true, spec: {hostname: a}}", "0 spec hostname", "null", ""},
		{"Pod/dns: {spec: {containers: [{name: sdie}]}}", "0 spec containers 2", "{name: sdie}", `no image; did you mean "side"?`},
		{inDNS("env: [{name: A, valueFrom: {secretKeyRef: {key: k}}}]"), "0 spec containers 0 env 0", "{name: A, valueFrom: {secretKeyRef: {key: k}}}", ""},
		{"set Pod/dns:spec.containers[0].env[0].valueFrom.secretKeyRef.key=k", "0 spec containers 0 env 0 value", "null", ""},
		{inDNS("env: [{name: A, valueFrom: {secretKeyRef: null}}]"), "0 spec containers 0 env 0 value", `"1"`, ""},
		{"Pod/dns: {spec: {volumes: [{name: v, emptyDir: {}}]}}\n---\nPod/dns: {spec: {volumes: [{name: v, nfs: {path: /}}]}}", "0 spec volumes", "[{name: v, nfs: {path: /}}]", ""},
		{inDNS("livenessProbe: {exec: {}, periodSeconds: 1}") + "\n---\n" + inDNS("livenessProbe: {grpc: {port: 1}}"), "0 spec containers 0 livenessProbe", "{grpc: {port: 1}, periodSeconds: 1}", ""},
		{"Thing/t: {spec: false}", "3 spec", "false", "spec: a boolean replaces a mapping"},
		{"Thing/t:\n  spec:\n  parts: []", "3 spec", "null", "-:2: Thing/t: spec: nothing follows the key"},
		{inDNS("args: [-v]"), "0 spec containers 0 args", "[-v]", `("--password")`},
		{inDNS("env: [{name: C}, {name: A, value: x}, {name: B, $patch: delete}]"), "0 spec containers 0 env", "[{name: A, value: x}, {name: C}]", ""},
		{inDNS("env+: [{name: B, value: x}]"), "0 spec containers 0 env", `[{name: A, value: "1"}, {name: B, value: x}]`, ""},
		{inDNS("ports: [{containerPort: 53, protocol: UDP, name: u}, {containerPort: 53, name: t}]"), "0 spec containers 0 ports",
			"[{containerPort: 53, name: t}, {containerPort: 53, protocol: UDP, name: u}]", ""},
		{inDNS("resources: {limits: {cpu: 1, memory: 1Gi}}"), "0 spec containers 0 resources limits", "{cpu: 1, memory: 1Gi}", ""},

		{"Pool/*: {spec: {peers: [{host: a, weight: 0.5}, {host: b, port: 2}]}}", "1 spec peers", "[{host: a, port: 1, weight: 0.5}, {host: a, port: 2}, {host: b, port: 2}]", ""},
		{"Pool.example.com/*: {spec: {tags: [q, p], free: {any: 1}}}", "1 spec tags", "[p, q]", ""},
		{"Thing/t: {spec: {parts: [{name: b}]}}", "3 spec parts", "[{name: b}]", "drops 1 of its 1"},

		{"patch {kind: Pod, metadata: {name: dns}, spec: {containers: [{name: first, image: i}]}}", "0 spec containers 0 name", "first", ""},
		{"patch {kind: Pod, metadata: {name: dns}, spec: {containers: [{name: side}, {name: last, image: i}]}}", "0 spec containers 2 name", "last", ""},
		{"patch {kind: Pod, metadata: {name: dns}, spec: {$setElementOrder/containers: [{name: side}, {name: dns}]}}", "0 spec containers 0 name", "side", ""},
		{"patch {kind: Pod, metadata: {name: dns, $deleteFromPrimitiveList/finalizers: [a]}}", "0 metadata finalizers", "[]", ""},
		{"patch {kind: Pod, metadata: {name: dns}, $patch: delete}", "0 kind", "null", ""},
		{"patch patches:\n- target: {labelSelector: app=dns}\n  patch: |\n    kind: Any\n    metadata: {name: any, labels: {a: b}}", "0 metadata", "{name: dns, namespace: sys, labels: {app: dns, a: b}, finalizers: [a]}", ""},
		{"patch {target: {kind: Job}, optional: true, patch: {spec: {hostname: a}}}", "0 spec hostname", "null", ""},
		{jsonPatch("{op: add, path: /spec/containers/1/args/-, value: a}, {op: add, path: /spec/containers/1/args/-, value: a}"), "0 spec containers 1 args", "[a, a]", ""},
		{jsonPatch("{op: add, path: /spec/tolerations/-, value: {key: one}}"), "0 spec tolerations", "[{key: one}, {key: two}]", ""},
		{jsonPatch("{op: add, path: /spec/tolerations, value: []}"), "0 spec tolerations", "[]", "drops 2 of its 2"},
		{jsonPatch("{op: remove, path: /spec/tolerations/0}"), "0 spec tolerations", "[{key: two}]", ""},

		{"set Pod/dns:spec.containers[name=dns].env[1].value=1.10", "0 spec containers 0 env 1 value", `"1.10"`, ""},
		{"set Pod/dns:metadata.labels[a.io/b]=true", "0 metadata labels a.io/b", `"true"`, ""},
		{`set Pod/dns:metadata.annotations.a\.io=x=y: z`, "0 metadata annotations a.io", `"x=y: z"`, ""},
		{"set Pod/dns:spec.securityContext.runAsUser=5", "0 spec securityContext", "{runAsUser: 5}", ""},
		{"set Pod/dns:spec.tolerations+={key: new}", "0 spec tolerations 2", "{key: new}", ""},
		{"set Pod/dns:spec.containers[0]=null", "0 spec containers", "[{name: side, image: side:1}]", ""},
		{"set Pool/system:pool:spec.tags+=7", "1 spec tags", `[p, "7"]`, ""},
	} {
		objects := load(t)
		results, warnings, err := run(objects, c.input)
		if err != nil {
			t.Errorf("%s: %v", c.input, err)
			continue
		}
		want, err := manifest.Document{Text: []byte(c.want)}.Tree()
		if diff := cmp.Diff(want.Value, at(results, c.path)); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", c.input, err, diff)
		}
		if got := strings.Join(warnings, "\n"); !strings.Contains(got, c.warning) || c.warning == "" && got != "" {
			t.Errorf("%s: warned %q, want %q", c.input, got, c.warning)
		}
		if diff := cmp.Diff(load(t), objects); diff != "" {
			t.Errorf("%s changed its input:\n%s", c.input, diff)
		}
	}
}

func TestFaults(t *testing.T) {
	for input, want := range map[string]string{
		"# comment\nPod/dsn: {}":                        "-:2: Pod/dsn matches no object; the nearest is Pod/dns",
		"Job/dns: {}":                                   "the nearest is Pod/dns",
		"Pod/other/dns: {}":                             "the nearest is Pod/sys/dns",
		"Pod/a: {}\nPod/b: {}":                          "-:2: Pod/b matches no object",
		"Pod/dns:\n  spec:\n    tolerasions+: []":       `-:3: Pod/sys/dns: spec.tolerasions+: unknown field "tolerasions"; did you mean "tolerations"?`,
		"Pod/dns: {spec: {tolerations+: [{efect: a}]}}": `spec.tolerations+[0].efect: unknown field "efect"`,
		"Pod/dns: {spec: {hostnme: null}}":              `did you mean "hostname"?`,
		"Pod/dns: {spec: {hostname+: [a]}}":             "only a list can be appended to",
		"Pod/dns: {spec: {tolerations+: {key: a}}}":     "expected a list of the items to append",
		"Pool/*: {spec: {peer: []}}":                    `Pool/system:pool: spec.peer: unknown field "peer"`,
		"Thing/t: {metadata: {lables: {}}}":             `did you mean "labels"?`,
		"Pod/dns: {metadata: null}":                     "without an apiVersion, a kind or a name",
		inDNS("env: [{name: A, value: 1}]"):             "expected a string, not an integer: put it in quotes",
		inDNS("env: [{value: a}]"):                      "merged by name",
		inDNS("env: [{nmae: a}]"):                       `unknown field "nmae"`,
		inDNS("ports: [{protocol: UDP}]"):               "merged by containerPort and protocol",
		"Pod/dns:\nPod/*: {}":                           "nothing below it",
		"Pod/dns: {}\nPod/dns: {}":                      `-:2: the key "Pod/dns" is given twice`,
		"Thing/t:\n  spec:\n    colour:red":             "-:2: Thing/t: spec: text would replace the whole mapping",
		"Thing/t:\n  spec:\n    colour:\u00a0red":       "text would replace the whole mapping",
		"Thing/t:\n  spec:\n    parts:\n      -a":       "text would replace the whole list",
		"Thing/t: {spec: {colour:red}}":                 "put a space after the colon",
		"replicas: 3":                                   "expected Kind/name",
		"Pod/[: {}":                                     "not a valid glob",
		"{apiVersion: v1, kind: Pod}":                   "pass it with --patch",

		"patch Pod/dns: {}":                                         "pass a values file with --values",
		"patch {kind: Pod, metadata: {name: dnss}}":                 "the nearest is Pod/dns",
		"patch [{op: remove, path: /spec}]":                         "needs a target",
		"patch {target: {knd: Pod}, patch: {}}":                     `unknown field "knd"`,
		"patch target: Pod/dns\npatch: |\n  spec:\n    nope: 1":     "-:4: Pod/sys/dns: spec.nope",
		jsonPatch("{op: add, path: /spec/tolerasions/-, value: 1}"): `unknown field "tolerasions"`,
		jsonPatch("{op: replace, path: /sepc/a, value: 1}"):         `Pod/sys/dns: replace /sepc/a: there is no /sepc; did you mean "spec"?`,
		jsonPatch("{op: test, path: /kind, value: Job}"):            "test failed",
		jsonPatch("{op: add, path: /spec/hostname}"):                "lacks its value",

		"set replicas=3": "expected Kind/name:path=value",
		"set Pod/dns:spec.containers[name=dsn].image=a":   `no item has name=dsn; did you mean "dns"?`,
		"set Pod/dns:spec.containers[2].image=a":          "no item 2",
		"set Pod/dns:spec.priority=high":                  "expected an integer, not a string",
		"set Pod/dns:spec.containers[0].image.tag=latest": "it has no fields",
	} {
		if results, _, err := run(load(t), input); results != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s:\n got %v\nwant %s", input, err, want)
		}
	}
}

func TestDiffMasksSecrets(t *testing.T) {
	objects := load(t)
	results, _, err := run(objects, "set Secret/s:stringData.token=hunter4")
	if err != nil {
		t.Fatal(err)
	}
	diff, err := patch.Diff(objects, results)
	if text := string(diff); err != nil || strings.Contains(text, "hunter") || !strings.Contains(text, "\n+  token: (hidden, after)\n") {
		t.Errorf("got %v:\n%s", err, diff)
	}
}

func TestPrintedTextMeansTheSame(t *testing.T) {
	data := map[string]any{}
	for _, text := range []string{"yes", "no", "on", "y", "1e3", "0755", "1:20", "~", "", "2001-01-01", "a: b", " x\n\ty\n", "---", "=", "\u2028"} {
		data[text] = text
	}
	objects := []patch.Object{{"apiVersion": "v1", "kind": "A", "data": data, "numbers": []any{int64(1) << 60, 0.5, 1e30}}}
	text, err := patch.Marshal(objects)
	if err != nil {
		t.Fatal(err)
	}
	read, err := manifest.Parse("printed", text)
	if err != nil || len(read) != 1 || !cmp.Equal(objects[0], read[0].Content) {
		t.Errorf("got %v and %v from:\n%s", read, err, text)
	}
}

func TestAppendingKeepsTheListAndIsIdempotent(t *testing.T) {
	objects := load(t)
	rapid.Check(t, func(t *rapid.T) {
		want, items := []any{Item{"key": "one"}, Item{"key": "two"}}, []string{}
		for _, key := range rapid.SliceOf(rapid.SampledFrom([]string{"one", "two", "a", "b"})).Draw(t, "keys") {
			items = append(items, fmt.Sprintf("{key: %s}", key))
			if !slices.ContainsFunc(want, func(item any) bool { return item.(Item)["key"] == key }) {
				want = append(want, Item{"key": key})
			}
		}
		values := fmt.Sprintf("Pod/dns: {spec: {tolerations+: [%s]}}\n---\n", strings.Join(items, ", "))
		results, _, err := run(objects, values+values)
		if err != nil || !cmp.Equal(any(want), at(results, "0 spec tolerations")) || !cmp.Equal(objects[1:], results[1:]) {
			t.Fatalf("got %v, %v", results, err)
		}
	})
}

type Item = map[string]any

func FuzzEdits(f *testing.F) {
	f.Add(inDNS("env+: [{name: B, $patch: delete}], ports: [{containerPort: 53}]"))
	f.Add(jsonPatch("{op: copy, from: /spec/containers/0, path: /spec/containers/-}"))
	f.Add(`set Pod/dns:spec.containers[name="dns"].args+=[a]`)
	objects, pristine := load(f), load(f)
	f.Fuzz(func(t *testing.T, input string) {
		if strings.HasPrefix(input, "patch ") && !strings.HasPrefix(input, "patch {target: Pod/dns, patch: [") {
			t.Skip("an entry's path would read a file")
		}
		if _, _, _ = run(objects, input); !cmp.Equal(pristine, objects) {
			t.Fatal("the input changed")
		}
	})
}
