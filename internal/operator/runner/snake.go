package runner

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// Roles are written against the names that ansible-operator gives, so its
// conversion is kept with every quirk: enableHTTPS is enable_http_s.
var (
	acronyms        = []string{"HTTP", "URL", "IP"}
	digitsInBetween = regexp.MustCompile(`([a-zA-Z])(\d+)([a-zA-Z]\d+)`)
)

// SnakeCase converts a key of spec to the name that a role sees.
func SnakeCase(key string) string {
	if strings.ContainsAny(key, "0123456789") {
		key = digitsInBetween.ReplaceAllString(key, "$1 $2 $3")
	}
	converted := func(r rune) bool { return isUpper(r) || r == ' ' || r == '-' || r >= utf8.RuneSelf }
	if !strings.ContainsFunc(key, converted) {
		return key
	}
	key = strings.Trim(key, " ")
	capital := key != "" && isUpper(rune(key[0]))
	for _, acronym := range acronyms {
		key = setApart(key, acronym)
	}
	words := splitWords(key)
	name := strings.ToLower(strings.Join(words, "_"))
	if capital && !slices.Contains(acronyms, strings.ToUpper(words[0])) {
		return "_" + name
	}
	return name
}

// setApart puts underscores around the first use of an acronym, with its plural s.
func setApart(key, acronym string) string {
	before, after, found := strings.Cut(key, acronym)
	if !found {
		return key
	}
	if rest, plural := strings.CutPrefix(after, "s"); plural {
		acronym, after = acronym+"S", rest
	}
	if before != "" || after == "" {
		before += "_"
	}
	if after != "" {
		after = "_" + after
	}
	return before + acronym + after
}

// splitWords splits at separators and at changes of case, but never after a word's first letter.
func splitWords(key string) (words []string) {
	start := 0
	for i := range len(key) {
		letter, next := rune(key[i]), rune(0)
		if i+1 < len(key) {
			next = rune(key[i+1])
		}
		switch {
		case letter == ' ' || letter == '_' || letter == '-':
			words, start = append(words, key[start:i]), i+1
		case i == start:
		case isUpper(letter) && isLower(next):
			words, start = append(words, key[start:i]), i
		case isLower(letter) && isUpper(next):
			words, start = append(words, key[start:i+1]), i+1
		}
	}
	return append(words, key[start:])
}

func isUpper(r rune) bool { return 'A' <= r && r <= 'Z' }
func isLower(r rune) bool { return 'a' <= r && r <= 'z' }
