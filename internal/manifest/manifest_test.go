package manifest_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/reeve/reeve/internal/manifest"
)

func parse(t *testing.T, text string) []manifest.Object {
	t.Helper()
	objects, err := manifest.Parse("in.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return objects
}

func places(objects []manifest.Object) string {
	var all []string
	for _, object := range objects {
		all = append(all, fmt.Sprintf("%s@%d", object.Kind(), object.Line))
	}
	return strings.Join(all, " ")
}

// asKubectl takes the round trips that a document takes to the API server.
func asKubectl(text []byte) (content map[string]any, err error) {
	encoded, err := yaml.YAMLToJSON(text)
	if err == nil {
		err = utiljson.Unmarshal(encoded, &content)
	}
	return content, err
}

const scalars = `a: [no, On, y, "no", ~, 0755, 0x1f, 1_000, 1.0, 1e3, 1.5, 1e30, 9223372036854775808, 4611686018427387904.0]
b: [2001-01-01, 2001-01-01T00:00:00Z, 1:30, !!binary /w==, !!str 1, -0.0]
c: &c {1: x, true: x, 1.5: x, k: first, k: last}
d: {<<: *c, e: [*c]}
`

func TestScalarsAreReadAsKubectlReadsThem(t *testing.T) {
	want, err := asKubectl([]byte(scalars))
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, parse(t, scalars)[0].Content); diff != "" {
		t.Error(diff)
	}
}

func TestStreams(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("kind: A\n---\nkind: B\n")
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]string{
		"":                                              "",
		"# only\n---\n---\nnull\n":                      "",
		"# c\n\nkind: A\n--- # c\n---\nkind: B":         "A@3 B@6",
		"\ufeffkind: A\r\n---\r\nkind: B\r\n":           "A@1 B@3",
		"kind: A\n\ufeff---\nkind: B\n":                 "A@1 B@3",
		"%YAML 1.1\n---\nkind: A\n...\nkind: B":         "A@3 B@5",
		"--- {kind: A}\n":                               "A@1",
		"kind: A\nx: |\n  ---\n  text\n":                "A@1",
		"{\"kind\":\"A\"}\n{\n\t\"kind\":\"B\"}":        "A@1 B@2",
		"kind: List\nitems:\n- kind: A\n\n- kind: B\n":  "A@3 B@5",
		"kind: PodList\nitems:\n- metadata: {}\n":       "Pod@3",
		"kind: AllowList\nspec: {}\n":                   "AllowList@1",
		"#" + strings.Repeat("x", 9000) + "\nkind: A\n": "A@2",
		utf16: "A@1 B@3",
	} {
		if got := places(parse(t, text)); got != want {
			t.Errorf("%.60q: got %q, want %q", text, got, want)
		}
	}
}

func TestAFaultSparesTheOtherDocuments(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	for _, test := range []struct{ text, want string }{
		{"a: 1\nb: c: d\n", "in.yaml:4: invalid YAML: mapping values"},
		{"a:\n  b: 1\n c: 2\n", "in.yaml:5: invalid YAML: did not find expected key"},
		{"a:\n\tb: 1\n", "in.yaml:4: invalid YAML: found character that cannot start any token; indent with spaces"},
		{"a: '{{ b }}'\nc: {{ d }}\n", `in.yaml:4: invalid YAML: a key is itself a mapping or a list; "{{" begins a template`},
		{"{{- if .Values.on }}\na: 1\n", "begins a template"},
		{"a:\u00a0b\nc: d\n", "no-break space"},
		{"```yaml\na: 1\n", "Markdown fence"},
		{"*/*: {}\n", `begins with "*" in quotes`},
		{"verbs:\n- *\n", `begins with "*" in quotes`},
		{"- a\n", "in.yaml:3: the document is not an object"},
		{"a: .inf\n", "JSON cannot hold"},
		{"{a: 1} {b: 2}\n", "in.yaml:3: invalid YAML"},
		{bomb, "excessive aliasing"},
		{"a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a, ", 90) + "]\n", "3 MiB"},
		{"a: " + strings.Repeat("x", 3<<20) + "\n", "3 MiB"},
		{"a: " + strings.Repeat("x", 9<<20) + "\n", "3 MiB"},
		{"a: " + strings.Repeat("[", 2000) + strings.Repeat("]", 2000) + "\n", "nested more than"},
	} {
		objects, err := manifest.Parse("in.yaml", []byte("kind: A\n---\n"+test.text+"---\nkind: B\n"))
		if err == nil || !strings.Contains(err.Error(), test.want) || len(objects) != 2 {
			t.Errorf("%.40q: got %d objects and %v, want 2 and %q", test.text, len(objects), err, test.want)
		}
	}
}

