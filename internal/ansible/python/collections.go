package python

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/ansible/value/pyyaml"
)

// maxRedirects ends a circle of redirects between collections.
const maxRedirects = 8

// routes is the plugin_routing of a collection's meta/runtime.yml.
type routes struct{ *value.Dict }

// qualified finds a name of the form namespace.collection.plugin.
func (f *Finder) qualified(kind Kind, name string, where play.Where, redirects int) (Plugin, bool) {
	parts := strings.SplitN(name, ".", 3)
	if len(parts) < 3 || redirects == 0 {
		return Plugin{}, false
	}
	collection, short := parts[0]+"."+parts[1], parts[2]
	if collection == coreCollection {
		return f.builtin(kind, short, where)
	}
	if dir := f.collectionDir(collection, where); dir != "" {
		if target, ok := value.AsString(f.routing(dir).Dig(kind.collectionDir(), short, "redirect")); ok {
			return f.qualified(kind, target, where, redirects-1)
		}
	}
	return f.inCollection(kind, collection, short, where)
}

func (f *Finder) inCollection(kind Kind, collection, name string, where play.Where) (Plugin, bool) {
	dir := f.collectionDir(collection, where)
	if dir == "" {
		return Plugin{}, false
	}
	subdir, short := filepath.Split(strings.ReplaceAll(name, ".", "/"))
	for _, sort := range kind.sorts() {
		if file, ok := f.index(sort, filepath.Join(dir, "plugins", sort.collectionDir(), subdir)).files[short]; ok {
			return Plugin{Kind: kind, Name: collection + "." + name, File: file, Collection: collection}, true
		}
	}
	return Plugin{}, false
}

// collectionRoots returns the ansible_collections directories, the playbook's first.
func (f *Finder) collectionRoots(where play.Where) []string {
	var roots []string
	if n := len(where.Dirs); n > 0 {
		roots = append(roots, filepath.Join(where.Dirs[n-1], "collections", "ansible_collections"))
	}
	for _, root := range f.roots() {
		roots = append(roots, filepath.Join(strings.TrimSuffix(root, "/ansible_collections"), "ansible_collections"))
	}
	return roots
}

func (f *Finder) collectionDir(collection string, where play.Where) string {
	for _, root := range f.collectionRoots(where) {
		if dir := filepath.Join(root, strings.ReplaceAll(collection, ".", "/")); isDir(dir) {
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
