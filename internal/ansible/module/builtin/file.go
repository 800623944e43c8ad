package builtin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/py/pypath"
	"github.com/reeve/reeve/internal/ansible/py/pytime"
	"github.com/reeve/reeve/internal/ansible/value"
)

func fileModule() *module.Module {
	const stamp = "%Y%m%d%H%M.%S"
	return define("file", checks|writesPath, (*task).file, attributeParams, []module.Param{
		{Name: "path", Aliases: []string{"dest", "name"}, Type: module.Path, Required: true},
		{Name: "state", Type: module.Str, Choices: []string{"absent", "directory", "file", "hard", "link", "touch"}},
		{Name: "src", Type: module.Path},
		{Name: "recurse", Type: module.Bool},
		{Name: "force", Type: module.Bool},
		{Name: "follow", Type: module.Bool, Default: true},
		{Name: "modification_time", Type: module.Str},
		{Name: "modification_time_format", Type: module.Str, Default: stamp},
		{Name: "access_time", Type: module.Str},
		{Name: "access_time_format", Type: module.Str, Default: stamp},
	})
}

func (t *task) file(ctx context.Context) (*value.Dict, error) {
	path, state := t.path("path"), t.Args.Str("state")
	if state == "" {
		state = stateOf(path)
		if state == "absent" && t.Args.Bool("recurse") {
			state = "directory"
		} else if state == "absent" {
			state = "file"
		}
	}
	linking := state == "link" || state == "hard"
	switch {
	case path == "" && state != "absent":
		return nil, errors.New("path is empty")
	case t.Args.Bool("recurse") && state != "directory":
		return nil, errors.New("recurse option requires state to be 'directory'")
	case t.Args.Str("src") != "" && !linking:
		return nil, errors.New("src option requires state to be 'link' or 'hard'")
	case state == "hard" && pypath.IsDir(path) && t.Args.Has("src"):
		path += "/" + filepath.Base(t.Args.Str("src"))
	}
	target := path
	if t.Args.Bool("follow") && !linking && state != "absent" && stateOf(path) == "link" {
		target = followLinks(path)
	}

	var made changes
	var err error
	result := value.DictOf("path", t.shown(target))
	switch state {
	case "absent":
		result.Set("state", "absent")
		err = t.remove(path, &made)
	case "directory":
		err = t.directory(ctx, target, &made)
	case "file":
		found := stateOf(target)
		if found != "file" && found != "hard" {
			return extend(result, "state", found), fmt.Errorf("file (%s) is %s, cannot continue",
				t.shown(target), found)
		}
		err = t.settle(target, "preserve", &made)
	case "touch":
		result = value.DictOf("dest", t.shown(path))
		err = t.touch(target, &made)
	default:
		result = value.DictOf("dest", t.shown(path), "src", t.Args.Value("src"))
		err = t.link(path, state, &made)
	}
	if err != nil {
		// A failure names the path alike in every state.
		if dest, ok := result.Delete("dest"); ok {
			result.Set("path", dest)
		}
		return t.describe(result, target), err
	}
	result.Set("changed", made.any())
	if made.any() || state != "absent" {
		result.Set("diff", made.diff(t.shown(target)))
	}
	return t.describe(result, target), nil
}

func (t *task) remove(path string, made *changes) error {
	state := stateOf(path)
	if state == "absent" {
		return nil
	}
	made.note("state", state, "absent")
	if state == "directory" && (t.Diff || !t.Unread) {
		made.before.Set("path_content", t.contentOf(path))
	}
	if t.Check {
		return nil
	}
	return os.RemoveAll(path)
}

// contentOf lists what a directory holds, at any depth.
func (t *task) contentOf(root string) *value.Dict {
	var directories, files []string
	// What cannot be read is left out.
	_ = filepath.WalkDir(root, func(path string, _ fs.DirEntry, _ error) error {
		if !pypath.IsDir(path) {
			files = append(files, t.shown(path))
		} else if path != root {
			directories = append(directories, t.shown(path))
		}
		return nil
	})
	return value.DictOf("directories", value.Strings(directories), "files", value.Strings(files))
}

