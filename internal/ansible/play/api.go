// Package play turns playbooks and roles into plans, and runs them on localhost.
//
// An [Engine] holds the plugins and everything parsed so far. A [Plan] is a
// playbook or a role of that engine, and [Plan.Run] runs it once. Playbooks and
// roles are read at first use and never again, so to see an edit make a new
// engine; templates and other files that tasks read follow their edits. Engines
// and plans are safe for concurrent use: all that a run changes lives in the run.
package play

import (
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/record"
)

// Options say how one run goes. The zero value is ansible-playbook's default.
type Options struct {
	// ExtraVars beat every other variable. Their plain strings are templates,
	// and their *value.Text is not. The run does not change them.
	ExtraVars *value.Dict
	// FromSpec, if set, reports whether an extra var is a key of a resource's spec.
	// Such a one gives way to a result that is registered under its name.
	FromSpec func(name string) bool
	// FallbackVars lose to every other variable, but for a role default that is a
	// dict with the same keys: that one is a placeholder for running the role by hand.
	FallbackVars *value.Dict
	// Check asks what would change, and Diff asks modules to show it.
	Check, Diff bool
	// Tags and SkipTags select tasks.
	Tags, SkipTags []string
	Verbosity      int
	// Periodic says that the run's start was a matter of chance. It may then see the project's
	// files as another run did a tenth of a second before, unless a task may have written one since.
	Periodic bool
	// FullResults is for a listener that prints results. Without it modules leave out what no task reads.
	FullResults bool
	// GatherFacts decides for plays that do not say. Nil leaves it to [Settings.Gathering].
	GatherFacts *bool
	// InventoryFile and PlaybookDir replace the values of inventory_file and
	// playbook_dir. Neither has to exist, and files are still found beside the real playbook.
	InventoryFile, PlaybookDir string
	// DryRun keeps modules and lookups that are marked Outside from running, and
	// modules from writing any file but the run's temporary ones. It does not wait for `until`.
	// They are listed in [Result.NotRun].
	DryRun bool
	// Unanswered, if set, lets a dry run try the plugins whose calls all pass the run's stubs. It counts
	// the calls that those have refused, and a plugin that adds to the count is held back after all.
	Unanswered func() int64
	// SourceOf, if set, says where one of ExtraVars or FallbackVars came from, for the record of a failure.
	SourceOf func(name string) (source string, at value.Position)
}

// Lazy is a variable of [Options] that is costly to make and seldom read. It is called at each read.
type Lazy func() value.Value

// Recap counts a run's tasks.
type Recap = record.Recap

// TaskResult is what a task or loop item gave. With no_log, all of it is censored.
type TaskResult struct {
	// Dict is what register would store, and Msg its msg as text. Their secrets are masked.
	Dict *value.Dict
	Msg  string
	// Shown says that the result is meant to be printed, as debug's is.
	Shown bool
}

// ResultOf returns the result that comes with an event of the kind ItemEnded or TaskEnded.
func ResultOf(event record.Event) TaskResult {
	if done, ok := event.Result.(*outcome); ok {
		return done.public()
	}
	return TaskResult{}
}

// Result is what came of a run.
type Result struct {
	Recap Recap
	// Unfinished says that module.ErrEndRun ended the run with tasks still to run.
	Unfinished bool
	// Stopped is the cause if the run was cut off from outside. Such a run has failed.
	Stopped error
	// Facts are what set_fact set, as stored.
	Facts *value.Dict
	// NoLogFacts names those of them that a task with no_log set.
	NoLogFacts []string
	// Stats are what set_stats set.
	Stats *value.Dict
	// Failures are those that failed the run, in order; rescued and ignored ones
	// are left out. A loop has one for each failed item. A plan that does not
	// load gives one too.
	Failures []*Failure
	// NotRun lists what [Options.DryRun] held back.
	NotRun []NotRun
}

// Failed reports whether the run failed.
func (r *Result) Failed() bool { return len(r.Failures) > 0 }

// Failure is a task or loop item that failed, or a file that did not load.
type Failure struct {
	// Task is the task's name, and empty for a fault outside any task.
	Task     string
	Module   string
	Position value.Position
	// Cause is where the fault itself is, if that is known: in a template, say.
	Cause value.Position
	// Item is the label of the loop item, if there is one.
	Item string
	// Msg is the result's msg. With NoLog it and Item are censored.
	Msg   string
	NoLog bool
	// Stderr is the end of what a failed command wrote there.
	Stderr string
	// Err is the cause, for errors.As. Its text is not censored.
	Err error
}

// Error says where and why, and is safe to show.
func (f *Failure) Error() string {
	text := f.Msg
	if f.Stderr != "" {
		text += ": " + f.Stderr
	}
	if f.Item != "" {
		text = "item " + f.Item + ": " + text
	}
	if f.Task != "" {
		text = "task \"" + f.Task + "\": " + text
	}
	if f.Position.File != "" {
		text = f.Position.String() + ": " + text
	}
	return text
}

func (f *Failure) Unwrap() error { return f.Err }

// NotRun is a module or lookup that a dry run held back.
type NotRun struct {
	Task string
	// Plugin is the full name of the module or lookup.
	Plugin   string
	Position value.Position
}
