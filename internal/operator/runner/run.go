package runner

import (
	"context"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/ansible/redact"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/kube"
)

// Request asks for one run.
type Request struct {
	// Session's owner is the resource to run for. It should have the run's recorder.
	Session *kube.Session
	// Object is the version of the resource that becomes the variables.
	Object *kube.Object
	// Finalize runs the watch's finalizer in place of its usual plan.
	Finalize bool
	// Play has the options of the run. Its ExtraVars beat the resource's.
	Play play.Options
}

// Outcome is what came of a run, besides its record. Only Result can hold a secret.
type Outcome struct {
	Result *play.Result

	run    *module.Run
	engine *play.Engine
}

// Run runs the watch's plan as the [module.Run] of ctx. The caller settles and closes the session.
func (w *Watch) Run(ctx context.Context, r Request) *Outcome {
	run, object := module.RunOf(ctx), r.Object
	run.Cluster, run.CanRequeue = r.Session, true
	owner := r.Session.Owner()
	if owner.Kind == "Secret" && owner.Group == "" {
		run.Secrets().AddObject(object.JSON)
	}
	// A task may print a password that an earlier run stored, before this one comes to the Secret.
	r.Session.RecallSecrets()

	o := &Outcome{run: run, engine: w.engine}
	vars, meta, err := w.variables(ctx, object, r.Finalize)
	if err != nil {
		run.Record.Doubt("the run failed")
		o.Result = &play.Result{Failures: []*play.Failure{{Msg: err.Error(), Err: err}}}
		return o
	}
	for key, item := range r.Play.ExtraVars.All() {
		vars.Set(key, item)
	}
	plan, target := w.Plan, w.Target
	if r.Finalize {
		plan, target = w.FinalizerPlan, w.Finalizer.Target
	}
	options := r.Play
	options.ExtraVars, options.FallbackVars = vars, value.DictOf("meta", meta)
	options.SourceOf = func(name string) (string, value.Position) { return w.sourceOf(name, &r, vars) }
	options.FromSpec = func(name string) bool {
		source, _ := w.sourceOf(name, &r, vars)
		return source == "spec"
	}
	options.InventoryFile = w.inventoryFile(object.Namespace, object.Name)
	if target.Role != "" {
		options.PlaybookDir = w.playbookDir(object.Namespace, object.Name)
	}
	o.Result = plan.Run(ctx, options)
	return o
}

// sourceOf is [play.Options.SourceOf] for a run whose extra vars are vars.
func (w *Watch) sourceOf(name string, r *Request, vars *value.Dict) (source string, at value.Position) {
	has := func(vars *value.Dict) bool {
		_, ok := vars.Get(name)
		return ok
	}
	switch {
	case has(r.Play.ExtraVars):
		return "extra vars", at
	case has(w.Vars) || r.Finalize && has(w.Finalizer.Vars):
		return "watch vars", w.Position
	case name == "ansible_operator_meta" || name == w.objectVar || !has(vars):
		return "resource", at
	}
	return "spec", at
}

// Whole reports whether the run asked for all that the resource needs, so that
// the rest can be pruned: nothing went wrong or ended early, seen or swallowed.
func (o *Outcome) Whole() bool { return !o.Result.Failed() && len(o.run.Record.Doubts()) == 0 }

// Secrets returns those that the run came across.
func (o *Outcome) Secrets() *redact.Secrets { return o.run.Secrets() }
