package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"github.com/reeve/reeve/internal/profile"
	"github.com/reeve/reeve/internal/record"
	"github.com/reeve/reeve/internal/spell"
)

// Resource is a kind as the server offers it. It is immutable.
type Resource struct {
	schema.GroupVersionResource
	APIVersion string
	Kind       string
	Namespaced bool
	// Verbs and Subresources are those that discovery lists.
	Verbs, Subresources []string
	// names are what a role may call it, the kind first.
	names []string
}

// HasSubresource reports whether the kind has, say, "status" or "scale".
func (r *Resource) HasSubresource(name string) bool { return slices.Contains(r.Subresources, name) }

// Allows reports whether the kind has a verb. One for which discovery lists none is taken to have all.
func (r *Resource) Allows(verb string) bool {
	return len(r.Verbs) == 0 || slices.Contains(r.Verbs, verb)
}

// GroupKind names the kind in any version.
func (r *Resource) GroupKind() schema.GroupKind {
	return schema.GroupKind{Group: r.Group, Kind: r.Kind}
}

// Ref names one object.
type Ref struct {
	*Resource
	Namespace, Name string
}

// Ref names an object of the kind. A cluster-scoped kind ignores the namespace.
func (r *Resource) Ref(namespace, name string) Ref {
	if !r.Namespaced {
		namespace = ""
	}
	return Ref{Resource: r, Namespace: namespace, Name: name}
}

func (r Ref) String() string {
	if r.Namespace == "" {
		return r.Kind + " " + r.Name
	}
	return r.Kind + " " + r.Namespace + "/" + r.Name
}

// Record returns the name by which a run's record knows the object.
func (r Ref) Record() record.Ref {
	return record.Ref{APIVersion: r.APIVersion, Kind: r.Kind, Namespace: r.Namespace, Name: r.Name}
}

// NoKindError says that the server does not serve a kind.
type NoKindError struct {
	APIVersion, Kind string
	// Hint ends the message.
	Hint string
}

func (e *NoKindError) Error() string {
	return fmt.Sprintf("the cluster serves no kind %s in %s%s", e.Kind, e.APIVersion, e.Hint)
}

// IsNoKind reports whether err is a [NoKindError].
func IsNoKind(err error) bool {
	var noKind *NoKindError
	return errors.As(err, &noKind)
}

// ErrUnavailable says that an aggregated API is down, so that nobody knows which kinds it has.
var ErrUnavailable = errors.New("the API is unavailable")

// served remembers which kinds were found. That one is missing is never remembered.
type served struct {
	// mu guards found.
	mu    sync.RWMutex
	found map[kindName]*Resource
}

type kindName struct{ apiVersion, kind string }

// Resolve finds a kind by its name, plural, singular or short name. A version
// without a group means the core group, and else the one group that has the kind.
// Where the server has dropped the API version and a successor means the same,
// it returns the successor.
func (c *Cluster) Resolve(ctx context.Context, apiVersion, kind string) (*Resource, error) {
	name := kindName{apiVersion, kind}
	c.served.mu.RLock()
	resource := c.served.found[name]
	c.served.mu.RUnlock()
	if resource != nil {
		return resource, nil
	}
	resource, err := c.discover(ctx, apiVersion, kind)
	if IsNoKind(err) && !strings.Contains(apiVersion, "/") {
		resource, err = c.inAnyGroup(ctx, name, err)
	}
	if IsNoKind(err) {
		resource, err = c.successor(ctx, name, err)
	}
	if err != nil {
		return nil, err
	}
	c.served.mu.Lock()
	defer c.served.mu.Unlock()
	if c.served.found == nil {
		c.served.found = map[kindName]*Resource{}
	}
	c.served.found[name] = resource
	return resource, nil
}

// Rediscover makes the next [Cluster.Resolve] of the kind ask the server.
func (c *Cluster) Rediscover(resource *Resource) {
	c.served.mu.Lock()
	defer c.served.mu.Unlock()
	for name, found := range c.served.found {
		if found.GroupVersionResource == resource.GroupVersionResource {
			delete(c.served.found, name)
		}
	}
}

