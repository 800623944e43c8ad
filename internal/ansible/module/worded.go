package module

import (
	"fmt"
)

// WordedError has a message that reads as Ansible's does, since roles match on those.
// When a template fails with one, the msg of the task's result is that message alone.
type WordedError struct{ error }

func (e WordedError) Unwrap() error { return e.error }

// Failf is fmt.Errorf for a [WordedError].
func Failf(format string, args ...any) error { return WordedError{fmt.Errorf(format, args...)} }
