package record

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"
)

// Limits on one record. A task past MaxTasks is kept only if it has something to report.
const (
	MaxTasks  = 10_000
	maxDoubts = 20
)

// Observer is told of an operator's runs, from several goroutines. Each field is optional, and must not block.
type Observer struct {
	// Started is given a run that begins. It may keep the recorder, to take snapshots.
	Started func(*Recorder)
	// Ended is given each run that Started was. Observers share it, and must not change it.
	Ended func(*Run)
	// Gone is told of a resource that the operator no longer serves, after its last run has ended.
	Gone func(Resource)
}

// EventKind says what an [Event] reports.
type EventKind int

// Requested comes before the request is answered.
const (
	PlayStarted EventKind = iota
	TaskStarted
	Requested
	Retrying
	Warned
	ItemEnded
	TaskEnded
)

// Event is a step of a run. The item or request that it reports is the task's last.
type Event struct {
	Kind EventKind
	// Task is nil for PlayStarted, and for a warning outside any task. It must be neither kept nor changed.
	Task *Task
	// Text is the play's name, or the warning.
	Text string
	// Result is what the task or item that ended gave, for a listener that prints results.
	// It can hold a secret, and is no part of the record.
	Result any
}

// Recorder builds the record of a run. One goroutine, the run's, writes to it
// and listens; any may call [Recorder.Snapshot] and [Recorder.Current].
// A nil Recorder records nothing.
type Recorder struct {
	listeners []func(Event)

	// mu guards run and open against readers on other goroutines.
	mu  sync.Mutex
	run Run
	// open says that the last task is under way.
	open bool
}

// Start begins the record of a run, and gives it an ID and a time.
func Start(run Run) *Recorder {
	run.ID, run.Started, run.Outcome = fmt.Sprintf("%010x", rand.Uint64()>>24), time.Now(), Running
	return &Recorder{run: run}
}

// ID returns the run's.
func (r *Recorder) ID() string { return r.run.ID }

// Resource returns the run's, or the zero value.
func (r *Recorder) Resource() Resource {
	if r == nil {
		return Resource{}
	}
	return r.run.Resource
}

// Started returns the run's start.
func (r *Recorder) Started() time.Time { return r.run.Started }

// Listen has each later event passed to listener, on the run's goroutine.
func (r *Recorder) Listen(listener func(Event)) { r.listeners = append(r.listeners, listener) }

// Edit changes the run.
func (r *Recorder) Edit(edit func(*Run)) {
	if r != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		edit(&r.run)
	}
}

// EditTask changes the task under way, if there is one.
func (r *Recorder) EditTask(edit func(*Task)) {
	r.Edit(func(run *Run) {
		if r.open {
			edit(&run.Tasks[len(run.Tasks)-1])
		}
	})
}

// Report changes the task under way, if there is one, and tells the listeners. edit may be nil.
func (r *Recorder) Report(event Event, edit func(*Task)) {
	if r == nil {
		return
	}
	if r.open {
		event.Task = &r.run.Tasks[len(r.run.Tasks)-1]
	} else if event.Kind != PlayStarted && event.Kind != Warned {
		return
	}
	if edit != nil {
		r.EditTask(edit)
	}
	for _, listener := range r.listeners {
		listener(event)
	}
}

// StartTask adds a task, to which all that follows belongs until [Recorder.EndTask].
func (r *Recorder) StartTask(task Task) {
	r.Edit(func(run *Run) {
		task.Status, task.Offset = TaskRunning, time.Since(run.Started).Seconds()
		run.Tasks, r.open = append(run.Tasks, task), true
	})
	r.Report(Event{Kind: TaskStarted}, nil)
}

