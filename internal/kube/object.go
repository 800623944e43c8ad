package kube

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/maphash"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	kjson "k8s.io/apimachinery/pkg/util/json"
)

// Object is an object as the server sent it. It is immutable.
type Object struct {
	JSON []byte
	// Spec and Status are the parts of JSON that are the values of those fields, or nil.
	Spec, Status    []byte
	Namespace, Name string
	UID             types.UID
	ResourceVersion string
	Generation      int64
	// Meta lacks [LastAppliedAnnotation], which is as large as the rest of the object.
	Meta *Metadata

	// meta is a digest of the metadata that people set; content is that plus
	// a digest of everything else but status; status is of status alone.
	meta, content, status uint64
	// lastApplied is the room that [LastAppliedAnnotation] takes.
	lastApplied int32
	// claimed is [Object.Claimed].
	claimed bool
	// asked is when the request began that gave the object. It is at least as new as all that was known by then.
	asked instant
}

// Metadata is the part of an object's metadata that reeve reads.
type Metadata struct {
	Name              string                  `json:"name"`
	Namespace         string                  `json:"namespace"`
	UID               types.UID               `json:"uid"`
	ResourceVersion   string                  `json:"resourceVersion"`
	Generation        int64                   `json:"generation"`
	CreationTimestamp metav1.Time             `json:"creationTimestamp"`
	DeletionTimestamp *metav1.Time            `json:"deletionTimestamp"`
	Labels            map[string]string       `json:"labels"`
	Annotations       map[string]string       `json:"annotations"`
	Finalizers        []string                `json:"finalizers"`
	OwnerReferences   []metav1.OwnerReference `json:"ownerReferences"`
}

// OwnedBy reports whether one of the owner references has the UID.
func (m *Metadata) OwnedBy(uid types.UID) bool {
	return slices.ContainsFunc(m.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.UID == uid })
}

func metadataOf(m *metav1.ObjectMeta) *Metadata {
	return &Metadata{
		Name: m.Name, Namespace: m.Namespace, UID: m.UID, ResourceVersion: m.ResourceVersion, Generation: m.Generation,
		CreationTimestamp: m.CreationTimestamp, DeletionTimestamp: m.DeletionTimestamp,
		Labels: m.Labels, Annotations: m.Annotations, Finalizers: m.Finalizers, OwnerReferences: m.OwnerReferences,
	}
}

var errNoObject = errors.New("decode an object: it is no JSON mapping")

// ParseObject reads an object's JSON, and keeps a copy of it.
func ParseObject(data []byte) (*Object, error) {
	if !gjson.ValidBytes(data) {
		return nil, errNoObject
	}
	return parseValid(string(data))
}

// parseValid decodes nothing but the metadata, and of that not managedFields, which is most of it.
func parseValid(text string) (*Object, error) {
	root := gjson.Parse(text)
	if !root.IsObject() {
		return nil, errNoObject
	}
	object := &Object{JSON: []byte(text), Meta: &Metadata{}}
	var err error
	for name, field := range root.ForEach {
		raw := object.JSON[field.Index:][:len(field.Raw):len(field.Raw)]
		switch name.Str {
		case "apiVersion", "kind":
		case "metadata":
			err = json.Unmarshal(withoutManagedFields(field.Raw), object.Meta)
		case "status":
			object.Status, object.status = raw, maphash.Bytes(seed, raw)
		case "spec":
			object.Spec = raw
			fallthrough
		default:
			object.content += digest(name.Str, maphash.Bytes(seed, raw))
		}
	}
	if err != nil {
		return nil, fmt.Errorf("decode an object: %w", err)
	}
	meta := object.Meta
	object.Namespace, object.Name, object.UID = meta.Namespace, meta.Name, meta.UID
	object.ResourceVersion, object.Generation = meta.ResourceVersion, meta.Generation
	object.meta, object.claimed = meta.digest(), meta.hasAnnotation(ClaimPrefix)
	object.content += object.meta
	if applied, ok := meta.Annotations[LastAppliedAnnotation]; ok {
		object.lastApplied = int32(len(LastAppliedAnnotation) + len(applied))
		delete(meta.Annotations, LastAppliedAnnotation)
	}
	return object, nil
}

