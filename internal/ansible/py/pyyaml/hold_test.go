package pyyaml

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/reeve/reeve/internal/ansible/value"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

var hostileText = rapid.Custom(func(t *rapid.T) string {
	return strings.Join(rapid.SliceOfN(rapid.SampledFrom([]string{
		`"`, "'", `\`, `\n`, "\n", "\r\n", "\n---\n", "---", "...", " ", "\t", "\x00", "\u0085", "\u2028", "\uFEFF", "é", "😀",
		"\nevil: 1\n", `", evil: "`, "', evil: '", " #", ": ", "{{ x }}", "a", "}", "]", "&a", "*a",
	}), 0, 6).Draw(t, "pieces"), "")
})

// snippets are entries of a mapping with what they must load as. All else in them is there to mislead the lexer.
var snippets = []struct{ yaml, want string }{
	{`"§"`, "§"}, {"'§'", "§"}, {`"a\t§ b§"`, "a\t§ b§"}, {"'it''s §'", "it's §"}, {`!!str &x "§"`, "§"},
	{"\"a\n  §.\n  b\"", "a §. b"}, {"\n  '§' # it's", "§"},
	{"it's \"plain", `it's "plain`}, {"a\n  'b", "a 'b"}, {"|\n  \"x\n\n   'y", "\"x\n\n 'y\n"}, {">-\n  'x", "'x"}, {"a # \"", "a"},
}

func TestQuotedTextStaysText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 20 {
			text := note(hostileText.Draw(t, "text"))
			template, want := "", &value.Dict{}
			for i, snippet := range rapid.SliceOfN(rapid.SampledFrom(snippets), 1, 4).Draw(t, "snippets") {
				template += fmt.Sprintf("k%d: %s\n", i, strings.Replace(snippet.yaml, "&x", fmt.Sprint("&x", i), 1))
				want.Set(fmt.Sprint("k", i), strings.ReplaceAll(snippet.want, "§", text.S))
			}
			template += "flow: [it's, {'x§': \"§\"}]\n"
			want.Set("flow", value.NewList("it's", value.DictOf("x"+text.S, text.S)))
			documents, err := LoadAll(render(template, text))
			if err != nil || len(documents) != 1 || !value.Equal(documents[0], want) {
				t.Fatalf("%q gave %s, %v", template, value.Repr(value.Tuple(documents)), err)
			}
			loaded := documents[0].(*value.Dict).Dig("k0").(*value.Text)
			if len(loaded.Spans) == 0 {
				continue
			}
			again, err := Load(render("[\"§\"]", loaded))
			if strings.Count(loaded.S, "'") == strings.Count(text.S, "'") && (err != nil || !value.Equal(again, value.NewList(loaded))) {
				t.Fatalf("a second pass of %q gave %s, %v", loaded.S, value.Repr(again), err)
			}
		}
	})
}

func TestDerivedTextAddsNoKey(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 10 {
			text := note("").Derive(hostileText.Draw(t, "text"))
			documents, err := LoadAll(render("a: \"§§\"\nb: '§§'\n", text))
			if err != nil {
				if !strings.Contains(err.Error(), "spec.note") {
					t.Fatalf("the error does not name the field: %v", err)
				}
			} else if len(documents) != 1 || documents[0].(*value.Dict).Len() != 2 {
				t.Fatalf("got %s", value.Repr(value.Tuple(documents)))
			}
		}
	})
}

func TestSpans(t *testing.T) {
	derived := note("").Derive
	for _, c := range []struct {
		template string
		text     *value.Text
		want     string
	}{
		{"a:\n  b: 1\n  §\n", derived("c: \"x\"\n  d: 2"), "{'a': {'b': 1, 'c': 'x', 'd': 2}}"},
		{"a: §", derived(`{"b": "c\n"}`), `{'a': {'b': 'c\n'}}`},
		{"a: §", note("'b'"), "{'a': 'b'}"},
		{`a: "§"`, derived(`say \"hi\"`), `{'a': 'say "hi"'}`},
		{`a: "§"`, derived(`say "hi"`), `{'a': 'say "hi"'}`},
		{"a: '§'", derived("it''s"), `{'a': "it's"}`},
		{"a: '§'", note("it''s"), `{'a': "it''s"}`},
		{`a: "C:\§"`, note("new"), "line 1: cannot keep the text of spec.note"},
		{"a: §\n", note("b: c"), "{'a': 'b: c'}"},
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

func TestYAMLInsideABlockScalarKeepsItsSpans(t *testing.T) {
	const text = `x", evil: "y`
	for _, header := range []string{"|", "|+"} {
		outer, err := Load(render("config: "+header+"\n  a: 1\n  b: {c: \"§\"}\n", note(text)))
		if err != nil {
			t.Fatal(err)
		}
		inner, err := Load(outer.(*value.Dict).Dig("config"))
		if err != nil || !value.Equal(inner.(*value.Dict).Dig("b"), value.DictOf("c", text)) {
			t.Errorf("got %s, %v", value.Repr(inner), err)
		}
	}
}

func TestQuotedTextSurvivesARepairedComment(t *testing.T) {
	text := note("\", evil: \"#")
	loaded, err := Load(render("a: [1]#c\nb: \"§\"#c\nc: '§'\n", text))
	if want := value.DictOf("a", value.NewList(int64(1)), "b", text.S, "c", text.S); err != nil || !value.Equal(loaded, want) {
		t.Errorf("got %s, %v", value.Repr(loaded), err)
	}
}
