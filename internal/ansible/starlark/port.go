package starlark

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/ansible/value"
)

// original is the Python plugin that one in Starlark was ported from.
type original struct {
	name  string
	where play.Where
	file  string
	// unavailable is why Python cannot run it, once that is known.
	unavailable atomic.Pointer[string]
}

// outcome is how a call ended.
type outcome struct {
	result value.Value
	err    error
}

// compare calls the original too, if there is one and the run asks for that, and reports whether the two agree.
func (t *target) compare(
	c *call, args []value.Value, keywords *value.Dict, ported outcome, callPython func() (value.Value, error),
) {
	if t.original == nil {
		return
	}
	ctx := c.from.Context()
	report := module.RunOf(ctx).ComparePort
	if report == nil {
		return
	}
	var python outcome
	if t.original.unavailable.Load() == nil {
		python.result, python.err = callPython()
	}
	if errors.Is(python.err, module.ErrUnavailable) {
		t.original.unavailable.Store(new(python.err.Error()))
	}
	if python.err != nil && c.hasSecret() {
		python.err = &hiddenError{kind: "an exception", cause: python.err}
	}
	if ctx.Err() != nil {
		return
	}
	result := module.PortResult{Plugin: fmt.Sprintf("the %s '%s' (%s)", t.Kind, t.Name, t.shown(t.File))}
	unavailable := t.original.unavailable.Load()
	found := ported.differenceFrom(python)
	switch {
	case unavailable != nil:
		result.Skipped = *unavailable
	case found != "" && c.readClock && ported.err == nil && python.err == nil:
		result.Skipped = "its result depends on the time"
	case found != "":
		result.Difference = fmt.Errorf("%s differs from %s for %s: %s",
			result.Plugin, t.shown(t.original.file), showArguments(args, keywords), found)
	}
	report(result)
}

// shown names a file of the project from its root, as a run's other messages do.
func (t *target) shown(path string) string { return strings.TrimPrefix(path, t.plugins.root+"/") }

// differenceFrom returns "" for equal results, and for two failures, whose words are bound to differ.
func (o outcome) differenceFrom(python outcome) string {
	switch {
	case o.err != nil && python.err != nil:
		return ""
	case o.err != nil:
		return fmt.Sprintf("Python gives %s, and Starlark fails: %v", show(python.result), o.err)
	case python.err != nil:
		return fmt.Sprintf("Starlark gives %s, and Python fails: %v", show(o.result), python.err)
	}
	return difference("result", o.result, python.result)
}

// difference describes the first place where two values differ, also in type or in the order of keys.
func difference(path string, ported, python value.Value) string {
	differ := func(what string, ported, python value.Value) string {
		return fmt.Sprintf("%s %s in Starlark and %s in Python", what, show(ported), show(python))
	}
	if value.TypeName(ported) != value.TypeName(python) {
		return differ(path+" is", ported, python)
	}
	if dict, ok := ported.(*value.Dict); ok {
		other := python.(*value.Dict)
		keys, otherKeys := value.NewList(dict.Keys()...), value.NewList(other.Keys()...)
		if difference("", keys, otherKeys) != "" {
			return differ(path+" has the keys", keys, otherKeys)
		}
		for i, entry := range dict.Entries() {
			found := difference(path+"["+show(entry.Key)+"]", entry.Value, other.Entries()[i].Value)
			if found != "" {
				return found
			}
		}
		return ""
	}
	items, isSequence := value.Items(ported)
	others, _ := value.Items(python)
	if isSequence && len(items) == len(others) {
		for i := range items {
			found := difference(fmt.Sprintf("%s[%d]", path, i), items[i], others[i])
			if found != "" {
				return found
			}
		}
		return ""
	}
	_, isUndefined := ported.(*value.Undefined)
	if isUndefined || value.Equal(ported, python) || value.IsNaN(ported) && value.IsNaN(python) {
		return ""
	}
	return differ(path+" is", ported, python)
}

func show(v value.Value) string {
	const longest = 200
	text := []rune(value.Repr(value.Masked(v)))
	if len(text) > longest {
		return string(text[:longest]) + "…"
	}
	return string(text)
}

func showArguments(args []value.Value, keywords *value.Dict) string {
	var shown []string
	for _, v := range args {
		shown = append(shown, show(v))
	}
	for key, v := range keywords.All() {
		shown = append(shown, value.Str(key)+"="+show(v))
	}
	return "(" + strings.Join(shown, ", ") + ")"
}
