package scenario

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reeve/reeve/internal/dev/install"
	"github.com/reeve/reeve/internal/embedded"
)

// cluster is the embedded cluster, with the administrator's clients.
type cluster struct {
	embedded.Cluster
	typed    kubernetes.Interface
	dynamic  dynamic.Interface
	metadata metadata.Interface
	// strict is for what a test writes, where an unknown field is a mistake.
	// lenient is for a project's own manifests, which `dev` would apply too.
	strict, lenient *install.Installer
	// pristine is what was there before any operator.
	pristine census
}

func startCluster(ctx context.Context, start embedded.Starter) (*cluster, error) {
	started, err := start(ctx, embedded.Options{})
	if err != nil {
		return nil, err
	}
	c := &cluster{Cluster: started}
	if err := c.connect(ctx); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (c *cluster) connect(ctx context.Context) (err error) {
	config := c.Config()
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	quiet := func(string) {}
	var faults [5]error
	c.typed, faults[0] = kubernetes.NewForConfig(config)
	c.dynamic, faults[1] = dynamic.NewForConfig(config)
	c.metadata, faults[2] = metadata.NewForConfig(config)
	c.strict, faults[3] = install.New(config, quiet)
	c.lenient, faults[4] = install.New(config, quiet)
	if err := errors.Join(faults[:]...); err != nil {
		return err
	}
	c.strict.Strict = true
	c.pristine, err = c.count(ctx)
	return err
}

// kind is a kind as the cluster prefers to serve it.
type kind struct {
	schema.GroupVersionResource
	name       string
	namespaced bool
}

func (k kind) groupKind() schema.GroupKind { return schema.GroupKind{Group: k.Group, Kind: k.name} }

// kinds returns those whose objects can be listed and deleted.
func (c *cluster) kinds() ([]kind, error) {
	lists, err := c.typed.Discovery().ServerPreferredResources()
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return nil, err
	}
	var kinds []kind
	for _, list := range discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "delete"}}, lists) {
		version, _ := schema.ParseGroupVersion(list.GroupVersion)
		for _, resource := range list.APIResources {
			kinds = append(kinds, kind{version.WithResource(resource.Name), resource.Kind, resource.Namespaced})
		}
	}
	return kinds, nil
}

// census has the objects that were on the cluster at one time.
type census map[types.UID]ref

// count takes a census of all that a test can make, which leaves out what the control plane keeps for itself.
func (c *cluster) count(ctx context.Context) (census, error) {
	kinds, err := c.kinds()
	if err != nil {
		return nil, err
	}
	return c.countKinds(ctx, slices.DeleteFunc(kinds, func(k kind) bool {
		return k.name == "Event" || k.Group == "flowcontrol.apiserver.k8s.io" || k.name == "IPAddress" || k.name == "ServiceCIDR"
	}))
}

func (c *cluster) countKinds(ctx context.Context, kinds []kind) (census, error) {
	var mu sync.Mutex
	var group errgroup.Group
	found := census{}
	for _, k := range kinds {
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
				if item.Labels["kube-aggregator.kubernetes.io/automanaged"] == "" && item.Labels["apiserver.kubernetes.io/identity"] == "" {
					found[item.UID] = ref{k, item.Namespace, item.Name}
				}
			}
			return nil
		})
	}
	err := group.Wait()
	return found, err
}

// since returns the objects that an earlier census lacks, but for the furniture of a namespace that it has.
func (now census) since(earlier census) census {
	added, newNamespaces := census{}, map[string]bool{}
	for uid, object := range now {
		if _, old := earlier[uid]; !old && object.is("Namespace") {
			newNamespaces[object.name] = true
		}
	}
	for uid, object := range now {
		furniture := object.is("ServiceAccount") && object.name == "default" || object.is("ConfigMap") && object.name == "kube-root-ca.crt"
		if _, old := earlier[uid]; !old && (!furniture || newNamespaces[object.namespace]) {
			added[uid] = object
		}
	}
	return added
}

// sweep removes every object that is not in the census, whatever holds it.
func (c *cluster) sweep(ctx context.Context, keep census) error {
	now, err := c.count(ctx)
	if err != nil {
		return err
	}
	litter := now.since(keep)
	// A namespace is closed first, so that nothing new appears in it, and goes last.
	// A CRD goes after its objects, which its own finalizer sees to.
	namespaces, rest := census{}, census{}
	for uid, object := range litter {
		if !object.is("Namespace") {
			rest[uid] = object
			continue
		}
		namespaces[uid] = object
		if err := c.delete(ctx, object); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	if err := c.destroy(ctx, rest); err != nil {
		return err
	}
	return c.destroy(ctx, namespaces)
}

// destroy deletes objects and strips their finalizers, and returns when they are gone.
func (c *cluster) destroy(ctx context.Context, objects census) error {
	var group errgroup.Group
	group.SetLimit(32)
	for uid, object := range objects {
		group.Go(func() error {
			return await(ctx, func() (bool, error) {
				err := c.force(ctx, uid, object)
				if apierrors.IsConflict(err) {
					return false, nil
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
		_, err = objects.Patch(ctx, object.name, types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
	case object.is("Namespace"):
		// Its controller would wait five seconds before it looked.
		_, err = c.typed.CoreV1().Namespaces().Finalize(ctx, &corev1.Namespace{ObjectMeta: live.ObjectMeta}, metav1.UpdateOptions{})
	default:
		err = c.delete(ctx, object)
	}
	return err
}

// await polls until the condition holds or fails, or the context ends with its cause.
func await(ctx context.Context, done func() (bool, error)) error {
	pace := wait.Backoff{Duration: 2 * time.Millisecond, Factor: 1.5, Steps: 100, Cap: 100 * time.Millisecond}
	err := pace.DelayFunc().Until(ctx, true, true, func(context.Context) (bool, error) { return done() })
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// within repeats a check until it passes, and returns its last error once the time is up.
func within(ctx context.Context, limit time.Duration, check func() error) error {
	deadline := time.Now().Add(limit)
	return await(ctx, func() (bool, error) {
		last := time.Now().After(deadline)
		if err := check(); err == nil || last {
			return true, err
		}
		return false, nil
	})
}
