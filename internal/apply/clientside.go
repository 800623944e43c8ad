package apply

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/client-go/util/retry"

	"github.com/reeve/reeve/internal/crd/definition"
	"github.com/reeve/reeve/internal/crd/upgrade"
	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/parallel"
	"github.com/reeve/reeve/internal/profile"
)

const (
	// kubectl is kubectl's field manager, so that the user's own `kubectl apply` carries on from ours.
	kubectl = "kubectl-client-side-apply"
	// newCRDDelay is how long the server sleeps before it creates an object of
	// a CRD that is younger than this, so that other servers can catch up.
	newCRDDelay      = 2 * time.Second
	establishTimeout = time.Minute
)

// Apply puts objects on an embedded cluster as `kubectl apply` would. It also converts v1beta1 CRDs, and
// makes any namespace that an object names. One refusal does not hold up the others.
func (a Applier) Apply(ctx context.Context, objects ...manifest.Object) error {
	apply := func(object manifest.Object) error { return refusal(object, a.apply(about(ctx, object), object)) }
	first, others := inOrder(objects)
	faults := slices.Collect(parallel.Map(slices.Values(first), apply))
	for _, object := range others {
		faults = append(faults, apply(object))
	}
	return cmp.Or(ctx.Err(), errors.Join(faults...))
}

func (a Applier) apply(ctx context.Context, object manifest.Object) error {
	if object.APIVersion() == "" || object.Kind() == "" {
		return errors.New("an object needs apiVersion and kind")
	}
	if object.APIVersion() == definition.V1beta1 {
		const converting = "installing this v1beta1 CRD as v1; `reeve crd upgrade` converts the file"
		a.warn(object.Errorf("apiVersion", converting).Error())
		object.Content = upgrade.ToV1(object.Content).Content
	}
	if isCRD(object) && !canConvert(object) {
		const none = "the embedded cluster cannot reach this conversion webhook, so a conversion only changes apiVersion"
		a.warn(object.Errorf("spec.conversion", none).Error())
		object.Content = runtime.DeepCopyJSON(object.Content)
		unstructured.RemoveNestedField(object.Content, "spec", "conversion")
	}
	served, err := Lookup(a.discovery, object.GroupVersionKind())
	if meta.IsNoMatchError(err) {
		const advice = ": check the spelling, or install its CRD with --crd or --preload"
		return fmt.Errorf("%w%s", err, cmp.Or(profile.Hint(object.APIVersion(), object.Kind()), advice))
	} else if err != nil {
		return err
	}
	t := a.target(object, served)
	if isCRD(object) {
		return a.installCRD(ctx, t)
	}
	if err := a.createOrPatch(ctx, t); err != nil || !a.Status || object.Content["status"] == nil {
		return err
	}
	patch, err := json.Marshal(map[string]any{"status": object.Content["status"]})
	if err == nil {
		_, err = t.endpoint.Patch(ctx, t.GetName(), types.MergePatchType, patch, metav1.PatchOptions{}, "status")
	}
	if apierrors.IsNotFound(err) {
		return nil // A kind without the subresource took its status with the rest.
	}
	return err
}

// canConvert is false for a CRD whose conversion webhook is not on loopback. Simulated Pods serve nothing.
func canConvert(crd manifest.Object) bool {
	if crd.Text("spec", "conversion", "strategy") != "Webhook" {
		return true
	}
	address, err := url.Parse(crd.Text("spec", "conversion", "webhook", "clientConfig", "url"))
	return err == nil && (address.Hostname() == "localhost" || net.ParseIP(address.Hostname()).IsLoopback())
}

func (a Applier) validation() string {
	if a.Strict {
		return metav1.FieldValidationStrict
	}
	return metav1.FieldValidationWarn
}

func (a Applier) create(ctx context.Context, t target) error {
	options := metav1.CreateOptions{FieldManager: kubectl, FieldValidation: a.validation()}
	_, err := t.endpoint.Create(ctx, t.Unstructured, options)
	return err
}

