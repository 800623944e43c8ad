package main

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apiextensions-apiserver/pkg/registry/customresource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/registry/rest"

	"github.com/reeve/reeve/internal/crd/catalog"
	"github.com/reeve/reeve/internal/manifest"
)

func init() { children["validate-strategy"] = timeStrategy }

// bareStrategy is the server's code for one kind, with nothing of reeve's around it.
type bareStrategy struct {
	rest.RESTCreateStrategy
	structural *structuralschema.Structural
}

// timeStrategy prints the CPU time of pruning, defaulting and validating objects
// that are already decoded, with strategies that are already compiled.
func timeStrategy(args []string) error {
	crds, crdErr := catalog.Read(args[:1], nil)
	objects, err := manifest.ReadFile(args[1])
	if err := errors.Join(crdErr, err); err != nil {
		return err
	}
	strategies := map[schema.GroupVersionKind]*bareStrategy{}
	for _, object := range objects {
		kind := object.GroupVersionKind()
		if strategies[kind] == nil {
			if strategies[kind], err = compileStrategy(crds[kind.GroupKind()], kind); err != nil {
				return err
			}
		}
	}
	debug.SetGCPercent(300) // reeve too collects less often.
	runtime.GC()
	start := OwnCPU()
	for _, object := range objects {
		if err := strategies[object.GroupVersionKind()].create(&unstructured.Unstructured{
			Object: object.Content,
		}); err != nil {
			return err
		}
	}
	fmt.Print(OwnCPU() - start)
	return nil
}

func (s *bareStrategy) create(object *unstructured.Unstructured) error {
	if s.NamespaceScoped() {
		object.SetNamespace("default")
	}
	pruning.Prune(object.Object, s.structural, true)
	defaulting.PruneNonNullableNullsWithoutDefaults(object.Object, s.structural)
	defaulting.Default(object.Object, s.structural)
	s.PrepareForCreate(context.Background(), object)
	return rest.ValidateCreate(context.Background(), object, s.RESTCreateStrategy).ToAggregate()
}

func compileStrategy(entry catalog.Entry, kind schema.GroupVersionKind) (*bareStrategy, error) {
	crd := &apiextensions.CustomResourceDefinition{}
	if err := apiextensionsv1.Convert_v1_CustomResourceDefinition_To_apiextensions_CustomResourceDefinition(entry.CRD(),
		crd, nil); err != nil {
		return nil, err
	}
	versionSchema, schemaErr := apiextensions.GetSchemaForVersion(crd, kind.Version)
	subresources, err := apiextensions.GetSubresourcesForVersion(crd, kind.Version)
	if err := errors.Join(schemaErr, err); err != nil {
		return nil, err
	}
	if subresources == nil {
		subresources = &apiextensions.CustomResourceSubresources{}
	}
	structural, structuralErr := structuralschema.NewStructural(versionSchema.OpenAPIV3Schema)
	validator, _, err := validation.NewSchemaValidator(versionSchema.OpenAPIV3Schema)
	if err := errors.Join(structuralErr, err); err != nil {
		return nil, err
	}
	strategy := customresource.NewStrategy(nil, entry.Namespaced(), kind, validator, nil, structural,
		subresources.Status, subresources.Scale, nil)
	return &bareStrategy{strategy, structural}, nil
}
