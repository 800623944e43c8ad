package operator

import (
	"slices"
	"time"

	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/reeve/reeve/internal/kube"
	"github.com/reeve/reeve/internal/operator/runner"
)

// The first three conditions, with their reasons and messages, are ansible-operator's.
const (
	conditionRunning    = "Running"
	conditionSuccessful = "Successful"
	conditionFailure    = "Failure"
	conditionReady      = "Ready"
	conditionPaused     = "Paused"

	reasonFailed    = "Failed"
	reasonImmutable = "ImmutableFieldChanged"

	// Ready's reasons are not ones that a role would pick: a Ready with any other is the role's, and is left alone.
	reasonRunInProgress = "RunInProgress"
	reasonRunSucceeded  = "RunSucceeded"
	reasonRunFailed     = "RunFailed"
	reasonRunRequeued   = "RunRequeued"
	reasonChildNotReady = "ChildNotReady"
	reasonPaused        = "PausedByAnnotation"

	messageRunning   = "Running reconciliation"
	messageSucceeded = "Last reconciliation succeeded"
	messageAwaiting  = "Awaiting next reconciliation"
	maxMessage       = 4000
)

var readyReasons = []string{
	reasonRunInProgress, reasonRunSucceeded, reasonRunFailed, reasonRunRequeued,
	reasonChildNotReady, reasonPaused, reasonImmutable,
}

// condition is one that the operator wants.
type condition struct {
	kind, status, reason, message string
	// result says that it carries ansibleResult.
	result bool
	// ifPresent leaves it out where the resource has none of its type.
	ifPresent bool
}

// Ready is the last of each list of conditions.
var (
	resumed = condition{kind: conditionPaused, status: "False", reason: "Resumed", ifPresent: true}
	running = []condition{
		{kind: conditionRunning, status: "True", reason: "Running", message: messageRunning},
		{kind: conditionSuccessful, status: "False", reason: "Running", message: messageRunning, ifPresent: true},
		resumed,
		{kind: conditionReady, status: "False", reason: reasonRunInProgress, message: messageRunning},
	}
	paused = []condition{
		{kind: conditionPaused, status: "True", reason: reasonPaused, message: messagePaused},
		{kind: conditionReady, status: "Unknown", reason: reasonPaused, message: messagePaused},
	}
)

// succeeded takes a remark for Ready's message, which may be empty.
func succeeded(remark string) []condition {
	ready := messageSucceeded
	if remark != "" {
		ready += "; " + remark
	}
	return []condition{
		{kind: conditionRunning, status: "True", reason: "Successful", message: messageAwaiting, result: true},
		{kind: conditionSuccessful, status: "True", reason: "Successful", message: messageSucceeded},
		{kind: conditionFailure, status: "False"},
		resumed,
		{kind: conditionReady, status: "True", reason: reasonRunSucceeded, message: ready},
	}
}

func requeued(message string) []condition {
	return []condition{
		{kind: conditionRunning, status: "True", reason: "Running", message: messageRunning, result: true},
		{kind: conditionSuccessful, status: "False", reason: "Running", message: messageRunning},
		{kind: conditionFailure, status: "False"},
		resumed,
		{kind: conditionReady, status: "False", reason: reasonRunRequeued, message: message},
	}
}

func failed(f *failure) []condition {
	ready := reasonRunFailed
	if f.reason != reasonFailed {
		ready = f.reason
	}
	return []condition{
		{kind: conditionRunning, status: "False", reason: "Running", message: messageRunning},
		{kind: conditionSuccessful, status: "False"},
		{kind: conditionFailure, status: "True", reason: f.reason, message: f.message, result: true},
		resumed,
		{kind: conditionReady, status: "False", reason: ready, message: f.message},
	}
}

// fields returns the condition as it is stored, keeping from old what has not changed.
func (c condition) fields(old, result map[string]any, renew bool) map[string]any {
	fields := map[string]any{
		"type": c.kind, "status": c.status, "reason": c.reason, "message": c.message,
		"lastTransitionTime": old["lastTransitionTime"],
	}
	if old["status"] != c.status || old["lastTransitionTime"] == nil {
		fields["lastTransitionTime"] = time.Now().UTC().Format(time.RFC3339)
	}
	same := old["status"] == c.status && old["reason"] == c.reason && old["message"] == c.message
	switch {
	case !c.result:
	case result != nil && (renew || !same):
		fields["ansibleResult"] = result
	case old["ansibleResult"] != nil:
		fields["ansibleResult"] = old["ansibleResult"]
	}
	return fields
}

// isRoles reports whether a stored Ready condition is one that the role set.
func isRoles(ready map[string]any) bool {
	reason, _ := ready["reason"].(string)
	return ready != nil && !slices.Contains(readyReasons, reason)
}

// OwnsCondition reports whether a stored condition is one that the operator sets, and not a role.
func OwnsCondition(stored map[string]any) bool {
	kind, _ := stored["type"].(string)
	return kind == conditionReady && !isRoles(stored) ||
		slices.Contains([]string{conditionRunning, conditionSuccessful, conditionFailure, conditionPaused}, kind)
}

// storedStatus is the part of status that the operator reads.
type storedStatus struct {
	Conditions         []map[string]any `json:"conditions"`
	ObservedGeneration any              `json:"observedGeneration"`
}

func statusOf(object *kube.Object) (stored storedStatus) {
	_ = kjson.Unmarshal(object.Status, &stored) // A status of another shape reads as having no conditions.
	return stored
}

func (s storedStatus) find(kind string) int {
	return slices.IndexFunc(s.Conditions, func(c map[string]any) bool { return c["type"] == kind })
}

// get returns a condition, or nil.
func (s storedStatus) get(kind string) map[string]any {
	i := s.find(kind)
	if i < 0 {
		return nil
	}
	return s.Conditions[i]
}

// isPaused is false for a condition of that name which the role set.
func (s storedStatus) isPaused() bool { return s.get(conditionPaused)["reason"] == reasonPaused }

// ranGeneration is the generation that status last reported on, or 0 if it does not say.
func (s storedStatus) ranGeneration() int64 {
	generation, _ := s.get(conditionSuccessful)["observedGeneration"].(int64)
	return generation
}

// neverRun reports whether no operator can have run the resource yet.
// A schema may prune all of status, so that only counts for a young one.
func neverRun(object *kube.Object, meta *kube.Metadata) bool {
	return meta.Generation == 1 && time.Since(meta.CreationTimestamp.Time) < 10*time.Minute &&
		meta.Annotations[kube.InventoryAnnotation] == "" && len(statusOf(object).Conditions) == 0
}

// startPriority puts a resource that was made, edited or deleted while the operator was away ahead of the rest.
func startPriority(watch *runner.Watch, r *resource) int {
	object, meta := r.Current()
	if meta.DeletionTimestamp != nil {
		return priorityBacklog
	}
	if watch.ManageStatus {
		stored := statusOf(object)
		ran := stored.ranGeneration()
		if stored.find(conditionSuccessful) < 0 || ran != 0 && ran != meta.Generation || stored.isPaused() != r.paused {
			return priorityBacklog
		}
	}
	return priorityRoutine
}
