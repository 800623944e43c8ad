// Package filter holds Ansible's filters and tests, and the few from other
// collections that operators use. Jinja's own are in package jinja.
package filter

import (
	"errors"
	"fmt"
	"slices"

	"github.com/reeve/reeve/internal/ansible/jinja"
	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/value"
)

const (
	builtin = "ansible.builtin."
	general = "community.general."
	utils   = "ansible.utils."
)

// Library returns every filter and test. It goes after Jinja's own, as it overrides some.
func Library() jinja.Library {
	return jinja.Library{
		Filters: slices.Concat(
			logicFilters, textFilters, regexFilters, encodingFilters, hashFilters, dataFilters, dictFilters,
			listFilters, combinatoricFilters, setFilters, numberFilters, pathFilters, urlFilters, timeFilters,
			randomFilters, addressFilters, vaultFilters,
		),
		Tests: slices.Concat(resultTests, logicTests, regexTests, versionTests, setTests,
			pathTests, urlTests, vaultTests),
	}
}

type run = func(*jinja.Call) (value.Value, error)

// builtins returns the full names of some of Ansible's own plugins.
func builtins(names ...string) []string {
	for i, name := range names {
		names[i] = builtin + name
	}
	return names
}

// onStr makes a filter or test of a function whose input must be a str.
func onStr[T any](f func(string) T) run {
	return func(c *jinja.Call) (value.Value, error) {
		text, err := asStr(c.Input)
		if err != nil {
			return nil, err
		}
		return f(text), nil
	}
}

func asStr(v value.Value) (string, error) {
	text, ok := value.AsString(v)
	if !ok {
		return "", wrongType(v, "a string")
	}
	return text, nil
}

func asDict(v value.Value) (*value.Dict, error) {
	switch v := v.(type) {
	case *value.Dict:
		return v, nil
	case value.Mapping:
		return v.Dict()
	}
	return nil, wrongType(v, "a dictionary")
}

func wrongType(v value.Value, want string) error {
	if undefined, ok := v.(*value.Undefined); ok {
		return undefined
	}
	return fmt.Errorf("expected %s, got %s", want, value.TypeName(v))
}

// reworded returns an error in Ansible's words, unless the cause is an undefined value. The cause may be nil.
func reworded(cause error, format string, args ...any) error {
	if _, undefined := errors.AsType[*value.Undefined](cause); undefined {
		return cause
	}
	return module.Failf(format, args...)
}

func classOf(v value.Value) string { return "<class '" + value.TypeName(v) + "'>" }

// toText is Ansible's to_text: str(), except that bytes are decoded.
func toText(v value.Value) string {
	if data, ok := v.(value.Bytes); ok {
		return string(data)
	}
	return value.Str(v)
}

// defined fails if there is an undefined value anywhere in v.
func defined(v value.Value) error {
	survey, err := value.Inspect(v)
	if err == nil && survey.Undefined != nil {
		return survey.Undefined
	}
	return err
}

// optionalInt returns an argument that is an int, or fallback if it is None.
func optionalInt(c *jinja.Call, name string, fallback int) int {
	if c.Arg(name) == nil {
		return fallback
	}
	return c.Int(name)
}

// optionalStr returns an argument that is a str, or "" if it is None.
func optionalStr(c *jinja.Call, name string) string {
	if c.Arg(name) == nil {
		return ""
	}
	return c.Str(name)
}
