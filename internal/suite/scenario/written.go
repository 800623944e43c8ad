package scenario

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/cluster/embedded"
	"github.com/reeve/reeve/internal/harness/outside"
	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/project"
	"github.com/reeve/reeve/internal/release/rbac"
	"github.com/reeve/reeve/internal/suite"
)

// ownSuites loads the suites of the one operator that the runner's options name.
func (r *Runner) ownSuites() (*operatorDir, []*suite.Suite, error) {
	found, err := project.Open(r.options.Project)
	if err != nil {
		return nil, nil, err
	}
	own, err := r.operatorAt(found.Root)
	if err != nil {
		return nil, nil, err
	}
	formats := r.formats()
	for i, format := range formats {
		formats[i].Load = func(document manifest.Object) (*suite.Suite, error) {
			if document.Kind() != scenariosKind && document.Kind() != checksKind {
				return &suite.Suite{}, nil
			}
			// Another operator may lie below this one.
			if operator, err := r.operatorOf(document); operator != own {
				return &suite.Suite{}, err
			}
			return format.Load(document)
		}
	}
	suites, faults := suite.Discover([]string{found.Root}, formats)
	return own, suites, errors.Join(faults...)
}

// AddRequested runs an operator's written scenarios, and adds to its derived rules what their tasks
// needed, which it also returns. If a dry run stopped, each sample is created and deleted too.
// It starts a cluster only if there is something to run, and first calls starting.
func AddRequested(
	ctx context.Context, derived *rbac.Derived, options Options, starting func(),
) (rules rbac.Rules, err error) {
	r := New(options)
	r.options.RBAC = true
	r.options.Start = func(ctx context.Context, cluster embedded.Options) (embedded.Cluster, error) {
		starting()
		return options.Start(ctx, cluster)
	}
	r.checks = slices.DeleteFunc(slices.Clone(checks), func(c check) bool {
		return len(derived.Stopped) == 0 || c.id != "reconciles" && c.id != "deletion"
	})
	defer func() { err = errors.Join(err, r.Close()) }()
	own, suites, err := r.ownSuites()
	if err != nil {
		return rules, err
	}
	own.derived = derived
	var failures, notes []string
	for results := range suite.Run(ctx, append(suites, r.defaultChecks(own)...)) {
		for _, result := range results {
			summary, _, _ := strings.Cut(result.Failure, "\n")
			if summary != "" {
				const format = "%s:%d: the test %q failed, so what would have followed adds no rules: %s"
				failures = append(failures, fmt.Sprintf(format, result.File, result.Line, result.Name, summary))
			}
		}
	}
	if r.installation != nil && r.installation.policy != nil {
		rules, notes = r.installation.policy.Learnt()
	}
	derived.Rules, derived.Stopped = derived.Rules.Union(rules), nil
	known := func(note string) bool { return slices.Contains(derived.Notes, note) }
	derived.Notes = slices.Concat(derived.Notes, slices.DeleteFunc(notes, known), failures)
	return rules, errors.Join(ctx.Err(), r.startErr)
}

// Script is what a written scenario does, without what it expects, for a caller that brings its own operator.
type Script struct {
	Name  string
	Given []manifest.Object
	Stubs outside.Stubs
	Steps []ScriptStep
}

// ScriptStep is a step that changes something.
type ScriptStep struct {
	Title string
	// Stubs, if set, go before the others from this step on.
	Stubs *outside.Stubs
	// Fails says that a run is meant to fail.
	Fails bool
	// Act takes the step's action, and waits for no operator.
	Act func(context.Context, embedded.Cluster) error
}

// Scripts returns an operator's scenarios, but for those that are skipped.
func Scripts(at project.Location) ([]Script, error) {
	own, _, err := New(Options{Project: at}).ownSuites()
	if err != nil {
		return nil, err
	}
	return own.scripts, nil
}

func scriptOf(name string, operator *operatorDir, from setup, steps []step) Script {
	namespace := namespaceOf(operator, steps)
	script := Script{Name: name, Given: inNamespace(from.given, namespace), Stubs: from.stubs}
	for _, step := range steps {
		if step.refused != "" {
			step.apply, step.edit, step.delete = nil, nil, nil
		}
		if step.stubs == nil && len(step.apply)+len(step.edit)+len(step.delete) == 0 {
			continue
		}
		act := func(ctx context.Context, on embedded.Cluster) error {
			c, err := connect(on)
			if err != nil {
				return err
			}
			f := &fixture{installation: &installation{cluster: c, operator: operator}, namespace: namespace}
			return f.act(ctx, step)
		}
		script.Steps = append(script.Steps, ScriptStep{step.title, step.stubs, step.fails != "", act})
	}
	return script
}
