package jinja_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/reeve/reeve/internal/ansible/jinja"
	"github.com/reeve/reeve/internal/ansible/value"
)

// What templates mean is tested against answers recorded from Ansible, in
// package conformance. Here is what Ansible cannot answer for.

var environment = jinja.NewEnvironment()

type host struct {
	vars  *value.Dict
	files map[string]string
}

func (h host) Variable(name string) (value.Value, bool, error) {
	v, found := h.vars.Get(name)
	return v, found, nil
}

func (h host) Template(name string) (*jinja.Template, error) {
	if text, found := h.files[name]; found {
		return compile(name, text)
	}
	return nil, fs.ErrNotExist
}

func (host) Unknown(kind jinja.Kind, name string) (*jinja.Func, error) {
	if kind != jinja.KindFilter || name != "plugin" {
		return nil, nil
	}
	return &jinja.Func{Name: name, Run: func(c *jinja.Call) (value.Value, error) { return "plugged " + c.Text(), nil }}, nil
}

func compile(name, text string) (*jinja.Template, error) {
	syntax := jinja.Syntax{Do: true, LoopControls: true}
	return environment.Compile(jinja.Source{Text: text, Start: value.Position{File: name, Line: 1}, Syntax: syntax})
}

func newHost() host {
	return host{
		vars: value.DictOf(
			"n", int64(3), "l", value.NewList(int64(3), int64(1)), "d", value.DictOf("a", value.NewList()),
			"note", value.FromField("a b", "spec.note"), "lines", value.FromField("a\nb", "spec.lines"),
		),
		files: map[string]string{
			"bad.j2": "fine\n{{ nope }}", "self.j2": "{% include 'self.j2' %}", "heir.j2": "{% extends 'heir.j2' %}",
			"lib.j2": "{% set shared = [] %}",
		},
	}
}

func render(ctx context.Context, text string) (value.Value, error) {
	template, err := compile("t.j2", text)
	if err != nil {
		return nil, err
	}
	output, err := template.Render(jinja.Render{Context: ctx, Host: newHost()})
	return output.Text(), err
}

