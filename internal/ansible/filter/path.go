package filter

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"os/user"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/reeve/reeve/internal/ansible/jinja"
	"github.com/reeve/reeve/internal/ansible/lists"
	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/py/pypath"
	"github.com/reeve/reeve/internal/ansible/value"
)

var pathFilters = []*jinja.Func{
	{Name: builtin + "basename", Run: onStr(func(p string) string { return p[strings.LastIndexByte(p, '/')+1:] })},
	{Name: builtin + "dirname", Run: onStr(func(p string) string { return directory(p, "/") })},
	{Name: builtin + "splitext", Run: onStr(splitExtension)},
	{Name: builtin + "normpath", Run: resolving(onStr(normalPath))},
	{Name: builtin + "realpath", Run: resolving(onStr(realPath))},
	{Name: builtin + "expanduser", Run: resolving(onStr(expandUser))},
	{Name: builtin + "expandvars", Run: resolving(onStr(expandVariables))},
	{Name: builtin + "fileglob", Run: fileGlob},
	{Name: builtin + "relpath", Params: "start='.'", Run: resolving(relativePath)},
	{Name: builtin + "path_join", Aliases: []string{general + "path_join"}, Run: joinPaths},
	{Name: builtin + "commonpath", Run: commonPath},
	{Name: builtin + "win_splitdrive", Run: onStr(func(p string) value.Tuple {
		return value.Tuple{drive(p), p[len(drive(p)):]}
	})},
	{Name: builtin + "win_dirname", Run: onStr(func(p string) string {
		return drive(p) + directory(p[len(drive(p)):], `\/`)
	})},
	{Name: builtin + "win_basename", Run: onStr(func(p string) string {
		return p[max(len(drive(p)), strings.LastIndexAny(p, `\/`)+1):]
	})},
}

var pathTests = []*jinja.Func{
	{Name: builtin + "abs", Aliases: builtins("is_abs"), Run: onStr(path.IsAbs)},
	{Name: builtin + "exists", Run: onStr(pypath.Exists)},
	{Name: builtin + "link_exists", Run: onOwnMode(func(fs.FileMode) bool { return true })},
	{Name: builtin + "directory", Aliases: builtins("is_dir"), Run: onStr(pypath.IsDir)},
	{Name: builtin + "file", Aliases: builtins("is_file"), Run: onStr(pypath.IsFile)},
	{Name: builtin + "link", Aliases: builtins("is_link"), Run: onOwnMode(func(m fs.FileMode) bool {
		return m&fs.ModeSymlink != 0
	})},
	{Name: builtin + "mount", Aliases: builtins("is_mount"), Run: onStr(isMount)},
	{Name: builtin + "same_file", Aliases: builtins("is_same_file"), Params: "f2", Run: sameFile},
}

// resolving checks a path before a filter whose result no longer shows that a resource's text has left the
// role's folder. A path that is wholly a field has no such folder yet, and is checked where it is used.
func resolving(filter run) run {
	return func(c *jinja.Call) (value.Value, error) {
		if text, ok := c.Input.(*value.Text); ok && !isWhollyAField(text) {
			if err := value.CheckPath(text); err != nil {
				return nil, err
			}
		}
		return filter(c)
	}
}

func isWhollyAField(text *value.Text) bool {
	fields := text.Fields()
	return len(fields) == 1 && fields[0].Form <= value.Derived && fields[0].End-fields[0].Start == len(text.S)
}

func expandVariables(p string) string {
	// The space shields a ~.
	return module.ExpandPath(" " + p)[1:]
}

func fileGlob(c *jinja.Call) (value.Value, error) {
	pattern, err := asStr(c.Input)
	if err := cmp.Or(err, value.CheckPath(c.Input)); err != nil {
		return nil, err
	}
	return value.Strings(pypath.Files(pattern)), nil
}

func directory(p, separators string) string {
	head := p[:strings.LastIndexAny(p, separators)+1]
	return cmp.Or(strings.TrimRight(head, separators), head)
}

var drivePattern = regexp.MustCompile(`^(?:[\\/]{2}[^\\/]*(?:[\\/][^\\/]*)?|.:)`)

func drive(p string) string { return drivePattern.FindString(p) }

