package check

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/jinja"
	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/ansible/templar"
	"github.com/reeve/reeve/internal/ansible/value"
)

// unreached warns of faults in the files of the project's roles that no watch gets to.
func (c *checker) unreached() {
	root := c.engine.Settings().Root
	for key := range c.notes {
		c.reached[key.file] = true
	}
	for _, path := range slices.Collect(maps.Keys(c.reached)) {
		c.reached[c.canonical(path)] = true
	}
	// A root that is a bad pattern still has the roles in use.
	roles, _ := filepath.Glob(filepath.Join(root, "roles", "*"))
	addOnce(&roles, slices.Sorted(maps.Keys(c.roles))...)
	roles = slices.DeleteFunc(roles, func(dir string) bool {
		return !strings.HasPrefix(dir, root) || strings.Contains(dir, "/ansible_collections/")
	})
	for _, role := range roles {
		where := play.Where{Dirs: slices.Concat([]string{role}, roles,
			[]string{filepath.Join(root, "playbooks"), root})}
		for _, dir := range []string{"tasks", "handlers", "templates", "defaults", "vars"} {
			for _, path := range c.listing(filepath.Join(role, dir)) {
				if !c.reached[c.canonical(path)] {
					c.unreachedFile(dir, path, where)
				}
			}
		}
	}
}

func (c *checker) unreachedFile(dir, path string, where play.Where) {
	var err error
	switch {
	case filepath.Ext(path) == ".j2" || dir == "templates" && isYAML(path):
		var template *templar.File
		if template, err = c.engine.TemplateFile(path); err == nil {
			c.unreachedTemplates(template.List(), where)
		}
	case !isYAML(path):
	case dir == "defaults" || dir == "vars":
		_, err = c.engine.VarsFile(path)
	default:
		var tasks []*play.Task
		tasks, err = c.engine.TaskFile(path)
		c.unreachedTasks(tasks, where)
	}
	if err != nil {
		c.fault(syntaxError, err, value.Position{File: path, Line: 1}, unreached)
	}
}

func (c *checker) unreachedTasks(tasks []*play.Task, where play.Where) {
	for _, t := range tasks {
		if t.Action != "" && t.Module == nil {
			c.foreign(moduleKind, t.Action, where, t.Position, unreached)
		}
		c.unreachedTemplates(t.Templates(), where)
		c.unreachedTasks(slices.Concat(t.Block, t.Rescue, t.Always), where)
	}
}

func (c *checker) unreachedTemplates(listing templar.Listing, where play.Where) {
	for _, err := range listing.Faults {
		c.fault(syntaxError, err, value.Position{}, unreached)
	}
	kinds := map[jinja.Kind]pluginKind{jinja.KindFilter: filterKind, jinja.KindTest: testKind}
	for _, use := range listing.Uses {
		k, ok := kinds[use.Kind]
		name := use.Name
		if use.Kind == jinja.KindFunction && slices.Contains([]string{"lookup", "query", "q"}, name) &&
			len(use.Args) > 0 {
			k = lookupKind
			name, ok = value.AsString(use.Args[0])
		}
		if ok && !k.has(c.engine, name) {
			c.foreign(k, name, where, use.Position, unreached)
		}
	}
}
