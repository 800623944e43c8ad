package play

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/py/pypath"
)

// imageHome is where an operator's image has the project. A path below it is also looked for below the root.
const imageHome = "/opt/ansible/"

// place is where a task stands, which decides what a relative file name means.
type place struct {
	role *roleUse
	// taskDir holds the task's file, and playDir its playbook.
	taskDir, playDir string
}

// searchPath is ansible_search_path: the role, the roles that brought it in,
// the task's directory and the playbook's.
func (p place) searchPath() []string {
	var dirs []string
	for use := p.role; use != nil; use = use.parent {
		dirs = append(dirs, use.Dir)
	}
	for _, dir := range []string{p.taskDir, p.playDir} {
		if !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// search is a request for a file.
type search struct {
	place
	kind searchKind
	// dir is the subdirectory for files of this sort, such as "templates".
	// For a task file it lists the directories of the including files.
	dir, name string
}

type searchKind int

const (
	searchData searchKind = iota
	// These are for {% include %} in the template module and in the template
	// lookup. Their dir is that of the including template.
	searchModuleInclude
	searchLookupInclude
	// searchInlineInclude is for {% include %} in a task or a variable.
	searchInlineInclude
	searchIncludedTasks
	searchImportedTasks
)

func (s search) candidates() []string {
	if strings.HasPrefix(s.name, "~") || filepath.IsAbs(s.name) {
		return []string{filepath.Clean(module.ExpandPath(s.name))}
	}
	var dirs []string
	switch s.kind {
	case searchData:
		first, _, _ := strings.Cut(s.name, "/")
		for _, dir := range s.searchPath() {
			if first != s.dir {
				dirs = append(dirs, filepath.Join(dir, s.dir))
			}
			dirs = append(dirs, dir)
		}
	case searchModuleInclude, searchLookupInclude:
		if s.kind == searchLookupInclude {
			dirs = append(dirs, s.dir)
		}
		for _, dir := range s.searchPath() {
			dirs = append(dirs, filepath.Join(dir, "templates"), dir)
		}
		if s.dir != "" {
			dirs = append(dirs, s.dir)
		}
	case searchInlineInclude:
		dirs = []string{s.playDir}
	case searchIncludedTasks, searchImportedTasks:
		dirs = append([]string{s.taskDir}, filepath.SplitList(s.dir)...)
		if s.role != nil {
			own := filepath.Join(s.role.Dir, "tasks")
			if (s.kind == searchIncludedTasks || s.dir == "") &&
				!strings.HasPrefix(s.taskDir, filepath.Join(s.role.Dir, "handlers")) {
				dirs = slices.Insert(dirs, 0, own)
			}
			dirs = append(dirs, own, s.role.Dir)
		}
		dirs = append(dirs, s.playDir)
	}
	var paths []string
	for _, dir := range dirs {
		path := filepath.Join(dir, s.name)
		if !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return paths
}

type found struct {
	path string
	err  error
	// passedOver are the candidates before path, or all of them, which did not exist.
	passedOver []string
	// looked is the last round in which that was so.
	looked *atomic.Uint64
}

// holds reports whether the answer would still be the same.
func (f found) holds(p *project) bool {
	round := p.round.Load()
	if p.trusts(f.looked, round) {
		return true
	}
	if slices.ContainsFunc(f.passedOver, pypath.Exists) || f.path != "" && !pypath.Exists(f.path) {
		return false
	}
	f.looked.Store(round)
	return true
}

// find returns the first candidate that exists. An answer that rests on the
// project's files alone is remembered, and given again unless recheck is set.
// Task files stay where they were found, while other files may come and go.
func (e *Engine) find(s search, recheck bool) (string, error) {
	fixed := s.kind == searchIncludedTasks || s.kind == searchImportedTasks
	if known, ok := e.found.get(s); ok && !recheck && (fixed || known.holds(&e.project)) {
		return known.path, known.err
	}
	candidates := s.candidates()
	if inImage, ok := strings.CutPrefix(s.name, imageHome); ok {
		candidates = append(candidates, filepath.Join(e.settings.Root, inImage))
	}
	answer, stable := found{looked: new(atomic.Uint64)}, true
	for _, path := range candidates {
		stable = stable && e.project.holds(path)
		if s.kind == searchData && pypath.Exists(path) || s.kind != searchData && pypath.IsFile(path) {
			answer.path = path
			break
		}
		answer.passedOver = append(answer.passedOver, path)
	}
	if answer.path == "" {
		answer.err = missingError(fmt.Sprintf("Could not find or access '%s'. Searched in: %s",
			s.name, strings.Join(candidates, ", ")))
	}
	if stable {
		e.found.put(s, answer)
	}
	return answer.path, answer.err
}

// missingError says that a file or role does not exist.
type missingError string

func (e missingError) Error() string { return string(e) }
func (e missingError) Unwrap() error { return fs.ErrNotExist }
