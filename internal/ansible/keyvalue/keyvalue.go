// Package keyvalue reads Ansible's `name=value` form of arguments.
package keyvalue

import (
	"errors"
	"regexp"
	"strings"

	"github.com/reeve/reeve/internal/ansible/value"
)

var errUnbalanced = errors.New("failed at splitting arguments, either an unbalanced jinja2 block or quotes")

// Split returns the name=value words of text, whose values are strings, and the text without them.
// If takes is not nil, only the names that it accepts count.
func Split(text string, takes func(name string) bool) (pairs *value.Dict, rest string, err error) {
	pairs = &value.Dict{}
	var kept strings.Builder
	for text != "" {
		word := strings.TrimLeft(text, " \n")
		space := text[:len(text)-len(word)]
		end, balanced := WordEnd(word)
		if !balanced {
			return nil, "", errUnbalanced
		}
		word, text = word[:end], word[end:]
		name, item, isPair := cutPair(word)
		switch {
		case word == `\` && strings.HasPrefix(text, "\n"):
			text = " " + strings.TrimPrefix(text[1:], " ")
		case isPair && (takes == nil || takes(name)):
			pairs.Set(name, Unquote(strings.TrimSpace(Unescape(item))))
		case kept.Len() == 0:
			kept.WriteString(word)
		default:
			kept.WriteString(space + word)
		}
	}
	return pairs, kept.String(), nil
}

// escape leaves out octal codes, so that \1 reaches a regular expression as it was written.
var escape = regexp.MustCompile(`\\(U[[:xdigit:]]{8}|u[[:xdigit:]]{4}|x[[:xdigit:]]{2}|[\\'"abfnrtv])`)

// Unescape resolves the backslashes in a value.
func Unescape(text string) string {
	return escape.ReplaceAllStringFunc(text, func(written string) string {
		decoded, err := value.Unescape(written)
		if err != nil {
			return written
		}
		return decoded
	})
}

// Unquote removes one pair of quotes from around text.
func Unquote(text string) string {
	last := len(text) - 1
	if last > 0 && text[0] == text[last] && (text[0] == '"' || text[0] == '\'') && text[last-1] != '\\' {
		return text[1:last]
	}
	return text
}

// WordEnd finds the first space that is outside quotes and Jinja's delimiters.
func WordEnd(text string) (end int, balanced bool) {
	var quote byte
	depth := 0
	for ; end < len(text); end++ {
		c, pair := text[end], text[end:min(end+2, len(text))]
		switch {
		case (c == ' ' || c == '\n') && quote == 0 && depth == 0:
			return end, true
		case (c == '"' || c == '\'') && (end == 0 || text[end-1] != '\\'):
			switch quote {
			case 0:
				quote = c
			case c:
				quote = 0
			}
		case pair == "{{" || pair == "{%" || pair == "{#":
			depth++
			end++
		case depth > 0 && (pair == "}}" || pair == "%}" || pair == "#}"):
			depth--
			end++
		}
	}
	return end, quote == 0 && depth == 0
}

// cutPair splits a word at its first unescaped "=". One inside a template does not count.
func cutPair(word string) (key, item string, ok bool) {
	depth := 0
	for i := range len(word) {
		pair := word[i:min(i+2, len(word))]
		switch {
		case pair == "{{" || pair == "{%":
			depth++
		case pair == "}}" || pair == "%}":
			depth--
		case word[i] == '=' && i > 0 && word[i-1] != '\\' && depth <= 0:
			return word[:i], word[i+1:], true
		}
	}
	return "", "", false
}
