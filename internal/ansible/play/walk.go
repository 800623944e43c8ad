package play

import (
	"context"
	"errors"
	"slices"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/templar"
	"github.com/reeve/reeve/internal/ansible/value"
)

// Visitor is told what [Plan.Walk] meets. Each field is optional.
type Visitor struct {
	// Task is called for every task, block and handler, once for each role that reaches it.
	Task func(*Visit)
	// Vars is called for each variable that a play or role defines.
	Vars func(name string, v *templar.Program)
	// Fault is called for what does not load.
	Fault func(error)
}

// Visit is a task in its setting. It is valid only during the call that it is passed to.
type Visit struct {
	Task *Task
	// Role is nil for a task of the playbook itself.
	Role *Role
	// Computed says that the task includes or imports something whose name is
	// not known without running, and which the walk therefore leaves out.
	Computed bool

	r *run
}

// Where says where the task's plugins may be.
func (v *Visit) Where() Where { return v.r.where() }

// Module resolves the task's module, natively or by the [Fallback].
func (v *Visit) Module() (*module.Module, error) { return v.r.module() }

// FindFile resolves a name as the task would; dir is "files", "templates" or "vars".
func (v *Visit) FindFile(dir, name string) (string, error) { return v.r.FindFile(dir, name) }

// TemplateFile returns the template at a path.
func (e *Engine) TemplateFile(path string) (*templar.File, error) { return e.templateFile(path, false) }

// TaskFile returns the tasks at a path, for a file that no plan reaches.
func (e *Engine) TaskFile(path string) ([]*Task, error) {
	file, err := e.taskFile(path, false)
	if err != nil {
		return nil, err
	}
	return file.tasks, nil
}

// Templates lists what the task's own arguments and keywords use, and their syntax errors.
func (t *Task) Templates() (all templar.Listing) {
	add := func(listing templar.Listing) {
		all.Uses, all.Faults = append(all.Uses, listing.Uses...), append(all.Faults, listing.Faults...)
	}
	c := t.control
	exprs := slices.Concat(t.tags, t.environment, t.moduleDefaults, []*expr{
		t.args, t.wholeArgs, t.loop, t.retries, t.delay, t.ignoreErrors, t.noLog, t.checkMode, t.diff, t.timeout,
		t.notify, t.become, t.delegateTo, c.loopVar, c.indexVar, c.label, c.pause, c.extended,
	})
	for _, v := range t.vars.All() {
		exprs = append(exprs, v.(*expr))
	}
	for _, e := range exprs {
		if e != nil {
			add(e.List())
		}
	}
	for _, condition := range slices.Concat(t.when, t.until, t.changedWhen, t.failedWhen, t.that, c.breakWhen) {
		add(condition.List())
	}
	return all
}

// Faults returns what is wrong with the plan, as far as loading it can tell:
// files that are missing or do not parse, unknown modules, and syntax errors in tasks.
func (p *Plan) Faults() (faults []error) {
	add := func(err error) {
		if !slices.ContainsFunc(faults, func(known error) bool { return known.Error() == err.Error() }) {
			faults = append(faults, err)
		}
	}
	p.Walk(Visitor{Fault: add, Task: func(v *Visit) {
		if v.Task.kind != kindBlock {
			if _, err := v.Module(); err != nil {
				add(located(err, v.Task.Position))
			}
		}
		for _, err := range v.Task.Templates().Faults {
			add(err)
		}
	}})
	return faults
}

// Walk visits the plan without running it. It follows every import, and the
// includes whose names hold no template. It runs no lookup.
func (p *Plan) Walk(visitor Visitor) {
	w := &walker{Visitor: visitor, r: p.engine.newRun(context.Background(), Options{}), seen: map[visited]bool{}}
	w.r.walking = true
	plays, err := p.link(w.r)
	w.fault(err)
	for _, linked := range plays {
		w.vars(linked.playVars)
		for _, use := range linked.uses {
			w.role(use, linked.frame)
		}
		w.tasks(slices.Concat(linked.preTasks, linked.tasks, linked.postTasks, linked.handlers), linked.frame)
	}
}

// errNotKnown stands for what a walk cannot work out.
var errNotKnown = errors.New("not known without running")

type walker struct {
	Visitor
	r    *run
	seen map[visited]bool
}

// visited is a task in a role, or a set of variables.
type visited struct {
	task    *Task
	roleDir string
	vars    *varSet
}

func (w *walker) first(key visited) bool {
	seen := w.seen[key]
	w.seen[key] = true
	return !seen
}

func (w *walker) fault(err error) {
	if err != nil && w.Fault != nil && !isComputed(err) {
		w.Fault(err)
	}
}

func isComputed(err error) bool { return isUndefined(err) || errors.Is(err, errNotKnown) }

func (w *walker) vars(all []*varSet) {
	for _, vars := range all {
		if w.Vars != nil && w.first(visited{vars: vars}) {
			for name, v := range vars.All() {
				w.Vars(value.Str(name), v.(*expr))
			}
		}
	}
}

func (w *walker) role(use *roleUse, outer *frame) {
	f := outer.inRole(use)
	if !slices.Contains(f.play.loaded, use) {
		f.play.loaded = append(f.play.loaded, use)
	}
	for _, dependency := range use.dependencies {
		w.role(dependency, f)
	}
	w.vars(slices.Concat(use.defaults, use.vars, sets(use.entry.vars), sets(use.entry.params)))
	w.tasks(use.tasks.tasks, f)
	w.tasks(use.handlers.tasks, f)
}

func (w *walker) tasks(tasks []*Task, f *frame) {
	for _, t := range tasks {
		visit := &Visit{Task: t, r: w.r}
		key := visited{task: t}
		if f.role != nil {
			visit.Role, key.roleDir = f.role.Role, f.role.Dir
		}
		if !w.first(key) {
			continue
		}
		to, err := w.target(t, f)
		visit.Computed = isComputed(err)
		w.fault(located(err, t.Position))
		if w.r.at(t, f); w.Task != nil {
			w.Task(visit)
		}
		switch {
		case err != nil:
		case t.kind == kindBlock:
			w.tasks(slices.Concat(t.Block, t.Rescue, t.Always), f.enter(&t.keywords))
		case to != nil && to.use != nil:
			w.role(to.use, to.frame)
		case to != nil:
			w.tasks(to.file.tasks, to.frame)
		}
	}
}

func (w *walker) target(t *Task, f *frame) (*target, error) {
	switch {
	case t.kind.isInclude() && (!t.args.Constant() || t.wholeArgs != nil):
		return nil, errNotKnown
	case t.kind.isInclude() || t.kind.isImport():
		return w.r.resolveImport(t, f)
	}
	return nil, nil
}
