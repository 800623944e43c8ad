package scenario

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/types"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/harness"
	"github.com/reeve/reeve/internal/harness/idle"
	"github.com/reeve/reeve/internal/record"
	"github.com/reeve/reeve/internal/release/rbac"
)

// installation is one operator, installed and running on the cluster.
type installation struct {
	*cluster
	operator *operatorDir
	ports    *ports
	// err is why it did not start.
	err error
	// harness is nil in a directory with no watches file, and policy is nil for an administrator.
	harness *harness.Harness
	policy  *rbac.Policy
	// restoreEnv, if set, takes the variables of the operator's Pod out of the process.
	restoreEnv func()
	// installed is what stays from one fixture to the next.
	installed objectSet
	// current is the fixture that the operator's runs belong to.
	current atomic.Pointer[fixture]
}

func (in *installation) start(ctx context.Context, options Options) (err error) {
	// Until the first fixture, a run can only be for an object of the cluster's own.
	in.current.Store(in.newFixture(func(error) {}))
	if err := in.lenient.Apply(ctx, in.operator.CRDs...); err != nil {
		return err
	}
	// As in dev, a refusal does no harm unless the role needs what was refused, and then the role says so.
	_ = in.lenient.Apply(ctx, in.operator.ClusterRoles()...)
	if in.operator.loaded != nil {
		if err := in.startOperator(ctx, options); err != nil {
			return err
		}
	}
	in.installed, err = in.listAll(ctx)
	return err
}

func (in *installation) startOperator(ctx context.Context, options Options) (err error) {
	in.restoreEnv = in.operator.Pod.SetEnv()
	settings := in.operator.Pod.Options
	settings.Prepare = func(run *module.Run) { in.current.Load().prepare(run) }
	ended := func(run *record.Run) { in.current.Load().history.add(run) }
	settings.Observers = []record.Observer{{Ended: ended}}
	if options.RBAC {
		derived, err := in.operator.derive(ctx)
		if err != nil {
			return err
		}
		in.policy = rbac.NewPolicy(derived)
		account, err := harness.NewAccount(ctx, in.Config(), in.policy)
		if err != nil {
			return err
		}
		settings.Config = account.Config
	}
	in.harness, err = harness.Start(ctx, in.operator.Project, harness.Options{Admin: in.Config(), Operator: settings})
	return err
}

// clear removes what the last fixture made. The resources go first, or the operator would make their children again.
func (in *installation) clear(ctx context.Context) error {
	if !in.current.Load().used {
		return nil
	}
	ctx, cancel := idle.WithTimeout(ctx, hangLimit, errors.New("what an earlier case made could not be removed"))
	defer cancel()
	// Garbage collection may be about to delete a namespace along with its resource.
	if err := in.takeOverNamespaces(ctx, in.installed); err != nil {
		return err
	}
	err := await(ctx, func() (bool, error) {
		resources := in.ownResources()
		return len(resources) == 0, in.destroy(ctx, resources)
	})
	if err != nil {
		return err
	}
	return in.sweep(ctx, in.installed)
}

// ownResources returns the resources that fixtures made.
func (in *installation) ownResources() objectSet {
	own := objectSet{}
	if in.harness == nil {
		return own
	}
	known, _ := in.harness.Operator.Resources()
	for _, resource := range known {
		own[types.UID(resource.UID)] = in.refOf(resource.Ref)
	}
	return own.since(in.installed)
}

// keepKinds lets the CRDs that a fixture was given stay,
// as the garbage collector is slow to follow a kind that comes back.
func (in *installation) keepKinds(ctx context.Context, names []string) error {
	if len(names) == 0 {
		return nil
	}
	now, err := in.listAll(ctx)
	for uid, object := range now {
		if object.is("CustomResourceDefinition") && slices.Contains(names, object.name) {
			in.installed[uid] = object
		}
	}
	return err
}

// close stops the operator. A nil installation has none.
func (in *installation) close() error {
	if in != nil && in.restoreEnv != nil {
		defer in.restoreEnv()
	}
	if in == nil || in.harness == nil {
		return nil
	}
	return in.harness.Close()
}

// uninstall leaves the cluster as it was before.
func (in *installation) uninstall(ctx context.Context) error {
	ctx, cancel := idle.WithTimeout(ctx, hangLimit, errors.New("what an earlier operator made could not be removed"))
	defer cancel()
	return errors.Join(in.close(), in.sweep(ctx, in.pristine))
}
