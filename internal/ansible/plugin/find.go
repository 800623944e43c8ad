// Package plugin finds the plugins that are not native, which are written in Starlark or Python. A [Finder] tells
// from files alone which plugin a name means, and runs none of them.
package plugin

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/reeve/reeve/internal/ansible/play"
)

// Kind is a sort of plugin.
type Kind string

// A Module may also be an action plugin, or have one in front of it.
const (
	Filter Kind = "filter"
	Test   Kind = "test"
	Lookup Kind = "lookup"
	Module Kind = "module"

	action Kind = "action"
)

// ownDir is the kind's directory in a role or beside a playbook.
func (k Kind) ownDir() string {
	if k == Module {
		return "library"
	}
	return string(k) + "_plugins"
}

// collectionDir is the kind's directory in a collection's plugins, and its key in meta/runtime.yml.
func (k Kind) collectionDir() string {
	if k == Module {
		return "modules"
	}
	return string(k)
}

// sorts returns the kinds of file that can provide a name, in Ansible's order.
func (k Kind) sorts() []Kind {
	if k == Module {
		return []Kind{action, Module}
	}
	return []Kind{k}
}

// Language is what a plugin is written in. A module in any other language counts as Python, which starts it.
type Language int

// The languages.
const (
	Python Language = iota
	Starlark
)

// Plugin is what would provide a name.
type Plugin struct {
	Kind     Kind
	Language Language
	// Name is the full name of a collection's plugin, and otherwise the short one.
	Name string
	// File is empty for a plugin of ansible-core.
	File string
	// Collection is [CoreCollection] for ansible-core, and empty for the project's own plugin.
	Collection string
	// Unsure says that only Python can confirm it: File computes its names, or
	// a short name was found in a collection that the task does not list.
	Unsure bool
}

// CoreCollection is the collection of the plugins that come with ansible-core.
const CoreCollection = "ansible.builtin"

// Finder finds plugins by reading files. It reads each file once, and is safe for concurrent use.
type Finder struct {
	paths map[string][]string
	// roots returns the directories that may hold ansible_collections.
	roots func() []string

	// mutex guards indexes and routes.
	mutex   sync.Mutex
	indexes map[indexKey]*index
	routes  map[string]routes
}

// NewFinder returns a finder for a project. It reads nothing yet.
func NewFinder(settings play.Settings) *Finder {
	return &Finder{
		paths:   settings.PluginPaths,
		roots:   sync.OnceValue(func() []string { return slices.Concat(settings.CollectionsPath, sitePackages()) }),
		indexes: map[indexKey]*index{},
		routes:  map[string]routes{},
	}
}

// pluginName keeps a computed name from reaching outside the plugins' directories.
var pluginName = regexp.MustCompile(`^[\w-]+(\.[\w-]+)*$`)

// Find returns the plugin that a name means at a place, whether or not a native one has that name too.
// One in Starlark wins over one in Python.
func (f *Finder) Find(kind Kind, name string, where play.Where) (Plugin, bool) {
	if found, ok := f.FindIn(Starlark, kind, name, where); ok {
		return found, true
	}
	return f.FindIn(Python, kind, name, where)
}

// FindIn is [Finder.Find] among the plugins of one language.
func (f *Finder) FindIn(language Language, kind Kind, name string, where play.Where) (Plugin, bool) {
	if !pluginName.MatchString(name) || language == Starlark && kind == Module {
		return Plugin{}, false
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if short, ok := strings.CutPrefix(name, "ansible.legacy."); ok {
		name, where.Collections = short, nil
	}
	found, ok := search{f, language, kind, where}.find(name)
	found.Kind, found.Language = kind, language
	return found, ok
}

// Own lists the plugins that a role or a playbook has in its directory, less those whose names are computed.
func (f *Finder) Own(dir string) (names []play.PluginName) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	for _, kind := range []Kind{Filter, Test, Lookup, Module} {
		for _, sort := range kind.sorts() {
			for _, name := range f.index(sort, filepath.Join(dir, sort.ownDir())).certain {
				names = append(names, play.PluginName{Kind: string(kind), Name: name})
			}
		}
	}
	return names
}

// Dirs returns the directories of one name, such as "library", that the project has or configures, nearest first.
func (f *Finder) Dirs(name string, where play.Where) []string {
	dirs := make([]string, len(where.Dirs))
	for i, dir := range where.Dirs {
		dirs[i] = filepath.Join(dir, name)
	}
	return slices.DeleteFunc(append(dirs, f.paths[name]...), func(dir string) bool { return !isDir(dir) })
}

// search is one look for a plugin, made with the finder's mutex held.
type search struct {
	*Finder
	language Language
	kind     Kind
	where    play.Where
}

func (s search) find(name string) (Plugin, bool) {
	if strings.Count(name, ".") >= 2 {
		return s.qualified(name, maxRedirects)
	}
	// As in Ansible, the collections keyword does not reach filters, tests and lookups.
	if s.kind == Module {
		for _, collection := range s.where.Collections {
			if found, ok := s.qualified(collection+"."+name, maxRedirects); ok && !found.Unsure {
				return found, true
			}
		}
	}
	own, ok := s.own(name)
	if ok && !own.Unsure {
		return own, true
	}
	if found, ok := s.builtin(name); ok {
		return found, true
	}
	return own, ok
}

func (s search) own(name string) (Plugin, bool) {
	var computed string
	for _, sort := range s.kind.sorts() {
		for _, dir := range s.Dirs(sort.ownDir(), s.where) {
			index := s.index(sort, dir)
			if file, ok := index.files[provided{s.language, name}]; ok {
				return Plugin{Name: name, File: file}, true
			}
			if computed == "" && len(index.computed) > 0 && s.language == Python {
				computed = index.computed[0]
			}
		}
	}
	return Plugin{Name: name, File: computed, Unsure: true}, computed != ""
}

// builtin finds a plugin of ansible-core, or one that left it for a collection and may still answer to its short name.
func (s search) builtin(name string) (Plugin, bool) {
	if s.language != Python {
		return Plugin{}, false
	}
	if slices.Contains(coreNames[s.kind], name) {
		return Plugin{Name: CoreCollection + "." + name, Collection: CoreCollection}, true
	}
	for _, collection := range s.installed(s.where) {
		if found, ok := s.inCollection(collection, name); ok {
			found.Unsure = true
			return found, true
		}
	}
	return Plugin{}, false
}
