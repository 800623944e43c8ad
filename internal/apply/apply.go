// Package apply puts manifests on a cluster in an order that works, and reports
// a refusal at the line of the field that caused it.
package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/reeve/reeve/internal/crd/definition"
	"github.com/reeve/reeve/internal/manifest"
)

// Applier applies objects to one cluster. It is safe for concurrent use, and a copy may have other settings.
type Applier struct {
	// Namespace is for objects that name none. It defaults to "default".
	Namespace string
	// Strict makes [Applier.Apply] refuse an unknown field, which is otherwise dropped with a warning.
	Strict bool
	// Status makes [Applier.Apply] write an object's status too.
	Status bool

	warn      func(string)
	client    dynamic.Interface
	discovery discovery.DiscoveryInterface
}

// New returns an applier that tells warn of the server's warnings and its own.
func New(config *rest.Config, warn func(string)) (Applier, error) {
	config = rest.CopyConfig(config)
	config.WarningHandlerWithContext = warnings(warn)
	client, clientErr := dynamic.NewForConfig(config)
	kinds, kindsErr := discovery.NewDiscoveryClientForConfig(config)
	return Applier{warn: warn, client: client, discovery: kinds}, errors.Join(clientErr, kindsErr)
}

// WithStatus returns a copy that has Status set.
func (a Applier) WithStatus() Applier {
	a.Status = true
	return a
}

// inOrder parts the CRDs and namespaces, which must be ready before the rest is sent, from that rest.
func inOrder(objects []manifest.Object) (first, others []manifest.Object) {
	for _, object := range objects {
		if isCRD(object) || object.Kind() == "Namespace" && object.APIVersion() == "v1" {
			first = append(first, object)
		} else {
			others = append(others, object)
		}
	}
	slices.SortStableFunc(others, func(a, b manifest.Object) int { return rank(a) - rank(b) })
	return first, others
}

func isCRD(object manifest.Object) bool {
	return definition.Is(object) && strings.HasPrefix(object.APIVersion(), "apiextensions.k8s.io/")
}

func rank(object manifest.Object) int {
	switch object.Kind() {
	case "ServiceAccount", "ClusterRole", "Role", "ConfigMap", "Secret", "PriorityClass", "RuntimeClass",
		"StorageClass", "LimitRange", "ResourceQuota":
		return -1 // Admission or a starting Pod looks for these.
	case "ValidatingWebhookConfiguration", "MutatingWebhookConfiguration", "APIService":
		return 1 // These call a server that is not running yet, and would block what follows them.
	}
	return 0
}

// Lookup asks the server, and no cache, how it serves a kind.
func Lookup(server discovery.ServerResourcesInterface, kind schema.GroupVersionKind) (metav1.APIResource, error) {
	list, err := server.ServerResourcesForGroupVersion(kind.GroupVersion().String())
	if err != nil && !apierrors.IsNotFound(err) {
		return metav1.APIResource{}, err
	}
	for _, served := range cmp.Or(list, &metav1.APIResourceList{}).APIResources {
		if served.Kind == kind.Kind && !strings.Contains(served.Name, "/") {
			return served, nil
		}
	}
	missing := &meta.NoKindMatchError{GroupKind: kind.GroupKind(), SearchedVersions: []string{kind.Version}}
	return metav1.APIResource{}, missing
}

// target is an object as it is sent, and where to.
type target struct {
	*unstructured.Unstructured
	endpoint dynamic.ResourceInterface
}

func (t target) String() string { return path.Join(t.GetKind(), t.GetNamespace(), t.GetName()) }

// target leaves out the server's fields, which an exported object has.
func (a Applier) target(object manifest.Object, served metav1.APIResource) target {
	wanted := &unstructured.Unstructured{Object: runtime.DeepCopyJSON(object.Content)}
	manifest.DropServerFields(wanted.Object)
	wanted.SetNamespace("")
	if served.Namespaced {
		wanted.SetNamespace(cmp.Or(object.Namespace(), a.Namespace, metav1.NamespaceDefault))
	}
	resource := object.GroupVersionKind().GroupVersion().WithResource(served.Name)
	return target{wanted, a.client.Resource(resource).Namespace(wanted.GetNamespace())}
}

// servedKinds returns the kinds that a CRD serves.
func servedKinds(crd manifest.Object) (kinds []schema.GroupVersionKind) {
	kind := schema.GroupKind{Group: crd.Text("spec", "group"), Kind: crd.Text("spec", "names", "kind")}
	versions, _ := crd.Get("spec", "versions").([]any)
	for _, version := range versions {
		if fields, _ := version.(map[string]any); isCRD(crd) && fields["served"] == true {
			kinds = append(kinds, kind.WithVersion(fmt.Sprint(fields["name"])))
		}
	}
	return kinds
}

// fault places an error at a field of the object, or names an object that is from no file.
func fault(object manifest.Object, field string, err error) error {
	if object.File == "" {
		return fmt.Errorf("%s: %w", path.Join(object.Kind(), object.Namespace(), object.Name()), err)
	}
	return object.Errorf(field, "%w", err)
}

// refusal places the server's error, which may be nil, at the first field that it names.
func refusal(object manifest.Object, err error) error {
	if err == nil {
		return nil
	}
	return fault(object, append(causes(err), metav1.StatusCause{})[0].Field, err)
}

func causes(err error) []metav1.StatusCause {
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok && status.ErrStatus.Details != nil {
		return slices.Clip(status.ErrStatus.Details.Causes)
	}
	return nil
}

type objectKey struct{}

// about tells the handler of warnings which object a request is for.
func about(ctx context.Context, object manifest.Object) context.Context {
	return context.WithValue(ctx, objectKey{}, object)
}

type warnings func(string)

func (warn warnings) HandleWarningHeaderWithContext(ctx context.Context, _ int, _, text string) {
	if object, ok := ctx.Value(objectKey{}).(manifest.Object); ok {
		field := strings.Trim(strings.TrimPrefix(text, "unknown field "), `"`)
		warn(fault(object, field, errors.New(text)).Error())
	}
}
