package admission

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/endpoints/handlers"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/storage/names"
	"k8s.io/apiserver/pkg/warning"
)

// Request is a write to the API server. Admitting it changes none of its maps,
// which hold what an unstructured object may.
type Request struct {
	Object map[string]any
	// Old is what storage holds, and makes the request an update. It is pruned
	// and defaulted as on any read, and never validated.
	Old map[string]any
	// Applied says that Old is the manifest that was applied before, and that Object is applied over what came of
	// it. Only built-in kinds tell the two apart, since the server adds to them what later updates must keep.
	Applied bool
	// Status sends the update to the status subresource.
	Status bool
	// Fields is metav1.FieldValidationStrict, Warn or Ignore. Empty means Warn, as on the server.
	Fields string
	// Namespace is for an object that names none. Empty means "default".
	Namespace string
	// Duplicates are the parser's messages about keys that were given twice.
	Duplicates []string
	// OmitStored lets the verdict go without [Verdict.Stored], where that takes work.
	OmitStored bool
	// Policies, if set, are applied to a custom resource or a CRD.
	Policies Policies
	// Explain fills in [Verdict.Rules] and [Cause.Rule], by validating the object again.
	Explain bool
}

// Admit returns the server's verdict. An error means that there is none, because
// the CRD or the old object is unusable.
//
// Under strict field validation the server stops at an unknown field. Admit goes
// on, and also reports what the server would say once that was mended.
func (d *Definition) Admit(ctx context.Context, request Request) (Verdict, error) {
	verdict, err := d.admit(ctx, request, withRules)
	if err == nil && request.Explain {
		err = d.explain(ctx, request, &verdict)
	}
	return verdict, err
}

func withRules(v *version) (*strategies, error)    { return v.strategies() }
func withoutRules(v *version) (*strategies, error) { return v.withoutRules() }

// Default returns a copy of the object, pruned and defaulted as on a read from
// storage. It validates nothing and compiles no rules.
func (d *Definition) Default(object map[string]any) (map[string]any, error) {
	v := d.versionOf(object)
	if v == nil {
		return nil, fmt.Errorf("%s has no version %v", d.crd.Name, object["apiVersion"])
	}
	object = runtime.DeepCopyJSON(object)
	return object, d.read(object, v)
}

func (d *Definition) versionOf(object map[string]any) *version {
	apiVersion, _ := object["apiVersion"].(string)
	group, name, _ := strings.Cut(apiVersion, "/")
	if group == d.crd.Spec.Group {
		return d.versions[name]
	}
	return nil
}

func (d *Definition) admit(
	ctx context.Context, request Request, compiled func(*version) (*strategies, error),
) (Verdict, error) {
	v := d.versionOf(request.Object)
	switch {
	case v == nil || !v.Served:
		return Rejection("apiVersion", ReasonNotFound,
			fmt.Sprintf("%v is not served for kind %s; the served versions are: %s",
				request.Object["apiVersion"], d.crd.Spec.Names.Kind, cmp.Or(strings.Join(d.Served(), ", "),
					"none"))), nil
	case request.Status && !v.hasStatus():
		return Rejection("status", ReasonNotFound,
			fmt.Sprintf("version %s of %s has no status subresource", v.Name, d.crd.Name)), nil
	case request.Status && request.Old == nil:
		return Rejection("status", ReasonNotFound, "a write to the status needs an old object"), nil
	}
	strategies, err := compiled(v)
	if err != nil {
		return Verdict{}, err
	}
	shape, _ := v.shape() // compiling has built it
	w := &write{Request: request, definition: d, version: v}
	w.object.Object = runtime.DeepCopyJSON(request.Object)
	if v.Deprecated {
		w.verdict.AddWarning("", d.deprecation(v))
	}
	unknown, err := d.decode(w.object.Object, shape, w.prepareMetadata)
	if err != nil {
		return Undecodable(v.kind, err), nil
	}
	w.verdict.NoteUnknown(request, unknown, shape.nearest)
	w.verdict.Defaulted = shape.defaults.missing(w.object.Object)
	defaulting.Default(w.object.Object, shape.structural)

	ctx = warning.WithWarningRecorder(ctx, &w.verdict)
	switch {
	case request.Old == nil:
		w.create(ctx, strategies.create)
	case request.Status:
		err = w.update(ctx, strategies.status)
	default:
		err = w.update(ctx, strategies.update)
	}
	if err == nil && w.verdict.Accepted() {
		err = w.store()
	}
	return w.verdict, cmp.Or(ctx.Err(), err)
}

// write is one request on its way through the server's steps.
type write struct {
	Request
	definition    *Definition
	version       *version
	object        unstructured.Unstructured
	nameGenerated bool
	verdict       Verdict
}

