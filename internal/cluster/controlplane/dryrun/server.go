// Package dryrun answers a request for one of Kubernetes' own kinds as kube-apiserver answers a dry run, but with no
// etcd, no HTTP and no start.
//
// The registries, with their strategies and defaults, and the admission plugins are the server's. This package stands
// in for the request handler around them and for the storage below them. Each part is built when it is first needed.
package dryrun

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/klog/v2"

	"github.com/reeve/reeve/internal/crd/admission"
)

type server struct {
	given      admission.Cluster
	registries registries
	cluster    func() (*cluster, error)
	stop       context.CancelFunc
}

// The plugins log through a global, and have nothing to say that a verdict does not.
var silenceLogs = sync.OnceFunc(func() { klog.SetLogger(logr.Discard()) })

// New returns a server for a cluster that holds what is given. It costs nothing until it is asked.
func New(given admission.Cluster) admission.Server {
	silenceLogs()
	life, stop := context.WithCancel(context.Background())
	s := &server{given: given, stop: stop}
	s.cluster = sync.OnceValues(func() (*cluster, error) { return s.load(life) })
	s.registries = newRegistries(namespaceClient{server: s})
	return s
}

func (s *server) Close() { s.stop() }

func (s *server) Admit(ctx context.Context, request admission.Request) (admission.Verdict, error) {
	kind := kindOf(request.Object)
	resource, err := s.registries.find(kind)
	switch {
	case err != nil:
		return admission.Verdict{}, err
	case resource == nil:
		return s.notServed(kind), nil
	case request.Status && request.Old == nil:
		return admission.Rejection("status", admission.ReasonNotFound, "a write to the status needs an old object"), nil
	case request.Status && resource.status == nil:
		return admission.Rejection("status", admission.ReasonNotFound, resource.name+" have no status subresource"), nil
	}
	cluster, err := s.cluster()
	if err != nil {
		return admission.Verdict{}, err
	}
	return (&write{Request: request, resource: resource, cluster: cluster}).run(ctx)
}

func (s *server) Policies(namespace string) (admission.Policies, error) {
	if !s.bindsPolicies() {
		return nil, nil
	}
	cluster, err := s.cluster()
	if err != nil {
		return nil, err
	}
	return cluster.plugins, cluster.assumeNamespace(namespace)
}

func (s *server) bindsPolicies() bool {
	for _, object := range s.given.Objects {
		kind, _ := object["kind"].(string)
		if strings.HasSuffix(kind, "AdmissionPolicyBinding") {
			return true
		}
	}
	return false
}

func (s *server) notServed(kind schema.GroupVersionKind) admission.Verdict {
	message := fmt.Sprintf("%s is not served for kind %s", kind.GroupVersion(), kind.Kind)
	served := s.registries.servedAs(kind.Kind)
	if served != "" {
		message += "; use " + served
	}
	return admission.Rejection("apiVersion", admission.ReasonNotFound, message)
}

func kindOf(object map[string]any) schema.GroupVersionKind {
	return (&unstructured.Unstructured{Object: object}).GroupVersionKind()
}
