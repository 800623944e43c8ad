package operator

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/reeve/reeve/internal/kube"
	"github.com/reeve/reeve/internal/watches"
)

const immutableVersion = 1

// firstValues is the stored form of [kube.ImmutableAnnotation].
type firstValues struct {
	Version int `json:"version"`
	// Owner tells the resource's own record from one that was copied with its manifest.
	Owner types.UID `json:"owner"`
	// Fields maps a path to the SHA-256 of its value as JSON. An unset field is null.
	Fields map[string]string `json:"fields"`
}

// recordedIn returns the digests that an annotation holds for the resource with that UID.
func recordedIn(annotation string, uid types.UID) (map[string]string, error) {
	if annotation == "" {
		return nil, nil
	}
	var record firstValues
	if err := json.Unmarshal([]byte(annotation), &record); err != nil {
		return nil, fmt.Errorf("the annotation %s is damaged; remove it to take the present values as the first: %w", kube.ImmutableAnnotation, err)
	}
	if record.Version != immutableVersion {
		return nil, fmt.Errorf("the annotation %s has format version %d, and this reeve reads only %d", kube.ImmutableAnnotation, record.Version, immutableVersion)
	}
	if record.Owner != uid {
		return nil, nil
	}
	return record.Fields, nil
}

func fieldDigest(field watches.Field, object map[string]any) string {
	text, _ := json.Marshal(field.In(object)) // It was decoded from JSON.
	return fmt.Sprintf("%x", sha256.Sum256(text))
}

// guard records the first values of the immutable fields, and sets p.failure while one differs.
func (p *pass) guard(ctx context.Context) error {
	if len(p.watch.Immutable) == 0 {
		return nil
	}
	if p.guarded != nil && p.guarded.passed == p.object.ResourceVersion {
		return nil
	}
	object, err := p.object.Map()
	if err != nil {
		return err
	}
	// What this process remembers outranks the annotation, which `kubectl replace` drops.
	first := map[string]string{}
	if p.guarded != nil {
		maps.Copy(first, p.guarded.fields)
	} else {
		recorded, err := recordedIn(p.meta.Annotations[kube.ImmutableAnnotation], p.UID)
		if err != nil {
			return err
		}
		maps.Copy(first, recorded)
	}
	changed := compareFields(p.watch.Immutable, object, first)
	if err := p.record(ctx, first); err != nil {
		return err
	}
	if p.guarded = (&guarded{fields: first}); changed == nil {
		p.guarded.passed = p.object.ResourceVersion
		return nil
	}
	p.failure = &failure{reason: reasonImmutable, final: true, message: changed.Error()}
	return nil
}

// compareFields names the fields that differ from their first values, and adds those that first lacks.
func compareFields(fields []watches.Field, object map[string]any, first map[string]string) error {
	var changed []string
	for _, field := range fields {
		if now := fieldDigest(field, object); first[field.Text] == "" {
			first[field.Text] = now
		} else if first[field.Text] != now {
			changed = append(changed, field.Text)
		}
	}
	if len(changed) == 0 {
		return nil
	}
	return errors.New(immutableMessage(changed) + "; the role will not run until the first value is put back")
}

// CheckImmutable returns why the operator would not run a resource, going by its annotation.
func CheckImmutable(fields []watches.Field, resource *kube.Object) error {
	object, objectErr := resource.Map()
	meta, metaErr := resource.Metadata()
	if err := errors.Join(objectErr, metaErr); err != nil || len(fields) == 0 {
		return err
	}
	first, err := recordedIn(meta.Annotations[kube.ImmutableAnnotation], resource.UID)
	if first == nil {
		return err
	}
	return compareFields(fields, object, first)
}

// guarded is what the process remembers of a resource's immutable fields.
type guarded struct {
	fields map[string]string
	// passed is the resourceVersion that was last found unchanged.
	passed string
}

func immutableMessage(fields []string) string {
	if len(fields) == 1 {
		return fields[0] + " is immutable"
	}
	return strings.Join(fields, ", ") + " are immutable"
}

func (p *pass) record(ctx context.Context, fields map[string]string) error {
	text, err := json.Marshal(firstValues{Version: immutableVersion, Owner: p.UID, Fields: fields})
	if err != nil {
		return err
	}
	return p.Edit(ctx, "", func(_ *kube.Object, meta *kube.Metadata) (map[string]any, error) {
		if meta.Annotations[kube.ImmutableAnnotation] == string(text) {
			return nil, nil
		}
		return map[string]any{"metadata": map[string]any{"annotations": map[string]any{kube.ImmutableAnnotation: string(text)}}}, nil
	})
}
