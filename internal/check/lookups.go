package check

import (
	"slices"

	"github.com/reeve/reeve/internal/ansible/templar"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/check/symbolic"
)

// callLookup is lookup(), which gives one item, or query().
func (s scope) callLookup(one bool, c call) *symbolic.Value {
	names := c.args[0].Texts()
	c.args = slices.Clone(c.args[1:])
	for i, term := range c.args {
		// Ansible renders a lookup's terms again.
		literal, _ := term.Literal()
		if text, ok := literal.(string); ok && templar.IsTemplate(text) {
			c.args[i] = s.evaluate(s.engine.Templates().Compile(text, c.at).Outline())
		}
	}
	var all []*symbolic.Value
	for _, name := range names {
		if symbolic.Exact(name) {
			all = append(all, s.lookup(name, c))
			continue
		}
		all = append(all, symbolic.Unknown)
		if len(names) == 1 {
			s.add(computedName, c.at, certain, "the lookup's name is computed, so it is not checked")
		}
	}
	if one {
		return symbolic.Either(all...).Item()
	}
	return symbolic.Either(all...)
}

// lookup returns the list that a lookup finds.
func (s scope) lookup(name string, c call) *symbolic.Value {
	s.noteLookupCall(name, c)
	if !s.plugin(lookupKind, name, c.at) {
		return symbolic.Unknown
	}
	terms := symbolic.Either(c.args...)
	use := fileUse{at: c.at, fixed: c.reads == *s.reads, optional: c.keywords["errors"] != nil}
	name = shortName(s.engine.Lookup(name).Name)
	switch name {
	case "items", "flattened":
		return symbolic.List(terms.Flatten())
	case "list":
		return symbolic.List(terms)
	case "dict":
		return entriesOf(terms)
	case "indexed_items":
		return symbolic.List(symbolic.List(symbolic.Unknown, terms.Flatten()))
	case "vars":
		return symbolic.List(symbolic.Either(s.member(allVariables, terms, c.at), c.keywords["default"]))
	case "template":
		option := func(key string) *symbolic.Value { return c.keywords[key] }
		return symbolic.List(s.withOptions(option).templates(terms, use))
	case "file":
		return symbolic.List(s.contents(s.find("files", terms, use)))
	case "fileglob", "first_found":
		return symbolic.List(s.existing(terms.Flatten(), name == "fileglob"))
	case "pipe", "lines":
		for _, line := range c.args {
			s.pipe(name, line, c.at)
		}
	case "k8s":
		if c.keywords["cluster_info"] == nil {
			s.access(c.at, withNames(nil, c.keywords["api_version"], c.keywords["kind"]), "", readVerbs...)
		}
	}
	return symbolic.Unknown
}

func (s scope) pipe(lookup string, line *symbolic.Value, at value.Position) {
	inProcess := s.engine.Lookup(lookup).InProcess
	needsShell := func(text string) bool { return !inProcess([]value.Value{text}) }
	if inProcess == nil || slices.ContainsFunc(line.Texts(), needsShell) {
		s.runsShell("sh", line, at)
	}
}
