// Package admission gives the API server's verdict on a custom resource,
// without a server.
//
// Pruning, defaulting and every check are the server's own code, called in the
// order of its request handler. A version of a CRD is compiled once, when it is
// first used. Everything here is safe for concurrent use.
package admission

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apiextensions-apiserver/pkg/crdserverscheme"
	"k8s.io/apiextensions-apiserver/pkg/registry/customresource"
	"k8s.io/apimachinery/pkg/runtime/schema"
	apiversion "k8s.io/apimachinery/pkg/version"
	"k8s.io/apiserver/pkg/cel/environment"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/reeve/reeve/internal/kubeversion"
)

// Definition is a CRD that can judge its resources.
type Definition struct {
	crd      *apiextensionsv1.CustomResourceDefinition
	versions map[string]*version
	storage  *version
}

// version is one version of a CRD. Its functions compute once.
type version struct {
	*apiextensionsv1.CustomResourceDefinitionVersion
	kind schema.GroupVersionKind
	// decodeSchema sets Schema, where [Load] has put that off.
	decodeSchema func() error
	shape        func() (*shape, error)
	strategies   func() (*strategies, error)
	// withoutRules leaves out CEL, which tells CEL's errors from the others.
	withoutRules func() (*strategies, error)
	check        func() error
	shortcut     func() (*shortcut, error)
	// creates counts the requests so far, since the shortcut pays for its compiling only over many.
	creates atomic.Int64
}

// shape is what pruning and defaulting need, and is cheap to build.
type shape struct {
	props      *apiextensions.JSONSchemaProps
	structural *structuralschema.Structural
	defaults   *defaultTree
}

type strategies struct {
	create rest.RESTCreateStrategy
	update rest.RESTUpdateStrategy
	status rest.RESTUpdateStrategy
}

// New takes over a CRD. It compiles nothing and checks nothing: see [Definition.Check].
func New(crd *apiextensionsv1.CustomResourceDefinition) *Definition {
	apiextensionsv1.SetObjectDefaults_CustomResourceDefinition(crd)
	d := &Definition{crd: crd, versions: map[string]*version{}}
	for i := range crd.Spec.Versions {
		v := &version{CustomResourceDefinitionVersion: &crd.Spec.Versions[i]}
		v.kind = d.GroupKind().WithVersion(v.Name)
		v.decodeSchema = func() error { return nil }
		v.shape = sync.OnceValues(v.buildShape)
		v.strategies = sync.OnceValues(func() (*strategies, error) { return d.compile(v, true) })
		v.withoutRules = sync.OnceValues(func() (*strategies, error) { return d.compile(v, false) })
		v.shortcut = sync.OnceValues(func() (*shortcut, error) { return d.compileShortcut(v) })
		v.check = sync.OnceValue(func() error { return d.checkVersion(context.Background(), v) })
		d.versions[v.Name] = v
		if v.Storage {
			d.storage = v
		}
	}
	return d
}

// CRD returns the definition with its defaults, and without any schema that
// cannot be decoded. Callers must not change it.
func (d *Definition) CRD() *apiextensionsv1.CustomResourceDefinition {
	for _, v := range d.versions {
		_ = v.decodeSchema() // Using the version reports it.
	}
	return d.crd
}

// GroupKind names the resources that the definition judges.
func (d *Definition) GroupKind() schema.GroupKind {
	return schema.GroupKind{Group: d.crd.Spec.Group, Kind: d.crd.Spec.Names.Kind}
}

// Plural returns the name of the resource in URLs and in the rules of policies.
func (d *Definition) Plural() string { return d.crd.Spec.Names.Plural }

// Namespaced reports whether the resources live in namespaces.
func (d *Definition) Namespaced() bool { return d.crd.Spec.Scope != apiextensionsv1.ClusterScoped }

// Served returns the names of the served versions, the most mature first.
func (d *Definition) Served() []string {
	var names []string
	for _, v := range d.versions {
		if v.Served {
			names = append(names, v.Name)
		}
	}
	slices.SortFunc(names, func(a, b string) int { return apiversion.CompareKubeAwareVersionStrings(b, a) })
	return names
}

