package builtin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/module/process"
	"github.com/reeve/reeve/internal/ansible/py/pyjson"
	"github.com/reeve/reeve/internal/ansible/py/pypath"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/ansible/vault"
)

var installParams = append([]module.Param{
	{Name: "dest", Type: module.Path, Required: true},
	{Name: "force", Type: module.Bool, Default: true},
	{Name: "follow", Type: module.Bool},
	{Name: "directory_mode"},
	{Name: "remote_src", Type: module.Bool},
	{Name: "local_follow", Type: module.Bool},
	{Name: "decrypt", Type: module.Bool, Default: true},
	{Name: "checksum", Type: module.Str},
}, writeParams...)

func copyModule() *module.Module {
	return define("copy", checks|writesDest, (*task).copy, installParams, []module.Param{
		{Name: "src", Type: module.Path}, {Name: "content"},
	})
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
	if !strings.HasSuffix(source, "/") && filepath.Base(source) != "." {
		dest = filepath.Join(dest, filepath.Base(found))
	}
	if t.Args.Bool("remote_src") {
		return t.copyRemoteTree(ctx, found, dest)
	}
	var made copied
	if err = t.copyTree(ctx, found, dest, nil, &made); err == nil && made.files == 1 {
		// A tree with one file answers as that file does.
		return extend(made.last, "changed", made.changed), nil
	}
	return value.DictOf("changed", made.changed,
		"dest", strings.TrimSuffix(t.Args.Str("dest"), "/")+"/", "src", found), err
}

// copyRemoteTree keeps the modes of the files. As in Ansible, the task's mode is for its dest alone.
func (t *task) copyRemoteTree(ctx context.Context, source, dest string) (*value.Dict, error) {
	mode, err := t.modeFrom(source)
	if err != nil {
		return nil, err
	}
	copying := *t.Call
	copying.Args.Dict = extend(t.Args.Clone(), "mode", "preserve")
	var made copied
	if err := (&task{Call: &copying}).copyTree(ctx, source, dest, nil, &made); err != nil {
		return nil, err
	}
	var set changes
	err = t.setAttributes(t.path("dest"), mode, &set)
	return t.describe(value.DictOf("changed", made.changed || set.any(), "dest", t.Args.Value("dest"), "src", source,
		"md5sum", nil, "checksum", nil), t.path("dest")), err
}

