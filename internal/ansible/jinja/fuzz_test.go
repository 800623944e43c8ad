package jinja_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/reeve/reeve/internal/ansible/jinja"
	"github.com/reeve/reeve/internal/ansible/value"
)

var seeds = []string{
	"a {{- n | default(1) ~ 'x' -}} b {# c #}{% raw %}{{{% endraw %}",
	"{% for k, v in d.items() if v recursive %}{{ loop.index }}{{ loop([]) }}{% else %}x{% endfor %}",
	"{% macro m(a, b=2) %}{{ caller(varargs) }}{% endmacro %}{% call(x) m(1, *l) %}{{ x }}{% endcall %}",
	"{% set ns = namespace(a=1) %}{% set ns.a | upper %}x{% endset %}{% with y = ns.a %}{{ y[::-1] }}{% endwith %}",
	"{% from 'lib.j2' import shared as s with context %}{% block b scoped %}{{ s.append(note) }}{% endblock %}",
	"{{ '%5.2f %s' % (1e3, {1: (2,)}) }}{{ '{0[0]:>{1},}'.format(l, 9) }}{{ 2 ** 70 // -3 is not odd }}",
	"{{ lines | indent(2, true) | wordwrap(3) | truncate(4) | pprint }}{{ l | batch(1) | groupby(0) }}",
}

func FuzzCompile(f *testing.F) {
	for _, seed := range seeds {
		f.Add(seed, "%", true)
	}
	f.Fuzz(func(t *testing.T, text, prefix string, lstrip bool) {
		syntax := jinja.Syntax{LineStatement: prefix, LstripBlocks: lstrip, LiteralBackslashes: lstrip}
		template, err := environment.Compile(jinja.Source{Text: text, Start: value.Position{Line: 1}, Syntax: syntax})
		if err == nil {
			template.Uses()
		}
		requirePlace(t, err)
	})
}

func FuzzRender(f *testing.F) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		result, err := render(ctx, text)
		requirePlace(t, err)
		marked(result)
	})
}

func requirePlace(t *testing.T, err error) {
	t.Helper()
	if located, ok := errors.AsType[*value.SourceError](err); err != nil && (!ok || located.Column == 0) {
		t.Errorf("the error has no place: %v", err)
	}
}

// Every built-in meets every kind of value, as its input and as its arguments.
func TestOddArgumentsNeverPanic(t *testing.T) {
	const odd = "[none, 0, -1, 9223372036854775807, -9223372036854775807 - 1, 2 ** 70, 1.5, '', 'a-b é\n', lines, [], [[1, 2]], {'a': 1}, nope, range(2)]"
	var calls []string
	for _, name := range environment.Names(jinja.KindFilter) {
		calls = append(calls, "x | "+name)
	}
	for _, name := range []string{
		"center", "count", "expandtabs", "find", "format", "get", "index", "insert", "join", "ljust", "maketrans", "pop",
		"replace", "rsplit", "setdefault", "split", "startswith", "translate", "update", "zfill", "__setitem__",
	} {
		calls = append(calls, "x."+name)
	}
	calls = append(calls, "range", "dict", "lipsum")
	listing, err := compile("t.j2", "{% for v in "+odd+" %}{{ keep(v) }}{% endfor %}")
	if err != nil {
		t.Fatal(err)
	}
	var values []value.Value
	keep := &jinja.Func{Name: "keep", Params: "v", TakesUndefined: true, Run: func(c *jinja.Call) (value.Value, error) {
		values = append(values, c.Arg("v"))
		return nil, nil
	}}
	gatherer := newHost()
	gatherer.vars.Set("keep", jinja.Method(nil, keep))
	if _, err := listing.Render(jinja.Render{Context: t.Context(), Host: gatherer}); err != nil {
		t.Fatal(err)
	}
	for _, call := range calls {
		for _, args := range []string{"()", "(y)", "(y, y)", "(2, y)"} {
			template, err := compile("t.j2", fmt.Sprintf("{{ %s%s }}", call, args))
			if err != nil {
				t.Fatal(err)
			}
			for i := range len(values) * len(values) {
				vars := value.DictOf("x", values[i/len(values)], "y", values[i%len(values)])
				output, err := template.Render(jinja.Render{Context: t.Context(), Host: host{vars: vars}})
				requirePlace(t, err)
				marked(output.Value)
			}
		}
	}
}
