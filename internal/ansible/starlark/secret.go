package starlark

import (
	"cmp"
	"errors"
	"regexp"
	"strings"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/plugin"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/budget"
	"github.com/reeve/reeve/internal/textfile"
)

// hasSecret reports whether the call was given a secret or has read one. Starlark's strings have no origin, so any
// text of such a call may be made from it.
func (c *call) hasSecret() bool { return c.origins.HasSecret(module.RunOf(c.from.Context()).Secrets()) }

// hiddenError stands for an error whose message may hold a secret. It has no Unwrap, which would give that away.
type hiddenError struct {
	kind  string
	cause error
}

func (e *hiddenError) Error() string { return plugin.Hidden(e.kind) }

func (e *hiddenError) Is(target error) bool { return errors.Is(e.cause, target) }

var (
	// faultKind matches only fixed words, so it finds nothing that was computed.
	faultKind = regexp.MustCompile(`invalid literal|(?:division|modulo) by zero|out of range|not in dict|not found|` +
		`unknown (?:binary|unary) op|field or method|unhashable|not iterable|frozen|too (?:many|few) values|` +
		`unexpected keyword argument|positional argument|missing argument|cannot leave the plugin`)
	methodName = regexp.MustCompile(`^<built-in method (\w+) .*`)
)

// withoutText reduces an error to its kind. builtin names the function that failed, unless the plugin's own did.
func withoutText(err error, builtin string, at value.Position) error {
	if limit, ok := errors.AsType[*value.LimitError](err); ok {
		return limit
	}
	if over, ok := errors.AsType[budget.OverShareError](err); ok {
		return over
	}
	if missing, ok := errors.AsType[*value.Undefined](err); ok {
		return missing
	}
	if builtin == "fail" {
		if failsWithLiteral(at, strings.TrimPrefix(err.Error(), "fail: ")) {
			return err
		}
		return &hiddenError{kind: builtin, cause: err}
	}
	kind := methodName.ReplaceAllString(builtin, "$1") + ": " + faultKind.FindString(err.Error())
	return &hiddenError{kind: cmp.Or(strings.Trim(kind, ": "), "error"), cause: err}
}

// failsWithLiteral reports whether the line at a place spells out the whole message as the argument of fail.
func failsWithLiteral(at value.Position, message string) bool {
	text, _ := textfile.Read(at.File) // Without it, the message stays hidden.
	lines := strings.Split(string(text), "\n")
	if at.Line < 1 || at.Line > len(lines) {
		return false
	}
	line := lines[at.Line-1]
	return strings.Contains(line, `fail("`+message+`")`) || strings.Contains(line, "fail('"+message+"')")
}