// EndTask completes the task under way. edit gives it its status, and result is as in an [Event].
func (r *Recorder) EndTask(result any, edit func(*Task)) {
	r.Report(Event{Kind: TaskEnded, Result: result}, func(task *Task) {
		task.Seconds = time.Since(r.run.Started).Seconds() - task.Offset
		edit(task)
	})
	r.Edit(func(run *Run) {
		last := len(run.Tasks) - 1
		if r.open && last >= MaxTasks && run.Tasks[last].uneventful() {
			run.Tasks = run.Tasks[:last]
			run.OmittedTasks++
		}
		r.open = false
	})
}

func (t *Task) uneventful() bool { return t.Failure == nil && len(t.Changes) == 0 && !t.OnChange }

// Request notes what the task under way asks of the cluster, before it is answered.
func (r *Recorder) Request(request Request) {
	r.Report(Event{Kind: Requested}, func(task *Task) { task.Requests = append(task.Requests, request) })
}

// Sent notes that the last request went to the server. refusal is the HTTP status of a refusal, or 0.
func (r *Recorder) Sent(refusal int) {
	r.EditTask(func(task *Task) {
		last := len(task.Requests) - 1
		if last >= 0 {
			task.Requests[last].Sent, task.Requests[last].HTTPStatus = true, refusal
		}
	})
}

// Change notes a change, by the task under way or else by the run. Its Diff is filled in later.
func (r *Recorder) Change(change Change) {
	r.Edit(func(run *Run) {
		changes := &run.Changes
		if r.open {
			changes = &run.Tasks[len(run.Tasks)-1].Changes
		}
		*changes = append(*changes, change)
	})
}

// Doubt notes that something went wrong or ended early, in the task under way
// if there is one. The reason is in reeve's words, and quotes no value.
func (r *Recorder) Doubt(reason string) {
	doubt := Doubt{Reason: reason}
	r.EditTask(func(task *Task) { doubt.Task, doubt.Place = task.Name, task.Place })
	r.Edit(func(run *Run) {
		if len(run.Doubts) < maxDoubts && !slices.Contains(run.Doubts, doubt) {
			run.Doubts = append(run.Doubts, doubt)
		}
	})
}

// Doubts returns those noted so far. With none, the run may prune.
func (r *Recorder) Doubts() (doubts []Doubt) {
	r.Edit(func(run *Run) { doubts = slices.Clone(run.Doubts) })
	return doubts
}

// Changes returns [Run.AllChanges] so far.
func (r *Recorder) Changes() (changes []Change) {
	r.Edit(func(run *Run) { changes = run.AllChanges() })
	return changes
}

// OnChange returns [Task.OnChange] of the task under way.
func (r *Recorder) OnChange() (onChange bool) {
	r.EditTask(func(task *Task) { onChange = task.OnChange })
	return onChange
}

// Current returns a copy of the task under way, bodies included.
func (r *Recorder) Current() (current Task, ok bool) {
	r.EditTask(func(task *Task) {
		current, ok = *task, true
		current.Requests, current.Changes = slices.Clone(task.Requests), slices.Clone(task.Changes)
		current.Items = slices.Clone(task.Items)
		current.Seconds = time.Since(r.run.Started).Seconds() - task.Offset
	})
	return current, ok
}

// Snapshot returns [Run.Public] of the run as it stands.
func (r *Recorder) Snapshot() (snapshot *Run) {
	r.Edit(func(run *Run) {
		snapshot = run.Public()
		if run.Outcome == Running {
			snapshot.Seconds = time.Since(run.Started).Seconds()
		}
		if r.open {
			task := &snapshot.Tasks[len(snapshot.Tasks)-1]
			task.Seconds = snapshot.Seconds - task.Offset
		}
	})
	return snapshot
}

// End completes the record and returns it. Nothing may be recorded after that.
func (r *Recorder) End(outcome Outcome, message string) *Run {
	r.Edit(func(run *Run) {
		run.Outcome, run.Message, run.Seconds = outcome, message, time.Since(run.Started).Seconds()
		r.open, r.listeners = false, nil
	})
	return &r.run
}
