package play

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/py/pypath"
	"github.com/reeve/reeve/internal/ansible/py/pyre"
	"github.com/reeve/reeve/internal/ansible/value"
)

var includeVarsParams = []module.Param{
	{Name: "file", Type: module.Str, Check: value.CheckPath},
	{Name: "dir", Type: module.Str, Check: value.CheckPath},
	{Name: "name", Type: module.Str},
	{Name: "depth", Type: module.Int},
	{Name: "files_matching", Type: module.Str},
	{Name: "ignore_files", Type: module.List},
	{Name: "extensions", Type: module.List, Default: value.NewList("yaml", "yml", "json")},
	{Name: "ignore_unknown_extensions", Type: module.Bool},
	{Name: "hash_behaviour", Type: module.Str, Choices: []string{"replace", "merge"}},
}

// includeVars returns the variables as they are written: they are templated when they are read.
func includeVars(_ context.Context, call *module.Call) (*value.Dict, error) {
	s, args := call.Task.(*scope), call.Args
	if args.Has("file") == args.Has("dir") {
		return nil, brokenError{errors.New("include_vars needs exactly one of file and dir")}
	}
	for _, name := range []string{"depth", "files_matching", "ignore_files", "ignore_unknown_extensions"} {
		if args.Has("file") && args.Has(name) {
			return nil, brokenError{fmt.Errorf("%s is for dir, and cannot be given with file", name)}
		}
	}
	paths, err := s.varsFilesOf(args)
	loaded := &value.Dict{}
	for i := 0; i < len(paths) && err == nil; i++ {
		var vars *varSet
		vars, err = s.engine.varsFile(paths[i], s.wrote)
		for name, stored := range vars.All() {
			v := rawOf(stored)
			if old, ok := loaded.Lookup(name); ok && s.engine.settings.HashMerge {
				v = mergeHashes(old, v)
			}
			loaded.Set(name, v)
		}
	}
	if err != nil {
		return value.DictOf("message", value.Unsafe(err.Error()), "ansible_facts", &value.Dict{},
			"ansible_included_var_files", value.NewList()), err
	}
	if args.Has("name") {
		loaded = value.DictOf(args.Str("name"), loaded)
	}
	if args.Str("hash_behaviour") == "merge" {
		for name, v := range loaded.Clone().All() {
			old, _ := s.Variable(value.Str(name))
			loaded.Set(name, mergeHashes(rawOf(old), v))
		}
	}
	return value.DictOf("ansible_included_var_files", value.MarkUnsafe(value.Strings(paths)),
		"ansible_facts", loaded), nil
}

func (s *scope) varsFilesOf(args module.Args) ([]string, error) {
	if args.Has("file") && args.Str("file") == "" {
		return nil, missingError("Could not find file on the Ansible Controller: its name is empty")
	}
	if args.Has("file") {
		path, err := s.FindFile("vars", strings.TrimRight(args.Str("file"), "\n"))
		return []string{path}, err
	}
	dir, err := s.FindFile("vars", args.Str("dir"))
	if err != nil {
		return nil, err
	}
	chooser := varsChooser{args: args}
	if chooser.matching, err = pyre.Compile(args.Str("files_matching"), 0); err != nil {
		return nil, fmt.Errorf("files_matching: %w", err)
	}
	for _, item := range args.List("ignore_files") {
		for pattern := range strings.FieldsSeq(value.Str(item)) {
			ignored, err := pyre.Compile(pattern+"$", 0)
			if err != nil {
				return nil, fmt.Errorf("ignore_files: %w", err)
			}
			chooser.ignored = append(chooser.ignored, ignored)
		}
	}
	return chooser.walk(dir, 1)
}

// varsChooser picks the files of include_vars' dir.
type varsChooser struct {
	args     module.Args
	matching *pyre.Regexp
	ignored  []*pyre.Regexp
}

func (c *varsChooser) chooses(name string) (bool, error) {
	for _, pattern := range c.ignored {
		if ignored, err := pattern.Matches(name); ignored || err != nil {
			return false, err
		}
	}
	return c.matching.Matches(name)
}

// walk returns a directory's files, and then those of the directories in it.
func (c *varsChooser) walk(dir string, depth int64) ([]string, error) {
	limit := c.args.Int("depth")
	if limit > 0 && depth > limit || depth > maxDirectoryDepth {
		return nil, nil
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var files, below []string
	for _, entry := range entries {
		name, path := entry.Name(), filepath.Join(dir, entry.Name())
		chosen, err := c.chooses(name)
		switch {
		case err != nil:
			return nil, err
		case pypath.IsDir(path):
			more, err := c.walk(path, depth+1)
			if err != nil {
				return nil, err
			}
			below = append(below, more...)
		case !chosen:
		case holdsText(c.args.List("extensions"), strings.TrimPrefix(filepath.Ext(name), ".")):
			files = append(files, path)
		case !c.args.Bool("ignore_unknown_extensions"):
			return nil, fmt.Errorf("%s does not have a valid extension: %s",
				path, value.Str(c.args.Value("extensions")))
		}
	}
	return append(files, below...), nil
}
