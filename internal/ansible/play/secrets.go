package play

import (
	"bytes"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/redact"
	"github.com/reeve/reeve/internal/ansible/templar"
	"github.com/reeve/reeve/internal/ansible/value"
)

// trace gives what a module returned the origin of what it was given, since a
// server or program that repeats a secret or a resource's text does not say so.
func (s *scope) trace(m *module.Module, call *module.Call, done *outcome) {
	if isControl(m) {
		// These pass values on as they are.
		return
	}
	for _, text := range s.shared.Secrets().TakeStored() {
		if !slices.Contains(s.usedAsSecrets, text) {
			s.usedAsSecrets = append(s.usedAsSecrets, text)
		}
	}
	inputs := append(s.inputs, call.Args.Dict)
	unseen := call.Unread && !call.Diff && !done.failed && done.facts == nil
	if unseen && !value.HasSecret(value.Tuple(inputs)) {
		return
	}
	echo := s.shared.Secrets().Echo(inputs...)
	if unseen {
		return
	}
	thorough := m.Outside || done.failed
	done.result = s.shared.Secrets().Recall(echo.Mark(done.result, thorough)).(*value.Dict)
	done.err = echo.Error(done.err)
	if done.facts != nil {
		done.facts, _ = done.result.Dig("ansible_facts").(*value.Dict)
	}
	if !thorough {
		return
	}
	for _, key := range []string{"msg", "url", "stderr", "stderr_lines"} {
		if v, ok := done.result.Get(key); ok {
			done.result.Set(key, value.MapStrs(v, redact.MarkURLs))
		}
	}
}

// traceLookup is [run.trace] for a lookup. What one in Python or Starlark returns may be made of its terms.
func (s *scope) traceLookup(lookup *module.Lookup, call *module.LookupCall, found []value.Value) []value.Value {
	if lookup.Name == builtin+"file" || lookup.Name == builtin+"unvault" {
		return s.shared.Secrets().Recall(value.Tuple(found)).(value.Tuple)
	}
	if !lookup.Outside && strings.HasPrefix(lookup.Name, builtin) {
		return found
	}
	echo := s.shared.Secrets().Echo(value.Tuple(call.Terms), call.Options)
	return s.shared.Secrets().Recall(echo.Mark(value.Tuple(found), lookup.Outside)).(value.Tuple)
}

// withSecrets marks, in a variable of the role's own, the values that a task has stored in a Secret or given as
// a password.
func (s *scope) withSecrets(stored value.Value) value.Value {
	switch stored.(type) {
	case string, *expr:
	default:
		return stored
	}
	found := false
	marked := value.MapStrs(rawOf(stored), func(str value.Value) value.Value {
		if !slices.Contains(s.usedAsSecrets, value.Str(str)) {
			return nil
		}
		found = true
		return secretValue(str)
	})
	if !found {
		return stored
	}
	return marked
}

// keepSecret marks all that a task with no_log leaves behind.
func (s *scope) keepSecret(done *outcome) {
	secrets := s.shared.Secrets()
	add := func(v value.Value) {
		if text, ok := value.AsString(v); ok {
			secrets.Add(text)
		} else if number, ok := v.(int64); ok {
			secrets.Add(value.Str(number))
		}
	}
	for _, part := range done.parts() {
		add(part.result.Dig("stdout"))
		for _, v := range part.facts.All() {
			add(v)
		}
	}
	for i := range done.items {
		done.items[i].facts = asSecrets(done.items[i].facts)
	}
	done.facts = asSecrets(done.facts)
	if s.task.Register != "" || done.failed {
		done.result = asSecrets(done.result)
	}
}

func asSecrets(values *value.Dict) *value.Dict { return secretValue(values).(*value.Dict) }

// secretValue is [value.Secret] but for a template, as a file of variables may hold, which must still be evaluated.
func secretValue(v value.Value) value.Value {
	return value.MapStrs(v, func(str value.Value) value.Value {
		if text, ok := str.(string); ok && templar.IsTemplate(text) {
			return nil
		}
		return value.Secret(str)
	})
}

// spellsOut reports whether a text is in a playbook, task file, variables file or template that has been read.
func (e *Engine) spellsOut(text string) bool {
	data := []byte(text)
	return e.playbooks.contain(data) || e.taskFiles.contain(data) || e.varsFiles.contain(data) ||
		e.templateFiles.contain(data)
}

func (c *parsedFiles[K, T]) contain(text []byte) bool {
	c.mutex.RLock()
	defer c.mutex.RUnlock()
	for _, file := range c.entries {
		if holds(file.data, text) {
			return true
		}
	}
	return false
}

// holds is [bytes.Contains], except that a part of a longer number does not count.
func holds(data, text []byte) bool {
	isDigit := func(i int) bool { return 0 <= i && i < len(data) && '0' <= data[i] && data[i] <= '9' }
	for start := 0; start <= len(data); start++ {
		i := bytes.Index(data[start:], text)
		if i < 0 {
			break
		}
		start += i
		end := start + len(text)
		splitsNumber := isDigit(start-1) && isDigit(start) || isDigit(end-1) && isDigit(end)
		if !splitsNumber {
			return true
		}
	}
	return false
}
