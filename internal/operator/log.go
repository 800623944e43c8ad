package operator

import (
	"fmt"
	"slices"

	"github.com/go-logr/logr"

	"github.com/reeve/reeve/internal/record"
)

// TaskLog is how much of a run's tasks is logged.
type TaskLog int

// LogNotable is what debug prints, warnings, failures, retries, and tasks that take long.
const (
	LogNothing TaskLog = iota
	LogNotable
	LogEverything
)

// log names the resource and the run. Most runs say nothing, so it is made only when one does.
func (r *reconciliation) log() logr.Logger {
	log := r.controller.log.WithValues("namespace", r.resource.Namespace, "name", r.resource.Name)
	recorder := r.recorder.Load()
	if recorder != nil {
		return log.WithValues("run", recorder.ID())
	}
	return log
}

// withLazyValues returns a logger that encodes added values only when it has a line to write.
// controller-runtime adds an ID for each reconcile, and nearly always writes nothing.
func withLazyValues(log logr.Logger) logr.Logger {
	if log.GetSink() == nil {
		return log
	}
	return log.WithSink(lazyValues{LogSink: log.WithCallDepth(1).GetSink()})
}

type lazyValues struct {
	logr.LogSink
	values []any
}

func (s lazyValues) WithValues(values ...any) logr.LogSink {
	return lazyValues{s.LogSink, slices.Concat(s.values, values)}
}

func (s lazyValues) WithName(name string) logr.LogSink {
	return lazyValues{s.LogSink.WithName(name), s.values}
}

func (s lazyValues) Info(level int, message string, values ...any) {
	s.LogSink.Info(level, message, slices.Concat(s.values, values)...)
}

func (s lazyValues) Error(err error, message string, values ...any) {
	s.LogSink.Error(err, message, slices.Concat(s.values, values)...)
}

// logEvent logs a task's lines as they happen.
func (r *reconciliation) logEvent(event record.Event) {
	task, everything := event.Task, r.operator.options.TaskLog == LogEverything
	switch event.Kind {
	case record.Warned:
		r.logTask(task, "warning", event.Text, nil)
	case record.Retrying:
		r.logTask(task, "retrying", "", task.Failure, "attempt", fmt.Sprintf("%d of %d", task.Attempt, task.Attempts))
	case record.ItemEnded:
		item := task.Items[len(task.Items)-1]
		if everything || item.Output != "" || item.Failure != nil {
			r.logTask(task, item.Status, item.Output, item.Failure, "item", item.Label)
		}
	case record.TaskEnded:
		if everything || task.Output != "" || task.Failure != nil {
			r.logTask(task, task.Status, task.Output, task.Failure, "seconds", task.Seconds)
		}
	}
}

// logTask takes a nil task for a line about no task, and further keys and values.
func (r *reconciliation) logTask(task *record.Task, status record.Status, message string, failure *record.Failure,
	more ...any,
) {
	if task == nil {
		task = &record.Task{}
	}
	if failure != nil {
		message = failure.Message
		if failure.RC != nil {
			more = append(more, "rc", *failure.RC, "stderr", failure.Stderr)
		}
	}
	line := []any{"task", task.Name, "at", fmt.Sprint(task.Place), "status", string(status), "message", message}
	r.log().Info("task", append(line, more...)...)
}

// logRun is silent, at the usual level, of a run that succeeded and changed nothing.
func (r *reconciliation) logRun(summary string) {
	run, held, level := r.ended, heldBack(r.ended), 0
	if summary == "" && held == "" && run.Outcome == record.Succeeded && r.operator.options.TaskLog != LogEverything {
		level = 1
	}
	if !r.controller.log.V(level).Enabled() {
		return
	}
	line := []any{
		"generation", run.Generation, "trigger", run.Trigger.String(), "outcome", string(run.Outcome),
		"failure", run.Failure(), "changes", summary, "seconds", run.Seconds,
		"ok", run.Recap.OK, "changed", run.Recap.Changed, "skipped", run.Recap.Skipped,
	}
	if held != "" {
		line = append(line, "pruning", held)
	}
	if run.Outcome == record.Cancelled || run.Outcome == record.Requeued {
		line = append(line, "message", run.Message)
	}
	if run.Outcome == record.Cancelled {
		r.log().Info("cancelled", line...)
	} else {
		r.log().V(level).Info("reconciled", line...)
	}
}
