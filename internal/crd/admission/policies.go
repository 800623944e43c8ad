package admission

import (
	"context"
	"fmt"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/crdserverscheme"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured/unstructuredscheme"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"
)

// mutate lets mutating policies change the object, and reports whether the request goes on.
func (w *write) mutate(ctx context.Context, old *unstructured.Unstructured) bool {
	if w.Policies == nil {
		return true
	}
	err := w.Policies.Admit(ctx, w.attributes(old), w.definition.objectInterfaces())
	w.verdict.Refuse(err)
	return err == nil
}

// validateByPolicies is the last check, which the server makes only on an object that its schema allows.
func (w *write) validateByPolicies(ctx context.Context, old *unstructured.Unstructured) {
	if w.Policies != nil {
		w.verdict.Refuse(w.Policies.Validate(ctx, w.attributes(old), w.definition.objectInterfaces()))
	}
}

func (w *write) attributes(old *unstructured.Unstructured) admission.Attributes {
	if old == nil {
		return w.Attributes(&w.object, nil, w.version.kind, w.definition.Plural())
	}
	return w.Attributes(&w.object, old, w.version.kind, w.definition.Plural())
}

// objectInterfaces lets a policy that names one version of the kind see an object of another.
func (d *Definition) objectInterfaces() admission.ObjectInterfaces {
	versions := runtime.NewEquivalentResourceRegistry()
	for _, name := range d.Served() {
		kind := d.versions[name].kind
		versions.RegisterKindFor(kind.GroupVersion().WithResource(d.Plural()), "", kind)
		versions.RegisterKindFor(kind.GroupVersion().WithResource(d.Plural()), "status", kind)
	}
	return &admission.RuntimeObjectInterfaces{
		ObjectCreater:            unstructuredscheme.NewUnstructuredCreator(),
		ObjectTyper:              crdserverscheme.NewUnstructuredObjectTyper(),
		ObjectDefaulter:          converter{d},
		ObjectConvertor:          converter{d},
		EquivalentResourceMapper: versions,
	}
}

// converter converts and defaults a CRD's resources, as the strategy None does.
type converter struct{ *Definition }

func (c converter) Default(object runtime.Object) {
	content := object.(runtime.Unstructured).UnstructuredContent()
	v := c.versionOf(content)
	if v != nil {
		if shape, err := v.shape(); err == nil {
			defaulting.Default(content, shape.structural)
		}
	}
}

func (c converter) Convert(in, out, _ any) error {
	from, fromOK := in.(*unstructured.Unstructured)
	to, toOK := out.(*unstructured.Unstructured)
	if !fromOK || !toOK {
		return fmt.Errorf("cannot convert %T to %T", in, out)
	}
	apiVersion := to.GetAPIVersion()
	to.Object = runtime.DeepCopyJSON(from.Object)
	if apiVersion != "" {
		to.SetAPIVersion(apiVersion)
	}
	return nil
}

func (c converter) ConvertToVersion(in runtime.Object, target runtime.GroupVersioner) (runtime.Object, error) {
	out := in.DeepCopyObject()
	kind := in.GetObjectKind().GroupVersionKind()
	if kind, ok := target.KindForGroupVersionKinds([]schema.GroupVersionKind{kind}); ok {
		out.GetObjectKind().SetGroupVersionKind(kind)
	}
	return out, nil
}

func (converter) ConvertFieldLabel(_ schema.GroupVersionKind, label, value string) (string, string, error) {
	return label, value, nil
}
