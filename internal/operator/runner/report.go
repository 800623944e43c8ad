package runner

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/kube"
	"github.com/reeve/reeve/internal/record"
)

// maxFailures is how many failures a message names.
const maxFailures = 3

// Message says why the run failed: file, line, task, item and cause. It is empty after a success.
func (o *Outcome) Message() string {
	failures := o.Result.Failures
	var lines []string
	for _, failure := range failures[:min(len(failures), maxFailures)] {
		safe := *failure
		safe.Position.File = o.engine.Relative(safe.Position.File)
		safe.Task = record.Clip(safe.Task, record.MaxLabel)
		safe.Msg = record.Clip(cmp.Or(safe.Msg, "the task failed"), record.MaxMessage-len(safe.Stderr))
		status := kube.HTTPStatus(failure.Err)
		if failure.NoLog && status != 0 {
			safe.Msg += fmt.Sprintf(" (HTTP %d)", status)
		}
		lines = append(lines, safe.Error())
	}
	if len(failures) > maxFailures {
		lines = append(lines, fmt.Sprintf("and %d more", len(failures)-maxFailures))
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
		at := o.engine.Relative(held.Position.String())
		notes = append(notes, fmt.Sprintf("%s: task %q: %s", at, held.Task, what))
	}
	return slices.Compact(notes)
}
