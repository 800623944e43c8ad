package main

import (
	"encoding/base64"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/reeve/reeve/internal/kube"
	"github.com/reeve/reeve/internal/watches"
)

// objects are keyed by Kind.group/namespace/name.
type objects map[string]map[string]any

// essence keeps what a role decides: it leaves out the objects and fields of
// the server and its controllers, and the marks and conditions of the operator's runtime.
func (c *comparison) essence(all []unstructured.Unstructured) objects {
	kept := objects{}
	for _, original := range all {
		// An object that is no more than a name has no managers.
		if managers := original.GetManagedFields(); len(managers) > 0 && !slices.ContainsFunc(managers, isClient) {
			continue
		}
		object := original.DeepCopy()
		kind := object.GroupVersionKind().GroupKind()
		if i := slices.IndexFunc(c.watches.Watches, func(w *watches.Watch) bool { return w.GroupKind() == kind }); i >= 0 {
			dropRuntimeState(object, c.watches.Watches[i])
		} else {
			delete(object.Object, "status")
		}
		dropMarks(object)
		if kind.String() == "Secret" {
			decodeData(object)
		}
		kept[path.Join(kind.String(), object.GetNamespace(), object.GetName())] = object.Object
	}
	return kept
}

func isClient(entry metav1.ManagedFieldsEntry) bool {
	return entry.Manager != "kube-controller-manager"
}

func dropMarks(object *unstructured.Unstructured) {
	for _, field := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "ownerReferences"} {
		unstructured.RemoveNestedField(object.Object, "metadata", field)
	}
	annotations := object.GetAnnotations()
	maps.DeleteFunc(annotations, func(name, _ string) bool {
		return strings.HasPrefix(name, "operator-sdk/primary-resource") || strings.HasPrefix(name, "wanted-by.reeve.dev/") ||
			name == kube.InventoryAnnotation || name == "deployment.kubernetes.io/revision"
	})
	if len(annotations) == 0 {
		annotations = nil
	}
	object.SetAnnotations(annotations)
}

// dropRuntimeState removes from a watched resource what an operator writes and ansible-playbook does not.
func dropRuntimeState(object *unstructured.Unstructured, watch *watches.Watch) {
	object.SetFinalizers(nil)
	status, _ := object.Object["status"].(map[string]any)
	if watch.ManageStatus {
		conditions, _ := status["conditions"].([]any)
		conditions = slices.DeleteFunc(conditions, func(item any) bool {
			condition, _ := item.(map[string]any)
			return slices.Contains([]any{"Running", "Successful", "Failure"}, condition["type"]) || condition["reason"] == "RunSucceeded"
		})
		delete(status, "observedGeneration")
		if delete(status, "conditions"); len(conditions) > 0 {
			status["conditions"] = conditions
		}
	}
	if len(status) == 0 {
		delete(object.Object, "status")
	}
}

// decodeData lets a Secret's fixed words be told from its random ones.
func decodeData(secret *unstructured.Unstructured) {
	data, _ := secret.Object["data"].(map[string]any)
	for key, encoded := range data {
		text, _ := encoded.(string)
		plain, _ := base64.StdEncoding.DecodeString(text) // the server stores nothing else
		data[key] = string([]rune(string(plain)))
	}
}

// changedSince returns the objects that are new or different, and nil for each that is gone.
func (o objects) changedSince(before objects) objects {
	changed := maps.Clone(o)
	for id, old := range before {
		if changed[id] = o[id]; reflect.DeepEqual(o[id], old) {
			delete(changed, id)
		}
	}
	return changed
}

func (o objects) withoutStatus() objects {
	stripped := objects{}
	for id, object := range o {
		stripped[id] = maps.Clone(object)
		delete(stripped[id], "status")
	}
	return stripped
}
