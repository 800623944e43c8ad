package scenario

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/operator"
)

// exam is the checks of one sample, and what the earlier ones found out.
type exam struct {
	sample  *sample
	setting setting
	// needsOthers says that the sample reconciles only after the operator's other samples.
	needsOthers bool
	// passed and broken say that it is known to reconcile, and known not to.
	passed, broken bool
	// whole is nil until a check has needed it.
	whole *reference
}

// sitting is a trial in which a sample has been applied and has converged.
type sitting struct {
	*trial
	resource ref
	// last is the resource's latest run.
	last *operator.Run
}

// sit runs body on the converged sample. If cut is positive, the first run stops after so many tasks.
func (e *exam) sit(ctx context.Context, on *stage, cut int, body func(context.Context, *sitting) error) error {
	attempt := func() (converged bool, err error) {
		err = on.try(ctx, e.setting, func(ctx context.Context, t *trial) error {
			s := &sitting{trial: t}
			if err := t.limited(ctx, stepLimit, func(ctx context.Context) error { return e.begin(ctx, s, cut) }); err != nil {
				return err
			}
			converged = true
			return t.limited(ctx, stepLimit, func(ctx context.Context) error { return body(ctx, s) })
		})
		return converged, err
	}
	converged, err := attempt()
	if _, runFailed := errors.AsType[runFailure](err); runFailed && !converged && !e.passed && len(on.subject.samples) > 1 {
		e.needsOthers = true
		converged, err = attempt()
	}
	e.passed = e.passed || converged
	e.broken = !e.passed
	return err
}

func (e *exam) begin(ctx context.Context, s *sitting, cut int) (err error) {
	// As in dev, the server may refuse what comes with the samples.
	_ = s.give(ctx, s.subject.inputs)
	if e.needsOthers {
		var others []manifest.Object
		for _, other := range s.subject.samples {
			if other != e.sample {
				others = append(others, other.Object)
			}
		}
		_ = s.give(ctx, others) // Each has checks of its own.
	}
	kind := e.sample.GroupVersionKind()
	s.resource, err = s.resolve(mention{kind: kind.Kind, group: kind.Group, namespace: e.sample.namespace(), name: e.sample.Name()})
	if err != nil {
		return err
	}
	s.journal.cut(s.resource, cut)
	if err := s.lenient.Apply(ctx, e.sample.Object); err != nil {
		return err
	}
	return s.converge(ctx)
}

// runFailure is the failure of a run.
type runFailure struct{ error }

// result waits for the sample's result, and returns its failure.
func (s *sitting) result(ctx context.Context) error {
	resources, err := s.rig.Settle(ctx)
	if err != nil {
		return err
	}
	for _, resource := range resources {
		if run := resource.LastRun; run != nil && run.String() == s.resource.String() {
			if s.last = run; run.Failure != "" {
				return runFailure{fmt.Errorf("the run failed\n%s", run.Failure)}
			}
			return nil
		}
	}
	return fmt.Errorf("the operator never ran %s: do its watch and its CRD name the same group and version?", s.resource)
}

// idleRequeues is how long a role may keep asking for another run, with nothing to do, before that counts as polling.
const idleRequeues = time.Second

// converge is [sitting.result] for a role that works in stages, and ends each but the last with requeue_after.
func (s *sitting) converge(ctx context.Context) error {
	if err := s.result(ctx); err != nil {
		return err
	}
	began := time.Now()
	busy := began
	return await(ctx, func() (bool, error) {
		if !s.requeued() || time.Since(busy) > idleRequeues || time.Since(began) > defaultWithin {
			return true, nil
		}
		run, err := s.runAgain(ctx)
		if err == nil && len(run.Changes) > 0 {
			busy = time.Now()
		}
		return false, err
	})
}

func (s *sitting) requeued() bool {
	runs := s.journal.tasksOf(s.resource)
	return len(runs) > 0 && slices.ContainsFunc(runs[len(runs)-1], func(t task) bool { return t.module == "requeue_after" && !t.skipped })
}

// runAgain starts a run of the sample, and returns the next that ends.
func (s *sitting) runAgain(ctx context.Context) (*operator.Run, error) {
	before := len(s.journal.runsOf(s.last.UID))
	if err := s.rig.Operator.Trigger(s.last.Ref); err != nil {
		return nil, err
	}
	if err := await(ctx, func() (bool, error) { return len(s.journal.runsOf(s.last.UID)) > before, nil }); err != nil {
		return nil, err
	}
	return s.journal.runsOf(s.last.UID)[before], s.result(ctx)
}

// awaitNextSecond returns once the clock has left the second that it showed at some time,
// so that a role that writes the time is certain to write another.
func awaitNextSecond(ctx context.Context, after time.Time) error {
	return await(ctx, func() (bool, error) { return time.Now().Unix() > after.Unix(), nil })
}
