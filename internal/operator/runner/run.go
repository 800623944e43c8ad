package runner

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/module/k8s"
	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/kube"
	"github.com/reeve/reeve/internal/redact"
)

// Request asks for one run.
type Request struct {
	// Session's owner is the resource to run for.
	Session *kube.Session
	// Object is the version of the resource that becomes the variables.
	Object *kube.Object
	// Finalize runs the watch's finalizer in place of its usual plan.
	Finalize bool
	// Play has the options of the run. Its ExtraVars beat the resource's, and its Observe sees results unmasked.
	Play play.Options
	// Host serves the modules. Its ActedOutside and Secret are replaced.
	Host module.Host
	// Metrics takes those of osdk_metric. Nil drops them.
	Metrics prometheus.Registerer
	// Lines selects what [Outcome.Lines] holds.
	Lines Detail
}

// Outcome is what came of a run. Only Result can hold a secret.
type Outcome struct {
	Result *play.Result
	// RequeueAfter is set if a task asked for it.
	RequeueAfter *time.Duration

	watch   *Watch
	session *kube.Session
	lines   []Line
	dropped int
	// told are the secrets that modules named; secrets has the first known of the session's too.
	told    []string
	secrets redact.Secrets
	known   int
}

// Run runs the watch's plan. The caller settles and closes the session.
func (w *Watch) Run(ctx context.Context, r Request) *Outcome {
	o := &Outcome{watch: w, session: r.Session}
	object := r.Object
	vars, meta, err := w.variables(object, r.Finalize)
	if err != nil {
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
	options.InventoryFile = w.inventoryFile(object.Namespace, object.Name)
	if target.Role != "" {
		options.PlaybookDir = w.playbookDir(object.Namespace, object.Name)
	}
	told := 0
	options.Observe = func(event *play.Event) {
		if o.note(event, r.Lines); r.Play.Observe != nil {
			r.Play.Observe(event)
		}
		for changes := r.Session.Changes(); r.Host.Changed != nil && told < len(changes); told++ {
			r.Host.Changed(changes[told].String())
		}
	}
	r.Host.ActedOutside = r.Session.Distrust
	r.Host.Secret = func(text string) { o.told = append(o.told, text) }
	operator := &k8s.Operator{Metrics: r.Metrics}

	ctx = kube.WithSession(ctx, func() (*kube.Session, error) { return r.Session, nil })
	o.Result = plan.Run(k8s.WithOperator(module.WithHost(ctx, &r.Host), operator), options)
	if !o.Whole() {
		r.Session.RecallSecrets()
	}
	if operator.Requeued {
		o.RequeueAfter = &operator.RequeueAfter
	}
	return o
}

// Whole reports whether the run asked for all that the resource needs, so that
// the rest can be pruned: it did not fail, end early, or rescue or ignore an error.
func (o *Outcome) Whole() bool {
	r := o.Result
	return !r.Failed() && !r.Ended && r.Recap.Rescued == 0 && r.Recap.Ignored == 0
}

// Redact masks every secret that the run came across.
func (o *Outcome) Redact(text string) string {
	if owner := o.session.Owner(); o.known == 0 && owner.Kind == "Secret" && owner.Group == "" {
		if object, _ := owner.Current(); object != nil {
			o.secrets.AddObject(object.JSON)
		}
	}
	for _, secret := range o.session.Secrets()[o.known:] {
		o.secrets.AddObject(secret)
		o.known++
	}
	for _, secret := range o.told {
		o.secrets.Add(secret)
	}
	o.told = nil
	return o.secrets.Apply(text)
}
