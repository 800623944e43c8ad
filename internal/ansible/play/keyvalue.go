package play

import (
	"fmt"
	"slices"

	"github.com/reeve/reeve/internal/ansible/keyvalue"
	"github.com/reeve/reeve/internal/ansible/value"
)

// isCommandOption reports whether a name is of the few key=value words that a command line gives up.
func isCommandOption(name string) bool {
	return slices.Contains([]string{
		"creates", "removes", "chdir", "executable", "warn", "stdin", "stdin_add_newline", "strip_empty_ends",
	}, name)
}

// ParseKeyValues reads `a=1 b="two words"`, as -e does. The values are strings.
func ParseKeyValues(text string) (*value.Dict, error) {
	pairs, rest, err := keyvalue.Split(text, nil)
	if err == nil && rest != "" {
		err = fmt.Errorf("%q is not of the form key=value", rest)
	}
	return pairs, err
}
