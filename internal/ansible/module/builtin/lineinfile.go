package builtin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/py/pyre"
	"github.com/reeve/reeve/internal/ansible/value"
)

func lineModule() *module.Module {
	return define("lineinfile", checks|writesPath, (*task).lineInFile, editParams, insertParams, []module.Param{
		{Name: "line", Aliases: []string{"value"}, Type: module.Str},
		{Name: "regexp", Aliases: []string{"regex"}, Type: module.Str},
		{Name: "search_string", Type: module.Str},
		{Name: "backrefs", Type: module.Bool},
		{Name: "firstmatch", Type: module.Bool},
	})
}

func (t *task) lineInFile(ctx context.Context) (*value.Dict, error) {
	err := t.Args.Exclusive([2]string{"insertbefore", "insertafter"}, [2]string{"regexp", "search_string"},
		[2]string{"backrefs", "search_string"})
	t.warnOfEmptyPattern()
	absent := t.Args.Str("state") == "absent"
	switch {
	case err != nil:
		return nil, err
	case absent && !t.Args.Has("line") && !t.Args.Has("regexp") && !t.Args.Has("search_string"):
		return nil, errors.New("one of line, search_string, or regexp is required with state=absent")
	case absent:
		return t.edit(ctx, lineDialect, value.DictOf("backup", ""), t.removeLines)
	case t.Args.Bool("backrefs") && !t.Args.Has("regexp"):
		return nil, errors.New("regexp is required with backrefs=true")
	case !t.Args.Has("line"):
		return nil, errors.New("line is required with state=present")
	}
	return t.edit(ctx, lineDialect, value.DictOf("backup", ""), t.putLine)
}

// warnOfEmptyPattern uses Ansible's words.
func (t *task) warnOfEmptyPattern() {
	const warning = "The %s is an empty string, which will match every line in the file. This may have unintended " +
		"consequences, such as replacing the last line in the file rather than appending."
	if t.Args.Has("search_string") && t.Args.Str("search_string") == "" {
		t.warn(fmt.Sprintf(warning, "search string"))
	}
	if t.Args.Has("regexp") && t.Args.Str("regexp") == "" {
		t.warn(fmt.Sprintf(warning, "regular expression") +
			" If this is desired, use '^' to match every line in the file and avoid this warning.")
	}
}

// sought returns the test of regexp or search_string, or else [task.isLine].
func (t *task) sought() (lineTest, error) {
	switch {
	case t.Args.Has("regexp"):
		return matching(t.Args.Str("regexp"))
	case t.Args.Has("search_string"):
		return func(line string) (bool, error) { return strings.Contains(line, t.Args.Str("search_string")), nil }, nil
	}
	return t.isLine, nil
}

func (t *task) isLine(line string) (bool, error) {
	return strings.TrimRight(line, "\r\n") == t.Args.Str("line"), nil
}

func (t *task) removeLines(content string, result *value.Dict) (string, error) {
	test, err := t.sought()
	if err != nil {
		return "", err
	}
	var kept strings.Builder
	var found int64
	for line := range strings.Lines(content) {
		if goes, err := test(line); err != nil {
			return "", err
		} else if goes {
			found++
		} else {
			kept.WriteString(line)
		}
	}
	result.Set("found", found)
	if found > 0 {
		result.Set("msg", fmt.Sprintf("%d line(s) removed", found))
	}
	return kept.String(), nil
}

func (t *task) putLine(content string, result *value.Dict) (string, error) {
	lines := slices.Collect(strings.Lines(content))
	at, line, err := t.lineToReplace(lines)
	switch {
	case err != nil || at < 0 && t.Args.Bool("backrefs") || at >= 0 && lines[at] == ended(line):
		return content, err
	case at >= 0:
		lines[at] = ended(line)
		result.Set("msg", "line replaced")
		return strings.Join(lines, ""), nil
	}
	at, err = t.insertionPoint(lines)
	result.Set("msg", "line added")
	return spliced(lines, at, line+"\n"), err
}

// lineToReplace returns the line that is sought or else the wanted line itself, and its new text.
func (t *task) lineToReplace(lines []string) (at int, line string, err error) {
	line = t.Args.Str("line")
	test, err := t.sought()
	if err != nil {
		return 0, "", err
	}
	if at, err = findLine(lines, test, t.Args.Bool("firstmatch")); err == nil && at < 0 {
		at, err = findLine(lines, t.isLine, false)
		return at, line, err
	}
	if err != nil || !t.Args.Bool("backrefs") {
		return at, line, err
	}
	match, err := firstMatch(t.Args.Str("regexp"), 0, lines[at])
	if err == nil {
		line, err = match.Expand(line)
	}
	return at, line, err
}

// firstMatch returns a pattern's first match, or nil.
func firstMatch(pattern string, flags pyre.Flags, text string) (*pyre.Match, error) {
	compiled, err := pyre.Compile(pattern, flags)
	if err != nil {
		return nil, err
	}
	return compiled.Search(text)
}
