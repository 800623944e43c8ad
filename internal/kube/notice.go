package kube

import (
	"context"
	"encoding/json"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reeve/reeve/internal/record"
)

// Notice tells an [Owner] that an object on which its runs depend has changed.
type Notice struct {
	// Reason is ChildChanged, ChildDeleted or ReadChanged.
	Reason record.Reason
	Ref    Ref
	// StatusOnly says that only a child's status changed, which calls for no run. See [Policy.WatchStatus].
	StatusOnly bool

	// before is the object as it was last read, if that is known.
	before kept
}

// Explain turns a notice into the trigger of a run. A watch delivers only metadata,
// so it reads the object, which spares the run that read.
func (o *Owner) Explain(ctx context.Context, notice Notice) record.Trigger {
	trigger := record.Trigger{Reason: notice.Reason, Object: notice.Ref.String()}
	before := notice.before.object()
	if before == nil || notice.Reason == record.ChildDeleted {
		return trigger
	}
	after, err := o.peek(ctx, notice.Ref, o)
	if err == nil && after != nil {
		trigger.Fields, trigger.Manager = ChangedFields(before, after)
	}
	return trigger
}

// Peek returns an object, or nil, outside any run. It asks the server unless memory is current.
func (o *Owner) Peek(ctx context.Context, ref record.Ref) (*Object, error) {
	resource, err := o.kind.cluster.Resolve(ctx, ref.APIVersion, ref.Kind)
	if err != nil {
		return nil, err
	}
	return o.peek(ctx, resource.Ref(ref.Namespace, ref.Name), nil)
}

// peek tells every owner but reader of a change that it finds.
func (o *Owner) peek(ctx context.Context, ref Ref, reader *Owner) (*Object, error) {
	e := o.kind.cluster.memoryOf(ref.Resource).find(objectKey{ref.Namespace, ref.Name})
	if e == nil {
		return o.kind.cluster.Get(ctx, ref)
	}
	if object, trusted := e.current(); trusted {
		return object, nil
	}
	return e.fetch(ctx, reader)
}

// maxChangedFields is as many as anybody reads.
const maxChangedFields = 10

// ChangedFields returns the paths at which two versions of an object differ, and the field
// manager that made the change if the server says. It names status only if nothing else differs.
func ChangedFields(before, after *Object) (fields []string, manager string) {
	was, wasErr := before.Map()
	now, nowErr := after.Map()
	if wasErr != nil || nowErr != nil {
		return nil, ""
	}
	for _, object := range []map[string]any{was, now} {
		meta := metadataIn(object)
		delete(meta, "managedFields")
		delete(meta, "resourceVersion")
		delete(meta, "generation")
		maps.DeleteFunc(mapIn(meta, "annotations"), func(name string, _ any) bool {
			return IsRecord(name) || name == LastAppliedAnnotation || name == revisionAnnotation
		})
	}
	fields = differences("", was, now)
	outside := slices.DeleteFunc(slices.Clone(fields), func(path string) bool {
		return path == "status" || strings.HasPrefix(path, "status.")
	})
	if len(outside) > 0 {
		fields = outside
	}
	return fields[:min(len(fields), maxChangedFields)], lastManager(before, after, len(outside) == 0)
}

var plainKey = regexp.MustCompile(`^[\w-]+$`)

func differences(path string, was, now any) (paths []string) {
	if reflect.DeepEqual(was, now) {
		return nil
	}
	wasList, _ := was.([]any)
	nowList, _ := now.([]any)
	if len(wasList) > 0 && len(wasList) == len(nowList) {
		for i := range wasList {
			paths = append(paths, differences(path+"["+strconv.Itoa(i)+"]", wasList[i], nowList[i])...)
		}
		return paths
	}
	wasMap, _ := was.(map[string]any)
	nowMap, _ := now.(map[string]any)
	keys := slices.AppendSeq(slices.Collect(maps.Keys(wasMap)), maps.Keys(nowMap))
	if len(keys) == 0 {
		return []string{path}
	}
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		step := path + "[" + strconv.Quote(key) + "]"
		if plainKey.MatchString(key) {
			step = strings.TrimPrefix(path+"."+key, ".")
		}
		paths = append(paths, differences(step, wasMap[key], nowMap[key])...)
	}
	return paths
}

// lastManager is the manager whose entry of managedFields is new or has grown, and else was renewed.
// An edit that only removes fields leaves no such trace.
func lastManager(before, after *Object, ofStatus bool) (manager string) {
	old := managedFields(before)
	for _, entry := range managedFields(after) {
		if (entry.Subresource == "status") != ofStatus {
			continue
		}
		i := slices.IndexFunc(old, func(other metav1.ManagedFieldsEntry) bool {
			return other.Manager == entry.Manager && other.Operation == entry.Operation &&
				other.Subresource == entry.Subresource
		})
		if i < 0 || entry.FieldsV1.Size() > old[i].FieldsV1.Size() {
			return entry.Manager
		}
		if !entry.Time.Equal(old[i].Time) {
			manager = entry.Manager
		}
	}
	return manager
}

func managedFields(object *Object) []metav1.ManagedFieldsEntry {
	var partial metav1.PartialObjectMetadata
	_ = json.Unmarshal(object.JSON, &partial) // Metadata of another shape names no manager.
	return partial.ManagedFields
}
