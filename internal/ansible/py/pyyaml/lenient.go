package pyyaml

import (
	"errors"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/reeve/reeve/internal/ansible/value"
)

// This file bridges what the library, which follows YAML 1.2 strictly, reads differently from libyaml.

// maxRepairs bounds how often one text is parsed again.
const maxRepairs = 32

// repair rewrites the text where the library refuses what libyaml reads: a comment
// with no space before it, and a lone dash before a comma or bracket.
func (s *source) repair(err error) bool {
	cause, ok := errors.AsType[*yaml.LoadError](err)
	if !ok || cause.Mark.Line == 0 {
		return false
	}
	at := s.cursor.seek(s.text, cause.Mark.Line, cause.Mark.Column)
	rest := s.text[at:]
	switch {
	case strings.HasPrefix(rest, "#") && strings.Contains(cause.Message, "without preceding whitespace"):
		s.insert(at, " ")
	case len(rest) > 1 && rest[0] == '-' && strings.IndexByte(",]}", rest[1]) >= 0 && s.doubtful == "":
		s.insert(at+1, "'")
		s.insert(at, "'")
	default:
		return false
	}
	return true
}

func (s *source) insert(at int, text string) {
	s.text, s.cursor, s.spans = s.text[:at]+text+s.text[at:], cursor{}, slices.Clone(s.spans)
	for i := range s.spans {
		if s.spans[i].Start >= at {
			s.spans[i].Start += len(text)
		}
		if s.spans[i].End > at || s.spans[i].End < s.spans[i].Start {
			s.spans[i].End += len(text)
		}
	}
}

// dropInventedBreak takes back the line break that the library gives a block
// scalar when the text ends with a line of spaces that has none.
func dropInventedBreak(last *yaml.Node, text string) {
	if !strings.HasSuffix(text, " ") && !strings.HasSuffix(text, "\t") {
		return
	}
	for len(last.Content) > 0 {
		last = last.Content[len(last.Content)-1]
	}
	body, scalar := strings.TrimRight(text, blanks), strings.TrimRight(last.Value, blanks)
	breaks := strings.Count(text[len(body):], "\n")
	lastWord := scalar[strings.LastIndexAny(scalar, blanks)+1:]
	if last.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 && breaks > 0 &&
		strings.HasSuffix(body, lastWord) && strings.Count(last.Value[len(scalar):], "\n") > breaks {
		last.Value = strings.TrimSuffix(last.Value, "\n")
	}
}

// LoadManifests is [LoadAll], and also takes what kubectl reads and PyYAML refuses: an anchor that is
// defined again, and a plain =, << or impossible date or number, which are then text.
func LoadManifests(text value.Value) ([]value.Value, error) {
	src, err := sourceOf(text)
	if err != nil {
		return nil, err
	}
	src.manifest = true
	return loadSource(src, false)
}
