package builtin

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/py/pycodec"
	"github.com/reeve/reeve/internal/ansible/py/pypath"
	"github.com/reeve/reeve/internal/ansible/py/pyre"
	"github.com/reeve/reeve/internal/ansible/value"
)

func findModule() *module.Module {
	return define("find", checks, (*task).find, []module.Param{
		{Name: "paths", Aliases: []string{"name", "path"}, Type: module.List, Required: true, Check: value.CheckPath},
		{Name: "patterns", Aliases: []string{"pattern"}, Type: module.List},
		{Name: "excludes", Aliases: []string{"exclude"}, Type: module.List},
		{Name: "use_regex", Type: module.Bool},
		{Name: "contains", Type: module.Str},
		{Name: "read_whole_file", Type: module.Bool},
		{Name: "file_type", Type: module.Str, Default: "file", Choices: []string{"any", "directory", "file", "link"}},
		{Name: "age", Type: module.Str},
		{Name: "age_stamp", Type: module.Str, Choices: []string{"atime", "ctime", "mtime"}},
		{Name: "size", Type: module.Str},
		{Name: "mode"},
		{Name: "exact_mode", Type: module.Bool, Default: true},
		{Name: "recurse", Type: module.Bool},
		{Name: "depth", Type: module.Int},
		{Name: "hidden", Type: module.Bool},
		{Name: "follow", Type: module.Bool},
		{Name: "get_checksum", Type: module.Bool},
		{Name: "encoding", Type: module.Str},
		{Name: "limit", Type: module.Int},
	})
}

// search is a find under way.
type search struct {
	*task
	// age and size are lower bounds, or upper ones when negative.
	age, size int64
	files     value.List
	examined  int64
	skipped   value.Dict
}

var (
	ageUnits  = map[string]int64{"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
	sizeUnits = map[string]int64{"": 1, "b": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40}
)

func (t *task) find(ctx context.Context) (_ *value.Dict, err error) {
	s := &search{task: t}
	if s.age, err = quantity(t.Args.Str("age"), ageUnits); err != nil {
		return nil, fmt.Errorf("failed to process age: %w", err)
	}
	if s.size, err = quantity(t.Args.Str("size"), sizeUnits); err != nil {
		return nil, fmt.Errorf("failed to process size: %w", err)
	}
	if t.Args.Has("limit") && t.Args.Int("limit") <= 0 {
		return nil, fmt.Errorf("limit cannot be %d (use None for unlimited)", t.Args.Int("limit"))
	}
	if t.Args.Has("mode") && value.TypeName(t.Args.Value("mode")) != "str" {
		return nil, errors.New("argument 'mode' is not a string and conversion is not allowed: put it in quotes")
	}
	for _, given := range t.Args.List("paths") {
		path := t.resolve(module.ExpandPath(value.Str(given)))
		if !pypath.IsDir(path) {
			s.skip(path, fmt.Sprintf("'%s' is not a directory", t.shown(path)))
		} else if err := s.visit(ctx, path, 1); err != nil {
			s.skip(path, err.Error())
		}
	}
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	msg := "All paths examined"
	if s.skipped.Len() > 0 {
		msg = "Not all paths examined, check warnings for details"
	} else if s.full() {
		msg = "Limit of matches reached"
	}
	return value.DictOf("files", &s.files, "matched", int64(len(s.files.Items)), "examined", s.examined,
		"skipped_paths", &s.skipped, "msg", msg), nil
}

func (s *search) skip(path, reason string) {
	s.skipped.Set(s.shown(path), reason)
	s.warn(fmt.Sprintf("Skipped '%s' path due to this access issue: %s", s.shown(path), reason))
}

func (s *search) full() bool {
	return s.Args.Has("limit") && int64(len(s.files.Items)) >= s.Args.Int("limit")
}

var quantityForm = regexp.MustCompile(`^(-?\d{1,12})([a-z]?)$`)

func quantity(text string, units map[string]int64) (int64, error) {
	if text == "" {
		return 0, nil
	}
	parts := quantityForm.FindStringSubmatch(strings.ToLower(text))
	if parts == nil || units[parts[2]] == 0 {
		return 0, fmt.Errorf("%q is not a number with a unit", text)
	}
	number, err := strconv.ParseInt(parts[1], 10, 64)
	return number * units[parts[2]], err
}

// visit takes a directory's files before its directories. As in Ansible, the level past depth counts as examined.
func (s *search) visit(ctx context.Context, dir string, depth int64) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		s.skip(dir, osError(err, dir).Error())
	}
	if s.Args.Int("depth") > 0 && depth > s.Args.Int("depth") {
		s.examined += int64(len(entries))
		return nil
	}
	var files, dirs []string
	for _, entry := range entries {
		path := strings.TrimSuffix(dir, "/") + "/" + entry.Name()
		if entry.IsDir() || entry.Type() == fs.ModeSymlink && pypath.IsDir(path) {
			dirs = append(dirs, path)
		} else {
			files = append(files, path)
		}
	}
	for _, path := range append(files, dirs...) {
		if s.full() {
			return nil
		}
		s.examined++
		if err := s.consider(path); err != nil {
			return err
		}
	}
	for _, path := range dirs {
		if s.Args.Bool("recurse") && !s.full() && (stateOf(path) != "link" || s.Args.Bool("follow") && !leadsUp(path)) {
			if err := s.visit(ctx, path, depth+1); err != nil {
				return err
			}
		}
	}
	return context.Cause(ctx)
}

