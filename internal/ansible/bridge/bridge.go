// Package bridge runs plugins that are written in Python, in warm workers that have ansible-core.
// Python starts only when such a plugin is really called.
package bridge

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/reeve/reeve/internal/ansible/jinja"
	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/module/process"
	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/ansible/plugin"
	"github.com/reeve/reeve/internal/ansible/py/pyjson"
	"github.com/reeve/reeve/internal/ansible/value"
)

// Bridge is a [play.Fallback] for the Python plugins of one engine. It is safe for concurrent use.
type Bridge struct {
	finder  *plugin.Finder
	targets plugin.Cache[target]
	pool    pool
	// outside admits modules and lookups, which leave one worker for filters and tests.
	outside chan struct{}
	// asking holds, by module.Task, each worker that is waiting for a variable.
	asking sync.Map
}

// New returns a bridge. It starts Python at the first call of a plugin.
func New(settings play.Settings, finder *plugin.Finder) *Bridge {
	b := &Bridge{finder: finder, outside: make(chan struct{}, affordableWorkers()-1)}
	b.pool.start = func(ctx context.Context) (*worker, error) { return startWorker(ctx, settings) }
	return b
}

// Close ends the workers. Runs that are under way may go on calling plugins.
func (b *Bridge) Close() { b.pool.close() }

// Own implements [play.Fallback].
func (b *Bridge) Own(dir string) []play.PluginName { return b.finder.Own(dir) }

// Module implements [play.Fallback].
func (b *Bridge) Module(name string, where play.Where) (*module.Module, error) {
	return b.target(plugin.Module, name, where).module, nil
}

// Lookup implements [play.Fallback].
func (b *Bridge) Lookup(name string, where play.Where) (*module.Lookup, error) {
	return b.target(plugin.Lookup, name, where).lookup, nil
}

// Func implements [play.Fallback].
func (b *Bridge) Func(kind jinja.Kind, name string, where play.Where) (*jinja.Func, error) {
	if kind != jinja.KindFilter && kind != jinja.KindTest {
		return nil, nil
	}
	return b.target(plugin.Kind(kind), name, where).function, nil
}

