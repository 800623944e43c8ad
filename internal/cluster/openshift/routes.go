package openshift

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/admission"
)

// domain returns that of the cluster's Ingress, which a user may have changed.
func (c clients) domain(ctx context.Context) (string, error) {
	ingress, err := c.dynamic.Resource(ingresses).Get(ctx, "cluster", metav1.GetOptions{})
	return text(ingress, "spec", "domain"), err
}

// admitRoute gives a Route its host. old is nil for a new one.
func (c clients) admitRoute(
	ctx context.Context, request admission.Attributes, route, old *unstructured.Unstructured,
) error {
	spec, ok := route.Object["spec"].(fields)
	if !ok {
		return nil // The schema refuses it.
	}
	if tls, ok := spec["tls"].(fields); ok {
		tls["termination"] = cmp.Or(strings.ToLower(text(route, "spec", "tls", "termination")), "edge")
	}
	if text(route, "spec", "host") == "" && text(old, "spec", "host") != "" {
		spec["host"] = text(old, "spec", "host")
	}
	if err := c.authorizeCustomHost(ctx, request, route, old); err != nil {
		return err
	}
	if old != nil {
		return nil
	}
	domain, err := c.domain(ctx)
	GenerateHost(route, request.GetNamespace(), domain)
	return err
}

// HostGenerated is the annotation of a Route that was given its host.
const HostGenerated = "openshift.io/host.generated"

// GenerateHost gives a new Route its host in the cluster's domain, unless it names one.
func GenerateHost(route *unstructured.Unstructured, namespace, domain string) {
	spec, ok := route.Object["spec"].(fields)
	named := text(route, "spec", "host") != "" || text(route, "spec", "subdomain") != ""
	if !ok || named || spec["wildcardPolicy"] == "Subdomain" {
		return
	}
	spec["host"] = strings.ReplaceAll(route.GetName(), ".", "-") + "-" + namespace + "." + domain
	route.SetAnnotations(withDefaults(route.GetAnnotations(), map[string]string{HostGenerated: "true"}))
}

// authorizeCustomHost demands `create` on routes/custom-host for a host or certificates, and `update` to move a Route.
func (c clients) authorizeCustomHost(
	ctx context.Context, request admission.Attributes, route, old *unstructured.Unstructured,
) error {
	changed := func(path ...string) bool { return text(route, path...) != text(old, path...) }
	parts := []string{"certificate", "key", "caCertificate", "destinationCACertificate"}
	hasCertificates := slices.ContainsFunc(parts, func(part string) bool { return text(route, "spec", "tls", part) != "" })
	var name string
	verbs := []string{"create", "update"}
	switch {
	case old == nil && changed("spec", "host"):
		name, verbs = "host", verbs[:1]
	case old != nil && (changed("spec", "host") || changed("spec", "subdomain")):
		name, verbs = "host", verbs[1:]
	case !hasCertificates || !slices.ContainsFunc(parts, func(part string) bool { return changed("spec", "tls", part) }):
		return nil
	case old == nil:
		name, verbs = "tls", verbs[:1]
	default:
		name = "tls"
	}
	for _, verb := range verbs {
		review, err := c.typed.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{
			Spec: authorizationv1.SubjectAccessReviewSpec{
				User: request.GetUserInfo().GetName(), Groups: request.GetUserInfo().GetGroups(),
				ResourceAttributes: &authorizationv1.ResourceAttributes{
					Namespace: request.GetNamespace(), Verb: verb,
					Group: routes.Group, Resource: routes.Resource, Subresource: "custom-host",
				},
			},
		}, metav1.CreateOptions{})
		if err != nil || review.Status.Allowed {
			return err
		}
	}
	return apierrors.NewInvalid(request.GetKind().GroupKind(), route.GetName(), field.ErrorList{field.Forbidden(
		field.NewPath("spec", name),
		"you do not have permission to set the "+name+" field of the route: it takes "+verbs[0]+" on routes/custom-host",
	)})
}

// serveRoute reports that the default router has admitted a Route.
func (c clients) serveRoute(ctx context.Context, route *unstructured.Unstructured) error {
	domain, err := c.domain(ctx)
	if err != nil {
		return err
	}
	status := fields{"ingress": []any{fields{
		"host":       cmp.Or(text(route, "spec", "host"), text(route, "spec", "subdomain")+"."+domain),
		"routerName": "default", "routerCanonicalHostname": "router-default." + domain,
		"wildcardPolicy": text(route, "spec", "wildcardPolicy"),
		"conditions": []any{fields{
			"type": "Admitted", "status": "True",
			"lastTransitionTime": route.GetCreationTimestamp().UTC().Format(time.RFC3339),
		}},
	}}}
	return c.setStatus(ctx, routes, route, status)
}

func (c clients) setStatus(
	ctx context.Context, kind schema.GroupVersionResource, object *unstructured.Unstructured, status fields,
) error {
	if equality.Semantic.DeepEqual(object.Object["status"], status) {
		return nil
	}
	object = object.DeepCopy()
	object.Object["status"] = status
	_, err := c.dynamic.Resource(kind).Namespace(object.GetNamespace()).UpdateStatus(ctx, object, metav1.UpdateOptions{})
	return err
}
