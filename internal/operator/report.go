package operator

import (
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/reeve/reeve/internal/kube"
	"github.com/reeve/reeve/internal/operator/runner"
)

// maxNamed is how many changes a log line or Event names.
const maxNamed = 10

// report tells the metrics, the log, the Events and the observer of a pass.
func (p *pass) report(changes []kube.Change) {
	run := &Run{
		Ref: p.Ref, UID: p.UID, Generation: p.meta.Generation, Finalized: p.meta.DeletionTimestamp != nil,
		Duration: time.Since(p.started), Changes: changes,
	}
	if p.outcome != nil {
		run.Recap, run.Lines = p.outcome.Result.Recap, p.outcome.Lines()
	}
	if p.failure != nil {
		run.Failure = p.failure.message
	}
	if p.warned.isDue(run.Failure) {
		p.operator.events.record(p.Owner, corev1.EventTypeWarning, p.failure.reason, run.Failure)
	}
	p.metrics.observe(run)

	summary := p.summary(changes)
	if summary != "" {
		p.operator.events.record(p.Owner, corev1.EventTypeNormal, "Changed", summary)
	}
	p.logRun(run, summary)
	if observe := p.operator.options.Observe; observe != nil {
		if p.session != nil {
			run.Children = p.session.Children()
		}
		observe(run)
		p.mu.Lock()
		defer p.mu.Unlock()
		p.lastRun = run
	}
}

// summary names what the run changed, but for its own resource.
func (p *pass) summary(changes []kube.Change) string {
	var named []string
	count := 0
	for _, change := range changes {
		if change.After != nil && change.After.UID == p.UID {
			continue
		}
		if count++; count <= maxNamed {
			named = append(named, change.Verb()+" "+change.String())
		}
	}
	if count > maxNamed {
		named = append(named, fmt.Sprintf("and %d more", count-maxNamed))
	}
	return strings.Join(named, ", ")
}

// logRun is silent, at the usual level, of a run that changed nothing and printed nothing.
// controller-runtime logs the failure that Reconcile returns.
func (p *pass) logRun(run *Run, summary string) {
	log := p.log
	if summary == "" && len(run.Lines) == 0 && run.Failure == "" && p.operator.options.Lines != runner.Everything {
		log = log.V(1)
	}
	if !log.Enabled() {
		return
	}
	log = log.WithValues("namespace", p.Namespace, "name", p.Name)
	for _, line := range run.Lines {
		log.Info("task", "task", line.Task, "at", line.Position, "item", line.Item, "status", line.Status, "message", line.Message)
	}
	log.Info("reconciled", "generation", run.Generation, "failure", run.Failure, "changes", summary, "seconds", run.Duration.Seconds(),
		"ok", run.Recap.OK, "changed", run.Recap.Changed, "skipped", run.Recap.Skipped)
}
