package check

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/ansible/templar"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/check/symbolic"
	"github.com/reeve/reeve/internal/spell"
)

// actionOf returns the short name of a task's module, if that is native.
func actionOf(t *play.Task) string {
	if t.Module == nil {
		return ""
	}
	return shortName(t.Module.Name)
}

// task reports on the scope's task.
func (s scope) task() {
	t := s.visit.Task
	if t.Action != "" && !templar.IsTemplate(t.Action) && s.plugin(moduleKind, t.Action, t.Position) {
		s.checkArguments()
	}
	var rounds []*symbolic.Value
	for _, in := range s.rounds() {
		args := in.arguments()
		rounds = append(rounds, args)
		in.effects(args)
		in.noteModuleCall(args)
	}
	if s.visit.Computed {
		s.computedInclude(rounds)
	}
	s.looped().keywords()
}

func (s scope) keywords() {
	t := s.visit.Task
	programs, conditions := t.Keywords()
	for _, program := range programs {
		s.program(program)
	}
	for _, condition := range conditions {
		s.inner().evaluate(s.outline(condition))
	}
	host := t.Node.Get("delegate_to")
	if host != nil && host.Value != nil {
		name := value.Str(host.Value)
		if templar.IsTemplate(name) {
			s.add(otherHost, host.Position, possible, "delegate_to fails unless %s is localhost", name)
		} else if !play.Local(name) {
			s.add(otherHost, host.Position, s.reach(), "delegate_to: %s fails, since tasks run on localhost only", name)
		}
	}
	// A variable's faults show when it is read, and the task may not read its own.
	s.doubt = max(s.doubt, unread)
	for _, name := range slices.Sorted(maps.Keys(s.taskVars)) {
		s.variable(name, value.Position{})
	}
}

// named returns an argument under any of its names.
func (s scope) named(args *symbolic.Value, name string) *symbolic.Value {
	param := s.visit.Task.Module.Param(name)
	if param == nil {
		return nil
	}
	all := []*symbolic.Value{args.Member(param.Name)}
	for _, alias := range param.Aliases {
		all = append(all, args.Member(alias))
	}
	return symbolic.Either(all...)
}

// effects reports on what a native module does with its arguments.
func (s scope) effects(args *symbolic.Value) {
	t := s.visit.Task
	use := fileUse{at: s.argumentPosition("src"), fixed: *s.reads == 0 || s.isConstant("src")}
	action := actionOf(t)
	s.validator(args)
	switch action {
	case "raw":
		s.process("shell", args)
	case "command", "shell", "script":
		s.process(action, args)
	case "include_vars":
		s.varsFiles(args)
	case "template":
		s.withOptions(args.Member).templates(args.Member("src"), use)
	case "copy", "unarchive":
		if args.Member("remote_src") == nil {
			s.find("files", args.Member("src"), use)
		}
	case "add_host":
		s.add(otherHost, t.Position, possible, "add_host only records a host: a play or task on it fails")
	default:
		if strings.HasPrefix(action, "k8s") {
			s.cluster(action, args, use)
		}
	}
}

// argumentPosition returns that of an argument's key, or else the task's.
func (s scope) argumentPosition(name string) value.Position {
	t := s.visit.Task
	for _, holder := range []string{t.Action, "args"} {
		node := t.Node.Get(holder)
		if node != nil {
			for _, field := range node.Fields {
				if field.Key.Value == name {
					return field.Key.Position
				}
			}
		}
	}
	return t.Position
}

// checkArguments finds what [module.Decode] would refuse, whatever the templates give.
func (s scope) checkArguments() {
	t := s.visit.Task
	m, r := t.Module, s.reach()
	if m.AnyArgs || includeDirs[actionOf(t)] != "" {
		return
	}
	if s.visit.IgnoresErrors() {
		r = max(r, tolerated)
	}
	given, misspelt := map[*module.Param]bool{}, false
	for key, v := range t.Args.All() {
		name := value.Str(key)
		param, at := m.Param(name), s.argumentPosition(name)
		given[param] = true
		if param == nil {
			misspelt = true
			s.add(unknownArgument, at, r, "%s has no argument %q%s", t.Action, name, spell.Hint(name, paramNames(m)))
		} else if s.engine.Templates().Compile(v, at).Constant() {
			alone := &module.Module{Name: m.Name, Params: []module.Param{*param}}
			if _, err := module.Decode(context.Background(), alone, value.DictOf(name, v)); err != nil {
				s.add(invalidArgument, at, r, "%s: %v", t.Action, err)
			} else if v != nil && param.Supported != nil && !slices.Contains(param.Supported, value.Str(v)) &&
				value.Str(t.Args.Dig("state")) != "absent" {
				s.add(invalidArgument, at, r, "%s: %s: %s is not supported, only %s",
					t.Action, name, value.Str(v), strings.Join(param.Supported, ", "))
			}
		}
	}
	_, further := t.Arguments()
	if further != nil || misspelt || s.visit.HasDefaults() {
		return
	}
	for i := range m.Params {
		param := &m.Params[i]
		if param.Required && param.Default == nil && !given[param] {
			s.add(invalidArgument, t.Position, r, "%s needs the argument %s", t.Action, param.Name)
		}
	}
}

func paramNames(m *module.Module) (names []string) {
	for _, param := range m.Params {
		names = append(append(names, param.Name), param.Aliases...)
	}
	return names
}
