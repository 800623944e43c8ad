package dev

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/reeve/reeve/internal/cli/console"
	"github.com/reeve/reeve/internal/dev/files"
	"github.com/reeve/reeve/internal/dev/rig"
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
		if s.rig != nil {
			s.guard = newGuard(s.inputs.project)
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
	if s.rig == nil {
		return 0, nil
	}
	resources, err := s.rig.Settle(ctx)
	if err != nil {
		return 0, err
	}
	if len(resources) == 0 && !s.faulty && !s.NoSamples {
		s.screen.Note("there is no resource to reconcile: put a sample below config/samples/, or name one with -f")
	}
	s.screen.Show(resources)
	return countFunc(resources, func(r rig.Resource) bool { return r.Failure() != "" }), nil
}

// finish does what the session is for, now that all has settled.
func (s *session) finish(ctx context.Context, failed int) error {
	switch {
	case len(s.Command) > 0:
		return runCommand(ctx, s.Command, s.cluster.Kubeconfig())
	case s.Once && failed > 0:
		return &console.ExitError{Status: 1, Err: fmt.Errorf("%s failed", plural(failed, "resource"))}
	case s.Once && s.faulty:
		return console.ErrReported
	case s.Once:
		return nil
	}
	s.screen.Step("use `reeve kubectl`, or export KUBECONFIG=" + s.cluster.Kubeconfig())
	s.screen.Step("the servers log to " + s.cluster.LogFile())
	s.screen.Step("watching for edits; Ctrl-C stops")
	var operatorStopped <-chan struct{}
	if s.rig != nil {
		operatorStopped = s.rig.Done()
	}
	select {
	case <-ctx.Done():
	case <-operatorStopped:
	}
	return nil
}

// keepShowing keeps the tree current. Where it cannot be redrawn, it begins once all has settled.
func (s *session) keepShowing(ctx context.Context, settled <-chan struct{}) {
	const refresh = 150 * time.Millisecond
	if s.rig == nil {
		return
	}
	if !s.screen.Live() {
		select {
		case <-ctx.Done():
		case <-settled:
		}
	}
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(refresh):
			s.screen.Show(s.rig.Resources())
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
