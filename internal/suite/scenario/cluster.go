package scenario

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/reeve/reeve/internal/apply"
	"github.com/reeve/reeve/internal/cluster/embedded"
)

// cluster is the embedded cluster, with the administrator's clients.
type cluster struct {
	embedded.Cluster
	typed    kubernetes.Interface
	dynamic  dynamic.Interface
	metadata metadata.Interface
	// strict is for what a test writes, where an unknown field is a mistake.
	// lenient is for a project's own manifests, which `dev` would apply too.
	strict, lenient apply.Applier
	// pristine is what was there before any operator.
	pristine objectSet
	// served are the kinds as of the last [cluster.discover].
	served []kind
}

func startCluster(ctx context.Context, start embedded.Starter) (*cluster, error) {
	started, err := start(ctx, embedded.Options{})
	if err != nil {
		return nil, err
	}
	c, err := connect(started)
	if err == nil {
		c.pristine, err = c.listAll(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, started.Close())
	}
	return c, nil
}

func connect(started embedded.Cluster) (*cluster, error) {
	c, config := &cluster{Cluster: started}, started.Config()
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	var faults [4]error
	c.typed, faults[0] = kubernetes.NewForConfig(config)
	c.dynamic, faults[1] = dynamic.NewForConfig(config)
	c.metadata, faults[2] = metadata.NewForConfig(config)
	c.lenient, faults[3] = apply.New(config, func(string) {})
	c.strict = c.lenient
	c.strict.Strict = true
	return c, errors.Join(faults[:]...)
}

// kind is a kind as the cluster prefers to serve it.
type kind struct {
	schema.GroupVersionResource
	name       string
	namespaced bool
}

func (k kind) groupKind() schema.GroupKind { return schema.GroupKind{Group: k.Group, Kind: k.name} }

// discover finds the kinds whose objects can be listed and deleted.
func (c *cluster) discover() error {
	lists, err := c.typed.Discovery().ServerPreferredResources()
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return err
	}
	c.served = nil
	for _, list := range discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "delete"}}, lists) {
		version, _ := schema.ParseGroupVersion(list.GroupVersion)
		for _, resource := range list.APIResources {
			c.served = append(c.served, kind{version.WithResource(resource.Name), resource.Kind, resource.Namespaced})
		}
	}
	return nil
}
