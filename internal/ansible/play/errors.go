package play

import (
	"bytes"
	"errors"
	"io/fs"
	"strings"

	"github.com/reeve/reeve/internal/ansible/value"
)

// located gives a position to an error that has none.
func located(err error, at value.Position) error {
	if inner, ok := errors.AsType[*value.SourceError](err); err == nil || ok && inner.File != "" {
		return err
	}
	return &value.SourceError{Position: at, Err: err}
}

func isUndefined(err error) bool {
	_, ok := errors.AsType[*value.Undefined](err)
	return ok
}

// IsMissing reports whether an error says that a file or role does not exist.
func IsMissing(err error) bool {
	_, lacks := errors.AsType[lackError](err)
	return lacks || errors.Is(err, fs.ErrNotExist)
}

// brokenError is a module's way to say that the task itself is at fault.
type brokenError struct{ error }

// refusedError is a [brokenError] that lets the task's loop go on.
type refusedError struct{ error }

// SourceLine returns the text of the line at a position, or "".
func SourceLine(at value.Position) string {
	data, err := readFile(at.File)
	if err != nil {
		return ""
	}
	number := 0
	for line := range bytes.Lines(data) {
		number++
		if number == at.Line {
			return strings.TrimRight(strings.TrimPrefix(string(line), "\ufeff"), "\r\n")
		}
	}
	return ""
}
