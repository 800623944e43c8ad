package scenario

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/harness/idle"
	"github.com/reeve/reeve/internal/harness/outside"
	"github.com/reeve/reeve/internal/harness/track"
	"github.com/reeve/reeve/internal/kube"
	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/project"
	"github.com/reeve/reeve/internal/record"
)

// These are by the idle clock, so that no verdict depends on how busy the machine is.
const (
	// hangLimit ends a step that waits for what never comes.
	hangLimit = 2 * time.Minute
	// patience is for what is certain to happen, such as garbage collection.
	patience = 30 * time.Second
	// defaultWithin is how long an expectation may stay unmet after the operator has settled.
	defaultWithin = 5 * time.Second
	// delivery is enough for a write to reach whatever watches it.
	delivery = 25 * time.Millisecond
)

// setup is what a fixture starts from.
type setup struct {
	given []manifest.Object
	stubs outside.Stubs
	// volatile are the paths of fields whose values differ from one fixture to the next.
	volatile []string
	// tolerant is for runs that only show what they request. A call with no stub fails its task, and not the case.
	tolerant bool
}

// fixture is an installation on a clean cluster, with a setup. A scenario uses one, and a sample's check one or more.
type fixture struct {
	*installation
	setup
	history history
	player  outside.Player
	// abort ends the fixture's use with a failure.
	abort func(error)
	used  bool
	// namespace is for objects that name none: that of the first resource applied.
	namespace string
	// bystanders are the resources that the fixture was given.
	bystanders map[types.UID]bool
	// cut, if set, stops one run short.
	cut atomic.Pointer[cut]
}

func (in *installation) newFixture(abort func(error)) *fixture {
	return &fixture{installation: in, abort: abort, namespace: metav1.NamespaceDefault, bystanders: map[types.UID]bool{}}
}

// withFixture runs body on a new fixture.
func (in *installation) withFixture(ctx context.Context, from setup, body func(context.Context, *fixture) error) error {
	if err := in.clear(ctx); err != nil {
		return err
	}
	running, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	f := in.newFixture(abort)
	f.setup, f.used = from, true
	f.useStubs(outside.Stubs{})
	in.current.Store(f)
	defer f.release(ctx)
	if err := f.limited(running, 0, func(ctx context.Context) error { return f.give(ctx, from.given) }); err != nil {
		return err
	}
	return body(running, f)
}

// prepare has the fixture's stubs answer a run. A call with no stub fails the case, even if the role would ignore it.
// So does a plugin in Starlark that differs from its original in Python.
func (f *fixture) prepare(run *module.Run) {
	f.history.begin(run)
	f.cutShort(run)
	refuse := func(err *outside.NoStubError) error {
		if !f.tolerant {
			task, _ := run.Record.Current()
			f.abort(fmt.Errorf("%s: %w", describeTask(&task), err))
		}
		return err
	}
	run.Stubs = outside.Caller{Player: &f.player, Heard: f.history.hear, Unanswered: refuse}.Stubs()
	run.ComparePort = func(result module.PortResult) {
		f.ports.add(result)
		if result.Difference != nil {
			task, _ := run.Record.Current()
			f.abort(fmt.Errorf("%s: %s", describeTask(&task), run.Redact(result.Difference.Error())))
		}
	}
}

// limited runs one piece of work, which has some extra time before it counts as hanging.
// If the fixture was aborted, that is the error.
func (f *fixture) limited(ctx context.Context, extra time.Duration, work func(context.Context) error) error {
	errLate := fmt.Errorf("there was no result after %s", hangLimit+extra)
	limited, cancel := idle.WithTimeout(ctx, hangLimit+extra, errLate)
	defer cancel()
	err := work(limited)
	cause := context.Cause(limited)
	if errors.Is(cause, errLate) && f.harness != nil {
		for _, resource := range f.harness.Resources() {
			if resource.Activity() != "" {
				cause = fmt.Errorf("%w\nthe run of %s is at %s", cause, resource.Resource.GetName(), resource.Activity())
			}
		}
	}
	return cmp.Or(cause, err)
}

// useStubs puts stubs before those in use.
func (f *fixture) useStubs(more outside.Stubs) {
	f.stubs = more.Over(f.stubs)
	f.player.Load(f.stubs)
	f.SetStubs(f.stubs.Pods)
}

