package value

import (
	"errors"
)

// crashError is an exception of Python's for which Ansible has no words of its own: any but a TypeError and a
// ValueError. In a task's arguments it fails one item of a loop, where any other fault ends the loop.
type crashError struct {
	error
	caught bool
}

func (e *crashError) Unwrap() error { return e.error }

// Crash marks an error that is a ZeroDivisionError, a KeyError or the like in Python. It leaves nil alone.
func Crash(err error) error {
	if err == nil {
		return nil
	}
	return &crashError{error: err}
}

// Caught undoes [Crash], as Ansible does for what comes out of a variable or a lookup.
func Caught(err error) error {
	if !IsCrash(err) {
		return err
	}
	return &crashError{error: err, caught: true}
}

// IsCrash reports whether an error is a [Crash] that has not been caught.
func IsCrash(err error) bool {
	crash, ok := errors.AsType[*crashError](err)
	return ok && !crash.caught
}
