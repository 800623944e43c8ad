package check

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/ansible/templar"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/check/guess"
	"github.com/reeve/reeve/internal/watches"
)

// survey is one walk of a plan: its tasks, and every definition of each variable, whatever their order.
type survey struct {
	*checker
	resource *resource
	// given are the variables that beat all others.
	given       map[string]*guess.Value
	visits      []*play.Visit
	faults      []loadFault
	definitions map[string][]*definition
	// size counts the tasks and definitions, and computes says that some depend on a computed name.
	size     int
	computes bool

	values    map[string]*guess.Value
	firstRead map[string]value.Position
	macros    map[*guess.Value]*macro
	// written holds the base names of files that tasks write, and rendering the templates under way.
	written, rendering map[string]bool
	// idle is set while the variables that no task reads are evaluated.
	idle         bool
	depth, steps int
}

type loadFault struct {
	err   error
	reach reach
}

// definition is one place that gives a variable a value.
type definition struct {
	// standing says that it is in a file of variables or a play, and not the work of a task.
	standing bool
	guess    func() *guess.Value
}

// mostWalks is how many computed includes may depend on one another's variables.
const mostWalks = 6

// survey examines what a watch runs. Computed names depend on variables, which
// the included files define in turn, so it walks until nothing more is found.
func (c *checker) survey(r *resource, target watches.Target) {
	plan := c.engine.Role(target.Role)
	if target.Playbook != "" {
		plan = c.engine.Playbook(target.Playbook)
	}
	// What a walk would report on the way is dropped with this copy.
	draft := *c
	draft.report, draft.notes, draft.reached = &Report{}, map[noteKey]*note{}, map[string]bool{}
	draft.accessed = map[accessKey]bool{}
	s := draft.newSurvey(r, target)
	for range mostWalks {
		before := s
		s = draft.newSurvey(r, target)
		if s.walk(plan, before); !s.computes || s.size == before.size {
			break
		}
	}
	s.checker = c
	s.examine()
}

func (c *checker) newSurvey(r *resource, target watches.Target) *survey {
	s := &survey{
		checker: c, resource: r, given: maps.Clone(r.whole), definitions: map[string][]*definition{},
		values: map[string]*guess.Value{}, firstRead: map[string]value.Position{}, macros: map[*guess.Value]*macro{},
		written: map[string]bool{}, rendering: map[string]bool{},
	}
	for _, vars := range []*value.Dict{r.watch.Vars, target.Vars} {
		for name, v := range vars.All() {
			if program := c.engine.Templates().Compile(v, r.watch.Position); program.Constant() {
				s.given[value.Str(name)] = guess.Constant(v)
			} else {
				s.definitions[value.Str(name)] = []*definition{{guess: func() *guess.Value { return s.ofWatch(program) }}}
			}
		}
	}
	return s
}

// ofWatch evaluates a template in a watch's vars, as the first task would.
func (s *survey) ofWatch(program *templar.Program) *guess.Value {
	if len(s.visits) == 0 {
		return guess.Unknown
	}
	return s.scopeOf(s.visits[0]).program(program)
}

// walk collects the plan's tasks and variables. Names are guessed with what the walk before found.
func (s *survey) walk(plan *play.Plan, before *survey) {
	plan.Walk(play.Visitor{
		Task: func(v *play.Visit) {
			s.visits, s.size, s.computes = append(s.visits, v), s.size+1, s.computes || v.Computed
			s.defineByTask(v, before)
		},
		Vars: func(v *play.Visit, name string, program *templar.Program) { s.defineProgram(v, name, program, true) },
		Fault: func(err error, unsure bool) {
			s.faults = append(s.faults, loadFault{err, reachIf(unsure)})
		},
		Unseen: func(err error) { s.faults = append(s.faults, loadFault{err, unread}) },
		Guess:  before.includes,
	})
}

func reachIf(unsure bool) reach {
	if unsure {
		return possible
	}
	return certain
}

func (s *survey) define(name string, standing bool, evaluate func() *guess.Value) {
	s.definitions[name], s.size = append(s.definitions[name], &definition{standing, evaluate}), s.size+1
}

func (s *survey) defineProgram(v *play.Visit, name string, program *templar.Program, standing bool) {
	s.define(name, standing, func() *guess.Value { return s.scopeOf(v).program(program) })
}

