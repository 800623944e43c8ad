package check

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/check/symbolic"
)

// includeDirs tells the modules that bring in tasks, and where they look.
var includeDirs = map[string]string{
	"include": "tasks", "include_tasks": "tasks", "import_tasks": "tasks",
	"include_role": "roles", "import_role": "roles",
}

var yamlExtensions = []string{".yml", ".yaml", ".json"}

func isYAML(path string) bool { return slices.Contains(yamlExtensions, filepath.Ext(path)) }

// includes returns what a computed include may bring in. The first walk knows no variable, and finds nothing.
func (s *analysis) includes(v *play.Visit) (all []play.Include) {
	if s.size == 0 {
		return nil
	}
	for _, in := range s.scopeOf(v).rounds() {
		args := in.arguments()
		if includeDirs[actionOf(v.Task)] == "roles" {
			all = append(all, in.roleIncludes(args)...)
			continue
		}
		for _, name := range in.named(args, "file").Texts() {
			if symbolic.Exact(name) {
				all = append(all, play.Include{Args: value.DictOf("file", strings.TrimSpace(name))})
				continue
			}
			for _, path := range in.matches("tasks", name) {
				if isYAML(path) && path != v.Task.Position.File {
					all = append(all, play.Include{Args: value.DictOf("file", path), Unsure: true})
				}
			}
		}
	}
	return all
}

func (s scope) roleIncludes(args *symbolic.Value) (all []play.Include) {
	for _, name := range s.named(args, "name").Texts() {
		for _, role := range s.rolesLike(name) {
			for _, from := range s.entryPoints(role, args.Member("tasks_from")) {
				given := value.DictOf("name", role, "tasks_from", from.path)
				for _, key := range []string{"vars_from", "defaults_from", "handlers_from"} {
					texts := args.Member(key).Texts()
					if len(texts) == 1 && symbolic.Exact(texts[0]) {
						given.Set(key, texts[0])
					}
				}
				all = append(all, play.Include{Args: given, Unsure: from.unsure || !symbolic.Exact(name)})
			}
		}
	}
	return all
}

// rolesLike returns an exact name, or else the directories of the roles that fit.
func (s scope) rolesLike(name string) (roles []string) {
	if symbolic.Exact(name) {
		return []string{name}
	}
	for _, candidate := range s.candidates("roles", name) {
		dirs, _ := filepath.Glob(filepath.Join(symbolic.Show(candidate), "tasks")) // A bad pattern fits nothing.
		for _, dir := range dirs {
			role := filepath.Dir(dir)
			if s.edited == nil || s.holdsEdit(role) {
				addOnce(&roles, role)
			}
		}
	}
	return roles
}

func (c *checker) holdsEdit(dir string) bool {
	return slices.ContainsFunc(c.edited, func(path string) bool {
		return strings.HasPrefix(c.canonical(path)+"/", c.canonical(dir)+"/")
	})
}

// entryPoints returns the files of a role's tasks that tasks_from can mean.
func (s scope) entryPoints(role string, from *symbolic.Value) (all []match) {
	if from == nil {
		return []match{{}}
	}
	for _, name := range from.Texts() {
		if symbolic.Exact(name) {
			all = append(all, match{path: name})
			continue
		}
		fits := pattern(name)
		for _, dir := range s.candidates("roles", role) {
			for _, path := range s.listing(filepath.Join(dir, "tasks")) {
				file := strings.TrimPrefix(path, filepath.Join(dir, "tasks")+"/")
				stem := strings.TrimSuffix(file, filepath.Ext(file))
				if isYAML(file) && (fits.MatchString(file) || fits.MatchString(stem)) {
					all = append(all, match{file, true})
				}
			}
		}
	}
	return all
}

// computedInclude says which of the files that an include may name were found.
func (s scope) computedInclude(rounds []*symbolic.Value) {
	v, names := s.visit, []string{}
	for _, args := range rounds {
		for _, key := range []string{"file", "name", "tasks_from"} {
			for _, name := range s.named(args, key).Texts() {
				if !symbolic.Exact(name) {
					addOnce(&names, symbolic.Show(name))
				}
			}
		}
	}
	if len(names) > 0 {
		s.computed(v.Task.Position, names, v.Found)
	}
	fixed := *s.reads == 0
	if fixed || v.Found == 0 && len(names) == 0 {
		for _, err := range v.Missing {
			s.fault(missingFile, err, v.Task.Position, s.reachOfName(fixed))
		}
	}
}

// varsFiles returns those that include_vars can read.
func (s scope) varsFiles(args *symbolic.Value) (paths []string) {
	use := fileUse{at: s.visit.Task.Position, fixed: *s.reads == 0}
	for _, file := range s.find("vars", symbolic.Either(s.named(args, "file"), args.Member("dir")), use) {
		if info, err := os.Stat(file.path); err == nil && info.IsDir() {
			paths = append(paths, slices.DeleteFunc(slices.Clone(s.listing(file.path)), func(path string) bool {
				return !isYAML(path)
			})...)
		} else if !file.unsure || s.size > 0 && isYAML(file.path) {
			paths = append(paths, file.path)
		}
	}
	return paths
}