// source finds src among the role's files, or with remote_src where it is.
func (t *task) source(name string) (string, error) {
	if !t.Args.Bool("remote_src") {
		return t.Task.FindFile("files", name)
	}
	path := t.resolve(name)
	if pypath.Exists(path) {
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
	t.noteSecret(t.Args.Value("content"))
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
	// keepTimes gives each file the time of its source.
	keepTimes bool
	// last is the result of the latest file.
	last *value.Dict
}

// copyTree follows links in the source unless the task keeps them. above are the real directories that led to it.
func (t *task) copyTree(ctx context.Context, source, dest string, above []string, made *copied) error {
	const deepest = 100
	if len(above) > deepest {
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
	} else if above != nil && !t.Args.Bool("remote_src") {
		var set changes
		if err := t.setAttributes(dest, t.Args.Value("directory_mode"), &set); err != nil {
			return err
		}
		made.changed = made.changed || set.any()
	}
	above = append(above, followLinks(source))
	for _, entry := range entries {
		err := t.copyEntry(ctx, filepath.Join(source, entry.Name()), filepath.Join(dest, entry.Name()), above, made)
		if err := cmp.Or(err, context.Cause(ctx)); err != nil {
			return err
		}
	}
	return nil
}

func (t *task) copyEntry(ctx context.Context, source, dest string, above []string, made *copied) error {
	follow := !t.Args.Bool("remote_src")
	if t.Args.Has("local_follow") {
		follow = t.Args.Bool("local_follow")
	}
	target, err := os.Readlink(source)
	if err == nil && (!follow || !pypath.Exists(source) || leadsUp(source) ||
		slices.Contains(above, followLinks(source))) {
		current, _ := os.Readlink(dest)
		if current == target {
			return nil
		}
		made.changed = true
		if t.Check {
			return nil
		}
		return swapInLink(dest, target, os.Symlink)
	}
	if pypath.IsDir(source) {
		return t.copyTree(ctx, source, dest, above, made)
	}
	if t.Args.Bool("keep_newer") && modified(dest).After(modified(source)) {
		return nil
	}
	result, err := t.installFile(ctx, source, dest)
	if err == nil && made.keepTimes && !t.Check {
		err = os.Chtimes(dest, time.Time{}, modified(source))
	}
	made.changed = made.changed || result.Dig("changed") == true
	made.files, made.last = made.files+1, result
	return err
}

// modified is the zero time for a file that is not there.
func modified(path string) time.Time {
	info, err := os.Stat(path)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// leadsUp reports whether a link points at a directory that holds it.
func leadsUp(link string) bool {
	return strings.HasPrefix(followLinks(filepath.Dir(link))+"/", strings.TrimSuffix(followLinks(link), "/")+"/")
}

func (t *task) makeDestDirs(dir string) error {
	if t.Check {
		return nil
	}
	return makeDirs(dir, func(made string) error {
		return t.setAttributes(made, t.Args.Value("directory_mode"), &changes{})
	})
}

func (t *task) installFile(ctx context.Context, source, dest string) (*value.Dict, error) {
	file, err := t.openSource(source)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return t.install(ctx, file, source, dest)
}

// sourceFile is a file's content, read from the file or from memory.
type sourceFile struct {
	*io.SectionReader
	io.Closer
}

// openSource opens a file of the role's, and decrypts one of Ansible Vault's unless the task says not to.
func (t *task) openSource(path string) (sourceFile, error) {
	file, err := openRegular(path)
	if err != nil {
		return sourceFile{}, err
	}
	content, err := t.plainContent(file)
	if err != nil {
		return sourceFile{}, errors.Join(fmt.Errorf("%s: %w", path, err), file.Close())
	}
	return sourceFile{content, file}, nil
}

func (t *task) plainContent(file *os.File) (*io.SectionReader, error) {
	if !t.Args.Bool("decrypt") || t.Args.Bool("remote_src") || !vault.IsEncryptedFile(file.Name()) {
		info, err := file.Stat()
		if err != nil {
			return nil, err
		}
		if info.Size() > 0 {
			return io.NewSectionReader(file, 0, info.Size()), nil
		}
	}
	// A file of /proc has content, and a size of 0.
	text, err := readFile(file.Name())
	if err == nil && vault.IsEncrypted([]byte(text)) {
		text, err = t.Task.Decrypt(text)
		t.noteSecret(value.Secret(text))
	}
	return io.NewSectionReader(strings.NewReader(text), 0, int64(len(text))), err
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
	expected := t.Args.Str("checksum")
	if expected != "" && expected != sum {
		return nil, failf("Copied file does not match the expected checksum. Transfer failed: it has %s", sum)
	}
	result.Set("checksum", sum)
	if sum == fileDigest(dest, "sha1") && stateOf(dest) != "link" {
		var made changes
		err := t.setAttributes(dest, mode, &made)
		return t.describe(extend(result, "changed", made.any(), "path", t.shown(dest),
			"diff", made.diff(t.shown(dest))), dest), err
	}
	if t.Diff {
		before, _ := readFile(dest)
		after, _ := io.ReadAll(io.LimitReader(content, maxDiff+1))
		result.Set("diff", value.NewList(t.markSecret(contentDiff(t.shown(dest), before, string(after)))))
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
		"stdout_lines", process.Lines(refusal.Stdout),
		"stderr_lines", process.Lines(refusal.Stderr)), errors.New("failed to validate")
}

func (t *task) overwrite(
	ctx context.Context, result *value.Dict, content io.ReadSeeker, dest string, mode value.Value,
) error {
	dir := filepath.Dir(dest)
	if strings.HasSuffix(t.Args.Str("dest"), "/") {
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
	result.Set("md5sum", sum)
	if backup != "" {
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
