package play

import (
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/reeve/reeve/internal/ansible/facts"
	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/value"
)

// gatherFor makes sure of the facts before a variable is read. Python is started only for one that tells of it.
func (s *scope) gatherFor(name string) {
	s.gather()
	if !s.lacksPython || name != "ansible_facts" && name != "ansible_python" && name != "ansible_python_version" {
		return
	}
	s.lacksPython = false
	s.keepGathered(facts.Request{Subsets: []string{"!min", "python"}}, "ansible_python")
}

// gather works out the facts that a play asked for. Few roles read any, so it
// waits until a variable is read whose name could be one.
func (s *scope) gather() {
	if s.gatherAt.IsZero() {
		return
	}
	p := s.frame.play
	request := facts.Request{Now: s.gatherAt, SkipPython: true}
	s.gatherAt = time.Time{}
	// As in Ansible, what cannot be evaluated before there are facts is left out.
	request.Dir, _ = s.text(p.factPath, "")
	subsets, _ := s.keyword(p.gatherSubset)
	for _, subset := range itemsOf(subsets) {
		request.Subsets = append(request.Subsets, strings.Split(value.Str(subset), ",")...)
	}
	for _, e := range p.environment {
		settings, _ := s.definedParts(e.Raw()).(*value.Dict)
		for name, setting := range settings.All() {
			if setting != nil {
				request.Environment = append(request.Environment, value.Str(name)+"="+value.Str(setting))
			}
		}
	}
	s.keepGathered(request, "")
	s.lacksPython = !slices.Contains(request.Subsets, "!min") || slices.Contains(request.Subsets, "python")
}

// keepGathered sets the facts whose names have a prefix.
func (s *scope) keepGathered(request facts.Request, prefix string) {
	gathered, err := facts.Gather(s.ctx, request)
	if err != nil {
		s.Warn(err.Error())
	}
	for name, v := range gathered.All() {
		if strings.HasPrefix(value.Str(name), prefix) {
			s.setHostFact(value.Str(name), v)
		}
	}
}

func (s *scope) setHostFact(name string, v value.Value) {
	s.gather()
	if s.hostFacts == nil {
		s.hostFacts, s.injected = &value.Dict{}, &value.Dict{}
	}
	if !s.engine.settings.NoFactVars || name == "ansible_local" {
		s.injected.Set(name, v)
	}
	if name != "ansible_local" {
		name = strings.TrimPrefix(name, "ansible_")
	}
	s.hostFacts.Set(name, v)
}

func setup(ctx context.Context, call *module.Call) (*value.Dict, error) {
	call.Task.(*scope).gathered = true
	filters := call.Args.List("filter")
	chosen := func(name string) bool {
		return len(filters) == 0 || slices.ContainsFunc(filters, func(filter value.Value) bool {
			whole, _ := path.Match(value.Str(filter), name) // A malformed pattern matches nothing.
			short, _ := path.Match("ansible_"+value.Str(filter), name)
			return whole || short
		})
	}
	request := facts.Request{
		Dir: call.Args.Str("fact_path"), Now: time.Now(), Environment: call.Environment,
		SkipPython: !chosen("ansible_python") && !chosen("ansible_python_version"),
	}
	for _, subset := range call.Args.List("gather_subset") {
		request.Subsets = append(request.Subsets, value.Str(subset))
	}
	all, err := facts.Gather(ctx, request)
	kept := value.NewDict(all.Len())
	for name, v := range all.All() {
		if chosen(value.Str(name)) {
			kept.Set(name, v)
		}
	}
	return value.DictOf("ansible_facts", kept), err
}
