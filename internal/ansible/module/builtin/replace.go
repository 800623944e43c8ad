package builtin

import (
	"context"
	"fmt"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/py/pycodec"
	"github.com/reeve/reeve/internal/ansible/py/pyre"
	"github.com/reeve/reeve/internal/ansible/value"
)

func replaceModule() *module.Module {
	return define("replace", checks|writesPath, (*task).replace, editParams, []module.Param{
		{Name: "regexp", Type: module.Str, Required: true},
		{Name: "replace", Type: module.Str, Default: ""},
		{Name: "after", Type: module.Str},
		{Name: "before", Type: module.Str},
		{Name: "encoding", Type: module.Str},
	})
}

func (t *task) replace(ctx context.Context) (*value.Dict, error) {
	change := func(content string, result *value.Dict) (string, error) {
		text, err := pycodec.Decode(content, t.Args.Str("encoding"))
		if err != nil {
			return "", err
		}
		replaced, err := t.replaceText(text, result)
		if err != nil || replaced == text {
			return content, err
		}
		return pycodec.Encode(replaced, t.Args.Str("encoding"))
	}
	return t.edit(ctx, usualDialect, value.DictOf("rc", int64(0)), change)
}

func (t *task) replaceText(text string, result *value.Dict) (string, error) {
	start, end, err := t.section(text)
	if err != nil || start < 0 {
		result.Set("msg", "Pattern for before/after params did not match the given file: "+t.sectionPattern())
		return text, err
	}
	pattern, err := pyre.Compile(t.Args.Str("regexp"), pyre.Multiline)
	if err != nil {
		return "", err
	}
	replaced, count, err := pattern.Sub(text[start:end], t.Args.Str("replace"), 0)
	if err != nil {
		return "", failf("Unable to process replace due to error: %w", err)
	}
	if replaced != text[start:end] {
		result.Set("msg", fmt.Sprintf("%d replacements made", count))
	}
	return text[:start] + replaced + text[end:], nil
}

// sectionPattern reaches to the first "before" that follows an "after", and otherwise as far as it can.
func (t *task) sectionPattern() string {
	after, before, middle := t.Args.Str("after"), t.Args.Str("before"), ".*"
	if after != "" && before != "" {
		middle = ".*?"
	}
	return after + "(?P<subsection>" + middle + ")" + before
}

// section returns the part of text between after and before, or a start of -1.
func (t *task) section(text string) (start, end int, err error) {
	if t.Args.Str("after") == "" && t.Args.Str("before") == "" {
		return 0, len(text), nil
	}
	pattern, err := pyre.Compile(t.sectionPattern(), pyre.DotAll)
	if err != nil {
		return 0, 0, err
	}
	match, err := pattern.Search(text)
	if match == nil {
		return -1, 0, err
	}
	start, end = match.GroupSpan(pattern.GroupIndex("subsection"))
	return start, end, nil
}
