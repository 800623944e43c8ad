package track

import (
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/reeve/reeve/internal/kube"
)

// Verb says what happened to an object.
type Verb int

// Touched is a change to nothing but status and bookkeeping.
const (
	Added Verb = iota
	Changed
	Touched
	Deleted
)

// Change is one event in the life of a resource or a child.
type Change struct {
	Verb   Verb
	Object *Object
	// Fields are the paths that changed. Values are left out, since they may be secret.
	Fields []string
}

// bookkeeping is what servers and controllers write in answer to a real change.
var bookkeeping = []string{
	"apiVersion", "status", "metadata.resourceVersion", "metadata.generation", "metadata.managedFields",
	"metadata.finalizers", "metadata.deletionTimestamp", "metadata.deletionGracePeriodSeconds",
	annotation + corev1.LastAppliedConfigAnnotation, annotation + "deployment.kubernetes.io/revision",
	annotation + kube.InventoryAnnotation, annotation + kube.ImmutableAnnotation,
}

const annotation = "metadata.annotations."

func difference(old, now *Object) Change {
	if fields := changedFields("", old.Object, now.Object); len(fields) > 0 {
		return Change{Verb: Changed, Object: now, Fields: fields}
	}
	return Change{Verb: Touched, Object: now}
}

func changedFields(path string, old, now any) (fields []string) {
	if slices.Contains(bookkeeping, path) || strings.HasPrefix(path, annotation+kube.ClaimPrefix) || reflect.DeepEqual(old, now) {
		return nil
	}
	oldMap, wasMap := old.(map[string]any)
	nowMap, isMap := now.(map[string]any)
	oldList, _ := old.([]any)
	nowList, _ := now.([]any)
	switch {
	case (wasMap || old == nil) && (isMap || now == nil) && len(oldMap)+len(nowMap) > 0:
		keys := slices.AppendSeq(slices.Collect(maps.Keys(oldMap)), maps.Keys(nowMap))
		slices.Sort(keys)
		for _, key := range slices.Compact(keys) {
			fields = append(fields, changedFields(strings.TrimPrefix(path+"."+key, "."), oldMap[key], nowMap[key])...)
		}
	case len(oldList) > 0 && len(oldList) == len(nowList):
		for i := range oldList {
			fields = append(fields, changedFields(path+"["+strconv.Itoa(i)+"]", oldList[i], nowList[i])...)
		}
	default:
		fields = []string{path}
	}
	return fields
}
