package scenario

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reeve/reeve/internal/cluster/embedded"
	"github.com/reeve/reeve/internal/harness/idle"
	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/release/rbac"
	"github.com/reeve/reeve/internal/suite"
)

// stallLimit outlasts the usual delay of an `until`. A sample that takes longer waits for what no simulated Pod does.
const stallLimit = 15 * time.Second

// AddRequested runs an operator's written scenarios, and adds to its derived rules what their tasks
// needed, which it also returns. If a dry run stopped, each sample is created and deleted too.
// It starts a cluster only if there is something to run, and first calls starting.
func AddRequested(
	ctx context.Context, derived *rbac.Derived, options Options, starting func(),
) (rules rbac.Rules, err error) {
	r := New(options)
	r.options.RBAC = true
	r.options.Start = func(ctx context.Context, cluster embedded.Options) (embedded.Cluster, error) {
		starting()
		return options.Start(ctx, cluster)
	}
	r.checks = slices.DeleteFunc(slices.Clone(checks), func(c check) bool {
		return len(derived.Stopped) == 0 || c.id != "reconciles" && c.id != "deletion"
	})
	defer func() { err = errors.Join(err, r.Close()) }()
	own, suites, err := r.ownSuites()
	if err != nil {
		return rules, err
	}
	own.derived = derived
	var failures, notes []string
	for results := range suite.Run(ctx, suites) {
		for _, result := range results {
			summary, _, _ := strings.Cut(result.Failure, "\n")
			if summary != "" {
				const format = "%s:%d: the test %q failed, so what would have followed adds no rules: %s"
				failures = append(failures, fmt.Sprintf(format, result.File, result.Line, result.Name, summary))
			}
		}
	}
	if len(derived.Stopped) > 0 {
		failures = append(failures, r.runTogether(ctx, own)...)
	}
	if r.installation != nil && r.installation.policy != nil {
		rules, notes = r.installation.policy.Learnt()
	}
	derived.Rules, derived.Stopped = derived.Rules.Union(rules), nil
	known := func(note string) bool { return slices.Contains(derived.Notes, note) }
	derived.Notes = slices.Concat(derived.Notes, slices.DeleteFunc(notes, known), failures)
	return rules, errors.Join(ctx.Err(), r.startErr)
}

// runTogether creates and deletes the samples that no suite has, and says which did not get to their end.
// Those of a kind run side by side, as their time goes on waiting. The kinds join in the order of the watches,
// since a backup needs its application, and an application may wait while there is a restore.
func (r *Runner) runTogether(ctx context.Context, operator *operatorDir) (notes []string) {
	var samples []manifest.Object
	for _, s := range operator.samples {
		if !s.covered && r.wants(s) {
			samples = append(samples, s.Object)
		}
	}
	if len(samples) == 0 {
		return nil
	}
	note := func(cause string) {
		first, _, _ := strings.Cut(cause, "\n")
		notes = append(notes, "a sample failed on the cluster, so what would have followed adds no rules: "+first)
	}
	in, err := r.install(ctx, operator)
	if err == nil {
		in.policy.SetLearning(true)
		from := setup{stubs: r.options.Stubs, tolerant: true}
		err = in.withFixture(ctx, from, func(ctx context.Context, f *fixture) error {
			f.createAndDelete(ctx, samples, note)
			return nil
		})
	}
	if err != nil {
		note(err.Error())
	}
	return notes
}

func (f *fixture) createAndDelete(ctx context.Context, samples []manifest.Object, note func(string)) {
	_ = f.lenient.WithStatus().Apply(ctx, f.operator.inputs...) // As in dev, the server may refuse these.
	for _, watch := range f.operator.watches {
		ofKind := slices.DeleteFunc(slices.Clone(samples), func(o manifest.Object) bool { return o.Kind() != watch.Kind })
		if len(ofKind) == 0 {
			continue
		}
		for _, refusal := range manifest.Faults(f.lenient.Apply(ctx, ofKind...)) {
			note(refusal.Error())
		}
		f.untilStalled(ctx, func(ctx context.Context) {
			// The second time, those that failed run again, now that the others are done.
			for range 2 {
				_, _ = f.harness.Settle(ctx) // The resources tell how far they came.
			}
		})
	}
	for _, resource := range f.harness.Resources() {
		name := resource.Resource.GetKind() + " " + resource.Resource.GetName()
		if resource.Failure() != "" {
			note(name + ": " + resource.Failure())
		} else if resource.Pending && resource.Activity() != "" {
			note(name + " is still at " + resource.Activity())
		}
	}
	f.untilStalled(ctx, f.finalize)
}

// untilStalled runs work until no run has come to a new task for [stallLimit].
func (f *fixture) untilStalled(ctx context.Context, work func(context.Context)) {
	ctx, stop := idle.WithTimeout(ctx, hangLimit, context.DeadlineExceeded)
	defer stop()
	go func() {
		defer stop()
		seen, moved := map[string]bool{}, idle.Now()
		for idle.Now() < moved+stallLimit && idle.Sleep(ctx, 200*time.Millisecond) == nil {
			resources, _ := f.harness.Operator.Resources()
			for _, resource := range resources {
				task, _ := resource.Running.Current()
				at := fmt.Sprint(resource.UID, task.Place)
				if !seen[at] {
					seen[at], moved = true, idle.Now()
				}
			}
		}
	}()
	work(ctx)
}
