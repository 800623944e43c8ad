package scenario

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/dev/rig"
	"github.com/reeve/reeve/internal/kube"
	"github.com/reeve/reeve/internal/operator"
)

// stage is one operator, installed and running on the cluster.
type stage struct {
	*cluster
	subject *subject
	// err is why it did not start.
	err error
	// rig is nil in a directory with no watches file.
	rig *rig.Rig
	// set is what stays from one trial to the next.
	set census
	// current is the trial that the operator's runs belong to.
	current atomic.Pointer[trial]
}

func (s *stage) start(ctx context.Context, options Options) (err error) {
	if err := s.lenient.Apply(ctx, s.subject.CRDs...); err != nil {
		return err
	}
	// As in dev, a refusal does no harm unless the role needs what was refused, and then the role says so.
	_ = s.lenient.Apply(ctx, s.subject.ClusterRoles()...)
	// Until the first trial, a run can only be for an object of the cluster's own.
	s.current.Store(s.newTrial(func(error) {}))
	if s.subject.WatchesFile != "" {
		if err := s.startOperator(ctx, options); err != nil {
			return err
		}
	}
	s.set, err = s.count(ctx)
	return err
}

func (s *stage) startOperator(ctx context.Context, options Options) (err error) {
	settings := operator.Options{
		Root: s.subject.Root, WatchesFile: s.subject.WatchesFile, Config: s.Config(),
		ReconcilePeriod: operator.DefaultReconcilePeriod, RunTimeout: operator.DefaultRunTimeout,
		Play: play.Options{Verbosity: operator.DefaultVerbosity},
	}
	if options.BeforeOperator != nil {
		if err := options.BeforeOperator(ctx, s.subject.Project, &settings); err != nil {
			return err
		}
	}
	settings.Prepare = s.prepare
	settings.Observe = func(run *operator.Run) { s.current.Load().journal.record(run) }
	s.rig, err = rig.Start(ctx, rig.Options{Operator: settings, Admin: s.Config(), Childless: true})
	return err
}

func (s *stage) prepare(resource kube.Ref, options *play.Options, host *module.Host) {
	t := s.current.Load()
	run := t.journal.begin(resource)
	options.StopAfter, options.Observe, host.Changed = run.stopAfter, run.observe, run.changed
	outside := &outside{stubs: &t.stubs, refuse: func(err error) error {
		t.abort(fmt.Errorf("%s: %w", run.underWay(), err))
		return err
	}}
	outside.real = func() (http.RoundTripper, error) { return http.DefaultTransport, nil }
	host.Transport, host.Dial, host.Intercept = outside, outside.dial, outside.intercept
}

// clear removes what the last trial made. The resources go first, or the operator would make their children again.
func (s *stage) clear(ctx context.Context) error {
	if !s.current.Load().began {
		return nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, stepLimit, errors.New("what an earlier case made could not be removed"))
	defer cancel()
	// Garbage collection may be about to delete a namespace along with its resource.
	if err := s.takeOverNamespaces(ctx, s.set); err != nil {
		return err
	}
	err := await(ctx, func() (bool, error) {
		resources := s.ownResources()
		return len(resources) == 0, s.destroy(ctx, resources)
	})
	if err != nil {
		return err
	}
	return s.sweep(ctx, s.set)
}

// ownResources returns the resources that trials made.
func (s *stage) ownResources() census {
	own := census{}
	if s.rig == nil {
		return own
	}
	known, _ := s.rig.Operator.Resources()
	for _, resource := range known {
		own[resource.UID] = refOf(resource.Ref)
	}
	return own.since(s.set)
}

// keepKinds lets the CRDs that a trial was given stay, as the garbage collector is slow to follow a kind that comes back.
func (s *stage) keepKinds(ctx context.Context, names []string) error {
	if len(names) == 0 {
		return nil
	}
	now, err := s.count(ctx)
	for uid, object := range now {
		if object.is("CustomResourceDefinition") && slices.Contains(names, object.name) {
			s.set[uid] = object
		}
	}
	return err
}

// close stops the operator. A nil stage has none.
func (s *stage) close() error {
	if s == nil || s.rig == nil {
		return nil
	}
	return s.rig.Close()
}

// strike leaves the cluster as it was before the stage.
func (s *stage) strike(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, stepLimit, errors.New("what an earlier operator made could not be removed"))
	defer cancel()
	return errors.Join(s.close(), s.sweep(ctx, s.pristine))
}
