// Package track follows an operator's resources and their children from the
// outside, by watching the cluster. So it sees what the role did, and also
// what people and the garbage collector did.
package track

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

// Object is an object as the server has it. Nobody may change one.
type Object = unstructured.Unstructured

// Options say what to follow.
type Options struct {
	// Kinds are those of the resources.
	Kinds []schema.GroupKind
	// Changed, if set, has children followed too, which costs some requests for every kind. It is told what
	// happens after [Start] has returned, one change at a time, and must not call the tracker.
	Changed func(Change)
}

// Tracker holds the resources of some kinds, and every object that is marked as a child of one.
type Tracker struct {
	ctx       context.Context
	client    dynamic.Interface
	discovery discovery.DiscoveryInterface
	children  bool

	// mu guards what follows, and each collection's state.
	mu       sync.Mutex
	kinds    []schema.GroupKind
	followed map[schema.GroupResource]*collection
	report   func(Change)
}

// collection is the tracked objects of one kind, exactly as they were at one resourceVersion.
// Lists and the watch both move it forward, and it ignores whatever is older.
type collection struct {
	resource        schema.GroupVersionResource
	resourceVersion string
	objects         map[types.UID]*Object
}

// Start follows the cluster until the context ends.
func Start(ctx context.Context, config *rest.Config, options Options) (*Tracker, error) {
	config = rest.CopyConfig(config)
	config.WarningHandler = rest.NoWarnings{}
	client, clientErr := dynamic.NewForConfig(config)
	served, discoveryErr := discovery.NewDiscoveryClientForConfig(config)
	if err := errors.Join(clientErr, discoveryErr); err != nil {
		return nil, err
	}
	t := &Tracker{
		ctx: ctx, client: client, discovery: served, children: options.Changed != nil,
		kinds: options.Kinds, followed: map[schema.GroupResource]*collection{}, report: func(Change) {},
	}
	err := t.CatchUp()
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.children {
		t.report = options.Changed
	}
	return t, err
}

// SetKinds changes the kinds whose objects are resources.
func (t *Tracker) SetKinds(kinds []schema.GroupKind) error {
	t.mu.Lock()
	t.kinds = kinds
	t.mu.Unlock()
	return errors.Join(t.discover(), t.CatchUp())
}

// CatchUp returns once the tracker has all that was written before the call, however far its watches lag.
func (t *Tracker) CatchUp() error {
	t.mu.Lock()
	allFound := !t.children && len(t.followed) == len(t.kinds)
	t.mu.Unlock()
	if !allFound {
		if err := t.discover(); err != nil {
			return err
		}
	}
	t.mu.Lock()
	collections := slices.Collect(maps.Values(t.followed))
	t.mu.Unlock()
	var group errgroup.Group
	group.SetLimit(8)
	for _, c := range collections {
		group.Go(func() error {
			_, _, err := t.list(c)
			if _, refused := errors.AsType[*apierrors.StatusError](err); refused {
				return nil // The kind has just gone, or its conversion webhook is a simulated Pod.
			}
			return err
		})
	}
	return group.Wait()
}

func (t *Tracker) discover() error {
	lists, err := t.discovery.ServerPreferredResources()
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, list := range discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "watch"}}, lists) {
		version, _ := schema.ParseGroupVersion(list.GroupVersion)
		for _, resource := range list.APIResources {
			wanted := t.children || slices.Contains(t.kinds, version.WithKind(resource.Kind).GroupKind())
			if wanted && resource.Name != "events" {
				t.follow(version.WithResource(resource.Name))
			}
		}
	}
	return nil
}

// follow needs t.mu.
func (t *Tracker) follow(resource schema.GroupVersionResource) {
	c := t.followed[resource.GroupResource()]
	if c == nil {
		c = &collection{objects: map[types.UID]*Object{}}
		t.followed[resource.GroupResource()] = c
		go t.keepCurrent(c)
	}
	c.resource = resource
}

// keepCurrent lists and watches, and begins again whenever the watch ends, as it does when a CRD changes.
func (t *Tracker) keepCurrent(c *collection) {
	for t.ctx.Err() == nil {
		pause := time.Second
		if endpoint, since, err := t.list(c); err == nil {
			pause = 50 * time.Millisecond
			t.watch(c, endpoint, since)
		}
		select {
		case <-t.ctx.Done():
		case <-time.After(pause):
		}
	}
}

