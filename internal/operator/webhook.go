package operator

import (
	"context"
	"net/http"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/reeve/reeve/internal/kube"
	"github.com/reeve/reeve/internal/watches"
)

// WebhookPath is where the webhook server refuses edits of immutable fields.
const WebhookPath = "/validate-immutable"

// admit refuses an update that changes an immutable field, unless it puts the first value back.
func (o *Operator) admit(_ context.Context, request admission.Request) admission.Response {
	watch := o.Program().Watch(schema.GroupVersionKind(request.Kind))
	if watch == nil || request.Operation != admissionv1.Update {
		return admission.Allowed("")
	}
	var before, after unstructured.Unstructured
	if err := before.UnmarshalJSON(request.OldObject.Raw); err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	if err := after.UnmarshalJSON(request.Object.Raw); err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	if !watch.Selector.Matches(labels.Set(before.GetLabels())) {
		return admission.Allowed("")
	}
	// A damaged record allows no change, and the reconciler reports it.
	meta := &kube.Metadata{UID: before.GetUID(), Annotations: before.GetAnnotations()}
	first, _ := recordedValues(meta, watch.Identity)
	var changed []string
	for _, field := range watch.Immutable {
		now := fieldDigest(field, after.Object)
		if now != fieldDigest(field, before.Object) && now != first[field.Text] {
			changed = append(changed, field.Text)
		}
	}
	if len(changed) > 0 {
		return admission.Denied(immutableMessage(changed) + ": delete the resource and create it again instead")
	}
	return admission.Allowed("")
}

// WebhookConfiguration sends updates of the kinds that have immutable fields
// to a server at client, and is nil if there are none. plural gives a kind's resource name.
func WebhookConfiguration(name string, all []*watches.Watch, plural func(schema.GroupVersionKind) string,
	client registrationv1.WebhookClientConfig,
) *registrationv1.ValidatingWebhookConfiguration {
	var hooks []registrationv1.ValidatingWebhook
	for _, watch := range all {
		if len(watch.Immutable) == 0 {
			continue
		}
		resource := plural(watch.GroupVersionKind)
		parts := []string{resource, watch.Version, watch.Group, "immutable.reeve.dev"}
		hooks = append(hooks, registrationv1.ValidatingWebhook{
			Name:         strings.ReplaceAll(strings.Join(parts, "."), "..", "."),
			ClientConfig: client,
			Rules: []registrationv1.RuleWithOperations{{
				Operations: []registrationv1.OperationType{registrationv1.Update},
				Rule: registrationv1.Rule{
					APIGroups: []string{watch.Group}, APIVersions: []string{watch.Version},
					Resources: []string{resource},
				},
			}},
			// The reconciler's own check still holds while the webhook is away, and finalizers must stay removable.
			FailurePolicy:           new(registrationv1.Ignore),
			SideEffects:             new(registrationv1.SideEffectClassNone),
			AdmissionReviewVersions: []string{"v1"},
		})
	}
	if hooks == nil {
		return nil
	}
	return &registrationv1.ValidatingWebhookConfiguration{
		TypeMeta: metav1.TypeMeta{
			APIVersion: registrationv1.SchemeGroupVersion.String(), Kind: "ValidatingWebhookConfiguration",
		},
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Webhooks:   hooks,
	}
}
