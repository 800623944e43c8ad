package install

import (
	"fmt"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

const (
	healthPort  = 6789
	metricsPort = 8080
	shardLabel  = "reeve.dev/shard"
	// gracePeriod outlasts run's --graceful-shutdown-timeout, after which the Leases are given up.
	gracePeriod = 40
)

// deployment returns a shard's. The first has the name and selector of an
// operator without shards, and so replaces it: the two hold different Leases, and must not both stay.
func (b *builder) deployment(index int) *appsv1.Deployment {
	meta := b.meta(b.Name)
	if meta.Labels[shardLabel] = strconv.Itoa(index); index > 0 {
		meta.Name += "-" + strconv.Itoa(index)
	}
	pod := corev1.PodSpec{
		ServiceAccountName:            b.Name,
		TerminationGracePeriodSeconds: new(int64(gracePeriod)),
		// The user is the image's, unless a platform such as OpenShift chooses another.
		SecurityContext: &corev1.PodSecurityContext{RunAsNonRoot: new(true), SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault}},
		Containers:      []corev1.Container{b.container(index)},
		Volumes:         []corev1.Volume{{Name: "tmp", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}},
	}
	if b.Immutable == Webhook {
		b.serveWebhook(&pod)
	}
	return &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{
		Replicas: new(int32(1)),
		Strategy: appsv1.DeploymentStrategy{Type: appsv1.RollingUpdateDeploymentStrategyType},
		Selector: &metav1.LabelSelector{MatchLabels: meta.Labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: meta.Labels}, Spec: pod},
	}}
}

// container leaves the command to the image, whose entrypoint is `run`.
func (b *builder) container(index int) corev1.Container {
	election := "--leader-elect"
	if b.Shards > 0 {
		election = fmt.Sprintf("--shard=%d/%d", index, b.Shards)
	}
	container := corev1.Container{
		Name: "manager", Image: b.Image,
		Args: []string{
			election, "--leader-election-id=" + b.Name, "--leader-election-namespace=" + b.Namespace,
			fmt.Sprintf("--health-probe-bind-address=:%d", healthPort), fmt.Sprintf("--metrics-bind-address=:%d", metricsPort),
		},
		Ports:          []corev1.ContainerPort{{Name: "health", ContainerPort: healthPort}, {Name: "metrics", ContainerPort: metricsPort}},
		LivenessProbe:  probe("/healthz", 20),
		ReadinessProbe: probe("/readyz", 10),
		Resources: corev1.ResourceRequirements{
			Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("10m"), corev1.ResourceMemory: resource.MustParse("64Mi")},
			Limits:   corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1"), corev1.ResourceMemory: resource.MustParse("512Mi")},
		},
		SecurityContext: &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		},
		VolumeMounts: []corev1.VolumeMount{{Name: "tmp", MountPath: "/tmp"}},
	}
	if b.SingleNamespace {
		container.Env = []corev1.EnvVar{{Name: "WATCH_NAMESPACE", Value: b.Namespace}}
	}
	return container
}

func probe(path string, period int32) *corev1.Probe {
	return &corev1.Probe{
		ProbeHandler:  corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: path, Port: intstr.FromInt32(healthPort)}},
		PeriodSeconds: period, TimeoutSeconds: 5,
	}
}