func TestLinesOfFields(t *testing.T) {
	object := parse(t, `# comment
kind: List
items:
- kind: A
  spec:
    ports:
    - name: a
    - name: b
      port: 1
    limits:
      a.io/b: 1
`)[0]
	for field, want := range map[string]int{
		"": 4, "status": 4, "spec.missing": 5, "spec.ports[1].port": 9, "spec.ports[7]": 6,
		"spec.limits.a.io/b": 11, "spec.limits[a.io/b]": 11,
	} {
		if got := object.LineOf(field); got != want {
			t.Errorf("%q: got line %d, want %d", field, got, want)
		}
	}
}

func TestFoldersAndStdin(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"a.yml": "kind: A", "b/c.JSON": `{"kind": "C"}`, ".git/d.yaml": "kind: D", "README.md": "words", "z.json": "{\n\"a\" 1 [}",
	} {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	objects, err := manifest.Read([]string{dir, "missing.yaml", "-"}, strings.NewReader("kind: S"))
	if got := places(objects); got != "A@1 C@1 S@1" {
		t.Errorf("got %q", got)
	}
	faults := manifest.Faults(err)
	if len(faults) != 2 || !strings.Contains(faults[0].Error(), "z.json:2: invalid JSON") || faults[1].Error() != "missing.yaml: no such file or directory" {
		t.Errorf("got %v", err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(scalars))
	f.Add([]byte("kind: List\nitems:\n- a: [1]\n---\n{\"a\": 1}\n{}"))
	f.Fuzz(func(t *testing.T, text []byte) {
		objects, _ := manifest.Parse("in.yaml", text)
		for _, object := range objects {
			if line := object.LineOf("a[0].b"); line < 1 {
				t.Errorf("line %d", line)
			}
			if _, err := utiljson.Marshal(object.Content); err != nil {
				t.Error(err)
			}
		}
	})
}

func TestWriteRoundTrips(t *testing.T) {
	content := parse(t, scalars)[0].Content
	var out bytes.Buffer
	if err := manifest.Write(&out, content, content); err != nil {
		t.Fatal(err)
	}
	again := parse(t, out.String())
	if len(again) != 2 || !cmp.Equal(content, again[1].Content) {
		t.Errorf("read back differently:\n%s", &out)
	}
}

func TestDuplicateKeys(t *testing.T) {
	objects := parse(t, "---\nkind: List\nitems:\n- a: 1\n- a: 1\n  a: 2\n---\n{\"a\": {\"b\": 1,\n\"b\": 2}}")
	var got []string
	for i, object := range objects {
		for _, duplicate := range object.Duplicates {
			got = append(got, fmt.Sprintf("%d@%d %s", i, duplicate.Line, duplicate.Message))
		}
	}
	if diff := cmp.Diff([]string{`1@6 line 6: key "a" already set in map`, `2@9 duplicate field "a.b"`}, got); diff != "" {
		t.Error(diff)
	}
}

func TestLinesInALargeMapping(t *testing.T) {
	var text strings.Builder
	for i := range 100 {
		fmt.Fprintf(&text, "key%d: x\n", i)
	}
	object := parse(t, text.String())[0]
	if found, missing := object.LineOf("key70"), object.LineOf("other"); found != 71 || missing != 1 {
		t.Errorf("got lines %d and %d, want 71 and 1", found, missing)
	}
}
