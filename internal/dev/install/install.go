// Package install puts manifests on a cluster as `kubectl apply` would, and
// reports a refusal at the line of the field that caused it.
package install

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/project"
)

// fieldManager is kubectl's, so that the user's own `kubectl apply` carries on from ours.
const fieldManager = "kubectl-client-side-apply"

// Installer applies objects to one cluster. It is safe for concurrent use.
type Installer struct {
	// Namespace is for objects that name none. It defaults to "default".
	Namespace string
	// Strict refuses an unknown field, which is otherwise dropped with a note.
	Strict bool

	note      func(string)
	client    dynamic.Interface
	discovery discovery.DiscoveryInterface
}

// New returns an installer that tells note of conversions and the server's warnings.
func New(config *rest.Config, note func(string)) (*Installer, error) {
	config = rest.CopyConfig(config)
	config.WarningHandlerWithContext = warnings(note)
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	kinds, err := discovery.NewDiscoveryClientForConfig(config)
	return &Installer{note: note, client: client, discovery: kinds}, err
}

// Apply creates or updates objects: CRDs first, then namespaces, then the rest
// in order. It makes any namespace that an object names. One refusal does not
// hold up the others; each is a *manifest.Error.
func (in *Installer) Apply(ctx context.Context, objects ...manifest.Object) error {
	var crds, namespaces, others []manifest.Object
	for _, object := range objects {
		switch {
		case project.IsCRD(object):
			crds = append(crds, object)
		case object.Kind() == "Namespace":
			namespaces = append(namespaces, object)
		default:
			others = append(others, object)
		}
	}
	faults := []error{in.installCRDs(ctx, crds)}
	for _, object := range append(namespaces, others...) {
		faults = append(faults, refusal(object, in.apply(about(ctx, object), object)))
	}
	return cmp.Or(ctx.Err(), errors.Join(faults...))
}

// Resource returns the client for an object's kind and namespace.
func (in *Installer) Resource(object manifest.Object) (dynamic.ResourceInterface, error) {
	kind := object.GroupVersionKind()
	if object.APIVersion() == "" || object.Kind() == "" {
		return nil, errors.New("an object needs apiVersion and kind")
	}
	served, err := Lookup(in.discovery, kind)
	if err != nil {
		return nil, err
	}
	resource := in.client.Resource(kind.GroupVersion().WithResource(served.Name))
	if served.Namespaced {
		return resource.Namespace(in.namespaceOf(object)), nil
	}
	return resource, nil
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
	return metav1.APIResource{}, &meta.NoKindMatchError{GroupKind: kind.GroupKind(), SearchedVersions: []string{kind.Version}}
}

func (in *Installer) namespaceOf(object manifest.Object) string {
	return cmp.Or(object.Namespace(), in.Namespace, metav1.NamespaceDefault)
}

func (in *Installer) validation() string {
	if in.Strict {
		return metav1.FieldValidationStrict
	}
	return metav1.FieldValidationWarn
}

func (in *Installer) apply(ctx context.Context, object manifest.Object) error {
	resource, err := in.Resource(object)
	if err != nil {
		return err
	}
	wanted, err := withLastApplied(object)
	if err != nil {
		return err
	}
	create := func() error {
		_, err := resource.Create(ctx, wanted, metav1.CreateOptions{FieldManager: fieldManager, FieldValidation: in.validation()})
		return err
	}
	switch err = create(); {
	case apierrors.IsNotFound(err):
		if err := in.createNamespace(ctx, in.namespaceOf(object)); err != nil {
			return err
		}
		return create()
	case apierrors.IsAlreadyExists(err):
		return in.update(ctx, resource, wanted)
	}
	return err
}

func withLastApplied(object manifest.Object) (*unstructured.Unstructured, error) {
	wanted := &unstructured.Unstructured{Object: runtime.DeepCopyJSON(object.Content)}
	// An object that was exported from a cluster still has these, and would be refused.
	wanted.SetResourceVersion("")
	wanted.SetUID("")
	path := []string{"metadata", "annotations", corev1.LastAppliedConfigAnnotation}
	if object.Get("metadata", "annotations") == nil {
		wanted.SetAnnotations(nil)
	}
	unstructured.RemoveNestedField(wanted.Object, path...)
	text, err := json.Marshal(wanted.Object)
	if err != nil {
		return nil, err
	}
	return wanted, unstructured.SetNestedField(wanted.Object, string(text)+"\n", path...)
}

// update sends a three-way merge, which also removes the fields that the file no longer has.
func (in *Installer) update(ctx context.Context, resource dynamic.ResourceInterface, wanted *unstructured.Unstructured) error {
	live, err := resource.Get(ctx, wanted.GetName(), metav1.GetOptions{})
	if err != nil {
		return err
	}
	wantedJSON, wantedErr := wanted.MarshalJSON()
	liveJSON, liveErr := live.MarshalJSON()
	if err := errors.Join(wantedErr, liveErr); err != nil {
		return err
	}
	patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch([]byte(live.GetAnnotations()[corev1.LastAppliedConfigAnnotation]), wantedJSON, liveJSON)
	if err != nil || string(patch) == "{}" {
		return err
	}
	_, err = resource.Patch(ctx, wanted.GetName(), types.MergePatchType, patch, metav1.PatchOptions{FieldManager: fieldManager, FieldValidation: in.validation()})
	return err
}

func (in *Installer) createNamespace(ctx context.Context, name string) error {
	namespace := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "Namespace", "metadata": map[string]any{"name": name}}}
	_, err := in.client.Resource(corev1.SchemeGroupVersion.WithResource("namespaces")).Create(ctx, namespace, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

// refusal places the server's error at the first field that it names.
func refusal(object manifest.Object, err error) error {
	if err == nil {
		return nil
	}
	field := ""
	status, fromServer := errors.AsType[*apierrors.StatusError](err)
	if fromServer && status.ErrStatus.Details != nil && len(status.ErrStatus.Details.Causes) > 0 {
		field = status.ErrStatus.Details.Causes[0].Field
	}
	if meta.IsNoMatchError(err) {
		err = fmt.Errorf("%w: check the spelling, or install its CRD with --crd or --preload", err)
	}
	return object.Errorf(field, "%w", err)
}

type objectKey struct{}

// about tells the handler of warnings which object a request is for.
func about(ctx context.Context, object manifest.Object) context.Context {
	return context.WithValue(ctx, objectKey{}, object)
}

type warnings func(string)

func (note warnings) HandleWarningHeaderWithContext(ctx context.Context, _ int, _, text string) {
	if object, ok := ctx.Value(objectKey{}).(manifest.Object); ok {
		field, _ := strings.CutPrefix(text, "unknown field ")
		note(object.Errorf(strings.Trim(field, `"`), "%s", text).Error())
	}
}
