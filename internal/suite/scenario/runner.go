// Package scenario tests operators on an embedded cluster: by the scenarios
// that their authors write, and by the checks that every sample gets.
//
// A [Runner] has one cluster, which it starts when the first case needs it. An
// operator runs there for as long as its cases follow each other (a stage). The
// cases run one at a time (each a trial), and what one made is swept away before
// the next begins, so that they can use fixed names and any namespace.
package scenario

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/reeve/reeve/internal/embedded"
	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/operator"
	"github.com/reeve/reeve/internal/project"
	"github.com/reeve/reeve/internal/suite"
)

// Options configure a [Runner]. Only Start is required.
type Options struct {
	Start embedded.Starter
	// Project has the watches file and the CRDs that the user named. Each suite finds its own Dir.
	Project project.Location
	// Update writes golden files instead of comparing with them.
	Update bool
	// BeforeOperator, if set, is called before an operator starts, once its CRDs
	// and ClusterRoles are installed. options.Config is a copy of the
	// administrator's, for the operator alone: wrap its transport to record
	// requests, or replace it to act as an account. Namespaces and Log may be set
	// too. What the hook creates stays for all of that operator's cases, and its
	// error fails each of them.
	BeforeOperator func(ctx context.Context, p *project.Project, options *operator.Options) error
	// BeforeCase, if set, is told whether the next case is a written scenario or a sample's check.
	BeforeCase func(written bool)
}

// Runner loads and runs the suites that need a cluster. It is not safe for
// concurrent use, which is why its suites are serial.
type Runner struct {
	options Options
	// subjects are the operators met so far, by their absolute roots.
	subjects map[string]*subject
	// checks are those that each sample gets.
	checks []check

	cluster  *cluster
	startErr error
	stage    *stage
}

// New starts nothing.
func New(options Options) *Runner {
	return &Runner{options: options, subjects: map[string]*subject{}, checks: checks}
}

// Discover is [suite.Discover] with this package's formats and the others
// given. It adds the checks of every operator at or below the paths.
func (r *Runner) Discover(paths []string, others ...suite.Format) ([]*suite.Suite, []error) {
	suites, faults := suite.Discover(paths, slices.Concat(others, []suite.Format{
		{Mark: scenariosKind, Load: r.loadScenarios},
		{Mark: checksKind, Load: r.loadChecks},
	}))
	for _, root := range r.rootsBelow(paths) {
		operator, err := r.subjectAt(root)
		if err != nil {
			for _, fault := range manifest.Faults(err) {
				// A suite of that operator may have met it already.
				if !slices.ContainsFunc(faults, func(known error) bool { return known.Error() == fault.Error() }) {
					faults = append(faults, fault)
				}
			}
			continue
		}
		// They follow the operator's other suites, so that it is started only once.
		at := len(suites)
		if last := slices.Index(suites, operator.lastSuite); last >= 0 {
			at = last + 1
		}
		suites = slices.Insert(suites, at, r.defaultChecks(operator)...)
	}
	return suites, faults
}

// Close stops the operator and the cluster, if they were started.
func (r *Runner) Close() error {
	if r.cluster == nil {
		return nil
	}
	return errors.Join(r.stage.close(), r.cluster.Close())
}

// RunScenarios runs the written scenarios of the operator in options.Project.Dir
// and, with samples, the checks that create and delete each sample. A case that fails is a result, not an error.
func RunScenarios(ctx context.Context, options Options, samples bool) (results []suite.Result, err error) {
	r := New(options)
	r.checks = slices.DeleteFunc(slices.Clone(checks), func(c check) bool { return !samples || c.id != "reconciles" && c.id != "deletion" })
	defer func() { err = errors.Join(err, r.Close()) }()
	found, err := project.Open(options.Project)
	if err != nil {
		return nil, err
	}
	own, err := r.subjectAt(found.Root)
	if err != nil {
		return nil, err
	}
	loaders := map[string]func(manifest.Object) (*suite.Suite, error){scenariosKind: r.loadScenarios, checksKind: r.loadChecks}
	load := func(document manifest.Object) (*suite.Suite, error) {
		if loaders[document.Kind()] == nil {
			return &suite.Suite{}, nil
		}
		// Another operator may lie below this one.
		if operator, err := r.subjectOf(document); operator != own {
			return &suite.Suite{}, err
		}
		return loaders[document.Kind()](document)
	}
	suites, faults := suite.Discover([]string{found.Root}, []suite.Format{{Mark: scenariosKind, Load: load}, {Mark: checksKind, Load: load}})
	if len(faults) > 0 {
		return nil, errors.Join(faults...)
	}
	suites = append(suites, r.defaultChecks(own)...)
	for some := range suite.Run(ctx, suites) {
		results = append(results, some...)
	}
	return results, errors.Join(ctx.Err(), r.startErr)
}

// stageFor returns the operator's stage, and first clears away another's.
func (r *Runner) stageFor(ctx context.Context, operator *subject) (*stage, error) {
	if r.cluster == nil && r.startErr == nil {
		r.cluster, r.startErr = startCluster(ctx, r.options.Start)
	}
	if r.startErr != nil {
		return nil, fmt.Errorf("the cluster did not start: %w", r.startErr)
	}
	if r.stage != nil && r.stage.subject != operator {
		err := r.stage.strike(ctx)
		if r.stage = nil; err != nil {
			return nil, err
		}
	}
	if r.stage == nil {
		r.stage = &stage{cluster: r.cluster, subject: operator}
		r.stage.err = r.stage.start(ctx, r.options)
	}
	return r.stage, r.stage.err
}

// run gives a case its stage, and turns its error into an outcome.
func (r *Runner) run(operator *subject, written bool, test func(context.Context, *stage) (suite.Outcome, error)) func(context.Context) suite.Outcome {
	return func(ctx context.Context) suite.Outcome {
		if r.options.BeforeCase != nil {
			r.options.BeforeCase(written)
		}
		var outcome suite.Outcome
		s, err := r.stageFor(ctx, operator)
		if err == nil {
			outcome, err = test(ctx, s)
		}
		if err == nil {
			return outcome
		}
		outcome = suite.Failf("%v", err)
		if located, ok := errors.AsType[*lineError](err); ok {
			outcome.FailedAt = located.line
		}
		return outcome
	}
}

// lineError is a failure at a line of the suite's file.
type lineError struct {
	line int
	error
}

func (e *lineError) Unwrap() error { return e.error }

// at places an error, unless it is nil or has its place already.
func at(line int, err error) error {
	if _, placed := errors.AsType[*lineError](err); placed || err == nil {
		return err
	}
	return &lineError{line, err}
}
