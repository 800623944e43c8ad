package preview

import (
	"encoding/base64"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func stringDataOf(object *unstructured.Unstructured) map[string]any {
	if object.GetAPIVersion() != "v1" || object.GetKind() != "Secret" {
		return nil
	}
	plain, _ := object.Object["stringData"].(map[string]any)
	return plain
}

// giveData puts a Secret's stringData into its data too, where roles read it back. It reports whether there was any.
func giveData(object *unstructured.Unstructured) bool {
	plain := stringDataOf(object)
	for key, text := range plain {
		encoded := base64.StdEncoding.EncodeToString(fmt.Append(nil, text))
		// It fails only where data is no mapping, which the role will then see.
		_ = unstructured.SetNestedField(object.Object, encoded, "data", key)
	}
	return plain != nil
}

// takeData undoes that, so that the output is what the role wrote.
func takeData(object *unstructured.Unstructured) {
	data, _ := object.Object["data"].(map[string]any)
	for key := range stringDataOf(object) {
		delete(data, key)
		if len(data) == 0 {
			delete(object.Object, "data")
		}
	}
}
