// Package scenario tests operators on an embedded cluster: by the scenarios
// that their authors write, and by the checks that every sample gets.
//
// A [Runner] has one cluster, which it starts when the first case needs it. An
// operator stays installed there for as long as its cases follow each other. The
// cases run one at a time, and what one made is removed before the next begins,
// so that they can use fixed names and any namespace.
package scenario

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/reeve/reeve/internal/cluster/embedded"
	"github.com/reeve/reeve/internal/harness/outside"
	records "github.com/reeve/reeve/internal/inspect/history"
	"github.com/reeve/reeve/internal/inspect/page"
	"github.com/reeve/reeve/internal/manifest"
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
	// RBAC runs each operator as the account that it would be installed with. What a task
	// requests in a written scenario belongs to that account by definition, so it is granted.
	RBAC bool
	// Reports is the folder for the page of each failed case. It defaults to the temporary one.
	Reports string
	// Stubs answer the checks of the samples, after any that a suite gives them.
	Stubs outside.Stubs
	// Kinds, if there are any, are those whose samples are checked.
	Kinds []string
}

// Runner loads and runs the suites that need a cluster. It is not safe for
// concurrent use, which is why its suites are serial.
type Runner struct {
	options Options
	// operators are the operators met so far, by their absolute roots.
	operators map[string]*operatorDir
	// checks are those that each sample gets.
	checks []check
	ports  *ports

	cluster      *cluster
	startErr     error
	installation *installation
}

// New starts nothing.
func New(options Options) *Runner {
	return &Runner{
		options: options, operators: map[string]*operatorDir{}, checks: checks,
		ports: &ports{byPlugin: map[string]port{}},
	}
}

// Discover is [suite.Discover] with this package's formats and the others
// given. It adds the checks of every operator at or below the paths.
func (r *Runner) Discover(paths []string, others ...suite.Format) ([]*suite.Suite, []error) {
	suites, faults := suite.Discover(paths, slices.Concat(others, r.formats()))
	for _, root := range r.rootsBelow(paths) {
		operator, err := r.operatorAt(root)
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
		last := slices.Index(suites, operator.lastSuite)
		if last >= 0 {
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
	return errors.Join(r.installation.close(), r.cluster.Close())
}

func (r *Runner) formats() []suite.Format {
	return []suite.Format{{Mark: scenariosKind, Load: r.loadScenarios}, {Mark: checksKind, Load: r.loadChecks}}
}

// install returns the operator's installation, and first clears away another's.
func (r *Runner) install(ctx context.Context, operator *operatorDir) (*installation, error) {
	if r.cluster == nil && r.startErr == nil {
		r.cluster, r.startErr = startCluster(ctx, r.options.Start)
	}
	if r.startErr != nil {
		return nil, fmt.Errorf("the cluster did not start: %w", r.startErr)
	}
	if r.installation != nil && r.installation.operator != operator {
		err := r.installation.uninstall(ctx)
		r.installation = nil
		if err != nil {
			return nil, err
		}
	}
	if r.installation == nil {
		r.ports.expect(operator.Root)
		r.installation = &installation{cluster: r.cluster, operator: operator, ports: r.ports}
		r.installation.err = r.installation.start(ctx, r.options)
	}
	return r.installation, r.installation.err
}

// test is what a case does once its operator is installed.
type test func(context.Context, *installation) (suite.Outcome, error)

// newCase makes a case of a written scenario or of a sample's check.
func (r *Runner) newCase(name string, line int, operator *operatorDir, written bool, run test) suite.Case {
	return suite.Case{Name: name, Line: line, Run: func(ctx context.Context) suite.Outcome {
		in, err := r.install(ctx, operator)
		if err != nil {
			return suite.Failf("%v", err)
		}
		if in.policy != nil {
			in.policy.SetLearning(written)
		}
		outcome, err := run(ctx, in)
		if err == nil {
			return outcome
		}
		outcome = suite.Failf("%v", err)
		if located, ok := errors.AsType[*lineError](err); ok {
			outcome.FailedAt = located.line
		}
		outcome.Failure += r.savePage(ctx, name, in)
		return outcome
	}}
}

// savePage writes the runs of a failed case for a browser, and returns the line that says where.
func (r *Runner) savePage(ctx context.Context, name string, in *installation) string {
	fixture := in.current.Load()
	runs := append(fixture.history.runs(), fixture.history.unfinished()...)
	if len(runs) == 0 {
		return ""
	}
	path, err := page.Save(ctx, r.options.Reports, name, records.Of(runs, in.operator.Root))
	if err != nil {
		return "\nits runs could not be saved: " + err.Error()
	}
	return "\nits runs are in " + path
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
