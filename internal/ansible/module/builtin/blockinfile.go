package builtin

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/py/pypath"
	"github.com/reeve/reeve/internal/ansible/value"
)

func blockModule() *module.Module {
	return define("blockinfile", checks|writesPath, (*task).blockInFile, editParams, insertParams, []module.Param{
		{Name: "block", Aliases: []string{"content"}, Type: module.Str, Default: ""},
		{Name: "marker", Type: module.Str, Default: "# {mark} ANSIBLE MANAGED BLOCK"},
		{Name: "marker_begin", Type: module.Str, Default: "BEGIN"},
		{Name: "marker_end", Type: module.Str, Default: "END"},
		{Name: "append_newline", Type: module.Bool},
		{Name: "prepend_newline", Type: module.Bool},
	})
}

func (t *task) blockInFile(ctx context.Context) (*value.Dict, error) {
	if err := t.Args.Exclusive([2]string{"insertbefore", "insertafter"}); err != nil {
		return nil, err
	}
	if t.Args.Str("state") == "absent" && t.Args.Bool("create") && !pypath.Exists(t.path("path")) {
		return value.DictOf("changed", false, "msg", "File "+t.Args.Str("path")+" not present"), nil
	}
	return t.edit(ctx, usualDialect, &value.Dict{}, t.putBlock)
}

func (t *task) marker(name string) string {
	return strings.ReplaceAll(t.Args.Str("marker"), "{mark}", t.Args.Str(name)) + "\n"
}

func (t *task) putBlock(content string, result *value.Dict) (edited string, err error) {
	begin, end := t.marker("marker_begin"), t.marker("marker_end")
	lines := slices.Collect(strings.Lines(content))
	first, _ := findLine(lines, func(line string) (bool, error) { return line == begin, nil }, false)
	last, _ := findLine(lines, func(line string) (bool, error) { return line == end, nil }, false)
	at := min(first, last)
	if at >= 0 {
		lines = slices.Delete(lines, at, max(first, last)+1)
	} else if at, err = t.blockPoint(lines); err != nil {
		return "", err
	}
	edited, msg := strings.Join(lines, ""), "Block removed"
	block := t.Args.Str("block")
	if block != "" && t.Args.Str("state") != "absent" {
		block = begin + ended(block) + end
		if t.Args.Bool("prepend_newline") && at > 0 && lines[at-1] != "\n" {
			block = "\n" + block
		}
		if t.Args.Bool("append_newline") && at < len(lines) && lines[at] != "\n" {
			block += "\n"
		}
		edited, msg = spliced(lines, at, block), "Block inserted"
	}
	if !pypath.Exists(t.path("path")) {
		result.Set("msg", "File created")
	} else if edited != content {
		result.Set("msg", msg)
	}
	return edited, nil
}

var multilineFlag = regexp.MustCompile(`^\(\?[a-z]*m[a-z]*\)`)

// blockPoint is [task.insertionPoint], except that a pattern which begins with (?m) may span lines.
func (t *task) blockPoint(lines []string) (int, error) {
	pattern := cmp.Or(t.Args.Str("insertbefore"), t.Args.Str("insertafter"))
	if !multilineFlag.MatchString(pattern) {
		return t.insertionPoint(lines)
	}
	content := strings.Join(lines, "")
	match, err := firstMatch(pattern, 0, content)
	if match == nil {
		return len(lines), err
	}
	start, end := match.GroupSpan(0)
	if t.Args.Has("insertbefore") {
		return strings.Count(content[:start], "\n"), nil
	}
	return min(strings.Count(content[:end], "\n")+1, len(lines)), nil
}