func (v *version) buildShape() (*shape, error) {
	if err := v.decodeSchema(); err != nil {
		return nil, err
	}
	if v.Schema == nil || v.Schema.OpenAPIV3Schema == nil {
		return nil, fmt.Errorf("version %s has no schema", v.Name)
	}
	props := &apiextensions.JSONSchemaProps{}
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(v.Schema.OpenAPIV3Schema,
		props, nil); err != nil {
		return nil, err
	}
	structural, err := structuralschema.NewStructural(props)
	if err == nil {
		// The defaults are shared with props, and pruning changes them.
		structural = structural.DeepCopy()
		err = defaulting.PruneDefaults(structural)
	}
	if err != nil {
		return nil, fmt.Errorf("the schema of version %s: %w", v.Name, err)
	}
	return &shape{props: props, structural: structural, defaults: newDefaultTree(structural)}, nil
}

func (v *version) hasStatus() bool { return v.Subresources != nil && v.Subresources.Status != nil }

func (d *Definition) compile(v *version, rules bool) (*strategies, error) {
	shape, err := v.shape()
	if err != nil {
		return nil, err
	}
	validator, err := newValidator(shape.props)
	if err != nil {
		return nil, err
	}
	var statusValidator validation.SchemaValidator
	if status, ok := shape.props.Properties["status"]; ok && v.hasStatus() {
		if statusValidator, err = newValidator(&status); err != nil {
			return nil, err
		}
	}
	structural := shape.structural
	if !rules {
		structural = structural.DeepCopy()
		dropRules(structural)
	}
	return d.newStrategies(v, structural, validator, statusValidator)
}

func (d *Definition) newStrategies(
	v *version, structural *structuralschema.Structural, validator, statusValidator validation.SchemaValidator,
) (*strategies, error) {
	var subresources apiextensions.CustomResourceSubresources
	if v.Subresources != nil {
		convert := apiextensionsv1.Convert_v1_CustomResourceSubresources_To_apiextensions_CustomResourceSubresources
		if err := convert(v.Subresources, &subresources, nil); err != nil {
			return nil, err
		}
	}
	strategy := customresource.NewStrategy(crdserverscheme.NewUnstructuredObjectTyper(), d.Namespaced(), v.kind,
		validator, statusValidator, structural, subresources.Status, subresources.Scale, v.SelectableFields)
	return &strategies{create: strategy, update: strategy, status: customresource.NewStatusStrategy(strategy)}, nil
}

func newValidator(props *apiextensions.JSONSchemaProps) (validation.SchemaValidator, error) {
	openAPI, err := toOpenAPI(props)
	return validation.NewSchemaValidatorFromOpenAPI(openAPI), err
}

// toOpenAPI converts as the server does, but for a change that its emulation leaves out: before 1.36 it did not check
// the formats of numbers.
func toOpenAPI(props *apiextensions.JSONSchemaProps) (*spec.Schema, error) {
	stripUnsupported := validation.StripUnsupportedFormatsPostProcessorForVersion(
		environment.DefaultCompatibilityVersion())
	checksNumbers := !kubeversion.Before(36)
	converted := &spec.Schema{}
	err := validation.ConvertJSONSchemaPropsWithPostProcess(props, converted, func(s *spec.Schema) error {
		if !checksNumbers && (s.Type.Contains("integer") || s.Type.Contains("number")) {
			s.Format = ""
		}
		return stripUnsupported(s)
	})
	return converted, err
}

func dropRules(structural *structuralschema.Structural) {
	visitor := structuralschema.Visitor{
		Structural: func(s *structuralschema.Structural) bool {
			s.XValidations = nil
			return true
		},
		NestedValueValidation: func(s *structuralschema.NestedValueValidation) bool {
			s.XValidations = nil
			return true
		},
	}
	visitor.Visit(structural)
}

// deprecation returns the warning that the server sends with every request for the version.
func (d *Definition) deprecation(v *version) string {
	if v.DeprecationWarning != nil {
		return *v.DeprecationWarning
	}
	warning := fmt.Sprintf("%s %s is deprecated", v.kind.GroupVersion(), v.kind.Kind)
	for _, name := range d.Served() {
		newer := d.versions[name]
		if !newer.Deprecated && apiversion.CompareKubeAwareVersionStrings(name, v.Name) > 0 {
			return fmt.Sprintf("%s; use %s %s", warning, newer.kind.GroupVersion(), v.kind.Kind)
		}
	}
	return warning
}
