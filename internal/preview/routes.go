package preview

import (
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/endpoints/request"

	"github.com/reeve/reeve/internal/cluster/openshift"
)

// domainOf returns that of the cluster's Ingress for a Route, and "" for another object or another kind of cluster.
func (s *standIn) domainOf(object *unstructured.Unstructured) (domain string) {
	if object.GroupVersionKind().GroupKind() != (schema.GroupKind{Group: "route.openshift.io", Kind: "Route"}) {
		return ""
	}
	ingress := &request.RequestInfo{APIGroup: "config.openshift.io", Resource: "ingresses", Name: "cluster"}
	for _, found := range s.matching(ingress) {
		domain, _, _ = unstructured.NestedString(found.Object, "spec", "domain")
	}
	return domain
}

// giveHost does for a Route what OpenShift does before it answers, as roles read the host from that answer.
func (s *standIn) giveHost(object *unstructured.Unstructured, namespace string) {
	domain := s.domainOf(object)
	if domain != "" {
		openshift.GenerateHost(object, namespace, domain)
	}
}

// takeHost undoes that, so that the output can be applied to a cluster with another domain.
func (s *standIn) takeHost(object *unstructured.Unstructured) {
	domain, annotations := s.domainOf(object), object.GetAnnotations()
	host, _, _ := unstructured.NestedString(object.Object, "spec", "host")
	if domain == "" || annotations[openshift.HostGenerated] == "" || !strings.HasSuffix(host, "."+domain) {
		return
	}
	unstructured.RemoveNestedField(object.Object, "spec", "host")
	delete(annotations, openshift.HostGenerated)
	if len(annotations) == 0 {
		annotations = nil
	}
	object.SetAnnotations(annotations)
}
