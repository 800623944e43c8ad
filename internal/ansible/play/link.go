package play

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/templar"
	"github.com/reeve/reeve/internal/ansible/value"
)

// Linking is what Ansible does when it loads a playbook: it follows the static
// imports and the roles, so that a missing file stops the run before its first
// task, and a role's defaults and handlers are known early. Names may depend on
// extra vars, so each run links for itself; the files are parsed only once.

// linker follows the imports and roles of a run, or of a walk.
type linker struct {
	*scope
	// walking leaves a play's tasks to the walker.
	walking bool
	// imports counts those that have been followed since the last dynamic include.
	imports int
}

// playRun is a play as one run has it.
type playRun struct {
	*play
	frame *frame
	// playVars are its vars, those of import_playbook, and its vars_files; weakest first.
	playVars []*varSet
	// lateFiles are the vars_files whose names need facts.
	lateFiles []*expr
	// uses are its roles, and public those whose variables every task sees.
	uses, public []*roleUse
	// loaded is every role that it has met.
	loaded    []*roleUse
	completed map[completion]bool
	listeners []*handler
	// notified are the topics that tasks have notified since the last flush.
	notified []string
}

func (p *Plan) link(l *linker) ([]*playRun, error) {
	declared, err := p.engine.inventory()
	if err != nil {
		return nil, err
	}
	l.inventory = declared.start.clone()
	plays, err := p.plays()
	if err != nil {
		return nil, err
	}
	return l.linkPlays(plays, &frame{keywords: p.engine.keywords})
}

func (l *linker) linkPlays(plays []*play, outer *frame) (linked []*playRun, err error) {
	for _, p := range plays {
		more := make([]*playRun, 1)
		if p.imported == nil {
			more[0], err = l.linkPlay(p, outer)
		} else {
			more, err = l.importPlaybook(p, outer)
		}
		if err != nil {
			return nil, located(err, p.position)
		}
		linked = append(linked, more...)
	}
	return linked, nil
}

func (l *linker) importPlaybook(p *play, outer *frame) ([]*playRun, error) {
	inner := outer.enter(&p.keywords)
	inner.play = &playRun{play: p}
	inner.depth++
	if inner.depth > maxIncludeDepth {
		return nil, fmt.Errorf("playbooks import one another deeper than the limit of %d", maxIncludeDepth)
	}
	l.at(noTask, inner)
	name, err := l.static(p.imported)
	if err != nil {
		return nil, err
	}
	path := under(p.dir, value.Str(name))
	l.engine.project.add(filepath.Dir(path))
	plays, err := l.engine.playbook(path)
	if err == nil {
		err = l.spendImport()
	}
	if err != nil {
		return nil, err
	}
	return l.linkPlays(plays, inner)
}

func (l *linker) linkPlay(p *play, outer *frame) (*playRun, error) {
	linked := &playRun{play: p, playVars: slices.Concat(sets(p.vars), outer.blockVars)}
	f := outer.inherit(&p.keywords)
	f.play, f.blockVars, linked.frame = linked, nil, f
	l.at(noTask, f)
	var err error
	if linked.lateFiles, err = l.loadVarsFiles(p.varsFiles); err != nil {
		return nil, err
	}
	for _, entry := range p.roles {
		l.at(noTask, f)
		use, err := l.useEntry(entry, nil, 0)
		if err != nil {
			return nil, err
		}
		linked.uses = append(linked.uses, use)
		if !l.engine.settings.PrivateRoleVars {
			linked.publish(use)
		}
	}
	if l.walking {
		return linked, nil
	}
	for _, use := range linked.uses {
		if err := l.linkRole(use, f); err != nil {
			return nil, err
		}
	}
	if err := l.addHandlers(p.handlers, f); err != nil {
		return nil, err
	}
	for _, tasks := range [...][]*Task{p.preTasks, p.tasks, p.postTasks} {
		if err := l.linkTasks(tasks, f); err != nil {
			return nil, err
		}
	}
	return linked, l.checkModules(p.foreign, f)
}

func (p *playRun) publish(use *roleUse) {
	if !slices.Contains(p.public, use) {
		p.public = append(p.public, use)
	}
}

// loadVarsFiles adds files to the current play, and returns those whose names are still undefined.
func (s *scope) loadVarsFiles(files []*expr) (late []*expr, err error) {
	for _, file := range files {
		names, err := s.templar.Run(file)
		if isUndefined(err) {
			late = append(late, file)
			continue
		} else if err != nil {
			return nil, err
		}
		if err := value.CheckPath(names); err != nil {
			return nil, err
		}
		var path string
		for _, name := range itemsOf(names) {
			if path, err = s.FindFile("vars", value.Str(name)); err == nil {
				break
			}
		}
		if err != nil {
			return nil, fmt.Errorf("vars_files: %w", err)
		}
		vars, err := s.engine.varsFile(path, s.wrote)
		if err != nil {
			return nil, err
		}
		s.frame.play.playVars = append(s.frame.play.playVars, vars)
	}
	return late, nil
}

