package builtin

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/module/archive"
	"github.com/reeve/reeve/internal/ansible/py/pypath"
	"github.com/reeve/reeve/internal/ansible/value"
)

func unarchiveModule() *module.Module {
	return define("unarchive", checks|writesDest, (*task).unarchive, attributeParams, []module.Param{
		{Name: "src", Type: module.Path, Required: true},
		{Name: "dest", Type: module.Path, Required: true},
		{Name: "remote_src", Type: module.Bool},
		{Name: "creates", Type: module.Path},
		{Name: "list_files", Type: module.Bool},
		{Name: "include", Type: module.List},
		{Name: "exclude", Type: module.List},
		{Name: "extra_opts", Type: module.List},
		{Name: "copy", Type: module.Bool},
		{Name: "decrypt", Type: module.Bool, Default: true},
		{Name: "keep_newer", Type: module.Bool},
		// These two serve a download and an outside program, and here there is neither.
		{Name: "validate_certs", Type: module.Bool},
		{Name: "io_buffer_size", Type: module.Int},
	})
}

// unarchive unpacks to a scratch directory and copies from there, so that a
// broken archive leaves dest alone and an unchanged file is not rewritten.
func (t *task) unarchive(ctx context.Context) (*value.Dict, error) {
	if err := t.checkUnarchive(); err != nil {
		return nil, err
	}
	creates := t.path("creates")
	if creates != "" && pypath.Exists(creates) {
		return value.DictOf("skipped", true, "msg", fmt.Sprintf("skipped, since %s exists", t.shown(creates))), nil
	}
	dest := t.path("dest")
	if !pypath.IsDir(dest) {
		return nil, fmt.Errorf("dest '%s' must be an existing dir", t.shown(dest))
	}
	if !filepath.IsAbs(t.Args.Str("dest")) {
		t.warn(fmt.Sprintf("Relative destination path '%s' was resolved to absolute path '%s'.", t.shown(dest), dest))
	}
	scratch, err := os.MkdirTemp("", "ansible-unarchive")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	names, err := t.unpack(ctx, scratch)
	if err != nil {
		return nil, err
	}
	copying := *t.Call
	copying.Args.Dict = extend(t.Args.Clone(), "force", true, "local_follow", false, "decrypt", false,
		"remote_src", false, "mode", cmp.Or(t.Args.Value("mode"), "preserve"),
		"directory_mode", t.Args.Value("mode"))
	made := copied{keepTimes: true}
	err = (&task{Call: &copying}).copyTree(ctx, scratch, dest, nil, &made)
	result := value.DictOf("changed", made.changed, "src", t.Args.Value("src"), "dest", t.shown(dest))
	if t.Args.Bool("list_files") {
		result.Set("files", value.Strings(names))
	}
	return t.describe(result, dest), err
}

// checkUnarchive refuses what Ansible does, and turns the old argument copy into remote_src.
func (t *task) checkUnarchive() error {
	if err := t.Args.Exclusive([2]string{"include", "exclude"}, [2]string{"copy", "remote_src"}); err != nil {
		return err
	}
	if t.Args.Has("copy") {
		t.Args.Set("remote_src", !t.Args.Bool("copy"))
	}
	if !t.Args.Has("mode") {
		return nil
	}
	_, err := parseMode(t.Args.Value("mode"), 0, false)
	return err
}

// unpack returns the names of the entries that it took.
func (t *task) unpack(ctx context.Context, dir string) (names []string, err error) {
	strip, err := t.strippedComponents()
	if err != nil {
		return nil, err
	}
	if strings.Contains(t.Args.Str("src"), "://") {
		return nil, failf("A URL as src is not supported: download it with get_url first")
	}
	source, err := t.source(t.Args.Str("src"))
	if err != nil {
		return nil, err
	}
	file, err := t.openSource(source)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	err = archive.Unpack(ctx, file, file.Size(), dir, func(name string) string {
		include := t.Args.List("include")
		if covered(name, t.Args.List("exclude")) || len(include) > 0 && !covered(name, include) {
			return ""
		}
		steps := strings.Split(strings.TrimLeft(name, "/"), "/")
		name = strings.Join(steps[min(strip, len(steps)):], "/")
		if name != "" {
			names = append(names, name)
		}
		return name
	})
	return names, err
}

func (t *task) strippedComponents() (count int, err error) {
	for _, option := range t.Args.List("extra_opts") {
		number, known := strings.CutPrefix(value.Str(option), "--strip-components=")
		if count, err = strconv.Atoi(number); !known || err != nil || count < 0 {
			return 0, fmt.Errorf("extra_opts: %s is not supported, only --strip-components=N", value.Str(option))
		}
	}
	return count, nil
}

// covered reports whether a pattern matches an entry or a directory above it, by its path or its last part.
func covered(name string, patterns []value.Value) bool {
	for name = path.Clean(name); name != "." && name != "/"; name = path.Dir(name) {
		if slices.ContainsFunc(patterns, func(given value.Value) bool {
			pattern := pypath.Pattern(path.Clean(value.Str(given)))
			whole, _ := path.Match(pattern, name)
			last, _ := path.Match(pattern, path.Base(name))
			return whole || last
		}) {
			return true
		}
	}
	return false
}
