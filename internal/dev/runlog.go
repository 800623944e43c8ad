package dev

import (
	"fmt"
	"strings"
	"sync"

	"github.com/reeve/reeve/internal/dev/view"
	"github.com/reeve/reeve/internal/record"
)

// runLog shows what debug prints as it happens, and how each run ended. It leaves out
// what a retry only repeats, and the end of a run that changed nothing after one like it.
type runLog struct {
	screen *view.Screen

	// mu guards last, which is by the resources' UIDs.
	mu   sync.Mutex
	last map[string]*record.Run
}

func newRunLog(screen *view.Screen) *runLog {
	return &runLog{screen: screen, last: map[string]*record.Run{}}
}

func (l *runLog) observer() record.Observer {
	return record.Observer{Started: l.started, Ended: l.ended}
}

// forget has each resource's next run reported, whatever its result.
func (l *runLog) forget() {
	l.mu.Lock()
	defer l.mu.Unlock()
	clear(l.last)
}

func (l *runLog) started(recorder *record.Recorder) {
	l.mu.Lock()
	defer l.mu.Unlock()
	run, said := recorder.Snapshot(), map[string]bool{}
	last := l.last[run.Resource.UID]
	if last != nil && last.Failure() != "" && last.Generation == run.Generation {
		for i := range last.Tasks {
			for _, line := range outputOf(&last.Tasks[i]) {
				said[line] = true
			}
		}
	}
	recorder.Listen(func(event record.Event) {
		if event.Kind != record.TaskEnded {
			return
		}
		for _, line := range outputOf(event.Task) {
			if !said[line] {
				l.screen.Output(line)
			}
		}
	})
}

func outputOf(task *record.Task) (lines []string) {
	if task.Output != "" {
		lines = append(lines, about(task, task.Output))
	}
	for _, item := range task.Items {
		if item.Output != "" {
			lines = append(lines, about(task, item.Output))
		}
	}
	return lines
}

func about(task *record.Task, text string) string {
	return fmt.Sprintf("%s: %s: %s", task.Place, task.Name, text)
}

func (l *runLog) ended(run *record.Run) {
	if run.Outcome == record.Cancelled {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	last := l.last[run.Resource.UID]
	l.last[run.Resource.UID] = run
	alike := last != nil && last.Generation == run.Generation && last.Message == run.Message
	if alike && (len(run.AllChanges()) == 0 || run.Failure() != "") {
		return
	}
	for i := range run.Tasks {
		task := &run.Tasks[i]
		for _, warning := range task.Warnings {
			l.screen.Note(about(task, warning))
		}
		// A rescued error is often the cause of the failure that ends the run.
		if task.Failure != nil && !strings.Contains(run.Failure(), fmt.Sprint(task.Place)+":") {
			l.screen.Step(about(task, task.Failure.Message))
		}
	}
	switch run.Outcome {
	case record.Failed:
		l.screen.Fault(run.Resource.String() + ": " + run.Message)
	case record.Requeued:
		l.screen.Note(run.Resource.String() + ": " + run.Message)
	default:
		l.screen.Done(fmt.Sprintf("%s: %d ok, %d changed in %.1f ms",
			run.Resource, run.Recap.OK, run.Recap.Changed, run.Seconds*1000))
	}
}
