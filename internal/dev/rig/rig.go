// Package rig runs an operator on a development cluster, and tells when its
// resources have settled. With package install it is all that `reeve dev` and
// a test scenario have in common:
//
//	installer.Apply(ctx, project.CRDs...)
//	r, err := rig.Start(ctx, rig.Options{Operator: operator.Options{Root: …, WatchesFile: …, Config: …}})
//	installer.Apply(ctx, project.Samples...)
//	resources, err := r.Settle(ctx)
package rig

import (
	"context"
	"errors"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/reeve/reeve/internal/dev/install"
	"github.com/reeve/reeve/internal/dev/track"
	"github.com/reeve/reeve/internal/operator"
	"github.com/reeve/reeve/internal/watches"
)

// stopTimeout is how long runs have to notice that the rig is closing.
const stopTimeout = 5 * time.Second

// Options configure a rig.
type Options struct {
	// Operator needs Root, WatchesFile and Config. Its Log defaults to the cluster's.
	Operator operator.Options
	// Admin is for the rig's own requests. It defaults to the operator's Config.
	Admin *rest.Config
	// Changed, if set, hears of each resource and child that is added, changed or deleted.
	Changed func(track.Change)
	// Childless leaves children untracked, which makes starting and settling much cheaper.
	Childless bool
}

// Rig is a running operator, with its immutability webhook and a view of its resources.
type Rig struct {
	Operator *operator.Operator

	cluster kubernetes.Interface
	tracker *track.Tracker
	webhook *webhookServer
	stop    context.CancelFunc
	// running ends when the operator has, with its error as the cause.
	running context.Context

	mu      sync.Mutex
	history map[types.UID]history
}

// Start runs the operator until ctx ends or the rig is closed.
func Start(ctx context.Context, options Options) (r *Rig, err error) {
	log.SetLogger(klog.Background())
	if options.Admin == nil {
		options.Admin = options.Operator.Config
	}
	if options.Changed == nil {
		options.Changed = func(track.Change) {}
	}
	r = &Rig{history: map[types.UID]history{}}
	if r.cluster, err = kubernetes.NewForConfig(options.Admin); err != nil {
		return nil, err
	}
	if r.webhook, err = newWebhookServer(r.cluster, r.plural); err != nil {
		return nil, err
	}
	ctx, r.stop = context.WithCancel(ctx)
	if err := r.start(ctx, options); err != nil {
		r.stop()
		return nil, errors.Join(err, r.webhook.close())
	}
	return r, nil
}

func (r *Rig) start(ctx context.Context, options Options) (err error) {
	if r.Operator, err = operator.New(r.complete(options.Operator)); err != nil {
		return err
	}
	// Files are otherwise read at first use, which may be after a broken edit.
	r.Operator.Program().Faults()
	follow := track.Start
	if options.Childless {
		follow = track.StartChildless
	}
	if r.tracker, err = follow(ctx, options.Admin, r.kinds(), options.Changed); err != nil {
		return err
	}
	if err := r.webhook.register(ctx, r.Operator.Program().File.Watches); err != nil {
		return err
	}
	running, stopped := context.WithCancelCause(context.Background())
	r.running = running
	go func() { stopped(r.Operator.Start(ctx)) }()
	return nil
}

func (r *Rig) complete(options operator.Options) operator.Options {
	if options.Log.GetSink() == nil {
		options.Log = klog.Background()
	}
	options.Manager.WebhookServer = r.webhook
	options.Manager.GracefulShutdownTimeout = new(stopTimeout)
	observe := options.Observe
	options.Observe = func(run *operator.Run) {
		r.record(run)
		if observe != nil {
			observe(run)
		}
	}
	return options
}

func (r *Rig) kinds() []schema.GroupKind {
	var kinds []schema.GroupKind
	for _, watch := range r.Operator.Program().Watches {
		kinds = append(kinds, watch.GroupKind())
	}
	return kinds
}

// plural returns a kind's resource name, or "" if the cluster does not serve the kind.
func (r *Rig) plural(kind schema.GroupVersionKind) string {
	served, _ := install.Lookup(r.cluster.Discovery(), kind)
	return served.Name
}

// Unserved returns the watches whose kind the cluster does not have.
func (r *Rig) Unserved() (missing []*watches.Watch) {
	for _, watch := range r.Operator.Program().File.Watches {
		if r.plural(watch.GroupVersionKind) == "" {
			missing = append(missing, watch)
		}
	}
	return missing
}

// Reload reads the operator's files again and runs every resource. After an
// edit that brought a fault it returns that, and the last good files stay in use.
func (r *Rig) Reload(ctx context.Context) error {
	before := r.Operator.Program().File.Text
	if err := r.Operator.Reload(); err != nil {
		return err
	}
	if file := r.Operator.Program().File; file.Text != before {
		return errors.Join(r.tracker.SetKinds(r.kinds()), r.webhook.register(ctx, file.Watches))
	}
	return nil
}

// Done is closed when the operator has stopped. [Rig.Close] then says why.
func (r *Rig) Done() <-chan struct{} { return r.running.Done() }

// Close stops the operator and waits for its runs to end. What it made stays on the cluster.
func (r *Rig) Close() error {
	r.stop()
	<-r.running.Done()
	err := context.Cause(r.running)
	if errors.Is(err, context.Canceled) {
		err = nil
	}
	return errors.Join(err, r.webhook.close())
}
