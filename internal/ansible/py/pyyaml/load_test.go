package pyyaml

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/reeve/reeve/internal/ansible/value"
)

const manifest = `---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: "§-web"
  namespace: '§'
  labels:
    app.kubernetes.io/name: §
    tier: front # a comment
spec:
  replicas: 3
  selector:
    matchLabels:
      app.kubernetes.io/name: §
  template:
    metadata:
      labels:
        app.kubernetes.io/name: §
    spec:
      containers:
      - name: web
        image: example.test/web:1.2
        args: ["--port", "8080"]
        ports:
          - containerPort: 8080
        resources:
          limits:
            cpu: 500m
            memory: 1Gi
        stdin: false
`

// render puts the texts, in turn, as a resource's fields in place of each §.
func render(template string, texts ...*value.Text) value.Value {
	var b value.Builder
	for i, part := range strings.Split(template, "§") {
		if i > 0 {
			b.WriteText(texts[(i-1)%len(texts)])
		}
		b.WriteString(part)
	}
	return b.Value()
}

func note(text string) *value.Text { return value.FromField(text, "spec.note") }

func TestLoad(t *testing.T) {
	for text, want := range map[string]string{
		"":                                    "None",
		"[yes, Off, y, ~, tRue, '1']":         "[True, False, 'y', None, 'tRue', '1']",
		"[0755, 089, 0x1F, 1_0, 1:30, 0o7]":   "[493, '089', 31, 10, 90, '0o7']",
		"[1e3, 1.0e+3, .5, -.5, -.inf, 1.]":   "['1e3', 1000.0, 0.5, '-.5', -inf, 1.0]",
		"[2024-01-02, 2024-1-2]":              "[datetime.date(2024, 1, 2), '2024-1-2']",
		"2024-01-02T03:04:05.5Z":              "datetime.datetime(2024, 1, 2, 3, 4, 5, 500000, tzinfo=datetime.timezone.utc)",
		"[!!str 1, !!float 3, !!binary aGk=]": "['1', 3.0, b'hi']",
		"{a: 1, b: 2, a: 3}":                  "{'a': 3, 'b': 2}",
		"{z: 0, <<: [{a: 1}, {a: 2, z: 9}]}":  "{'a': 1, 'z': 0}",
		"\uFEFFa: 1\r\nb: |\r\n  x\r\n":       `{'a': 1, 'b': 'x\n'}`,
		"99999999999999999999":                "99999999999999999999",
	} {
		got, err := Load(text)
		if err != nil || value.Repr(got) != want {
			t.Errorf("Load(%q) = %s, %v; want %s", text, value.Repr(got), err, want)
		}
	}
}

func TestParseFaults(t *testing.T) {
	bomb := "a0: &a0 [x, x]\n"
	for i := 1; i < 40; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
	}
	for text, want := range map[string]string{
		"a: 1\nb: c: d\n":         "f.yml:2:5: invalid YAML: mapping values are not allowed",
		"a: 1\nb: {{ c }}\n":      "f.yml:2:5: a dict cannot be a key: a value that starts with {{ needs quotes",
		"a: 1\n---\nb: 2\n":       "f.yml:2:1: expected a single document",
		"a: &a [*a]":              "inside its own anchor",
		"a: 2024-02-30":           "is not a valid timestamp",
		"a: 1\nb: \x01":           "f.yml:2",
		strings.Repeat("- ", 600): "nested more than 500 deep",
		bomb:                      "aliases stand for more than 32 MiB",
	} {
		_, err := Parse("f.yml", []byte(text))
		if fault, ok := errors.AsType[*value.SourceError](err); !ok || !strings.Contains(err.Error(), want) || fault.Source == "" {
			t.Errorf("Parse(%.40q) failed with %v; want %q and the source line", text, err, want)
		}
	}
}

func TestParsePositions(t *testing.T) {
	root, err := Parse("f.yml", []byte("- name: a\n  when: !unsafe \"{{ b }}\"\n"))
	if err != nil {
		t.Fatal(err)
	}
	when := root.Items[0].Get("when")
	if _, unsafe := when.Value.(*value.Text); !unsafe || when.Position.String() != "f.yml:2:9" || when.Style != '"' {
		t.Errorf("got %#v", when)
	}
}

// describe shows a value with the kind and spans of each str.
func describe(v value.Value) string {
	if dict, ok := v.(*value.Dict); ok {
		var parts []string
		for key, item := range dict.All() {
			parts = append(parts, describe(key)+": "+describe(item))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	if items, ok := value.Items(v); ok {
		var parts []string
		for _, item := range items {
			parts = append(parts, describe(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	}
	if text, ok := v.(*value.Text); ok {
		return fmt.Sprintf("unsafe(%q, from a resource: %t)", text.S, len(text.Spans) > 0)
	}
	return value.Repr(v)
}

// checkReadersAgree reports whether the quick reader took the text.
func checkReadersAgree(t rapid.TB, text value.Value) bool {
	src, _ := sourceOf(text)
	if src.holdFields() != nil || len(src.held) > 0 {
		return false
	}
	quick, ok := readSimple(src)
	full, err := loadFully(src, false)
	if ok && (err != nil || describe(value.Tuple(quick)) != describe(value.Tuple(full))) {
		t.Fatalf("%q:\nquick %s\nfull  %s, %v", value.Str(text), describe(value.Tuple(quick)), describe(value.Tuple(full)), err)
	}
	return ok
}

func FuzzLoad(f *testing.F) {
	for _, seed := range []string{manifest, "- - a\n  - b: |\n      §\n\n- {a: [1, '§'], \"b\":c}\n---\n", "a: &a !!str \"§\n \\x41\"\n? *a\n: >2\n   §\n"} {
		f.Add(seed, "it's")
	}
	f.Fuzz(func(t *testing.T, template, field string) {
		if utf8.ValidString(field) && field != "" {
			checkReadersAgree(t, render(template, note(field)))
		}
	})
}

func TestQuickReaderAgreesWithLibrary(t *testing.T) {
	if !checkReadersAgree(t, render(manifest, note("demo"))) {
		t.Error("the quick reader gave up on a plain manifest")
	}
	pieces := []string{
		"\n", "\n", "\n ", "\n  ", "\n    ", " ", "- ", "- ", "-", "a: ", "b: ", "c:", "a:\n  ", ":", "a", "1", "é", "~", "§", `"§"`, "'§'", "'", `"`, `\`,
		"[", "]", "{", "}", ", ", "[a]", "{a: b}", " #", "#", "|\n  ", "|-\n ", "---", "...", "?", "<<",
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 30_000 {
		var template string
		for range 1 + random.IntN(9) {
			template += pieces[random.IntN(len(pieces))]
		}
		checkReadersAgree(t, render(template, note(pieces[random.IntN(len(pieces))])))
	}
}

func BenchmarkLoadManifest(b *testing.B) {
	text := render(manifest, note("demo"))
	b.Run("quick", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			_, _ = Load(text)
		}
	})
	b.Run("library", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			src, _ := sourceOf(text)
			_, _ = loadFully(src, true)
		}
	})
}
