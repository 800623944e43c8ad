package runner

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/kube"
)

// Limits on what a run says.
const (
	maxFailures     = 3
	maxFailureBytes = 1000
	maxItemBytes    = 120
	maxLines        = 2000
	maxLineBytes    = 16 << 10
)

// Detail is how much of a run is kept for the log.
type Detail int

// Notable is what debug prints, warnings, and failures that the role ignored or rescued.
const (
	Nothing Detail = iota
	Notable
	Everything
)

// Line is one task's or loop item's entry in the log.
type Line struct {
	Task, Position, Item string
	// Status is a play.Status, or "warning".
	Status  string
	Message string
}

func (o *Outcome) note(event *play.Event, detail Detail) {
	done := event.Kind == play.TaskDone || event.Kind == play.ItemDone
	notable := event.Kind == play.Warning || done && (event.Shown && event.Status != play.Skipped || event.Status == play.Failed)
	switch {
	case detail == Nothing, !notable && (!done || detail != Everything):
	case len(o.lines) == maxLines:
		o.dropped++
	default:
		line := Line{Task: event.Name, Position: event.Position.String(), Item: event.Item, Status: string(event.Status), Message: event.Msg}
		if event.Kind == play.Warning {
			line.Status = "warning"
		} else if event.Shown && line.Message == "" && !event.NoLog {
			line.Message = shown(event.Result)
		}
		o.lines = append(o.lines, line)
	}
}

// shown is what `debug: var=` found.
func shown(result *value.Dict) string {
	result = result.Clone()
	for _, key := range []string{"changed", "failed", "results", "skipped"} {
		result.Delete(key)
	}
	return value.Repr(result)
}

// Lines returns the run's log. It is held back to the end, because a role may
// print a password before it stores it in a Secret.
func (o *Outcome) Lines() []Line {
	lines := make([]Line, len(o.lines), len(o.lines)+1)
	for i, line := range o.lines {
		lines[i] = Line{
			Task: o.Redact(line.Task), Position: o.relative(line.Position), Item: Clip(o.Redact(line.Item), maxItemBytes),
			Status: line.Status, Message: Clip(o.Redact(o.relative(line.Message)), maxLineBytes),
		}
	}
	if o.dropped > 0 {
		lines = append(lines, Line{Status: "warning", Message: fmt.Sprintf("%d more lines were left out", o.dropped)})
	}
	return lines
}

// Message says why the run failed: file, line, task, item and cause. It is empty after a success.
func (o *Outcome) Message() string {
	failures := o.Result.Failures
	var lines []string
	for _, failure := range failures[:min(len(failures), maxFailures)] {
		safe := *failure
		safe.Position.File = o.relative(safe.Position.File)
		safe.Task = Clip(o.Redact(safe.Task), maxItemBytes)
		safe.Item = Clip(o.Redact(safe.Item), maxItemBytes)
		safe.Msg = Clip(o.Redact(o.relative(cmp.Or(safe.Msg, "the task failed"))), maxFailureBytes)
		if status := kube.HTTPStatus(failure.Err); failure.NoLog && status != 0 {
			safe.Msg += fmt.Sprintf(" (HTTP %d)", status)
		}
		lines = append(lines, safe.Error())
	}
	if more := len(failures) - maxFailures; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(lines, "\n")
}

// NotRun says what a dry run held back, once for each task.
func (o *Outcome) NotRun() (notes []string) {
	for _, held := range o.Result.NotRun {
		what := held.Plugin + " was not run"
		if held.Plugin == "until" {
			what = "its until condition was not waited for"
		}
		notes = append(notes, fmt.Sprintf("%s: task %q: %s", o.relative(held.Position.String()), o.Redact(held.Task), what))
	}
	return slices.Compact(notes)
}

// relative shortens the operator's own paths, which also keeps a message the same wherever it runs.
func (o *Outcome) relative(text string) string {
	if o.watch.root == string(filepath.Separator) {
		return text
	}
	return strings.ReplaceAll(text, o.watch.root+string(filepath.Separator), "")
}

// Clip bounds a message. It cuts out the middle, as the cause tends to come last.
func Clip(text string, limit int) string {
	if len(text) > limit {
		text = text[:limit*2/3] + " … " + text[len(text)-limit/3:]
	}
	return strings.ToValidUTF8(text, "")
}
