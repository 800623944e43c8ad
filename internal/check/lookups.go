package check

import (
	"slices"

	"github.com/reeve/reeve/internal/ansible/templar"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/check/guess"
)

// callLookup is lookup(), which gives one item, or query().
func (s scope) callLookup(one bool, c call) *guess.Value {
	names := c.args[0].Texts()
	c.args = slices.Clone(c.args[1:])
	for i, term := range c.args {
		// Ansible renders a lookup's terms again.
		literal, _ := term.Literal()
		if text, ok := literal.(string); ok && templar.IsTemplate(text) {
			c.args[i] = s.evaluate(s.engine.Templates().Compile(text, c.at).Outline())
		}
	}
	var all []*guess.Value
	for _, name := range names {
		if guess.Exact(name) {
			all = append(all, s.lookup(name, c))
		} else if all = append(all, guess.Unknown); len(names) == 1 {
			s.add(computedName, c.at, certain, "the lookup's name is computed, so it is not checked")
		}
	}
	if one {
		return guess.Either(all...).Item()
	}
	return guess.Either(all...)
}

// lookup returns the list that a lookup finds.
func (s scope) lookup(name string, c call) *guess.Value {
	if !s.plugin(lookupKind, name, c.at) {
		return guess.Unknown
	}
	terms := guess.Either(c.args...)
	use := fileUse{at: c.at, fixed: c.reads == *s.reads, optional: c.keywords["errors"] != nil}
	switch name = shortName(s.engine.Lookup(name).Name); name {
	case "items", "flattened":
		return guess.List(terms.Flatten())
	case "list":
		return guess.List(terms)
	case "dict":
		return entriesOf(terms)
	case "indexed_items":
		return guess.List(guess.List(guess.Unknown, terms.Flatten()))
	case "vars":
		return guess.List(guess.Either(s.member(allVariables, terms, c.at), c.keywords["default"]))
	case "template":
		return guess.List(s.withOptions(func(key string) *guess.Value { return c.keywords[key] }).templates(terms, use))
	case "file":
		return guess.List(s.contents(s.find("files", terms, use)))
	case "fileglob", "first_found":
		return guess.List(s.existing(terms.Flatten(), name == "fileglob"))
	case "pipe", "lines":
		for _, line := range c.args {
			s.pipe(name, line, c.at)
		}
	case "k8s":
		if c.keywords["cluster_info"] == nil {
			s.access(c.at, withNames(nil, c.keywords["api_version"], c.keywords["kind"]), "", readVerbs...)
		}
	}
	return guess.Unknown
}

func (s scope) pipe(lookup string, line *guess.Value, at value.Position) {
	inProcess := s.engine.Lookup(lookup).InProcess
	if inProcess == nil || slices.ContainsFunc(line.Texts(), func(text string) bool { return !inProcess([]value.Value{text}) }) {
		s.runsShell("sh", line, at)
	}
}