func withoutManagedFields(metadata string) []byte {
	managed := gjson.Get(metadata, "managedFields")
	if managed.Index == 0 {
		return []byte(metadata)
	}
	return []byte(metadata[:managed.Index] + "0" + metadata[managed.Index+len(managed.Raw):])
}

// Digest is equal, within one process, for objects that differ only in metadata and status.
func (o *Object) Digest() uint64 { return o.content - o.meta }

// Metadata decodes the object's metadata afresh, with every annotation.
func (o *Object) Metadata() (*Metadata, error) {
	fields := struct {
		Metadata *Metadata `json:"metadata"`
	}{&Metadata{}}
	if err := json.Unmarshal(o.JSON, &fields); err != nil {
		return nil, fmt.Errorf("decode an object: %w", err)
	}
	return fields.Metadata, nil
}

// AnnotationBytes is what the annotations take of the server's limit on them.
func (o *Object) AnnotationBytes() int {
	size := int(o.lastApplied)
	for name, text := range o.Meta.Annotations {
		size += len(name) + len(text)
	}
	return size
}

// Map decodes the object afresh.
func (o *Object) Map() (map[string]any, error) { return decode(o.JSON) }

func decode(data []byte) (map[string]any, error) {
	var fields map[string]any
	if err := kjson.Unmarshal(data, &fields); err != nil {
		return nil, fmt.Errorf("decode an object: %w", err)
	}
	return fields, nil
}

// contentOf is the digest of all that a write to the main resource can change.
func (o *Object) contentOf(resource *Resource) uint64 {
	if resource.HasSubresource("status") {
		return o.content
	}
	return o.content + o.status
}

// differs reports whether anything but bookkeeping changed since before, which may be nil.
func (o *Object) differs(before *Object) bool {
	return before == nil || before.content != o.content || before.status != o.status
}

// edits is a digest of what a person's edit of a resource changes.
func (o *Object) edits() uint64 { return o.Digest() + o.Meta.notesDigest() }

// seed is new for each process: digests are never stored, and nobody can aim for a collision.
var seed = maphash.MakeSeed()

func digest[T comparable](name string, v T) uint64 {
	return maphash.Comparable(seed, struct {
		name string
		v    T
	}{name, v})
}

// revisionAnnotation is the Deployment controller's answer to a new template.
// Taking it for drift would start a run after each change that a run makes.
const revisionAnnotation = "deployment.kubernetes.io/revision"

func (m *Metadata) digest() uint64 {
	sum := digest(string(m.UID), m.DeletionTimestamp != nil) + m.notesDigest()
	for _, name := range m.Finalizers {
		sum += digest("finalizer", name)
	}
	for _, owner := range m.OwnerReferences {
		sum += digest("owner", owner.UID)
	}
	return sum
}

// notesDigest is of the labels and annotations.
func (m *Metadata) notesDigest() (sum uint64) {
	for name, text := range m.Labels {
		sum += digest("label", [2]string{name, text})
	}
	for name, text := range m.Annotations {
		if name != revisionAnnotation && !IsRecord(name) {
			sum += digest("annotation", [2]string{name, text})
		}
	}
	return sum
}

// hasAnnotation reports whether the name of an annotation has the prefix.
func (m *Metadata) hasAnnotation(prefix string) bool {
	for name := range m.Annotations {
		if strings.HasPrefix(name, prefix) {
			return true
		}
	}
	return false
}

// versionOf orders resourceVersions, which are integers for every kind that
// kube-apiserver stores. It is 0 for any other, and such an object is not trusted.
func versionOf(resourceVersion string) uint64 {
	version, _ := strconv.ParseUint(resourceVersion, 10, 64)
	return version
}
