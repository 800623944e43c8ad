package openshift

import (
	"context"
	"maps"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

func resource(group, plural string) schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: group, Version: "v1", Resource: plural}
}

var (
	namespaces        = resource("", "namespaces")
	routes            = resource("route.openshift.io", "routes")
	projects          = resource("project.openshift.io", "projects")
	projectRequests   = resource("project.openshift.io", "projectrequests")
	ingresses         = resource("config.openshift.io", "ingresses")
	deploymentConfigs = resource("apps.openshift.io", "deploymentconfigs")
)

// clients are the cluster's own.
type clients struct {
	typed   kubernetes.Interface
	dynamic dynamic.Interface
}

func newClients(config *rest.Config) (clients, error) {
	typed, err := kubernetes.NewForConfig(config)
	if err != nil {
		return clients{}, err
	}
	untyped, err := dynamic.NewForConfig(config)
	return clients{typed, untyped}, err
}

type plugin struct {
	*admission.Handler
	clients
}

// NewAdmission returns the plugin that does what a role may rely on as soon as its request is answered.
func NewAdmission(loopback *rest.Config) (admission.MutationInterface, error) {
	own, err := newClients(loopback)
	return plugin{admission.NewHandler(admission.Create, admission.Update, admission.Delete), own}, err
}

func (p plugin) Admit(ctx context.Context, request admission.Attributes, _ admission.ObjectInterfaces) error {
	object, _ := request.GetObject().(*unstructured.Unstructured)
	old, _ := request.GetOldObject().(*unstructured.Unstructured)
	kind, operation := request.GetResource(), request.GetOperation()
	switch {
	case request.GetSubresource() != "":
	case kind == namespaces && operation != admission.Delete:
		namespace, err := meta.Accessor(request.GetObject())
		if err == nil {
			allocateRanges(namespace)
		}
		return err
	case kind == routes && object != nil:
		return p.admitRoute(ctx, request, object, old)
	case request.IsDryRun():
	case (kind == projects || kind == projectRequests) && operation == admission.Create:
		return p.createProject(ctx, object)
	case kind == projects && operation == admission.Delete && old != nil:
		return p.deleteProject(ctx, old)
	}
	return nil
}

func text(object *unstructured.Unstructured, path ...string) string {
	if object == nil {
		return ""
	}
	found, _, _ := unstructured.NestedString(object.Object, path...)
	return found
}

// withDefaults adds to labels or annotations those that they lack.
func withDefaults(set, defaults map[string]string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, defaults)
	maps.Copy(all, set)
	return all
}
