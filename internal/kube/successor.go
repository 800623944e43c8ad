package kube

import (
	"context"
	"fmt"
	"path"
	"slices"
)

// removal is an entry of Kubernetes' deprecated API migration guide.
type removal struct {
	from, to string
	kinds    []string
	// differs says what changed. Without it the successor is used in the old one's place.
	differs string
}

var (
	rbacKinds     = []string{"Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding"}
	workloadKinds = []string{"Deployment", "DaemonSet", "ReplicaSet", "StatefulSet"}
)

var removals = []removal{
	{"batch/v1beta1", "batch/v1", []string{"CronJob"}, ""},
	{"batch/v2alpha1", "batch/v1", []string{"CronJob"}, ""},
	{"rbac.authorization.k8s.io/v1beta1", "rbac.authorization.k8s.io/v1", rbacKinds, ""},
	{"apps/v1beta2", "apps/v1", workloadKinds, ""},
	{"autoscaling/v2beta2", "autoscaling/v2", []string{"HorizontalPodAutoscaler"}, ""},
	{"apiregistration.k8s.io/v1beta1", "apiregistration.k8s.io/v1", []string{"APIService"}, ""},
	{"coordination.k8s.io/v1beta1", "coordination.k8s.io/v1", []string{"Lease"}, ""},
	{"extensions/v1beta1", "networking.k8s.io/v1", []string{"NetworkPolicy"}, ""},
	{"networking.k8s.io/v1beta1", "networking.k8s.io/v1", []string{"IngressClass"}, ""},
	{"node.k8s.io/v1beta1", "node.k8s.io/v1", []string{"RuntimeClass"}, ""},
	{"scheduling.k8s.io/v1beta1", "scheduling.k8s.io/v1", []string{"PriorityClass"}, ""},
	{
		"storage.k8s.io/v1beta1", "storage.k8s.io/v1",
		[]string{"StorageClass", "CSIDriver", "CSINode", "CSIStorageCapacity", "VolumeAttachment"},
		"",
	},

	{"extensions/v1beta1", "apps/v1", workloadKinds, "spec.selector is required and the rollout defaults differ"},
	{"apps/v1beta1", "apps/v1", workloadKinds, "spec.selector is required and the rollout defaults differ"},
	{
		"extensions/v1beta1", "networking.k8s.io/v1",
		[]string{"Ingress"},
		"backends are written differently and pathType is required",
	},
	{
		"networking.k8s.io/v1beta1", "networking.k8s.io/v1",
		[]string{"Ingress"},
		"backends are written differently and pathType is required",
	},
	{
		"policy/v1beta1", "policy/v1",
		[]string{"PodDisruptionBudget"},
		"an empty selector selects every Pod instead of none",
	},
	{
		"autoscaling/v2beta1", "autoscaling/v2",
		[]string{"HorizontalPodAutoscaler"},
		"metric targets are written differently",
	},
	{
		"apiextensions.k8s.io/v1beta1", "apiextensions.k8s.io/v1",
		[]string{"CustomResourceDefinition"},
		"a structural schema is required; `reeve crd upgrade` converts it",
	},
	{
		"admissionregistration.k8s.io/v1beta1", "admissionregistration.k8s.io/v1",
		[]string{"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"},
		"sideEffects and admissionReviewVersions are required and the defaults differ",
	},
	{
		"certificates.k8s.io/v1beta1", "certificates.k8s.io/v1",
		[]string{"CertificateSigningRequest"},
		"spec.signerName and spec.usages are required",
	},
	{
		"discovery.k8s.io/v1beta1", "discovery.k8s.io/v1",
		[]string{"EndpointSlice"},
		"nodeName and zone replace topology",
	},
	{"events.k8s.io/v1beta1", "events.k8s.io/v1", []string{"Event"}, "eventTime and the reporting fields are required"},
}

// successor returns the kind that stands in for a removed one, or else missing, with advice if there is any.
func (c *Cluster) successor(ctx context.Context, name kindName, missing error) (*Resource, error) {
	if name.kind == "PodSecurityPolicy" {
		return nil, &NoKindError{name.apiVersion, name.kind, "; Pod Security admission replaced it"}
	}
	for _, removed := range removals {
		named := removed.from == name.apiVersion || path.Base(removed.from) == name.apiVersion
		if !named || !slices.Contains(removed.kinds, name.kind) {
			continue
		}
		if removed.differs != "" {
			hint := fmt.Sprintf("; use %s, where %s", removed.to, removed.differs)
			return nil, &NoKindError{name.apiVersion, name.kind, hint}
		}
		resource, err := c.discover(ctx, removed.to, name.kind)
		if err == nil {
			c.SayOnce(fmt.Sprintf("the cluster no longer serves %s %s; using %s, which means the same",
				removed.from, name.kind, removed.to))
		}
		return resource, err
	}
	return nil, missing
}
