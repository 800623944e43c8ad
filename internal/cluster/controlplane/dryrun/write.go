package dryrun

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/warning"

	"github.com/reeve/reeve/internal/crd/admission"
	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/manifest/gotype"
)

// write is one request on its way through the steps of the server's handlers.
type write struct {
	admission.Request
	resource *resource
	// cluster is nil while it is itself being loaded, and then no plugin runs.
	cluster *cluster
	verdict admission.Verdict
}

var dryRun = []string{metav1.DryRunAll}

func (w *write) run(ctx context.Context) (_ admission.Verdict, err error) {
	// The server's handler does the same, and answers with a 500.
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("the API server's code failed: %v", fault)
		}
	}()
	if w.resource.deprecation != "" {
		w.verdict.AddWarning("", w.resource.deprecation)
	}
	object, unknown, err := w.decode(w.Object)
	if err != nil {
		w.verdict.Causes = admission.Undecodable(w.resource.kind, err).Causes
		return w.verdict, nil
	}
	w.verdict.NoteUnknown(w.Request, unknown, func(field string) string {
		return admission.NearestField(w.resource.kind, field)
	})
	unnamed := metadataOf(object).GetName() == ""

	old, err := w.storedOld(ctx)
	if err != nil && !w.Applied {
		return admission.Verdict{}, fmt.Errorf("the server refuses the old object: %w", err)
	}
	ctx = warning.WithWarningRecorder(ctx, &w.verdict)
	var stored runtime.Object
	if old == nil {
		stored, err = w.create(ctx, object, true)
	} else {
		stored, err = w.update(ctx, w.applyOver(old, object), old)
	}
	w.verdict.Refuse(err)
	if !w.verdict.Accepted() {
		return w.verdict, nil
	}
	if unnamed {
		metadataOf(stored).SetName("")
	}
	err = w.describe(stored)
	return w.verdict, err
}

// describe puts into the verdict what the server made of the object.
func (w *write) describe(stored runtime.Object) error {
	versioned, err := w.versioned(stored)
	if err != nil {
		return err
	}
	path := append(make([]byte, 0, 128), "spec"...)
	w.verdict.Defaulted = added(nil, path, w.Object["spec"], reflect.ValueOf(versioned).Elem().FieldByName("Spec"))
	if !w.OmitStored {
		w.verdict.Stored, err = runtime.DefaultUnstructuredConverter.ToUnstructured(versioned)
		manifest.DropServerFields(w.verdict.Stored)
	}
	return err
}

func metadataOf(object runtime.Object) metav1.Object {
	metadata, _ := meta.Accessor(object) // Every kind that has a registry has metadata.
	return metadata
}

// decode returns an object in the server's internal form, with its defaults and its namespace.
func (w *write) decode(content map[string]any) (object runtime.Object, unknown []string, err error) {
	scheme := w.resource.scheme
	versioned, err := scheme.New(kindOf(content))
	if err != nil {
		return nil, nil, err
	}
	if unknown, err = gotype.Decode(content, versioned); err != nil {
		return nil, nil, err
	}
	scheme.Default(versioned)
	object = w.resource.storage.New()
	if err := scheme.Convert(versioned, object, nil); err != nil {
		return nil, nil, err
	}
	metadata, namespace := metadataOf(object), ""
	if w.resource.namespaced {
		namespace = cmp.Or(metadata.GetNamespace(), w.Namespace, metav1.NamespaceDefault)
	}
	metadata.SetNamespace(namespace)
	metadata.SetManagedFields(nil)
	return object, unknown, nil
}

func (w *write) versioned(object runtime.Object) (runtime.Object, error) {
	return w.resource.scheme.UnsafeConvertToVersion(object, w.resource.kind.GroupVersion())
}

func (w *write) encode(object runtime.Object) (map[string]any, error) {
	versioned, err := w.versioned(object)
	if err != nil {
		return nil, err
	}
	return runtime.DefaultUnstructuredConverter.ToUnstructured(versioned)
}

// begin does what the server's filters do before a handler runs, and provides what the object refers to.
func (w *write) begin(ctx context.Context, verb string, object runtime.Object) (context.Context, error) {
	metadata, kind := metadataOf(object), w.resource.kind
	info := &request.RequestInfo{
		IsResourceRequest: true, Verb: verb, APIGroup: kind.Group, APIVersion: kind.Version,
		Resource: w.resource.name, Namespace: metadata.GetNamespace(), Name: metadata.GetName(),
	}
	if w.Status && verb == "update" {
		info.Subresource = "status"
	}
	if w.resource.namespaced {
		if faults := validation.ValidateNamespaceName(info.Namespace, false); len(faults) > 0 {
			fault := field.Invalid(field.NewPath("metadata", "namespace"), info.Namespace, strings.Join(faults, "; "))
			return nil, apierrors.NewInvalid(kind.GroupKind(), info.Name, field.ErrorList{fault})
		}
	}
	ctx = request.WithUser(request.WithRequestInfo(ctx, info), admission.Administrator)
	ctx = request.WithNamespace(ctx, info.Namespace)
	if w.cluster == nil {
		return ctx, nil
	}
	return ctx, w.cluster.assumeWhatIsNamed(object)
}

