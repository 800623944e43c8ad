package validate

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reeve/reeve/internal/crd/admission"
	"github.com/reeve/reeve/internal/manifest"
)

var (
	namespaces      = schema.GroupVersionResource{Version: "v1", Resource: "namespaces"}
	serviceAccounts = schema.GroupVersionResource{Version: "v1", Resource: "serviceaccounts"}
	priorityClasses = schema.GroupVersionResource{Group: "scheduling.k8s.io", Version: "v1", Resource: "priorityclasses"}
	runtimeClasses  = schema.GroupVersionResource{Group: "node.k8s.io", Version: "v1", Resource: "runtimeclasses"}
)

// standIn is an object that the server wants to exist, and that the user's
// cluster is assumed to have.
type standIn struct {
	resource        schema.GroupVersionResource
	namespace, name string
}

func checkNamespace(name string) (verdict admission.Verdict, valid bool) {
	faults := validation.ValidateNamespaceName(name, false)
	if len(faults) == 0 {
		return verdict, true
	}
	fault := field.Invalid(field.NewPath("metadata", "namespace"), name, strings.Join(faults, "; "))
	return admission.Rejection(fault.Field, string(fault.Type), fault.ErrorBody()), false
}

// provide creates what a namespaced object refers to.
func (s *builtinServer) provide(ctx context.Context, w *dryRun) error {
	err := s.ensure(ctx, standIn{resource: namespaces, name: w.namespace}, map[string]any{})
	if err != nil || w.object.GetKind() != "Pod" {
		return err
	}
	pod := manifest.Object{Content: w.object.Object}
	account := cmp.Or(pod.Text("spec", "serviceAccountName"), pod.Text("spec", "serviceAccount"), "default")
	return cmp.Or(
		s.ensure(ctx, standIn{serviceAccounts, w.namespace, account}, map[string]any{}),
		s.ensure(ctx, standIn{resource: priorityClasses, name: pod.Text("spec", "priorityClassName")}, map[string]any{"value": pod.Get("spec", "priority")}),
		s.ensure(ctx, standIn{resource: runtimeClasses, name: pod.Text("spec", "runtimeClassName")}, map[string]any{"handler": "stand-in"}),
	)
}

func (s *builtinServer) ensure(ctx context.Context, in standIn, content map[string]any) error {
	if in.name == "" {
		return nil
	}
	create, _ := s.provided.LoadOrStore(in, sync.OnceValue(func() error {
		kind, err := s.mapper.KindFor(in.resource)
		if err != nil {
			return err
		}
		object := &unstructured.Unstructured{Object: content}
		object.SetGroupVersionKind(kind)
		object.SetName(in.name)
		_, err = s.client.Resource(in.resource).Namespace(in.namespace).Create(ctx, object, metav1.CreateOptions{})
		// A stand-in that cannot exist shows in the verdict on the object that names it.
		if err != nil && !apierrors.IsAlreadyExists(err) && !apierrors.IsInvalid(err) && !apierrors.IsBadRequest(err) {
			return fmt.Errorf("creating %s %q on the embedded API server: %w", kind.Kind, in.name, err)
		}
		return nil
	}))
	return create.(func() error)()
}
