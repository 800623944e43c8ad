package jinja

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/value"
)

// execute runs a template, and then those that it extends.
func (r *run) execute(t *Template, in surroundings) {
	out, depth := r.out, r.Budget.calls
	for t != nil {
		for _, n := range t.unknown {
			_, err := r.find(n.kind, n.name)
			n.check(err)
		}
		if t.inherits {
			in.inherit(t)
		}
		f := r.instantiate(t, &t.root, in)
		t.root.body(f)
		r.out, t = out, f.instance.parent
	}
	r.Budget.calls = depth
}

// reference compiles the expression that names another template.
func (c *compiler) reference(n node, optional bool) eval {
	// The other template may call a method that changes a value.
	c.template.mutates = true
	v, fixed := constant(n)
	names, several := value.Items(v)
	if !fixed {
		names = []value.Value{""}
	} else if !several {
		names = []value.Value{v}
	}
	for _, name := range names {
		c.mention(n.place(), Use{Kind: KindTemplate, Name: value.Str(name), Optional: optional || len(names) > 1})
	}
	return c.defined(n)
}

// load returns the first template that exists, of a name or a list of names.
func (r *run) load(names value.Value) (*Template, error) {
	candidates, several := value.Items(names)
	if !several {
		if _, ok := value.AsString(names); !ok {
			return nil, fmt.Errorf("a template's name must be a string, not %s", value.TypeName(names))
		}
		name := value.Str(names)
		if strings.Contains(name, "..") && slices.Contains(strings.Split(name, "/"), "..") {
			return nil, fmt.Errorf("a template's name cannot hold '..', as '%s' does: %w", name, fs.ErrNotExist)
		}
		if err := value.CheckPath(names); err != nil {
			return nil, err
		}
		return r.Host.Template(name)
	}
	for _, name := range candidates {
		if _, ok := value.AsString(name); ok {
			if t, err := r.load(name); !errors.Is(err, fs.ErrNotExist) {
				return t, err
			}
		}
	}
	return nil, fmt.Errorf("none of the templates %s was found: %w", value.Repr(names), fs.ErrNotExist)
}

// within returns the context of a template that is loaded from a scope, or without context if that is nil.
func within(f *frame, s *scope) surroundings {
	if s == nil {
		return surroundings{}
	}
	return surroundings{frame: f, scope: s}
}

func (c *compiler) scopeIf(withContext bool) *scope {
	if withContext {
		return c.scope
	}
	return nil
}

func (c *compiler) includeStatement(n *includeNode) exec {
	at, name, scope := n.site, c.reference(n.template, n.ignoreMissing), c.scopeIf(n.withContext)
	return func(f *frame) flow {
		t, err := f.run.load(name(f))
		if n.ignoreMissing && errors.Is(err, fs.ErrNotExist) {
			return flowNext
		}
		at.check(err)
		f.run.enter(at)
		f.run.execute(t, within(f, scope))
		f.run.leave()
		return flowNext
	}
}

func (c *compiler) importStatement(n *importNode) exec {
	at, name, scope := n.site, c.reference(n.template, false), c.scopeIf(n.withContext)
	stores := make([]assign, len(n.aliases))
	for i, alias := range n.aliases {
		stores[i] = c.store(alias)
	}
	return func(f *frame) flow {
		m := f.run.importModule(at, name(f), within(f, scope))
		if n.names == nil {
			stores[0](f, m)
		}
		for i, name := range n.names {
			v, found := m.Attr(name)
			if !found {
				v = &value.Undefined{Message: fmt.Sprintf("the template '%s' does not export '%s'", m.name, name)}
			}
			stores[i](f, v)
		}
		return flowNext
	}
}

func (r *run) importModule(at site, name value.Value, in surroundings) *templateModule {
	t, err := r.load(name)
	at.check(err)
	in.exports = &value.Dict{}
	outer := r.out
	r.out = &output{}
	r.enter(at)
	r.execute(t, in)
	r.leave()
	printed := r.out.finish().Text()
	r.out, r.unsafe = outer, r.unsafe || value.IsUnsafe(printed)
	return &templateModule{value.Str(name), in.exports, value.Str(printed)}
}

// templateModule is what import gives.
type templateModule struct {
	name    string
	exports *value.Dict
	printed string
}

func (*templateModule) TypeName() string { return "TemplateModule" }

func (m *templateModule) Repr() string { return "<TemplateModule " + value.Repr(m.name) + ">" }

func (m *templateModule) String() string { return m.printed }

func (m *templateModule) Attr(name string) (value.Value, bool) {
	if strings.HasPrefix(name, "_") {
		return nil, false
	}
	return m.exports.Get(name)
}
