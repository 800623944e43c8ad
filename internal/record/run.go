// Package record is a run as data: why it began, each task with what it read
// and wrote, and how it ended. Logs, status, Events, metrics, traces, pruning
// and the commands all read this one record.
//
// A [Recorder] builds a [Run] while it is under way. Its text holds no secret.
// Only the fields that JSON leaves out can, and [Run.Public] drops those.
package record

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Run is one reconcile of one resource.
type Run struct {
	ID         string   `json:"id"`
	Resource   Resource `json:"resource"`
	Generation int64    `json:"generation"`
	// Finalizing says that the run is for the resource's deletion.
	Finalizing bool      `json:"finalizing,omitempty"`
	Started    time.Time `json:"started"`
	Seconds    float64   `json:"seconds"`
	Outcome    Outcome   `json:"outcome"`
	// Message says why the run failed, was cancelled or was requeued.
	Message string  `json:"message,omitempty"`
	Trigger Trigger `json:"trigger"`
	Recap   Recap   `json:"recap"`
	// Tasks are in the order in which they started.
	Tasks []Task `json:"tasks"`
	// OmittedTasks counts the tasks past [MaxTasks] that had nothing to report.
	OmittedTasks int `json:"omittedTasks,omitempty"`
	// Changes are those that no task made, such as pruning. [Run.AllChanges] has the tasks' too.
	Changes []Change `json:"changes,omitempty"`
	// Children are the objects that the run asked for.
	Children []Ref `json:"children,omitempty"`
	// Doubts say why the run is no proof of what the resource needs. A run that has one prunes nothing.
	Doubts []Doubt `json:"doubts,omitempty"`
	// Unpruned are the children that would have been pruned but for Doubts.
	Unpruned []Ref `json:"unpruned,omitempty"`
	// NextSeconds is the time from the run's end to the next one by period, retry or requeue_after, if any.
	NextSeconds float64 `json:"nextSeconds,omitempty"`
}

// Outcome is how a run ended.
type Outcome string

// Requeued is a run that requeue_after ended with tasks still to run. Cancelled
// is one that was stopped from outside; one that passed its time limit is Failed.
const (
	Running   Outcome = "running"
	Succeeded Outcome = "succeeded"
	Failed    Outcome = "failed"
	Requeued  Outcome = "requeued"
	Cancelled Outcome = "cancelled"
)

// Ref names an object or, with no name, a kind.
type Ref struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
}

// String is as in "ConfigMap default/web".
func (r Ref) String() string {
	switch {
	case r.Name == "":
		return r.Kind
	case r.Namespace == "":
		return r.Kind + " " + r.Name
	}
	return r.Kind + " " + r.Namespace + "/" + r.Name
}

// Resource is the object that a run is for.
type Resource struct {
	Ref
	UID string `json:"uid"`
}

// Trigger is why a run began.
type Trigger struct {
	Reason Reason `json:"reason"`
	// Object is the child, or other object, that changed.
	Object string `json:"object,omitempty"`
	// Fields are the paths that changed, in Object or else in the resource.
	Fields []string `json:"fields,omitempty"`
	// Manager is the field manager that made the change, if the server says.
	Manager string `json:"manager,omitempty"`
}

// String is as in "child-changed ConfigMap default/web data.colour by kubectl-edit".
func (t Trigger) String() string {
	words := []string{string(t.Reason), t.Object, strings.Join(t.Fields, ", ")}
	if t.Manager != "" {
		words = append(words, "by "+t.Manager)
	}
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " ")
}

// Reason is the kind of a [Trigger].
type Reason string

// The reasons for a run.
const (
	Created         Reason = "created"
	OperatorStarted Reason = "operator-started"
	SpecChanged     Reason = "spec-changed"
	Deleted         Reason = "deleted"
	ChildChanged    Reason = "child-changed"
	ChildDeleted    Reason = "child-deleted"
	// ReadChanged is for an object that the role only read, under watchReads.
	ReadChanged  Reason = "read-changed"
	Period       Reason = "period"
	Retry        Reason = "retry"
	RequeueAfter Reason = "requeue-after"
	Rerun        Reason = "rerun"
	Resumed      Reason = "resumed"
	// FilesChanged is for a save under `reeve dev`.
	FilesChanged Reason = "files-changed"
)

// Recap counts tasks as Ansible's PLAY RECAP does: a loop counts once, and OK
// includes the changed and the ignored.
type Recap struct {
	OK      int `json:"ok"`
	Changed int `json:"changed"`
	Skipped int `json:"skipped"`
	Failed  int `json:"failed"`
	Rescued int `json:"rescued"`
	Ignored int `json:"ignored"`
}

// Place is a line of a file. File is relative to the operator's directory if it is inside it.
type Place struct {
	File string `json:"file"`
	Line int    `json:"line"`
}

func (p Place) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// Doubt is something that went wrong or ended early, even if the role carried on.
type Doubt struct {
	// Task and Place are empty for a doubt about the whole run.
	Task string `json:"task,omitempty"`
	Place
	Reason string `json:"reason"`
}

func (d Doubt) String() string {
	if d.Task == "" {
		return d.Reason
	}
	return fmt.Sprintf("%s: task %q: %s", d.Place, d.Task, d.Reason)
}

// Duration is Seconds as a duration.
func (r *Run) Duration() time.Duration { return time.Duration(r.Seconds * float64(time.Second)) }

// Failure is the message of a run that failed, and empty for any other.
func (r *Run) Failure() string {
	if r.Outcome != Failed {
		return ""
	}
	return r.Message
}

// AllChanges returns the changes of the tasks, in order, and then the run's own.
func (r *Run) AllChanges() (changes []Change) {
	for i := range r.Tasks {
		changes = append(changes, r.Tasks[i].Changes...)
	}
	return append(changes, r.Changes...)
}
