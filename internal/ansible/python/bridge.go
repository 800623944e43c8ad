package python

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
	"github.com/reeve/reeve/internal/ansible/value"
)

// Bridge is the [play.Fallback] of one engine. It is safe for concurrent use.
type Bridge struct {
	finder *Finder
	pool   pool
	// outside admits modules and lookups, which leave one worker for filters and tests.
	outside chan struct{}
	// asking holds, by module.Task, each worker that is waiting for a variable.
	asking sync.Map

	mutex   sync.RWMutex
	targets map[targetKey]*target
}

type targetKey struct {
	kind        Kind
	name, where string
}

// maxTargets bounds what is remembered, since a resource can choose the names that a role looks for.
const maxTargets = 10_000

// New returns a bridge. It starts Python at the first call of a plugin.
func New(settings play.Settings) *Bridge {
	b := &Bridge{finder: NewFinder(settings), outside: make(chan struct{}, maxWorkers-1), targets: map[targetKey]*target{}}
	b.pool.start = func(ctx context.Context) (*worker, error) { return startWorker(ctx, settings) }
	return b
}

// Close ends the workers. Runs that are under way may go on calling plugins.
func (b *Bridge) Close() { b.pool.close() }

// Own implements [play.Fallback].
func (b *Bridge) Own(dir string) []play.PluginName { return b.finder.Own(dir) }

// Module implements [play.Fallback].
func (b *Bridge) Module(name string, where play.Where) (*module.Module, error) {
	return b.target(Module, name, where).module, nil
}

// Lookup implements [play.Fallback].
func (b *Bridge) Lookup(name string, where play.Where) (*module.Lookup, error) {
	return b.target(Lookup, name, where).lookup, nil
}

// Func implements [play.Fallback].
func (b *Bridge) Func(kind jinja.Kind, name string, where play.Where) (*jinja.Func, error) {
	if kind != jinja.KindFilter && kind != jinja.KindTest {
		return nil, nil
	}
	return b.target(Kind(kind), name, where).function, nil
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
	Plugin
	bridge *Bridge
	// request is what every call tells the worker.
	request *value.Dict

	module   *module.Module
	lookup   *module.Lookup
	function *jinja.Func
}

func (b *Bridge) target(kind Kind, name string, where play.Where) *target {
	key := targetKey{kind, name, strings.Join(where.Dirs, "\x00") + "\x00\x00" + strings.Join(where.Collections, "\x00")}
	b.mutex.RLock()
	t := b.targets[key]
	b.mutex.RUnlock()
	if t != nil {
		return t
	}
	t = b.resolve(kind, name, where)
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if len(b.targets) < maxTargets {
		b.targets[key] = t
	}
	return t
}

func (b *Bridge) resolve(kind Kind, name string, where play.Where) *target {
	plugin, ok := b.finder.Find(kind, name, where)
	if !ok {
		return &target{}
	}
	t := &target{Plugin: plugin, bridge: b, request: b.request(plugin, name, where)}
	switch kind {
	case Module:
		t.module = &module.Module{Name: plugin.Name, AnyArgs: true, CheckMode: true, Outside: true, Run: t.runModule}
		if plugin.Name == coreCollection+".raw" {
			t.module.FreeForm = "_raw_params"
		}
	case Lookup:
		t.lookup = &module.Lookup{Name: plugin.Name, Outside: true, Run: t.runLookup}
	default:
		t.function = &jinja.Func{Name: plugin.Name, Params: "*args, **kwargs", TakesUndefined: true, KeepsText: true, Run: t.runFunction}
	}
	return t
}

// request says which plugin is meant. For a guess Ansible's own rules decide, from the name as it was written.
func (b *Bridge) request(plugin Plugin, written string, where play.Where) *value.Dict {
	request := value.DictOf("kind", string(plugin.Kind), "name", plugin.Name)
	if plugin.Unsure {
		request.Set("name", strings.TrimPrefix(written, "ansible.legacy."))
	} else if plugin.Collection == "" && plugin.Kind != Module {
		request.Set("file", plugin.File)
	}
	if n := len(where.Dirs); n > 0 {
		request.Set("playbook_dir", where.Dirs[n-1])
	}
	dirs := &value.Dict{}
	for _, sort := range []string{"library", "module_utils", "action_plugins", "filter_plugins", "test_plugins", "lookup_plugins"} {
		found := &value.List{}
		for _, dir := range b.finder.ownDirs(sort, where) {
			if isDir(dir) {
				found.Items = append(found.Items, dir)
			}
		}
		dirs.Set(sort, found)
	}
	request.Set("dirs", dirs)
	return request
}

func (t *target) describe() string {
	return fmt.Sprintf("the %s '%s' (%s)", t.Kind, t.Name, cmp.Or(t.File, "part of ansible-core"))
}

func (t *target) runFunction(c *jinja.Call) (value.Value, error) {
	use := &call{target: t, task: c.State().(module.Task)}
	use.source, _ = c.Derived("").(*value.Text)
	result, err := use.run(c.Context(), "args", value.Tuple(append([]value.Value{c.Input}, c.Rest...)), "kwargs", orEmpty(c.Keywords))
	if use.gotBytes {
		c.Derived(value.Bytes(""))
	}
	return result, err
}

func (t *target) runLookup(ctx context.Context, c *module.LookupCall) ([]value.Value, error) {
	environment, err := process.Environ(ctx, c.Environment)
	if err != nil {
		return nil, err
	}
	use := &call{target: t, task: c.Task}
	result, err := use.run(ctx, "args", value.NewList(c.Terms...), "kwargs", orEmpty(c.Options), "environment", value.Strings(environment))
	items, ok := value.Items(result)
	if !ok && result != nil {
		items = []value.Value{result}
	}
	return items, err
}

func (t *target) runModule(ctx context.Context, c *module.Call) (*value.Dict, error) {
	environment, err := process.Environ(ctx, c.Environment)
	if err != nil {
		return nil, err
	}
	use := &call{target: t, task: c.Task}
	result, err := use.run(ctx, "kwargs", orEmpty(c.Args.Dict), "environment", value.Strings(environment), "check", c.Check, "diff", c.Diff)
	dict, _ := result.(*value.Dict)
	return dict, err
}

func orEmpty(d *value.Dict) *value.Dict { return cmp.Or(d, &value.Dict{}) }
