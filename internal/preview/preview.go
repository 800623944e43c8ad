// Package preview runs an operator's role without letting it change anything:
// against no cluster for `reeve render`, and against a live one for `reeve plan`.
package preview

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/cluster/stub"
	"github.com/reeve/reeve/internal/harness/outside"
	"github.com/reeve/reeve/internal/kube"
	"github.com/reeve/reeve/internal/kube/prune"
	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/operator/runner"
	"github.com/reeve/reeve/internal/project"
	"github.com/reeve/reeve/internal/record"
	"github.com/reeve/reeve/internal/spell"
)

// Split parts objects into the resources that the operator watches and the others.
// Having none of the first is an error.
func Split(o *project.Operator, objects []manifest.Object) (resources, others []manifest.Object, err error) {
	for _, object := range objects {
		if o.Program.Watch(object.GroupVersionKind()) != nil {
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
	for _, watch := range o.Program.Watches {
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
	// Notes say what was assumed, and HeldBack names the tasks that were not run.
	Notes, HeldBack []string
	// Failure is empty if the role ran to its end.
	Failure string
}

// dryRun is one run that stored nothing.
type dryRun struct {
	Report
	session   *kube.Session
	inventory *prune.Inventory
	record    *record.Recorder
	outcome   *runner.Outcome
}

// dryRunner is where dry runs of a watch take place.
type dryRunner struct {
	cluster *kube.Cluster
	watch   *runner.Watch
	policy  *kube.Policy
	stubs   outside.Stubs
	pod     project.Pod
	// unstored says that the cluster does not hold the resource as it is given.
	unstored bool
}

func (r dryRunner) run(ctx context.Context, ref kube.Ref, object *kube.Object, finalize bool) (*dryRun, error) {
	defer r.pod.SetEnv()()
	owner := r.cluster.NewOwner(ref, object.UID, func(kube.Notice) {})
	if err := owner.Observe(object.JSON); err != nil {
		return nil, err
	}
	d := &dryRun{Report: Report{Resource: ref}}
	d.record = record.Start(record.Run{Resource: record.Resource{Ref: ref.Record(), UID: string(object.UID)}})
	d.session = r.cluster.Session(kube.SessionOptions{Owner: owner, Policy: r.policy, DryRun: true, Record: d.record})
	if r.unstored {
		d.session.Assume(ref, object)
	}
	pruning := prune.NewWatch(identityOn(object.Meta, r.watch, r.pod), r.watch.Prune, r.watch.HasHandlers)
	d.inventory = pruning.Open(d.session, &prune.Memory{})
	run, options := &module.Run{Record: d.record}, r.pod.Options.Play
	options.DryRun = true
	if r.stubs.AnswerCalls() {
		run.Stubs, options.Unanswered = answerFrom(r.stubs)
	}
	request := runner.Request{Session: d.session, Object: object, Finalize: finalize, Play: options}
	d.outcome = r.watch.Run(module.WithRun(ctx, run), request)
	d.HeldBack, d.Failure = d.outcome.NotRun(), d.outcome.Message()
	return d, ctx.Err()
}

// answerFrom has stubs answer one run, and counts the calls that they refuse. No command reaches a real Pod.
func answerFrom(stubs outside.Stubs) (_ module.Stubs, unanswered func() int64) {
	var refused atomic.Int64
	refuse := func(err *outside.NoStubError) error {
		refused.Add(1)
		return err
	}
	caller, pods := outside.Caller{Player: &outside.Player{}, Unanswered: refuse}, &stub.Player{}
	caller.Load(stubs)
	pods.Load(stubs.Pods)
	answers := caller.Stubs()
	answers.InPod = func(namespace, pod, container string, argv []string) (module.Reply, error) {
		reply, found := pods.Exec(stub.Container{Namespace: namespace, Pod: pod, Name: container}, argv)
		if !found {
			return module.Reply{}, refuse(&outside.NoStubError{Target: "in Pod " + pod})
		}
		return module.Reply{Stdout: reply.Stdout, Stderr: reply.Stderr, Code: int(reply.ExitCode)}, nil
	}
	return answers, refused.Load
}

// identityOn returns the identity that the watch has in its Pod. An operator that has left a record of the same role on
// the resource is taken to be this one, as `manifests` or an overlay may have given it another name.
func identityOn(meta *kube.Metadata, watch *runner.Watch, pod project.Pod) kube.Identity {
	found := watch.Identity.On(meta)
	for name, text := range meta.Annotations {
		if kube.IsRecord(name) && kube.IdentityIn(text) == found {
			return found
		}
	}
	return kube.Identity(cmp.Or(watch.Watch.Identity, path.Join(pod.Name, watch.TargetName)))
}

// withoutServerFields decodes an object, less what the server changes by itself. Nil stays nil.
func withoutServerFields(object []byte) (fields map[string]any, err error) {
	if object == nil {
		return nil, nil
	}
	err = kjson.Unmarshal(object, &fields)
	manifest.DropServerFields(fields)
	meta, _ := fields["metadata"].(map[string]any)
	if annotations, ok := meta["annotations"].(map[string]any); ok {
		// It repeats the object, a Secret's data included.
		delete(annotations, kube.LastAppliedAnnotation)
		if len(annotations) == 0 {
			delete(meta, "annotations")
		}
	}
	return fields, err
}
