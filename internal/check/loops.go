package check

import (
	"cmp"

	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/check/symbolic"
)

func loopNames(t *play.Task) (item, index string) {
	_, itemVar, indexVar := t.Loop()
	if itemVar != nil {
		item = value.Str(itemVar.Raw())
	}
	if indexVar != nil {
		index = value.Str(indexVar.Raw())
	}
	return cmp.Or(item, "item"), cmp.Or(index, "ansible_loop")
}

// loopItems returns the list that the task loops over, or nil.
func (s scope) loopItems() *symbolic.Value {
	t := s.visit.Task
	items, _, _ := t.Loop()
	if items == nil {
		return nil
	}
	terms := s.program(items)
	if t.LoopLookup == "" {
		return terms
	}
	listed, ok := terms.Items()
	if !ok {
		listed = []*symbolic.Value{terms}
	}
	return s.lookup(t.LoopLookup, call{at: t.Node.Get("with_" + t.LoopLookup).Position, args: listed, reads: *s.reads})
}

// withItem returns the scope of one round of the task's loop.
func (s scope) withItem(item *symbolic.Value) scope {
	name, index := loopNames(s.visit.Task)
	s = s.inner()
	s.locals[name], s.locals[index], s.taskValues = item, symbolic.Unknown, map[string]taskValue{}
	return s
}

// looped returns a scope that stands for all rounds of the task's loop at once.
func (s scope) looped() scope {
	items, _, _ := s.visit.Task.Loop()
	if items == nil {
		return s
	}
	return s.withItem(s.loopItems().Item())
}

// mostRounds is how many items of a loop are followed one by one.
const mostRounds = 64

// rounds returns a scope for each round of the task's loop, as far as they can be told apart.
func (s scope) rounds() (all []scope) {
	loop, _, _ := s.visit.Task.Loop()
	if loop == nil {
		return []scope{s}
	}
	item := s.loopItems().Item()
	items := item.Alternatives()
	if len(items) == 0 || len(items) > mostRounds {
		return []scope{s.withItem(item)}
	}
	for _, item := range items {
		all = append(all, s.withItem(item))
	}
	return all
}
