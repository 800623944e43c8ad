package process

import (
	"errors"
	"strings"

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

// Lines is Python's str.splitlines.
func Lines(text string) *value.List {
	lines := &value.List{}
	start := 0
	for i, r := range text {
		if i < start || r >= ' ' && r < 0x85 || !strings.ContainsRune("\n\r\v\f\x1c\x1d\x1e\u0085\u2028\u2029", r) {
			continue
		}
		lines.Items = append(lines.Items, text[start:i])
		if start = i + len(string(r)); strings.HasPrefix(text[i:], "\r\n") {
			start++
		}
	}
	if start < len(text) {
		lines.Items = append(lines.Items, text[start:])
	}
	return lines
}
