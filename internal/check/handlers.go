package check

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/ansible/templar"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/check/symbolic"
	"github.com/reeve/reeve/internal/spell"
)

// topics returns the names under one of a task's keywords, with a wildcard for each computed part.
func topics(t *play.Task, keyword string) (names []string) {
	node := t.Node.Get(keyword)
	if node == nil || node.Value == nil {
		return nil
	}
	items, isList := value.Items(node.Value)
	if !isList {
		items = []value.Value{node.Value}
	}
	for _, item := range items {
		name := value.Str(item)
		if templar.IsTemplate(name) {
			name = withWildcards(name)
		}
		names = append(names, name)
	}
	return names
}

var (
	plainExpression = regexp.MustCompile(`(?:\s*\{\{-|\{\{)[^{}]*?(?:-\}\}\s*|\}\})`)
	allTemplating   = regexp.MustCompile(`(?s)\s*\{.*\}\s*`)
)

func withWildcards(template string) string {
	name := plainExpression.ReplaceAllString(template, symbolic.Wildcard)
	if strings.ContainsAny(name, "{}") {
		return allTemplating.ReplaceAllString(template, symbolic.Wildcard)
	}
	return name
}

// mayEqual reports whether two names with wildcards can be the same.
func mayEqual(a, b string) bool {
	if symbolic.Exact(a) {
		a, b = b, a
	}
	if symbolic.Exact(a) {
		return a == b
	}
	parts, others := strings.Split(a, symbolic.Wildcard), strings.Split(b, symbolic.Wildcard)
	first, last := parts[0], parts[len(parts)-1]
	if len(others) > 1 {
		start, end := others[0], others[len(others)-1]
		return (strings.HasPrefix(first, start) || strings.HasPrefix(start, first)) &&
			(strings.HasSuffix(last, end) || strings.HasSuffix(end, last))
	}
	rest, fits := strings.CutPrefix(b, first)
	for _, part := range parts[1 : len(parts)-1] {
		if fits {
			_, rest, fits = strings.Cut(rest, part)
		}
	}
	return fits && strings.HasSuffix(rest, last)
}

func mayHave(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return mayEqual(name, other) })
}

func (s *analysis) noteNotified(t *play.Task) {
	for _, name := range topics(t, "notify") {
		_, withoutRole, _ := strings.Cut(name, " : ")
		s.notified[name], s.notified[withoutRole] = true, true
		if !symbolic.Exact(name) {
			s.notified[symbolic.Wildcard] = true
		}
	}
}

// neverNotified reports whether the task is a role's handler that no task names.
func (s scope) neverNotified() bool {
	t, role := s.visit.Task, s.visit.Role
	if role == nil || s.notified[symbolic.Wildcard] ||
		filepath.Dir(t.Position.File) != filepath.Join(role.Dir, "handlers") {
		return false
	}
	names := slices.Concat(topics(t, "name"), topics(t, "listen"))
	return names != nil && !slices.ContainsFunc(names, func(name string) bool {
		return s.notified[name] || !symbolic.Exact(name)
	})
}

// missingHandlers finds each name under notify that no handler has or listens to.
func (s *analysis) missingHandlers() {
	// A file that does not load may hold the handler.
	if len(s.faults) > 0 || s.engine.Settings().AllowMissingHandler {
		return
	}
	var answered []string
	doubt := certain
	for _, v := range s.visits {
		if v.Computed && actionOf(v.Task) != "include_tasks" {
			doubt = possible
		}
		if v.Handler {
			answered = slices.Concat(answered, topics(v.Task, "name"), topics(v.Task, "listen"))
		}
	}
	spelt := slices.DeleteFunc(slices.Clone(answered), func(name string) bool { return !symbolic.Exact(name) })
	for _, v := range s.visits {
		for _, name := range topics(v.Task, "notify") {
			_, withoutRole, qualified := strings.Cut(name, " : ")
			if name == symbolic.Wildcard || mayHave(answered, name) || qualified && mayHave(answered, withoutRole) {
				continue
			}
			s.add(missingHandler, v.Task.Node.Get("notify").Position, max(doubt, reachIf(v.Unsure)),
				"no handler is named %q or listens to it%s", symbolic.Show(name), spell.Hint(name, spelt))
		}
	}
}