func (l *linker) linkRole(use *roleUse, outer *frame) error {
	f := outer.inRole(use)
	for _, dependency := range use.dependencies {
		if err := l.linkRole(dependency, f); err != nil {
			return err
		}
	}
	if err := l.spendImport(); err != nil {
		return err
	}
	if !slices.ContainsFunc(f.play.loaded, func(known *roleUse) bool { return known.Role == use.Role }) {
		f.play.loaded = append(f.play.loaded, use)
		// A handler keeps its role's variables, and none of the conditions of what brought the role in.
		if len(use.handlers.tasks) > 0 {
			home := f.play.frame.inRole(use)
			home.blockVars, home.params = f.blockVars, f.params
			if err := errors.Join(l.addHandlers(use.handlers.tasks, home),
				l.checkModules(use.handlers.foreign, home)); err != nil {
				return err
			}
		}
	}
	return l.linkFile(use.tasks, f)
}

func (l *linker) linkFile(file *taskFile, f *frame) error {
	if err := l.checkModules(file.foreign, f); err != nil {
		return err
	}
	return l.linkTasks(file.tasks, f)
}

func (l *linker) linkTasks(tasks []*Task, f *frame) error {
	for _, t := range tasks {
		if !t.imports {
			continue
		}
		if err := l.linkTask(t, f); err != nil {
			return located(err, t.Position)
		}
	}
	return nil
}

func (l *linker) linkTask(t *Task, f *frame) error {
	if t.kind == kindBlock {
		return l.linkTasks(slices.Concat(t.Block, t.Rescue, t.Always), f.enter(&t.keywords))
	}
	target, err := l.resolveImport(t, f)
	if err == nil {
		err = l.spendImport()
	}
	if err != nil {
		return err
	}
	return l.linkTarget(target)
}

func (l *linker) linkTarget(to *target) error {
	if to.use == nil {
		return l.linkFile(to.file, to.frame)
	}
	if to.public {
		to.frame.play.publish(to.use)
	}
	return l.linkRole(to.use, to.frame)
}

func (l *linker) spendImport() error {
	l.imports++
	if l.imports > maxImports {
		return fmt.Errorf("there are more imports and role dependencies than the limit of %d", maxImports)
	}
	return nil
}

// useKey is all that a roleUse is made from.
type useKey struct {
	role   *Role
	entry  *roleEntry
	parent *roleUse
}

// useEntry loads the role of an entry in a play's roles or in parent's dependencies.
func (l *linker) useEntry(entry *roleEntry, parent *roleUse, depth int) (*roleUse, error) {
	name, err := l.static(entry.name)
	if err != nil {
		return nil, err
	}
	use, err := l.useRole(value.Str(name), entryPoints{}, entry, parent, depth)
	return use, located(err, entry.position)
}

func (l *linker) useRole(
	name string, from entryPoints, entry *roleEntry, parent *roleUse, depth int,
) (*roleUse, error) {
	if depth > maxDependencyDepth {
		return nil, fmt.Errorf("the role %s depends on itself", name)
	}
	p := l.frame.play
	request := roleRequest{name: name, from: from, playDir: p.dir, rolesDir: p.rolesDir}
	collections := extend(l.task.collections, l.frame.collections)
	if parent != nil {
		request.besideDir = filepath.Dir(parent.Dir)
		if depth > 0 {
			collections = slices.Concat(strings.Fields(parent.Collection), parent.Collections, collections)
		}
	}
	request.collections = strings.Join(collections, " ")
	role, err := l.engine.role(request)
	if err != nil {
		return nil, err
	}
	key := useKey{role, entry, parent}
	if use, ok := l.engine.uses.get(key); ok {
		return use, nil
	}
	use := &roleUse{Role: role, entry: entry, from: from, parent: parent}
	for _, needed := range role.dependencies {
		dependency, err := l.useEntry(needed, use, depth+1)
		if err != nil {
			return nil, err
		}
		use.dependencies = append(use.dependencies, dependency)
		use.computed = use.computed || dependency.computed || !needed.name.Constant()
	}
	use.layer()
	if !use.computed {
		l.engine.uses.put(key, use)
	}
	return use, nil
}

// static evaluates a name that Ansible needs before any task has run, and so without facts.
func (s *scope) static(e *expr) (value.Value, error) {
	defer s.see(viewStatic)()
	v, err := s.templar.Run(e)
	if isUndefined(err) {
		err = fmt.Errorf("%w; an import cannot use facts or registered variables, but an include can", err)
	}
	return v, err
}

// checkModules refuses a file that calls a module which can exist nowhere.
// A module that Ansible or a collection may have fails only the task that runs it.
func (l *linker) checkModules(foreign []*Task, f *frame) error {
	for _, t := range foreign {
		l.at(t, f)
		if templar.IsTemplate(t.Action) || mayExist(t.Action, len(l.where().Collections) > 0) {
			continue
		}
		if _, err := l.module(); err != nil {
			return located(err, t.Position)
		}
	}
	return nil
}
