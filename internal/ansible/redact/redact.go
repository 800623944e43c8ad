// Package redact keeps secrets out of what is shown of a run.
//
// A value says itself which of its parts are secret: see [value.Span]. Only
// text from a server or a program has lost that, and is searched instead, for
// the secrets that no ordinary word can be mistaken for.
package redact

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/reeve/reeve/internal/ansible/value"
)

// Mask stands in for a secret.
const Mask = value.Mask

// Secrets are those that one run has come across. The zero value has none.
// Adding one costs next to nothing until something is shown.
type Secrets struct {
	// Own, if set, reports whether the role's files spell out a text. That is
	// searched for in what a server or program said, but not in the role's values.
	Own func(text string) bool

	// mu guards all below.
	mu sync.Mutex
	// texts and objects have yet to be added to search.
	texts   []string
	objects [][]byte
	search  search
	// values are the secrets that are not short, each as a whole.
	values map[string]bool
	// numbers are those that secrets hold.
	numbers map[string]bool
	// some says that the run has come across a secret.
	some bool
	// sent has where the secrets are in each line that a task was given, and in the first recalled of written.
	sent     map[string][]match
	recalled int
	// fields are those of the resource that the role has used as secrets.
	fields map[string]bool
	// stored is for [Secrets.TakeStored].
	stored []string
	// written is what tasks have put into objects.
	written []written
}

// Add notes a secret.
func (s *Secrets) Add(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.texts, s.some = append(s.texts, text), true
}

// AddValue notes that the role uses a value as a secret. If that is a field of
// the resource's spec, the field is secret from now on.
func (s *Secrets) AddValue(v value.Value) {
	if v == nil {
		return
	}
	text := value.AsText(v)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.texts, s.some = append(s.texts, text.S), true
	if len(text.Spans) == 0 && unmistakable(text.S) {
		s.stored = append(s.stored, text.S)
	}
	if len(text.Spans) != 1 {
		return
	}
	span := text.Spans[0]
	if span.End-span.Start == len(text.S) && span.Form <= value.Derived && strings.HasPrefix(span.Field, "spec") {
		if s.fields == nil {
			s.fields = map[string]bool{}
		}
		s.fields[span.Field] = true
	}
}

// TakeStored returns the unmistakable texts with no origin that [Secrets.AddValue]
// has had since the last call. They may be the values of the role's own variables.
func (s *Secrets) TakeStored() (texts []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	texts, s.stored = s.stored, nil
	return texts
}

// AddObject notes the data of a Secret, given as JSON. It need not be a valid one.
func (s *Secrets) AddObject(secret []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.objects, s.some = append(s.objects, secret), true
}

// IsValue reports whether text is the whole of a Secret's value, and not one that the role's files spell out.
func (s *Secrets) IsValue(text string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.index()
	return s.values[text] && !s.isOwn(text)
}

func dataOf(secret []byte) (texts []string) {
	var object struct{ Data, StringData map[string]any }
	_ = json.Unmarshal(secret, &object) // What could be decoded is still filled in.
	asText := func(item any) string {
		if number, ok := item.(float64); ok {
			return strconv.FormatFloat(number, 'f', -1, 64)
		}
		return fmt.Sprint(item)
	}
	for _, item := range object.StringData {
		texts = append(texts, asText(item))
	}
	for _, item := range object.Data {
		texts = append(texts, asText(item))
		if plain, err := base64.StdEncoding.DecodeString(asText(item)); err == nil {
			texts = append(texts, string(plain))
		}
	}
	return texts
}

// find searches text for the unmistakable secrets, and the secret numbers.
func (s *Secrets) find(text string) []match {
	matches := s.findNumbers(text)
	if len(text) < mixedSecret {
		return matches
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.index()
	return append(matches, s.search.find(text)...)
}

// index readies the secrets that have been added for searching. The caller holds mu.
func (s *Secrets) index() {
	for _, object := range s.objects {
		s.texts = append(s.texts, dataOf(object)...)
	}
	for _, secret := range s.texts {
		if s.values[secret] {
			continue
		}
		s.noteNumbers(secret)
		if len(secret) >= mixedSecret {
			if s.values == nil {
				s.values = map[string]bool{}
			}
			s.values[secret] = true
		}
		if unmistakable(strings.TrimSpace(secret)) {
			s.search.add(secret)
		}
	}
	s.texts, s.objects = nil, nil
}

func (s *Secrets) isOwn(text string) bool { return s.Own != nil && s.Own(text) }

func (s *Secrets) isSecret(span value.Span) bool {
	if span.Secret || span.Field == "" {
		return span.Secret
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.fields[span.Field]
}

// Apply masks text from a server, a program or an error: the unmistakable
// secrets in it, and its URLs' credentials and query values.
func (s *Secrets) Apply(text string) string { return hide(text, append(s.find(text), inURLs(text)...)) }

// Show returns the str() of [Secrets.Mask].
func (s *Secrets) Show(v value.Value) string { return value.Str(s.Mask(v)) }

// Mask returns v with its secrets masked, for showing. The role's own words stay.
func (s *Secrets) Mask(v value.Value) value.Value {
	v, _ = mapScalars(v, true, func(scalar value.Value, _ bool) value.Value {
		if s.isSecretNumber(scalar) {
			return Mask
		}
		return nil
	})
	return value.MapStrsAndKeys(v, func(str value.Value) value.Value {
		text := value.AsText(str)
		matches := s.secretParts(text)
		if len(matches) > 0 {
			return value.Unsafe(hide(text.S, matches))
		}
		return nil
	})
}

func (s *Secrets) secretParts(text *value.Text) (matches []match) {
	if text.Safe {
		matches = s.findNumbers(text.S)
	} else {
		// Some of it came from outside, perhaps before that was known to be secret.
		matches = s.find(text.S)
	}
	matches = slices.DeleteFunc(matches, func(m match) bool {
		return s.isOwn(m.secret) || slices.ContainsFunc(value.Overlapping(text.Spans, m.start, m.end), isName)
	})
	for _, span := range text.Spans {
		if span.Start < span.End && s.isSecret(span) {
			matches = append(matches, match{start: span.Start, end: span.End})
		}
	}
	return matches
}

// isName reports whether a span is the resource's name or namespace. What the role
// builds from those is no secret, even if a Secret holds it too.
func isName(span value.Span) bool {
	return span.Field == "metadata.name" || span.Field == "metadata.namespace"
}

// merged returns matches in order, with those that touch made one.
func merged(matches []match) (joined []match) {
	slices.SortFunc(matches, func(a, b match) int { return a.start - b.start })
	for _, m := range matches {
		last := len(joined) - 1
		if last >= 0 && m.start <= joined[last].end {
			joined[last].end = max(joined[last].end, m.end)
		} else {
			joined = append(joined, m)
		}
	}
	return joined
}

func hide(text string, matches []match) string {
	if len(matches) == 0 {
		return text
	}
	var masked strings.Builder
	copied := 0
	for _, m := range merged(matches) {
		masked.WriteString(text[copied:m.start] + Mask)
		copied = m.end
	}
	return masked.String() + text[copied:]
}
