package history

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/reeve/reeve/internal/kube"
	"github.com/reeve/reeve/internal/operator"
	"github.com/reeve/reeve/internal/record"
)

// State is how a resource stands, in one word.
type State string

// The states, from the most urgent.
const (
	Failing  State = "failing"
	Spinning State = "spinning"
	Waiting  State = "waiting"
	Paused   State = "paused"
	Ready    State = "ready"
	Deleted  State = "deleted"
)

// States lists them from the most urgent.
var States = []State{Failing, Spinning, Waiting, Paused, Ready, Deleted}

// NeedsAttention is false for a resource that is ready or gone.
func (s State) NeedsAttention() bool { return s != Ready && s != Deleted }

const (
	// A resource spins after spinRuns runs that each changed something, with less than spinGap between them.
	spinRuns = 5
	spinGap  = 5 * time.Minute
	// A run shorter than longRun does not change its resource's state, so that a retry does not hide a failure.
	longRun = 2 * time.Second
)

// Resource is one line of the overview.
type Resource struct {
	record.Resource
	State State `json:"state"`
	// Why explains every state but Ready.
	Why     string    `json:"why,omitempty"`
	LastRun time.Time `json:"lastRun,omitzero"`
	NextRun time.Time `json:"nextRun,omitzero"`
}

// Operator is the one whose runs a history holds.
type Operator interface {
	Resources() (resources []operator.Resource, synced bool)
}

func nextStreak(streak int, last, run *kept) int {
	switch {
	case run.ChangeCount == 0 || asked(run.Trigger):
		return 0
	case last == nil || run.Started.Sub(last.Started) > spinGap:
		return 1
	}
	return streak + 1
}

// asked reports whether a person started the run, so that changes are to be expected.
func asked(trigger record.Trigger) bool {
	switch trigger.Reason {
	case record.SpecChanged:
		return trigger.Manager != kube.FieldManager
	case record.Created, record.OperatorStarted, record.Rerun, record.Resumed, record.FilesChanged, record.Deleted:
		return true
	}
	return false
}

// glance is what a state is judged from. It is copied under the history's lock, and read outside it.
type glance struct {
	running *record.Recorder
	last    Run
	streak  int
}

func (e *entry) glance() (g glance) {
	if e == nil {
		return g
	}
	if last := e.latest(); last != nil {
		g.last = last.Run
	}
	g.running, g.streak = e.running, e.streak
	return g
}

func (g glance) describe(served operator.Resource) Resource {
	resource := Resource{Resource: served.Resource, NextRun: served.NextRun}
	resource.State, resource.Why = g.state(served)
	if g.last.Run != nil {
		resource.LastRun = g.last.Started
	}
	return resource
}

func (g glance) state(served operator.Resource) (State, string) {
	last := g.last.Run
	if g.running != nil {
		run := g.running.Snapshot()
		if run.Outcome == record.Running && (last == nil || run.Duration() > longRun) {
			return Waiting, describeRunning(run) + describeDelayed(run, served)
		}
	}
	switch {
	case served.Paused:
		return Paused, "nothing runs until it is resumed"
	case last != nil && last.Outcome == record.Failed:
		return Failing, last.Message
	case g.streak >= spinRuns && time.Since(last.Started) < spinGap:
		return Spinning, describeSpin(last, g.streak)
	case last != nil && last.Outcome == record.Running:
		return Waiting, describeRunning(last)
	case last != nil && last.Outcome != record.Succeeded:
		return Waiting, cmp.Or(last.Message, "the last run was "+string(last.Outcome))
	}
	return stateOfConditions(served.Conditions(), last != nil)
}

// stateOfConditions finds what no run shows: children that are not ready, and a failure whose run was evicted.
func stateOfConditions(conditions []metav1.Condition, hasRun bool) (State, string) {
	failure := meta.FindStatusCondition(conditions, "Failure")
	ready := meta.FindStatusCondition(conditions, "Ready")
	switch {
	case !hasRun && failure != nil && failure.Status == metav1.ConditionTrue:
		return Failing, failure.Message
	case ready != nil && ready.Status != metav1.ConditionTrue:
		return Waiting, cmp.Or(ready.Message, "the Ready condition is "+string(ready.Status))
	}
	return Ready, ""
}

func describeRunning(run *record.Run) string {
	if len(run.Tasks) == 0 {
		return "a run has begun"
	}
	task := &run.Tasks[len(run.Tasks)-1]
	why := fmt.Sprintf("%s: task %q has run for %s", task.Place, task.Name,
		duration.HumanDuration(time.Duration(task.Seconds*float64(time.Second))))
	if task.Attempts > 0 {
		why += fmt.Sprintf(", at attempt %d of %d", task.Attempt, task.Attempts)
	}
	if task.WaitsFor != "" {
		why += ", and waits for " + task.WaitsFor
	}
	return why
}

// describeDelayed says what else waits for a run to end.
func describeDelayed(run *record.Run, served operator.Resource) string {
	switch {
	case served.UID == "":
		return "; its resource is gone"
	case served.UID != run.Resource.UID:
		return "; it is for an earlier resource of this name"
	case served.Paused:
		return "; the resource is paused once this run ends"
	}
	return ""
}

func describeSpin(last *record.Run, streak int) string {
	why := fmt.Sprintf("%d runs in a row changed something", streak)
	if changes := last.AllChanges(); len(changes) > 0 {
		why += ", the last " + changes[0].String()
	}
	return why + "; trigger: " + DescribeTrigger(last.Trigger)
}

var reasonWords = map[record.Reason]string{
	record.Created:         "the resource was created",
	record.OperatorStarted: "the operator started",
	record.SpecChanged:     "the resource changed",
	record.Deleted:         "the resource is being deleted",
	record.Period:          "the reconcile period passed",
	record.Retry:           "a retry",
	record.RequeueAfter:    "requeue_after",
	record.Rerun:           "a rerun",
	record.Resumed:         "the resource was resumed",
	record.FilesChanged:    "the operator's files changed",
}

// DescribeTrigger says in a few words why a run began.
func DescribeTrigger(trigger record.Trigger) string {
	words := cmp.Or(reasonWords[trigger.Reason], string(trigger.Reason))
	switch {
	case trigger.Reason == record.ChildDeleted:
		words = trigger.Object + " was deleted"
	case trigger.Object != "":
		words = trigger.Object + " changed"
	}
	if len(trigger.Fields) > 0 {
		words += " in " + strings.Join(trigger.Fields, ", ")
	}
	if trigger.Manager != "" {
		words += ", by " + trigger.Manager
	}
	return words
}
