package track

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reeve/reeve/internal/kube"
)

// Family is a resource and its children.
type Family struct {
	Resource *Object
	Children []*Object
}

// parent is what a child's mark says: a UID, or else a namespace and name.
type parent struct {
	kind schema.GroupKind
	uid  types.UID
	key  string
}

func parentsOf(child *Object) []parent {
	var parents []parent
	for _, owner := range child.GetOwnerReferences() {
		parents = append(parents, parent{
			kind: schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind(), uid: owner.UID,
		})
	}
	annotations := child.GetAnnotations()
	if key := annotations[kube.PrimaryAnnotation]; key != "" {
		parents = append(parents, parent{kind: schema.ParseGroupKind(annotations[kube.PrimaryTypeAnnotation]), key: key})
	}
	return parents
}

// Families returns the resources, each with its children, all sorted by kind, namespace and name.
func (t *Tracker) Families() []Family {
	t.mu.Lock()
	defer t.mu.Unlock()
	var objects []*Object
	for _, c := range t.followed {
		objects = slices.AppendSeq(objects, maps.Values(c.objects))
	}
	slices.SortFunc(objects, func(a, b *Object) int {
		return cmp.Or(
			strings.Compare(a.GetKind(), b.GetKind()),
			strings.Compare(a.GetNamespace(), b.GetNamespace()),
			strings.Compare(a.GetName(), b.GetName()),
		)
	})
	var families []Family
	index := map[parent]int{}
	for _, object := range objects {
		if t.isResource(object) {
			kind := object.GroupVersionKind().GroupKind()
			index[parent{kind: kind, uid: object.GetUID()}] = len(families)
			index[parent{kind: kind, key: object.GetNamespace() + "/" + object.GetName()}] = len(families)
			families = append(families, Family{Resource: object})
		}
	}
	for _, object := range objects {
		for _, parent := range parentsOf(object) {
			if i, ok := index[parent]; ok {
				families[i].Children = slices.Compact(append(families[i].Children, object))
			}
		}
	}
	return families
}

// Conditions returns the type, status, reason and message of each condition in an object's status.
func Conditions(object *Object) []metav1.Condition {
	field, _, _ := unstructured.NestedFieldNoCopy(object.Object, "status", "conditions")
	list, _ := field.([]any)
	var conditions []metav1.Condition
	for _, item := range list {
		fields, _ := item.(map[string]any)
		text := func(key string) string { s, _ := fields[key].(string); return s }
		conditions = append(conditions, metav1.Condition{
			Type: text("type"), Status: metav1.ConditionStatus(text("status")), Reason: text("reason"), Message: text("message"),
		})
	}
	return conditions
}
