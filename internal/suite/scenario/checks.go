package scenario

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/reeve/reeve/internal/kube"
	"github.com/reeve/reeve/internal/record"
	"github.com/reeve/reeve/internal/suite"
)

func (c *sampleChecks) reconciles(ctx context.Context, on *installation) (suite.Outcome, error) {
	var outcome suite.Outcome
	whole, err := c.takeReference(ctx, on)
	if err != nil {
		return outcome, err
	}
	c.whole = whole
	if c.needsOthers {
		outcome.Note = "after the other samples"
	}
	return outcome, checkFailures(whole.runs.dropped(c.setup.volatile), "")
}

// statusRuns is how often a role may change nothing but its resource's status,
// as it follows children that are coming up.
const statusRuns = 3

func (c *sampleChecks) secondRun(ctx context.Context, on *installation) (suite.Outcome, error) {
	return suite.Outcome{}, c.withSample(ctx, on, 0, func(ctx context.Context, s *appliedSample) error {
		for attempt := 1; ; attempt++ {
			if err := awaitNextSecond(ctx, time.Now()); err != nil {
				return err
			}
			run, err := s.runAgain(ctx)
			if err != nil || len(run.AllChanges()) == 0 {
				return err
			}
			if attempt == statusRuns || !onlyOwnStatus(run) {
				return describeChanges(run)
			}
		}
	})
}

func onlyOwnStatus(run *record.Run) bool {
	return !slices.ContainsFunc(run.AllChanges(), func(c record.Change) bool {
		before, beforeErr := kube.ParseObject(c.Before)
		after, afterErr := kube.ParseObject(c.After)
		return beforeErr != nil || afterErr != nil || c.UID != run.Resource.UID || before.Digest() != after.Digest()
	})
}

func describeChanges(run *record.Run) error {
	var lines []string
	describe := func(changes []record.Change, cause string) {
		for _, change := range changes {
			lines = append(lines, fmt.Sprintf("the second run %s %s%s", change.Change, change.Ref, cause))
			if change.Before != nil && change.After != nil {
				lines = append(lines, strings.TrimSuffix(change.Diff, "\n"))
			}
		}
	}
	for i, task := range run.Tasks {
		describe(task.Changes, "\nit comes from "+describeTask(&run.Tasks[i]))
	}
	describe(run.Changes, "")
	return errors.New(strings.Join(lines, "\n"))
}

func (c *sampleChecks) deletedChild(ctx context.Context, on *installation) (outcome suite.Outcome, err error) {
	var children []ref
	err = c.withSample(ctx, on, 0, func(ctx context.Context, s *appliedSample) (err error) {
		if children, err = s.replaceable(ctx); err != nil {
			return err
		}
		for _, child := range children {
			if err := s.deleteChild(ctx, child); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil && len(children) == 0 {
		outcome.Inapplicable = "the role creates no child that is safe to delete"
	}
	return outcome, err
}

// replaceable returns the children that the role created,
// but for those that would take data or other objects with them.
func (s *appliedSample) replaceable(ctx context.Context) (children []ref, err error) {
	for _, child := range sorted(slices.Collect(maps.Values(s.made()))) {
		live, err := s.get(ctx, child)
		if err != nil {
			return nil, err
		}
		holdsMore := child.is("PersistentVolumeClaim", "PersistentVolume", "Namespace", "CustomResourceDefinition")
		if live != nil && live.GetGenerateName() == "" && !holdsMore {
			children = append(children, child)
		}
	}
	return children, nil
}

func (s *appliedSample) deleteChild(ctx context.Context, child ref) error {
	old, err := s.get(ctx, child)
	if old == nil {
		return err
	}
	before := len(s.history.runs())
	if err := s.delete(ctx, child); err != nil {
		return err
	}
	errGone := fmt.Errorf("%s was deleted and did not return%s", child, s.history.runs().blame(child.String()))
	watched := s.watches(child)
	started := func() (bool, error) {
		if len(s.history.runs()) == before {
			return false, fmt.Errorf("%w\nits deletion started no run", errGone)
		}
		return true, nil
	}
	if watched {
		if err := within(ctx, patience, started); err != nil {
			return err
		}
	}
	return within(ctx, defaultWithin, func() (bool, error) {
		if !watched {
			// This stands for the next periodic run.
			if _, err := s.runAgain(ctx); err != nil {
				return false, err
			}
		}
		if err := s.converge(ctx); err != nil {
			return false, fmt.Errorf("after %s was deleted, %w", child, err)
		}
		if live, err := s.get(ctx, child); err != nil || live != nil && live.GetUID() != old.GetUID() {
			return true, err
		}
		return false, errGone
	})
}

// watches reports whether the deletion of a child should start a run.
func (s *appliedSample) watches(child ref) bool {
	watch := s.operator.watchOf(s.resource.groupKind())
	return watch.Policy.WatchChildren &&
		(watch.WatchClusterScopedResources || child.namespaced || !s.resource.namespaced) &&
		!slices.Contains(watch.Blacklist, child.GroupVersion().WithKind(child.kind.name))
}

func (c *sampleChecks) deletion(ctx context.Context, on *installation) (suite.Outcome, error) {
	return suite.Outcome{}, c.withSample(ctx, on, 0, func(ctx context.Context, s *appliedSample) error {
		if err := s.delete(ctx, s.resource); err != nil {
			return err
		}
		if gone, err := s.awaitRelease(ctx, s.resource); err != nil {
			return err
		} else if !gone {
			return s.whyHeld(ctx)
		}
		left, err := s.leftovers(ctx, s.uid())
		var lines []string
		for _, object := range sorted(slices.Collect(maps.Keys(left))) {
			if left[object].GetAnnotations()[kube.PruneAnnotation] != "false" {
				lines = append(lines, object.String()+" is left behind"+s.history.runs().blame(object.String()))
			}
		}
		if err != nil || len(lines) == 0 {
			return err
		}
		const advice = "delete it with `prune: true` or a finalizer, or annotate it `%s: \"false\"` if it should stay"
		return fmt.Errorf("%s\n"+advice, strings.Join(lines, "\n"), kube.PruneAnnotation)
	})
}

func (s *appliedSample) whyHeld(ctx context.Context) error {
	runs := s.runs()
	last := runs[len(runs)-1]
	if last.Finalizing && last.Outcome == record.Failed {
		return fmt.Errorf("the finalizer failed\n%s", last.Message)
	}
	// A role may set a finalizer of its own, which nothing then removes.
	live, err := s.get(ctx, s.resource)
	if live == nil {
		return err
	}
	return fmt.Errorf("%s is held by %s", s.resource, strings.Join(live.GetFinalizers(), ", "))
}
