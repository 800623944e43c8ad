package play

import (
	"cmp"
	"context"
	"time"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/templar"
	"github.com/reeve/reeve/internal/ansible/value"
)

// scope is what the current task can see: variables, files and plugins. It is the
// module.Task of modules and the templar.Host of templates. A [run] moves it
// from task to task, and so does a walk, which runs nothing.
type scope struct {
	// ctx is that of the tasks, and commands that of what acts outside, which is left
	// to finish when the run drains. The always sections of a stopped run get others.
	ctx, commands context.Context
	// shared is what the run shares with its modules and the program around it.
	shared  *module.Run
	engine  *Engine
	options Options
	templar *templar.Templar
	step
	notes

	// hostFacts are gathered or returned by modules, by their names in ansible_facts.
	// injected holds them again as variables.
	hostFacts, injected *value.Dict
	// gatherAt is when facts were asked for, until they are first read.
	gatherAt time.Time
	gathered bool
	// lacksPython says that facts have been gathered, all but those of Python.
	lacksPython bool
	// includedVars are from include_vars, and facts from set_fact and register.
	includedVars, facts value.Dict
	inventory           inventory
	// usedAsSecrets is for [scope.withSecrets].
	usedAsSecrets []string
	// stats and notRun are those of the [Result].
	stats  *value.Dict
	notRun []NotRun

	// wrote says that a task may have changed a file of the project, which is then read afresh.
	wrote bool
	// temporary are the files and directories that a dry run may write, and removes at its end.
	temporary []string
	// noLookups says that templates are only being looked at.
	noLookups bool
}

func (e *Engine) newScope(ctx context.Context, options Options) *scope {
	e.project.beginRound(options.Periodic)
	s := &scope{ctx: ctx, shared: module.RunOf(ctx), engine: e, options: options}
	s.commands = cmp.Or(s.shared.UntilStop(), ctx)
	s.shared.Secrets().Own = e.spellsOut
	s.templar = e.templates.NewTemplar(ctx, s)
	return s
}

// step is the task under way.
type step struct {
	task  *Task
	frame *frame
	// locals are the loop's variables and what the task has set so far.
	locals *value.Dict
	view   view
	noLog  bool
	// onChange is [record.Task.OnChange].
	onChange bool
	// quiet is the quiet argument of an assert.
	quiet bool
	// template is the file being rendered, if any.
	template rendering
	// searchDir replaces "files" while with_first_found looks for a file.
	searchDir string
	// inputs are what the module has been given besides its arguments: its environment and rendered files.
	inputs []value.Value
	// decryptedTemplates counts the uses of encrypted templates, whose output is secret.
	decryptedTemplates int
	// name is the templated name, once it has been needed.
	name string
}

// noTask stands for the current task between tasks.
var noTask = &Task{}

func (s *scope) at(t *Task, f *frame) { s.step = step{task: t, frame: f} }
