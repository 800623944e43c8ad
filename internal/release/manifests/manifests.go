// Package manifests makes the objects that install an operator on a cluster.
package manifests

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/distribution/reference"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/operator/shard"
	"github.com/reeve/reeve/internal/project"
	"github.com/reeve/reeve/internal/project/launch"
	"github.com/reeve/reeve/internal/release/rbac"
)

// The ways to refuse an edit of a watch's immutable fields.
const (
	Policy  = "policy"
	Webhook = "webhook"
)

// longestName leaves room for the suffixes of the Service and the shards.
const longestName = validation.DNS1035LabelMaxLength - len("-webhook")

// Options say how an operator is installed. Only Image is required.
type Options struct {
	Image string
	// Name begins the objects' names. It defaults to KIND-operator, by the first watch, and Namespace to NAME-system.
	Name, Namespace string
	// SingleNamespace watches only Namespace.
	SingleNamespace bool
	// Shards, if set, is how many Deployments share the resources.
	Shards int
	// Immutable is [Policy], [Webhook] or empty.
	Immutable string
	// CertDir keeps the webhook's certificate. Without it each call makes another.
	CertDir string
	// Monitoring adds a Service for the metrics, a ServiceMonitor and alert rules.
	Monitoring bool
	// ForOLM parts the rules as SingleNamespace does, for OLM to grant in the namespaces that are chosen at install.
	ForOLM bool
	// NamedCRDs are the paths of --crd.
	NamedCRDs []string
}

// Check reports each option that is invalid, by the name of its flag.
func (o Options) Check() error {
	var faults []error
	faultf := func(format string, args ...any) { faults = append(faults, fmt.Errorf(format, args...)) }
	if _, err := reference.ParseNormalizedNamed(o.Image); err != nil {
		faultf("--image: %q is not an image reference such as example.com/team/operator:v1: %w", o.Image, err)
	}
	if o.Namespace != "" && validation.IsDNS1123Label(o.Namespace) != nil {
		faultf("--namespace: %q is not a namespace's name, which has up to 63 lower-case letters, digits "+
			"and inner hyphens", o.Namespace)
	}
	if o.Name != "" && (validation.IsDNS1035Label(o.Name) != nil || len(o.Name) > longestName) {
		faultf("--name: %q must begin with a letter, and have up to %d lower-case letters, digits and inner hyphens",
			o.Name, longestName)
	}
	if o.Shards < 0 || o.Shards > shard.Buckets {
		faultf("--shards is from 1 to %d, not %d", shard.Buckets, o.Shards)
	}
	if !slices.Contains([]string{"", Policy, Webhook}, o.Immutable) {
		faultf("--immutable is %s or %s, not %q", Policy, Webhook, o.Immutable)
	}
	if o.CertDir != "" && o.Immutable != Webhook {
		faultf("--webhook-cert-dir needs --immutable %s", Webhook)
	}
	return errors.Join(faults...)
}

// Name returns the default of [Options.Name].
func Name(operator *project.Operator) string {
	const suffix = "-operator"
	kind := "reeve"
	if len(operator.Program.Watches) > 0 {
		kind = strings.ToLower(operator.Program.Watches[0].Kind)
	}
	return kind[:min(len(kind), longestName-len(suffix))] + suffix
}

// Set is all that installs an operator.
type Set struct {
	// Objects are in the order in which to apply them.
	Objects []map[string]any
	// Notes say what the user should know before applying them.
	Notes []string
}

type builder struct {
	Options
	Set
	launch   *launch.Launch
	operator *project.Operator
	faults   []error
}

// Build returns the objects for an operator that needs the rules. The options must have passed [Options.Check].
func Build(operator *project.Operator, rules rbac.Rules, options Options) (*Set, error) {
	started, err := launch.Read(operator.Root)
	if err := errors.Join(err, operator.BuildErr); err != nil {
		return nil, err
	}
	b := &builder{Options: options, operator: operator, launch: started}
	b.Name = cmp.Or(b.Name, Name(operator))
	b.Namespace = cmp.Or(b.Namespace, b.Name+"-system")

	// It has no Pod Security label, as the Pods of the operator's resources may live there too.
	b.add(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: b.Namespace}})
	b.addCRDs()
	b.addBoundRoles(rules)
	b.addAccount(rules)
	b.noteDifferences()
	switch b.Immutable {
	case Policy:
		b.addPolicies()
	case Webhook:
		b.addWebhook()
	}
	if b.Monitoring {
		b.addMonitoring()
	}
	for index := range max(b.Shards, 1) {
		b.add(b.deployment(index))
	}
	return &b.Set, errors.Join(b.faults...)
}

func (b *builder) notef(format string, args ...any) {
	b.Notes = append(b.Notes, fmt.Sprintf(format, args...))
}

// add appends a built-in object, without the empty fields that Go's types leave.
func (b *builder) add(object runtime.Object) {
	kinds, _, kindErr := scheme.Scheme.ObjectKinds(object)
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err := errors.Join(kindErr, err); err != nil {
		b.faults = append(b.faults, err)
		return
	}
	content["apiVersion"], content["kind"] = kinds[0].ToAPIVersionAndKind()
	delete(content, "status")
	maps.DeleteFunc(content, func(_ string, field any) bool {
		fields, isMap := field.(map[string]any)
		return field == nil || isMap && len(fields) == 0
	})
	b.Objects = append(b.Objects, content)
}

// withoutServerFields returns a copy without what a generator, or an export from a cluster, leaves in a file.
func withoutServerFields(content map[string]any) map[string]any {
	content = runtime.DeepCopyJSON(content)
	delete(content, "status")
	manifest.DropServerFields(content)
	return content
}

func (b *builder) labels() map[string]string {
	return map[string]string{"app.kubernetes.io/name": b.Name, "app.kubernetes.io/component": "operator"}
}

func (b *builder) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: name, Namespace: b.Namespace, Labels: b.labels()}
}

// clusterMeta is for cluster-scoped objects, which installations in several namespaces must not share.
func (b *builder) clusterMeta() metav1.ObjectMeta {
	meta := metav1.ObjectMeta{Name: b.Name, Labels: b.labels()}
	if b.SingleNamespace || b.ForOLM {
		meta.Name += "." + b.Namespace
	}
	return meta
}
