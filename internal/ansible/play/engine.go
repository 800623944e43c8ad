package play

import (
	"context"
	"errors"

	"github.com/reeve/reeve/internal/ansible/module"
)

// Plugins are what tasks and templates can call.
type Plugins struct {
	Modules []*module.Module
	Lookups []*module.Lookup
}

// Engine loads and runs the roles and playbooks of one project.
type Engine struct {
	settings Settings
}

// NewEngine returns an engine with the control modules and the given plugins.
// Of two plugins with one name the later wins.
func NewEngine(settings Settings, plugins ...Plugins) *Engine {
	return &Engine{settings: settings}
}

// Plan is a playbook that is parsed when first needed.
type Plan struct{}

// Playbook returns the plan of a playbook file.
func (e *Engine) Playbook(path string) *Plan { return &Plan{} }

// Role returns the plan of one play on localhost with the role in a directory.
// The directory's parent is searched for other roles.
func (e *Engine) Role(dir string) *Plan { return &Plan{} }

// Faults returns what is wrong with the plan, as far as loading it can tell.
func (p *Plan) Faults() []error { return nil }

// Run runs the plan once.
func (p *Plan) Run(ctx context.Context, options Options) *Result {
	return &Result{Failures: []*Failure{{Msg: "not implemented", Err: errors.ErrUnsupported}}}
}
