package jinja

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// Environment is the filters, tests and globals that templates can use. It does
// not change once made.
type Environment struct {
	funcs map[Kind]map[string]*Func
}

// NewEnvironment returns Jinja's own functions with the libraries laid over them, in order.
func NewEnvironment(libraries ...Library) *Environment {
	e := &Environment{funcs: map[Kind]map[string]*Func{KindFilter: {}, KindTest: {}, KindFunction: {}}}
	for _, library := range append([]Library{builtins()}, libraries...) {
		e.add(KindFilter, library.Filters)
		e.add(KindTest, library.Tests)
		e.add(KindFunction, library.Globals)
	}
	return e
}

func (e *Environment) add(kind Kind, funcs []*Func) {
	table := e.funcs[kind]
	for _, fn := range funcs {
		table[fn.Name], table[fn.shortName()] = fn, fn
		if fn.Verbatim && fn.Name != fn.shortName() {
			table[fn.Name] = &Func{Name: fn.Name, Params: fn.Params, TakesUndefined: fn.TakesUndefined,
				KeepsText: fn.KeepsText, Run: fn.Run}
		}
		for _, alias := range fn.Aliases {
			table[alias], table[alias[strings.LastIndexByte(alias, '.')+1:]] = fn, fn
		}
	}
}

// Find returns a filter, test or function, or nil.
func (e *Environment) Find(kind Kind, name string) *Func {
	if fn, ok := e.funcs[kind][name]; ok {
		return fn
	}
	for _, prefix := range []string{"ansible.builtin.", "ansible.legacy."} {
		if short, ok := strings.CutPrefix(name, prefix); ok {
			return cmp.Or(e.funcs[kind]["ansible.builtin."+short], e.funcs[kind][short])
		}
	}
	return nil
}

// Names returns every name of a kind, short and full, in order.
func (e *Environment) Names(kind Kind) []string { return slices.Sorted(maps.Keys(e.funcs[kind])) }
