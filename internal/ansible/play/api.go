// Package play turns playbooks and roles into plans, and runs them on localhost.
//
// An [Engine] holds the plugins and everything parsed so far. A [Plan] is a
// playbook or a role of that engine, and [Plan.Run] runs it once. Files of the
// project are read at first use and never again, so to see an edit make a new
// engine. Engines and plans are safe for concurrent use: all that a run changes
// lives in the run.
package play

import (
	"github.com/reeve/reeve/internal/ansible/value"
)

// Options say how one run goes. The zero value is ansible-playbook's default.
type Options struct {
	// ExtraVars beat every other variable. Their plain strings are templates,
	// and their *value.Text is not. The run does not change them.
	ExtraVars *value.Dict
	// FallbackVars lose to every other variable, but for a role default that is a
	// dict with the same keys: that one is a placeholder for running the role by hand.
	FallbackVars *value.Dict
	// Check asks what would change, and Diff asks modules to show it.
	Check, Diff bool
	// Tags and SkipTags select tasks.
	Tags, SkipTags []string
	Verbosity      int
	// FullResults is for an observer that prints results. Without it modules leave out what no task reads.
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
	// StopAfter, if positive, ends the run without failure once that many tasks have finished.
	StopAfter int
	// Observe, if set, is called on the run's goroutine for each [Event]. It must not keep the pointer.
	Observe func(*Event)
}

// Lazy is a variable of [Options] that is costly to make and seldom read. It is called at each read.
type Lazy func() value.Value

// Status is how a task or a loop item ended.
type Status string

// A failure that ignore_errors covers is Failed, with [Event.Ignored] set.
const (
	OK      Status = "ok"
	Changed Status = "changed"
	Skipped Status = "skipped"
	Failed  Status = "failed"
)

// EventKind says what an [Event] reports.
type EventKind int

// A task sends TaskStarted, an ItemDone for each item of its loop, and TaskDone.
// Retrying and Warning may come in between.
const (
	PlayStarted EventKind = iota
	TaskStarted
	ItemDone
	Retrying
	Warning
	TaskDone
)

// Event is a step of a run.
type Event struct {
	Kind EventKind
	// Name is the task's name, templated, or else its module. For PlayStarted it is the play's name.
	Name string
	// Role is the name of the task's role, if it has one.
	Role string
	// Module is the module's name as the task wrote it.
	Module   string
	Position value.Position
	Handler  bool
	Status   Status
	Ignored  bool
	// Msg is the result's msg as text, or the warning.
	Msg string
	// Item is the label of a loop item.
	Item string
	// NoLog says that the task hides its data: Msg, Item, Result and Err are then censored.
	NoLog bool
	// Result is what register would store.
	Result *value.Dict
	// Shown says that the result is meant to be printed, as debug's is.
	Shown bool
	// Err is why the task or item failed.
	Err error
}

// Recap counts tasks as Ansible's PLAY RECAP does: a loop counts once, and OK
// includes the changed and the ignored.
type Recap struct {
	OK, Changed, Skipped, Failed, Rescued, Ignored int
}

// Result is what came of a run.
type Result struct {
	Recap Recap
	// Ended says that the run stopped early without failure: by end_play,
	// end_host, module.ErrEndRun or [Options.StopAfter].
	Ended bool
	// Facts are what set_fact set, as stored.
	Facts *value.Dict
	// NoLogFacts names those of them that a task with no_log set.
	NoLogFacts []string
	// Stats are what set_stats set.
	Stats *value.Dict
	// Failures are those that failed the run, in order; rescued and ignored ones
	// are left out. A loop has one for each failed item. A plan that does not
	// load, and a cancelled context, give one too.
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
	// Err is the cause, for errors.As. Its text is not censored.
	Err error
}

// Error says where and why, and is safe to show.
func (f *Failure) Error() string {
	text := f.Msg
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
