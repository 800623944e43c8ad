package check

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/ansible/templar"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/check/guess"
)

// topics returns the names under one of a task's keywords, with a wildcard for a computed one.
func topics(t *play.Task, keyword string) (names []string) {
	node := t.Node.Get(keyword)
	if node == nil {
		return nil
	}
	items, isList := value.Items(node.Value)
	if !isList {
		items = []value.Value{node.Value}
	}
	for _, item := range items {
		name := value.Str(item)
		if templar.IsTemplate(name) {
			name = guess.Wildcard
		}
		names = append(names, name)
	}
	return names
}

func (s *survey) noteNotified(t *play.Task) {
	for _, name := range topics(t, "notify") {
		_, withoutRole, _ := strings.Cut(name, " : ")
		s.notified[name], s.notified[withoutRole] = true, true
	}
}

// neverNotified reports whether the task is a role's handler that no task names.
func (s scope) neverNotified() bool {
	t, role := s.visit.Task, s.visit.Role
	if role == nil || s.notified[guess.Wildcard] || filepath.Dir(t.Position.File) != filepath.Join(role.Dir, "handlers") {
		return false
	}
	names := slices.Concat(topics(t, "name"), topics(t, "listen"))
	return names != nil && !slices.ContainsFunc(names, func(name string) bool { return s.notified[name] || name == guess.Wildcard })
}
