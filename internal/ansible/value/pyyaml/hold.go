package pyyaml

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/reeve/reeve/internal/ansible/value"
)

// holding keeps a resource's quoted text out of the parser's sight. Each such
// span is swapped for a ticket, which is swapped back in the scalar that is read.
//
// Which spans are quoted is judged by a lexer, and the parser checks its
// verdict: both must find as many quoted scalars, with every ticket inside one.
type holding struct {
	// A ticket is marker, an index into held, and a full stop. No resource can guess the marker.
	marker string
	held   []string
	// doubtful is a field whose text could have misled the lexer; "" if none ran.
	doubtful                            string
	quotesLexed, quotesParsed, returned int
}

// inert reports whether s means itself between quotes of either kind, wherever it stands.
func inert(s string) bool {
	for i := range len(s) {
		if c := s[i]; c < ' ' || c > '~' || c == '"' || c == '\'' || c == '\\' {
			return false
		}
	}
	return !strings.HasPrefix(s, " ") && !strings.HasSuffix(s, " ") &&
		!strings.HasPrefix(s, "---") && !strings.HasPrefix(s, "...")
}

// harmless reports whether s, between two quotes, is one whole and valid scalar.
func harmless(s string, quote byte) bool {
	if closingQuote(s+string(quote)+" ", 0, quote) != len(s) {
		return false
	}
	var node yaml.Node
	return yaml.Load([]byte(string(quote)+s+string(quote)), &node) == nil
}

// mustHold reports whether a span between quotes has to be kept from the parser.
func (s *source) mustHold(span value.Span, quote byte) bool {
	text := s.text[span.Start:span.End]
	if inert(text) {
		return false
	}
	startsLine := span.Start > 0 && breakAt(s.text, span.Start-1) > 0
	return !span.Derived || startsLine || !harmless(text, quote)
}

// holdQuotedSpans replaces s.text and s.spans with ones that hold tickets.
func (s *source) holdQuotedSpans() error {
	doubtful := slices.IndexFunc(s.spans, func(span value.Span) bool {
		return !inert(s.text[span.Start:span.End]) || strings.HasSuffix(s.text[:span.Start], `\`)
	})
	if doubtful < 0 {
		return nil
	}
	lex := lexer{source: s}
	if err := lex.run(); err != nil {
		return err
	}
	s.doubtful, s.marker = s.spans[doubtful].Field, "q"+rand.Text()
	var text strings.Builder
	spans, copied := slices.Clone(s.spans), 0
	for i, span := range s.spans {
		content := s.text[span.Start:span.End]
		if len(s.held) < len(lex.toHold) && lex.toHold[len(s.held)] == i {
			s.held = append(s.held, content)
			content = s.marker + strconv.Itoa(len(s.held)-1) + "."
			spans[i].Derived = false
		}
		text.WriteString(s.text[copied:span.Start])
		spans[i].Start, spans[i].End = text.Len(), text.Len()+len(content)
		text.WriteString(content)
		copied = span.End
	}
	text.WriteString(s.text[copied:])
	s.text, s.spans = text.String(), spans
	return nil
}

// checkHeld fails if the parser and the lexer disagreed on what is quoted.
func (s *source) checkHeld() error {
	if s.doubtful == "" || s.quotesLexed == s.quotesParsed && s.returned == len(s.held) {
		return nil
	}
	return &value.SourceError{Err: fmt.Errorf(
		"cannot tell whether the text of %s stays within its quotes: write it with `| to_json` and no quotes", s.doubtful)}
}

// restore swaps the tickets in a scalar for the text that they stand for.
func (s *source) restore(scalar *value.Text, style byte) *value.Text {
	if len(s.held) == 0 || style != '"' && style != '\'' {
		return scalar
	}
	var text strings.Builder
	copied := 0
	for i, span := range scalar.Spans {
		text.WriteString(scalar.S[copied:span.Start])
		scalar.Spans[i].Start = text.Len()
		content := scalar.S[span.Start:span.End]
		s.returned += strings.Count(content, s.marker)
		text.WriteString(s.restoreString(content))
		scalar.Spans[i].End, copied = text.Len(), span.End
	}
	scalar.S = text.String() + scalar.S[copied:]
	return scalar
}

func (s *source) restoreString(text string) string {
	if len(s.held) == 0 {
		return text
	}
	parts := strings.Split(text, s.marker)
	for i, part := range parts[1:] {
		number, rest, _ := strings.Cut(part, ".")
		if index, err := strconv.Atoi(number); err == nil && index < len(s.held) {
			parts[i+1] = s.held[index] + rest
		}
	}
	return strings.Join(parts, "")
}
