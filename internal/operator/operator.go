package operator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/kube"
	"github.com/reeve/reeve/internal/kube/gateway"
	"github.com/reeve/reeve/internal/operator/runner"
	"github.com/reeve/reeve/internal/operator/shard"
	"github.com/reeve/reeve/internal/operator/tracing"
	"github.com/reeve/reeve/internal/record"
)

// Operator serves the kinds of one watches file.
type Operator struct {
	options Options
	// name is the one that the operator was given, which the default name of its Leases is not.
	name    string
	program atomic.Pointer[runner.Program]
	gateway gateway.Gateway

	// These are set by Start.
	cluster *kube.Cluster
	events  *events
	shard   *shard.Shard
	// leader is nil without leader election.
	leader        *leaderLock
	progressLimit *rate.Limiter

	// serving is held while there are controllers, and so while any run is under way.
	serving sync.Mutex
	// mu guards controllers and restart.
	mu          sync.Mutex
	controllers []*kindController
	// restart stops the controllers, so that they start again with the current watches.
	restart context.CancelFunc
}

// New reads the watches file. It does not reach the cluster, and parses no role.
func New(options Options) (*Operator, error) {
	o := &Operator{
		options: options, name: options.Manager.LeaderElectionID,
		progressLimit: rate.NewLimiter(progressPerSecond, progressPerSecond),
	}
	program, err := o.load()
	if err != nil {
		return nil, err
	}
	o.program.Store(program)
	name := cmp.Or(options.Manager.LeaderElectionID, leaseName(program))
	o.options.Manager.LeaderElectionID = name
	if options.Shard != nil {
		o.options.Shard = new(*options.Shard)
		o.options.Shard.Name = cmp.Or(options.Shard.Name, name)
	}
	return o, nil
}

// leaseName is the default name of the Leases, which keeps two operators in one namespace apart.
func leaseName(program *runner.Program) string {
	if len(program.Watches) == 0 {
		return kube.FieldManager
	}
	return strings.ToLower(program.Watches[0].GroupKind().String())
}

func (o *Operator) load() (*runner.Program, error) {
	program, err := runner.Load(o.options.Root, o.options.WatchesFile)
	if err != nil {
		return nil, err
	}
	for _, unknown := range program.File.Unknown {
		o.options.Log.Info("ignoring an unknown key: " + unknown.Error())
	}
	program.Name(o.name)
	if o.options.FreezeFiles {
		program.Engine.Freeze()
	}
	if o.options.NoOwnership {
		program.Disown()
	}
	return program, nil
}

// Program returns the watches and plans in use.
func (o *Operator) Program() *runner.Program { return o.program.Load() }

// Start runs the operator until ctx ends or it loses the leader election, and
// returns once its runs have ended. It can be called once.
func (o *Operator) Start(ctx context.Context) (err error) {
	// The runs that finish during a shutdown still need their watches and Events.
	life, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer func() { err = errors.Join(err, o.gateway.Close()) }()
	defer func() { o.Program().Engine.Close() }()

	tracers, stopTracing, err := tracing.Start(o.options.Manager.LeaderElectionID, o.options.Log)
	if err != nil {
		// Variables that were meant for another program in the Pod must not keep the operator from working.
		o.options.Log.Info("no traces are exported: " + err.Error())
	} else {
		defer stopTracing()
	}
	o.options.Observers = slices.Concat(o.options.Observers, tracers)

	watching := kube.Options{Watch: true, Namespaces: o.options.Namespaces, Log: o.options.Log}
	if o.options.Shard != nil {
		watching.Shards = o.options.Shard.Name
	}
	if o.cluster, err = kube.NewCluster(life, o.options.Config, watching); err != nil {
		return err
	}
	if o.events, err = newEvents(life, o.cluster.Config(), o.options.Log); err != nil {
		return err
	}
	if o.options.Shard != nil {
		if o.shard, err = shard.New(o.cluster.Config(), *o.options.Shard, o.options.Log, o.gained); err != nil {
			return err
		}
	}
	mgr, err := o.newManager()
	if err != nil {
		return err
	}
	defer register(o)()
	defer o.awaitRuns()
	return mgr.Start(ctx)
}

// awaitRuns is for a manager that has lost its Lease, and so has not waited. No command may outlive the process.
func (o *Operator) awaitRuns() {
	if o.leader != nil {
		o.leader.lose()
	}
	o.serving.Lock()
	defer o.serving.Unlock()
}