func (b *Bridge) enterOutside(ctx context.Context) (leave func(), err error) {
	select {
	case b.outside <- struct{}{}:
	default:
		defer module.Waiting(ctx)()
		select {
		case b.outside <- struct{}{}:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	return func() { <-b.outside }, nil
}

// target is a name at a place, in the form that the engine calls. All three forms are nil if it means nothing.
type target struct {
	plugin.Plugin
	bridge *Bridge
	// request is what every call tells the worker.
	request *value.Dict

	module   *module.Module
	lookup   *module.Lookup
	function *jinja.Func
}

func (b *Bridge) target(kind plugin.Kind, name string, where play.Where) *target {
	return b.targets.Get(kind, name, where, b.resolve)
}

func (b *Bridge) resolve(kind plugin.Kind, name string, where play.Where) *target {
	found, ok := b.finder.FindIn(plugin.Python, kind, name, where)
	if !ok {
		return &target{}
	}
	t := &target{Plugin: found, bridge: b, request: b.request(found, name, where)}
	switch kind {
	case plugin.Module:
		t.module = &module.Module{Name: found.Name, AnyArgs: true, CheckMode: true, Outside: true, Run: t.runModule}
		if found.Name == plugin.CoreCollection+".raw" {
			t.module.FreeForm = "_raw_params"
		}
	case plugin.Lookup:
		t.lookup = &module.Lookup{Name: found.Name, Outside: true, Run: t.runLookup}
	default:
		t.function = &jinja.Func{
			Name: found.Name, Params: "*args, **kwargs", TakesUndefined: true, KeepsText: true, Run: t.runFunction,
		}
	}
	return t
}

// pluginDirs are the directories that a worker loads a project's plugins from.
var pluginDirs = strings.Fields("library module_utils action_plugins filter_plugins test_plugins lookup_plugins")

// request says which plugin is meant. Where the finder is unsure, Ansible decides from the name as it was written.
func (b *Bridge) request(found plugin.Plugin, written string, where play.Where) *value.Dict {
	request := value.DictOf("kind", string(found.Kind), "name", found.Name)
	if found.Unsure {
		request.Set("name", strings.TrimPrefix(written, "ansible.legacy."))
	} else if found.Collection == "" && found.Kind != plugin.Module {
		request.Set("file", found.File)
	}
	if len(where.Dirs) > 0 {
		request.Set("playbook_dir", where.Dirs[len(where.Dirs)-1])
	}
	dirs := &value.Dict{}
	for _, name := range pluginDirs {
		dirs.Set(name, value.Strings(b.finder.Dirs(name, where)))
	}
	request.Set("dirs", dirs)
	return request
}

func (t *target) describe() string {
	return fmt.Sprintf("the %s '%s' (%s)", t.Kind, t.Name, cmp.Or(t.File, "part of ansible-core"))
}

func (t *target) runFunction(c *jinja.Call) (value.Value, error) {
	use := &call{target: t, task: c.State().(module.Task)}
	use.origins.AddCall(c)
	result, err := use.run(c.Context(), "args", append(value.Tuple{c.Input}, c.Rest...), "kwargs", orEmpty(c.Keywords))
	if use.gotBytes {
		c.Derived(value.Bytes(""))
	}
	return result, err
}

func (t *target) runLookup(ctx context.Context, c *module.LookupCall) ([]value.Value, error) {
	if reply, ok, err := t.stub(ctx); ok {
		return plugin.Found(reply), err
	}
	return t.lookUp(ctx, c)
}

// LookUp calls a lookup in Python, and lets no stub answer for it.
func (b *Bridge) LookUp(
	ctx context.Context, name string, where play.Where, c *module.LookupCall,
) ([]value.Value, error) {
	return b.target(plugin.Lookup, name, where).lookUp(ctx, c)
}

func (t *target) lookUp(ctx context.Context, c *module.LookupCall) ([]value.Value, error) {
	environment, err := process.Environ(ctx, c.Environment)
	if err != nil {
		return nil, err
	}
	use := &call{target: t, task: c.Task}
	use.origins.Add(c.Terms...)
	use.origins.AddKeywords(c.Options)
	result, err := use.run(ctx, "args", value.NewList(c.Terms...), "kwargs", orEmpty(c.Options),
		"environment", value.Strings(environment))
	return plugin.Found(result), err
}

func (t *target) runModule(ctx context.Context, c *module.Call) (*value.Dict, error) {
	if reply, ok, err := t.stub(ctx); ok {
		dict, _ := reply.(*value.Dict)
		return dict, err
	}
	environment, err := process.Environ(ctx, c.Environment)
	if err != nil {
		return nil, err
	}
	use := &call{target: t, task: c.Task}
	use.origins.AddKeywords(c.Args.Dict)
	result, err := use.run(ctx, "kwargs", orEmpty(c.Args.Dict), "environment", value.Strings(environment),
		"check", c.Check, "diff", c.Diff)
	dict, _ := result.(*value.Dict)
	return dict, err
}

// stub returns the result that a stub gives in the plugin's place, and whether it gives one.
func (t *target) stub(ctx context.Context) (result value.Value, ok bool, err error) {
	intercept := module.RunOf(ctx).Intercept
	if intercept == nil {
		return nil, false, nil
	}
	reply, err := intercept([]string{module.PythonProgram, t.Name})
	if err != nil || reply == nil {
		return nil, err != nil, err
	}
	if reply.Code != 0 {
		return nil, true, fmt.Errorf("exit status %d: %s", reply.Code, reply.Stderr)
	}
	result, err = pyjson.Decode([]byte(cmp.Or(reply.Stdout, "{}")))
	return result, true, err
}

func orEmpty(d *value.Dict) *value.Dict { return cmp.Or(d, &value.Dict{}) }
