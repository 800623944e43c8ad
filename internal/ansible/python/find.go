// Package python runs the plugins that are not native in warm Python workers
// that have ansible-core. A [Finder] tells from files alone which plugin a name
// means, so Python starts only when such a plugin is really called.
package python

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

// Plugin is what would provide a name.
type Plugin struct {
	Kind Kind
	// Name is the full name of a collection's plugin, and otherwise the short one.
	Name string
	// File is empty for a plugin of ansible-core.
	File string
	// Collection is "ansible.builtin" for ansible-core, and empty for the project's own plugin.
	Collection string
	// Unsure says that only Python can confirm it: File computes its names, or
	// a short name was found in a collection that the task does not list.
	Unsure bool
}

const coreCollection = "ansible.builtin"

// Finder finds plugins by reading files, and never starts Python. It reads each
// file once, and is safe for concurrent use.
type Finder struct {
	paths map[string][]string
	// roots returns the directories that may hold ansible_collections.
	roots func() []string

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
func (f *Finder) Find(kind Kind, name string, where play.Where) (Plugin, bool) {
	if !pluginName.MatchString(name) {
		return Plugin{}, false
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if short, ok := strings.CutPrefix(name, "ansible.legacy."); ok {
		name, where.Collections = short, nil
	}
	if strings.Count(name, ".") >= 2 {
		return f.qualified(kind, name, where, maxRedirects)
	}
	// As in Ansible, the collections keyword does not reach filters, tests and lookups.
	if kind == Module {
		for _, collection := range where.Collections {
			if plugin, ok := f.qualified(kind, collection+"."+name, where, maxRedirects); ok && !plugin.Unsure {
				return plugin, true
			}
		}
	}
	own, ok := f.own(kind, name, where)
	if ok && !own.Unsure {
		return own, true
	}
	if plugin, ok := f.builtin(kind, name, where); ok {
		return plugin, true
	}
	return own, ok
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

// ownDirs returns the directories of one sort that belong to the project or are configured, nearest first.
func (f *Finder) ownDirs(sort string, where play.Where) []string {
	dirs := make([]string, len(where.Dirs))
	for i, dir := range where.Dirs {
		dirs[i] = filepath.Join(dir, sort)
	}
	return append(dirs, f.paths[sort]...)
}

func (f *Finder) own(kind Kind, name string, where play.Where) (Plugin, bool) {
	var computed string
	for _, sort := range kind.sorts() {
		for _, dir := range f.ownDirs(sort.ownDir(), where) {
			index := f.index(sort, dir)
			if file, ok := index.files[name]; ok {
				return Plugin{Kind: kind, Name: name, File: file}, true
			}
			if computed == "" && len(index.computed) > 0 {
				computed = index.computed[0]
			}
		}
	}
	return Plugin{Kind: kind, Name: name, File: computed, Unsure: true}, computed != ""
}

// sorts returns the kinds of file that can provide a name, in Ansible's order.
func (k Kind) sorts() []Kind {
	if k == Module {
		return []Kind{action, Module}
	}
	return []Kind{k}
}

// builtin finds a plugin of ansible-core, or one that left it for a collection and may still answer to its short name.
func (f *Finder) builtin(kind Kind, name string, where play.Where) (Plugin, bool) {
	if slices.Contains(coreNames[kind], name) {
		return Plugin{Kind: kind, Name: coreCollection + "." + name, Collection: coreCollection}, true
	}
	for _, collection := range f.installed(where) {
		if plugin, ok := f.inCollection(kind, collection, name, where); ok {
			plugin.Unsure = true
			return plugin, true
		}
	}
	return Plugin{}, false
}
