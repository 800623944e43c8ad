package scenario

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reeve/reeve/internal/kube"
	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/project"
)

// No test that passes waits for one of these to run out.
const (
	// stepLimit ends a step that hangs.
	stepLimit = 2 * time.Minute
	// patience is for what is certain to happen, such as garbage collection, on a machine that may be busy.
	patience = 30 * time.Second
	// defaultWithin is how long an expectation may stay unmet after the operator has settled.
	defaultWithin = 5 * time.Second
)

// setting is what a trial starts from.
type setting struct {
	given []manifest.Object
	stubs stubs
	// volatile are the paths of fields whose values differ from one trial to the next.
	volatile []string
}

// trial is one use of a stage, from a clean cluster.
type trial struct {
	*stage
	setting
	journal *journal
	stubs   player
	// abort ends the trial with a failure.
	abort func(error)
	began bool
	// namespace is for objects that name none: that of the first resource applied.
	namespace string
	// bystanders are the resources that the trial was given.
	bystanders map[types.UID]bool
}

func (s *stage) newTrial(abort func(error)) *trial {
	return &trial{
		stage: s, journal: newJournal(s.subject.Root), stubs: player{stored: map[string]string{}},
		abort: abort, namespace: metav1.NamespaceDefault, bystanders: map[types.UID]bool{},
	}
}

// try runs body in a new trial.
func (s *stage) try(ctx context.Context, from setting, body func(context.Context, *trial) error) error {
	if err := s.clear(ctx); err != nil {
		return err
	}
	running, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	t := s.newTrial(abort)
	t.setting, t.began = from, true
	t.useStubs(stubs{})
	s.current.Store(t)
	defer t.release(ctx)
	err := t.limited(running, stepLimit, func(ctx context.Context) error { return t.give(ctx, from.given) })
	if err != nil {
		return err
	}
	return body(running, t)
}

// limited runs one piece of work under a time limit. If the trial was aborted, that is the error.
func (t *trial) limited(ctx context.Context, limit time.Duration, work func(context.Context) error) error {
	errLate := fmt.Errorf("there was no result after %s", limit)
	limited, cancel := context.WithTimeoutCause(ctx, limit, errLate)
	defer cancel()
	err := work(limited)
	cause := context.Cause(limited)
	if errors.Is(cause, errLate) {
		return fmt.Errorf("%w%s", errLate, t.journal.lastTasks())
	}
	return cmp.Or(cause, err)
}

// useStubs puts stubs before those in use.
func (t *trial) useStubs(more stubs) {
	t.setting.stubs = more.over(t.setting.stubs)
	t.stubs.load(t.setting.stubs)
	t.SetStubs(t.setting.stubs.pods)
}

// give applies objects that the trial is not about. Resources among them settle, in success or not.
func (t *trial) give(ctx context.Context, objects []manifest.Object) error {
	if len(objects) == 0 {
		return nil
	}
	var crds []string
	for _, object := range objects {
		if project.IsCRD(object) {
			crds = append(crds, object.Name())
		}
	}
	applyErr := t.lenient.Apply(ctx, objects...)
	if err := t.keepKinds(ctx, crds); err != nil {
		return err
	}
	if slices.ContainsFunc(objects, t.subject.serves) {
		resources, err := t.rig.Settle(ctx)
		for _, resource := range resources {
			t.bystanders[resource.Resource.GetUID()] = true
		}
		return errors.Join(applyErr, err)
	}
	return applyErr
}

// settle waits for the operator's results, and returns the failures among them as text.
func (t *trial) settle(ctx context.Context) (failures []string, err error) {
	if t.rig == nil {
		return nil, nil
	}
	resources, err := t.rig.Settle(ctx)
	for _, resource := range resources {
		if failure := resource.Failure(); failure != "" {
			failures = append(failures, fmt.Sprintf("the run of %s failed\n%s", resource.LastRun.Ref, failure))
		}
	}
	return failures, err
}

// remove deletes an object. For a resource it returns when the operator has let it go or has
// failed to, and when the garbage collector has done its part.
func (t *trial) remove(ctx context.Context, object ref) error {
	live, err := t.get(ctx, object)
	if err != nil {
		return err
	}
	if err := t.delete(ctx, object); err != nil {
		return err
	}
	if live == nil || t.subject.watchOf(object.groupKind()) == nil {
		return nil
	}
	if gone, err := t.awaitRelease(ctx, object); !gone || err != nil {
		return err
	}
	_, err = t.leftovers(ctx, live.GetUID())
	return err
}

// awaitRelease waits until the operator's finalizers are off a resource, or one has failed.
func (t *trial) awaitRelease(ctx context.Context, resource ref) (gone bool, err error) {
	watch := t.subject.watchOf(resource.groupKind())
	ours := func(name string) bool {
		return name == kube.PruneFinalizer || watch.Finalizer != nil && name == watch.Finalizer.Name
	}
	err = await(ctx, func() (bool, error) {
		live, err := t.get(ctx, resource)
		if gone = live == nil; gone || !slices.ContainsFunc(live.GetFinalizers(), ours) {
			return true, err
		}
		if runs := t.journal.runsOf(live.GetUID()); len(runs) == 0 || !runs[len(runs)-1].Finalized {
			return false, nil
		}
		resources, err := t.rig.Settle(ctx)
		for _, state := range resources {
			if state.Resource.GetUID() == live.GetUID() && state.Failure() != "" {
				return true, nil
			}
		}
		return false, err
	})
	return gone, err
}

// leftovers returns what the trial's runs created and is still there, once nothing more is about to go with a deleted resource.
func (t *trial) leftovers(ctx context.Context, deleted types.UID) (left map[ref]*unstructured.Unstructured, err error) {
	deadline := time.Now().Add(patience)
	err = await(ctx, func() (bool, error) {
		made := t.journal.made(t.bystanders)
		gone := map[types.UID]bool{deleted: true}
		left = map[ref]*unstructured.Unstructured{}
		for uid, object := range made {
			live, err := t.get(ctx, object)
			if err != nil {
				return false, err
			}
			if gone[uid] = live == nil || live.GetUID() != uid; !gone[uid] {
				left[object] = live
			}
		}
		going := func(live *unstructured.Unstructured) bool {
			return live.GetDeletionTimestamp() != nil || slices.ContainsFunc(live.GetOwnerReferences(), func(o metav1.OwnerReference) bool { return gone[o.UID] })
		}
		return !slices.ContainsFunc(slices.Collect(maps.Values(left)), going) || time.Now().After(deadline), nil
	})
	return left, err
}

// release lets finalizers undo what the trial did to a real service. Sweeping would strip them.
func (t *trial) release(ctx context.Context) {
	if !t.setting.stubs.anyReal() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for _, resource := range t.ownResources() {
		// The case has its result already, and what stays on the cluster is swept.
		if t.delete(ctx, resource) == nil {
			_, _ = t.awaitRelease(ctx, resource)
		}
	}
}
