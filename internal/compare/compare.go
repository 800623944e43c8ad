// Package compare is `reeve compare`: it runs an operator with ansible-playbook and with
// reeve, each on fresh embedded clusters, and says how the objects and the cost differ.
package compare

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/reeve/reeve/internal/ansible/redact"
	"github.com/reeve/reeve/internal/cluster/embedded"
	"github.com/reeve/reeve/internal/harness"
	"github.com/reeve/reeve/internal/operator"
	"github.com/reeve/reeve/internal/project"
	"github.com/reeve/reeve/internal/suite/scenario"
)

// Comparison is one operator, and what its clusters start with.
type Comparison struct {
	Start    embedded.Starter
	Operator *project.Operator
	Inputs   *harness.Inputs
	// Options are reeve's, and AnsibleArgs the same for ansible-playbook.
	Options     operator.Options
	AnsibleArgs []string
	// Keep is the folder for each side's log and objects.
	Keep string
	// Rounds is the most times that Ansible runs each resource after a step.
	Rounds int
	// Measure has [Comparison.Cost] run on a cluster, in a process that does nothing else.
	Measure  func(ctx context.Context, kubeconfig string) (Cost, error)
	Progress func(string)

	// secrets are the values of every Secret that was seen, which no report shows.
	secrets redact.Secrets
}

// Cost is that of one reconcile of a settled resource. It is zero if it was not measured.
type Cost struct {
	CPU  time.Duration `json:"cpuNanoseconds"`
	Wall time.Duration `json:"wallNanoseconds"`
}

// Result is what came of the samples, or of one scenario.
type Result struct {
	// Objects counts those that Ansible made, changed or deleted, and Random the values that were excused.
	Objects, Random int
	Differences     []Difference
	// Rewrites are what reeve changed when it took over from Ansible.
	Rewrites []Difference
	TookOver bool
	// Reused is the file of an earlier comparison that stood in for Ansible, and so for the takeover.
	Reused         string
	Ansible, Reeve Cost
}

// side is what one runtime made of a fresh cluster. It is kept as JSON.
type side struct {
	Format int    `json:"format"`
	Script string `json:"script"`
	// Steps end early if one could not be taken.
	Steps []state `json:"steps"`
	Cost  Cost    `json:"cost"`

	rewrites []Difference
	tookOver bool
}

const sideFormat = 2

// state is how things stand after a step.
type state struct {
	// Objects are those that differ from the cluster's start.
	Objects objects `json:"objects"`
	Failure string  `json:"failure,omitempty"`
}

// job is the samples or a scenario.
type job struct {
	scenario.Script
	// prefix starts the names of its files.
	prefix string
	// isSamples has the cluster start with them, lets a call with no stub through, and has the cost measured.
	isSamples bool
}

// Samples compares what the two make of the samples. It is an error if either fails.
func (c *Comparison) Samples(ctx context.Context) (*Result, error) {
	nothing := func(context.Context, embedded.Cluster) error { return nil }
	script := scenario.Script{Name: "samples", Steps: []scenario.ScriptStep{{Act: nothing}}}
	return c.compare(ctx, job{Script: script, isSamples: true})
}

// Scenario compares what the two make of each step of a scenario, which is the nth.
func (c *Comparison) Scenario(ctx context.Context, n int, script scenario.Script) (*Result, error) {
	script.Given = slices.Concat(c.Operator.ClusterRoles(), script.Given)
	return c.compare(ctx, job{Script: script, prefix: fmt.Sprintf("scenario-%d-", n)})
}

