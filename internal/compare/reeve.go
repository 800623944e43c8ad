package compare

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/harness"
	"github.com/reeve/reeve/internal/harness/outside"
	"github.com/reeve/reeve/internal/record"
)

func (c *Comparison) startReeve(
	ctx context.Context, config *rest.Config, caller outside.Caller, ended func(*record.Run),
) (*harness.Harness, error) {
	options := c.Options
	options.Prepare = func(run *module.Run) { run.Stubs = caller.Stubs() }
	options.Observers = []record.Observer{{Ended: ended}}
	return harness.Start(ctx, c.Operator.Project, harness.Options{Admin: config, Operator: options})
}

// logRun writes a run's record as a line of JSON.
func (k *cluster) logRun(run *record.Run) {
	_ = json.NewEncoder(k.log).Encode(run.Public()) // The comparison does not depend on its log.
}

// settle runs every resource, as Ansible's side does after each step, and returns the failures as text.
func (c *Comparison) settle(ctx context.Context, h *harness.Harness) (string, error) {
	changed := func(r harness.Resource) bool { return r.LastRun != nil && len(r.LastRun.AllChanges()) > 0 }
	resources, err := h.Settle(ctx)
	for round := 1; err == nil && (round == 1 || round < c.Rounds && slices.ContainsFunc(resources, changed)); round++ {
		for _, resource := range resources {
			if resource.LastRun != nil {
				_ = h.Operator.Trigger(resource.LastRun.Resource.Ref) // One that has just gone needs no run.
			}
		}
		resources, err = h.Settle(ctx)
	}
	var failures []string
	for _, resource := range resources {
		if resource.Failure() != "" {
			failures = append(failures, resource.LastRun.Resource.String()+": "+resource.Failure())
		}
	}
	return strings.Join(failures, "\n"), err
}

func (k *cluster) withReeve(ctx context.Context) (_ *side, err error) {
	h, err := k.startReeve(ctx, k.Config(), k.caller(), k.logRun)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, h.Close()) }()
	return k.takeSteps(ctx, func(ctx context.Context) (string, error) { return k.settle(ctx, h) })
}

func (k *cluster) withReeveMeasured(ctx context.Context) (*side, error) {
	result, err := k.withReeve(ctx)
	if err == nil {
		result.Cost, err = k.Measure(ctx, k.Kubeconfig())
	}
	return result, err
}

// takeOver starts reeve on what Ansible left, and returns what it changed. A value that
// Ansible's own last round changed too, from what it was in previous, is excused.
func (k *cluster) takeOver(ctx context.Context, previous, last objects) ([]Difference, error) {
	k.Progress(k.job.Name + ": running reeve on what Ansible left")
	var writers sync.Map
	h, err := k.startReeve(ctx, k.Config(), k.caller(), func(run *record.Run) {
		k.logRun(run)
		for _, task := range run.Tasks {
			for _, change := range task.Changes {
				kind := schema.FromAPIVersionAndKind(change.APIVersion, change.Kind).GroupKind()
				id := path.Join(kind.String(), change.Namespace, change.Name)
				writers.LoadOrStore(id, fmt.Sprintf("task %q at %s", task.Name, task.Place))
			}
		}
	})
	if err != nil {
		return nil, err
	}
	failure, err := k.settle(ctx, h)
	if err := errors.Join(err, h.Close()); err != nil {
		return nil, err
	}
	if failure != "" {
		return []Difference{{Object: "the run", Ansible: "it succeeded", Reeve: failure}}, nil
	}
	after, err := k.made(ctx)
	rewrites := k.compareObjects(after, last, previous).differences
	for i, d := range rewrites {
		rewrites[i].Ansible, rewrites[i].Reeve = d.Reeve, d.Ansible
		if task, ok := writers.Load(d.Object); ok {
			rewrites[i].Task = task.(string)
		}
	}
	return rewrites, err
}

// Cost runs the settled resources of a cluster back to back, and returns
// what a run costs this process and its children.
func (c *Comparison) Cost(ctx context.Context, config *rest.Config) (_ Cost, err error) {
	// The first runs parse the role, fill the caches and start the Python worker.
	const warmRuns, measuredRuns = 3, 30
	caller := outside.Caller{Player: &outside.Player{}, Unanswered: func(*outside.NoStubError) error { return nil }}
	caller.Load(c.Inputs.Stubs)
	ended := make(chan *record.Run, 1)
	h, err := c.startReeve(ctx, config, caller, func(run *record.Run) {
		select {
		case ended <- run:
		default:
		}
	})
	if err != nil {
		return Cost{}, err
	}
	defer func() { err = errors.Join(err, h.Close()) }()
	resources, err := h.Settle(ctx)
	if err != nil || len(resources) == 0 {
		return Cost{}, err
	}
	// Each run that is awaited from here on is one that was started here.
	select {
	case <-ended:
	default:
	}
	var cost Cost
	for round := -warmRuns; round < measuredRuns; round++ {
		if round == 0 {
			cost = Cost{CPU: -cpuTime()}
		}
		for _, resource := range resources {
			if resource.LastRun == nil {
				continue
			}
			if err := h.Operator.Trigger(resource.LastRun.Resource.Ref); err != nil {
				return Cost{}, err
			}
			select {
			case run := <-ended:
				cost.Wall += run.Duration()
			case <-ctx.Done():
				return Cost{}, ctx.Err()
			}
		}
	}
	runs := time.Duration(measuredRuns * len(resources))
	return Cost{CPU: (cost.CPU + cpuTime()) / runs, Wall: cost.Wall / runs}, nil
}
