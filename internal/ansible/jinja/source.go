package jinja

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/reeve/reeve/internal/ansible/value"
)

// Limits on a template, beside those on values in package value.
const (
	// MaxSource is the size of a template in bytes.
	MaxSource = 16 << 20
	// MaxSyntaxDepth is how deeply statements and expressions nest.
	MaxSyntaxDepth = 500
	// MaxCalls is how many macros, includes and recursive loops may be under way at once.
	MaxCalls = 400
	// MaxSteps bounds the work of a rendering. A round of a loop or a call is
	// one step, and handling large values counts for more.
	MaxSteps = 20_000_000
)

// site is a place in a template.
type site struct {
	source *Source
	offset int
}

// fault carries an error up through the parser or the evaluator, which would
// otherwise test for one after every token and operand. It never leaves the package.
type fault struct{ err error }

// catch, deferred, turns a fault into an error.
func catch(err *error) {
	switch raised := recover().(type) {
	case nil:
	case fault:
		*err = raised.err
	default:
		panic(raised)
	}
}

// check raises err, if there is one. An error from another file keeps its own place.
func (s site) check(err error) {
	if err != nil {
		s.raise(err)
	}
}

func (s site) raise(err error) {
	if !inFile(err) {
		line, column, text := locate(s.source.Text, s.offset)
		err = &value.SourceError{Position: s.source.position(line, column), Source: text, Err: err}
	}
	panic(fault{err})
}

func (s site) raisef(format string, args ...value.Value) { s.raise(fmt.Errorf(format, args...)) }

func inFile(err error) bool {
	located, ok := errors.AsType[*value.SourceError](err)
	return ok && located.File != ""
}

// locate returns the line and column of an offset, counted from 0, and the text of that line.
func locate(text string, offset int) (line, column int, source string) {
	start := strings.LastIndexByte(text[:offset], '\n') + 1
	source, _, _ = strings.Cut(text[start:], "\n")
	return strings.Count(text[:start], "\n"), utf8.RuneCountInString(text[start:offset]), source
}

func (s *Source) position(line, column int) value.Position {
	at := s.Start
	if at.Line == 0 {
		return at
	}
	if line > 0 || at.Column == 0 {
		at.Column = 1
	}
	at.Line += line
	at.Column += column
	return at
}