func (w *write) mutate(ctx context.Context, object, old runtime.Object) error {
	if w.cluster == nil {
		return nil
	}
	return w.cluster.plugins.Admit(ctx, w.Attributes(object, old, w.resource.kind, w.resource.name), w.resource.types)
}

func (w *write) validate(ctx context.Context, object, old runtime.Object) error {
	attributes := w.Attributes(object, old, w.resource.kind, w.resource.name)
	return w.cluster.plugins.Validate(ctx, attributes, w.resource.types)
}

// create returns what would be stored. Validating plugins judge only the user's request, and not what sets its scene.
func (w *write) create(ctx context.Context, object runtime.Object, validated bool) (runtime.Object, error) {
	creater, ok := w.resource.storage.(rest.Creater)
	if !ok {
		return nil, apierrors.NewMethodNotSupported(w.resource.groupResource(), "create")
	}
	metadata := metadataOf(object)
	rest.WipeObjectMetaSystemFields(metadata)
	metadata.SetResourceVersion("")
	w.verdict.DropRepeatedOwners(metadata)
	ctx, err := w.begin(ctx, "create", object)
	if err != nil {
		return nil, err
	}
	if err := w.mutate(ctx, object, nil); err != nil {
		return nil, err
	}
	if metadata.GetName() == "" && metadata.GetGenerateName() != "" {
		metadata.SetName(admission.GeneratedName(metadata.GetGenerateName()))
	}
	var validate rest.ValidateObjectFunc
	if validated {
		validate = func(ctx context.Context, object runtime.Object) error { return w.validate(ctx, object, nil) }
	}
	return creater.Create(ctx, object, validate, &metav1.CreateOptions{DryRun: dryRun})
}

func (w *write) update(ctx context.Context, object, old runtime.Object) (runtime.Object, error) {
	storage := w.resource.storage
	if w.Status {
		storage = w.resource.status
	}
	updater, ok := storage.(rest.Updater)
	if !ok {
		return nil, apierrors.NewMethodNotSupported(w.resource.groupResource(), "update")
	}
	metadata := metadataOf(object)
	metadata.SetUID("")
	metadata.SetResourceVersion(metadataOf(old).GetResourceVersion())
	w.verdict.DropRepeatedOwners(metadata)
	ctx, err := w.begin(withOld(ctx, old), "update", object)
	if err != nil {
		return nil, err
	}
	mutate := func(ctx context.Context, object, old runtime.Object) (runtime.Object, error) {
		return object, w.mutate(ctx, object, old)
	}
	stored, _, err := updater.Update(ctx, metadata.GetName(), rest.DefaultUpdatedObjectInfo(object, mutate),
		nil, w.validate, false, &metav1.UpdateOptions{DryRun: dryRun})
	return stored, err
}

// storedOld returns what storage holds, or nil. An old object that was saved from a cluster is that already.
// A manifest is created first, which gives it what the server adds, such as a Job's selector.
func (w *write) storedOld(ctx context.Context) (runtime.Object, error) {
	if w.Old == nil {
		return nil, nil
	}
	old, _, err := w.decode(w.Old)
	if err != nil {
		return nil, err
	}
	if metadataOf(old).GetUID() == "" {
		if old, err = w.createOld(ctx, old); err != nil {
			return nil, err
		}
	}
	metadataOf(old).SetResourceVersion("1")
	return old, nil
}

func (w *write) createOld(ctx context.Context, old runtime.Object) (runtime.Object, error) {
	earlier := &write{Request: admission.Request{Namespace: w.Namespace}, resource: w.resource, cluster: w.cluster}
	created, err := earlier.create(ctx, old, false)
	status, hasStatus := w.Old["status"]
	if err != nil || !hasStatus || !w.Status {
		return created, err
	}
	content, err := w.encode(created)
	if err != nil {
		return nil, err
	}
	content["status"] = status
	created, _, err = w.decode(content)
	return created, err
}

// applyOver returns what `kubectl apply` makes of the stored object: it sends only what differs from the manifest that
// was applied before. Where no patch can be made, the object replaces the old one, and the server's checks say why.
func (w *write) applyOver(old, object runtime.Object) runtime.Object {
	if !w.Applied || kindOf(w.Old) != w.resource.kind {
		return object
	}
	goType, typeErr := w.resource.scheme.New(w.resource.kind)
	stored, err := w.encode(old)
	if err != nil || typeErr != nil {
		return object
	}
	before, after := runtime.DeepCopyJSON(w.Old), runtime.DeepCopyJSON(w.Object)
	patch, err := strategicpatch.CreateTwoWayMergeMapPatch(before, after, goType)
	if err != nil {
		return object
	}
	merged, err := strategicpatch.StrategicMergeMapPatch(stored, patch, goType)
	if err != nil {
		return object
	}
	applied, _, err := w.decode(merged)
	if err != nil {
		return object
	}
	return applied
}
