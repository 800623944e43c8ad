package kube

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/maphash"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	kjson "k8s.io/apimachinery/pkg/util/json"
)

// Object is an object as the server sent it. It is immutable.
type Object struct {
	JSON []byte
	// Spec is the part of JSON that is the value of spec, or nil.
	Spec            []byte
	Namespace, Name string
	UID             types.UID
	ResourceVersion string
	Generation      int64

	// meta is a digest of the metadata that people set; content is that plus
	// a digest of everything else but status; status is of status alone.
	meta, content, status uint64
	marks                 marks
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

func metadataOf(m *metav1.ObjectMeta) *Metadata {
	return &Metadata{
		Name: m.Name, Namespace: m.Namespace, UID: m.UID, ResourceVersion: m.ResourceVersion, Generation: m.Generation,
		CreationTimestamp: m.CreationTimestamp, DeletionTimestamp: m.DeletionTimestamp,
		Labels: m.Labels, Annotations: m.Annotations, Finalizers: m.Finalizers, OwnerReferences: m.OwnerReferences,
	}
}

// ParseObject takes over an object's JSON.
func ParseObject(data []byte) (*Object, error) {
	object, _, err := parseObject(data)
	return object, err
}

func parseObject(data []byte) (*Object, *Metadata, error) {
	var fields map[string]json.RawMessage
	meta := &Metadata{}
	err := json.Unmarshal(data, &fields)
	if err == nil && fields["metadata"] != nil {
		err = json.Unmarshal(fields["metadata"], meta)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("decode an object: %w", err)
	}
	object := &Object{
		// The copy drops the spare capacity of a read buffer, which would be kept for good.
		JSON:      append(make([]byte, 0, len(data)), data...),
		Namespace: meta.Namespace, Name: meta.Name, UID: meta.UID, ResourceVersion: meta.ResourceVersion, Generation: meta.Generation,
		meta: meta.digest(), marks: marksOf(meta),
	}
	if spec := fields["spec"]; spec != nil {
		object.Spec = object.JSON[bytes.Index(object.JSON, spec):][:len(spec)]
	}
	object.content = object.meta
	for name, raw := range fields {
		switch name {
		case "apiVersion", "kind", "metadata":
		case "status":
			object.status = maphash.Bytes(seed, raw)
		default:
			object.content += digest(name, maphash.Bytes(seed, raw))
		}
	}
	return object, meta, nil
}

// Digest is equal, within one process, for objects that differ only in metadata and status.
func (o *Object) Digest() uint64 { return o.content - o.meta }

// Metadata decodes the object's metadata afresh.
func (o *Object) Metadata() (*Metadata, error) {
	_, meta, err := parseObject(o.JSON)
	return meta, err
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
	sum := digest(string(m.UID), m.DeletionTimestamp != nil)
	for name, text := range m.Labels {
		sum += digest("label", [2]string{name, text})
	}
	for name, text := range m.Annotations {
		if name != revisionAnnotation && !IsRecord(name) {
			sum += digest("annotation", [2]string{name, text})
		}
	}
	for _, name := range m.Finalizers {
		sum += digest("finalizer", name)
	}
	for _, owner := range m.OwnerReferences {
		sum += digest("owner", owner.UID)
	}
	return sum
}

// versionOf orders resourceVersions, which are integers for every kind that
// kube-apiserver stores. It is 0 for any other, and such an object is not trusted.
func versionOf(resourceVersion string) uint64 {
	version, _ := strconv.ParseUint(resourceVersion, 10, 64)
	return version
}
