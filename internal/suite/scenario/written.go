package scenario

import (
	"context"
	"errors"

	"github.com/reeve/reeve/internal/cluster/embedded"
	"github.com/reeve/reeve/internal/harness/outside"
	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/project"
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
