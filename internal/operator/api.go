// Package operator runs an Ansible operator on controller-runtime: it watches
// each kind, runs its role for each resource, and reports in status, Events and metrics.
package operator

import (
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/kube"
	"github.com/reeve/reeve/internal/operator/runner"
	"github.com/reeve/reeve/internal/operator/shard"
)

// Defaults that ansible-operator has too, and one that it lacks.
const (
	DefaultReconcilePeriod = 10 * time.Hour
	DefaultVerbosity       = 2
	DefaultRunTimeout      = time.Hour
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
	// RunTimeout fails a run that takes longer. 0 means no limit.
	RunTimeout time.Duration
	// MaxConcurrent, if set, limits the runs of each kind, waiting ones included.
	MaxConcurrent int
	// NoOwnership leaves children unmarked and unwatched.
	NoOwnership bool
	// Play has the verbosity, tags and extra vars of every run.
	Play play.Options

	// Manager has the settings for metrics, health, leader election and the
	// webhook server. With a WebhookServer, [WebhookPath] is served. The zero value listens on no port.
	Manager manager.Options
	// Shard, if set, limits the operator to its share of the resources.
	Shard *shard.Options

	Log logr.Logger
	// Lines is how much of each run is logged.
	Lines runner.Detail
	// Observe, if set, is called after each run, from several goroutines.
	Observe func(*Run)
	// Prepare, if set, may change the options and host of each run. Tests stub with it.
	// A run that StopAfter ends is not reported, as after a crash, and another follows.
	Prepare func(resource kube.Ref, options *play.Options, host *module.Host)
}

// Run reports one run. Only Changes can hold a secret.
type Run struct {
	kube.Ref
	UID        types.UID
	Generation int64
	// Finalized says that the run was for the resource's deletion.
	Finalized bool
	// Failure is the message of the Failure condition, and empty after a success.
	Failure  string
	Recap    play.Recap
	Duration time.Duration
	// Changes are the writes that changed something, and Children all that the run asked for.
	Changes  []kube.Change
	Children []kube.Ref
	Lines    []runner.Line
}

// Resource is what the operator knows of one resource.
type Resource struct {
	kube.Ref
	UID        types.UID
	Generation int64
	// Busy says that a run is under way or due. One that a timer or a retry will start does not count.
	Busy bool
	// LastRun is kept only with [Options.Observe].
	LastRun *Run
}
