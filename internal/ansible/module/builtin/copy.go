package builtin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/module/process"
	"github.com/reeve/reeve/internal/ansible/pypath"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/ansible/value/pyjson"
)

var installParams = append([]module.Param{
	{Name: "dest", Type: module.Path, Required: true},
	{Name: "force", Type: module.Bool, Default: true},
	{Name: "follow", Type: module.Bool},
	{Name: "directory_mode"},
	{Name: "remote_src", Type: module.Bool},
	{Name: "local_follow", Type: module.Bool},
	{Name: "decrypt", Type: module.Bool},
	{Name: "checksum", Type: module.Str},
}, writeParams...)

func copyModule() *module.Module {
	return define("copy", checks|writesDest, (*task).copy, installParams, []module.Param{{Name: "src", Type: module.Path}, {Name: "content"}})
}

func (t *task) copy(ctx context.Context) (*value.Dict, error) {
	source, dest := t.Args.Str("src"), t.path("dest")
	switch {
	case source == "" && !t.Args.Has("content"):
		return nil, errors.New("src (or content) is required")
	case source != "" && t.Args.Has("content"):
		return nil, errors.New("src and content are mutually exclusive")
	case source == "":
		return t.copyContent(ctx, dest)
	}
	found, err := t.source(source)
	if err != nil {
		return nil, err
	}
	if !pypath.IsDir(found) {
		return t.installFile(ctx, found, intoDir(dest, found))
	}
	if !strings.HasSuffix(source, "/") {
		dest = filepath.Join(dest, filepath.Base(found))
	}
	var made copied
	if err = t.copyTree(ctx, found, dest, 0, &made); err == nil && made.files == 1 && !t.Args.Bool("remote_src") {
		// A tree with one file answers as that file does.
		return extend(made.last, "changed", made.changed), nil
	}
	return value.DictOf("changed", made.changed, "dest", strings.TrimSuffix(t.Args.Str("dest"), "/")+"/", "src", found), err
}

// source finds src among the role's files, or with remote_src where it is.
func (t *task) source(name string) (string, error) {
	if !t.Args.Bool("remote_src") {
		return t.Task.FindFile("files", name)
	}
	if path := t.resolve(name); pypath.Exists(path) {
		return path, nil
	}
	return "", failf("Source %s not found", name)
}

// intoDir returns where a source goes when dest is, or is written as, a directory.
func intoDir(dest, source string) string {
	if strings.HasSuffix(dest, "/") || pypath.IsDir(dest) {
		return strings.TrimSuffix(dest, "/") + "/" + filepath.Base(source)
	}
	return dest
}

func (t *task) copyContent(ctx context.Context, dest string) (*value.Dict, error) {
	if strings.HasSuffix(dest, "/") || pypath.IsDir(dest) {
		return nil, errors.New("can not use content with a dir as dest")
	}
	var content string
	switch given := t.Args.Value("content").(type) {
	case *value.Dict, *value.List, value.Tuple:
		var err error
		if content, err = pyjson.Dumps(given, pyjson.Options{}); err != nil {
			return nil, err
		}
	case value.Bytes:
		content = string(given)
	default:
		content = value.Str(given)
	}
	return t.install(ctx, strings.NewReader(content), "", dest)
}

// copied is what the copy of a tree has done so far.
type copied struct {
	changed bool
	files   int
	// last is the result of the latest file.
	last *value.Dict
}

// copyTree follows links in the source unless the task keeps them, so it bounds its depth.
func (t *task) copyTree(ctx context.Context, source, dest string, depth int, made *copied) error {
	const deepest = 100
	if depth > deepest {
		return fmt.Errorf("%s is more than %d directories deep: is dest inside src?", source, deepest)
	}
	entries, err := os.ReadDir(source)
	if err != nil {
		return err
	}
	if !pypath.IsDir(dest) {
		made.changed = true
		if err := t.makeDestDirs(dest); err != nil {
			return err
		}
	}
	for i := 0; err == nil && i < len(entries); i++ {
		if err = context.Cause(ctx); err == nil {
			err = t.copyEntry(ctx, filepath.Join(source, entries[i].Name()), filepath.Join(dest, entries[i].Name()), depth, made)
		}
	}
	return err
}

func (t *task) copyEntry(ctx context.Context, source, dest string, depth int, made *copied) error {
	follow := !t.Args.Bool("remote_src")
	if t.Args.Has("local_follow") {
		follow = t.Args.Bool("local_follow")
	}
	if target, err := os.Readlink(source); err == nil && (!follow || !pypath.Exists(source) || leadsUp(source)) {
		if current, _ := os.Readlink(dest); current == target {
			return nil
		}
		if made.changed = true; t.Check {
			return nil
		}
		return swapInLink(dest, target, os.Symlink)
	}
	if pypath.IsDir(source) {
		return t.copyTree(ctx, source, dest, depth+1, made)
	}
	result, err := t.installFile(ctx, source, dest)
	made.changed = made.changed || result.Dig("changed") == true
	made.files, made.last = made.files+1, result
	return err
}

