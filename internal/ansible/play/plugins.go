package play

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/jinja"
	"github.com/reeve/reeve/internal/ansible/module"
)

// Plugins are what tasks and templates can call.
type Plugins struct {
	Modules   []*module.Module
	Lookups   []*module.Lookup
	Libraries []jinja.Library
	// Fallback, if set, is asked for what no native plugin provides.
	Fallback Fallback
}

// Fallback finds plugins that are not native, such as those written in Python.
// Each method returns nil for a name that it does not know. It is asked at each
// use, from many runs at once.
type Fallback interface {
	Module(name string, where Where) (*module.Module, error)
	Lookup(name string, where Where) (*module.Lookup, error)
	// Func finds a filter or a test.
	Func(kind jinja.Kind, name string, where Where) (*jinja.Func, error)
	// Own lists the plugins that a role or a playbook has in its directory.
	Own(dir string) []PluginName
	// Close is as for an [Engine].
	Close()
}

// Where says where a task's plugins may be.
type Where struct {
	// Dirs are the directories of the run's roles and of the playbook, nearest
	// first. Each may hold library, filter_plugins and their kin.
	Dirs []string
	// Collections are searched for a short name.
	Collections []string
}

// registry holds plugins under their full names, short names and aliases.
type registry[T any] map[string]*T

func (r registry[T]) add(plugin *T, name string, aliases []string) {
	r[name], r[shortName(name)] = plugin, plugin
	for _, alias := range aliases {
		r[alias] = plugin
	}
}

func (r registry[T]) find(name string) *T {
	if plugin, ok := r[name]; ok {
		return plugin
	}
	return r[withoutBuiltin(name)]
}

func (r registry[T]) names() []string { return slices.Sorted(maps.Keys(r)) }

func shortName(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }

func withoutBuiltin(name string) string {
	return strings.TrimPrefix(strings.TrimPrefix(name, "ansible.builtin."), "ansible.legacy.")
}

// module returns the current task's module.
func (s *scope) module() (*module.Module, error) {
	t := s.task
	if own, err := s.ownModule(t.Action); own != nil || err != nil {
		return own, err
	}
	if t.Module != nil {
		return t.Module, nil
	}
	rendered, err := s.templar.Template(t.Action)
	if err != nil {
		return nil, err
	}
	name, trusted := rendered.(string)
	if !trusted {
		return nil, fmt.Errorf("the module '%s' is named by data, such as a resource's text, which cannot "+
			"choose a module", t.Action)
	}
	m := s.engine.modules.find(name)
	if m != nil {
		if kindOf(m) != kindModule {
			return nil, fmt.Errorf("%s cannot be named by a template", name)
		}
		return m, nil
	}
	if s.engine.fallback != nil {
		if m, err := s.engine.fallback.Module(name, s.where()); m != nil || err != nil {
			return m, err
		}
	}
	return nil, &UnknownError{Kind: "module", Name: name, known: s.engine.modules.names}
}

func (s *scope) lookup(name string) (*module.Lookup, error) {
	if own, err := s.ownLookup(name); own != nil || err != nil {
		return own, err
	}
	lookup := s.engine.lookups.find(name)
	if lookup != nil {
		return lookup, nil
	}
	if s.engine.fallback != nil {
		if lookup, err := s.engine.fallback.Lookup(name, s.where()); lookup != nil || err != nil {
			return lookup, err
		}
	}
	return nil, &UnknownError{Kind: "lookup", Name: name, known: s.engine.lookups.names}
}

func (s *scope) where() Where {
	f := s.frame
	where := Where{Collections: extend(s.task.collections, f.collections)}
	for use := f.role; use != nil; use = use.parent {
		where.Dirs = append(where.Dirs, use.Dir)
	}
	for _, use := range f.play.loaded {
		if !slices.Contains(where.Dirs, use.Dir) {
			where.Dirs = append(where.Dirs, use.Dir)
		}
	}
	where.Dirs = append(where.Dirs, f.play.dir)
	return where
}
