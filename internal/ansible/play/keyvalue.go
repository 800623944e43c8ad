package play

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/value"
)

// commandOptions are the only key=value words that a command line gives up.
var commandOptions = []string{"creates", "removes", "chdir", "executable", "warn", "stdin", "stdin_add_newline", "strip_empty_ends"}

// ParseKeyValues reads `a=1 b="two words"`, as -e does. The values are strings.
func ParseKeyValues(text string) (*value.Dict, error) {
	pairs, rest, err := splitKeyValues(text, false)
	if err == nil && rest != "" {
		err = fmt.Errorf("%q is not of the form key=value", rest)
	}
	return pairs, err
}

// splitKeyValues returns the key=value words of text, and the text without them.
func splitKeyValues(text string, command bool) (pairs *value.Dict, rest string, err error) {
	pairs = &value.Dict{}
	var kept strings.Builder
	for text != "" {
		word := strings.TrimLeft(text, " \n")
		space := text[:len(text)-len(word)]
		end, ok := wordEnd(word)
		if !ok {
			return nil, "", errors.New("failed at splitting arguments, either an unbalanced jinja2 block or quotes")
		}
		word, text = word[:end], word[end:]
		key, item, isPair := cutPair(word)
		switch {
		case word == `\` && strings.HasPrefix(text, "\n"):
			text = " " + strings.TrimPrefix(text[1:], " ")
		case isPair && (!command || slices.Contains(commandOptions, key)):
			if decoded, err := value.Unescape(item); err == nil {
				item = decoded
			}
			pairs.Set(key, unquote(strings.TrimSpace(item)))
		case kept.Len() == 0:
			kept.WriteString(word)
		default:
			kept.WriteString(space + word)
		}
	}
	return pairs, kept.String(), nil
}

// wordEnd finds the first space that is outside quotes and Jinja's delimiters.
func wordEnd(text string) (end int, balanced bool) {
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
		switch pair := word[i:min(i+2, len(word))]; {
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
