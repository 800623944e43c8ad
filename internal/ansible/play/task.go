package play

import (
	"slices"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/py/pyyaml"
	"github.com/reeve/reeve/internal/ansible/templar"
	"github.com/reeve/reeve/internal/ansible/value"
)

type (
	expr      = templar.Program
	condition = templar.Condition
	// varSet maps names to values, or to the *expr of a value in a file.
	varSet = value.Dict
)

// Task is a parsed task or block. It is shared by all runs and never changes.
type Task struct {
	// Name is as written, and may be empty.
	Name     string
	Position value.Position
	// Node is the task's YAML, with the position of every keyword.
	Node *pyyaml.Node
	// Action is the module's name as written, and empty for a block.
	Action string
	// Module is nil for a block, and for a module that is not native.
	Module *module.Module
	// Args are untemplated, with key=value text and the args keyword taken in.
	Args *value.Dict
	// LoopLookup is the lookup of a with_* loop.
	LoopLookup string
	// Register is the variable that takes the result, if any.
	Register string
	// Block, Rescue and Always are a block's parts.
	Block, Rescue, Always []*Task

	keywords
	kind kind
	// dir holds the task's file.
	dir string
	// imports says that this is a static import, or a block with one inside.
	imports bool

	name, args *expr
	// wholeArgs is a template that gives a dict of further arguments.
	wholeArgs *expr
	// apply holds the keywords that a dynamic include gives to its tasks.
	apply *keywords
	// that holds an assert's conditions.
	that []*condition

	loop                           *expr
	control                        loopControl
	until, changedWhen, failedWhen []*condition
	retries, delay, async, poll    *expr
	listen                         []string
}

// kind tells apart the tasks that the runner treats specially.
type kind int

const (
	kindModule kind = iota
	kindBlock
	kindSetFact
	kindIncludeVars
	kindMeta
	kindIncludeTasks
	kindIncludeRole
	kindImportTasks
	kindImportRole
)

func (k kind) isInclude() bool { return k == kindIncludeTasks || k == kindIncludeRole }
func (k kind) isImport() bool  { return k == kindImportTasks || k == kindImportRole }

type loopControl struct {
	loopVar, indexVar, label, pause, extended, allItems *expr
	breakWhen                                           []*condition
}

// keywords are what a play, role entry, block or import hands down to its tasks.
type keywords struct {
	// These add to those from further out.
	when                        []*condition
	tags                        []*expr
	environment, moduleDefaults []*expr
	collections                 []string

	// These replace those from further out.
	ignoreErrors, noLog, checkMode, diff, timeout *expr
	notify, become, delegateTo                    *expr

	vars *varSet
}

// taskFile is a parsed list of tasks.
type taskFile struct {
	tasks []*Task
	// foreign are its tasks, at any depth, whose modules are not native.
	foreign []*Task
}

// Arguments returns the task's arguments, and the template that gives further ones. Either may be nil.
func (t *Task) Arguments() (own, further *templar.Program) { return t.args, t.wholeArgs }

// Loop returns the task's items and the names of its loop's variables. Each may be nil.
func (t *Task) Loop() (items, itemVar, indexVar *templar.Program) {
	return t.loop, t.control.loopVar, t.control.indexVar
}

// Vars returns the variables of the task's vars keyword.
func (t *Task) Vars() map[string]*templar.Program {
	vars := map[string]*expr{}
	for name, v := range t.vars.All() {
		vars[value.Str(name)] = v.(*expr)
	}
	return vars
}

// Keywords returns the values of the task's other keywords, and its conditions.
func (t *Task) Keywords() ([]*templar.Program, []*templar.Condition) {
	c := t.control
	exprs := slices.Concat(t.tags, t.environment, t.moduleDefaults, []*expr{
		t.retries, t.delay, t.ignoreErrors, t.noLog, t.checkMode, t.diff, t.timeout,
		t.notify, t.become, t.delegateTo, c.loopVar, c.indexVar, c.label, c.pause, c.extended,
	})
	return slices.DeleteFunc(exprs, func(e *expr) bool { return e == nil }),
		slices.Concat(t.when, t.until, t.changedWhen, t.failedWhen, t.that, c.breakWhen)
}

// Templates lists what the task's own arguments and keywords use, and their syntax errors.
func (t *Task) Templates() (all templar.Listing) {
	add := func(listing templar.Listing) {
		all.Uses, all.Faults = append(all.Uses, listing.Uses...), append(all.Faults, listing.Faults...)
	}
	exprs, conditions := t.Keywords()
	exprs = append(exprs, t.args, t.wholeArgs, t.loop)
	for _, v := range t.vars.All() {
		exprs = append(exprs, v.(*expr))
	}
	for _, e := range exprs {
		if e != nil {
			add(e.List())
		}
	}
	for _, condition := range conditions {
		add(condition.List())
	}
	return all
}