func (c *Cluster) discover(ctx context.Context, apiVersion, kind string) (*Resource, error) {
	version, err := schema.ParseGroupVersion(apiVersion)
	if err != nil || version.Version == "" || strings.Contains(apiVersion, "..") {
		return nil, &NoKindError{apiVersion, kind, "; an apiVersion reads group/version, or v1"}
	}
	result, err := persist(ctx, always, c.rest.Get().AbsPath(groupPath(version)...))
	switch {
	case apierrors.IsNotFound(err):
		return nil, &NoKindError{apiVersion, kind, cmp.Or(profile.Hint(apiVersion, kind), "; is its CRD installed?")}
	case apierrors.IsServiceUnavailable(err):
		err = fmt.Errorf("%w: %w", ErrUnavailable, err)
	case err != nil && ctx.Err() == nil && !apierrors.IsForbidden(err):
		c.noteInterruption()
	}
	body, _ := result.Raw()
	var list metav1.APIResourceList
	if err == nil {
		err = json.Unmarshal(body, &list)
	}
	if err != nil {
		return nil, fmt.Errorf("look up the kinds of %s: %w", apiVersion, err)
	}
	resources := resourcesOf(version, list.APIResources)
	kinds := make([]string, len(resources))
	for i, resource := range resources {
		kinds[i] = resource.Kind
		if resource.Kind == kind {
			return resource, nil
		}
	}
	for _, resource := range resources {
		if slices.Contains(resource.names, kind) {
			return resource, nil
		}
	}
	return nil, &NoKindError{apiVersion, kind, spell.Hint(kind, kinds)}
}

// inAnyGroup finds the one group that has the kind in a version, or else returns missing.
func (c *Cluster) inAnyGroup(ctx context.Context, name kindName, missing error) (*Resource, error) {
	_, lists, err := c.discovery.ServerGroupsAndResourcesWithContext(ctx)
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return nil, fmt.Errorf("look for %s in every group: %w", name.kind, err)
	}
	var matches []*Resource
	for _, list := range lists {
		version, err := schema.ParseGroupVersion(list.GroupVersion)
		resources := resourcesOf(version, list.APIResources)
		i := slices.IndexFunc(resources, func(r *Resource) bool { return slices.Contains(r.names, name.kind) })
		if err == nil && version.Version == name.apiVersion && i >= 0 {
			matches = append(matches, resources[i])
		}
	}
	switch len(matches) {
	case 0:
		failed, _ := discovery.GroupDiscoveryFailedErrorGroups(err)
		for version := range failed {
			if version.Version == name.apiVersion {
				return nil, fmt.Errorf("%s; %s may have it, but %w", missing.Error(), version, ErrUnavailable)
			}
		}
		return nil, missing
	case 1:
		return matches[0], nil
	}
	hint := fmt.Sprintf("; name its group, as both %s and %s have it", matches[0].APIVersion, matches[1].APIVersion)
	return nil, &NoKindError{name.apiVersion, name.kind, hint}
}

// resourcesOf puts those with the most verbs first. Where two share a kind, as OpenShift's
// templates and processedtemplates do, that is the one which stores it.
func resourcesOf(version schema.GroupVersion, listed []metav1.APIResource) []*Resource {
	var resources []*Resource
	for _, api := range listed {
		if strings.Contains(api.Name, "/") {
			continue
		}
		resource := &Resource{
			GroupVersionResource: version.WithResource(api.Name),
			APIVersion:           version.String(),
			Kind:                 api.Kind,
			Namespaced:           api.Namespaced,
			Verbs:                api.Verbs,
			names:                append([]string{api.Kind, api.Name, strings.ToLower(api.Kind)}, api.ShortNames...),
		}
		for _, other := range listed {
			if subresource, ok := strings.CutPrefix(other.Name, api.Name+"/"); ok {
				resource.Subresources = append(resource.Subresources, subresource)
			}
		}
		resources = append(resources, resource)
	}
	slices.SortStableFunc(resources, func(a, b *Resource) int { return len(b.Verbs) - len(a.Verbs) })
	return resources
}

func groupPath(version schema.GroupVersion) []string {
	if version.Group == "" {
		return []string{"api", version.Version}
	}
	return []string{"apis", version.Group, version.Version}
}