// prepareMetadata does what kubectl and the handler do before the strategy runs.
func (w *write) prepareMetadata(metadata *metav1.ObjectMeta) {
	if w.Old == nil {
		rest.WipeObjectMetaSystemFields(metadata)
	}
	metadata.ResourceVersion, metadata.ManagedFields = "", nil
	metadata.Namespace = w.namespace(metadata.Namespace)
	w.nameGenerated = metadata.Name == "" && metadata.GenerateName != ""
	if w.nameGenerated {
		metadata.Name = GeneratedName(metadata.GenerateName)
	}
	w.verdict.DropRepeatedOwners(metadata)
}

func (w *write) namespace(given string) string {
	if !w.definition.Namespaced() {
		return ""
	}
	return cmp.Or(given, w.Namespace, metav1.NamespaceDefault)
}

// GeneratedName returns a name that the server could generate, always the same
// one so that reports do not vary.
func GeneratedName(prefix string) string {
	return prefix[:min(len(prefix), names.MaxGeneratedNameLength)] + "xxxxx"
}

// DropRepeatedOwners removes an owner that is given twice, with the server's warning.
func (v *Verdict) DropRepeatedOwners(metadata metav1.Object) {
	owners := metadata.GetOwnerReferences()
	if len(owners) < 2 {
		return
	}
	var repeated []string
	seen := map[string][]metav1.OwnerReference{}
	owners = slices.DeleteFunc(owners, func(owner metav1.OwnerReference) bool {
		key := string(owner.UID) + "/" + owner.Name
		same := func(other metav1.OwnerReference) bool { return reflect.DeepEqual(owner, other) }
		if slices.ContainsFunc(seen[key], same) {
			repeated = append(repeated, string(owner.UID))
			return true
		}
		seen[key] = append(seen[key], owner)
		return false
	})
	if len(repeated) > 0 {
		metadata.SetOwnerReferences(owners)
		v.AddWarning("", fmt.Sprintf(handlers.DuplicateOwnerReferencesWarningFormat, strings.Join(repeated, ", ")))
	}
}

// create takes the steps of rest.BeforeCreate, which itself returns the errors only as text.
func (w *write) create(ctx context.Context, strategy rest.RESTCreateStrategy) {
	if !w.mutate(ctx, nil) {
		return
	}
	if w.setsStatus() {
		w.verdict.Dropped = append(w.verdict.Dropped, "status")
	}
	strategy.PrepareForCreate(ctx, &w.object)
	if !w.version.surelyValid(ctx, &w.object) {
		if errs := rest.ValidateCreate(ctx, &w.object, strategy); len(errs) > 0 {
			w.verdict.addErrors(errs)
			return
		}
	}
	for _, text := range strategy.WarningsOnCreate(ctx, &w.object) {
		w.verdict.AddWarning("", text)
	}
	w.validateByPolicies(ctx, nil)
}

// update takes the steps of rest.BeforeUpdate.
func (w *write) update(ctx context.Context, strategy rest.RESTUpdateStrategy) error {
	old, err := w.readOld()
	if err != nil {
		return fmt.Errorf("the old object: %w", err)
	}
	if !w.mutate(ctx, old) {
		return nil
	}
	if w.setsStatus() && !w.Status && !reflect.DeepEqual(w.object.Object["status"], old.Object["status"]) {
		w.verdict.Dropped = append(w.verdict.Dropped, "status")
	}
	w.object.SetGeneration(old.GetGeneration())
	w.object.SetResourceVersion(old.GetResourceVersion())
	strategy.PrepareForUpdate(ctx, &w.object, old)
	w.inheritSystemFields(old)
	if errs := rest.ValidateUpdate(ctx, &w.object, old, strategy); len(errs) > 0 {
		w.verdict.addErrors(errs)
		return nil
	}
	for _, text := range strategy.WarningsOnUpdate(ctx, &w.object, old) {
		w.verdict.AddWarning("", text)
	}
	w.validateByPolicies(ctx, old)
	return nil
}

func (w *write) setsStatus() bool {
	_, given := w.Object["status"]
	return given && w.version.hasStatus()
}

func (w *write) inheritSystemFields(old *unstructured.Unstructured) {
	w.object.SetUID(cmp.Or(w.object.GetUID(), old.GetUID()))
	w.object.SetCreationTimestamp(old.GetCreationTimestamp())
	deleted := old.GetDeletionTimestamp()
	if deleted != nil {
		w.object.SetDeletionTimestamp(deleted)
	}
	w.object.SetDeletionGracePeriodSeconds(cmp.Or(w.object.GetDeletionGracePeriodSeconds(),
		old.GetDeletionGracePeriodSeconds()))
}
