package admission

import (
	"cmp"
	"fmt"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reeve/reeve/internal/manifest"
)

// decode does what the server's decoder does to a request's body, and returns
// the paths of the unknown fields. In passing it lets prepare change the metadata.
func (d *Definition) decode(object map[string]any, shape *shape, prepare func(*metav1.ObjectMeta)) ([]string, error) {
	metadata, found, unknown, err := objectmeta.GetObjectMetaWithOptions(object,
		objectmeta.ObjectMetaOptions{ReturnUnknownFieldPaths: true})
	if err != nil {
		return nil, err
	}
	if !found {
		metadata = &metav1.ObjectMeta{}
	}
	unknown = append(unknown, d.prune(object, shape)...)
	fault, embedded := objectmeta.CoerceWithOptions(nil, object, shape.structural, false,
		objectmeta.CoerceOptions{ReturnUnknownFieldPaths: true})
	if fault != nil {
		return nil, fault
	}
	prepare(metadata)
	return append(unknown, embedded...), objectmeta.SetObjectMeta(object, metadata)
}

func (d *Definition) prune(object map[string]any, shape *shape) []string {
	if d.crd.Spec.PreserveUnknownFields {
		return nil
	}
	unknown := pruning.PruneWithOptions(object, shape.structural, true,
		structuralschema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})
	defaulting.PruneNonNullableNullsWithoutDefaults(object, shape.structural)
	return unknown
}

// read does what the server does to an object that it takes from storage.
func (d *Definition) read(object map[string]any, v *version) error {
	shape, err := v.shape()
	if err != nil {
		return err
	}
	metadata, found, err := objectmeta.GetObjectMeta(object, true)
	if err != nil {
		return err
	}
	d.prune(object, shape)
	if fault := objectmeta.Coerce(nil, object, shape.structural, false, true); fault != nil {
		return fault
	}
	defaulting.Default(object, shape.structural)
	if !found {
		return nil
	}
	return objectmeta.SetObjectMeta(object, metadata)
}

// convert changes the version as the None strategy does, and returns the fields that are lost.
func (d *Definition) convert(object map[string]any, to *version) ([]string, error) {
	shape, err := to.shape()
	if err != nil {
		return nil, err
	}
	object["apiVersion"] = to.kind.GroupVersion().String()
	return d.prune(object, shape), nil
}

func (d *Definition) convertsByWebhook() bool {
	return d.crd.Spec.Conversion.Strategy == apiextensionsv1.WebhookConverter
}

// readOld returns the old object in the request's version, with the metadata that storage gives it.
func (w *write) readOld() (*unstructured.Unstructured, error) {
	d := w.definition
	content, err := d.Default(w.Old)
	if err != nil {
		return nil, err
	}
	if d.versionOf(content) != w.version {
		if d.convertsByWebhook() {
			return nil, fmt.Errorf("only the CRD's webhook can convert it: give it as %s",
				w.version.kind.GroupVersion())
		}
		if _, err := d.convert(content, w.version); err != nil {
			return nil, err
		}
	}
	old := &unstructured.Unstructured{Object: content}
	if old.GetName() == "" {
		old.SetName(w.object.GetName())
	}
	old.SetNamespace(w.namespace(old.GetNamespace()))
	old.SetGeneration(max(old.GetGeneration(), 1))
	old.SetResourceVersion("1")
	old.SetUID(cmp.Or(old.GetUID(), w.object.GetUID()))
	old.SetManagedFields(nil)
	return old, nil
}

// store takes the object to storage and back, which defaults it once more.
func (w *write) store() error {
	d, object := w.definition, w.object.Object
	storage := cmp.Or(d.storage, w.version)
	if storage != w.version && d.convertsByWebhook() {
		storage = w.version // assume that the webhook loses nothing
	}
	if storage != w.version {
		lost, err := d.convert(object, storage)
		if err != nil {
			return err
		}
		w.verdict.Dropped = append(w.verdict.Dropped, lost...)
	}
	shape, err := storage.shape()
	if err != nil {
		return err
	}
	// Within one version only a status that the strategy took away can lack its defaults.
	_, hasStatus := object["status"]
	status := shape.structural.Properties["status"]
	if storage != w.version {
		w.verdict.Defaulted = append(w.verdict.Defaulted, shape.defaults.missing(object)...)
		defaulting.Default(object, shape.structural)
		_, err = d.convert(object, w.version)
	} else if !hasStatus && status.Default.Object != nil {
		w.verdict.Defaulted = append(w.verdict.Defaulted, "status")
		object["status"] = runtime.DeepCopyJSONValue(status.Default.Object)
		defaulting.Default(object["status"], &status)
	}
	slices.Sort(w.verdict.Defaulted)
	w.verdict.Defaulted = slices.Compact(w.verdict.Defaulted)
	manifest.DropServerFields(object)
	if w.nameGenerated {
		w.object.SetName("")
	}
	w.verdict.Stored = object
	return err
}
