package operator

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/reeve/reeve/internal/kube"
	"github.com/reeve/reeve/internal/operator/runner"
)

// kindController serves one watch.
type kindController struct {
	operator *Operator
	kind     schema.GroupVersionKind
	name     string
	log      logr.Logger
	watch    atomic.Pointer[runner.Watch]
	queue    *queue
	metrics  kindMetrics
	// verbosity is the kind's own, or else the operator's.
	verbosity int
	synced    atomic.Bool

	// readiness holds the resources whose children may have become ready, or ceased to be.
	readiness workqueue.TypedRateLimitingInterface[*resource]

	// mu guards the two maps, and the fields of a resource that say so. It is taken before
	// kube's locks are, never after.
	mu        sync.Mutex
	resources map[types.NamespacedName]*resource
	running   map[types.NamespacedName]*reconciliation
}

func newKindController(o *Operator, watch *runner.Watch) *kindController {
	c := &kindController{
		operator: o, kind: watch.GroupVersionKind,
		name:    strings.ToLower(watch.Kind + "-" + watch.Version + "-controller"),
		metrics: metricsOf(watch.GroupVersionKind), verbosity: o.options.Play.Verbosity,
		resources: map[types.NamespacedName]*resource{}, running: map[types.NamespacedName]*reconciliation{},
		readiness: workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[*resource]()),
	}
	c.log = o.options.Log.WithValues("controller", c.name)
	c.watch.Store(watch)
	if verbosity, ok := watch.EnvInt("ANSIBLE_VERBOSITY"); ok && 0 <= verbosity && verbosity <= 7 {
		c.verbosity = verbosity
	}
	c.queue = newQueue(c.name, concurrencyOf(watch, o.options.MaxConcurrent), c.period(watch))
	return c
}

// run returns when ctx has ended, and the last run too.
func (c *kindController) run(ctx context.Context) error {
	defer c.forgetAll()
	defer c.queue.ShutDown()
	quiet := withLazyValues(c.log)
	type requestQueue = workqueue.TypedRateLimitingInterface[reconcile.Request]
	workers, err := controller.NewUnmanaged(c.name, controller.Options{
		Reconciler: c, MaxConcurrentReconciles: c.queue.workers, SkipNameValidation: new(true),
		NewQueue: func(string, workqueue.TypedRateLimiter[reconcile.Request]) requestQueue { return c.queue },
		// A run names its resource when it has something to say; most have not.
		LogConstructor: func(*reconcile.Request) logr.Logger { return quiet },
	})
	if err != nil {
		return err
	}
	var followers sync.WaitGroup
	defer followers.Wait()
	defer c.readiness.ShutDown()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	followers.Go(func() { c.follow(ctx) })
	for range readinessWorkers {
		followers.Go(func() { c.followChildren(ctx) })
	}
	return workers.Start(ctx)
}

// Pauses between attempts to follow a kind.
const (
	minRefollow = 100 * time.Millisecond
	maxRefollow = 2 * time.Second
)

// follow keeps the resources up to date, through a missing CRD and an absent server.
func (c *kindController) follow(ctx context.Context) {
	var said string
	for delay := minRefollow; ctx.Err() == nil; delay = min(2*delay, maxRefollow) {
		started := time.Now()
		err := c.followOnce(ctx)
		if time.Since(started) > maxRefollow {
			delay, said = minRefollow, ""
		}
		if kube.IsNoKind(err) {
			c.Listed(kube.Query{}, nil)
			c.synced.Store(true)
		}
		routine := ctx.Err() != nil || apierrors.IsResourceExpired(err) || errors.Is(err, kube.ErrKindChanged)
		if !routine && err.Error() != said {
			said = err.Error()
			c.log.Info(fmt.Sprintf("cannot watch %s, and will keep trying: %v", c.kind.Kind, err))
		}
		select {
		case <-ctx.Done():
		case <-time.After(delay):
		}
	}
}

func (c *kindController) followOnce(ctx context.Context) error {
	cluster := c.operator.cluster
	kind, err := cluster.Resolve(ctx, c.kind.GroupVersion().String(), c.kind.Kind)
	if err != nil {
		return err
	}
	// The CRD may come back with other subresources, or not at all.
	defer cluster.Rediscover(kind)
	namespaces := c.operator.options.Namespaces
	if len(namespaces) == 0 || !kind.Namespaced {
		namespaces = []string{""}
	}
	f := &follower{kindController: c, resource: kind}
	f.unlisted.Store(int64(len(namespaces)))
	var stop error
	var once sync.Once
	var following sync.WaitGroup
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for _, namespace := range namespaces {
		following.Go(func() {
			q := kube.Query{Resource: kind, Namespace: namespace, LabelSelector: c.watch.Load().Selector.String()}
			err := f.followNamespace(ctx, q, len(namespaces) > 1)
			once.Do(func() { stop = err })
			cancel()
		})
	}
	following.Wait()
	return stop
}

// follower passes what one following of the kind finds to its controller.
type follower struct {
	*kindController
	resource *kube.Resource
	unlisted atomic.Int64
}

// followNamespace outlasts a refusal if there are other namespaces, which must not suffer for it.
func (f *follower) followNamespace(ctx context.Context, q kube.Query, oneOfMany bool) error {
	for said := false; ; said = true {
		err := f.operator.cluster.Follow(ctx, q, f)
		if !oneOfMany || !apierrors.IsForbidden(err) {
			return err
		}
		if !said {
			f.log.Info(fmt.Sprintf("cannot watch %s in %s, and will keep trying: %v", f.kind.Kind, q.Namespace, err))
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(maxRefollow):
		}
	}
}

func (f *follower) Seen(object *kube.Object, meta *kube.Metadata, listed bool) {
	f.seen(f.resource, object, meta, listed)
}

func (f *follower) Listed(q kube.Query, present map[types.UID]bool) {
	f.kindController.Listed(q, present)
	if f.unlisted.Add(-1) == 0 {
		f.synced.Store(true)
	}
}
