package check

import (
	"slices"
	"strings"
)

// removed is a row of Kubernetes' deprecated API migration guide. No kinds means all of the version's.
type removed struct{ versions, kinds, release, successor string }

var removals = []removed{
	{"extensions/v1beta1 apps/v1beta1 apps/v1beta2", "Deployment DaemonSet ReplicaSet StatefulSet", "1.16", "apps/v1"},
	{"extensions/v1beta1", "NetworkPolicy", "1.16", "networking.k8s.io/v1"},
	{"extensions/v1beta1", "PodSecurityPolicy", "1.16", ""},
	{"extensions/v1beta1 networking.k8s.io/v1beta1", "Ingress IngressClass", "1.22", "networking.k8s.io/v1"},
	{"admissionregistration.k8s.io/v1beta1", "MutatingWebhookConfiguration ValidatingWebhookConfiguration", "1.22",
		"admissionregistration.k8s.io/v1"},
	{"apiextensions.k8s.io/v1beta1", "", "1.22", "apiextensions.k8s.io/v1"},
	{"apiregistration.k8s.io/v1beta1", "", "1.22", "apiregistration.k8s.io/v1"},
	{"certificates.k8s.io/v1beta1", "CertificateSigningRequest", "1.22", "certificates.k8s.io/v1"},
	{"coordination.k8s.io/v1beta1", "Lease", "1.22", "coordination.k8s.io/v1"},
	{"rbac.authorization.k8s.io/v1beta1", "", "1.22", "rbac.authorization.k8s.io/v1"},
	{"scheduling.k8s.io/v1beta1", "PriorityClass", "1.22", "scheduling.k8s.io/v1"},
	{"storage.k8s.io/v1beta1", "CSIDriver CSINode StorageClass VolumeAttachment", "1.22", "storage.k8s.io/v1"},
	{"batch/v1beta1", "", "1.25", "batch/v1"},
	{"discovery.k8s.io/v1beta1", "", "1.25", "discovery.k8s.io/v1"},
	{"events.k8s.io/v1beta1", "", "1.25", "events.k8s.io/v1"},
	{"autoscaling/v2beta1", "", "1.25", "autoscaling/v2"},
	{"policy/v1beta1", "PodDisruptionBudget", "1.25", "policy/v1"},
	{"policy/v1beta1", "PodSecurityPolicy", "1.25", ""},
	{"node.k8s.io/v1beta1", "", "1.25", "node.k8s.io/v1"},
	{"autoscaling/v2beta2", "", "1.26", "autoscaling/v2"},
	{"flowcontrol.apiserver.k8s.io/v1beta1", "", "1.26", "flowcontrol.apiserver.k8s.io/v1"},
	{"storage.k8s.io/v1beta1", "CSIStorageCapacity", "1.27", "storage.k8s.io/v1"},
	{"flowcontrol.apiserver.k8s.io/v1beta2", "", "1.29", "flowcontrol.apiserver.k8s.io/v1"},
	{"flowcontrol.apiserver.k8s.io/v1beta3", "", "1.32", "flowcontrol.apiserver.k8s.io/v1"},
}

func removal(version, kind string) (removed, bool) {
	for _, r := range removals {
		if slices.Contains(strings.Fields(r.versions), version) &&
			(r.kinds == "" || slices.Contains(strings.Fields(r.kinds), kind)) {
			return r, true
		}
	}
	return removed{}, false
}

func (r removed) mend() string {
	if r.successor == "" {
		return "use Pod Security admission"
	}
	return "use " + r.successor
}