// list brings a collection up to date, and returns where a watch goes on from.
func (t *Tracker) list(c *collection) (endpoint dynamic.ResourceInterface, resourceVersion string, err error) {
	t.mu.Lock()
	endpoint, known := t.client.Resource(c.resource), c.resourceVersion
	t.mu.Unlock()
	list, err := endpoint.List(t.ctx, metav1.ListOptions{})
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case apierrors.IsNotFound(err) && c.resourceVersion == known:
		t.replace(c, nil) // The objects went with their CRD.
	case err == nil && c.advance(list.GetResourceVersion()):
		t.replace(c, list.Items)
	}
	return endpoint, c.resourceVersion, err
}

func (t *Tracker) watch(c *collection, endpoint dynamic.ResourceInterface, since string) {
	watcher, err := endpoint.Watch(t.ctx, metav1.ListOptions{ResourceVersion: since})
	if err != nil {
		return
	}
	defer watcher.Stop()
	for event := range watcher.ResultChan() {
		object, ok := event.Object.(*Object)
		if !ok || event.Type == watch.Error {
			return
		}
		t.mu.Lock()
		switch {
		case !c.advance(object.GetResourceVersion()):
		case event.Type == watch.Deleted:
			t.remove(c, object.GetUID())
		default:
			t.put(c, object)
		}
		t.mu.Unlock()
	}
}

// advance moves the collection to a resourceVersion, unless it is past it already.
func (c *collection) advance(resourceVersion string) bool {
	order, err := resourceversion.CompareResourceVersion(resourceVersion, c.resourceVersion)
	if err == nil && order < 0 {
		return false
	}
	c.resourceVersion = resourceVersion
	return true
}

// replace, put and remove need t.mu.
func (t *Tracker) replace(c *collection, objects []Object) {
	gone := maps.Clone(c.objects)
	for i := range objects {
		delete(gone, objects[i].GetUID())
	}
	for uid := range gone {
		t.remove(c, uid)
	}
	for i := range objects {
		t.put(c, &objects[i])
	}
}

func (t *Tracker) put(c *collection, object *Object) {
	if defined, ok := definedBy(object); ok && t.children {
		t.follow(defined)
	}
	old := c.objects[object.GetUID()]
	switch {
	case old == nil && (t.isResource(object) || t.isChild(object)):
		t.report(Change{Verb: Added, Object: object})
	case old != nil && old.GetResourceVersion() != object.GetResourceVersion():
		t.report(difference(old, object))
	default:
		return
	}
	c.objects[object.GetUID()] = object
}

func (t *Tracker) remove(c *collection, uid types.UID) {
	if old, ok := c.objects[uid]; ok {
		delete(c.objects, uid)
		t.report(Change{Verb: Deleted, Object: old})
	}
}

func (t *Tracker) isResource(object *Object) bool {
	return slices.Contains(t.kinds, object.GroupVersionKind().GroupKind())
}

func (t *Tracker) isChild(object *Object) bool {
	return slices.ContainsFunc(parentsOf(object), func(p parent) bool { return slices.Contains(t.kinds, p.kind) })
}

// definedBy returns the resource that an established CRD serves.
func definedBy(crd *Object) (resource schema.GroupVersionResource, ok bool) {
	established := func(c metav1.Condition) bool { return c.Type == "Established" && c.Status == metav1.ConditionTrue }
	if crd.GetKind() != "CustomResourceDefinition" || !slices.ContainsFunc(Conditions(crd), established) {
		return resource, false
	}
	resource.Group, _, _ = unstructured.NestedString(crd.Object, "spec", "group")
	resource.Resource, _, _ = unstructured.NestedString(crd.Object, "spec", "names", "plural")
	versions, _, _ := unstructured.NestedFieldNoCopy(crd.Object, "spec", "versions")
	list, _ := versions.([]any)
	for _, item := range list {
		fields, _ := item.(map[string]any)
		name, _ := fields["name"].(string)
		// Discovery prefers the highest version too.
		higher := resource.Version == "" || version.CompareKubeAwareVersionStrings(name, resource.Version) > 0
		if fields["served"] == true && higher {
			resource.Version = name
		}
	}
	return resource, resource.Version != ""
}