func (c *Comparison) compare(ctx context.Context, j job) (*Result, error) {
	j.Stubs = j.Stubs.Over(c.Inputs.Stubs)
	result := &Result{}
	theirs, err := c.kept(j, result)
	if theirs == nil && err == nil {
		theirs, err = c.onFreshCluster(ctx, j, "ansible", (*cluster).withAnsible)
	}
	if _, failed := errors.AsType[sampleFailure](err); failed {
		err = fmt.Errorf("%w\nreeve had no part in that run: are ansible-core and the collections those of your image?", err)
	}
	if err != nil {
		return nil, fmt.Errorf("with Ansible: %w", err)
	}
	operate := (*cluster).withReeve
	if j.isSamples && theirs.Cost.CPU > 0 {
		operate = (*cluster).withReeveMeasured
	}
	ours, err := c.onFreshCluster(ctx, j, "reeve", operate)
	if err != nil {
		return nil, fmt.Errorf("with reeve: %w", err)
	}
	result.Rewrites, result.TookOver = theirs.rewrites, theirs.tookOver
	result.Ansible, result.Reeve = theirs.Cost, ours.Cost
	c.compareSteps(result, j, theirs, ours, ours)
	if len(result.Differences) > 0 {
		again, err := c.onFreshCluster(ctx, j, "reeve-again", (*cluster).withReeve)
		if err != nil {
			return nil, fmt.Errorf("with reeve, a second time: %w", err)
		}
		c.compareSteps(result, j, theirs, ours, again)
	}
	if j.isSamples && result.Objects+len(result.Differences) == 0 {
		return nil, errors.New("no object was made or changed, so there is nothing to compare")
	}
	return result, nil
}

// compareSteps reports each difference at the first step that shows it.
func (c *Comparison) compareSteps(r *Result, j job, theirs, ours, again *side) {
	r.Differences = nil
	seen, ids := map[Difference]bool{}, map[string]bool{}
	for i := range min(len(theirs.Steps), len(ours.Steps)) {
		a, b := theirs.Steps[i], ours.Steps[i]
		report := c.compareObjects(a.Objects, b.Objects, again.Steps[min(i, len(again.Steps)-1)].Objects)
		bothAsMeant := (a.Failure != "") == (b.Failure != "") && (a.Failure == "" || j.Steps[i].Fails)
		if !bothAsMeant {
			outcome := func(s state) string { return cmp.Or(s.Failure, "it succeeded") }
			report.differences = []Difference{{Object: "the run", Ansible: outcome(a), Reeve: outcome(b)}}
		}
		for _, difference := range report.differences {
			if !seen[difference] {
				seen[difference] = true
				difference.Step = j.Steps[i].Title
				r.Differences = append(r.Differences, difference)
			}
		}
		for id := range a.Objects {
			ids[id] = true
		}
		r.Objects, r.Random = len(ids), max(r.Random, report.random)
		if !bothAsMeant {
			return // All that follows would differ for the same reason.
		}
	}
}

// kept returns Ansible's side from an earlier comparison, or nil.
func (c *Comparison) kept(j job, result *Result) (*side, error) {
	path := filepath.Join(c.Keep, j.prefix+"ansible.json")
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	kept := &side{}
	if json.Unmarshal(data, kept) != nil || kept.Format != sideFormat || kept.Script != j.Name {
		return nil, fmt.Errorf("%s is not a result of this comparison: delete it to run Ansible again", path)
	}
	result.Reused = path
	return kept, nil
}

// onFreshCluster runs one side, and keeps its log and objects under the name.
func (c *Comparison) onFreshCluster(
	ctx context.Context, j job, name string, operate func(*cluster, context.Context) (*side, error),
) (_ *side, err error) {
	c.Progress(j.Name + ": running " + name)
	path := filepath.Join(c.Keep, j.prefix+name)
	log, err := os.OpenFile(path+".log", os.O_CREATE|os.O_TRUNC|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	started, err := c.Start(ctx, embedded.Options{})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, started.Close()) }()
	k := &cluster{Comparison: c, Cluster: started, job: j, log: log}
	if err := k.prepare(ctx); err != nil {
		return nil, err
	}
	result, err := operate(k, ctx)
	if err != nil {
		return nil, err
	}
	result.Format, result.Script = sideFormat, j.Name
	data, err := json.MarshalIndent(result, "", " ")
	if err != nil {
		return nil, err
	}
	return result, os.WriteFile(path+".json", data, 0o600)
}
