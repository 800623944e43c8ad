package scenario

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/reeve/reeve/internal/harness/idle"
	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/record"
)

// sampleChecks are the checks of one sample, and what the earlier ones found out.
type sampleChecks struct {
	sample *sample
	setup  setup
	// needsOthers says that the sample reconciles only after the operator's other samples.
	needsOthers bool
	// passed and broken say that it is known to reconcile, and known not to.
	passed, broken bool
	// whole is nil until a check has needed it.
	whole *reference
}

// appliedSample is a fixture on which a sample has been applied and has converged.
type appliedSample struct {
	*fixture
	resource ref
	// last is the resource's latest run.
	last *record.Run
}

func (s *appliedSample) uid() types.UID { return types.UID(s.last.Resource.UID) }

func (s *appliedSample) runs() runs { return s.history.runs().of(s.uid()) }

// sampleTest looks at a sample that has converged.
type sampleTest func(context.Context, *appliedSample) error

// withSample runs a test on a new fixture. If cutAfter is positive, the first run stops after so many tasks.
func (c *sampleChecks) withSample(ctx context.Context, on *installation, cutAfter int, test sampleTest) error {
	converged := false
	attempt := func(ctx context.Context, f *fixture) error {
		s := &appliedSample{fixture: f}
		if err := f.limited(ctx, 0, func(ctx context.Context) error { return c.apply(ctx, s, cutAfter) }); err != nil {
			return err
		}
		converged = true
		return f.limited(ctx, 0, func(ctx context.Context) error { return test(ctx, s) })
	}
	err := on.withFixture(ctx, c.setup, attempt)
	_, runFailed := errors.AsType[runFailure](err)
	if runFailed && !converged && !c.passed && len(on.operator.samples) > 1 {
		c.needsOthers = true
		err = on.withFixture(ctx, c.setup, attempt)
	}
	c.passed = c.passed || converged
	c.broken = !c.passed
	return err
}

func (c *sampleChecks) apply(ctx context.Context, s *appliedSample, cutAfter int) (err error) {
	// As in dev, the server may refuse what comes with the samples.
	_ = s.give(ctx, s.operator.inputs)
	if c.needsOthers {
		var others []manifest.Object
		for _, other := range s.operator.samples {
			if other != c.sample {
				others = append(others, other.Object)
			}
		}
		_ = s.give(ctx, others) // Each has checks of its own.
	}
	kind := c.sample.GroupVersionKind()
	named := mention{kind: kind.Kind, group: kind.Group, namespace: c.sample.namespace(), name: c.sample.Name()}
	if s.resource, err = s.resolve(named); err != nil {
		return err
	}
	if cutAfter > 0 {
		s.cut.Store(&cut{resource: s.resource.String(), tasks: cutAfter})
	}
	if err := s.lenient.Apply(ctx, c.sample.Object); err != nil {
		return err
	}
	return s.converge(ctx)
}

// runFailure is the failure of a run.
type runFailure struct{ error }

// result waits for the sample's result, and returns its failure.
func (s *appliedSample) result(ctx context.Context) error {
	resources, err := s.harness.Settle(ctx)
	if err != nil {
		return err
	}
	for _, resource := range resources {
		if resource.LastRun == nil || resource.LastRun.Resource.String() != s.resource.String() {
			continue
		}
		s.last = resource.LastRun
		if s.last.Outcome == record.Failed {
			return runFailure{fmt.Errorf("the run failed\n%s", s.last.Message)}
		}
		return nil
	}
	return fmt.Errorf("the operator never ran %s: do its watch and its CRD name the same group and version?", s.resource)
}

// pollingAfter is how long a role may keep asking for another run, with nothing to do, before that counts as polling.
const pollingAfter = time.Second

// converge is [appliedSample.result] for a role that works in stages, and ends each but the last with requeue_after.
func (s *appliedSample) converge(ctx context.Context) error {
	if err := s.result(ctx); err != nil {
		return err
	}
	requeues := func(t record.Task) bool { return moduleOf(t) == "requeue_after" && t.Status != record.TaskSkipped }
	began := idle.Now()
	progressed := began
	err := await(ctx, func() (bool, error) {
		last := idle.Now() > min(progressed+pollingAfter, began+defaultWithin)
		if !slices.ContainsFunc(s.last.Tasks, requeues) {
			return true, nil
		}
		run, err := s.runAgain(ctx)
		if err == nil && len(run.AllChanges()) > 0 {
			progressed = idle.Now()
		}
		return last, err
	})
	if err == nil && s.last.Outcome == record.Requeued {
		return runFailure{fmt.Errorf("the run does not finish\n%s", s.last.Message)}
	}
	return err
}

// runAgain starts a run of the sample, and returns the next that ends.
func (s *appliedSample) runAgain(ctx context.Context) (*record.Run, error) {
	before := len(s.runs())
	if err := s.harness.Operator.Trigger(s.last.Resource.Ref); err != nil {
		return nil, err
	}
	if err := await(ctx, func() (bool, error) { return len(s.runs()) > before, nil }); err != nil {
		return nil, err
	}
	return s.runs()[before], s.result(ctx)
}

// awaitNextSecond returns once the clock has left the second that it showed at some time,
// so that a role that writes the time is certain to write another.
func awaitNextSecond(ctx context.Context, after time.Time) error {
	return await(ctx, func() (bool, error) { return time.Now().Unix() > after.Unix(), nil })
}
