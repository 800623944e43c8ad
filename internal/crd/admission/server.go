package admission

import (
	"cmp"
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/authentication/user"
)

// Server is the part of the API server that knows Kubernetes' own kinds and admission plugins. Only cmd/reeve links
// its implementation. It stores nothing, so no request sways the verdict on another.
type Server interface {
	// Admit returns the verdict on an object of a built-in kind. An error means that there is none.
	Admit(ctx context.Context, request Request) (Verdict, error)
	// Policies returns what to put in [Request.Policies] for a request in a namespace. It is nil if none is bound.
	Policies(namespace string) (Policies, error)
	Close()
}

// Cluster is what a [Server] takes to be installed.
type Cluster struct {
	// Objects are Namespaces, admission policies with their bindings and parameters, and whatever else admission
	// plugins read. Those that the server would refuse are left out.
	Objects     []map[string]any
	Definitions []*Definition
	// Namespace is for the objects that name none.
	Namespace string
}

// Policies are admission plugins that change a request, and then judge it.
type Policies interface {
	admission.MutationInterface
	admission.ValidationInterface
}

// Administrator sends every request.
var Administrator = &user.DefaultInfo{
	Name: "kubernetes-admin", Groups: []string{user.SystemPrivilegedGroup, user.AllAuthenticated},
}

// Attributes describes the request to admission plugins. The old object is nil on a create.
func (r Request) Attributes(
	object, old runtime.Object, kind schema.GroupVersionKind, resource string,
) admission.Attributes {
	var namespace, name, subresource string
	if metadata, err := meta.Accessor(object); err == nil {
		namespace, name = metadata.GetNamespace(), metadata.GetName()
	}
	if kind.Group == "" && resource == "namespaces" {
		namespace = name
	}
	if r.Status {
		subresource = "status"
	}
	operation, options := admission.Create, runtime.Object(&metav1.CreateOptions{})
	if old != nil {
		operation, options = admission.Update, &metav1.UpdateOptions{}
	}
	return admission.NewAttributesRecord(object, old, kind, namespace, name, kind.GroupVersion().WithResource(resource),
		subresource, operation, options, false, Administrator)
}

// AddWarning implements the API server's warning.Recorder.
func (v *Verdict) AddWarning(_, text string) {
	if !slices.Contains(v.Warnings, text) {
		v.Warnings = append(v.Warnings, text)
	}
}

// Refuse records the causes in an error of the server's. It does nothing for nil.
func (v *Verdict) Refuse(refusal error) {
	if refusal == nil {
		return
	}
	reason := string(cmp.Or(apierrors.ReasonForError(refusal), metav1.StatusReasonBadRequest))
	status, ok := errors.AsType[*apierrors.StatusError](refusal)
	if !ok || !apierrors.IsInvalid(refusal) || status.ErrStatus.Details == nil ||
		len(status.ErrStatus.Details.Causes) == 0 {
		v.Causes = append(v.Causes, Rejection(FieldOfDecodeError(refusal.Error()), reason, refusal.Error()).Causes...)
		return
	}
	for _, given := range status.ErrStatus.Details.Causes {
		cause := Cause{Field: given.Field, Reason: cmp.Or(string(given.Type), reason), Message: given.Message}
		cause.Detail = cause.Message
		v.Causes = append(v.Causes, cause)
	}
}
