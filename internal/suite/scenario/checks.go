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
	"github.com/reeve/reeve/internal/operator"
	"github.com/reeve/reeve/internal/suite"
)

func (e *exam) reconciles(ctx context.Context, on *stage) (suite.Outcome, error) {
	var err error
	if e.whole, err = e.takeReference(ctx, on); e.needsOthers {
		return suite.Outcome{Note: "after the other samples"}, err
	}
	return suite.Outcome{}, err
}

// statusRuns is how often a role may change nothing but its resource's status, as it follows children that are coming up.
const statusRuns = 3

func (e *exam) secondRun(ctx context.Context, on *stage) (suite.Outcome, error) {
	return suite.Outcome{}, e.sit(ctx, on, 0, func(ctx context.Context, s *sitting) error {
		for attempt := 1; ; attempt++ {
			if err := awaitNextSecond(ctx, time.Now()); err != nil {
				return err
			}
			run, err := s.runAgain(ctx)
			if err != nil || len(run.Changes) == 0 {
				return err
			}
			if attempt == statusRuns || !onlyOwnStatus(run) {
				return s.describeChanges(run)
			}
		}
	})
}

func onlyOwnStatus(run *operator.Run) bool {
	return !slices.ContainsFunc(run.Changes, func(c kube.Change) bool {
		return c.Before == nil || c.After == nil || c.After.UID != run.UID || c.Before.Digest() != c.After.Digest()
	})
}

func (s *sitting) describeChanges(run *operator.Run) error {
	fields := func(object *kube.Object) map[string]any {
		if object == nil {
			return nil
		}
		content, _ := object.Map() // It was decoded once already.
		return stable(content)
	}
	var lines []string
	for _, change := range run.Changes {
		lines = append(lines, fmt.Sprintf("the second run %s %s%s", change.Verb(), change.Ref, s.journal.blame(change.String())))
		if change.Before != nil && change.After != nil {
			lines = append(lines, strings.TrimSuffix(diffObjects(fields(change.Before), fields(change.After)), "\n"))
		}
	}
	return errors.New(strings.Join(lines, "\n"))
}

func (e *exam) deletedChild(ctx context.Context, on *stage) (outcome suite.Outcome, err error) {
	var children []ref
	err = e.sit(ctx, on, 0, func(ctx context.Context, s *sitting) (err error) {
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

// replaceable returns the children that the role created, but for those that would take data or other objects with them.
func (s *sitting) replaceable(ctx context.Context) (children []ref, err error) {
	for _, child := range sorted(slices.Collect(maps.Values(s.journal.made(s.bystanders)))) {
		live, err := s.get(ctx, child)
		if err != nil {
			return nil, err
		}
		if live != nil && live.GetGenerateName() == "" && !child.is("PersistentVolumeClaim", "PersistentVolume", "Namespace", "CustomResourceDefinition") {
			children = append(children, child)
		}
	}
	return children, nil
}

func (s *sitting) deleteChild(ctx context.Context, child ref) error {
	old, err := s.get(ctx, child)
	if old == nil {
		return err
	}
	before := len(s.journal.runs())
	if err := s.delete(ctx, child); err != nil {
		return err
	}
	errGone := fmt.Errorf("%s was deleted and did not return%s", child, s.journal.blame(child.String()))
	watched := s.watches(child)
	if watched && within(ctx, patience, func() error {
		if len(s.journal.runs()) == before {
			return errGone
		}
		return nil
	}) != nil {
		return fmt.Errorf("%w\nits deletion started no run", errGone)
	}
	return within(ctx, defaultWithin, func() error {
		if !watched {
			// This stands for the next periodic run.
			if _, err := s.runAgain(ctx); err != nil {
				return err
			}
		}
		if err := s.converge(ctx); err != nil {
			return fmt.Errorf("after %s was deleted, %w", child, err)
		}
		if live, err := s.get(ctx, child); err != nil || live != nil && live.GetUID() != old.GetUID() {
			return err
		}
		return errGone
	})
}

// watches reports whether the deletion of a child should start a run.
func (s *sitting) watches(child ref) bool {
	watch := s.subject.watchOf(s.resource.groupKind())
	return watch.WatchDependentResources && (watch.WatchClusterScopedResources || child.namespaced || !s.resource.namespaced) &&
		!slices.Contains(watch.Blacklist, child.GroupVersion().WithKind(child.kind.name))
}

func (e *exam) deletion(ctx context.Context, on *stage) (suite.Outcome, error) {
	return suite.Outcome{}, e.sit(ctx, on, 0, func(ctx context.Context, s *sitting) error {
		if err := s.delete(ctx, s.resource); err != nil {
			return err
		}
		if gone, err := s.awaitRelease(ctx, s.resource); err != nil {
			return err
		} else if !gone {
			return s.whyHeld(ctx)
		}
		left, err := s.leftovers(ctx, s.last.UID)
		var lines []string
		for _, object := range sorted(slices.Collect(maps.Keys(left))) {
			if left[object].GetAnnotations()[kube.PruneAnnotation] != "false" {
				lines = append(lines, object.String()+" is left behind"+s.journal.blame(object.String()))
			}
		}
		if err != nil || len(lines) == 0 {
			return err
		}
		return fmt.Errorf("%s\ndelete it with `prune: true` or a finalizer, or annotate it `%s: \"false\"` if it should stay", strings.Join(lines, "\n"), kube.PruneAnnotation)
	})
}

func (s *sitting) whyHeld(ctx context.Context) error {
	runs := s.journal.runsOf(s.last.UID)
	if last := runs[len(runs)-1]; last.Finalized && last.Failure != "" {
		return fmt.Errorf("the finalizer failed\n%s", last.Failure)
	}
	// A role may set a finalizer of its own, which nothing then removes.
	live, err := s.get(ctx, s.resource)
	if live == nil {
		return err
	}
	return fmt.Errorf("%s is held by %s", s.resource, strings.Join(live.GetFinalizers(), ", "))
}