func (t *task) touch(path string, made *changes) error {
	if stateOf(path) == "absent" {
		made.note("state", "absent", "touch")
		if t.Check {
			return nil
		}
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o666)
		if err != nil {
			return failf("Error, could not touch target: %w", err)
		}
		if err := file.Close(); err != nil {
			return err
		}
	}
	return t.settle(path, "now", made)
}

func (t *task) directory(ctx context.Context, path string, made *changes) error {
	state := stateOf(path)
	switch {
	case state == "absent":
		made.note("state", "absent", "directory")
		if t.Check {
			return nil
		}
		return makeDirs(path, func(dir string) error { return t.settle(dir, "preserve", made) })
	case state != "directory":
		return fmt.Errorf("%s already exists as a %s", t.shown(path), state)
	case t.Args.Bool("recurse"):
		return t.settleTree(ctx, path, map[string]bool{}, made)
	}
	return t.settle(path, "preserve", made)
}

// makeDirs creates a directory and its missing parents, and hands each new one to created.
func makeDirs(path string, created func(dir string) error) error {
	path = filepath.Clean(path)
	if pypath.IsDir(path) {
		return nil
	}
	parent := filepath.Dir(path)
	if parent != path {
		if err := makeDirs(parent, created); err != nil {
			return err
		}
	}
	// Another run may make it at the same time.
	if err := os.Mkdir(path, fs.ModePerm); err != nil && !pypath.IsDir(path) {
		return failf("There was an issue creating %s as requested: %w", path, errors.Unwrap(err))
	}
	return created(path)
}

// settleTree visits each directory once, however links lead to it.
func (t *task) settleTree(ctx context.Context, root string, seen map[string]bool, made *changes) error {
	return filepath.WalkDir(followLinks(root), func(path string, entry fs.DirEntry, err error) error {
		if err := cmp.Or(err, context.Cause(ctx)); err != nil {
			return err
		}
		if entry.IsDir() {
			if seen[path] {
				return filepath.SkipDir
			}
			seen[path] = true
		}
		if entry.Type() == fs.ModeSymlink && t.Args.Bool("follow") && pypath.Exists(path) {
			if err := t.settleTree(ctx, path, seen, made); err != nil {
				return err
			}
		}
		return t.settle(path, "preserve", made)
	})
}

// settle sets a file's attributes and times. usual stands in for a time that the task does not give.
func (t *task) settle(path, usual string, made *changes) error {
	if err := t.setAttributes(path, t.Args.Value("mode"), made); err != nil {
		return err
	}
	modified, err := t.timeArgument("modification_time", usual)
	if err != nil {
		return err
	}
	accessed, err := t.timeArgument("access_time", usual)
	if err != nil || modified.IsZero() && accessed.IsZero() {
		return err
	}
	node, err := inspect(path, true)
	if err != nil {
		return err
	}
	old := time.Unix(node.Mtim.Unix())
	if !modified.IsZero() && !modified.Equal(old) {
		made.note("mtime", epoch(old), epoch(modified))
	}
	old = time.Unix(node.Atim.Unix())
	if !accessed.IsZero() && !accessed.Equal(old) {
		made.note("atime", epoch(old), epoch(accessed))
	}
	if t.Check {
		return nil
	}
	return os.Chtimes(path, accessed, modified)
}

// timeArgument returns the zero time for "preserve".
func (t *task) timeArgument(name, usual string) (time.Time, error) {
	given := cmp.Or(t.Args.Str(name), usual)
	switch given {
	case "preserve":
		return time.Time{}, nil
	case "now":
		return time.Now(), nil
	default:
		parsed, err := pytime.Parse(given, t.Args.Str(name+"_format"))
		if err != nil {
			return time.Time{}, fmt.Errorf("%s: %w", name, err)
		}
		wall := parsed.Time
		return time.Date(wall.Year(), wall.Month(), wall.Day(), wall.Hour(), wall.Minute(),
			wall.Second(), 0, time.Local), nil
	}
}

func epoch(t time.Time) float64 { return float64(t.Unix()) + float64(t.Nanosecond())/1e9 }
