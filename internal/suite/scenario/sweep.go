package scenario

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// objectSet has the objects that were on the cluster at one time.
type objectSet map[types.UID]ref

// listAll returns all that a test can make, which leaves out what the control plane keeps for itself.
func (c *cluster) listAll(ctx context.Context) (objectSet, error) {
	if err := c.discover(); err != nil {
		return nil, err
	}
	return c.listKnown(ctx)
}

// listKnown is [cluster.listAll] of the kinds that are known already.
func (c *cluster) listKnown(ctx context.Context) (objectSet, error) {
	var mu sync.Mutex
	var group errgroup.Group
	found := objectSet{}
	for _, k := range c.served {
		if k.name == "Event" || k.name == "IPAddress" || k.name == "ServiceCIDR" ||
			k.Group == "flowcontrol.apiserver.k8s.io" {
			continue
		}
		group.Go(func() error {
			list, err := c.metadata.Resource(k.GroupVersionResource).List(ctx, metav1.ListOptions{})
			if _, refused := errors.AsType[*apierrors.StatusError](err); refused {
				return nil // The kind has just gone, or its conversion webhook is a simulated Pod.
			} else if err != nil {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			for _, item := range list.Items {
				if item.Labels["kube-aggregator.kubernetes.io/automanaged"] == "" &&
					item.Labels["apiserver.kubernetes.io/identity"] == "" {
					found[item.UID] = ref{k, item.Namespace, item.Name}
				}
			}
			return nil
		})
	}
	err := group.Wait()
	return found, err
}

// since returns the objects that an earlier set lacks, but for those that come with a namespace that it has.
func (now objectSet) since(earlier objectSet) objectSet {
	added, newNamespaces := objectSet{}, map[string]bool{}
	for uid, object := range now {
		if _, old := earlier[uid]; !old && object.is("Namespace") {
			newNamespaces[object.name] = true
		}
	}
	for uid, object := range now {
		automatic := object.is("ServiceAccount") && object.name == "default" ||
			object.is("ConfigMap") && object.name == "kube-root-ca.crt"
		namespace := object.namespace
		// A Project appears a moment after its namespace, and deleting it would delete that.
		if object.Group == "project.openshift.io" && object.kind.name == "Project" {
			automatic, namespace = true, object.name
		}
		if _, old := earlier[uid]; !old && (!automatic || newNamespaces[namespace]) {
			added[uid] = object
		}
	}
	return added
}

// sweep removes every object that is not in the set, whatever holds it.
func (c *cluster) sweep(ctx context.Context, keep objectSet) error {
	if err := c.takeOverNamespaces(ctx, keep); err != nil {
		return err
	}
	now, err := c.listKnown(ctx)
	if slices.ContainsFunc(slices.Collect(maps.Values(now.since(keep))), func(r ref) bool {
		return r.is("CustomResourceDefinition")
	}) {
		now, err = c.listAll(ctx)
	}
	if err != nil {
		return err
	}
	// A namespace is closed first, so that nothing new appears in it, and goes last.
	// A CRD goes after its objects, which its own finalizer sees to.
	namespaces, rest := objectSet{}, objectSet{}
	for uid, object := range now.since(keep) {
		if !object.is("Namespace") {
			rest[uid] = object
			continue
		}
		namespaces[uid] = object
		if err := c.closeNamespace(ctx, object.name); err != nil {
			return err
		}
	}
	if err := c.destroy(ctx, rest); err != nil {
		return err
	}
	return c.destroy(ctx, namespaces)
}

// destroy deletes objects and strips their finalizers, and returns when they are gone.
func (c *cluster) destroy(ctx context.Context, objects objectSet) error {
	var group errgroup.Group
	group.SetLimit(32)
	for uid, object := range objects {
		group.Go(func() error {
			return await(ctx, func() (bool, error) {
				err := c.force(ctx, uid, object)
				if apierrors.IsConflict(err) {
					return false, nil
				}
				if apierrors.IsNotFound(err) && object.is("Namespace") {
					return c.forgotten(ctx, object.name), nil
				}
				return apierrors.IsNotFound(err), client.IgnoreNotFound(err)
			})
		})
	}
	return group.Wait()
}

// force takes an object one step nearer to being gone, and returns NotFound once it is.
func (c *cluster) force(ctx context.Context, uid types.UID, object ref) error {
	objects := c.metadata.Resource(object.GroupVersionResource).Namespace(object.namespace)
	live, err := objects.Get(ctx, object.name, metav1.GetOptions{})
	switch {
	case err != nil:
		return err
	case live.UID != uid:
		return apierrors.NewNotFound(object.GroupResource(), object.name)
	case live.DeletionTimestamp == nil:
		return c.delete(ctx, object)
	case object.is("CustomResourceDefinition"):
		return nil
	case len(live.Finalizers) > 0:
		_, err = objects.Patch(ctx, object.name, types.MergePatchType,
			[]byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
	default:
		err = c.delete(ctx, object)
	}
	return err
}