func (s *search) consider(path string) error {
	name := filepath.Base(path)
	node, _ := inspect(path, false)
	if node == nil || name[0] == '.' && !s.Args.Bool("hidden") || !s.fits(node) {
		return nil
	}
	for _, test := range []func() (bool, error){
		func() (bool, error) { return s.named(name) },
		func() (bool, error) { return s.hasMode(node) },
		func() (bool, error) { return s.holds(path) },
	} {
		ok, err := test()
		if !ok {
			return err
		}
	}
	facts := node.facts(s.shown(path))
	if s.Args.Bool("get_checksum") && node.is(unix.S_IFREG) {
		facts.Set("checksum", fileDigest(path, "sha1"))
	}
	s.files.Items = append(s.files.Items, facts)
	return nil
}

// fits tests a file's type, age and size.
func (s *search) fits(node *inode) bool {
	stamp := node.Mtim
	switch s.Args.Str("age_stamp") {
	case "atime":
		stamp = node.Atim
	case "ctime":
		stamp = node.Ctim
	}
	within := func(n, bound int64) bool { return bound >= 0 && n >= bound || bound < 0 && n <= -bound }
	fileType, typed := map[string]int{"file": unix.S_IFREG, "directory": unix.S_IFDIR,
		"link": unix.S_IFLNK}[s.Args.Str("file_type")]
	return (!typed || node.is(fileType)) && (s.age == 0 || within(secondsSince(time.Unix(stamp.Unix())), s.age)) &&
		(!node.is(unix.S_IFREG) || within(node.Size, s.size))
}

func (s *search) hasMode(node *inode) (bool, error) {
	if !s.Args.Has("mode") {
		return true, nil
	}
	mode, err := parseMode(s.Args.Value("mode"), 0, false)
	return err == nil && (node.permissions() == mode || !s.Args.Bool("exact_mode") && node.permissions()&mode != 0), err
}

func (s *search) named(name string) (bool, error) {
	if excluded, err := s.matchesAny(name, s.Args.List("excludes")); excluded || err != nil {
		return false, err
	}
	patterns := s.Args.List("patterns")
	if len(patterns) > 0 {
		return s.matchesAny(name, patterns)
	}
	return true, nil
}

func (s *search) matchesAny(name string, patterns []value.Value) (matched bool, err error) {
	for i := 0; !matched && err == nil && i < len(patterns); i++ {
		pattern := value.Str(patterns[i])
		if s.Args.Bool("use_regex") {
			matched, err = matches(pattern, name, pyre.AtStart)
		} else {
			matched, _ = filepath.Match(pypath.Pattern(pattern), name)
		}
	}
	return matched, err
}

// holds tests a file's content, as a whole or by the start of each line.
func (s *search) holds(path string) (found bool, err error) {
	if !s.Args.Has("contains") || s.Args.Str("file_type") != "file" {
		return true, nil
	}
	content, err := readFile(path)
	if errors.Is(err, fs.ErrPermission) {
		return false, nil
	}
	if err == nil {
		content, err = pycodec.Decode(content, s.Args.Str("encoding"))
	}
	if err != nil {
		return false, err
	}
	if s.Args.Has("encoding") && !utf8.ValidString(content) {
		return false, module.Failf("Failed to read the file %s due to an encoding error. current encoding: %s",
			s.shown(path), s.Args.Str("encoding"))
	}
	if s.Args.Bool("read_whole_file") {
		return matches(s.Args.Str("contains"), content, pyre.Anywhere)
	}
	for line := range strings.Lines(content) {
		if found, err = matches(s.Args.Str("contains"), line, pyre.AtStart); found || err != nil {
			break
		}
	}
	return found, err
}

func matches(pattern, text string, anchoring pyre.Anchoring) (bool, error) {
	compiled, err := pyre.CompileAnchored(pattern, 0, anchoring)
	if err != nil {
		return false, err
	}
	return compiled.Matches(text)
}

func secondsSince(start time.Time) int64 { return int64(time.Since(start) / time.Second) }
