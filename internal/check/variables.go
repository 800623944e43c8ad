package check

import (
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/ansible/templar"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/check/symbolic"
)

// definition is one place that gives a variable a value.
type definition struct {
	by definedBy
	// role is the directory of the role that it is in, if any.
	role     string
	evaluate func() *symbolic.Value
}

// definedBy is a way to define a variable.
type definedBy int

const (
	// inFile is in a file of variables or a play, byTask is a fact or a result,
	// and handedDown is from a block or include to the tasks inside.
	inFile definedBy = iota
	byTask
	handedDown
)

// reading is a variable as one role sees it, or as all do that do not define it.
type reading struct{ name, role string }

func roleOf(v *play.Visit) string {
	if v.Role == nil {
		return ""
	}
	return v.Role.Dir
}

func (s *analysis) define(v *play.Visit, name string, by definedBy, evaluate func() *symbolic.Value) {
	s.definitions[name], s.size = append(s.definitions[name], &definition{by, roleOf(v), evaluate}), s.size+1
}

func (s *analysis) defineProgram(v *play.Visit, name string, program *templar.Program) {
	s.define(v, name, inFile, func() *symbolic.Value { return s.scopeOf(v).program(program) })
}

var fileWord = regexp.MustCompile(`[\w.-]+`)

func (s *analysis) defineByTask(v *play.Visit, before *analysis) {
	t, unknown := v.Task, func() *symbolic.Value { return symbolic.Unknown }
	if t.Register != "" {
		s.define(v, t.Register, byTask, unknown)
	}
	for _, key := range []string{"dest", "path", "creates", "local_path"} {
		path := t.Args.Dig(key)
		if path != nil && actionOf(t) != "stat" {
			s.written[filepath.Base(value.Str(path))] = true
		}
	}
	action := actionOf(t)
	if action == "command" || action == "shell" {
		// Any file that a command names may be one that it makes.
		for _, argument := range t.Args.All() {
			for _, word := range fileWord.FindAllString(value.Str(argument), -1) {
				s.mentioned[word] = true
			}
		}
	}
	if t.Action == "" || includeDirs[action] != "" {
		s.defineForInner(v)
	}
	switch action {
	case "set_fact":
		for key := range t.Args.All() {
			name := value.Str(key)
			s.define(v, name, byTask, func() *symbolic.Value { return s.scopeOf(v).looped().argumentNamed(name) })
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
func (s *analysis) defineForInner(v *play.Visit) {
	for name := range v.Task.Vars() {
		s.define(v, name, handedDown, func() *symbolic.Value {
			return s.scopeOf(v).looped().variable(name, value.Position{})
		})
	}
	items, _, _ := v.Task.Loop()
	if items != nil {
		item, index := loopNames(v.Task)
		s.define(v, item, handedDown, func() *symbolic.Value { return s.scopeOf(v).loopItems().Item() })
		s.define(v, index, handedDown, func() *symbolic.Value { return symbolic.Unknown })
	}
}

func (s *analysis) defineFiles(v *play.Visit, paths []string, under *symbolic.Value) {
	for _, path := range paths {
		vars, err := s.engine.VarsFile(path)
		if err != nil {
			s.faults = append(s.faults, loadFault{err, reachIf(v.Unsure || len(paths) > 1)})
		}
		names := slices.Sorted(maps.Keys(vars))
		for _, whole := range under.Texts() {
			s.define(v, whole, inFile, func() *symbolic.Value {
				items := make([]*symbolic.Value, len(names))
				for i, name := range names {
					items[i] = s.scopeOf(v).program(vars[name])
				}
				return symbolic.Dict(names, items)
			})
		}
		for _, name := range names {
			if under == nil {
				s.defineProgram(v, name, vars[name])
			}
		}
	}
}

// global returns a variable that is not the task's or the template's own, as a role sees it.
func (s *analysis) global(name, role string) *symbolic.Value {
	g := s.given[name]
	if g != nil {
		return g
	}
	definitions := s.definitions[name]
	own := map[definedBy]bool{}
	for _, d := range definitions {
		own[d.by] = own[d.by] || d.role == role
	}
	key := reading{name, role}
	if !own[inFile] && !own[byTask] && !own[handedDown] {
		key.role = ""
	}
	if g, known := s.values[key]; known {
		return g
	}
	// While it is worked out, a definition that builds on the variable meets just what a resource may set.
	field := symbolic.Input(s.resource.spec.Named(name))
	s.values[key] = field
	if field == nil && s.resource.spec.Open() {
		s.values[key] = symbolic.Unknown
	}
	all := []*symbolic.Value{field}
	for _, d := range definitions {
		// Two roles that define a name in the same way each mean their own.
		if d.role == role || d.role == "" || key.role == "" || !own[d.by] {
			all = append(all, d.evaluate())
		}
	}
	if field == nil && len(all) == 1 {
		all[0] = s.undefined(name)
	}
	s.values[key] = symbolic.Either(all...)
	return s.values[key]
}

// undefined is a variable that nothing defines. Where the spec takes any key, that is where it must come from.
func (s *analysis) undefined(name string) *symbolic.Value {
	special := slices.Contains([]string{"meta", "item", "omit"}, name) || strings.HasPrefix(name, "ansible_") ||
		strings.HasPrefix(name, "_")
	field := s.resource.spec.Child(name)
	if field != nil && !special && !slices.Contains(play.SpecialVariables(), name) {
		return symbolic.Input(field)
	}
	return symbolic.Unknown
}
