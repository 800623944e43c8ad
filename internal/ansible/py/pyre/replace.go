package pyre

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/reeve/reeve/internal/ansible/value"
)

// piece is a part of a replacement: text, or if group is not negative, that group's.
type piece struct {
	text  string
	group int
}

var (
	octalEscape    = regexp.MustCompile(`^\\(0[0-7]{0,2}|[0-3][0-7]{2})`)
	groupReference = regexp.MustCompile(`^\\(?:(\d\d?)|g<(\w+)>)`)
)

// Sub is Python's re.subn: it replaces the first count matches, or all if count is 0.
func (re *Regexp) Sub(text, replacement string, count int) (result string, replaced int, err error) {
	pieces, err := re.parseReplacement(replacement)
	if err != nil || count < 0 {
		return text, 0, err
	}
	var out strings.Builder
	copied := 0
	for match, err := range re.All(text) {
		if err != nil {
			return "", 0, err
		}
		start, end := match.Span()
		out.WriteString(text[copied:start])
		if err := match.expand(&out, pieces); err != nil {
			return "", 0, err
		}
		copied = end
		replaced++
		if replaced == count {
			break
		}
	}
	return out.String() + text[copied:], replaced, nil
}

// Expand fills in a replacement's \1 and \g<name> from the match.
func (m *Match) Expand(replacement string) (string, error) {
	pieces, err := m.re.parseReplacement(replacement)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	err = m.expand(&out, pieces)
	return out.String(), err
}

func (m *Match) expand(out *strings.Builder, pieces []piece) error {
	for _, piece := range pieces {
		if piece.group >= 0 {
			piece.text, _ = m.Group(piece.group)
		}
		out.WriteString(piece.text)
		if err := value.CheckText(out.Len()); err != nil {
			return err
		}
	}
	return nil
}

func (re *Regexp) parseReplacement(rest string) (pieces []piece, err error) {
	for {
		at := strings.IndexByte(rest, '\\')
		if at < 0 {
			return append(pieces, piece{rest, -1}), nil
		}
		escape, width, err := re.parseEscape(rest[at:])
		if err != nil {
			return nil, fmt.Errorf("invalid replacement: %w", err)
		}
		pieces = append(pieces, piece{rest[:at], -1}, escape)
		rest = rest[at+width:]
	}
}

func (re *Regexp) parseEscape(s string) (escape piece, width int, err error) {
	if len(s) < 2 {
		return escape, 0, errors.New("bad escape (end of pattern)")
	}
	octal := octalEscape.FindString(s)
	if octal != "" {
		code, err := strconv.ParseUint(octal[1:], 8, 8)
		return piece{string(rune(code)), -1}, len(octal), err
	}
	found := groupReference.FindStringSubmatch(s)
	if found != nil {
		group, err := strconv.Atoi(found[1] + found[2])
		if err != nil {
			group = re.GroupIndex(found[2])
		}
		if group < 0 || group > re.groups {
			return escape, 0, fmt.Errorf("invalid group reference %s", found[0])
		}
		return piece{group: group}, len(found[0]), nil
	}
	which := strings.IndexByte(`abfnrtv\`, s[1])
	if which >= 0 {
		return piece{"\a\b\f\n\r\t\v\\"[which : which+1], -1}, 2, nil
	}
	if isLetter(s[1]) {
		return escape, 0, fmt.Errorf("bad escape %s", s[:2])
	}
	return piece{s[:2], -1}, 2, nil
}
