package compare

import (
	"encoding/base64"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reeve/reeve/internal/harness/track"
	"github.com/reeve/reeve/internal/kube"
	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/operator"
	"github.com/reeve/reeve/internal/operator/runner"
)

// objects are keyed by Kind.group/namespace/name.
type objects map[string]map[string]any

// essence keeps what a role decides: it leaves out the objects and fields of the server
// and its controllers, and the marks and conditions of the operator's runtime.
func (c *Comparison) essence(all []object) objects {
	kept := objects{}
	for _, original := range all {
		kind := original.GroupVersionKind().GroupKind()
		watch := c.watchOf(kind)
		if !byClient(original) || watch == nil && original.GetDeletionTimestamp() != nil {
			continue
		}
		object := original.DeepCopy()
		if watch != nil {
			dropRuntimeState(object, watch)
		} else {
			delete(object.Object, "status")
		}
		dropMarks(object)
		if kind.String() == "Secret" {
			text, _ := object.MarshalJSON() // It came from JSON.
			c.secrets.AddObject(text)
			decodeData(object)
		}
		kept[path.Join(kind.String(), object.GetNamespace(), object.GetName())] = object.Object
	}
	return kept
}

func (c *Comparison) watchOf(kind schema.GroupKind) *runner.Watch {
	for _, watch := range c.Operator.Program.Watches {
		if watch.GroupKind() == kind {
			return watch
		}
	}
	return nil
}

// byClient reports whether an object is a role's or a user's, and not the cluster's own.
func byClient(o object) bool {
	// An object that is no more than a name has no managers.
	if len(o.GetManagedFields()) == 0 {
		return o.GetKind() != "ServiceAccount" || o.GetName() != "default"
	}
	return slices.ContainsFunc(o.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager != "kube-controller-manager" && entry.Subresource == ""
	})
}

func dropMarks(object *unstructured.Unstructured) {
	manifest.DropServerFields(object.Object)
	object.SetOwnerReferences(nil)
	object.SetDeletionTimestamp(nil)
	annotations := object.GetAnnotations()
	maps.DeleteFunc(annotations, func(name, _ string) bool {
		// The next apply depends on the last one's annotation, so the two runtimes must agree on it.
		return strings.HasPrefix(name, kube.PrimaryAnnotation) ||
			track.IsBookkeeping(name) && name != kube.LastAppliedAnnotation
	})
	if len(annotations) == 0 {
		annotations = nil
	}
	object.SetAnnotations(annotations)
}

// dropRuntimeState removes from a watched resource what an operator writes and ansible-playbook does not.
func dropRuntimeState(object *unstructured.Unstructured, watch *runner.Watch) {
	object.SetFinalizers(nil)
	status, _ := object.Object["status"].(map[string]any)
	if watch.ManageStatus {
		conditions, _ := status["conditions"].([]any)
		conditions = slices.DeleteFunc(conditions, func(item any) bool {
			condition, _ := item.(map[string]any)
			return operator.OwnsCondition(condition)
		})
		delete(status, "observedGeneration")
		delete(status, "conditions")
		if len(conditions) > 0 {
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
		plain, _ := base64.StdEncoding.DecodeString(text) // The server stores nothing else.
		data[key] = string([]rune(string(plain)))
	}
}

// changedSince returns the objects that are new or different, and nil for each that is gone.
func (o objects) changedSince(before objects) objects {
	changed := maps.Clone(o)
	for id, old := range before {
		changed[id] = o[id]
		if reflect.DeepEqual(o[id], old) {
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
