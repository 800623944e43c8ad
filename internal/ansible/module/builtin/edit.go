package builtin

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/py/pypath"
	"github.com/reeve/reeve/internal/ansible/py/pyre"
	"github.com/reeve/reeve/internal/ansible/value"
)

var (
	editParams = append([]module.Param{
		{Name: "path", Aliases: []string{"dest", "destfile", "name"}, Type: module.Path, Required: true},
	}, writeParams...)
	insertParams = []module.Param{
		{Name: "state", Type: module.Str, Default: "present", Choices: []string{"absent", "present"}},
		{Name: "insertafter", Type: module.Str},
		{Name: "insertbefore", Type: module.Str},
		{Name: "create", Type: module.Bool},
	}
)

// editor returns a file's new content. It puts a msg, and whatever else it has to tell, in result.
type editor func(content string, result *value.Dict) (string, error)

// dialect is how the editing modules' results differ.
type dialect struct {
	// path is what a missing file is called, and backup the key of a backup's name.
	path, backup string
}

var (
	usualDialect = dialect{path: "Path", backup: "backup_file"}
	lineDialect  = dialect{path: "Destination", backup: "backup"}
)

// edit rewrites the file at path if the editor changes it, and sets its attributes.
func (t *task) edit(ctx context.Context, words dialect, result *value.Dict, change editor) (*value.Dict, error) {
	path := followLinks(t.path("path"))
	present := pypath.Exists(path)
	switch {
	case pypath.IsDir(path):
		return value.DictOf("rc", int64(256)), failf("Path %s is a directory !", t.Args.Str("path"))
	case !present && words == lineDialect && t.Args.Str("state") == "absent":
		return value.DictOf("changed", false, "msg", "file not present"), nil
	case !present && !t.Args.Bool("create"):
		return value.DictOf("rc", int64(257)), failf("%s %s does not exist !", words.path, t.Args.Str("path"))
	}
	before, err := readFile(path)
	if err != nil && present {
		return nil, err
	}
	result.Set("msg", "")
	after, err := change(before, result)
	if err != nil {
		return nil, err
	}
	// lineinfile makes a file only if it has a line for it.
	changed := after != before || !present && words != lineDialect
	result.Set("changed", changed)
	if t.Diff && after != before {
		result.Set("diff", contentDiff(t.Args.Str("path"), before, after))
	}
	// A rewrite sets the attributes itself, and only if the content passes validation.
	if err := t.editAttributes(path, result, t.Check || changed); err != nil || t.Check || !changed {
		return result, err
	}
	if err := os.MkdirAll(filepath.Dir(path), fs.ModePerm); err != nil {
		return nil, err
	}
	backup, err := t.replaceFile(ctx, path, strings.NewReader(after), t.Args.Value("mode"))
	if err != nil {
		return nil, err
	}
	if backup != "" {
		result.Set(words.backup, backup)
	}
	return result, nil
}

// editAttributes tells in result of attributes that differ, and sets them unless it only pretends.
func (t *task) editAttributes(path string, result *value.Dict, pretend bool) error {
	if !pypath.Exists(path) {
		return nil
	}
	var made changes
	setter := &task{Call: &module.Call{Args: t.Args, Check: pretend}}
	if err := setter.setAttributes(path, t.Args.Value("mode"), &made); err != nil || !made.any() {
		return err
	}
	msg := "ownership, perms or SE linux context changed"
	if result.Dig("changed") == true {
		msg = value.Str(result.Dig("msg")) + " and " + msg
	}
	extend(result, "changed", true, "msg", msg)
	return nil
}

// lineTest tells whether a line, with its end, is the one sought.
type lineTest func(line string) (bool, error)

// matching finds a pattern anywhere in a line.
func matching(pattern string) (lineTest, error) {
	compiled, err := pyre.Compile(pattern, 0)
	if err != nil {
		return nil, err
	}
	return compiled.Matches, nil
}

// findLine returns the index of the last line that passes, or of the first, or -1.
func findLine(lines []string, test lineTest, first bool) (int, error) {
	for n := range lines {
		if !first {
			n = len(lines) - 1 - n
		}
		if ok, err := test(lines[n]); ok || err != nil {
			return n, err
		}
	}
	return -1, nil
}

// insertionPoint returns the index that insertafter or insertbefore gives to new lines.
func (t *task) insertionPoint(lines []string) (int, error) {
	pattern, offset := t.Args.Str("insertafter"), 1
	if t.Args.Has("insertbefore") {
		pattern, offset = t.Args.Str("insertbefore"), 0
	}
	switch pattern {
	case "BOF":
		return 0, nil
	case "", "EOF":
		return len(lines), nil
	}
	test, err := matching(pattern)
	if err != nil {
		return 0, err
	}
	at, err := findLine(lines, test, t.Args.Bool("firstmatch"))
	if at < 0 {
		return len(lines), err
	}
	return at + offset, err
}

// spliced joins lines with text put in at an index, ending the line before it if need be.
func spliced(lines []string, at int, text string) string {
	head := strings.Join(lines[:at], "")
	if head != "" {
		head = ended(head)
	}
	return head + text + strings.Join(lines[at:], "")
}

func ended(line string) string { return strings.TrimSuffix(line, "\n") + "\n" }
