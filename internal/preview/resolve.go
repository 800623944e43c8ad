package preview

import (
	"context"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/reeve/reeve/internal/kube"
	"github.com/reeve/reeve/internal/project"
)

func (s *standIn) connect(ctx context.Context) (*kube.Cluster, error) {
	return kube.NewCluster(ctx, &rest.Config{Host: "http://" + standInHost, Transport: s}, kube.Options{})
}

// Resolver finds kinds with no cluster: the built-in ones, and those of an operator's CRDs.
type Resolver struct {
	known   *standIn
	cluster *kube.Cluster
}

// NewResolver returns the kinds that a [Renderer] starts with.
func NewResolver(ctx context.Context, o *project.Operator) (r *Resolver, err error) {
	r = &Resolver{known: newStandIn()}
	if _, err := r.known.load(o.Project); err != nil {
		return nil, err
	}
	r.cluster, err = r.known.connect(ctx)
	return r, err
}

// Resolve is [kube.Cluster.Resolve], but assumes the plural and scope of a custom kind that has no CRD,
// and reports whether it did.
func (r *Resolver) Resolve(ctx context.Context, apiVersion, kind string) (*kube.Resource, bool, error) {
	resource, err := r.cluster.Resolve(ctx, apiVersion, kind)
	if !kube.IsNoKind(err) || !strings.Contains(apiVersion, "/") {
		return resource, false, err
	}
	name, assumed := schema.FromAPIVersionAndKind(apiVersion, kind), kinds{}
	if !assumed.assume(name) {
		return nil, false, err
	}
	api, _ := assumed.find(name)
	return &kube.Resource{
		GroupVersionResource: name.GroupVersion().WithResource(api.Name), APIVersion: apiVersion, Kind: kind,
		Namespaced: api.Namespaced, Subresources: []string{"status"},
	}, true, nil
}

// Find returns the kind that has a plural name, or false if it is unknown.
func (r *Resolver) Find(name schema.GroupResource) (*kube.Resource, bool) {
	for version, served := range r.known.kinds {
		for _, api := range served {
			if version.Group == name.Group && api.Name == name.Resource {
				return &kube.Resource{
					GroupVersionResource: version.WithResource(api.Name), Kind: api.Kind, Namespaced: api.Namespaced,
				}, true
			}
		}
	}
	return nil, false
}
