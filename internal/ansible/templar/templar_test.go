package templar_test

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"testing"

	"github.com/reeve/reeve/internal/ansible/jinja"
	"github.com/reeve/reeve/internal/ansible/py/pyyaml"
	"github.com/reeve/reeve/internal/ansible/templar"
	"github.com/reeve/reeve/internal/ansible/value"
)

type host struct{ *value.Dict }

func (h host) Variable(name string) (value.Value, bool)      { return h.Get(name) }
func (host) Include(string) (*templar.File, error)           { return nil, fs.ErrNotExist }
func (host) Unknown(jinja.Kind, string) (*jinja.Func, error) { return nil, nil }

func (host) Decrypt(string) (string, error) { return "", errors.ErrUnsupported }

var classic = templar.New(templar.Options{})

func with(t testing.TB, engine *templar.Engine, pairs ...value.Value) *templar.Templar {
	return engine.NewTemplar(t.Context(), host{value.DictOf(pairs...)})
}

func TestNative(t *testing.T) {
	native := with(t, templar.New(templar.Options{Native: true}), "n", int64(3), "s", "42")
	for text, want := range map[string]string{
		"{{ n + 1 }}": "4", "{{ s }}": "42", "{{ n | string }}": "'3'", "{{ n }}.5": "3.5", "{{ none }}": "None",
		"a{{ none }}": "'aNone'", "'{{ n }}'": `"'3'"`, "[{{ n }}, true]": "'[3, true]'", "{{ range(2) }}": "[0, 1]",
		"{% if false %}{% endif %}": "None", "{{ n }}, 4": "(3, 4)", " {{ n }}": "' 3'",
		"\n# size\n{{ n }}": "3", "\n {{ n }}": `'\n 3'`,
	} {
		if got, err := native.Template(text); err != nil || value.Repr(got) != want {
			t.Errorf("%s: got %s, %v; want %s", text, value.Repr(got), err, want)
		}
	}
}

func TestNativeTemplateFiles(t *testing.T) {
	engine := templar.New(templar.Options{Native: true})
	lookup := templar.FileOptions{Lookup: true, Convert: true}
	for _, test := range []struct {
		text    string
		options templar.FileOptions
		want    string
	}{
		{"{{ n }}\n", lookup, "'3'"},
		{"{{ n }}\n", templar.FileOptions{Lookup: true, Convert: true, Native: true}, "3"},
		{"{\"a\": {{ n }}}\n", lookup, `"{'a': 3}"`},
		{"{\"a\": {{ n }}}\n", templar.FileOptions{Lookup: true}, `'{"a": 3}\n'`},
		{"a{{ none }}", lookup, "'aNone'"},
		{"a{{ none }}", templar.FileOptions{}, "'aNone'"},
	} {
		got, err := with(t, engine, "n", int64(3)).RenderFile(engine.NewFile("t.j2", test.text), test.options)
		if err != nil || value.Repr(got) != test.want {
			t.Errorf("%q with %+v: got %s, %v; want %s", test.text, test.options, value.Repr(got), err, test.want)
		}
	}
}

func TestExtensionsAreOffUnlessAskedFor(t *testing.T) {
	const text = "{% for i in [1] %}{% do i %}{% break %}{% endfor %}"
	if _, err := with(t, classic).Template(text); err == nil || !strings.Contains(err.Error(), "jinja2_extensions") {
		t.Errorf("got %v", err)
	}
	extended := templar.New(templar.Options{Extensions: []string{"jinja2.ext.do", "jinja2.ext.loopcontrols"}})
	if _, err := with(t, extended).Template(text); err != nil {
		t.Error(err)
	}
}

func TestResourceTextIsNeverEvaluated(t *testing.T) {
	const attack = "{{ 6 * 7 }}"
	note := value.FromField(attack, "spec.note")
	for _, route := range []string{
		"{{ note }}", "{{ note[:1] ~ note[1:] }}", "{{ note | list | join }}", "{{ note.encode().decode() }}",
		"{{ {note: 1} | first }}", "{{ spec | first }}", "{{ alias }}", "{% for k in spec %}{{ k }}{% endfor %}",
	} {
		first, err := with(t, classic, "note", note, "alias", "{{ note }}", "spec", value.DictOf(attack, note)).Template(route)
		if err != nil {
			t.Fatal(route, err)
		}
		if got, err := with(t, classic, "fact", first).Template("{{ fact }}"); value.Str(got) != attack {
			t.Errorf("%s: got %v, %v", route, got, err)
		}
	}
}

