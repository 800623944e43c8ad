// Package harness runs an operator on an embedded cluster, and tells when its
// resources have settled. dev, test and compare share it:
//
//	applier.Apply(ctx, project.CRDs...)
//	h, err := harness.Start(ctx, project, harness.Options{Admin: cluster.Config(), Operator: project.Pod.Options})
//	applier.Apply(ctx, project.Samples...)
//	resources, err := h.Settle(ctx)
package harness

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/reeve/reeve/internal/apply"
	"github.com/reeve/reeve/internal/harness/idle"
	"github.com/reeve/reeve/internal/harness/track"
	"github.com/reeve/reeve/internal/operator"
	"github.com/reeve/reeve/internal/project"
	"github.com/reeve/reeve/internal/record"
	"github.com/reeve/reeve/internal/watches"
)

// Options configure a harness.
type Options struct {
	// Admin is for the harness's own requests.
	Admin *rest.Config
	// Operator starts from the Pod's options. Its Config defaults to Admin, and its Log to the cluster's.
	// Its Observers are told of every run.
	Operator operator.Options
	// Changed, if set, hears of each resource and child that is added, changed or deleted.
	// Without it resources come with no children, which makes starting and settling much cheaper.
	Changed func(track.Change)
}

// Harness is a running operator, with its immutability webhook and a view of its resources.
type Harness struct {
	Operator *operator.Operator

	cluster kubernetes.Interface
	tracker *track.Tracker
	webhook *webhookServer
	stop    context.CancelFunc
	// running ends when the operator has, with its error as the cause.
	running context.Context

	// mu guards history, which is by the resources' UIDs.
	mu      sync.Mutex
	history map[string]history
}

// Start runs a project's operator until ctx ends or the harness is closed.
func Start(ctx context.Context, p *project.Project, options Options) (h *Harness, err error) {
	log.SetLogger(klog.Background())
	options.Operator.Root, options.Operator.WatchesFile = p.Root, p.WatchesFile
	h = &Harness{history: map[string]history{}}
	if h.cluster, err = kubernetes.NewForConfig(options.Admin); err != nil {
		return nil, err
	}
	if h.webhook, err = newWebhookServer(h.cluster, h.plural); err != nil {
		return nil, err
	}
	ctx, h.stop = context.WithCancel(ctx)
	if err := h.start(ctx, options); err != nil {
		h.stop()
		return nil, errors.Join(err, h.webhook.close())
	}
	return h, nil
}

func (h *Harness) start(ctx context.Context, options Options) (err error) {
	settings := options.Operator
	if settings.Log.GetSink() == nil {
		settings.Log = klog.Background()
	}
	settings.Config = cmp.Or(settings.Config, options.Admin)
	settings.Manager.WebhookServer = h.webhook
	// The harness hears of a run last, so that the others have heard of it once it counts as settled.
	settings.Observers = append(slices.Clip(settings.Observers), record.Observer{Ended: h.ended, Gone: h.gone})
	if h.Operator, err = operator.New(settings); err != nil {
		return err
	}
	// Files are otherwise read at first use, which may be after a broken edit.
	h.Operator.Program().Faults()
	h.tracker, err = track.Start(ctx, options.Admin, track.Options{Kinds: h.kinds(), Changed: options.Changed})
	if err != nil {
		return err
	}
	if err := h.webhook.register(ctx, h.Operator.Program().File.Watches); err != nil {
		return err
	}
	running, stopped := context.WithCancelCause(context.Background())
	h.running = running
	go func() { stopped(h.Operator.Start(ctx)) }()
	h.awaitFirstList()
	return nil
}

// awaitFirstList lets the operator tell the resources that were there from those that are created from now on.
// It gives up on a kind that cannot be listed, which the operator reports and an edit may mend.
func (h *Harness) awaitFirstList() {
	for deadline := idle.Now() + time.Second; idle.Now() < deadline; {
		_, synced := h.Operator.Resources()
		if synced || idle.Sleep(h.running, time.Microsecond) != nil {
			return
		}
	}
}

func (h *Harness) kinds() []schema.GroupKind {
	var kinds []schema.GroupKind
	for _, watch := range h.Operator.Program().Watches {
		kinds = append(kinds, watch.GroupKind())
	}
	return kinds
}

// plural returns a kind's resource name, or "" if the cluster does not serve the kind.
func (h *Harness) plural(kind schema.GroupVersionKind) string {
	served, _ := apply.Lookup(h.cluster.Discovery(), kind)
	return served.Name
}

// Unserved returns the watches whose kind the cluster does not have.
func (h *Harness) Unserved() (missing []*watches.Watch) {
	for _, watch := range h.Operator.Program().File.Watches {
		if h.plural(watch.GroupVersionKind) == "" {
			missing = append(missing, watch)
		}
	}
	return missing
}

// Reload reads the operator's files again and runs every resource.
func (h *Harness) Reload(ctx context.Context) error {
	before := h.Operator.Program().File.Text
	if err := h.Operator.Reload(); err != nil {
		return err
	}
	file := h.Operator.Program().File
	if file.Text == before {
		return nil
	}
	return errors.Join(h.tracker.SetKinds(h.kinds()), h.webhook.register(ctx, file.Watches))
}

// Done is closed when the operator has stopped. [Harness.Close] then says why.
func (h *Harness) Done() <-chan struct{} { return h.running.Done() }

// Close stops the operator and waits for its runs to end. What it made stays on the cluster.
func (h *Harness) Close() error {
	h.stop()
	<-h.running.Done()
	err := context.Cause(h.running)
	if errors.Is(err, context.Canceled) {
		err = nil
	}
	return errors.Join(err, h.webhook.close())
}
