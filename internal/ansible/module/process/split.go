package process

import (
	"cmp"
	"errors"
	"regexp"
	"strings"

	"github.com/reeve/reeve/internal/ansible/value"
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
	s := splitter{line: value.AsText(line), escapable: shlexEscapes}
	word, err := s.next()
	if err != nil {
		return "", "", err
	}
	return word.S, strings.TrimLeft(line[s.pos:], blanks), nil
}

// Words is [Split] for a task's argument: each word keeps its origin. It refuses a
// resource's text that would close the role's quotes, or be syntax to a shell that the line starts.
func Words(line value.Value) (words []value.Value, err error) {
	s := splitter{line: value.AsText(line), escapable: shlexEscapes}
	if !isOneField(s.line) {
		s.fields = s.line.Fields()
	}
	for strings.TrimLeft(s.line.S[s.pos:], blanks) != "" {
		word, err := s.next()
		if err != nil {
			return nil, err
		}
		if len(s.fields) == 0 {
			word = value.AsText(value.Trust(word))
		}
		words = append(words, word.Plain())
	}
	return words, CheckArgv(words)
}

// Argv returns the text of words.
func Argv(words []value.Value) []string {
	argv := make([]string, len(words))
	for i, word := range words {
		argv[i] = value.Str(word)
	}
	return argv
}

// What a backslash escapes between double quotes.
const (
	shlexEscapes = `"\`
	shellEscapes = "\"\\$`"
)

// splitter takes the quotes and backslashes off the words of a line.
type splitter struct {
	line      *value.Text
	pos       int
	escapable string
	// fields are the spans whose quotes and backslashes must not reach the role's.
	fields []value.Span
}

func (s *splitter) next() (*value.Text, error) {
	line := s.line.S
	s.pos = len(line) - len(strings.TrimLeft(line[s.pos:], blanks))
	var word value.Builder
	var quote byte
	copied, opened, decoded := s.pos, 0, false
	drop := func() {
		word.WritePart(s.line, copied, s.pos)
		copied = s.pos + 1
	}
	for ; s.pos < len(line) && (quote != 0 || strings.IndexByte(blanks, line[s.pos]) < 0); s.pos++ {
		var err error
		c := line[s.pos]
		switch {
		case c == '\\' && quote != '\'':
			err = s.checkPair(s.pos, s.pos+1)
			if s.pos+1 == len(line) {
				return nil, cmp.Or(err, errors.New("the command ends in a backslash"))
			}
			if quote == 0 || strings.IndexByte(s.escapable, line[s.pos+1]) >= 0 {
				drop()
			}
			s.pos++
		case quote != 0 && c == quote:
			quote, err = 0, s.checkPair(opened, s.pos)
			drop()
		case quote == 0 && (c == '"' || c == '\''):
			quote, opened = c, s.pos
			decoded = decoded || spanAt(s.line.Spans, s.pos).Form == value.Encoded
			drop()
		}
		if err != nil {
			return nil, err
		}
	}
	if quote != 0 {
		return nil, cmp.Or(s.checkPair(opened, len(line)), errors.New("the command has no closing quotation"))
	}
	drop()
	if !decoded {
		return word.Text(), nil
	}
	// The quotes of the quote filter are off, so what they held is no longer one literal.
	return word.Text().Respan(func(span *value.Span) {
		if span.Field == "" {
			span.Form = value.Exact
		} else if span.Form == value.Encoded {
			span.Form = value.Derived
		}
	}), nil
}

// checkPair refuses two quotes, or a backslash and what it escapes, of which only one is a field's.
// The quotes of a literal may end the role's and start them again: that is how it has a quote in it.
func (s *splitter) checkPair(first, second int) error {
	a, b := spanAt(s.fields, first), spanAt(s.fields, second)
	for _, field := range []value.Span{a, b} {
		if a != b && field.Field != "" && field.Form != value.Encoded {
			return refusal(field, "would open or close a quote in the command")
		}
	}
	return nil
}

// spanAt returns the span that has the byte at i, or the zero one.
func spanAt(spans []value.Span, i int) value.Span {
	found := value.Overlapping(spans, i, i+1)
	if len(found) > 0 {
		return found[0]
	}
	return value.Span{}
}

var shellSafe = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// Quote returns text as one word of a shell line, as Python's shlex.quote does.
func Quote(text string) string {
	if shellSafe.MatchString(text) {
		return text
	}
	return "'" + escapeQuotes(text) + "'"
}

// QuoteText is [Quote] for text with an origin.
func QuoteText(text *value.Text) *value.Text {
	if shellSafe.MatchString(text.S) {
		return text.Cut(0, len(text.S))
	}
	return text.Quoted("'", escapeQuotes)
}

func escapeQuotes(text string) string { return strings.ReplaceAll(text, "'", `'"'"'`) }