func TestExtensionsAndPlugins(t *testing.T) {
	for text, want := range map[string]string{
		"{% do l.append(5) %}{{ l }}": "[3, 1, 5]",
		"{% for i in range(9) %}{% if i == 1 %}{% continue %}{% elif i > 3 %}{% break %}{% endif %}{{ i }}{% endfor %}": "023",
		"{% for i in l %}{% for j in l %}{% with %}{% break %}{% endwith %}{% endfor %}{{ i }}{% endfor %}":             "31",
		"{{ n | plugin }} {{ l | map('plugin') | first }}":                                                              "plugged 3 plugged 3",
		"{% if false %}{{ n | missing }}{% endif %}ok":                                                                  "ok",
		"{{ n | ansible.builtin.default(1) }}":                                                                          "3",
	} {
		if got, err := render(t.Context(), text); err != nil || value.Str(got) != want {
			t.Errorf("%s\ngot %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestSortKeysAndSetUpdates(t *testing.T) {
	const set = "{% set s = {1: 0, 2: 0, 3: 0}.keys() - [] %}"
	for text, want := range map[string]string{
		"{% do l.sort(key=none) %}{{ l }}": "[1, 3]",
		"{% set w = ['a', 'b', 'c'] %}{% do w.sort(key={'a': 2, 'b': 1, 'c': 2}.get, reverse=true) %}{{ w }}":    "['a', 'c', 'b']",
		"{% macro last(s) %}{{ s[-1] }}{% endmacro %}{% set w = ['az', 'by'] %}{% do w.sort(key=last) %}{{ w }}": "['by', 'az']",
		set + "{% do s.difference_update([1], [3]) %}{{ s }}":                                                    "{2}",
		set + "{% do s.intersection_update([1, 2], [2, 3]) %}{{ s }}":                                            "{2}",
		set + "{% do s.symmetric_difference_update([3, 4]) %}{{ s }}":                                            "{1, 2, 4}",
		"{{ l.sort(key='size') }}":   "t.j2:1:4: sort: 'str' object is not callable",
		"{{ l.sort(key=[].index) }}": "t.j2:1:4: sort: index: ",
		"{{ l.sort(key=l.append) }}": "t.j2:1:4: sort: list modified during sort",
	} {
		got, err := render(t.Context(), text)
		if err != nil {
			got = err.Error()
		}
		if !strings.HasPrefix(value.Str(got), want) {
			t.Errorf("%s\ngot %q; want %q", text, got, want)
		}
	}
}

func TestErrorsSayWhereAndWhy(t *testing.T) {
	for _, test := range []struct{ text, want, line string }{
		{"a\r\né {{ d.size }}\r\n", "t.j2:2:6: 'dict object' has no attribute 'size'", "é {{ d.size }}"},
		{"{{ n + nope }}", "t.j2:1:6: 'nope' is undefined", ""},
		{"{{ n | uper }}", `t.j2:1:8: no filter named 'uper'; did you mean "upper"?`, ""},
		{"{{ 'a' | indent(wide=2) }}", "t.j2:1:10: indent: got an unexpected keyword argument 'wide'", ""},
		{"{{ 'a' | center('b') }}", "t.j2:1:10: center: 'width' must be an integer, not str", ""},
		{"a\n{% if n %}\nb", "t.j2:2:4: the template ends before this statement's 'endif'", "{% if n %}"},
		{"{% if n %}{% elsif l %}", `t.j2:1:14: unknown tag 'elsif'; did you mean "elif"?`, ""},
		{"{{ [1, 2 }}", "t.j2:1:10: unexpected '}', expected ']'", ""},
		{"{{ 'a }}", "t.j2:1:4: the string has no closing quote", ""},
		{"{{ {{ n }} }}", "t.j2:1:5: {{ }} cannot be used inside an expression: write the variable's name alone", ""},
		{"{% break %}", "t.j2:1:4: 'break' and 'continue' must be inside a loop", ""},
		{"{% include 'bad.j2' %}", "bad.j2:2:4: 'nope' is undefined", "{{ nope }}"},
		{"{{ d.a.append(d) }}", "t.j2:1:4: append: a list or dict cannot be put inside itself", ""},
	} {
		_, err := render(t.Context(), test.text)
		located, ok := errors.AsType[*value.SourceError](err)
		if test.line == "" {
			test.line = test.text
		}
		if !ok || err.Error() != test.want || located.Source != test.line {
			t.Errorf("%q\ngot  %v (%#v)\nwant %s", test.text, err, located, test.want)
		}
	}
}

func TestLimits(t *testing.T) {
	const grow = "{%% set ns = namespace(v=%s) %%}{%% for i in range(999) %%}{%% set ns.v = %s %%}{%% endfor %%}"
	for name, text := range map[string]string{
		"range":           "{{ range(10 ** 12) }}",
		"repeated text":   "{{ 'ab' * 2 ** 62 }}",
		"repeated list":   "{{ [1] * 10 ** 10 }}",
		"nested repeats":  "{{ [[[1] * 999] * 999] * 999 }}",
		"power":           "{{ 9 ** (9 ** 9) }}",
		"squaring":        fmt.Sprintf(grow, "3", "ns.v * ns.v"),
		"doubled text":    fmt.Sprintf(grow, "'a'", "ns.v ~ ns.v"),
		"shared halves":   fmt.Sprintf(grow, "1", "[ns.v, ns.v]"),
		"deep value":      fmt.Sprintf(grow, "1", "[ns.v]"),
		"grown from top":  "{% set ns = namespace(v=l) %}{% for i in range(99) %}{% set next = [] %}{% do ns.v.extend([next, next]) %}{% set ns.v = next %}{% endfor %}{{ l | tojson }}",
		"nesting filter":  fmt.Sprintf(grow, "l", "ns.v | batch(1)"),
		"asking loop":     "{% set ns = namespace(l={'length': 1}) %}{% for i in range(9999) if ns.l.length %}{% set ns.l = loop %}{% endfor %}",
		"width":           "{{ '%999999999999d' % 1 }}",
		"format width":    "{{ '{:999999999999}'.format(1) }}",
		"indent":          "{{ 'a' | indent(10 ** 10) }}",
		"replace":         "{{ ('a' * 99999) | replace('a', 'b' * 99999) }}",
		"output":          "{% for i in range(99) %}{{ 'a' * 10 ** 6 }}{% endfor %}",
		"endless loops":   "{% for i in range(10 ** 6) %}{% for j in range(200) %}{% endfor %}{% endfor %}",
		"macro":           "{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}",
		"recursive loop":  "{% for i in l recursive %}{{ loop(l) }}{% endfor %}",
		"include":         "{% include 'self.j2' %}",
		"extends":         "{% extends 'heir.j2' %}",
		"block":           "{% block a %}{{ self.a() }}{% endblock %}",
		"brackets":        "{{ " + strings.Repeat("(", 9999) + "1" + strings.Repeat(")", 9999) + " }}",
		"chain":           "{{ 1" + strings.Repeat(" + 1", 9999) + " }}",
		"nested branches": strings.Repeat("{% if n %}", 9999),
	} {
		_, err := render(t.Context(), text)
		if _, ok := errors.AsType[*value.LimitError](err); !ok {
			t.Errorf("%s: got %v, want a limit", name, err)
		}
	}
}

func TestCancellationStopsALoop(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	rounds := 0
	stop := &jinja.Func{Name: "stop", Run: func(*jinja.Call) (value.Value, error) { rounds++; cancel(); return nil, nil }}
	template, err := jinja.NewEnvironment(jinja.Library{Globals: []*jinja.Func{stop}}).
		Compile(jinja.Source{Text: "{% for i in range(99999) %}{{ stop() }}{% endfor %}"})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := template.Render(jinja.Render{Context: ctx, Host: host{}}); !errors.Is(err, context.Canceled) || rounds > 1000 {
		t.Errorf("got %v after %d rounds", err, rounds)
	}
}

// marked shows a resource's spans as <exact> and {derived}.
func marked(v value.Value) string {
	text, ok := v.(*value.Text)
	if !ok {
		return "plain " + value.Str(v)
	}
	var out strings.Builder
	end := 0
	for _, span := range text.Spans {
		format := "%s<%s>"
		if span.Form != value.Exact {
			format = "%s{%s}"
		}
		fmt.Fprintf(&out, format, text.S[end:span.Start], text.S[span.Start:span.End])
		end = span.End
	}
	return out.String() + text.S[end:]
}

func TestResourceTextIsFollowed(t *testing.T) {
	for text, want := range map[string]string{
		"x: '{{ note }}'":                           "x: '<a b>'",
		"{{ 'x' ~ note + '!' }}":                    "x<a b>!",
		"{{ '%s=%s' % (n, note) }}":                 "3=<a b>",
		"{{ '{}!'.format(note) }}":                  "<a b>!",
		"{{ [note, n, note] | join(',') }}":         "<a b>,3,<a b>",
		"{{ note | default('x') | string }}":        "<a b>",
		"{{ note[1:] }}":                            "< b>",
		"{{ (' x' ~ note) | trim }}":                "x<a b>",
		"{{ ('x\ny' ~ note) | indent(2, true) }}":   "  x\n  y<a b>",
		"{{ ('x' ~ lines ~ 'y') | indent(1) }}":     "x{a\n b}y",
		"{{ note | upper }}":                        "<A B>",
		"{{ note.split()[1] }}":                     "{b}",
		"{{ 'x' | replace('x', note) }}":            "<a b>",
		"{{ note.encode().decode() }}":              "{a b}",
		"{{ [note] | map('title') | first }}":       "<A B>",
		"x{{ [note] }}":                             "x[{'a b'}]",
		"{% set x %}-{{ note }}{% endset %}{{ x }}": "-<a b>",
		"{{ note | length }}{{ n | string }}":       "plain 33",
	} {
		if got, err := render(t.Context(), text); err != nil || marked(got) != want {
			t.Errorf("%s\ngot %q, %v; want %q", text, marked(got), err, want)
		}
	}
}

func TestRenderingsShareNothing(t *testing.T) {
	template, err := compile("t.j2", "{% import 'lib.j2' as lib %}{% for x in [d.a, [], lib.shared] %}{% do x.append(1) %}{{ x }}{% endfor %}")
	if err != nil {
		t.Fatal(err)
	}
	shared := newHost()
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			if output, err := template.Render(jinja.Render{Context: t.Context(), Host: shared}); output.Value != "[1][1][1]" {
				t.Errorf("got %v, %v", output.Value, err)
			}
		})
	}
	group.Wait()
}

func TestUses(t *testing.T) {
	template, err := compile("t.j2", "{% set x = spec.a['b'] %}{{ x | map('f') }}\n{% if x is t %}{{ lookup('env', x) }}{% endif %}{% include x %}")
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, use := range template.Uses() {
		got = append(got, fmt.Sprintf("%s %s %s %v %v %t", use.Position, use.Kind, use.Name, use.Path, use.Args, use.Optional))
	}
	want := []string{
		"t.j2:1:12 variable spec [a b] [] false",
		"t.j2:1:33 filter map [] [] false",
		"t.j2:1:37 filter f [] [] false",
		"t.j2:2:12 test t [] [] true",
		"t.j2:2:19 function lookup [] [env <nil>] true",
		"t.j2:2:60 template  [] [] false",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
