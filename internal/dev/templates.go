package dev

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/dev/files"
)

// brokenTemplates parses every template file, and returns the faults by path.
// Loading a role does not: a task names its templates only as it runs.
func (s *session) brokenTemplates() map[string]error {
	engine := s.rig.Operator.Program().Engine.Templates()
	broken, seen := map[string]error{}, map[string]bool{}
	for _, root := range absolute(append([]string{s.inputs.project.Root}, s.roles...)) {
		_ = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
			path := filepath.Join(root, name)
			switch {
			case err != nil:
				// The run that needs the file will say that it cannot be read.
			case entry.IsDir() && name != "." && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules"):
				return fs.SkipDir
			case entry.Type().IsRegular() && isTemplate(name) && !seen[path]:
				seen[path] = true
				text, _ := os.ReadFile(path)
				if faults := engine.NewFile(name, string(text)).List().Faults; len(faults) > 0 {
					broken[path] = errors.Join(faults...)
				}
			}
			return nil
		})
	}
	return broken
}

func isTemplate(name string) bool {
	return !files.IsScratch(filepath.Base(name)) && (filepath.Ext(name) == ".j2" || strings.Contains("/"+name, "/templates/"))
}

// newlyBroken leaves out the templates that never parsed: they may be another
// tool's, or be rendered with other delimiters.
func newlyBroken(now, before map[string]error) (err error) {
	for _, path := range slices.Sorted(maps.Keys(now)) {
		if before[path] == nil {
			err = errors.Join(err, now[path])
		}
	}
	return err
}
