package check

import (
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/jinja"
	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/ansible/python"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/spell"
)

// pluginKind is a sort of plugin, and how to find the native ones.
type pluginKind struct {
	kind    python.Kind
	unknown code
	has     func(e *play.Engine, name string) bool
	names   func(e *play.Engine) []string
}

var (
	moduleKind = pluginKind{python.Module, unknownModule, func(e *play.Engine, name string) bool { return e.Module(name) != nil }, (*play.Engine).ModuleNames}
	lookupKind = pluginKind{python.Lookup, unknownLookup, func(e *play.Engine, name string) bool { return e.Lookup(name) != nil }, (*play.Engine).LookupNames}
	filterKind = templateKind(python.Filter, unknownFilter, jinja.KindFilter)
	testKind   = templateKind(python.Test, unknownTest, jinja.KindTest)
)

func templateKind(kind python.Kind, unknown code, in jinja.Kind) pluginKind {
	return pluginKind{
		kind, unknown,
		func(e *play.Engine, name string) bool { return e.Templates().Environment().Find(in, name) != nil },
		func(e *play.Engine) []string { return e.Templates().Environment().Names(in) },
	}
}

// nativeCollections need not be installed for what operators use of them.
var nativeCollections = []string{"ansible.builtin", "ansible.legacy", "kubernetes.core", "community.kubernetes", "operator_sdk.util"}

// plugin reports whether a plugin is native, and notes what it takes if it is not.
func (s scope) plugin(k pluginKind, name string, at value.Position) bool {
	if k.has(s.engine, name) {
		return true
	}
	s.foreign(k, name, s.visit.Where(), at, s.reach())
	return false
}

// foreign notes a plugin that is not native.
func (c *checker) foreign(k pluginKind, name string, where play.Where, at value.Position, r reach) {
	hint := hintAt(name, k.names(c.engine))
	plugin, found := c.plugins.Find(k.kind, name, where)
	if !found {
		c.absent(k, name, hint, where, at, r)
		return
	}
	if r == unreached {
		return
	}
	from := plugin.File
	if plugin.Collection != "" {
		from = plugin.Collection
		addOnce(&c.report.Needs.Collections, c.plugins.CollectionDirs(plugin.Collection, where)...)
	}
	if plugin.Unsure {
		c.add(needsPython, at, r, "the %s %q needs Python, and seems to be from %s%s", k.kind, name, from, hint)
	} else {
		c.add(needsPython, at, r, "the %s %q needs Python: it is from %s", k.kind, name, from)
	}
}

// hintAt suggests a native name. For a full name it is one of the same collection.
func hintAt(name string, names []string) string {
	collection := strings.TrimSuffix(name, shortName(name))
	var short []string
	for _, other := range names {
		if rest, ok := strings.CutPrefix(other, collection); ok || collection == "ansible.builtin." {
			short = append(short, rest)
		}
	}
	return spell.Hint(shortName(name), short)
}

// absent tells a misspelt name from one whose collection is not installed.
func (c *checker) absent(k pluginKind, name, hint string, where play.Where, at value.Position, r reach) {
	var candidates []string
	if parts := strings.SplitN(name, ".", 3); len(parts) == 3 {
		candidates = []string{parts[0] + "." + parts[1]}
	} else if k.kind == python.Module && hint == "" {
		candidates = slices.DeleteFunc(slices.Clone(where.Collections), func(name string) bool { return slices.Contains(nativeCollections, name) })
	}
	candidates = slices.DeleteFunc(candidates, func(collection string) bool {
		return slices.Contains(nativeCollections[:2], collection) || hint != "" || c.plugins.CollectionDirs(collection, where) != nil
	})
	switch {
	case len(candidates) > 0:
		c.add(missingCollection, at, r, "the %s %q is not native, and the collection %s is not installed",
			k.kind, name, strings.Join(candidates, " or ")).mend = installMend(candidates[0])
	case k.kind == python.Module && hint == "" && play.OnceInAnsible(name):
		c.add(missingCollection, at, r, "the module %q is not native, and no installed collection has it", name).mend =
			"install its collection with ansible-galaxy, and call it by its full name"
	default:
		c.add(k.unknown, at, r, "there is no %s %q%s", k.kind, name, hint)
	}
}
