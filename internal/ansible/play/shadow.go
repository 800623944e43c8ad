package play

import (
	"slices"
	"strings"
	"sync/atomic"

	"github.com/reeve/reeve/internal/ansible/jinja"
	"github.com/reeve/reeve/internal/ansible/module"
)

// PluginName is a plugin's short name. Its Kind is "module", "lookup", "filter" or "test".
type PluginName struct{ Kind, Name string }

// shadows knows the roles and playbooks that have their own plugin under a
// native one's name. As in Ansible theirs wins, unless a task gives the full name.
type shadows struct {
	// some keeps the usual project, which has none, from paying for a look at each call.
	some  atomic.Bool
	names memo[PluginName, bool]
	dirs  memo[shadowKey, bool]
}

type shadowKey struct {
	PluginName
	dir string
}

// noteShadows looks at the plugins of a role's or a playbook's directory.
func (e *Engine) noteShadows(dir string) {
	if e.fallback == nil {
		return
	}
	for _, name := range e.fallback.Own(dir) {
		if e.replaceable(name) {
			e.shadows.dirs.put(shadowKey{name, dir}, true)
			e.shadows.names.put(name, true)
			e.shadows.some.Store(true)
		}
	}
}

// replaceable reports whether a name is that of a native plugin which gives way
// to a project's own. The control modules do not. Nor do those for Kubernetes:
// old operators carry copies of them, which would bypass ownership and the cache.
func (e *Engine) replaceable(name PluginName) bool {
	var full string
	switch name.Kind {
	case "module":
		m := e.modules.find(name.Name)
		if m != nil && !isControl(m) {
			full = m.Name
		}
	case "lookup":
		lookup := e.lookups.find(name.Name)
		if lookup != nil {
			full = lookup.Name
		}
	default:
		return e.templates.Environment().Find(jinja.Kind(name.Kind), name.Name) != nil
	}
	return full != "" && !strings.HasPrefix(full, "kubernetes.core.") && !strings.HasPrefix(full, "operator_sdk.util.")
}

// shadowed reports whether the current task sees a project's own plugin in place of a native one, and where.
func (s *scope) shadowed(kind, name string) (Where, bool) {
	shadows := &s.engine.shadows
	if !shadows.some.Load() || s.task == nil {
		return Where{}, false
	}
	key := PluginName{kind, strings.TrimPrefix(name, "ansible.legacy.")}
	if _, anywhere := shadows.names.get(key); !anywhere {
		return Where{}, false
	}
	dirs := s.where().Dirs
	return Where{Dirs: dirs}, slices.ContainsFunc(dirs, func(dir string) bool {
		_, here := shadows.dirs.get(shadowKey{key, dir})
		return here
	})
}

func (s *scope) ownModule(name string) (*module.Module, error) {
	if where, ok := s.shadowed("module", name); ok {
		return s.engine.fallback.Module(name, where)
	}
	return nil, nil
}

func (s *scope) ownLookup(name string) (*module.Lookup, error) {
	if where, ok := s.shadowed("lookup", name); ok {
		return s.engine.fallback.Lookup(name, where)
	}
	return nil, nil
}

func (s *scope) ownFunc(kind jinja.Kind, name string) (*jinja.Func, error) {
	if where, ok := s.shadowed(string(kind), name); ok {
		return s.engine.fallback.Func(kind, name, where)
	}
	return nil, nil
}
