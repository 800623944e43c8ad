package check

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/ansible/templar"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/check/symbolic"
	"github.com/reeve/reeve/internal/watches"
)

// analysis is one walk of a plan: its tasks, and every definition of each variable, whatever their order.
type analysis struct {
	*checker
	resource *resource
	// given are the variables that beat all others.
	given       map[string]*symbolic.Value
	visits      []*play.Visit
	faults      []loadFault
	definitions map[string][]*definition
	// size counts the tasks and definitions, and computes says that some depend on a computed name.
	size     int
	computes bool

	values    map[reading]*symbolic.Value
	firstRead map[string]value.Position
	macros    map[*symbolic.Value]*macro
	// written holds the base names of files that tasks write, mentioned the words
	// of their commands, and rendering the templates under way.
	written, mentioned, rendering map[string]bool
	// notified holds the names that tasks notify, and [symbolic.Wildcard] if one is computed.
	notified map[string]bool
	// hidden are the keys that are read as a resource spells them, and keysRead those read as a role sees them.
	hidden   map[keyRead]hiddenKey
	keysRead map[keyRead]bool
	// dropped holds the field from which a line reads a key that it lacks.
	// It is nil if the line also reads a field that has the key.
	dropped map[keyRead]*symbolic.Field
	// idle is set while the variables that no task reads are evaluated.
	idle         bool
	depth, steps int
}

type loadFault struct {
	err   error
	reach reach
}

// mostWalks is how many computed includes may depend on one another's variables.
const mostWalks = 6

// analyse examines what a watch runs. Computed names depend on variables, which
// the included files define in turn, so it walks until nothing more is found.
func (c *checker) analyse(r *resource, target watches.Target) {
	plan := c.engine.Role(target.Role)
	if target.Playbook != "" {
		plan = c.engine.Playbook(target.Playbook)
	}
	// What a walk would report on the way is dropped with this copy.
	draft := *c
	draft.report, draft.notes, draft.reached = &Report{}, map[noteKey]*note{}, map[string]bool{}
	draft.accessed = map[accessKey]bool{}
	s := draft.newAnalysis(r, target)
	for range mostWalks {
		before := s
		s = draft.newAnalysis(r, target)
		s.walk(plan, before)
		if !s.computes || s.size == before.size {
			break
		}
	}
	s.checker = c
	s.reportFindings()
}

func (c *checker) newAnalysis(r *resource, target watches.Target) *analysis {
	s := &analysis{
		checker: c, resource: r, given: maps.Clone(r.whole), definitions: map[string][]*definition{},
		values:    map[reading]*symbolic.Value{},
		firstRead: map[string]value.Position{},
		macros:    map[*symbolic.Value]*macro{},
		written:   map[string]bool{},
		mentioned: map[string]bool{},
		rendering: map[string]bool{},
		notified:  map[string]bool{},
		hidden:    map[keyRead]hiddenKey{},
		keysRead:  map[keyRead]bool{},
		dropped:   map[keyRead]*symbolic.Field{},
	}
	for _, vars := range []*value.Dict{r.watch.Vars, target.Vars} {
		for name, v := range vars.All() {
			program := c.engine.Templates().Compile(v, r.watch.Position)
			if program.Constant() {
				s.given[value.Str(name)] = symbolic.Constant(v)
			} else {
				s.definitions[value.Str(name)] = []*definition{{by: handedDown, evaluate: func() *symbolic.Value {
					return s.ofWatch(program)
				}}}
			}
		}
	}
	return s
}

// ofWatch evaluates a template in a watch's vars, as the first task would.
func (s *analysis) ofWatch(program *templar.Program) *symbolic.Value {
	if len(s.visits) == 0 {
		return symbolic.Unknown
	}
	return s.scopeOf(s.visits[0]).program(program)
}

// walk collects the plan's tasks and variables. Names are worked out with what the walk before found.
func (s *analysis) walk(plan *play.Plan, before *analysis) {
	plan.Walk(play.Visitor{
		Task: func(v *play.Visit) {
			s.visits, s.size, s.computes = append(s.visits, v), s.size+1, s.computes || v.Computed
			s.defineByTask(v, before)
			s.noteNotified(v.Task)
		},
		Vars: s.defineProgram,
		Fault: func(err error, unsure bool) {
			s.faults = append(s.faults, loadFault{err, reachIf(unsure)})
		},
		Unseen:   func(err error) { s.faults = append(s.faults, loadFault{err, unread}) },
		Includes: before.includes,
	})
}

func reachIf(unsure bool) reach {
	if unsure {
		return possible
	}
	return certain
}

// reportFindings reports on everything that the walk met.
func (s *analysis) reportFindings() {
	for _, f := range s.faults {
		if f.reach == unread {
			s.fault(computedName, f.err, s.resource.watch.Position, certain)
		} else {
			s.fault(syntaxError, f.err, s.resource.watch.Position, f.reach)
		}
	}
	for _, v := range s.visits {
		s.reached[v.Task.Position.File] = true
		if v.Role != nil && !s.roles[v.Role.Dir] {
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
	s.missingHandlers()
	s.overriddenFacts()
	s.idle = true
	for _, name := range slices.Sorted(maps.Keys(s.definitions)) {
		for _, d := range s.definitions[name] {
			s.global(name, d.role)
		}
	}
	s.hiddenMembers()
	s.droppedFields()
	if s.steps > mostSteps {
		s.add(computedName, s.resource.watch.Position, certain,
			"the templates are too large to follow: checking stopped at the limit of %d steps", mostSteps)
	}
}
