package admission

import (
	"fmt"
	"maps"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/reeve/reeve/internal/manifest/gotype"
)

// Load is [New] of a decoded apiextensions.k8s.io/v1 object, which must not
// change afterwards. A version's schema is decoded when it is first used.
func Load(content map[string]any) (*Definition, error) {
	if content["apiVersion"] != apiextensionsv1.SchemeGroupVersion.String() {
		return nil, fmt.Errorf("a CustomResourceDefinition must be %s, not %v", apiextensionsv1.SchemeGroupVersion,
			content["apiVersion"])
	}
	crd := &apiextensionsv1.CustomResourceDefinition{}
	rest, schemas := cutSchemas(content)
	if err := decodePart(rest, crd); err != nil {
		return nil, err
	}
	d := New(crd)
	for i, given := range crd.Spec.Versions {
		v, part := d.versions[given.Name], map[string]any{"schema": schemas[i]}
		v.decodeSchema = sync.OnceValue(func() error {
			var decoded apiextensionsv1.CustomResourceDefinitionVersion
			if err := decodePart(part, &decoded); err != nil {
				return err
			}
			v.Schema = decoded.Schema
			return nil
		})
	}
	return d, nil
}

// cutSchemas returns a CRD without its versions' schemas, and those in order.
func cutSchemas(content map[string]any) (rest map[string]any, schemas []any) {
	spec, _ := content["spec"].(map[string]any)
	versions, ok := spec["versions"].([]any)
	if !ok {
		return content, nil
	}
	bare := make([]any, len(versions))
	for i, item := range versions {
		fields, ok := item.(map[string]any)
		bare[i], schemas = item, append(schemas, fields["schema"])
		if ok {
			bare[i] = with(fields, "schema", nil)
		}
	}
	return with(content, "spec", with(spec, "versions", bare)), schemas
}

func with(fields map[string]any, key string, value any) map[string]any {
	changed := maps.Clone(fields)
	changed[key] = value
	return changed
}

func decodePart(content map[string]any, into any) error {
	if _, err := gotype.Decode(content, into); err != nil {
		return fmt.Errorf("not a valid CustomResourceDefinition: %w", err)
	}
	return nil
}