func (s *survey) defineByTask(v *play.Visit, before *survey) {
	t, unknown := v.Task, func() *guess.Value { return guess.Unknown }
	if t.Register != "" {
		s.define(t.Register, false, unknown)
	}
	for _, key := range []string{"dest", "path", "creates", "local_path"} {
		if path := t.Args.Dig(key); path != nil && actionOf(t) != "stat" {
			s.written[filepath.Base(value.Str(path))] = true
		}
	}
	action := actionOf(t)
	if t.Action == "" || includeDirs[action] != "" {
		s.defineForInner(v)
	}
	switch action {
	case "set_fact":
		for key := range t.Args.All() {
			name := value.Str(key)
			s.define(name, false, func() *guess.Value { return s.scopeOf(v).looped().argumentNamed(name) })
		}
	case "include_vars":
		own, _ := t.Arguments()
		s.computes = s.computes || !own.Constant()
		for _, in := range before.scopeOf(v).rounds() {
			args := in.arguments()
			s.defineFiles(v, in.varsFiles(args), args.Member("name"))
		}
	}
}

// defineForInner defines what a block or include hands to the tasks inside it.
func (s *survey) defineForInner(v *play.Visit) {
	for name := range v.Task.Vars() {
		s.define(name, false, func() *guess.Value { return s.scopeOf(v).looped().variable(name, value.Position{}) })
	}
	if items, _, _ := v.Task.Loop(); items != nil {
		item, index := loopNames(v.Task)
		s.define(item, false, func() *guess.Value { return s.scopeOf(v).loopItems().Item() })
		s.define(index, false, func() *guess.Value { return guess.Unknown })
	}
}

func (s *survey) defineFiles(v *play.Visit, paths []string, under *guess.Value) {
	for _, path := range paths {
		vars, err := s.engine.VarsFile(path)
		if err != nil {
			s.faults = append(s.faults, loadFault{err, reachIf(v.Unsure || len(paths) > 1)})
		}
		names := slices.Sorted(maps.Keys(vars))
		for _, whole := range under.Texts() {
			s.define(whole, true, func() *guess.Value {
				items := make([]*guess.Value, len(names))
				for i, name := range names {
					items[i] = s.scopeOf(v).program(vars[name])
				}
				return guess.Dict(names, items)
			})
		}
		for _, name := range names {
			if under == nil {
				s.defineProgram(v, name, vars[name], true)
			}
		}
	}
}

// global returns a variable that is not the task's or the template's own.
func (s *survey) global(name string) *guess.Value {
	if g := s.given[name]; g != nil {
		return g
	}
	if g, known := s.values[name]; known {
		return g
	}
	// While it is worked out, a definition that builds on the variable meets just what a resource may set.
	own := guess.Input(s.resource.spec.Named(name))
	if s.values[name] = own; own == nil && s.resource.spec.Open() {
		s.values[name] = guess.Unknown
	}
	all := []*guess.Value{own}
	for _, d := range s.definitions[name] {
		all = append(all, d.guess())
	}
	if own == nil && len(all) == 1 {
		all[0] = s.undefined(name)
	}
	s.values[name] = guess.Either(all...)
	return s.values[name]
}

// undefined is a variable that nothing defines. Where the spec takes any key, that is where it must come from.
func (s *survey) undefined(name string) *guess.Value {
	special := slices.Contains([]string{"meta", "item", "omit"}, name) || strings.HasPrefix(name, "ansible_") || strings.HasPrefix(name, "_")
	if field := s.resource.spec.Child(name); field != nil && !special && !slices.Contains(play.SpecialVariables(), name) {
		return guess.Input(field)
	}
	return guess.Unknown
}

// examine reports on everything that the walk met.
func (s *survey) examine() {
	for _, f := range s.faults {
		if f.reach == unread {
			s.fault(computedName, f.err, s.resource.watch.Position, certain)
		} else {
			s.fault(syntaxError, f.err, s.resource.watch.Position, f.reach)
		}
	}
	for _, v := range s.visits {
		if s.reached[v.Task.Position.File] = true; v.Role != nil && !s.roles[v.Role.Dir] {
			s.roles[v.Role.Dir] = true
			if v.Role.Collection != "" {
				inside := filepath.Join("ansible_collections", strings.Replace(v.Role.Collection, ".", "/", 1))
				root, _, _ := strings.Cut(v.Role.Dir, inside)
				addOnce(&s.report.Needs.Collections, root+inside)
			}
		}
		s.scopeOf(v).task()
	}
	s.hiddenVariables()
	s.idle = true
	for _, name := range slices.Sorted(maps.Keys(s.definitions)) {
		s.global(name)
	}
	if s.steps > mostSteps {
		s.add(computedName, s.resource.watch.Position, certain, "the templates are too large to follow: checking stopped at the limit of %d steps", mostSteps)
	}
}