// leadsUp reports whether a link points at a directory that holds it.
func leadsUp(link string) bool {
	return strings.HasPrefix(followLinks(filepath.Dir(link))+"/", strings.TrimSuffix(followLinks(link), "/")+"/")
}

func (t *task) makeDestDirs(dir string) error {
	if t.Check {
		return nil
	}
	return makeDirs(dir, func(made string) error { return t.setAttributes(made, t.Args.Value("directory_mode"), &changes{}) })
}

func (t *task) installFile(ctx context.Context, source, dest string) (*value.Dict, error) {
	file, err := openRegular(source)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return t.install(ctx, file, source, dest)
}

// install makes dest hold content, with the task's attributes. source is where the content is from, if a file.
func (t *task) install(ctx context.Context, content io.ReadSeeker, source, dest string) (*value.Dict, error) {
	if t.Args.Bool("follow") && stateOf(dest) == "link" {
		dest = followLinks(dest)
	}
	result := value.DictOf("changed", false, "dest", t.shown(dest))
	if !t.Args.Bool("force") && pypath.Exists(dest) {
		return extend(result, "src", source), nil
	}
	mode, err := t.modeFrom(source)
	if err != nil {
		return nil, err
	}
	sum, err := digest(content, "sha1")
	if err != nil {
		return nil, err
	}
	if expected := t.Args.Str("checksum"); expected != "" && expected != sum {
		return nil, failf("Copied file does not match the expected checksum. Transfer failed: it has %s", sum)
	}
	result.Set("checksum", sum)
	if sum == fileDigest(dest, "sha1") && stateOf(dest) != "link" {
		var made changes
		err := t.setAttributes(dest, mode, &made)
		return t.describe(extend(result, "changed", made.any(), "path", t.shown(dest), "diff", made.diff(t.shown(dest))), dest), err
	}
	if t.Diff {
		before, _ := readFile(dest)
		after, _ := io.ReadAll(io.LimitReader(content, maxDiff+1))
		result.Set("diff", value.NewList(contentDiff(t.shown(dest), before, string(after))))
	} else if !t.Args.Bool("remote_src") {
		result.Set("diff", value.NewList())
	}
	if !t.Check {
		if err := t.overwrite(ctx, result, content, dest, mode); err != nil {
			return notInstalled(result, err)
		}
		if !strings.Contains(t.Args.Str("dest"), "/") {
			result.Set("dest", "./"+t.shown(dest))
		}
		t.describe(extend(result, "src", source), dest)
	}
	return extend(result, "changed", true), nil
}

// notInstalled completes the result of a failed write. Unlike the editing modules,
// these give a validate command's output as fields.
func notInstalled(result *value.Dict, err error) (*value.Dict, error) {
	result.Delete("dest")
	refusal, ok := errors.AsType[invalidError](err)
	if !ok {
		return result, err
	}
	return extend(result, "exit_status", int64(refusal.Code), "stdout", refusal.Stdout, "stderr", refusal.Stderr,
		"stdout_lines", process.Lines(refusal.Stdout), "stderr_lines", process.Lines(refusal.Stderr)), errors.New("failed to validate")
}

func (t *task) overwrite(ctx context.Context, result *value.Dict, content io.ReadSeeker, dest string, mode value.Value) error {
	if dir := filepath.Dir(dest); strings.HasSuffix(t.Args.Str("dest"), "/") {
		if err := t.makeDestDirs(dir); err != nil {
			return err
		}
	} else if !pypath.IsDir(dir) {
		return failf("Destination directory %s does not exist", t.shown(dir))
	}
	sum, err := digest(content, "md5")
	if err != nil {
		return err
	}
	backup, err := t.replaceFile(ctx, dest, content, mode)
	if result.Set("md5sum", sum); backup != "" {
		result.Set("backup_file", backup)
	}
	return err
}

// modeFrom returns the mode argument, with "preserve" made the source's own.
func (t *task) modeFrom(source string) (value.Value, error) {
	if t.Args.Str("mode") != "preserve" {
		return t.Args.Value("mode"), nil
	}
	if source == "" {
		return int64(0o600), nil
	}
	node, err := inspect(source, true)
	if err != nil {
		return nil, err
	}
	return int64(node.permissions()), nil
}
