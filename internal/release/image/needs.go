package image

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/jinja"
	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/operator/runner"
)

// Needs is what an operator needs besides reeve-operator and its own directory.
type Needs struct {
	// Reasons say, with file and line, why an empty base will not do.
	Reasons []string
	// Programs are those that its tasks are known to run.
	Programs []string
	// Collections are as in [Sources].
	Collections []string
	// Faults are the parts that do not load. They fail only the resources that reach them.
	Faults []error
}

// NeedsOf walks an operator's tasks, as far as their includes have constant names.
func NeedsOf(program *runner.Program) Needs {
	s := &survey{engine: program.Engine}
	visitor := play.Visitor{Task: s.task, Fault: func(err error) { s.Faults = append(s.Faults, err) }}
	for _, watch := range program.Watches {
		watch.Plan.Walk(visitor)
		if watch.FinalizerPlan != nil && watch.Finalizer.Role+watch.Finalizer.Playbook != watch.Role+watch.Playbook {
			watch.FinalizerPlan.Walk(visitor)
		}
	}
	return s.Needs
}

type survey struct {
	Needs
	engine *play.Engine
}

func addOnce(list *[]string, item string) {
	if !slices.Contains(*list, item) {
		*list = append(*list, item)
	}
}

func (s *survey) task(visit *play.Visit) {
	task := visit.Task
	if visit.Role != nil && visit.Role.Collection != "" {
		s.useCollection(visit.Role.Collection)
	}
	switch {
	case task.Action == "" || task.Block != nil:
	case task.Module == nil:
		s.needPython(visit, "module", task.Action)
	case slices.Contains([]string{"ansible.builtin.shell", "ansible.builtin.script", "ansible.builtin.raw"}, task.Module.Name):
		s.needProgram(visit, "sh")
	case task.Module.Name == "ansible.builtin.command":
		s.needProgram(visit, programOf(task.Args))
	}
	listing := task.Templates()
	s.Faults = append(s.Faults, listing.Faults...)
	for _, use := range listing.Uses {
		if use.Kind == jinja.KindFunction && slices.Contains([]string{"lookup", "query", "q"}, use.Name) && len(use.Args) > 0 {
			name, _ := value.AsString(use.Args[0])
			s.lookup(visit, name)
		}
	}
	s.lookup(visit, task.LoopLookup)
}

func (s *survey) lookup(visit *play.Visit, name string) {
	switch lookup := s.engine.Lookup(name); {
	case name == "":
	case lookup == nil:
		s.needPython(visit, "lookup", name)
	case lookup.Name == "ansible.builtin.pipe" || lookup.Name == "ansible.builtin.lines":
		s.needProgram(visit, "sh")
	}
}

// programOf returns a command's first word, or "" if a template decides it.
func programOf(args *value.Dict) string {
	line := args.Dig("_raw_params")
	if argv, _ := value.Items(args.Dig("argv")); len(argv) > 0 {
		line = argv[0]
	} else if line == nil {
		line = args.Dig("cmd")
	}
	text, _ := value.AsString(line)
	if words := strings.Fields(text); len(words) > 0 && !strings.Contains(words[0], "{") {
		return words[0]
	}
	return ""
}

func (s *survey) needProgram(visit *play.Visit, program string) {
	addOnce(&s.Reasons, fmt.Sprintf("%s: runs %s", visit.Task.Position, cmp.Or(program, "a program")))
	if program != "" {
		addOnce(&s.Programs, program)
	}
}

func (s *survey) needPython(visit *play.Visit, kind, name string) {
	addOnce(&s.Reasons, fmt.Sprintf("%s: the %s %s is not native, and needs Python and Ansible", visit.Task.Position, kind, name))
	addOnce(&s.Programs, "python3")
	collections := visit.Where().Collections
	if strings.Count(name, ".") >= 2 {
		collections = []string{name}
	}
	for _, collection := range collections {
		s.useCollection(collection)
	}
}

// useCollection finds the collection that a name begins with. One that is not installed may be in the base.
func (s *survey) useCollection(name string) {
	namespace, rest, _ := strings.Cut(name, ".")
	collection, _, _ := strings.Cut(rest, ".")
	for _, root := range s.engine.Settings().CollectionsPath {
		dir := filepath.Join(root, "ansible_collections", namespace, collection)
		if _, err := os.Stat(dir); err == nil && collection != "" {
			addOnce(&s.Collections, dir)
			return
		}
	}
}
