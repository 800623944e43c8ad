// Package runner runs an operator's role for one resource: the resource
// becomes variables, the plan runs against a session, and what came of it is
// put into words that hold no secret. The reconciler, render and plan share it.
package runner

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reeve/reeve/internal/ansible/engine"
	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/kube"
	"github.com/reeve/reeve/internal/watches"
)

// Program is an operator's watches with their plans. It is safe for concurrent use.
type Program struct {
	File    *watches.File
	Engine  *play.Engine
	Watches []*Watch
}

// Watch is an entry of the watches file, ready to run.
type Watch struct {
	*watches.Watch
	// Policy is for the sessions of the watch's runs.
	Policy *kube.Policy
	// Plan is the usual one, and FinalizerPlan is nil without a finalizer.
	Plan, FinalizerPlan *play.Plan

	root string
	// objectVar names the variable that holds the whole resource.
	objectVar string
}

// Load reads the watches file of the operator in root. Roles are parsed at first use.
func Load(root, watchesFile string) (*Program, error) {
	settings, err := watches.Settings(root)
	if err != nil {
		return nil, err
	}
	file, err := watches.Load(watchesFile, settings)
	if err != nil {
		return nil, err
	}
	p := &Program{File: file, Engine: engine.New(settings)}
	for _, entry := range file.Watches {
		w := &Watch{
			Watch: entry, Plan: p.plan(entry.Target), root: settings.Root,
			objectVar: ObjectVar(entry.GroupKind()),
			Policy: &kube.Policy{
				Mark: true, WatchChildren: entry.WatchDependentResources, WatchClusterScoped: entry.WatchClusterScopedResources,
				WatchReads: entry.WatchReads, Unwatched: entry.Blacklist, Prune: entry.Prune,
			},
		}
		if entry.Finalizer != nil {
			w.FinalizerPlan = p.plan(entry.Finalizer.Target)
		}
		p.Watches = append(p.Watches, w)
	}
	return p, nil
}

// ObjectVar names the variable that holds a whole resource. With _spec after it, it names the spec as written.
func ObjectVar(kind schema.GroupKind) string {
	return strings.NewReplacer(".", "_", "-", "_").Replace("_" + kind.Group + "_" + strings.ToLower(kind.Kind))
}

func (p *Program) plan(target watches.Target) *play.Plan {
	if target.Playbook != "" {
		return p.Engine.Playbook(target.Playbook)
	}
	return p.Engine.Role(target.Role)
}

// Watch returns the watch of a kind, or nil.
func (p *Program) Watch(kind schema.GroupVersionKind) *Watch {
	for _, w := range p.Watches {
		if w.GroupVersionKind == kind {
			return w
		}
	}
	return nil
}

// Faults loads every plan and returns what is wrong with them.
func (p *Program) Faults() (faults []error) {
	for _, w := range p.Watches {
		faults = append(faults, w.Plan.Faults()...)
		if w.FinalizerPlan != nil {
			faults = append(faults, w.FinalizerPlan.Faults()...)
		}
	}
	return faults
}

// EnvInt reads one of ansible-operator's settings for a kind, such as
// MAX_CONCURRENT_RECONCILES_<KIND>_<GROUP>. A hyphen in the group stays.
func (w *Watch) EnvInt(prefix string) (number int, ok bool) {
	name := strings.ToUpper(strings.ReplaceAll(fmt.Sprintf("%s_%s_%s", prefix, w.Kind, w.Group), ".", "_"))
	number, err := strconv.Atoi(os.Getenv(name))
	return number, err == nil
}
