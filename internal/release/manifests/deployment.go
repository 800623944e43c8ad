package manifests

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/reeve/reeve/internal/project/launch"
)

const (
	healthPort  = 6789
	metricsPort = 8443
	memoryLimit = "512Mi"
	shardLabel  = "reeve.dev/shard"
	// gracePeriod outlasts run's --graceful-shutdown-timeout, the time that commands then get to end, and that of
	// `always` tasks. Only then are the Leases given up.
	gracePeriod = 70
)

// deployment returns a shard's. The first has the name and selector of an
// operator without shards, and so replaces it: the two hold different Leases, and must not both stay.
func (b *builder) deployment(index int) *appsv1.Deployment {
	meta := b.meta(b.Name)
	meta.Labels[shardLabel] = strconv.Itoa(index)
	if index > 0 {
		meta.Name += "-" + strconv.Itoa(index)
	}
	pod := corev1.PodSpec{
		ServiceAccountName:            b.Name,
		TerminationGracePeriodSeconds: new(int64(gracePeriod)),
		// The user is the image's, unless a platform such as OpenShift chooses another.
		SecurityContext: &corev1.PodSecurityContext{
			RunAsNonRoot:   new(true),
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
		Containers: []corev1.Container{b.container(index)},
		Volumes: []corev1.Volume{
			{Name: "tmp", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}},
		},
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
	amounts := func(cpu, memory string) corev1.ResourceList {
		return corev1.ResourceList{"cpu": resource.MustParse(cpu), "memory": resource.MustParse(memory)}
	}
	return corev1.Container{
		Name: "manager", Image: b.Image, Env: b.env(),
		Args: append([]string{
			election, "--leader-election-id=" + b.Name, "--leader-election-namespace=" + b.Namespace,
			fmt.Sprintf("--health-probe-bind-address=:%d", healthPort),
			fmt.Sprintf("--metrics-bind-address=:%d", metricsPort), "--metrics-secure", "--metrics-require-rbac",
		}, b.projectArgs()...),
		Ports: []corev1.ContainerPort{
			{Name: "health", ContainerPort: healthPort}, {Name: "metrics", ContainerPort: metricsPort},
		},
		LivenessProbe:  probe("/healthz", 20),
		ReadinessProbe: probe("/readyz", 10),
		Resources:      corev1.ResourceRequirements{Requests: amounts("10m", "64Mi"), Limits: amounts("1", memoryLimit)},
		SecurityContext: &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true),
			Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		},
		VolumeMounts: []corev1.VolumeMount{{Name: "tmp", MountPath: "/tmp"}},
	}
}

// FromField returns a variable that the downward API fills from a field of the Pod.
func FromField(name, field string) corev1.EnvVar {
	selector := &corev1.ObjectFieldSelector{FieldPath: field}
	return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{FieldRef: selector}}
}

// env has the variables of the project's own Deployment, which may name the images that its roles deploy.
func (b *builder) env() []corev1.EnvVar {
	env := []corev1.EnvVar{FromField("POD_NAME", "metadata.name")}
	if b.SingleNamespace {
		env = append(env, corev1.EnvVar{Name: "WATCH_NAMESPACE", Value: b.Namespace})
	}
	for _, variable := range b.launch.Deployment.Env {
		if variable.Name != "POD_NAME" && variable.Name != "WATCH_NAMESPACE" {
			env = append(env, variable)
		}
	}
	return env
}

// noteDifferences says what a user who replaces the project's own Deployment must see to.
func (b *builder) noteDifferences() {
	own := b.launch.Deployment
	left := slices.DeleteFunc(slices.Clone(own.Unfilled), func(name string) bool { return name == "WATCH_NAMESPACE" })
	if len(left) > 0 {
		b.notef("%s: leaving out what has a placeholder: %s. Export each ${VARIABLE}, or set these with --values",
			own.File, strings.Join(left, ", "))
	}
	left = notCarried(own.Rest)
	if len(left) > 0 {
		b.notef("%s: leaving out its %s. Set what the operator needs with --values", own.File, strings.Join(left, ", its "))
	}
	if b.ForOLM {
		return
	}
	isLimited := func(variable corev1.EnvVar) bool {
		from := variable.ValueFrom
		isOwn := from != nil && from.FieldRef != nil && from.FieldRef.FieldPath == "metadata.namespace"
		return variable.Name == "WATCH_NAMESPACE" && (isOwn || variable.Value != "")
	}
	if !b.SingleNamespace && slices.ContainsFunc(own.Env, isLimited) {
		b.notef("%s sets WATCH_NAMESPACE, but this operator watches all namespaces: see --single-namespace", own.File)
	}
	lease, _ := launch.CutFlag(own.Args, "--leader-election-id")
	if lease != "" && lease != b.Name {
		b.notef("%s has the Lease %s and this operator has %s, so both would be at work: "+
			"delete that Deployment first, or pass --name %[2]s and its --namespace", own.File, lease, b.Name)
	}
}

// notCarried names what the project's container has for its roles, and the one made here lacks.
func notCarried(own corev1.Container) (left []string) {
	for _, mount := range own.VolumeMounts {
		if mount.MountPath != "/tmp" {
			left = append(left, "mount at "+mount.MountPath)
		}
	}
	if len(own.EnvFrom) > 0 {
		left = append(left, "envFrom")
	}
	if limit := own.Resources.Limits.Memory(); limit.Cmp(resource.MustParse(memoryLimit)) > 0 {
		left = append(left, "memory limit of "+limit.String())
	}
	return left
}

// ownFlags are those that the options decide, and one that names a file which the Pod does not mount.
var ownFlags = []string{
	"--leader-elect", "--enable-leader-election", "--leader-election-id", "--leader-election-namespace", "--shard",
	"--health-probe-bind-address", "--metrics-bind-address", "--metrics-addr", "--metrics-secure",
	"--metrics-require-rbac", "--webhook-port", "--webhook-cert-dir", "--watches-file", "--config",
}

// projectArgs returns the flags that the project's Deployment, or else its Dockerfile's CMD, adds to the entrypoint.
func (b *builder) projectArgs() []string {
	args := slices.Clone(b.launch.Deployment.Args)
	if len(args) == 0 {
		args = b.launch.Dockerfile.Cmd
	}
	for _, flag := range ownFlags {
		_, args = launch.CutFlag(args, flag)
	}
	watches, err := filepath.Rel(b.operator.Root, b.operator.WatchesFile)
	if err == nil && filepath.IsLocal(watches) && watches != "watches.yaml" && watches != "watches.yml" {
		args = append(args, "--watches-file=./"+filepath.ToSlash(watches))
	}
	return args
}

func probe(path string, period int32) *corev1.Probe {
	get := &corev1.HTTPGetAction{Path: path, Port: intstr.FromInt32(healthPort)}
	return &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: get}, PeriodSeconds: period, TimeoutSeconds: 5}
}
