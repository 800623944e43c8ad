package builtin

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/py/pypath"
	"github.com/reeve/reeve/internal/ansible/py/pyre"
	"github.com/reeve/reeve/internal/ansible/value"
)

func assembleModule() *module.Module {
	return define("assemble", checks|writesDest, (*task).assemble, writeParams, []module.Param{
		{Name: "src", Type: module.Path, Required: true},
		{Name: "dest", Type: module.Path, Required: true},
		{Name: "remote_src", Type: module.Bool, Default: true},
		{Name: "delimiter", Type: module.Str},
		{Name: "regexp", Type: module.Str},
		{Name: "ignore_hidden", Type: module.Bool},
		{Name: "decrypt", Type: module.Bool, Default: true},
		{Name: "follow", Type: module.Bool},
	})
}

func (t *task) assemble(ctx context.Context) (*value.Dict, error) {
	dir, err := t.source(t.Args.Str("src"))
	if err != nil {
		return nil, err
	}
	if !pypath.IsDir(dir) {
		return nil, module.Failf("Source (%s) is not a directory", t.shown(dir))
	}
	fragments, err := t.fragments(dir)
	if err != nil {
		return nil, err
	}
	content, err := t.joinFragments(fragments)
	if err != nil {
		return nil, err
	}
	// The rest is what copy does, which has an argument for whether to replace a file.
	t.Args.Set("force", true)
	result, err := t.install(ctx, strings.NewReader(content), "", t.path("dest"))
	if err != nil {
		return result, err
	}
	return extend(result, "src", t.Args.Value("src"), "msg", "OK"), nil
}

// fragments returns the files of a directory that the task selects, in the order of their names.
func (t *task) fragments(dir string) (paths []string, err error) {
	pattern, err := pyre.Compile(t.Args.Str("regexp"), 0)
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		selected, err := pattern.Matches(entry.Name())
		if err != nil {
			return nil, err
		}
		path := filepath.Join(dir, entry.Name())
		hidden := t.Args.Bool("ignore_hidden") && strings.HasPrefix(entry.Name(), ".")
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && selected && !hidden {
			paths = append(paths, path)
		}
	}
	return paths, nil
}

// joinFragments starts each fragment on a line of its own, after the delimiter.
func (t *task) joinFragments(paths []string) (string, error) {
	delimiter, err := value.Unescape(t.Args.Str("delimiter"))
	if err != nil {
		return "", fmt.Errorf("delimiter: %w", err)
	}
	var joined strings.Builder
	separator := ""
	for _, path := range paths {
		fragment, err := t.readFragment(path)
		if err != nil {
			return "", err
		}
		joined.WriteString(separator)
		joined.WriteString(fragment)
		if err := value.CheckText(joined.Len()); err != nil {
			return "", err
		}
		separator = ""
		if !strings.HasSuffix(fragment, "\n") {
			separator = "\n"
		}
		if delimiter != "" {
			separator += strings.TrimSuffix(delimiter, "\n") + "\n"
		}
	}
	return joined.String(), nil
}

func (t *task) readFragment(path string) (string, error) {
	file, err := t.openSource(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, value.MaxText+1))
	return string(data), err
}
