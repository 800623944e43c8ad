package redact

import (
	"regexp"
	"strings"

	"github.com/reeve/reeve/internal/ansible/value"
)

// A number has no origin, so it is known by its digits: from shortNumber of them on in a
// secret document, and from longNumber on if it is a whole secret, as a port is not.
const shortNumber, longNumber = 4, 6

var (
	digits = regexp.MustCompile(`\d{4,}`)
	// scalarNumber ends where a number of JSON or YAML starts.
	scalarNumber = regexp.MustCompile(`(["']:|: |[\[,]|- )\s*["']?-?(\d+\.)?$`)
)

// noteNumbers notes those that a role can take out of a secret. The caller holds mu.
func (s *Secrets) noteNumbers(secret string) {
	const lookBack = 40
	secret = strings.TrimSpace(secret)
	for _, at := range digits.FindAllStringIndex(secret, -1) {
		start, end := at[0], at[1]
		whole := end-start == len(secret) && len(secret) >= longNumber
		if whole || standsAlone(secret, start, end) && scalarNumber.MatchString(secret[max(0, start-lookBack):start]) {
			if s.numbers == nil {
				s.numbers = map[string]bool{}
			}
			s.numbers[secret[start:end]], s.numbers[strings.TrimLeft(secret[start:end], "0")] = true, true
		}
	}
}

// findNumbers searches text for the secret numbers that the role does not spell out itself.
func (s *Secrets) findNumbers(text string) (matches []match) {
	if len(text) < shortNumber || !strings.ContainsAny(text, "0123456789") || !s.hasNumbers() {
		return nil
	}
	for _, at := range digits.FindAllStringIndex(text, -1) {
		number := text[at[0]:at[1]]
		s.mu.Lock()
		secret := s.numbers[number]
		s.mu.Unlock()
		if secret && (len(number) >= longNumber || standsAlone(text, at[0], at[1])) && !s.isOwn(number) {
			matches = append(matches, match{at[0], at[1], number})
		}
	}
	return matches
}

func (s *Secrets) hasNumbers() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.index()
	return len(s.numbers) > 0
}

func (s *Secrets) isSecretNumber(v any) bool {
	switch v.(type) {
	case int64, float64:
		return len(s.findNumbers(value.Str(v))) > 0
	}
	return false
}
