// Package kube is what a run does to a cluster: reads that are remembered,
// writes that are skipped when they would change nothing, ownership and pruning.
//
// A [Cluster] lives as long as the process and holds the memory. An [Owner]
// lives as long as one resource, and is told when something it depends on
// changes. A [Session] is one run. Objects cross the API as JSON, which is also
// how they are remembered: it is a tenth of the size of decoded maps.
package kube

import (
	"context"
	"fmt"
	"sync"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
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

	mu    sync.Mutex
	kinds map[schema.GroupVersionResource]*kindMemory
}

// NewCluster sends no request. Its watches end with ctx.
func NewCluster(ctx context.Context, config *rest.Config, options Options) (*Cluster, error) {
	config = rest.CopyConfig(config)
	config.UserAgent = FieldManager
	config.QPS, config.RateLimiter = -1, nil
	config.DisableCompression = true
	config.WarningHandlerWithContext = rest.NoWarnings{}
	c := &Cluster{life: ctx, options: options, config: config, kinds: map[schema.GroupVersionResource]*kindMemory{}}
	if err := c.connect(); err != nil {
		return nil, fmt.Errorf("connect to %s: %w", config.Host, err)
	}
	return c, nil
}

func (c *Cluster) connect() error {
	client, err := rest.HTTPClientFor(c.config)
	if err != nil {
		return err
	}
	plain := dynamic.ConfigFor(c.config)
	plain.GroupVersion = nil
	if c.rest, err = rest.UnversionedRESTClientForConfigAndClient(plain, client); err != nil {
		return err
	}
	if c.metadata, err = metadata.NewForConfigAndClient(c.config, client); err != nil {
		return err
	}
	c.discovery, err = discovery.NewDiscoveryClientForConfigAndClient(c.config, client)
	return err
}

// Config returns a copy of the connection's settings, for streams such as exec.
func (c *Cluster) Config() *rest.Config { return rest.CopyConfig(c.config) }

// Discovery returns a client that asks the server each time.
func (c *Cluster) Discovery() *discovery.DiscoveryClient { return c.discovery }

// firstTime reports whether message has not been seen before.
func (c *Cluster) firstTime(message string) bool {
	_, seen := c.said.LoadOrStore(message, true)
	return !seen
}
