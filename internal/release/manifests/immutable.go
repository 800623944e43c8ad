package manifests

import (
	"errors"
	"fmt"
	"slices"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/reeve/reeve/internal/crd/immutable"
	"github.com/reeve/reeve/internal/crd/upgrade"
	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/operator"
	"github.com/reeve/reeve/internal/project"
	"github.com/reeve/reeve/internal/watches"
)

const (
	webhookPort = 9443
	certMount   = "/etc/reeve/webhook"
)

// withImmutableFields returns the watches that have immutable fields. Having none is a fault.
func (b *builder) withImmutableFields() []*watches.Watch {
	chosen := slices.DeleteFunc(slices.Clone(b.operator.Program.File.Watches), func(w *watches.Watch) bool {
		return len(w.Immutable) == 0
	})
	if len(chosen) == 0 {
		b.faults = append(b.faults, fmt.Errorf("--immutable: no watch in %s has `immutable:` fields", b.operator.WatchesFile))
	}
	return chosen
}

func (b *builder) crdOf(kind schema.GroupKind) (crd manifest.Object, found bool) {
	i := slices.IndexFunc(b.operator.CRDs, func(crd manifest.Object) bool { return project.Defines(crd) == kind })
	if i < 0 {
		return crd, false
	}
	return b.operator.CRDs[i], true
}

// addPolicies adds one policy for each CRD, whichever of its versions are watched.
func (b *builder) addPolicies() {
	var firsts []*watches.Watch
	fields := map[schema.GroupKind][]string{}
	for _, watch := range b.withImmutableFields() {
		kind := watch.GroupKind()
		if fields[kind] == nil {
			firsts = append(firsts, watch)
		}
		for _, field := range watch.Immutable {
			if !slices.Contains(fields[kind], field.Text) {
				fields[kind] = append(fields[kind], field.Text)
			}
		}
	}
	for _, watch := range firsts {
		if err := b.addPolicy(watch.GroupKind(), fields[watch.GroupKind()]); err != nil {
			b.faults = append(b.faults, fmt.Errorf("%s: %w", watch.Position, err))
		}
	}
}

func (b *builder) addPolicy(kind schema.GroupKind, fields []string) error {
	object, found := b.crdOf(kind)
	if !found {
		return errors.New("a policy needs the kind's CRD: name it with --crd, or use --immutable webhook")
	}
	crd, err := upgrade.Decode(object)
	if err != nil {
		return err
	}
	objects, notes, err := immutable.Policy(crd, fields, immutable.Options{})
	b.Objects, b.Notes = append(b.Objects, objects...), append(b.Notes, notes...)
	return err
}

func (b *builder) webhookName() string { return b.Name + "-webhook" }

func (b *builder) addWebhook() {
	chosen := b.withImmutableFields()
	if len(chosen) == 0 {
		return
	}
	name := b.webhookName()
	pair, err := certificate(b.CertDir, name+"."+b.Namespace+".svc")
	if err != nil {
		b.faults = append(b.faults, fmt.Errorf("--webhook-cert-dir: %w", err))
		return
	}
	if b.CertDir == "" {
		b.notef("the Secret %s holds a new private key: keep this output out of version control, "+
			"and pass --webhook-cert-dir to get the same each time", name)
	}
	b.add(&corev1.Secret{
		ObjectMeta: b.meta(name), Type: corev1.SecretTypeTLS,
		Data: map[string][]byte{corev1.TLSCertKey: pair.cert, corev1.TLSPrivateKeyKey: pair.key},
	})
	b.add(&corev1.Service{ObjectMeta: b.meta(name), Spec: corev1.ServiceSpec{
		Selector: b.labels(),
		Ports:    []corev1.ServicePort{{Name: "webhook", Port: 443, TargetPort: intstr.FromInt32(webhookPort)}},
	}})
	configuration := operator.WebhookConfiguration("", chosen, b.plural, registrationv1.WebhookClientConfig{
		Service:  &registrationv1.ServiceReference{Namespace: b.Namespace, Name: name, Path: new(operator.WebhookPath)},
		CABundle: pair.authority,
	})
	configuration.ObjectMeta = b.clusterMeta()
	if b.SingleNamespace {
		for i := range configuration.Webhooks {
			configuration.Webhooks[i].NamespaceSelector = &metav1.LabelSelector{
				MatchLabels: map[string]string{corev1.LabelMetadataName: b.Namespace},
			}
		}
	}
	b.add(configuration)
}

func (b *builder) plural(kind schema.GroupVersionKind) string {
	if crd, found := b.crdOf(kind.GroupKind()); found {
		return crd.Text("spec", "names", "plural")
	}
	assumed, _ := meta.UnsafeGuessKindToResource(kind)
	return assumed.Resource
}

func (b *builder) serveWebhook(pod *corev1.PodSpec) {
	pod.Volumes = append(pod.Volumes, corev1.Volume{
		Name:         "webhook",
		VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: b.webhookName()}},
	})
	container := &pod.Containers[0]
	container.Args = append(container.Args, fmt.Sprintf("--webhook-port=%d", webhookPort), "--webhook-cert-dir="+certMount)
	container.Ports = append(container.Ports, corev1.ContainerPort{Name: "webhook", ContainerPort: webhookPort})
	container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{
		Name: "webhook", MountPath: certMount, ReadOnly: true,
	})
}
