// Package preview runs an operator's role without letting it change anything:
// against no cluster for `reeve render`, and against a live one for `reeve plan`.
package preview

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/kube"
	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/operator"
	"github.com/reeve/reeve/internal/operator/runner"
	"github.com/reeve/reeve/internal/project"
	"github.com/reeve/reeve/internal/spell"
)

// Operator is an operator's directory with its watches.
type Operator struct {
	*project.Project
	program *runner.Program
}

// Open reads an operator's directory.
func Open(at project.Location) (*Operator, error) {
	p, err := project.Open(at)
	if err != nil {
		return nil, err
	}
	return Load(p)
}

// Load is [Open] of a directory that has been read.
func Load(p *project.Project) (*Operator, error) {
	if p.WatchesFile == "" {
		return nil, fmt.Errorf("%s has no watches.yaml: name an operator's directory, or pass --watches-file", p.Root)
	}
	program, err := runner.Load(p.Root, p.WatchesFile)
	return &Operator{Project: p, program: program}, err
}

// Program returns the operator's watches and plans.
func (o *Operator) Program() *runner.Program { return o.program }

// Split parts objects into the resources that the operator watches and the others.
// Having none of the first is an error.
func (o *Operator) Split(objects []manifest.Object) (resources, others []manifest.Object, err error) {
	for _, object := range objects {
		if o.program.Watch(object.GroupVersionKind()) != nil {
			resources = append(resources, object)
		} else {
			others = append(others, object)
		}
	}
	if len(resources) > 0 {
		return resources, others, nil
	}
	if len(objects) == 0 {
		return nil, nil, fmt.Errorf("there is no resource to run: pass one with -f")
	}
	var watched []string
	for _, watch := range o.program.Watches {
		watched = append(watched, describeKind(watch.GroupVersionKind))
	}
	kind := describeKind(objects[0].GroupVersionKind())
	return nil, nil, objects[0].Errorf("kind", "%s watches no %s%s", o.WatchesFile, kind, spell.Hint(kind, watched))
}

func describeKind(kind schema.GroupVersionKind) string {
	return kind.GroupVersion().String() + " " + kind.Kind
}

// Report is what a preview says besides its result.
type Report struct {
	Resource kube.Ref
	// Notes name what was not run, and what was assumed.
	Notes []string
	// Failure is empty if the role ran to its end.
	Failure string
}

// dryRun is one run that stored nothing.
type dryRun struct {
	Report
	session *kube.Session
	outcome *runner.Outcome
}

func run(ctx context.Context, cluster *kube.Cluster, watch *runner.Watch, policy *kube.Policy, ref kube.Ref, object *kube.Object, finalize bool) (*dryRun, error) {
	owner := cluster.NewOwner(ref, object.UID, func() {})
	if err := owner.Observe(object.JSON); err != nil {
		return nil, err
	}
	d := &dryRun{Report: Report{Resource: ref}, session: cluster.Session(kube.SessionOptions{Owner: owner, Policy: policy, DryRun: true})}
	d.outcome = watch.Run(ctx, runner.Request{
		Session: d.session, Object: object, Finalize: finalize, Play: play.Options{DryRun: true, Verbosity: operator.DefaultVerbosity},
	})
	d.Notes, d.Failure = d.outcome.NotRun(), d.outcome.Message()
	return d, ctx.Err()
}

// withoutServerFields decodes an object, less what the server changes by itself. Nil stays nil.
func withoutServerFields(object *kube.Object) (map[string]any, error) {
	if object == nil {
		return nil, nil
	}
	fields, err := object.Map()
	meta, _ := fields["metadata"].(map[string]any)
	for _, name := range []string{"managedFields", "resourceVersion", "generation", "uid", "creationTimestamp"} {
		delete(meta, name)
	}
	if annotations, ok := meta["annotations"].(map[string]any); ok {
		// It repeats the object, a Secret's data included.
		if delete(annotations, kube.LastAppliedAnnotation); len(annotations) == 0 {
			delete(meta, "annotations")
		}
	}
	return fields, err
}