func (a Applier) createOrPatch(ctx context.Context, t target) error {
	if err := setLastApplied(t.Unstructured); err != nil {
		return err
	}
	err := a.create(ctx, t)
	switch {
	case apierrors.IsAlreadyExists(err):
		return a.patch(ctx, t)
	case !apierrors.IsNotFound(err):
		return err
	}
	namespace := a.target(manifest.Object{Content: map[string]any{
		"apiVersion": "v1", "kind": "Namespace", "metadata": map[string]any{"name": t.GetNamespace()},
	}}, metav1.APIResource{Name: "namespaces"})
	if err := a.create(ctx, namespace); err != nil && !apierrors.IsAlreadyExists(err) {
		return err
	}
	return a.create(ctx, t)
}

func setLastApplied(object *unstructured.Unstructured) error {
	if (manifest.Object{Content: object.Object}).Get("metadata", "annotations") == nil {
		object.SetAnnotations(nil)
	}
	path := []string{"metadata", "annotations", corev1.LastAppliedConfigAnnotation}
	unstructured.RemoveNestedField(object.Object, path...)
	text, err := object.MarshalJSON()
	if err != nil {
		return err
	}
	return unstructured.SetNestedField(object.Object, string(text), path...)
}

// patch sends a three-way merge, which also removes the fields that the file no longer has.
func (a Applier) patch(ctx context.Context, t target) error {
	live, err := t.endpoint.Get(ctx, t.GetName(), metav1.GetOptions{})
	if err != nil {
		return err
	}
	wantedJSON, wantedErr := t.MarshalJSON()
	liveJSON, liveErr := live.MarshalJSON()
	if err := errors.Join(wantedErr, liveErr); err != nil {
		return err
	}
	lastApplied := []byte(live.GetAnnotations()[corev1.LastAppliedConfigAnnotation])
	patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch(lastApplied, wantedJSON, liveJSON)
	if err != nil || string(patch) == "{}" {
		return err
	}
	options := metav1.PatchOptions{FieldManager: kubectl, FieldValidation: a.validation()}
	_, err = t.endpoint.Patch(ctx, t.GetName(), types.MergePatchType, patch, options)
	return err
}

// installCRD returns when the kinds are served. It replaces a CRD whole, since an annotation may not hold one.
func (a Applier) installCRD(ctx context.Context, t target) error {
	err := a.create(ctx, t)
	if apierrors.IsAlreadyExists(err) {
		err = retry.RetryOnConflict(retry.DefaultRetry, func() error { return a.replace(ctx, t) })
	}
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, establishTimeout, errors.New("the CRD was not established"))
	defer cancel()
	return poll(ctx, func() (string, error) { return a.pendingCRD(ctx, t) })
}

func (a Applier) replace(ctx context.Context, t target) error {
	live, err := t.endpoint.Get(ctx, t.GetName(), metav1.GetOptions{})
	if err != nil {
		return err
	}
	t.SetResourceVersion(live.GetResourceVersion())
	options := metav1.UpdateOptions{FieldManager: kubectl, FieldValidation: a.validation()}
	_, err = t.endpoint.Update(ctx, t.Unstructured, options)
	return err
}

func (a Applier) pendingCRD(ctx context.Context, t target) (string, error) {
	live, err := t.endpoint.Get(ctx, t.GetName(), metav1.GetOptions{})
	if err != nil {
		return "", err
	}
	if why, err := pending(live); why != "" || err != nil {
		return why, err
	}
	crd := manifest.Object{Content: live.Object}
	// There is no other server to wait for, so a new CRD is made to look older.
	established := findCondition(crd, "Established")
	old := time.Now().Add(-newCRDDelay).UTC().Format(time.RFC3339)
	if since, _ := established["lastTransitionTime"].(string); since > old {
		established["lastTransitionTime"] = old
		_, err := t.endpoint.UpdateStatus(ctx, live, metav1.UpdateOptions{})
		if apierrors.IsConflict(err) {
			err = nil
		}
		return "its status is changing", err
	}
	for _, kind := range servedKinds(crd) {
		if _, err := Lookup(a.discovery, kind); err != nil {
			return err.Error(), nil
		}
	}
	return "", nil
}
