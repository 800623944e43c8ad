package admission

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/registry/customresourcedefinition"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/warning"

	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/manifest/gotype"
)

// Check returns an error when the server would not install the CRD for the sake
// of the named version. It costs about as much as compiling that version, and
// does both side by side, once.
func (d *Definition) Check(versionName string) error {
	if v, ok := d.versions[versionName]; ok {
		return v.check()
	}
	return nil
}

func (d *Definition) checkVersion(ctx context.Context, v *version) error {
	if err := v.decodeSchema(); err != nil {
		return err
	}
	var compiling sync.WaitGroup
	defer compiling.Wait()
	compiling.Go(func() { _, _ = v.strategies() }) // Admit returns its error

	alone := *d.crd
	alone.Spec.Versions = []apiextensionsv1.CustomResourceDefinitionVersion{*v.DeepCopy()}
	if v.Schema != nil && v.Schema.OpenAPIV3Schema != nil {
		dropCostlyDefaults(alone.Spec.Versions[0].Schema.OpenAPIV3Schema)
	}
	alone.Spec.Versions[0].Storage = true
	// Installers fill in webhooks and certificates, and neither bears on a schema.
	alone.Spec.Conversion = &apiextensionsv1.CustomResourceConversion{Strategy: apiextensionsv1.NoneConverter}
	alone.Spec.PreserveUnknownFields = false
	var verdict Verdict
	if _, err := install(ctx, &alone, nil, &verdict); err != nil {
		return err
	}
	var faults []string
	for _, cause := range verdict.Causes {
		faults = append(faults, strings.Replace(cause.String(), "spec.validation.", "", 1))
	}
	if len(faults) > 0 {
		return fmt.Errorf("the API server would refuse version %s of %s: %s", v.Name, d.crd.Name,
			strings.Join(faults, "; "))
	}
	return nil
}

// Install gives the server's verdict on creating the whole CRD. It leaves out [Verdict.Stored].
func (d *Definition) Install(ctx context.Context) (Verdict, error) {
	var verdict Verdict
	_, err := install(ctx, d.CRD(), nil, &verdict)
	return verdict, err
}

// dropCostlyDefaults removes the list and object defaults of optional fields that
// have CEL rules at or below them, and reports whether the schema has a rule. To
// check such a default the server compiles those rules again, which more than
// doubles the time. A bad one still shows, in each object that takes it.
func dropCostlyDefaults(schema *apiextensionsv1.JSONSchemaProps) (hasRules bool) {
	hasRules = len(schema.XValidations) > 0
	for name, property := range schema.Properties {
		if !dropCostlyDefaults(&property) {
			continue
		}
		hasRules = true
		if (property.Type == "object" || property.Type == "array") && !slices.Contains(schema.Required, name) {
			property.Default = nil
			schema.Properties[name] = property
		}
	}
	return schema.Items != nil && schema.Items.Schema != nil && dropCostlyDefaults(schema.Items.Schema) || hasRules
}

var crdKind = apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition")

// AdmitCRD gives the server's verdict on a request for a v1 CustomResourceDefinition itself.
func AdmitCRD(ctx context.Context, request Request) (Verdict, error) {
	var verdict Verdict
	crd := &apiextensionsv1.CustomResourceDefinition{}
	unknown, err := decodeCRD(request.Object, crd)
	if err != nil {
		return Undecodable(crdKind, err), nil
	}
	verdict.NoteUnknown(request, unknown, nil)
	var old *apiextensionsv1.CustomResourceDefinition
	if request.Old != nil {
		old = &apiextensionsv1.CustomResourceDefinition{}
		if _, err := decodeCRD(request.Old, old); err != nil {
			return verdict, fmt.Errorf("the old object: %w", err)
		}
	}
	internal, err := install(ctx, crd, old, &verdict)
	if err != nil || !verdict.Accepted() {
		return verdict, err
	}
	if err := apiextensionsv1.Convert_apiextensions_CustomResourceDefinition_To_v1_CustomResourceDefinition(internal,
		crd, nil); err != nil {
		return verdict, err
	}
	if request.Policies != nil {
		var stored runtime.Object
		if old != nil {
			stored = old
		}
		attributes := request.Attributes(crd, stored, crdKind, "customresourcedefinitions")
		types := admission.NewObjectInterfacesFromScheme(runtime.NewScheme()) // One version needs no conversion.
		verdict.Refuse(request.Policies.Validate(warning.WithWarningRecorder(ctx, &verdict), attributes, types))
		if !verdict.Accepted() {
			return verdict, nil
		}
	}
	verdict.Stored, err = runtime.DefaultUnstructuredConverter.ToUnstructured(crd)
	manifest.DropServerFields(verdict.Stored)
	return verdict, err
}

// decodeCRD decodes as the server does, and returns the paths of unknown fields.
func decodeCRD(content map[string]any, crd *apiextensionsv1.CustomResourceDefinition) (unknown []string, err error) {
	unknown, err = gotype.Decode(content, crd)
	apiextensionsv1.SetObjectDefaults_CustomResourceDefinition(crd)
	return unknown, err
}

// install runs the strategy for CRDs, as a create when old is nil.
func install(
	ctx context.Context, crd, old *apiextensionsv1.CustomResourceDefinition, verdict *Verdict,
) (*apiextensions.CustomResourceDefinition, error) {
	internal, err := toInternal(crd)
	if err != nil {
		return nil, err
	}
	strategy := customresourcedefinition.NewStrategy(nil)
	if old == nil {
		strategy.PrepareForCreate(ctx, internal)
		verdict.addErrors(rest.ValidateCreate(ctx, internal, strategy))
		verdict.Warnings = append(verdict.Warnings, strategy.WarningsOnCreate(ctx, internal)...)
		return internal, nil
	}
	stored, err := toInternal(old)
	if err != nil {
		return nil, err
	}
	// Scope and kind are fixed only once a CRD is established, as a stored one is.
	apiextensions.SetCRDCondition(stored, apiextensions.CustomResourceDefinitionCondition{
		Type: apiextensions.Established, Status: apiextensions.ConditionTrue,
	})
	internal.Generation = stored.Generation
	strategy.PrepareForUpdate(ctx, internal, stored)
	verdict.addErrors(rest.ValidateUpdate(ctx, internal, stored, strategy))
	verdict.Warnings = append(verdict.Warnings, strategy.WarningsOnUpdate(ctx, internal, stored)...)
	internal.Status.Conditions = nil
	return internal, nil
}

func toInternal(crd *apiextensionsv1.CustomResourceDefinition) (*apiextensions.CustomResourceDefinition, error) {
	internal := &apiextensions.CustomResourceDefinition{}
	err := apiextensionsv1.Convert_v1_CustomResourceDefinition_To_apiextensions_CustomResourceDefinition(crd, internal,
		nil)
	rest.WipeObjectMetaSystemFields(internal)
	internal.Namespace, internal.ResourceVersion = "", "1"
	return internal, err
}
