package play

import (
	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/templar"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/ansible/value/pyyaml"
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
