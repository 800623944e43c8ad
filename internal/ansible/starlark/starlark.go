// Package starlark runs filters, tests and lookups that are written in Starlark, in this process.
//
// A file is loaded at the first call of one of its functions, and its globals are then frozen, so all runs share
// it and no call leaves anything behind. Each call gets copies of its arguments and a thread of its own.
package starlark

import (
	"context"
	"fmt"
	"path/filepath"
	"sync"

	"go.starlark.net/starlark"

	"github.com/reeve/reeve/internal/ansible/bridge"
	"github.com/reeve/reeve/internal/ansible/jinja"
	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/ansible/plugin"
	"github.com/reeve/reeve/internal/ansible/value"
)

// Plugins is a [play.Fallback] that has the plugins in Starlark, and leaves other names to the bridge.
// It is safe for concurrent use.
type Plugins struct {
	*bridge.Bridge
	root   string
	finder *plugin.Finder
	// cluster is the k8s lookup.
	cluster *module.Lookup
	targets plugin.Cache[target]
	// files holds a loader by path.
	files sync.Map
}

// loader returns a file's globals, and loads it only once.
type loader = func() (starlark.StringDict, error)

// New returns the plugins of a project. Lookups read the cluster through the given k8s lookup.
func New(settings play.Settings, cluster *module.Lookup) *Plugins {
	finder := plugin.NewFinder(settings)
	root, _ := filepath.Abs(settings.Root) // Without it, messages have whole paths.
	return &Plugins{Bridge: bridge.New(settings, finder), root: root, finder: finder, cluster: cluster}
}

// Lookup implements [play.Fallback].
func (p *Plugins) Lookup(name string, where play.Where) (*module.Lookup, error) {
	t := p.targets.Get(plugin.Lookup, name, where, p.resolve)
	if t == nil {
		return p.Bridge.Lookup(name, where)
	}
	return t.lookup, nil
}

// Func implements [play.Fallback].
func (p *Plugins) Func(kind jinja.Kind, name string, where play.Where) (*jinja.Func, error) {
	if kind != jinja.KindFilter && kind != jinja.KindTest {
		return nil, nil
	}
	t := p.targets.Get(plugin.Kind(kind), name, where, p.resolve)
	if t == nil {
		return p.Bridge.Func(kind, name, where)
	}
	return t.function, nil
}

// target is a function of a file, in the forms that the engine calls.
type target struct {
	plugin.Plugin
	plugins *Plugins
	globals loader
	// original is nil unless Python has a plugin of the same name.
	original *original

	lookup   *module.Lookup
	function *jinja.Func
}

func (p *Plugins) resolve(kind plugin.Kind, name string, where play.Where) *target {
	found, ok := p.finder.FindIn(plugin.Starlark, kind, name, where)
	if !ok {
		return nil
	}
	first := sync.OnceValues(func() (starlark.StringDict, error) { return load(found.File) })
	globals, _ := p.files.LoadOrStore(found.File, first)
	t := &target{Plugin: found, plugins: p, globals: globals.(loader)}
	python, ok := p.finder.FindIn(plugin.Python, kind, name, where)
	if ok && !python.Unsure && python.File != "" {
		t.original = &original{name: name, where: where, file: python.File}
	}
	t.lookup = &module.Lookup{Name: found.Name, Run: t.runLookup}
	t.function = &jinja.Func{
		Name: found.Name, Params: "*args, **kwargs", TakesUndefined: true, KeepsText: true, Run: t.runFunction,
	}
	return t
}

// definition returns the plugin's function.
func (t *target) definition() (*starlark.Function, error) {
	globals, err := t.globals()
	if err != nil {
		return nil, err
	}
	fn, ok := globals[shortName(t.Name)].(*starlark.Function)
	if !ok {
		return nil, fmt.Errorf("%s does not define the function %s", t.File, shortName(t.Name))
	}
	return fn, nil
}

func (t *target) runFunction(from *jinja.Call) (value.Value, error) {
	fn, err := t.definition()
	if err != nil {
		return nil, err
	}
	c := newCall(from)
	c.origins.AddCall(from)
	args := append(value.Tuple{from.Input}, from.Rest...)
	result, err := c.run(fn, args, from.Keywords)
	if c.gotBytes {
		from.Derived(value.Bytes(""))
	}
	if err == nil && t.Kind == plugin.Test {
		result = value.Truthy(result)
	}
	t.compare(c, args, from.Keywords, outcome{result, err}, func() (value.Value, error) {
		python, err := t.plugins.Bridge.Func(jinja.Kind(t.Kind), t.original.name, t.original.where)
		if err != nil {
			return nil, err
		}
		result, err := python.Run(from)
		if t.Kind == plugin.Test {
			return value.Truthy(result), err
		}
		return result, err
	})
	return result, err
}

func (t *target) runLookup(ctx context.Context, lookup *module.LookupCall) ([]value.Value, error) {
	fn, err := t.definition()
	if err != nil {
		return nil, err
	}
	result, err := jinja.Invoke(ctx, func(from *jinja.Call) (value.Value, error) {
		c := newCall(from)
		c.lookup, c.cluster = lookup, t.plugins.cluster
		c.origins.Add(lookup.Terms...)
		c.origins.AddKeywords(lookup.Options)
		args, options := lookupArguments(fn, lookup)
		result, err := c.run(fn, args, options)
		found := value.NewList(plugin.Found(result)...)
		t.compare(c, lookup.Terms, lookup.Options, outcome{found, err}, func() (value.Value, error) {
			items, err := t.plugins.LookUp(ctx, t.original.name, t.original.where, lookup)
			return value.NewList(items...), err
		})
		return found, err
	})
	return plugin.Found(result), err
}

// lookupArguments fits a call to a function that is declared like the run method of Ansible's lookups, with the
// parameters terms and variables. Any other function gets the terms one by one.
func lookupArguments(fn *starlark.Function, lookup *module.LookupCall) ([]value.Value, *value.Dict) {
	named := fn.NumParams()
	if fn.HasVarargs() {
		named--
	}
	if fn.HasKwargs() {
		named--
	}
	args, options := lookup.Terms, lookup.Options
	for i := range named {
		name, _ := fn.Param(i)
		switch {
		case name == "terms" && i == 0:
			args = []value.Value{value.NewList(lookup.Terms...)}
		case name == "variables":
			options = options.Clone()
			options.Set(name, taskVariables{})
		}
	}
	return args, options
}
