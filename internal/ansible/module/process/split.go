package process

import (
	"errors"
	"regexp"
	"strings"
)

// Split cuts a command line into words as Python's shlex.split does: quotes
// and backslashes count, and nothing else that a shell would see.
func Split(line string) (words []string, err error) {
	for line = strings.TrimLeft(line, blanks); line != ""; {
		var word string
		if word, line, err = Cut(line); err != nil {
			return nil, err
		}
		words = append(words, word)
	}
	return words, nil
}

const blanks = " \t\r\n"

// Cut returns the first word of a command line, and the rest as it is written.
func Cut(line string) (first, rest string, err error) {
	line = strings.TrimLeft(line, blanks)
	var word strings.Builder
	var quote byte
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == '\\' && quote != '\'':
			if i++; i == len(line) {
				return "", "", errors.New("the command ends in a backslash")
			}
			if quote == '"' && line[i] != '"' && line[i] != '\\' {
				word.WriteByte('\\')
			}
			word.WriteByte(line[i])
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case quote == 0 && strings.IndexByte(blanks, c) >= 0:
			return word.String(), strings.TrimLeft(line[i:], blanks), nil
		default:
			word.WriteByte(c)
		}
	}
	if quote != 0 {
		return "", "", errors.New("the command has no closing quotation")
	}
	return word.String(), "", nil
}

var shellSafe = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// Quote returns text as one word of a shell line, as Python's shlex.quote does.
func Quote(text string) string {
	if shellSafe.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'"'"'`) + "'"
}