// give applies objects that the case is not about. Resources among them settle, in success or not.
func (f *fixture) give(ctx context.Context, objects []manifest.Object) error {
	if len(objects) == 0 {
		return nil
	}
	var crds []string
	for _, object := range objects {
		if project.IsCRD(object) {
			crds = append(crds, object.Name())
		}
	}
	applyErr := f.lenient.WithStatus().Apply(ctx, objects...)
	if err := f.keepKinds(ctx, crds); err != nil {
		return err
	}
	if !slices.ContainsFunc(objects, f.operator.serves) {
		return applyErr
	}
	resources, err := f.harness.Settle(ctx)
	for _, resource := range resources {
		f.bystanders[resource.Resource.GetUID()] = true
	}
	return errors.Join(applyErr, err)
}

// settle waits for the operator's results, and returns the failures among them as text.
func (f *fixture) settle(ctx context.Context) (failures []string, err error) {
	// A change to a child starts a run only once the operator has heard of it.
	if err := idle.Sleep(ctx, delivery); err != nil || f.harness == nil {
		return nil, err
	}
	resources, err := f.harness.Settle(ctx)
	for _, resource := range resources {
		if resource.Failure() != "" {
			failures = append(failures, fmt.Sprintf("the run of %s failed\n%s", resource.LastRun.Resource, resource.Failure()))
		}
	}
	return failures, err
}

// remove deletes an object. For a resource it returns when the operator has let it go or has
// failed to, and when the garbage collector has done its part.
func (f *fixture) remove(ctx context.Context, object ref) error {
	live, err := f.get(ctx, object)
	if err != nil {
		return err
	}
	if err := f.delete(ctx, object); err != nil {
		return err
	}
	if live == nil || f.harness == nil || f.operator.watchOf(object.groupKind()) == nil {
		return nil
	}
	if gone, err := f.awaitRelease(ctx, object); !gone || err != nil {
		return err
	}
	_, err = f.leftovers(ctx, live.GetUID())
	return err
}

// awaitRelease waits until the operator's finalizers are off a resource, or one has failed.
func (f *fixture) awaitRelease(ctx context.Context, resource ref) (gone bool, err error) {
	watch := f.operator.watchOf(resource.groupKind())
	ours := func(name string) bool {
		return strings.HasPrefix(name, kube.PruneFinalizer) || watch.Finalizer != nil && name == watch.Finalizer.Name
	}
	err = await(ctx, func() (bool, error) {
		live, err := f.get(ctx, resource)
		gone = live == nil
		if gone || !slices.ContainsFunc(live.GetFinalizers(), ours) {
			return true, err
		}
		if !slices.ContainsFunc(f.history.runs().of(live.GetUID()), func(run *record.Run) bool { return run.Finalizing }) {
			return false, nil
		}
		resources, err := f.harness.Settle(ctx)
		for _, state := range resources {
			if state.Resource.GetUID() == live.GetUID() && state.Failure() != "" {
				return true, nil
			}
		}
		return false, err
	})
	return gone, err
}

// leftovers returns what the runs created and is still there, once nothing more is about to go with a deleted resource.
func (f *fixture) leftovers(ctx context.Context, deleted types.UID) (left map[ref]*track.Object, err error) {
	deadline := idle.Now() + patience
	err = await(ctx, func() (bool, error) {
		gone := map[types.UID]bool{deleted: true}
		left = map[ref]*track.Object{}
		for uid, object := range f.made() {
			live, err := f.get(ctx, object)
			if err != nil {
				return false, err
			}
			gone[uid] = live == nil || live.GetUID() != uid
			if !gone[uid] {
				left[object] = live
			}
		}
		isGone := func(owner metav1.OwnerReference) bool { return gone[owner.UID] }
		going := func(live *track.Object) bool {
			return live.GetDeletionTimestamp() != nil || slices.ContainsFunc(live.GetOwnerReferences(), isGone)
		}
		return !slices.ContainsFunc(slices.Collect(maps.Values(left)), going) || idle.Now() > deadline, nil
	})
	return left, err
}

// release lets finalizers undo what the case did to a real service. Sweeping would strip them.
func (f *fixture) release(ctx context.Context) {
	if !f.stubs.AnyReal() || f.tolerant {
		return
	}
	// The case has its result already, and what stays on the cluster is swept.
	_ = f.limited(ctx, 0, func(ctx context.Context) error {
		f.finalize(ctx)
		return nil
	})
}

// finalize deletes the fixture's resources, and waits for their finalizers to succeed or fail.
func (f *fixture) finalize(ctx context.Context) {
	deleted := slices.DeleteFunc(slices.Collect(maps.Values(f.ownResources())), func(resource ref) bool {
		return f.delete(ctx, resource) != nil
	})
	for _, resource := range deleted {
		_, _ = f.awaitRelease(ctx, resource)
	}
}
