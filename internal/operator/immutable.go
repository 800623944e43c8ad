package operator

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/reeve/reeve/internal/kube"
	"github.com/reeve/reeve/internal/watches"
)

const immutableVersion = 2

// immutableRecord is the value of [kube.ImmutableAnnotation]. Format version 1 names no operator.
type immutableRecord struct {
	Version  int           `json:"version"`
	Operator kube.Identity `json:"operator,omitempty"`
	// Owner tells the resource's own record from one that was copied with its manifest.
	Owner  types.UID   `json:"owner"`
	Fields firstValues `json:"fields"`
}

// firstValues maps a path to the SHA-256 of its first value as JSON. An unset field is null.
type firstValues map[string]string

// readImmutable returns an empty record for an annotation that is missing, or was copied from another resource.
func readImmutable(annotation string, meta *kube.Metadata) (immutableRecord, error) {
	var stored immutableRecord
	text := meta.Annotations[annotation]
	if text == "" {
		return stored, nil
	}
	if err := json.Unmarshal([]byte(text), &stored); err != nil {
		return stored, fmt.Errorf("the annotation %s is damaged; remove it to take the present values as the first: %w",
			annotation, err)
	}
	if stored.Version != 1 && stored.Version != immutableVersion {
		return stored, fmt.Errorf("the annotation %s has format version %d, and this reeve reads only 1 and %d",
			annotation, stored.Version, immutableVersion)
	}
	if stored.Owner != meta.UID {
		return immutableRecord{}, nil
	}
	return stored, nil
}

// recordedValues returns the first values in the operator's record. For a field that it
// lacks, any other record counts: a field's first value does not depend on who saw it.
func recordedValues(meta *kube.Metadata, id kube.Identity) (firstValues, error) {
	first, own := firstValues{}, firstValues{}
	for _, name := range slices.Sorted(maps.Keys(meta.Annotations)) {
		if !kube.IsRecord(name) || !strings.HasPrefix(name, kube.ImmutableAnnotation) {
			continue
		}
		stored, err := readImmutable(name, meta)
		switch {
		case err != nil:
			return nil, err
		case stored.Operator == id:
			own = stored.Fields
		default:
			maps.Copy(first, stored.Fields)
		}
	}
	maps.Copy(first, own)
	return first, nil
}

func fieldDigest(field watches.Field, object map[string]any) string {
	text, _ := json.Marshal(field.In(object)) // It was decoded from JSON.
	return fmt.Sprintf("%x", sha256.Sum256(text))
}

// compare names the fields that differ from their first values. It returns
// the first values of just those fields, which for a new one is the present.
func (first firstValues) compare(fields []watches.Field, object map[string]any) (_ firstValues, changed error) {
	var names []string
	kept := make(firstValues, len(fields))
	for _, field := range fields {
		present, was := fieldDigest(field, object), first[field.Text]
		kept[field.Text] = present
		if was != "" && was != present {
			kept[field.Text], names = was, append(names, field.Text)
		}
	}
	if len(names) == 0 {
		return kept, nil
	}
	return kept, errors.New(immutableMessage(names) + "; the role will not run until the first value is put back")
}

func immutableMessage(fields []string) string {
	if len(fields) == 1 {
		return fields[0] + " is immutable"
	}
	return strings.Join(fields, ", ") + " are immutable"
}

// immutables is what the process remembers of a resource's immutable fields.
type immutables struct {
	first firstValues
	// passed is the resourceVersion that was last found unchanged.
	passed string
}

// checkImmutable records the first values of the immutable fields, and sets r.failure while one differs.
func (r *reconciliation) checkImmutable(ctx context.Context) error {
	known := r.resource.immutables
	if len(r.watch.Immutable) == 0 || known != nil && known.passed == r.object.ResourceVersion {
		return nil
	}
	object, err := r.object.Map()
	if err != nil {
		return err
	}
	// What this process remembers outranks the annotation, which `kubectl replace` drops.
	if known == nil {
		known = &immutables{}
		if known.first, err = recordedValues(r.meta, r.watch.Identity); err != nil {
			return err
		}
	}
	first, changed := known.first.compare(r.watch.Immutable, object)
	if err := r.storeImmutable(ctx, first); err != nil {
		return err
	}
	r.resource.immutables = &immutables{first: first}
	if changed != nil {
		r.failure = &failure{reason: reasonImmutable, final: true, message: changed.Error()}
	} else {
		r.resource.immutables.passed = r.object.ResourceVersion
	}
	return nil
}

func (r *reconciliation) storeImmutable(ctx context.Context, first firstValues) error {
	stored := immutableRecord{
		Version: immutableVersion, Operator: r.watch.Identity, Owner: r.resource.UID, Fields: first,
	}
	text, err := json.Marshal(stored)
	if err != nil {
		return err
	}
	return r.resource.Edit(ctx, "", func(_ *kube.Object, meta *kube.Metadata) (map[string]any, error) {
		name := stored.annotationOn(meta)
		if meta.Annotations[name] == string(text) {
			return nil, nil
		}
		return map[string]any{"metadata": map[string]any{"annotations": map[string]any{name: string(text)}}}, nil
	})
}

// annotationOn names the record's annotation. It is the plain one unless that is another
// operator's. One of format version 1 is taken for another's if it has a field that this one lacks.
func (own immutableRecord) annotationOn(meta *kube.Metadata) string {
	suffixed := kube.ImmutableAnnotation + own.Operator.Suffix()
	plain, _ := readImmutable(kube.ImmutableAnnotation, meta) // A damaged one is replaced from memory.
	others := plain.Operator != "" && plain.Operator != own.Operator
	for field := range plain.Fields {
		others = others || plain.Operator == "" && own.Fields[field] == ""
	}
	if others || meta.Annotations[suffixed] != "" {
		return suffixed
	}
	return kube.ImmutableAnnotation
}

// CheckImmutable returns why the operator would not run a resource, going by its annotations.
func CheckImmutable(fields []watches.Field, id kube.Identity, resource *kube.Object) error {
	if len(fields) == 0 {
		return nil
	}
	object, objectErr := resource.Map()
	first, recordErr := recordedValues(resource.Meta, id)
	if err := errors.Join(objectErr, recordErr); err != nil {
		return err
	}
	_, changed := first.compare(fields, object)
	return changed
}
