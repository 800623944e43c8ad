package process

import (
	"errors"

	"github.com/reeve/reeve/internal/ansible/value"
)

// ErrStatus fails a task whose command ended with a status other than 0.
var ErrStatus = errors.New("non-zero return code")

// Err returns [ErrStatus] or nil.
func (r Result) Err() error {
	if r.Code != 0 {
		return ErrStatus
	}
	return nil
}

// Dict returns the result as a task registers it.
func (r Result) Dict() *value.Dict {
	return value.DictOf("changed", true, "rc", int64(r.Code), "stdout", r.Stdout, "stderr", r.Stderr,
		"stdout_lines", Lines(r.Stdout), "stderr_lines", Lines(r.Stderr))
}

// Lines returns output as the list that stdout_lines holds.
func Lines(text string) *value.List { return value.Strings(value.SplitLines(text, false)) }