func (o *Operator) newManager() (_ manager.Manager, err error) {
	options := o.options.Manager
	options.Logger = o.options.Log
	options.Metrics.BindAddress = cmp.Or(options.Metrics.BindAddress, "0")
	// The process ends with the manager, so a standby need not wait for the lease to run out.
	options.LeaderElectionReleaseOnCancel = true
	if options.LeaderElection {
		if o.leader, err = o.newLeaderLock(); err != nil {
			return nil, err
		}
		options.LeaderElectionResourceLockInterface = o.leader
	}
	options.GracefulShutdownTimeout = new(o.options.ShutdownTimeout + stopTime + module.AbortGrace)
	if o.options.ShutdownTimeout < 0 {
		options.GracefulShutdownTimeout = &o.options.ShutdownTimeout
	}
	mgr, err := manager.New(o.cluster.Config(), options)
	if err != nil {
		return nil, err
	}
	if options.WebhookServer != nil {
		mgr.GetWebhookServer().Register(WebhookPath, &admission.Webhook{Handler: admission.HandlerFunc(o.admit)})
	}
	return mgr, errors.Join(
		mgr.AddHealthzCheck("healthz", healthz.Ping),
		mgr.AddHealthzCheck("ping", healthz.Ping),
		mgr.AddReadyzCheck("readyz", o.ready),
		mgr.Add(manager.RunnableFunc(o.serve)),
	)
}

// ready fails while the cluster lacks a watched kind.
func (o *Operator) ready(request *http.Request) error {
	for _, watch := range o.Program().Watches {
		if _, err := o.cluster.Resolve(request.Context(), watch.GroupVersion().String(), watch.Kind); err != nil {
			return err
		}
	}
	return nil
}

// serve runs a controller for each watch, while this process leads.
func (o *Operator) serve(ctx context.Context) error {
	o.serving.Lock()
	defer o.serving.Unlock()
	if o.shard != nil {
		// The leases are given up only after the last run has ended.
		defer o.shard.Start(context.WithoutCancel(ctx))()
	}
	for ctx.Err() == nil {
		if err := o.serveWatches(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (o *Operator) serveWatches(ctx context.Context) error {
	ctx, restart := context.WithCancel(ctx)
	defer restart()
	group, ctx := errgroup.WithContext(ctx)
	o.mu.Lock()
	o.restart, o.controllers = restart, nil
	for _, watch := range o.Program().Watches {
		c := newKindController(o, watch)
		o.controllers = append(o.controllers, c)
		group.Go(func() error { return c.run(ctx) })
	}
	o.mu.Unlock()
	<-ctx.Done()
	return group.Wait()
}

func (o *Operator) kinds() []*kindController {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.controllers
}

// gained starts the resources of a bucket that this shard now holds.
func (o *Operator) gained(bucket int) {
	for _, c := range o.kinds() {
		c.enqueueBucket(bucket)
	}
}

// Reload reads the operator's files again and runs every resource. If the
// watches file does not load, the last good files stay in use.
func (o *Operator) Reload() error {
	program, err := o.load()
	if err != nil {
		return err
	}
	last := o.Program()
	// Files are otherwise read at first use, which may be after the next edit.
	program.Faults()
	o.mu.Lock()
	defer o.mu.Unlock()
	o.program.Store(program)
	last.Engine.Close()
	if program.File.Text != last.File.Text && o.restart != nil {
		// They must not be given the watches of a further edit, which may lack their kinds.
		o.controllers = nil
		o.restart()
		return nil
	}
	for _, c := range o.controllers {
		c.watch.Store(program.Watch(c.kind))
		c.each(func(r *resource) { c.enqueueAfresh(r, cause{reason: record.FilesChanged}) })
	}
	return nil
}

// Trigger starts a run of a resource.
func (o *Operator) Trigger(resource record.Ref) error {
	kind := schema.FromAPIVersionAndKind(resource.APIVersion, resource.Kind).GroupKind()
	for _, c := range o.kinds() {
		if c.kind.GroupKind() == kind && c.trigger(resource.Namespace, resource.Name) {
			return nil
		}
	}
	return fmt.Errorf("the operator does not serve %s", resource)
}

// Resources returns every resource that the operator serves. synced is false
// until each watched kind that the cluster has was listed.
func (o *Operator) Resources() (resources []Resource, synced bool) {
	kinds := o.kinds()
	synced = len(kinds) == len(o.Program().Watches)
	for _, c := range kinds {
		synced = synced && c.synced.Load()
		resources = append(resources, c.snapshot()...)
	}
	return resources, synced
}
