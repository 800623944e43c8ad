package pyyaml

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/reeve/reeve/internal/ansible/value"
)

// holding keeps from the parser's sight the text of a resource that would be
// syntax where it stands. Each such span is swapped for a ticket, which is
// swapped back in the scalar that is read.
//
// Where a span stands is judged by a lexer, and the parser checks its verdict:
// both must find as many quoted and block scalars, and every ticket must come back.
type holding struct {
	// A ticket is marker, an index into held, and a full stop. No resource can guess the marker.
	marker string
	held   []*value.Text
	// doubtful is a field whose text could have misled the lexer; "" if none ran.
	doubtful                  string
	styledLexed, styledParsed int
	// owed counts the tickets that are in scalars and have not come back.
	owed int
}

// hold is a part of the text that the parser must not see.
type hold struct {
	value.Span
	// inComment says that it is in no scalar, and literal that it is a string in Python's quotes.
	inComment, literal bool
}

// holdFields replaces s.text and s.spans with ones that hold tickets, if any is needed.
func (s *source) holdFields() error {
	if len(s.spans) == 0 {
		return nil
	}
	whole := s.whole()
	fields := whole.Fields()
	doubtful := slices.IndexFunc(fields, func(field value.Span) bool {
		text := s.text[field.Start:field.End]
		return !inertInQuotes(text) || !inertUnquoted(text, true) || strings.HasSuffix(s.text[:field.Start], `\`)
	})
	if doubtful < 0 {
		return nil
	}
	s.doubtful = fields[doubtful].Field
	lex := lexer{source: s, fields: fields}
	if err := lex.run(); err != nil || len(lex.holds) == 0 {
		return err
	}
	s.marker = "q" + rand.Text()
	var out value.Builder
	copied := 0
	for i, h := range lex.holds {
		s.held = append(s.held, h.of(whole))
		if !h.inComment {
			s.owed++
		}
		out.WritePart(whole, copied, h.Start)
		out.WriteText(value.FromField(s.marker+strconv.Itoa(i)+".", h.Field))
		copied = h.End
	}
	out.WritePart(whole, copied, len(s.text))
	ticketed := out.Text()
	s.text, s.spans = ticketed.S, ticketed.Spans
	return nil
}

// of returns the text that a ticket stands for.
func (h hold) of(whole *value.Text) *value.Text {
	text := whole.Cut(h.Start, h.End)
	if h.literal {
		read, _ := value.Literal(text, false)
		if str, ok := read.(*value.Text); ok {
			return str
		}
	}
	return text.Unescaped(text.S, nil)
}

// checkHeld fails if the parser and the lexer disagreed.
func (s *source) checkHeld() error {
	if s.doubtful == "" || s.styledLexed == s.styledParsed && s.owed == 0 {
		return nil
	}
	return &value.SourceError{Err: unsure(s.doubtful)}
}

func unsure(field string) error {
	return fmt.Errorf("cannot tell whether the text of %s stays in its place: write it with `| to_json` and no quotes",
		field)
}

// restore swaps the tickets in a scalar for the text that they stand for.
func (s *source) restore(scalar *value.Text) *value.Text {
	if len(s.held) == 0 || !strings.Contains(scalar.S, s.marker) {
		return scalar
	}
	var out value.Builder
	for at := 0; ; {
		before, rest, _ := strings.Cut(scalar.S[at:], s.marker)
		out.WritePart(scalar, at, at+len(before))
		number, rest, _ := strings.Cut(rest, ".")
		index, err := strconv.Atoi(number)
		if err != nil || index >= len(s.held) {
			return out.Text()
		}
		out.WriteText(s.held[index])
		s.owed--
		at = len(scalar.S) - len(rest)
	}
}
