package play

import (
	"time"

	"github.com/reeve/reeve/internal/ansible/jinja"
	"github.com/reeve/reeve/internal/ansible/py/pytime"
	"github.com/reeve/reeve/internal/ansible/value"
)

// globals are the functions that Ansible adds to every template.
func globals() []*jinja.Func {
	const params = "_lookup, *terms, wantlist=False, errors='strict', allow_unsafe=False, **options"
	lookup := func(name string, list bool) *jinja.Func {
		return &jinja.Func{Name: name, Params: params, KeepsText: true, TakesUndefined: true,
			Run: func(c *jinja.Call) (value.Value, error) {
				return c.State().(*scope).callLookup(c, list || c.Bool("wantlist"))
			}}
	}
	return []*jinja.Func{
		lookup("lookup", false), lookup("query", true), lookup("q", true),
		{Name: "now", Params: "utc=False, fmt=None", Run: now},
		{Name: "undef", Params: "hint=None", TakesUndefined: true, Run: undef},
	}
}

func now(c *jinja.Call) (value.Value, error) {
	moment := time.Now()
	if c.Bool("utc") {
		moment = moment.UTC()
	}
	if !c.Bool("fmt") {
		return pytime.Naive(moment), nil
	}
	return pytime.Naive(moment).Strftime(c.Str("fmt")), nil
}

func undef(c *jinja.Call) (value.Value, error) {
	hint, _ := value.AsString(c.Arg("hint"))
	if hint != "" {
		return &value.Undefined{Message: hint}, nil
	}
	return &value.Undefined{Message: "Mandatory variable has not been overridden"}, nil
}
