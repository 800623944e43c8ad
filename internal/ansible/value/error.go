package value

import "fmt"

// Position is a place in a source file. Line and Column count from 1, and are 0 when unknown.
type Position struct {
	File         string
	Line, Column int
}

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

// Errorf returns a [SourceError] at the position.
func (p Position) Errorf(format string, args ...any) error {
	return &SourceError{Position: p, Err: fmt.Errorf(format, args...)}
}

// SourceError is a fault at a place in a task file, variables file or template.
type SourceError struct {
	Position Position
	// Source is the text of the line, if known.
	Source string
	Err    error
}

func (e *SourceError) Error() string {
	if e.Position.File == "" {
		if e.Position.Line == 0 {
			return e.Err.Error()
		}
		return fmt.Sprintf("line %d: %v", e.Position.Line, e.Err)
	}
	return fmt.Sprintf("%s: %v", e.Position, e.Err)
}

func (e *SourceError) Unwrap() error { return e.Err }
