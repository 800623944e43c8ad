package plugin

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/ansible/py/pyyaml"
	"github.com/reeve/reeve/internal/ansible/value"
)

// maxRedirects ends a circle of redirects between collections.
const maxRedirects = 8

// routes is the plugin_routing of a collection's meta/runtime.yml.
type routes struct{ *value.Dict }

// qualified finds a name of the form namespace.collection.plugin.
func (s search) qualified(name string, redirects int) (Plugin, bool) {
	parts := strings.SplitN(name, ".", 3)
	if len(parts) < 3 || redirects == 0 {
		return Plugin{}, false
	}
	collection, short := parts[0]+"."+parts[1], parts[2]
	if collection == CoreCollection {
		return s.builtin(short)
	}
	dir := s.collectionDir(collection, s.where)
	if dir == "" {
		return Plugin{}, false
	}
	if target, ok := value.AsString(s.routing(dir).Dig(s.kind.collectionDir(), short, "redirect")); ok {
		return s.qualified(target, redirects-1)
	}
	return s.inCollection(collection, short)
}

func (s search) inCollection(collection, name string) (Plugin, bool) {
	dir := s.collectionDir(collection, s.where)
	if dir == "" {
		return Plugin{}, false
	}
	subdir, short := filepath.Split(strings.ReplaceAll(name, ".", "/"))
	for _, sort := range s.kind.sorts() {
		index := s.index(sort, filepath.Join(dir, "plugins", sort.collectionDir(), subdir))
		if file, ok := index.files[provided{s.language, short}]; ok {
			return Plugin{Name: collection + "." + name, File: file, Collection: collection}, true
		}
	}
	return Plugin{}, false
}

// collectionRoots returns the ansible_collections directories, the playbook's first.
func (f *Finder) collectionRoots(where play.Where) []string {
	var roots []string
	n := len(where.Dirs)
	if n > 0 {
		roots = append(roots, filepath.Join(where.Dirs[n-1], "collections", "ansible_collections"))
	}
	for _, root := range f.roots() {
		roots = append(roots, filepath.Join(strings.TrimSuffix(root, "/ansible_collections"), "ansible_collections"))
	}
	return roots
}

// collectionDir returns "" for a collection that is not installed. An empty folder, such as a Git submodule
// that was not checked out, does not count.
func (f *Finder) collectionDir(collection string, where play.Where) string {
	for _, root := range f.collectionRoots(where) {
		dir := filepath.Join(root, strings.ReplaceAll(collection, ".", "/"))
		if slices.ContainsFunc(entryNames(dir), func(name string) bool { return !strings.HasPrefix(name, ".") }) {
			return dir
		}
	}
	return ""
}

func (f *Finder) installed(where play.Where) (collections []string) {
	for _, root := range f.collectionRoots(where) {
		for _, namespace := range entryNames(root) {
			for _, name := range entryNames(filepath.Join(root, namespace)) {
				collections = append(collections, namespace+"."+name)
			}
		}
	}
	return collections
}

// routing leaves a runtime.yml that is missing or broken for Ansible to complain of.
func (f *Finder) routing(dir string) routes {
	found, ok := f.routes[dir]
	if !ok {
		text, _ := os.ReadFile(filepath.Join(dir, "meta", "runtime.yml"))
		parsed, _ := pyyaml.Load(string(text))
		runtime, _ := parsed.(*value.Dict)
		found.Dict, _ = runtime.Dig("plugin_routing").(*value.Dict)
		f.routes[dir] = found
	}
	return found
}
