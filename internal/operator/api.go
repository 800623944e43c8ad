// Package operator runs an Ansible operator on controller-runtime: it watches
// each kind, runs its role for each resource, and reports in status, Events and metrics.
package operator

import (
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/budget"
	"github.com/reeve/reeve/internal/kube"
	"github.com/reeve/reeve/internal/operator/shard"
	"github.com/reeve/reeve/internal/record"
)

// Defaults that ansible-operator has too.
const (
	DefaultReconcilePeriod = 10 * time.Hour
	DefaultVerbosity       = 2
	DefaultShutdownTimeout = 30 * time.Second
)

// Annotations by which people steer a resource's runs.
const (
	// PauseAnnotation, while it is "true", keeps the role and the finalizer from running.
	PauseAnnotation = "reeve.dev/pause"
	// RerunAnnotation stops the run under way and starts another, each time that it gets a new value.
	RerunAnnotation = "reeve.dev/rerun"
	// RerunStartedAnnotation is the operator's answer: the value of [RerunAnnotation] for which a run has begun.
	RerunStartedAnnotation = "reeve.dev/rerun-started"
)

// Options configure an [Operator]. Only Root, WatchesFile and Config are required.
type Options struct {
	// Root is the operator's directory.
	Root        string
	WatchesFile string
	Config      *rest.Config
	// Namespaces are those to watch. Empty means all.
	Namespaces []string

	// ReconcilePeriod holds where neither watch nor resource has one. 0 means never.
	ReconcilePeriod time.Duration
	// RunTimeout stops and fails a run that takes longer. 0 means no limit.
	RunTimeout time.Duration
	// ShutdownTimeout is how long runs may go on once the operator's context has
	// ended, before they are stopped. A negative one means no limit.
	ShutdownTimeout time.Duration
	// MaxConcurrent, if set, limits the runs of each kind, waiting ones included.
	MaxConcurrent int
	// Budget, if set, bounds the memory of all runs and their commands.
	Budget *budget.Budget
	// NoOwnership leaves children unmarked and unwatched.
	NoOwnership bool
	// FreezeFiles keeps templates as they were first read, for a caller that calls [Operator.Reload] after an edit.
	FreezeFiles bool
	// Play has the verbosity, tags and extra vars of every run.
	Play play.Options

	// Manager has the settings for metrics, health, leader election and the
	// webhook server. With a WebhookServer, [WebhookPath] is served. The zero value listens on no port.
	Manager manager.Options
	// Shard, if set, limits the operator to its share of the resources.
	Shard *shard.Options

	Log logr.Logger
	// TaskLog is how much of each run is logged.
	TaskLog TaskLog
	// Observers are told of each run. They must not call the operator.
	Observers []record.Observer
	// Prepare, if set, is given each run before its role begins. Tests stub with it.
	Prepare func(*module.Run)
}

// Resource is what the operator knows of one resource.
type Resource struct {
	record.Resource
	Generation int64
	// Busy says that a run is under way or due. One that a timer or a retry will start does not count.
	Busy bool
	// Running is the recorder of the run under way, or nil.
	Running *record.Recorder
	Paused  bool
	// FailingSince is the end of the first of the runs that have failed in a row, or zero.
	FailingSince time.Time
	// NextRun is when a timer or a retry will start a run, or zero. NextReason says which.
	NextRun    time.Time
	NextReason record.Reason

	version kube.Snapshot
}

// Conditions decodes those of the resource's status.
func (r Resource) Conditions() (conditions []metav1.Condition) {
	if r.version.Created.IsZero() {
		return nil // No operator made this value.
	}
	for _, stored := range statusOf(r.version.Object()).Conditions {
		text := func(key string) string {
			text, _ := stored[key].(string)
			return text
		}
		condition := metav1.Condition{
			Type: text("type"), Status: metav1.ConditionStatus(text("status")),
			Reason: text("reason"), Message: text("message"),
		}
		condition.ObservedGeneration, _ = stored["observedGeneration"].(int64)
		// A role's own condition may lack the time.
		condition.LastTransitionTime.Time, _ = time.Parse(time.RFC3339, text("lastTransitionTime"))
		conditions = append(conditions, condition)
	}
	return conditions
}
