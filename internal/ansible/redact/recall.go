package redact

import (
	"encoding/base64"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/value"
)

// contentKeys are where a result has what an object, a file or a program holds, as opposed to names.
var contentKeys = []string{"data", "value", "args", "command", "annotations", "content", "stdout", "stdout_lines"}

// noteSent remembers, for [Secrets.Recall], the lines of a text that have a secret in them.
func (s *Secrets) noteSent(str value.Value) bool {
	text, ok := str.(*value.Text)
	if !ok || !slices.ContainsFunc(text.Spans, s.isSecret) {
		return true
	}
	encoded := base64.StdEncoding.EncodeToString([]byte(text.S))
	sent := map[string][]match{encoded: {{end: len(encoded)}}}
	eachLine(text.S, func(line string, start int) {
		var matches []match
		for _, span := range text.Cut(start, start+len(line)).Spans {
			if s.isSecret(span) {
				matches = append(matches, match{start: span.Start, end: span.End})
			}
		}
		if matches != nil {
			sent[line] = merged(matches)
		}
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sent == nil {
		s.sent = map[string][]match{}
	}
	for line, matches := range sent {
		s.sent[line] = matches
	}
	return true
}

// eachLine visits the lines that are not blank, without the space around them.
func eachLine(text string, visit func(line string, start int)) {
	start := 0
	for line := range strings.Lines(text) {
		bare := strings.TrimSpace(line)
		if bare != "" {
			visit(bare, start+strings.Index(line, bare))
		}
		start += len(line)
	}
}

// Recall marks the secrets in a result's lines that the run has sent out before, as to
// an object or a file. It needs the whole line to be the same, so it finds short secrets too.
func (s *Secrets) Recall(result value.Value) value.Value {
	s.mu.Lock()
	some, unread := s.some, s.written[s.recalled:]
	if some {
		s.recalled = len(s.written)
	}
	s.mu.Unlock()
	if !some {
		return result
	}
	for _, w := range unread {
		value.EachStr(w.body, s.noteSent)
	}
	s.mu.Lock()
	none := len(s.sent) == 0
	s.mu.Unlock()
	if none {
		return result
	}
	recalled, _ := mapScalars(result, true, s.recall)
	return recalled
}

func (s *Secrets) recall(v value.Value, isContent bool) value.Value {
	text, ok := value.AsString(v)
	if !ok {
		return nil
	}
	var matches []match
	eachLine(text, func(line string, start int) {
		s.mu.Lock()
		found := s.sent[line]
		s.mu.Unlock()
		mayBeAWord := len(found) == 1 && found[0].end-found[0].start == len(line) && !unmistakable(line)
		if mayBeAWord && (!isContent || len(line) < shortest || s.isOwn(line)) {
			return
		}
		for _, m := range found {
			matches = append(matches, match{start: start + m.start, end: start + m.end})
		}
	})
	if matches == nil {
		return nil
	}
	return markSecret(value.AsText(v), matches)
}

// mapScalars replaces those for which change gives a value, and copies only what it has to.
// isContent says that a scalar is in no dict, or under one of [contentKeys].
func mapScalars(
	v value.Value, isContent bool, change func(scalar value.Value, isContent bool) value.Value,
) (_ value.Value, changed bool) {
	switch v := v.(type) {
	case *value.Dict:
		mapped := v
		for key, item := range v.All() {
			name, _ := value.AsString(key)
			if item, ok := mapEntry(name, item, change); ok {
				if mapped == v {
					mapped = v.Clone()
				}
				mapped.Set(key, item)
			}
		}
		return mapped, mapped != v
	case *value.List:
		if items, ok := mapScalars(value.Tuple(v.Items), isContent, change); ok {
			return value.NewList(items.(value.Tuple)...), true
		}
		return v, false
	case value.Tuple:
		for i, item := range v {
			if item, ok := mapScalars(item, isContent, change); ok {
				if !changed {
					v, changed = slices.Clone(v), true
				}
				v[i] = item
			}
		}
		return v, changed
	}
	mapped := change(v, isContent)
	if mapped == nil {
		return v, false
	}
	return mapped, true
}

func mapEntry(key string, item value.Value, change func(value.Value, bool) value.Value) (value.Value, bool) {
	if !slices.Contains(contentKeys, key) {
		return mapScalars(item, false, change)
	}
	return mapScalars(item, true, func(scalar value.Value, _ bool) value.Value { return change(scalar, true) })
}
