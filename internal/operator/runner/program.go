// Package runner runs an operator's role for one resource: the resource
// becomes variables, the plan runs against a session, and what came of it is
// put into words that hold no secret. The reconciler, render and plan share it.
package runner

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"strconv"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reeve/reeve/internal/ansible/engine"
	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/kube"
	"github.com/reeve/reeve/internal/kube/prune"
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
	// Identity is in all that the watch keeps on a resource, and Pruning keeps its inventories.
	Identity kube.Identity
	Pruning  *prune.Watch
	// Plan is the usual one, and FinalizerPlan is nil without a finalizer.
	Plan, FinalizerPlan *play.Plan

	engine *play.Engine
	// objectVar names the variable that holds the whole resource.
	objectVar string
	// isLegacy is asked only about a resource whose spec has a key meta.
	isLegacy func() bool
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
			Watch: entry, Plan: p.plan(entry.Target), engine: p.Engine,
			objectVar: ObjectVar(entry.GroupKind()),
			Policy: &kube.Policy{
				Mark: true, WatchChildren: entry.WatchDependentResources,
				WatchClusterScoped: entry.WatchClusterScopedResources,
				WatchReads:         entry.WatchReads, Unwatched: entry.Blacklist,
				WatchStatus: entry.ReadyWithChildren,
			},
		}
		w.isLegacy = sync.OnceValue(w.readsLegacyMeta)
		if entry.Finalizer != nil {
			w.FinalizerPlan = p.plan(entry.Finalizer.Target)
		}
		p.Watches = append(p.Watches, w)
	}
	p.Name("")
	return p, nil
}

// Name gives the operator a name, before its first run. It is part of each watch's identity.
func (p *Program) Name(name string) {
	for _, w := range p.Watches {
		w.Identity = kube.Identity(cmp.Or(w.Watch.Identity, path.Join(name, w.TargetName)))
		w.Pruning = prune.NewWatch(w.Identity, w.Prune, sync.OnceValue(w.HasHandlers))
	}
}

// Disown leaves the children of every watch unmarked and unwatched. It comes before the first run.
func (p *Program) Disown() {
	for _, w := range p.Watches {
		w.Policy.Mark, w.Policy.WatchChildren = false, false
	}
}

// HasHandlers reports whether the watch's plan has any. It parses all of the plan.
func (w *Watch) HasHandlers() (found bool) {
	w.Plan.Walk(play.Visitor{Task: func(visit *play.Visit) { found = found || visit.Handler }})
	return found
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
