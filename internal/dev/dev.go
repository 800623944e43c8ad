// Package dev is `reeve dev`: an embedded cluster with an operator running on
// it, shown as it works and reloaded as it is edited.
package dev

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/apply"
	"github.com/reeve/reeve/internal/check"
	"github.com/reeve/reeve/internal/cluster/embedded"
	"github.com/reeve/reeve/internal/dev/view"
	"github.com/reeve/reeve/internal/harness"
	"github.com/reeve/reeve/internal/harness/outside"
	"github.com/reeve/reeve/internal/inspect/history"
	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/operator"
	"github.com/reeve/reeve/internal/project"
	"github.com/reeve/reeve/internal/record"
)

// Exit statuses, besides those of a command.
const (
	statusFailed      = 1
	statusUsage       = 2
	statusInterrupted = 130
)

// Options are the command's flags and streams.
type Options struct {
	harness.Sources
	// Operator has the flags of `run`.
	Operator operator.Options
	Once     bool
	DataDir  string
	// RBAC runs the operator with the permissions that it would be installed with.
	RBAC bool
	// Command runs once the resources have settled, and ends the session.
	Command []string
	// Notes are shown first.
	Notes []string

	Stdout, Stderr io.Writer
}

// session is one run of the command.
type session struct {
	Options
	began  time.Time
	screen *view.Screen
	runs   *runLog
	inputs *harness.Inputs
	// roles are the folders of the watched roles, which may lie outside the project.
	roles []string

	cluster embedded.Cluster
	applier apply.Applier
	stubs   outside.Player
	// harness is nil in a directory with no watches file.
	harness *harness.Harness
	records *history.History
	// permissions is nil if the operator is an administrator.
	permissions *permissions
	knownFaults knownFaults
	// faulty says that the server refused a resource, or lacks a watched kind.
	faulty bool
	// status is the exit status, once something has decided it.
	status int
}

// Run returns when the session is over, and nothing of it is left. An error may come with any status but 0.
func Run(ctx context.Context, start embedded.Starter, options Options) (status int, err error) {
	s := &session{Options: options, began: time.Now()}
	if len(s.Command) > 0 {
		s.screen = view.New(s.Stderr, s.Stderr, false)
		if status, err := findCommand(s.Command[0]); err != nil {
			return status, err
		}
	} else {
		s.screen = view.New(s.Stdout, s.Stderr, !s.Once)
	}
	defer s.screen.Close()
	s.runs = newRunLog(s.screen)
	if err := s.prepare(ctx, start); err != nil && ctx.Err() == nil {
		return statusUsage, err
	}
	err = ctx.Err()
	if err == nil {
		err = s.onCluster(ctx, start)
	}
	switch {
	case s.status != 0:
		return s.status, err
	case ctx.Err() != nil && (s.Once || len(s.Command) > 0):
		return statusInterrupted, nil
	case errors.Is(err, embedded.ErrDataDir):
		return statusUsage, err
	case err != nil && ctx.Err() == nil:
		return statusFailed, err
	}
	return 0, nil
}

// prepare finds every fault in the files, and says what the role will call.
func (s *session) prepare(ctx context.Context, start embedded.Starter) (err error) {
	if s.inputs, err = s.Read(); err != nil {
		return err
	}
	for _, note := range s.Notes {
		s.screen.Step(note)
	}
	for _, note := range s.inputs.Notes {
		s.screen.Note(note)
	}
	found := s.inputs.Project
	if found.WatchesFile == "" {
		return nil
	}
	loaded, err := found.Load()
	if err != nil {
		return err
	}
	for _, watch := range loaded.Program.Watches {
		if watch.Role != "" {
			s.roles = append(s.roles, watch.Role)
		}
	}
	calls, err := check.DescribeCalls(found)
	if calls != "" {
		s.screen.Note(calls)
	}
	if err != nil || !s.RBAC {
		return err
	}
	return s.derivePermissions(ctx, start)
}