func splitExtension(p string) value.Tuple {
	extension := path.Ext(strings.TrimLeft(p[strings.LastIndexByte(p, '/')+1:], "."))
	return value.Tuple{strings.TrimSuffix(p, extension), extension}
}

func normalPath(p string) string {
	// POSIX leaves the meaning of just two leading slashes open, so they stay.
	if strings.HasPrefix(p, "//") && !strings.HasPrefix(p, "///") {
		return "/" + path.Clean(p)
	}
	return path.Clean(p)
}

func absolute(p string) string {
	whole, err := filepath.Abs(p)
	if err != nil {
		return p
	}
	return whole
}

// realPath follows links in as much of the path as exists.
func realPath(p string) string {
	p = absolute(p)
	for dir := p; len(dir) > 1; dir = filepath.Dir(dir) {
		if resolved, err := filepath.EvalSymlinks(dir); err == nil {
			return filepath.Join(resolved, p[len(dir):])
		}
	}
	return p
}

func expandUser(p string) string {
	head, _, _ := strings.Cut(p, "/")
	if name, ok := strings.CutPrefix(head, "~"); ok && name == "" {
		return module.ExpandPath(head) + p[1:]
	} else if ok {
		if account, err := user.Lookup(name); err == nil {
			return account.HomeDir + p[len(head):]
		}
	}
	return p
}

func relativePath(c *jinja.Call) (value.Value, error) {
	p, err := asStr(c.Input)
	if err != nil || p == "" {
		return nil, cmp.Or(err, errors.New("no path specified"))
	}
	return filepath.Rel(absolute(c.Str("start")), absolute(p))
}

func pathList(v value.Value) ([]string, error) {
	items, _ := lists.Sequence(v)
	if len(items) == 0 {
		return nil, wrongType(v, "a list of paths")
	}
	paths := make([]string, len(items))
	for i, item := range items {
		var err error
		if paths[i], err = asStr(item); err != nil {
			return nil, err
		}
	}
	return paths, nil
}

func joinPaths(c *jinja.Call) (value.Value, error) {
	if _, ok := value.AsString(c.Input); ok {
		return c.Input, nil
	}
	if _, ok := lists.Sequence(c.Input); !ok {
		return nil, reworded(defined(c.Input), "|path_join expects string or sequence, got %s instead.",
			classOf(c.Input))
	}
	parts, err := pathList(c.Input)
	var joined []byte
	for _, part := range parts {
		if path.IsAbs(part) {
			joined = joined[:0]
		} else if len(joined) > 0 && joined[len(joined)-1] != '/' {
			joined = append(joined, '/')
		}
		joined = append(joined, part...)
	}
	return string(joined), err
}

func commonPath(c *jinja.Call) (value.Value, error) {
	paths, err := pathList(c.Input)
	if err != nil {
		return nil, err
	}
	var common []string
	for i, p := range paths {
		if path.IsAbs(p) != path.IsAbs(paths[0]) {
			return nil, errors.New("cannot mix absolute and relative paths")
		}
		names := slices.DeleteFunc(strings.Split(p, "/"), func(name string) bool { return name == "" || name == "." })
		shared := 0
		for shared < len(names) && (i == 0 || shared < len(common) && names[shared] == common[shared]) {
			shared++
		}
		common = names[:shared]
	}
	if path.IsAbs(paths[0]) {
		return "/" + strings.Join(common, "/"), nil
	}
	return strings.Join(common, "/"), nil
}

// onOwnMode tests a path without following a link at its end.
func onOwnMode(test func(fs.FileMode) bool) run {
	return onStr(func(p string) bool {
		info, err := os.Lstat(p)
		return err == nil && test(info.Mode())
	})
}

func isMount(p string) bool {
	var own, parent syscall.Stat_t
	if syscall.Lstat(p, &own) != nil || own.Mode&syscall.S_IFMT == syscall.S_IFLNK ||
		syscall.Lstat(p+"/..", &parent) != nil {
		return false
	}
	return own.Dev != parent.Dev || own.Ino == parent.Ino
}

func sameFile(c *jinja.Call) (value.Value, error) {
	first, err := os.Stat(c.Text())
	if err != nil {
		return nil, err
	}
	second, err := os.Stat(c.Str("f2"))
	return os.SameFile(first, second), err
}
