package check

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/check/symbolic"
	"github.com/reeve/reeve/internal/spell"
	"github.com/reeve/reeve/internal/watches"
)

// This file finds what an author wrote to no effect, and that no run would complain of.

// repeatedKeys warns of a key that a mapping of the watches file has twice.
func (c *checker) repeatedKeys(file *watches.File) {
	var visit func(node *yaml.Node, inVars bool)
	visit = func(node *yaml.Node, inVars bool) {
		if node.Kind != yaml.MappingNode {
			for _, item := range node.Content {
				visit(item, inVars)
			}
			return
		}
		lines := map[string]int{}
		for pair := range slices.Chunk(node.Content, 2) {
			key := pair[0].Value
			if !inVars {
				key = strings.ToLower(key) // A watch's own keys are read in any case.
			}
			if first, repeated := lines[key]; repeated && key != "<<" {
				c.add(repeatedWatchKey, value.Position{File: file.Path, Line: pair[0].Line}, certain,
					"%s is already set at line %d, and only the last one counts", pair[0].Value, first)
			}
			lines[key] = pair[0].Line
			visit(pair[1], inVars || key == "vars" || key == "matchlabels")
		}
	}
	// The file has been loaded, so any fault in it has been reported.
	for decoder := yaml.NewDecoder(strings.NewReader(file.Text)); ; {
		var document yaml.Node
		if decoder.Decode(&document) != nil {
			return
		}
		visit(&document, false)
	}
}

var dictMethods = strings.Fields("clear copy get items keys pop popitem setdefault update values")

// droppedMember notes a key that is read from a part of the spec whose schema has no room for it.
func (s *analysis) droppedMember(object *symbolic.Value, key string, at value.Position) {
	fields, read := object.Fields(), keyRead{at.File, at.Line, key}
	if len(fields) == 0 || slices.Contains(dictMethods, key) {
		return
	}
	// A key that is only spelt wrongly for the watch has a finding of its own.
	mayHave := func(f *symbolic.Field) bool { return !f.Closed() || f.Named(f.Seen(key)) != nil }
	if object.Member(key) != nil || slices.ContainsFunc(fields, mayHave) {
		s.dropped[read] = nil
	} else if _, known := s.dropped[read]; !known {
		s.dropped[read] = fields[0]
	}
}

// droppedFields warns of those keys. A line that serves several parts of the spec may read what only some have.
func (s *analysis) droppedFields() {
	for read, field := range s.dropped {
		if field == nil {
			continue
		}
		var known []string
		for _, written := range field.Keys() {
			known = append(known, field.Seen(written))
		}
		s.add(droppedField, value.Position{File: read.file, Line: read.line}, certain,
			"%s.%s is never set: the CRD has no such field, so the API server drops it%s",
			field.Path, read.seen, spell.Hint(read.seen, known)).mend = "add the field to the CRD, or correct the name"
	}
}

// overriddenFacts warns of a set_fact that an extra var beats in every run.
func (s *analysis) overriddenFacts() {
	const mend = "give the fact a name of its own: extra vars beat set_fact"
	for _, v := range s.visits {
		if actionOf(v.Task) != "set_fact" {
			continue
		}
		for key := range v.Task.Args.All() {
			name := value.Str(key)
			at := s.scopeOf(v).argumentPosition(name)
			if _, inWatch := s.resource.watch.Vars.Get(name); inWatch {
				s.add(overriddenFact, at, certain, "set_fact cannot change %s, which the watch's vars set",
					name).mend = mend
			} else if s.resource.spec.Always(name) {
				s.add(overriddenFact, at, certain, "set_fact cannot change %s: the CRD requires or defaults %s",
					name, s.resource.spec.Named(name).Path).mend = mend
			}
		}
	}
}
