package kube

import (
	"encoding/json"
	"fmt"
	"reflect"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"
)

// MergeLocally applies a patch as the server would, but for defaults, conversions and admission.
// A kind whose merge keys are unknown takes a strategic or apply patch as a plain merge.
func MergeLocally(resource *Resource, live, patch []byte, patchType types.PatchType) ([]byte, error) {
	switch patchType {
	case types.JSONPatchType:
		operations, err := jsonpatch.DecodePatch(patch)
		if err != nil {
			return nil, err
		}
		return operations.Apply(live)
	case types.StrategicMergePatchType, types.ApplyYAMLPatchType:
		if typed, err := scheme.Scheme.New(resource.GroupVersion().WithKind(resource.Kind)); err == nil {
			return strategicpatch.StrategicMergePatch(live, patch, typed)
		}
	}
	return jsonpatch.MergePatch(live, patch)
}

// changesNothing reports whether a patch is surely a no-op. When it says no,
// the patch may be one all the same: only the server knows stringData, quantities and defaults.
func changesNothing(resource *Resource, live *Object, patch []byte, patchType types.PatchType) bool {
	merged, err := MergeLocally(resource, live.JSON, patch, patchType)
	if err != nil {
		return false
	}
	return sameJSON(live.JSON, merged)
}

func sameJSON(a, b []byte) bool {
	left, leftErr := decode(a)
	right, rightErr := decode(b)
	return leftErr == nil && rightErr == nil && reflect.DeepEqual(left, right)
}

// edited returns the JSON of a body after edit has changed its decoded form.
func edited(body []byte, edit func(map[string]any) error) ([]byte, error) {
	fields, err := decode(body)
	if err != nil {
		return nil, err
	}
	if fields == nil {
		return nil, fmt.Errorf("an object must be a mapping, not %s", body)
	}
	if err := edit(fields); err != nil {
		return nil, err
	}
	return json.Marshal(fields)
}
