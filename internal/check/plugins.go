package check

import (
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/jinja"
	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/ansible/plugin"
	"github.com/reeve/reeve/internal/ansible/starlark"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/spell"
)

// pluginKind is a sort of plugin, and how to find the native ones.
type pluginKind struct {
	kind    plugin.Kind
	unknown code
	has     func(e *play.Engine, name string) bool
	names   func(e *play.Engine) []string
}

var (
	moduleKind = pluginKind{
		plugin.Module, unknownModule,
		func(e *play.Engine, name string) bool { return e.Module(name) != nil }, (*play.Engine).ModuleNames,
	}
	lookupKind = pluginKind{
		plugin.Lookup, unknownLookup,
		func(e *play.Engine, name string) bool { return e.Lookup(name) != nil }, (*play.Engine).LookupNames,
	}
	filterKind = templateKind(plugin.Filter, unknownFilter, jinja.KindFilter)
	testKind   = templateKind(plugin.Test, unknownTest, jinja.KindTest)
)

func templateKind(kind plugin.Kind, unknown code, in jinja.Kind) pluginKind {
	return pluginKind{
		kind, unknown,
		func(e *play.Engine, name string) bool { return e.Templates().Environment().Find(in, name) != nil },
		func(e *play.Engine) []string { return e.Templates().Environment().Names(in) },
	}
}

// nativeCollections need not be installed for what operators use of them. The first two are ansible-core.
var nativeCollections = []string{
	"ansible.builtin", "ansible.legacy", "kubernetes.core", "community.kubernetes", "operator_sdk.util",
}

// plugin reports whether a plugin is native, and notes what it takes if it is not.
func (s scope) plugin(k pluginKind, name string, at value.Position) bool {
	if k.has(s.engine, name) && !s.visit.Shadowed(string(k.kind), name) {
		return true
	}
	s.foreign(k, name, s.visit.Where(), at, s.reach())
	return false
}

// foreign notes a plugin that is not native.
func (c *checker) foreign(k pluginKind, name string, where play.Where, at value.Position, r reach) {
	found, ok := c.plugins.Find(k.kind, name, where)
	if !ok {
		c.absent(k, name, where, at, r)
		return
	}
	if r == unreached {
		return
	}
	from := found.File
	if found.Collection != "" {
		from = found.Collection
		addOnce(&c.report.Needs.Collections, c.plugins.CollectionDirs(found.Collection, where)...)
	}
	if found.Language == plugin.Starlark {
		c.starlarkFile(found.File, r)
		return
	}
	c.needPython(found)
	if found.Unsure {
		hint := hintAt(name, k.names(c.engine))
		c.add(needsPython, at, r, "the %s %q needs Python, and seems to be from %s%s", k.kind, name, from, hint)
	} else {
		c.add(needsPython, at, r, "the %s %q needs Python: it is from %s", k.kind, name, from)
	}
}

func (c *checker) starlarkFile(path string, r reach) {
	err, known := c.compiled[path]
	if !known {
		err = starlark.Check(path)
		c.compiled[path] = err
	}
	if err != nil {
		c.fault(syntaxError, err, value.Position{File: path, Line: 1}, r)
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
func (c *checker) absent(k pluginKind, name string, where play.Where, at value.Position, r reach) {
	hint := hintAt(name, k.names(c.engine))
	var candidates []string
	parts := strings.SplitN(name, ".", 3)
	if len(parts) == 3 {
		candidates = []string{parts[0] + "." + parts[1]}
	} else if k.kind == plugin.Module {
		candidates = slices.DeleteFunc(slices.Clone(where.Collections), func(collection string) bool {
			return slices.Contains(nativeCollections, collection)
		})
	}
	candidates = slices.DeleteFunc(candidates, func(collection string) bool {
		return slices.Contains(nativeCollections[:2], collection) || c.plugins.CollectionDirs(collection, where) != nil
	})
	switch {
	case hint == "" && len(candidates) > 0:
		c.needCollection(candidates[0], at, r, "the %s %q is not native, and the collection %s is not installed",
			k.kind, name, strings.Join(candidates, " or "))
	case hint == "" && k.kind == plugin.Module && play.OnceInAnsible(name):
		collection := play.CollectionOf(name)
		c.needCollection(collection, at, r, "the module %q is not native, and its collection %s is not installed",
			name, collection)
	default:
		c.add(k.unknown, at, r, "there is no %s %q%s", k.kind, name, hint)
	}
}
