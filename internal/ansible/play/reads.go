package play

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/jinja"
	"github.com/reeve/reeve/internal/ansible/templar"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/record"
)

// Limits on the variables that the record of a failure lists.
const (
	maxReads    = 40
	maxVariable = 500
)

// notes are what a run keeps only for the sake of its record.
type notes struct {
	// reads are the first variables that the current task has read.
	reads []string
	// assigned has the last task that set each fact, registered result or included variable.
	assigned map[string]assignment
	// readOnChange says that the current task has read a variable or template that depends on what has changed.
	readOnChange bool
	warned       map[string]bool
}

type assignment struct {
	task   *Task
	source string
	// onChange says that the value depends on what the run has changed.
	onChange bool
}

func (s *scope) noteRead(name string) {
	if s.shared.Record == nil {
		return
	}
	s.readOnChange = s.readOnChange || s.assigned[name].onChange
	if len(s.reads) < maxReads && !slices.Contains(s.reads, name) {
		s.reads = append(s.reads, name)
	}
}

// noteOnChange finds out, once its conditions have been evaluated, whether the
// current task runs or not by what the run has changed. Such a task is skipped
// by most runs, which is no sign that what it made is no longer wanted.
func (r *reporter) noteOnChange() {
	t := r.task
	if r.onChange || len(r.assigned) == 0 {
		return
	}
	asks := func(c *condition) bool { return asksForChange(c.Raw()) }
	if r.readOnChange || slices.ContainsFunc(r.frame.when, asks) || slices.ContainsFunc(t.when, asks) ||
		t.loop != nil && asksForChange(t.loop.Raw()) {
		r.setOnChange()
	}
}

// noteArguments is [reporter.noteOnChange] for the task's arguments and
// templates, which can decide what it includes or makes just as a condition does.
func (s *scope) noteArguments() {
	if !s.onChange && s.argumentsDependOnChange() {
		s.setOnChange()
	}
}

func (s *scope) argumentsDependOnChange() bool {
	return len(s.assigned) > 0 && (s.readOnChange || dependsOnChange(s.task.args) || dependsOnChange(s.task.wholeArgs))
}

func (s *scope) setOnChange() {
	s.onChange = true
	s.shared.Record.EditTask(func(task *record.Task) { task.OnChange = true })
}

// noteDefinition looks at what a variable that the task reads is defined as.
func (s *scope) noteDefinition(stored value.Value) {
	if written, ok := stored.(*expr); ok && len(s.assigned) > 0 && !s.readOnChange {
		s.readOnChange = dependsOnChange(written)
	}
}

// noteTemplate looks at a template file that the task renders. One with delimiters of its own is all taken for code.
func (s *scope) noteTemplate(file *templar.File, syntax jinja.Syntax) {
	if len(s.assigned) == 0 || s.readOnChange {
		return
	}
	source := file.Source()
	if cmp.Or(syntax.BlockStart, "{%") != "{%" || cmp.Or(syntax.VariableStart, "{{") != "{{" ||
		strings.HasPrefix(source, "#jinja2:") && strings.Contains(source, "_start_string") {
		s.readOnChange = asksForChange(source)
	} else {
		s.readOnChange = tagsAskForChange(source)
	}
}

func dependsOnChange(written *expr) bool {
	return written != nil && !written.Constant() && !value.EachStr(written.Raw(), func(str value.Value) bool {
		return !tagsAskForChange(value.Str(str))
	})
}

// tagsAskForChange is [asksForChange] for the code in a template, and not for its text.
func tagsAskForChange(template string) bool {
	for {
		_, rest, found := strings.Cut(template, "{")
		if !found || rest == "" {
			return false
		}
		end := 0
		if rest[0] == '{' || rest[0] == '%' {
			for depth := 1; depth > 0 && end < len(rest); end++ {
				switch rest[end] {
				case '{':
					depth++
				case '}':
					depth--
				}
			}
			if asksForChange(rest[:end]) {
				return true
			}
		}
		template = rest[end:]
	}
}

// changeWords match the ways in which an expression asks a result whether, or how, it changed something.
var changeWords = regexp.MustCompile(`\bchanged\b|\bis\s+(not\s+)?change\b|['"]change['"]|\.diff\b|` +
	`\bmethod['"\]]*\s*([!=]=|(not\s+)?in)\s*[\[(]?\s*['"](create|update|patch|apply|replace|delete)`)

