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
	// Vars is called for each variable that a play or role defines, with a visit that has an empty task.
	Vars func(in *Visit, name string, v *templar.Program)
	// Fault is called for what does not load. unsure is as in a [Visit].
	Fault func(err error, unsure bool)
	// Unseen is called if the name of a play's role or import is not known without running.
	Unseen func(error)
	// Includes returns what a computed include or import may bring in.
	Includes func(*Visit) []Include
}

// Include is the arguments that a computed include may have.
type Include struct {
	Args *value.Dict
	// Unsure says that they merely fit what is known of the name.
	Unsure bool
}

// Faults returns what is wrong with the plan, as far as loading it can tell:
// files that are missing or do not parse, unknown modules, and syntax errors in tasks.
func (p *Plan) Faults() (faults []error) {
	add := func(err error) {
		if !slices.ContainsFunc(faults, func(known error) bool { return known.Error() == err.Error() }) {
			faults = append(faults, err)
		}
	}
	p.Walk(Visitor{Fault: func(err error, _ bool) { add(err) }, Task: func(v *Visit) {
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
// includes whose names hold no template or that [Visitor.Includes] knows. It runs no lookup.
func (p *Plan) Walk(visitor Visitor) {
	l := &linker{scope: p.engine.newScope(context.Background(), Options{}), walking: true}
	l.noLookups = true
	w := &walker{Visitor: visitor, linker: l, seen: map[visited]bool{}}
	plays, err := p.link(l)
	w.fault(err)
	if isComputed(err) && w.Unseen != nil {
		w.Unseen(err)
	}
	for _, linked := range plays {
		w.vars(slices.Concat(linked.hostVars, linked.playVars), linked.frame)
		for _, use := range linked.uses {
			w.role(use, linked.frame)
		}
		w.tasks(slices.Concat(linked.preTasks, linked.tasks, linked.postTasks), linked.frame)
		w.handlers(linked.handlers, linked.frame)
	}
}

// errNotKnown stands for what a walk cannot work out.
var errNotKnown = errors.New("not known without running")

type walker struct {
	Visitor
	linker *linker
	// seen tells whether a visit was sure.
	seen   map[visited]bool
	unsure bool
}

// visited is a task in a role, or a set of variables.
type visited struct {
	task    *Task
	roleDir string
	vars    *varSet
}

func (w *walker) first(key visited) bool {
	if sure, seen := w.seen[key]; sure || seen && w.unsure {
		return false
	}
	w.seen[key] = !w.unsure
	return true
}

func (w *walker) fault(err error) {
	if err != nil && w.Fault != nil && !isComputed(err) {
		w.Fault(err, w.unsure)
	}
}

func isComputed(err error) bool { return isUndefined(err) || errors.Is(err, errNotKnown) }

func (w *walker) vars(all []*varSet, f *frame) {
	for _, vars := range all {
		if w.Vars != nil && w.first(visited{vars: vars}) {
			for name, v := range vars.All() {
				w.Vars(w.visit(noTask, f), value.Str(name), v.(*expr))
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
	w.vars(slices.Concat(use.defaults, use.vars, sets(use.entry.vars), sets(use.entry.params)), f)
	w.tasks(use.tasks.tasks, f)
	w.handlers(use.handlers.tasks, f)
}

func (w *walker) handlers(tasks []*Task, f *frame) {
	home := *f
	home.handler = true
	w.tasks(tasks, &home)
}

func (w *walker) visit(t *Task, f *frame) *Visit {
	visit := &Visit{Task: t, Handler: f.handler, Unsure: w.unsure, scope: w.linker.scope, frame: f}
	if f.role != nil {
		visit.Role = f.role.Role
	}
	return visit
}

func (w *walker) tasks(tasks []*Task, f *frame) {
	for _, t := range tasks {
		visit, key := w.visit(t, f), visited{task: t}
		if f.role != nil {
			key.roleDir = f.role.Dir
		}
		if !w.first(key) {
			continue
		}
		to, err := w.target(t, f)
		visit.Computed = isComputed(err)
		w.fault(located(err, t.Position))
		if w.Task != nil {
			w.Task(visit)
		}
		switch {
		case visit.Computed && w.Includes != nil:
			for _, include := range w.Includes(visit) {
				w.follow(visit, include)
			}
		case t.kind == kindBlock:
			w.tasks(slices.Concat(t.Block, t.Rescue, t.Always), f.enter(&t.keywords))
		case err == nil && to != nil:
			w.enter(to)
		}
	}
}

func (w *walker) enter(to *target) {
	if to.use != nil {
		w.role(to.use, to.frame)
	} else {
		w.tasks(to.file.tasks, to.frame)
	}
}

func (w *walker) follow(visit *Visit, include Include) {
	defer func(before bool) { w.unsure = before }(w.unsure)
	w.unsure = w.unsure || include.Unsure
	t, s := visit.Task, visit.enter()
	args, err := module.Decode(s.ctx, t.Module, include.Args)
	if err != nil {
		w.fault(located(err, t.Position))
		return
	}
	to, err := w.linker.resolve(args, visit.frame.enter(&t.keywords))
	switch {
	case err == nil:
		visit.Found++
		w.enter(to)
	case IsMissing(err):
		visit.Missing = append(visit.Missing, err)
	default:
		visit.Found++
		w.fault(located(err, t.Position))
	}
}

func (w *walker) target(t *Task, f *frame) (*target, error) {
	switch {
	case t.kind.isInclude() && (!t.args.Constant() || t.wholeArgs != nil):
		return nil, errNotKnown
	case t.kind.isInclude() || t.kind.isImport():
		return w.linker.resolveImport(t, f)
	}
	return nil, nil
}
