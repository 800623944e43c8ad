// Package dev is `reeve dev`: an embedded cluster with an operator running on
// it, shown as it works and reloaded as it is edited.
package dev

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/cli/console"
	"github.com/reeve/reeve/internal/dev/install"
	"github.com/reeve/reeve/internal/dev/rig"
	"github.com/reeve/reeve/internal/dev/view"
	"github.com/reeve/reeve/internal/embedded"
	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/operator"
	"github.com/reeve/reeve/internal/operator/runner"
	"github.com/reeve/reeve/internal/project"
)

// interrupted is a shell's status for a program that Ctrl-C cut short.
const interrupted = 130

// Options are the command's flags and streams.
type Options struct {
	Project project.Location
	// Files are applied instead of the samples, and Preload before the operator starts.
	Files, Preload []string
	NoSamples      bool
	Once           bool
	DataDir        string
	Stubs          string
	// RBAC runs the operator with the permissions that it would be installed with.
	RBAC bool
	// Command runs once the resources have settled, and ends the session.
	Command []string

	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// session is one run of the command.
type session struct {
	Options
	began  time.Time
	screen *view.Screen
	runs   *runLog
	stdin  []byte
	inputs *inputs
	// roles are the folders of the watched roles, which may lie outside the project.
	roles []string

	cluster   embedded.Cluster
	installer *install.Installer
	// rig is nil in a directory with no watches file.
	rig *rig.Rig
	// restriction is nil if the operator is an administrator.
	restriction *restriction
	// guard tells an edit's faults from those of the running version.
	guard guard
	// faulty says that the server refused a resource, or lacks a watched kind.
	faulty bool
}

// Run returns when the session is over, and nothing of it is left. Its error carries the exit status.
func Run(ctx context.Context, start embedded.Starter, options Options) error {
	s := &session{Options: options, began: time.Now()}
	if len(s.Command) > 0 {
		s.screen = view.New(s.Stderr, s.Stderr, false)
	} else {
		s.screen = view.New(s.Stdout, s.Stderr, !s.Once)
	}
	defer s.screen.Close()
	s.runs = newRunLog(s.screen)
	if err := s.prepare(); err != nil {
		return err
	}
	err := s.restrict(ctx, start)
	if err == nil {
		err = s.onCluster(ctx, start)
	}
	switch _, decided := errors.AsType[*console.ExitError](err); {
	case ctx.Err() == nil || decided:
		return err
	case s.Once || len(s.Command) > 0:
		return &console.ExitError{Status: interrupted}
	}
	return nil
}

// prepare finds every fault that needs no cluster to be seen.
func (s *session) prepare() (err error) {
	if len(s.Command) > 0 {
		if err := findCommand(s.Command[0]); err != nil {
			return err
		}
	}
	if slices.Contains(slices.Concat(s.Files, s.Preload), manifest.Stdin) {
		if s.stdin, err = io.ReadAll(s.Stdin); err != nil {
			return console.Usage(err)
		}
	}
	if s.inputs, err = readInputs(s.Options, s.stdin); err != nil {
		return console.Usage(err)
	}
	found := s.inputs.project
	for _, note := range s.inputs.notes {
		s.screen.Note(note)
	}
	if found.WatchesFile == "" {
		return nil
	}
	program, err := runner.Load(found.Root, found.WatchesFile)
	if err != nil {
		return console.Usage(err)
	}
	for _, watch := range program.Watches {
		if watch.Role != "" {
			s.roles = append(s.roles, watch.Role)
		}
	}
	return nil
}

func (s *session) onCluster(ctx context.Context, start embedded.Starter) (err error) {
	s.cluster, err = start(ctx, embedded.Options{DataDir: s.DataDir, Project: s.inputs.project.Root, Progress: s.screen.Step})
	if errors.Is(err, embedded.ErrDataDir) {
		return console.Usage(err)
	} else if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.cluster.Close()) }()
	s.screen.Done(fmt.Sprintf("cluster ready in %.1f s", time.Since(s.began).Seconds()))
	s.cluster.SetStubs(s.inputs.stubs)
	if s.installer, err = install.New(s.cluster.Config(), s.screen.Note); err != nil {
		return err
	}

	saves := s.watchFiles()
	if saves != nil {
		defer saves.Close()
	}
	if err := s.install(ctx); err != nil {
		return err
	}
	if err := s.startOperator(ctx); err != nil {
		return err
	}
	if s.rig != nil {
		defer func() { err = errors.Join(err, s.rig.Close()) }()
	}
	s.faulty = !s.applyResources(ctx, s.inputs.extras, s.inputs.resources) || s.faulty
	return s.attend(ctx, saves)
}

func (s *session) install(ctx context.Context) error {
	if crds := countFunc(s.inputs.groundwork, project.IsCRD); crds > 0 {
		s.screen.Step("installing " + plural(crds, "CRD"))
	}
	return s.installer.Apply(ctx, s.inputs.groundwork...)
}

func (s *session) startOperator(ctx context.Context) (err error) {
	found := s.inputs.project
	if found.WatchesFile == "" {
		s.screen.Step("no watches.yaml in " + found.Root + ", so no operator runs")
		return nil
	}
	s.screen.Step("starting the operator")
	config, err := s.operatorConfig(ctx)
	if err != nil {
		return err
	}
	s.rig, err = rig.Start(ctx, rig.Options{Admin: s.cluster.Config(), Changed: s.screen.Change, Operator: operator.Options{
		Root: found.Root, WatchesFile: found.WatchesFile, Config: config,
		ReconcilePeriod: operator.DefaultReconcilePeriod, RunTimeout: operator.DefaultRunTimeout,
		Play: play.Options{Verbosity: operator.DefaultVerbosity},
		Log:  operatorLog(s.screen.Note), Lines: runner.Notable, Observe: s.runs.report,
	}})
	if err != nil {
		return err
	}
	for _, fault := range s.rig.Operator.Program().Faults() {
		s.screen.Note(fault.Error())
	}
	s.faulty = !s.checkKinds()
	return nil
}

// checkKinds reports the watched kinds that the cluster lacks. The operator picks one up when it appears.
func (s *session) checkKinds() (served bool) {
	missing := s.rig.Unserved()
	for _, watch := range missing {
		s.screen.Fault(fmt.Sprintf("%s: no CRD defines %s in %s: put it below config/ or deploy/, or name it with --crd",
			watch.Position, watch.Kind, watch.GroupVersion()))
	}
	return len(missing) == 0
}

func (s *session) applyResources(ctx context.Context, extras, resources []manifest.Object) (accepted bool) {
	for _, fault := range manifest.Faults(s.installer.Apply(ctx, extras...)) {
		s.screen.Note(fault.Error())
	}
	err := s.installer.Apply(ctx, resources...)
	if ctx.Err() == nil {
		for _, fault := range manifest.Faults(err) {
			s.screen.Fault(fault.Error())
		}
	}
	return err == nil
}