func asksForChange(written value.Value) bool {
	switch written := written.(type) {
	case string:
		likely := strings.Contains(written, "change") || strings.Contains(written, "method") ||
			strings.Contains(written, ".diff")
		return likely && changeWords.MatchString(written)
	case *value.List:
		return slices.ContainsFunc(written.Items, asksForChange)
	case *value.Dict:
		return slices.ContainsFunc(written.Entries(), func(e value.Entry) bool { return asksForChange(e.Value) })
	}
	return false
}

// noteAssignments remembers which variables the current task sets, as it ends.
func (r *reporter) noteAssignments(done *outcome) {
	t := r.task
	assign := func(name, source string, onChange bool) {
		if r.assigned == nil {
			r.assigned = map[string]assignment{}
		}
		r.assigned[name] = assignment{t, source, onChange}
	}
	onChange := r.onChange
	if t.Register != "" || t.kind == kindSetFact || t.kind == kindIncludeVars {
		onChange = onChange || r.argumentsDependOnChange()
	}
	switch t.kind {
	case kindSetFact, kindIncludeVars:
		source := "include_vars"
		if t.kind == kindSetFact {
			source = "set_fact"
		}
		for _, part := range done.parts() {
			for name := range part.facts.All() {
				assign(value.Str(name), source, onChange)
			}
		}
		if done.skipped && r.onChange && t.kind == kindSetFact {
			// That a fact was not set says as much as its value would.
			for name := range t.Args.All() {
				assign(value.Str(name), source, true)
			}
		}
	}
	if t.Register != "" {
		assign(t.Register, "register", onChange)
	}
}

// variablesRead describes the variables that the current task has read. It runs no lookup.
func (r *reporter) variablesRead() (variables []record.Variable) {
	names, noLookups, readOnChange := slices.Clone(r.reads), r.noLookups, r.readOnChange
	r.noLookups = true
	defer func() { r.noLookups, r.reads, r.readOnChange = noLookups, r.reads[:len(names)], readOnChange }()
	for _, name := range names {
		// These hold every other variable or the operator's whole environment, or are read by modules themselves.
		if slices.Contains([]string{"vars", "hostvars", "ansible_facts", "ansible_env", "omit", "playbook_dir"}, name) {
			continue
		}
		stored, defined := r.Variable(name)
		if !defined {
			if !slices.Contains(templateFunctions, name) {
				variables = append(variables, record.Variable{Name: name, Source: "undefined"})
			}
			continue
		}
		v, err := r.templar.Var(name)
		_, undefined := v.(*value.Undefined)
		if err != nil || undefined {
			v = rawOf(stored)
		}
		source, at := r.sourceOf(name)
		variables = append(variables, record.Variable{
			Name: name, Value: record.Clip(r.show(v), maxVariable), Source: source, Place: r.engine.placeOf(at),
		})
	}
	return variables
}

// templateFunctions are looked for among the variables first, and are not undefined for being missing there.
var templateFunctions = []string{
	"lookup", "query", "q", "now", "undef", "range", "dict", "namespace", "cycler", "joiner", "lipsum",
}

// sourceOf says where the variable that the current task sees under a name was set.
func (r *reporter) sourceOf(name string) (source string, at value.Position) {
	if _, ok := r.locals.Get(name); ok {
		return "this task", r.task.Position
	}
	for layer := range r.layers() {
		stored, ok := layer.Get(name)
		if !ok {
			continue
		}
		if written, ok := stored.(*expr); ok {
			at = written.Position()
		}
		return r.sourceOfLayer(layer, name, at)
	}
	return "Ansible", at
}

func (r *reporter) sourceOfLayer(layer *varSet, name string, at value.Position) (string, value.Position) {
	f, assigned := r.frame, r.assigned[name]
	switch {
	case layer == r.options.ExtraVars || layer == r.options.FallbackVars:
		if r.options.SourceOf != nil {
			return r.options.SourceOf(name)
		}
		return "extra vars", at
	case layer == r.injected:
		return "gathered fact", at
	case at.File == "" && assigned.task != nil && !slices.Contains(f.params, layer):
		return assigned.source, assigned.task.Position
	case r.isDefaults(layer):
		return "role default", at
	case layer == r.task.vars || slices.Contains(f.blockVars, layer):
		return "task vars", at
	case slices.Contains(f.params, layer):
		return "include", at
	case slices.Contains(f.play.playVars, layer):
		return "play vars", at
	case slices.Contains(f.play.hostVars, layer) || at.File == "":
		return "inventory", at
	}
	return "role vars", at
}