func TestResourceTextInAConditionIsOnlyAConstant(t *testing.T) {
	for _, test := range []struct {
		condition, field string
		allowed          bool
	}{
		{"'{{ x }}' == 'present'", "present", true},
		{"{{ x }} > 1", "3", true},
		{"{{ x }}", "true", true},
		{"{{ x }}", "secret", false},
		{"{{ x }} > 1", "secret | length", false},
		{"'{{ x }}' == 'a'", "' or secret or '", false},
		{"'a'{{ x }}'b'", "if", false},
	} {
		run := with(t, classic, "x", value.FromField(test.field, "spec.x"), "secret", "s")
		holds, err := run.Test(classic.CompileCondition(test.condition, value.Position{File: "main.yml", Line: 4}))
		if holds != test.allowed || errors.Is(err, templar.ErrUnsafeCondition) == test.allowed {
			t.Errorf("%s with %q: got %t, %v", test.condition, test.field, holds, err)
		}
	}
}

func TestFaultsInAFileSayWhere(t *testing.T) {
	for yaml, want := range map[string]string{
		"a: 1\nb: [x, \"é {{ nope }}\"]":      "vars.yml:2:14: 'nope' is undefined",
		"a: |\n  one\n  {{ 1 + }}\n":          "vars.yml:3:8: expected an expression, got the end of the expression",
		"a: x{{ ping }}":                      "vars.yml:1:8: recursive loop detected in template: ping -> pong -> ping",
		"a: x{{ needy }}":                     "vars.yml:1:8: 'nope' is undefined, which 'needy' needs",
		"a: \"#jinja2: trim_blocks\\n{{1}}\"": `vars.yml:1:5: the #jinja2 header has "trim_blocks" where it needs a name, a colon and a Python literal`,
	} {
		node, err := pyyaml.Parse("vars.yml", []byte(yaml))
		if err != nil {
			t.Fatal(err)
		}
		_, err = with(t, classic, "ping", "{{ pong }}", "pong", "{{ ping }}", "needy", "{{ nope }}").Run(classic.CompileNode(node))
		if fmt.Sprint(err) != want {
			t.Errorf("%s\ngot  %v\nwant %s", yaml, err, want)
		}
	}
}

func TestVariablesThatFanOutAreStopped(t *testing.T) {
	vars := []value.Value{"a40", "", "b40", ""}
	for i := range 40 {
		both := fmt.Sprintf("{{ a%d }}{{ b%[1]d }}", i+1)
		vars = append(vars, fmt.Sprint("a", i), both, fmt.Sprint("b", i), both)
	}
	_, err := with(t, classic, vars...).Template("{{ a0 }}")
	if _, ok := errors.AsType[*value.LimitError](err); !ok {
		t.Errorf("got %v, want a limit", err)
	}
}

func BenchmarkExpression(b *testing.B) {
	run := with(b, classic, "spec", value.DictOf("name", value.FromField("demo", "spec.name"), "size", int64(3)))
	program := classic.Compile("{{ spec.name }}-{{ spec.size | default(1) + 1 }}", value.Position{})
	b.ReportAllocs()
	for b.Loop() {
		if _, err := run.Run(program); err != nil {
			b.Fatal(err)
		}
	}
}

// The time for each item should not grow with their number.
func BenchmarkFile(b *testing.B) {
	file := classic.NewFile("env.j2", `env:
{% for item in items if item.name is defined %}
- name: {{ item.name | upper }}
  value: "{{ item.value | default('none') }}-{{ loop.index }}"
{% endfor %}
`)
	for _, size := range []int{10, 1000} {
		items := value.NewList()
		for i := range size {
			items.Items = append(items.Items, value.DictOf("name", fmt.Sprint("name", i)))
		}
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			run := with(b, classic, "items", items)
			b.ReportAllocs()
			for b.Loop() {
				if _, err := run.RenderFile(file, templar.FileOptions{}); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*size), "ns/item")
		})
	}
}

func TestAnIndentBlockTakesJSONAsText(t *testing.T) {
	got, err := with(t, classic).Template(`json:{% filter indent(2, true) %}{"a": 1}{% endfilter %}`)
	if want := `json:  {"a": 1}`; err != nil || value.Str(got) != want {
		t.Errorf("got %v, %v; want %s", got, err, want)
	}
}
