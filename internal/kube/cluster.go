// Package kube is what a run does to a cluster: reads that are remembered,
// writes that are skipped when they would change nothing, and ownership.
// Below it, prune deletes what runs no longer ask for, and gateway serves a role's child processes.
//
// A [Cluster] lives as long as the process and holds the memory. An [Owner]
// lives as long as one resource, and is told when something it depends on
// changes. A [Session] is one run. Objects cross the API as JSON, which is also
// how they are remembered: it is a tenth of the size of decoded maps.
package kube

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/connrotation"

	"github.com/reeve/reeve/internal/budget"
)

// FieldManager names reeve's writes in managedFields.
const FieldManager = "reeve"

// Options configure a [Cluster].
type Options struct {
	// Watch starts a metadata watch on each kind that a run touches, which
	// lets remembered objects serve reads. Without it every read is a request.
	Watch bool
	// Namespaces limits those watches. Empty means all.
	Namespaces []string
	// Shards is the name that the processes of a sharded operator share, by which they know each other's writes.
	Shards string
	// Log hears of watches that fail and of API versions that were replaced.
	Log logr.Logger
}

// Cluster is a connection to an API server. It is safe for concurrent use.
type Cluster struct {
	// life ends the watches.
	life      context.Context
	options   Options
	config    *rest.Config
	rest      *rest.RESTClient
	metadata  metadata.Interface
	discovery *discovery.DiscoveryClient
	served    served
	said      sync.Map

	// packAbove and noopLife are constants but in tests.
	packAbove int64
	noopLife  time.Duration

	// owners counts those that are not forgotten, unrun those of them
	// that have had no session, and firstRuns the first sessions so far.
	owners, unrun, firstRuns atomic.Int64
	// remembered is the bytes that entries hold, and maxRemembered the limit on that.
	remembered    atomic.Int64
	maxRemembered int64
	// ownerKinds has the name of each owner's kind.
	ownerKinds sync.Map
	// interrupted is the instant at which the server was last found to be away.
	interrupted atomic.Int64

	// mu guards kinds.
	mu    sync.Mutex
	kinds map[schema.GroupVersionResource]*kindMemory
}

// NewCluster sends no request. Its watches end with ctx, and without watches so do the connections that it alone has.
func NewCluster(ctx context.Context, config *rest.Config, options Options) (*Cluster, error) {
	config = rest.CopyConfig(config)
	config.UserAgent = FieldManager
	config.QPS, config.RateLimiter = -1, nil
	config.DisableCompression = true
	config.WarningHandlerWithContext = rest.NoWarnings{}
	c := &Cluster{
		life: ctx, options: options, config: config, packAbove: defaultPackAbove, noopLife: defaultNoopLife,
		maxRemembered: budget.HeapLimit() / 8, kinds: map[schema.GroupVersionResource]*kindMemory{},
	}
	if err := c.connect(); err != nil {
		return nil, fmt.Errorf("connect to %s: %w", config.Host, err)
	}
	return c, nil
}

func (c *Cluster) connect() error {
	config := c.Config()
	if !c.options.Watch {
		if err := closeWith(c.life, config); err != nil {
			return err
		}
	}
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return err
	}
	plain := dynamic.ConfigFor(config)
	plain.GroupVersion = nil
	charged := new(*client)
	charged.Transport = chargedReplies{cmp.Or(client.Transport, http.DefaultTransport)}
	if c.rest, err = rest.UnversionedRESTClientForConfigAndClient(plain, charged); err != nil {
		return err
	}
	if c.metadata, err = metadata.NewForConfigAndClient(config, client); err != nil {
		return err
	}
	c.discovery, err = discovery.NewDiscoveryClientForConfigAndClient(config, client)
	return err
}

// closeWith has the connections of a config with a proxy or a dialer end with ctx.
// client-go shares one transport among equal configs, but gives each of those its own, which nobody would close.
func closeWith(ctx context.Context, config *rest.Config) error {
	if config.Proxy == nil && config.Dial == nil {
		return nil
	}
	dial := config.Dial
	if dial == nil {
		dial = (&net.Dialer{Timeout: 30 * time.Second, KeepAlive: 30 * time.Second}).DialContext
	}
	dialer := connrotation.NewDialer(dial)
	context.AfterFunc(ctx, dialer.CloseAll)
	config.Dial = dialer.DialContext
	// A certificate that is given as a file gets a goroutine that reads it again.
	return rest.LoadTLSFiles(config)
}

// Config returns a copy of the connection's settings, for streams such as exec.
func (c *Cluster) Config() *rest.Config { return rest.CopyConfig(c.config) }

// Discovery returns a client that asks the server each time.
func (c *Cluster) Discovery() *discovery.DiscoveryClient { return c.discovery }

// SayOnce logs a message, unless it has before.
func (c *Cluster) SayOnce(message string) {
	if _, said := c.said.LoadOrStore(message, true); !said {
		c.options.Log.Info(message)
	}
}

// noteInterruption says that the server was away. It may come back with older data, restored from a backup.
func (c *Cluster) noteInterruption() { c.interrupted.Store(int64(now())) }

// instant is a reading of the monotonic clock, in a third of the room that a time takes. Zero is before all others.
type instant time.Duration

var processStart = time.Now()

func now() instant { return instant(time.Since(processStart)) + 1 }

// sleep reports whether the whole time passed.
func sleep(ctx context.Context, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return true
	case <-ctx.Done():
		return false
	}
}
