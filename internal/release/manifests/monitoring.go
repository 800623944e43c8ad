package manifests

import (
	_ "embed"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/yaml"
)

//go:embed alerts.yaml
var alerts string

// addMonitoring adds what has the Prometheus operator scrape the metrics and alert on them.
func (b *builder) addMonitoring() {
	name := b.Name + "-metrics"
	b.add(&corev1.Service{ObjectMeta: b.meta(name), Spec: corev1.ServiceSpec{
		Selector: b.labels(),
		Ports:    []corev1.ServicePort{{Name: "metrics", Port: metricsPort, TargetPort: intstr.FromString("metrics")}},
	}})
	b.addScraper(name)

	selector := map[string]any{}
	for key, text := range b.labels() {
		selector[key] = text
	}
	b.addMonitoringObject("ServiceMonitor", name, map[string]any{
		"selector": map[string]any{"matchLabels": selector},
		"endpoints": []any{map[string]any{
			"port": "metrics", "scheme": "https",
			// The operator makes its own certificate at each start.
			"tlsConfig":     map[string]any{"insecureSkipVerify": true},
			"authorization": map[string]any{"credentials": map[string]any{"name": name, "key": "token"}},
		}},
	})

	var groups []any
	filled := strings.NewReplacer("NAME", b.Name, "JOB", fmt.Sprintf("job=%q,namespace=%q", name, b.Namespace))
	if err := yaml.Unmarshal([]byte(filled.Replace(alerts)), &groups); err != nil {
		b.faults = append(b.faults, err)
	}
	b.addMonitoringObject("PrometheusRule", b.Name, map[string]any{"groups": groups})
}

// addScraper adds an account that can read the metrics and nothing else. Prometheus's
// own token is worth more, and must not go to a server whose certificate is not checked.
func (b *builder) addScraper(name string) {
	b.add(&corev1.ServiceAccount{ObjectMeta: b.meta(name)})
	token := &corev1.Secret{ObjectMeta: b.meta(name), Type: corev1.SecretTypeServiceAccountToken}
	token.Annotations = map[string]string{corev1.ServiceAccountNameKey: name}
	b.add(token)
	binding := b.clusterMeta()
	binding.Name += "-metrics"
	b.add(&rbacv1.ClusterRoleBinding{
		ObjectMeta: binding,
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: b.Name + "-metrics-reader"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Name: name, Namespace: b.Namespace}},
	})
}

func (b *builder) addMonitoringObject(kind, name string, spec map[string]any) {
	object := unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "monitoring.coreos.com/v1", "kind": kind, "spec": spec,
	}}
	object.SetName(name)
	object.SetNamespace(b.Namespace)
	object.SetLabels(b.labels())
	b.Objects = append(b.Objects, object.Object)
}
