package check

import (
	"maps"

	"github.com/reeve/reeve/internal/ansible/jinja"
	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/ansible/templar"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/check/symbolic"
)

// scope is where a template is evaluated: in a task, and maybe in a file, with some names of its own.
type scope struct {
	*analysis
	visit *play.Visit
	// taskVars are the task's own that are not being evaluated.
	taskVars   map[string]*templar.Program
	taskValues map[string]taskValue
	locals     map[string]*symbolic.Value
	// file is the template being read, if any, and syntax is its syntax.
	file   string
	syntax jinja.Syntax
	// doubt is how sure it is that a run gets here, and branched says that a condition in the template decides.
	doubt    reach
	branched bool
	// reads counts the variables read whose values are not the task's own constants.
	reads *int
}

func (s *analysis) scopeOf(v *play.Visit) scope {
	return scope{
		analysis: s, visit: v, taskVars: v.Task.Vars(), taskValues: map[string]taskValue{},
		locals: map[string]*symbolic.Value{}, doubt: reachIf(v.Unsure), reads: new(int),
	}
}

// inner returns a scope whose assignments do not last.
func (s scope) inner() scope {
	s.locals, s.branched = maps.Clone(s.locals), false
	return s
}

func (s scope) reach() reach {
	if s.idle {
		return unread
	}
	return s.doubt
}

// place gives the task's position to a part that has none.
func (s scope) place(at value.Position) value.Position {
	if at.File == "" || at.Line == 0 {
		return s.visit.Task.Position
	}
	return at
}

func (s scope) variable(name string, at value.Position) *symbolic.Value {
	if g, ok := s.locals[name]; ok {
		return g
	}
	program := s.taskVars[name]
	if program != nil {
		return s.taskVar(name, program)
	}
	switch {
	case name == "role_path" && s.visit.Role != nil:
		return symbolic.Constant(s.visit.Role.Dir)
	case name == "role_name" && s.visit.Role != nil:
		return symbolic.Constant(s.visit.Role.Name)
	case name == "playbook_dir":
		return symbolic.Constant(s.visit.PlaybookDir())
	case name == "omit":
		return nil
	case name == "vars":
		return allVariables
	case name == "hostvars":
		return symbolic.Dict([]string{symbolic.Wildcard}, []*symbolic.Value{allVariables})
	}
	if _, read := s.firstRead[name]; !read && at.File != "" {
		s.firstRead[name] = at
	}
	*s.reads++
	return s.global(name, roleOf(s.visit))
}

// taskValue is a task's variable as it was evaluated, with the reads that that took.
type taskValue struct {
	value *symbolic.Value
	reads int
}

func (s scope) taskVar(name string, program *templar.Program) *symbolic.Value {
	if known, ok := s.taskValues[name]; ok {
		*s.reads += min(known.reads, 1)
		return known.value
	}
	s.taskVars = maps.Clone(s.taskVars)
	delete(s.taskVars, name)
	before := *s.reads
	g := symbolic.Either(symbolic.Input(s.resource.spec.Named(name)), s.program(program))
	s.taskValues[name] = taskValue{g, *s.reads - before}
	return g
}

// allVariables stands for `vars`.
var allVariables = symbolic.Derived(symbolic.List())

// outlined is a program, a condition or a [templateFile].
type outlined interface{ Outline() *jinja.Part }

// templateFile is a file that is read in some syntax.
type templateFile struct {
	file   *templar.File
	syntax jinja.Syntax
}

func (t templateFile) Outline() *jinja.Part { return t.file.Outline(t.syntax) }

func (c *checker) outline(of outlined) *jinja.Part {
	part := c.outlines[of]
	if part == nil {
		part = of.Outline()
		c.outlines[of] = part
	}
	return part
}

// program evaluates a value of a task or of a file of variables.
func (s scope) program(p *templar.Program) *symbolic.Value {
	if p == nil {
		return nil
	}
	s.file = ""
	return s.inner().evaluate(s.outline(p))
}

// arguments returns the task's, as a dict.
func (s scope) arguments() *symbolic.Value {
	own, further := s.visit.Task.Arguments()
	args := s.program(own)
	if further != nil {
		return symbolic.Either(args, s.program(further))
	}
	return args
}

// argumentNamed evaluates one argument and no other.
func (s scope) argumentNamed(name string) *symbolic.Value {
	own, _ := s.visit.Task.Arguments()
	all := s.outline(own)
	for i := 0; i < len(all.Parts); i += 2 {
		if all.Parts[i].Value == name {
			return s.evaluate(all.Parts[i+1])
		}
	}
	return symbolic.Constant(s.visit.Task.Args.Dig(name))
}
