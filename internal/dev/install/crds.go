package install

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/retry"

	"github.com/reeve/reeve/internal/crd/definition"
	"github.com/reeve/reeve/internal/crd/upgrade"
	"github.com/reeve/reeve/internal/manifest"
)

const (
	establishTimeout = time.Minute
	// newCRDDelay is how long the server sleeps before it creates an object of
	// a CRD that is younger than this, so that other servers can catch up.
	newCRDDelay = 2 * time.Second
)

func (in *Installer) crds() dynamic.ResourceInterface {
	return in.client.Resource(apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions"))
}

// installCRDs returns when the kinds are served.
func (in *Installer) installCRDs(ctx context.Context, objects []manifest.Object) error {
	faults := make([]error, len(objects))
	var group errgroup.Group
	group.SetLimit(8)
	for i, object := range objects {
		crd := in.installable(object)
		group.Go(func() error {
			faults[i] = refusal(object, in.installCRD(about(ctx, object), crd))
			return nil
		})
	}
	return errors.Join(append(faults, group.Wait())...)
}

func (in *Installer) installable(object manifest.Object) *unstructured.Unstructured {
	crd := &unstructured.Unstructured{Object: runtime.DeepCopyJSON(object.Content)}
	if object.APIVersion() == definition.V1beta1 {
		crd.Object = upgrade.ToV1(object.Content).Content
		in.note(object.Errorf("apiVersion", "installing this v1beta1 CRD as v1; `reeve crd upgrade` converts the file").Error())
	}
	crd.SetResourceVersion("")
	crd.SetUID("")
	return crd
}

func (in *Installer) installCRD(ctx context.Context, crd *unstructured.Unstructured) error {
	_, err := in.crds().Create(ctx, crd, metav1.CreateOptions{FieldManager: fieldManager, FieldValidation: in.validation()})
	if apierrors.IsAlreadyExists(err) {
		err = retry.RetryOnConflict(retry.DefaultRetry, func() error { return in.replaceCRD(ctx, crd) })
	}
	if err != nil {
		return err
	}
	err = wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, establishTimeout, true, func(ctx context.Context) (bool, error) {
		return in.served(ctx, crd.GetName())
	})
	if wait.Interrupted(err) {
		return fmt.Errorf("CRD %s was not established: %w", crd.GetName(), err)
	}
	return err
}

func (in *Installer) replaceCRD(ctx context.Context, crd *unstructured.Unstructured) error {
	live, err := in.crds().Get(ctx, crd.GetName(), metav1.GetOptions{})
	if err != nil {
		return err
	}
	crd.SetResourceVersion(live.GetResourceVersion())
	_, err = in.crds().Update(ctx, crd, metav1.UpdateOptions{FieldManager: fieldManager, FieldValidation: in.validation()})
	return err
}

// served reports whether a CRD is established and in discovery.
func (in *Installer) served(ctx context.Context, name string) (bool, error) {
	live, err := in.crds().Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return false, err
	}
	crd := &apiextensionsv1.CustomResourceDefinition{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(live.Object, crd); err != nil {
		return false, err
	}
	if apihelpers.IsCRDConditionFalse(crd, apiextensionsv1.NamesAccepted) {
		return false, errors.New(apihelpers.FindCRDCondition(crd, apiextensionsv1.NamesAccepted).Message)
	}
	if !apihelpers.IsCRDConditionTrue(crd, apiextensionsv1.Established) {
		return false, nil
	}
	if established := apihelpers.FindCRDCondition(crd, apiextensionsv1.Established); time.Since(established.LastTransitionTime.Time) < newCRDDelay {
		// There is no other server to wait for, so the CRD is made to look older.
		established.LastTransitionTime = metav1.NewTime(time.Now().Add(-newCRDDelay))
		return false, in.updateStatus(ctx, crd)
	}
	for _, version := range crd.Spec.Versions {
		kind := schema.GroupVersionKind{Group: crd.Spec.Group, Version: version.Name, Kind: crd.Spec.Names.Kind}
		if _, err := Lookup(in.discovery, kind); version.Served && err != nil {
			return false, nil
		}
	}
	return true, nil
}

func (in *Installer) updateStatus(ctx context.Context, crd *apiextensionsv1.CustomResourceDefinition) error {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(crd)
	if err == nil {
		_, err = in.crds().UpdateStatus(ctx, &unstructured.Unstructured{Object: content}, metav1.UpdateOptions{})
	}
	if apierrors.IsConflict(err) {
		return nil // The next poll tries again.
	}
	return err
}
