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

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
)

// Object is an object as the server has it. Nobody may change one.
type Object = unstructured.Unstructured

// Tracker holds the resources of some kinds, and every object that is marked as a child of one.
type Tracker struct {
	ctx       context.Context
	client    dynamic.Interface
	discovery discovery.DiscoveryInterface
	report    func(Change)
	// childless leaves out every kind but those of the resources.
	childless bool

	mu       sync.Mutex
	kinds    []schema.GroupKind
	followed map[schema.GroupResource]schema.GroupVersionResource
	objects  map[types.UID]*Object
	deleted  map[types.UID]bool
	ready    bool
}

// Start follows the cluster until the context ends. Whatever happens after it
// returns is passed to report, one change at a time; report must not call the tracker.
func Start(ctx context.Context, config *rest.Config, kinds []schema.GroupKind, report func(Change)) (*Tracker, error) {
	return start(ctx, config, kinds, report, false)
}

// StartChildless is [Start] for the resources alone, which costs a few requests instead of some for every kind.
func StartChildless(ctx context.Context, config *rest.Config, kinds []schema.GroupKind, report func(Change)) (*Tracker, error) {
	return start(ctx, config, kinds, report, true)
}

func start(ctx context.Context, config *rest.Config, kinds []schema.GroupKind, report func(Change), childless bool) (*Tracker, error) {
	config = rest.CopyConfig(config)
	config.WarningHandler = rest.NoWarnings{}
	client, clientErr := dynamic.NewForConfig(config)
	served, discoveryErr := discovery.NewDiscoveryClientForConfig(config)
	if err := errors.Join(clientErr, discoveryErr); err != nil {
		return nil, err
	}
	t := &Tracker{
		ctx: ctx, client: client, discovery: served, kinds: kinds, report: report, childless: childless,
		followed: map[schema.GroupResource]schema.GroupVersionResource{}, objects: map[types.UID]*Object{}, deleted: map[types.UID]bool{},
	}
	if err := t.CatchUp(); err != nil {
		return nil, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.ready = true
	return t, nil
}

// SetKinds changes the kinds whose objects are resources.
func (t *Tracker) SetKinds(kinds []schema.GroupKind) error {
	t.mu.Lock()
	if t.kinds = kinds; t.childless {
		clear(t.followed)
	}
	t.mu.Unlock()
	return t.CatchUp()
}

// CatchUp returns once the tracker has exactly the objects that are there now, however far its watches lag.
func (t *Tracker) CatchUp() error {
	resources, err := t.discover()
	if err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(8)
	for _, resource := range resources {
		t.follow(resource)
		group.Go(func() error {
			list, err := t.client.Resource(resource).List(t.ctx, metav1.ListOptions{})
			if err != nil {
				// A kind that has just gone, or whose conversion webhook is a simulated Pod.
				if _, refused := errors.AsType[*apierrors.StatusError](err); refused {
					return nil
				}
				return err
			}
			t.replace(list)
			return nil
		})
	}
	return group.Wait()
}

// replace takes a list of all objects of one kind. What is older than the list and not in it was deleted.
func (t *Tracker) replace(list *unstructured.UnstructuredList) {
	listed := map[types.UID]bool{}
	for i := range list.Items {
		listed[list.Items[i].GetUID()] = true
		t.put(&list.Items[i])
	}
	t.mu.Lock()
	known := slices.Collect(maps.Values(t.objects))
	t.mu.Unlock()
	for _, object := range known {
		sameKind := object.GetAPIVersion() == list.GetAPIVersion() && object.GetKind()+"List" == list.GetKind()
		if sameKind && !listed[object.GetUID()] && notAfter(object.GetResourceVersion(), list.GetResourceVersion()) {
			t.remove(object)
		}
	}
}

func notAfter(resourceVersion, other string) bool {
	order, err := resourceversion.CompareResourceVersion(resourceVersion, other)
	return err == nil && order <= 0
}

func (t *Tracker) discover() ([]schema.GroupVersionResource, error) {
	if known := t.allFollowed(); known != nil {
		return known, nil
	}
	lists, err := t.discovery.ServerPreferredResources()
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return nil, err
	}
	var resources []schema.GroupVersionResource
	for _, list := range discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "watch"}}, lists) {
		version, _ := schema.ParseGroupVersion(list.GroupVersion)
		for _, resource := range list.APIResources {
			if resource.Name != "events" && t.wants(version.WithKind(resource.Kind).GroupKind()) {
				resources = append(resources, version.WithResource(resource.Name))
			}
		}
	}
	return resources, nil
}

// allFollowed returns what a childless tracker follows, once it has found each of its kinds.
func (t *Tracker) allFollowed() []schema.GroupVersionResource {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.childless || len(t.followed) != len(t.kinds) {
		return nil
	}
	return slices.Collect(maps.Values(t.followed))
}

func (t *Tracker) wants(kind schema.GroupKind) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return !t.childless || slices.Contains(t.kinds, kind)
}

func (t *Tracker) follow(resource schema.GroupVersionResource) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.followed[resource.GroupResource()] == resource {
		return
	}
	t.followed[resource.GroupResource()] = resource
	informer := dynamicinformer.NewFilteredDynamicInformer(t.client, resource, metav1.NamespaceAll, 0, nil, nil).Informer()
	put := func(item any) {
		t.put(item.(*Object))
		if defined, ok := definedBy(item.(*Object)); ok {
			t.follow(defined)
		}
	}
	// Only an informer that has stopped refuses a handler.
	_, _ = informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: put, UpdateFunc: func(_, item any) { put(item) }, DeleteFunc: t.remove})
	go informer.RunWithContext(t.ctx)
}

func (t *Tracker) put(object *Object) {
	t.mu.Lock()
	defer t.mu.Unlock()
	old := t.objects[object.GetUID()]
	if old == nil && !t.isResource(object) && !t.isChild(object) || t.deleted[object.GetUID()] {
		return
	}
	change := Change{Verb: Added, Object: object}
	if old != nil {
		if notAfter(object.GetResourceVersion(), old.GetResourceVersion()) {
			return
		}
		change = difference(old, object)
	}
	t.objects[object.GetUID()] = object
	if t.ready {
		t.report(change)
	}
}

func (t *Tracker) remove(item any) {
	if missed, ok := item.(cache.DeletedFinalStateUnknown); ok {
		item = missed.Obj
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	uid := item.(*Object).GetUID()
	if old := t.objects[uid]; old != nil {
		delete(t.objects, uid)
		t.deleted[uid] = true // A list that is under way may still hold it.
		t.report(Change{Verb: Deleted, Object: old})
	}
}

func (t *Tracker) isResource(object *Object) bool {
	return slices.Contains(t.kinds, object.GroupVersionKind().GroupKind())
}

func (t *Tracker) isChild(object *Object) bool {
	return slices.ContainsFunc(parentsOf(object), func(parent parent) bool { return slices.Contains(t.kinds, parent.kind) })
}

// definedBy returns the resource that an established CRD serves.
func definedBy(crd *Object) (resource schema.GroupVersionResource, ok bool) {
	if crd.GetKind() != "CustomResourceDefinition" || !slices.ContainsFunc(Conditions(crd), func(c metav1.Condition) bool {
		return c.Type == "Established" && c.Status == metav1.ConditionTrue
	}) {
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
		if fields["served"] == true && (resource.Version == "" || version.CompareKubeAwareVersionStrings(name, resource.Version) > 0) {
			resource.Version = name
		}
	}
	return resource, resource.Version != ""
}
