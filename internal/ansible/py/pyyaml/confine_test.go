package pyyaml

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/reeve/reeve/internal/ansible/value"
)

var hostilePieces = []string{
	`"`, "'", `\`, "\n", "\n  ", "\n    ", "\r", "\r\n", "\n---\n", "---", "...", " ", "\t", "\x00", "\u0085", "\u2028", "\uFEFF",
	"é", "😀", "evil: 1", "evil", ":", ": ", " #", "#", ",", ", ", "{", "}", "[", "]", "&a ", "*a", "!!int ", "- ", "-", "? ", "|", ">",
	"<<", "=", "%", "@", "a", "a",
}

func hostile(random *rand.Rand) string {
	var text strings.Builder
	for range 1 + random.IntN(5) {
		text.WriteString(hostilePieces[random.IntN(len(hostilePieces))])
	}
	return text.String()
}

// places are templates in which each § is part of a scalar, and the role's own values are all "own".
var places = []string{
	"a:\n  b: §\n  c: own\n",
	"a:\n  b: x§\n  c: own\n",
	"a:\n  b: §:§ # own\n  c: own\n",
	"a:\n  b: §§x\n  c: own\n",
	"a:\n  b: x §\n   y\n  c: own\n",
	"a:\n- §\n- own\n",
	"a:\n- x§: own\n  c: own\n",
	"a:\n  §x: own\n  c: own\n",
	"a: [§, own]\nb: {c: x§, d: own}\n",
	"a: &a own # §\n# §\nb: own\n",
	"a:\n  b: |\n    §\n  c: own\n",
	"a:\n  b: |\n    x\n    §\n    y\n  c: own\n",
	"a:\n- >-\n  § §\n  y\n- own\n",
	"a: |2 # §\n   §x\nb: '§'\nc: own",
}

// outline shows the structure of a value, and where the role's own values are.
func outline(v value.Value) string {
	var parts []string
	switch v := v.(type) {
	case *value.Dict:
		for _, item := range v.All() {
			parts = append(parts, outline(item))
		}
		return "{" + strings.Join(parts, " ") + "}"
	case *value.List:
		for _, item := range v.Items {
			parts = append(parts, outline(item))
		}
		return "[" + strings.Join(parts, " ") + "]"
	}
	if value.Str(v) == "own" {
		return "own"
	}
	return "text"
}

func TestAFieldStaysInItsNode(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, template := range places {
		want, err := Load(render(template, note("a")))
		if err != nil {
			t.Fatal(err)
		}
		for i := range 600 {
			text := note(hostile(random))
			if i%3 == 0 {
				text = note("").Derive(text.S)
			}
			trimmed := strings.TrimSpace(text.S)
			if trimmed == "" || isFlowNode(strings.TrimRight(text.S, blanks), text.Spans[0].Form) {
				continue
			}
			load := []func(value.Value) ([]value.Value, error){LoadAll, LoadManifests}[i%2]
			documents, err := load(render(template, text))
			if err != nil || len(documents) != 1 || outline(documents[0]) != outline(want) {
				t.Errorf("%q with %q gave %s, %v", template, text.S, value.Repr(value.Tuple(documents)), err)
				break
			}
			kept := !value.EachStr(documents[0], func(str value.Value) bool { return !strings.Contains(value.Str(str), trimmed) })
			if !kept && i%3 != 0 && !strings.Contains(template, "own # §") {
				t.Errorf("%q lost %q: %s", template, text.S, value.Repr(documents[0]))
				break
			}
		}
	}
}

func TestYAMLOnPurpose(t *testing.T) {
	as := func(form value.Form, text string) *value.Text {
		return note(text).Respan(func(span *value.Span) { span.Form = form })
	}
	for _, c := range []struct {
		template string
		text     *value.Text
		want     string
	}{
		{"a: §", note("3"), "{'a': 3}"},
		{"a: §\nb: 1", note("nginx\n"), "{'a': 'nginx', 'b': 1}"},
		{"a: §", note("{b: [1]}"), "{'a': {'b': [1]}}"},
		{"a: &a 1\nb: §", note("[*a]"), "'b': '[*a]'"},
		{"a: [§]", note("{b: 1}: c"), "['{b: 1}: c']"},
		{"§", note("a: 1\nb: 2"), "{'a': 1, 'b': 2}"},
		{"a:\n  b: 1\n§\n", note("  c: 2\nd: 3\n"), "{'a': {'b': 1, 'c': 2}, 'd': 3}"},
		{"a:\n  § # more\n", note("b: 1\n  c: 2"), "{'a': {'b': 1, 'c': 2}}"},
		{"a:\n  §\n", note("b: 1\n---\nc: 2"), "line 2: the text of spec.note has a line that is indented less"},
		{"a:\n  b: §\n", as(value.Trusted, "1\nc: 2"), "{'a': {'b': 1}, 'c': 2}"},
		{`a: ["§"]`, as(value.Trusted, `b", "c`), "['b', 'c']"},
		{"a: |\n  b\n§\n", as(value.YAML, "c: 1"), `{'a': 'b\n', 'c': 1}`},
		{"a:\n  b: |\n    §\n", as(value.YAML, "x\n    y\n"), `'x\ny\n'`},
		{"a:\n  b: |\n    §\n", as(value.YAML, "x\n  c: 1"), "would end its block scalar: write `| indent(4)`"},
		{"a: |\n  §\nb: 1", note("x\ny\n"), `{'a': 'x\ny\n', 'b': 1}`},
		{"a: §", value.AsText(value.NewList(note(`', "b`))), `['\', "b']`},
		{"§", as(value.Mixed, "a: 1\nb: 2"), "went through a filter together with the role's own text"},
		{"a: &§ 1", note("b\nc: "), "cannot tell whether the text of spec.note stays"},
	} {
		loaded, err := Load(render(c.template, c.text))
		got := value.Repr(loaded)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%q with %q gave %s, want %s", c.template, c.text.S, got, c.want)
		}
	}
}

func TestASecretIsFollowedThroughYAML(t *testing.T) {
	secret := value.AsText(value.Secret("p w"))
	for template, want := range map[string]string{
		"a: x § y":                   "x ******** y",
		"a: >-\n  x\n  §\n  y":       "x ******** y",
		`a: "x\t\"\u00e9 §\n y"`:     "x\t\"é ********\n y",
		"a: 'it''s\n  § and ''so'''": "it's ******** and 'so'",
	} {
		loaded, err := Load(render(template, secret))
		if got := value.Str(value.Masked(loaded).(*value.Dict).Dig("a")); err != nil || got != want {
			t.Errorf("%q gave %q, %v; want %q", template, got, err, want)
		}
	}
	_, err := Load(render("a: *§", secret))
	if fault, ok := err.(*value.SourceError); !ok || strings.Contains(fault.Error()+fault.Source, "p ") { //nolint:errorlint // Load returns it as it is.
		t.Errorf("got %#v", err)
	}
}
