package dryrun

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/kubernetes/pkg/apis/core"
	systemclasses "k8s.io/kubernetes/pkg/apis/scheduling/v1"
	"k8s.io/utils/ptr"

	"github.com/reeve/reeve/internal/crd/admission"
)

// cluster is what the admission plugins see: the given objects, and stand-ins for those that a request names and the
// user's cluster is assumed to have.
type cluster struct {
	objects   transport
	client    kubernetes.Interface
	dynamic   dynamic.Interface
	informers informers.SharedInformerFactory
	// mapper knows the kinds of the given objects, among which a policy finds its parameters.
	mapper  *meta.DefaultRESTMapper
	plugins admission.Policies

	namespaces, accounts, priorities, runtimes cache.Store
}

func newCluster() (*cluster, error) {
	c := &cluster{objects: transport{}, mapper: meta.NewDefaultRESTMapper(nil)}
	config, inMemory := &rest.Config{QPS: -1}, &http.Client{Transport: c.objects}
	var err error
	if c.client, err = kubernetes.NewForConfigAndClient(config, inMemory); err != nil {
		return nil, err
	}
	if c.dynamic, err = dynamic.NewForConfigAndClient(config, inMemory); err != nil {
		return nil, err
	}
	c.informers = informers.NewSharedInformerFactory(c.client, 0)
	c.namespaces = c.informers.Core().V1().Namespaces().Informer().GetStore()
	c.accounts = c.informers.Core().V1().ServiceAccounts().Informer().GetStore()
	c.priorities = c.informers.Scheduling().V1().PriorityClasses().Informer().GetStore()
	c.runtimes = c.informers.Node().V1().RuntimeClasses().Informer().GetStore()
	for _, class := range systemclasses.SystemPriorityClasses() {
		class.PreemptionPolicy = ptr.To(corev1.PreemptLowerPriority)
		c.objects.add(schedulingv1.SchemeGroupVersion.WithResource("priorityclasses"), class)
	}
	return c, nil
}

func (s *server) load(life context.Context) (*cluster, error) {
	c, err := newCluster()
	if err != nil {
		return nil, err
	}
	for _, definition := range s.given.Definitions {
		for _, version := range definition.Served() {
			c.learn(definition.GroupKind().WithVersion(version), definition.Plural(), definition.Namespaced())
		}
	}
	for _, object := range s.given.Objects {
		if err := s.install(life, c, object); err != nil {
			return nil, err
		}
	}
	// The plugins poll for their caches every 100 ms, unless those are full from the start.
	c.informers.StartWithContext(life)
	if err := c.informers.WaitForCacheSyncWithContext(life).AsError(); err != nil {
		return nil, err
	}
	if c.plugins, err = s.newPlugins(life, c); err != nil {
		return nil, err
	}
	c.informers.StartWithContext(life)
	return c, c.informers.WaitForCacheSyncWithContext(life).AsError()
}

func (c *cluster) learn(kind schema.GroupVersionKind, plural string, namespaced bool) schema.GroupVersionResource {
	scope := meta.RESTScopeRoot
	if namespaced {
		scope = meta.RESTScopeNamespace
	}
	resource := kind.GroupVersion().WithResource(plural)
	c.mapper.AddSpecific(kind, resource, kind.GroupVersion().WithResource(strings.ToLower(kind.Kind)), scope)
	all := c.objects[resource]
	all.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	c.objects[resource] = all
	return resource
}

// install adds an object as the server would store it. One that the server would refuse has a verdict of its own.
func (s *server) install(ctx context.Context, c *cluster, content map[string]any) error {
	kind := kindOf(content)
	for _, definition := range s.given.Definitions {
		if definition.GroupKind() == kind.GroupKind() {
			return s.installCustom(ctx, c, definition, content)
		}
	}
	resource, err := s.registries.find(kind)
	// Creating a claim would ask for its namespace, and so for the cluster that is being loaded.
	if resource == nil || kind.Group == resourcev1.GroupName {
		return err
	}
	name := c.learn(kind, resource.name, resource.namespaced)
	if informer, err := c.informers.ForResource(name); err == nil {
		informer.Informer() // Asking for it has it started.
	}
	w := &write{Request: admission.Request{Namespace: s.given.Namespace}, resource: resource}
	object, _, err := w.decode(content)
	if err == nil {
		object, err = w.create(ctx, object, false)
	}
	if err == nil {
		object, err = w.versioned(object)
	}
	if err == nil {
		c.objects.add(name, metadataOf(object))
	}
	return nil
}

func (s *server) installCustom(
	ctx context.Context, c *cluster, definition *admission.Definition, content map[string]any,
) error {
	verdict, err := definition.Admit(ctx, admission.Request{Object: content, Namespace: s.given.Namespace})
	if err == nil && verdict.Accepted() {
		object := &unstructured.Unstructured{Object: verdict.Stored}
		resource := object.GroupVersionKind().GroupVersion().WithResource(definition.Plural())
		c.objects.add(resource, object)
	}
	return ctx.Err()
}

// assume puts a stand-in straight into a cache, unless that has an object of its name.
func assume(store cache.Store, object metav1.Object) error {
	if _, exists, err := store.Get(object); exists || err != nil || object.GetName() == "" {
		return err
	}
	return store.Add(object)
}

func (c *cluster) assumeNamespace(name string) error {
	labels := map[string]string{corev1.LabelMetadataName: name}
	return assume(c.namespaces, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}})
}

// assumeWhatIsNamed provides an object's namespace, and for a Pod an account and classes that suit it.
func (c *cluster) assumeWhatIsNamed(object runtime.Object) error {
	err := c.assumeNamespace(metadataOf(object).GetNamespace())
	pod, isPod := object.(*core.Pod)
	if !isPod {
		return err
	}
	account := &corev1.ServiceAccount{}
	account.Namespace, account.Name = pod.Namespace, cmp.Or(pod.Spec.ServiceAccountName, "default")

	preemption := corev1.PreemptionPolicy(ptr.Deref(pod.Spec.PreemptionPolicy, core.PreemptLowerPriority))
	priority := &schedulingv1.PriorityClass{Value: ptr.Deref(pod.Spec.Priority, 0), PreemptionPolicy: &preemption}
	priority.Name = pod.Spec.PriorityClassName

	class := &nodev1.RuntimeClass{Handler: "stand-in"}
	class.Name = ptr.Deref(pod.Spec.RuntimeClassName, "")
	if pod.Spec.Overhead != nil {
		class.Overhead = &nodev1.Overhead{PodFixed: corev1.ResourceList{}}
		for name, quantity := range pod.Spec.Overhead {
			class.Overhead.PodFixed[corev1.ResourceName(name)] = quantity
		}
	}
	return errors.Join(err, assume(c.accounts, account), assume(c.priorities, priority), assume(c.runtimes, class))
}

// namespaceClient serves the registry of resource claims, which calls only Get, to see whether a namespace allows
// administrative access to devices. One that is not among the given objects is assumed to.
type namespaceClient struct {
	corev1client.NamespaceInterface
	server *server
}

func (n namespaceClient) Get(ctx context.Context, name string, options metav1.GetOptions) (*corev1.Namespace, error) {
	c, err := n.server.cluster()
	if err != nil {
		return nil, err
	}
	if given, err := c.client.CoreV1().Namespaces().Get(ctx, name, options); err == nil {
		return given, nil
	}
	labels := map[string]string{resourcev1.DRAAdminNamespaceLabelKey: "true"}
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}}, nil
}
