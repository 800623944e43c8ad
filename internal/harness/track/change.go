package track

import (
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/reeve/reeve/internal/kube"
	"github.com/reeve/reeve/internal/manifest"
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

// IsBookkeeping reports whether an annotation is one that kubectl, a controller or reeve keeps for itself.
func IsBookkeeping(annotation string) bool {
	return kube.IsRecord(annotation) || strings.HasPrefix(annotation, kube.ClaimPrefix) ||
		annotation == kube.LastAppliedAnnotation || controllersAnnotation.MatchString(annotation)
}

var controllersAnnotation = regexp.MustCompile(
	`^(deployment\.kubernetes\.io/revision$|(pv|volume|volume\.beta)\.kubernetes\.io/)`)

// followsChanges reports whether servers and controllers write a field in answer to a real change.
func followsChanges(path string) bool {
	field, inMetadata := strings.CutPrefix(path, "metadata.")
	annotation, isAnnotation := strings.CutPrefix(field, "annotations.")
	return path == "apiVersion" || path == "status" || inMetadata && (isAnnotation && IsBookkeeping(annotation) ||
		slices.Contains(manifest.ServerFields, field) || field == "finalizers" || strings.HasPrefix(field, "deletion"))
}

func difference(old, now *Object) Change {
	fields := changedFields("", old.Object, now.Object)
	if len(fields) > 0 {
		return Change{Verb: Changed, Object: now, Fields: fields}
	}
	return Change{Verb: Touched, Object: now}
}

func changedFields(path string, old, now any) (fields []string) {
	if followsChanges(path) || reflect.DeepEqual(old, now) {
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
