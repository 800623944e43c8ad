// Package source says where in a user's file something is.
package source

import "fmt"

// Position is a place in a file. Line and Column count from 1, and are 0 when unknown.
type Position struct {
	File         string
	Line, Column int
}

// At returns the position of a line.
func At(file string, line int) Position { return Position{File: file, Line: line} }

func (p Position) String() string {
	switch {
	case p.Line == 0:
		return p.File
	case p.Column == 0:
		return fmt.Sprintf("%s:%d", p.File, p.Line)
	default:
		return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
	}
}

// Wrap returns err as an [*Error] at the position.
func (p Position) Wrap(err error) error { return &Error{Position: p, Err: err} }

// Errorf returns an [*Error] at the position.
func (p Position) Errorf(format string, args ...any) error {
	return p.Wrap(fmt.Errorf(format, args...))
}

// Error is a fault at a place in a manifest, test, task file or template.
type Error struct {
	Position
	// Source is the text of the line, if known.
	Source string
	Err    error
}

func (e *Error) Error() string {
	switch {
	case e.File != "":
		return fmt.Sprintf("%s: %v", e.Position, e.Err)
	case e.Line != 0:
		return fmt.Sprintf("line %d: %v", e.Line, e.Err)
	}
	return e.Err.Error()
}

func (e *Error) Unwrap() error { return e.Err }
