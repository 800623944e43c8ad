package dev

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/reeve/reeve/internal/dev/files"
	"github.com/reeve/reeve/internal/dev/view"
	"github.com/reeve/reeve/internal/harness"
)

// attend shows the resources and reloads on each save, until the session is over.
func (s *session) attend(ctx context.Context, saves *files.Watcher) error {
	var background sync.WaitGroup
	defer background.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	settled := make(chan struct{})
	background.Go(func() { s.keepShowing(ctx, settled) })
	if saves != nil {
		if s.harness != nil {
			// What cannot be read is reported at the next save.
			s.knownFaults, _ = knownFaults{}.after(s.inputs.Project, nil)
		}
		background.Go(func() { s.reloadOnSave(ctx, saves) })
	}
	failed, err := s.settle(ctx)
	if err != nil {
		return err
	}
	close(settled)
	return s.finish(ctx, failed)
}

// settle shows the resources once they have their results, and counts those that failed.
func (s *session) settle(ctx context.Context) (failed int, err error) {
	if s.harness == nil {
		return 0, nil
	}
	resources, err := s.harness.Settle(ctx)
	if err != nil {
		return 0, err
	}
	if len(resources) == 0 && !s.faulty && !s.NoSamples {
		s.screen.Note("there is no resource to reconcile: put a sample below config/samples/, or name one with -f")
	}
	s.screen.Show(resources)
	return countFunc(resources, func(r harness.Resource) bool { return r.Failure() != "" }), nil
}

// finish does what the session is for, now that all has settled.
func (s *session) finish(ctx context.Context, failed int) (err error) {
	switch {
	case len(s.Command) > 0:
		s.status, err = runCommand(ctx, s.Command, s.cluster.Kubeconfig())
		return err
	case s.Once && failed > 0:
		return fmt.Errorf("%s failed", plural(failed, "resource"))
	case s.Once && s.faulty:
		s.status = statusFailed
		return nil
	case s.Once:
		return nil
	}
	s.screen.Step("use `reeve kubectl`, or export KUBECONFIG=" + s.cluster.Kubeconfig())
	s.screen.Step("the servers log to " + s.cluster.LogFile())
	s.screen.Step("watching for edits; Ctrl-C stops")
	var operatorStopped <-chan struct{}
	if s.harness != nil {
		operatorStopped = s.harness.Done()
	}
	select {
	case <-ctx.Done():
	case <-operatorStopped:
	}
	return nil
}

// keepShowing keeps the tree current. Where it cannot be redrawn, it begins once
// all has settled, and until then says what takes long.
func (s *session) keepShowing(ctx context.Context, settled <-chan struct{}) {
	const refresh, long = 150 * time.Millisecond, 2 * time.Second
	if s.harness == nil {
		return
	}
	waiting := !s.screen.Live()
	report, redraw := time.Tick(long), time.Tick(refresh)
	said := map[string]bool{}
	for {
		select {
		case <-ctx.Done():
			return
		case <-settled:
			waiting, settled = false, nil
		case <-redraw:
			if !waiting {
				s.screen.Show(s.harness.Resources())
			}
		case <-report:
			if waiting {
				s.sayWhatIsAwaited(said)
			}
		}
	}
}

func (s *session) sayWhatIsAwaited(said map[string]bool) {
	for _, resource := range s.harness.Resources() {
		activity := resource.Activity()
		line := "waiting for " + view.Name(resource.Resource) + ": " + activity
		if activity != "" && !said[line] {
			said[line] = true
			s.screen.Step(line)
		}
	}
}

func countFunc[T any](items []T, match func(T) bool) (count int) {
	for _, item := range items {
		if match(item) {
			count++
		}
	}
	return count
}

func plural(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}