func (s *session) onCluster(ctx context.Context, start embedded.Starter) (err error) {
	options := embedded.Options{DataDir: s.DataDir, Project: s.inputs.Project.Root, Progress: s.screen.Step}
	if s.cluster, err = start(ctx, options); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.cluster.Close()) }()
	s.screen.Done(fmt.Sprintf("cluster ready in %.1f s", time.Since(s.began).Seconds()))
	s.useStubs(s.inputs.Stubs)
	if s.applier, err = apply.New(s.cluster.Config(), s.screen.Note); err != nil {
		return err
	}

	saves := s.watchFiles()
	if saves != nil {
		defer saves.Close()
	}
	crds := countFunc(s.inputs.Preloaded, project.IsCRD)
	if crds > 0 {
		s.screen.Step("installing " + plural(crds, "CRD"))
	}
	if err := s.applier.WithStatus().Apply(ctx, s.inputs.Preloaded...); err != nil {
		return err
	}
	if err := s.startOperator(ctx); err != nil {
		return err
	}
	if s.harness != nil {
		defer func() { err = errors.Join(err, s.harness.Close()) }()
		stopServing, serveErr := s.serveRuns()
		if serveErr != nil {
			return serveErr
		}
		defer stopServing()
	}
	s.faulty = !s.applyResources(ctx, s.inputs.Extras, s.inputs.Resources) || s.faulty
	return s.attend(ctx, saves)
}

func (s *session) useStubs(stubs outside.Stubs) {
	s.cluster.SetStubs(stubs.Pods)
	s.stubs.Load(stubs)
}

func (s *session) startOperator(ctx context.Context) (err error) {
	found := s.inputs.Project
	if found.WatchesFile == "" {
		s.screen.Step("no watches.yaml in " + found.Root + ", so no operator runs")
		return nil
	}
	s.screen.Step("starting the operator")
	options := s.Operator
	options.Log, options.FreezeFiles = operatorLog(s.screen.Note), true
	s.records = history.New(history.DefaultBudget)
	options.Observers = []record.Observer{s.runs.observer(), s.records.Observer()}
	var called sync.Map
	caller := outside.Caller{Player: &s.stubs, Unanswered: func(call *outside.NoStubError) error {
		if _, said := called.LoadOrStore(call.Target, true); !said {
			s.screen.Note("calling " + call.Target + " for real, as no stub answers")
		}
		return nil
	}}
	options.Prepare = func(run *module.Run) { run.Stubs = caller.Stubs() }
	if s.permissions != nil {
		if s.permissions.account, err = harness.NewAccount(ctx, s.cluster.Config(), s.permissions.policy); err != nil {
			return err
		}
		options.Config = s.permissions.account.Config
	}
	s.harness, err = harness.Start(ctx, found, harness.Options{
		Admin: s.cluster.Config(), Operator: options, Changed: s.screen.Change,
	})
	if err != nil {
		return err
	}
	for _, fault := range s.harness.Operator.Program().Faults() {
		s.screen.Note(fault.Error())
	}
	s.faulty = !s.checkKinds()
	return nil
}

// checkKinds reports the watched kinds that the cluster lacks. The operator picks one up when it appears.
func (s *session) checkKinds() (served bool) {
	missing := s.harness.Unserved()
	for _, watch := range missing {
		s.screen.Fault(fmt.Sprintf("%s: no CRD defines %s in %s: put it below config/ or deploy/, or name it with --crd",
			watch.Position, watch.Kind, watch.GroupVersion()))
	}
	return len(missing) == 0
}

func (s *session) applyResources(ctx context.Context, extras, resources []manifest.Object) (accepted bool) {
	for _, fault := range manifest.Faults(s.applier.Apply(ctx, extras...)) {
		s.screen.Note(fault.Error())
	}
	return s.accepted(ctx, s.applier.Apply(ctx, resources...))
}

// accepted reports the refusals in the error of an apply, and whether there were none.
func (s *session) accepted(ctx context.Context, err error) bool {
	if ctx.Err() == nil {
		for _, fault := range manifest.Faults(err) {
			s.screen.Fault(fault.Error())
		}
	}
	return err == nil
}
