package kube

import (
	"bytes"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const (
	// PrimaryAnnotation and PrimaryTypeAnnotation are ansible-operator's marks
	// for a child that an owner reference cannot cover.
	PrimaryAnnotation     = "operator-sdk/primary-resource"
	PrimaryTypeAnnotation = "operator-sdk/primary-resource-type"
	// ClaimPrefix, with a resource's UID, says that the resource wants the
	// child. Only an object created under `prune: true` has claims.
	ClaimPrefix = "wanted-by.reeve.dev/"
	// PruneAnnotation on a child is "false" to keep it, or "true" to let a kind that holds data be pruned.
	PruneAnnotation = "reeve.dev/prune"
	// LastAppliedAnnotation holds the definition of a client-side apply.
	LastAppliedAnnotation = "kubectl.kubernetes.io/last-applied-configuration"
)

// What an operator keeps on a resource. The names of a second operator's have its [Identity.Suffix].
const (
	// InventoryAnnotation lists the children that were created for the resource.
	InventoryAnnotation = "reeve.dev/inventory"
	// PruneFinalizer holds a resource that has children which garbage collection would miss.
	PruneFinalizer = "reeve.dev/prune"
	// ImmutableAnnotation holds digests of the first values of the resource's immutable fields.
	ImmutableAnnotation = "reeve.dev/immutable"
)

// IsRecord reports whether an annotation is one that reeve keeps for itself, so that a change to it is no edit.
func IsRecord(annotation string) bool {
	name, _, _ := strings.Cut(strings.TrimPrefix(annotation, "reeve.dev/"), ".")
	return strings.HasPrefix(annotation, "reeve.dev/") &&
		(name == "inventory" || name == "immutable" || name == "based-on" || name == "rerun-started")
}

// holdsData are the kinds whose deletion loses what a role cannot make again.
var holdsData = []schema.GroupKind{
	{Kind: "Secret"}, {Kind: "PersistentVolumeClaim"}, {Kind: "PersistentVolume"}, {Kind: "Namespace"},
	{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}, {Group: "project.openshift.io", Kind: "Project"},
}

// Prunable reports whether a child may be pruned, given its [PruneAnnotation].
// Any value but "true" keeps it, so that a misspelling errs on the safe side.
func Prunable(resource *Resource, annotation string) bool {
	return annotation == "true" || annotation == "" && !slices.Contains(holdsData, resource.GroupKind())
}

// isMark reports whether an annotation is reeve's, and so not for a definition to remove.
func isMark(annotation string) bool {
	return annotation == PrimaryAnnotation || annotation == PrimaryTypeAnnotation ||
		strings.HasPrefix(annotation, ClaimPrefix) || IsRecord(annotation)
}

// outlastsDefinition also covers a plea not to be pruned, which people add by hand.
func outlastsDefinition(annotation, text string) bool {
	return isMark(annotation) || annotation == PruneAnnotation && text != "true"
}

// Claimed reports whether the object has an annotation with [ClaimPrefix].
func (o *Object) Claimed() bool { return o.claimed }

// Inherits reports whether the object has its marks from its controller, as a ReplicaSet has a Deployment's.
func (o *Object) Inherits() bool {
	controlled := false
	for _, owner := range o.Meta.OwnerReferences {
		if o.Meta.Annotations[ClaimPrefix+string(owner.UID)] != "" {
			return false
		}
		controlled = controlled || owner.Controller != nil && *owner.Controller
	}
	return controlled
}

// Reference returns the owner reference that the resource's children get.
func (o *Owner) Reference() metav1.OwnerReference {
	return metav1.OwnerReference{APIVersion: o.APIVersion, Kind: o.Kind, Name: o.Name, UID: o.UID}
}

// CanOwn reports whether garbage collection would honour an owner reference on child.
func (o *Owner) CanOwn(child Ref) bool { return o.Namespace == "" || o.Namespace == child.Namespace }

// IsPrimary reports whether ansible-operator's annotations on an object name the resource.
func (o *Owner) IsPrimary(object *Object) bool {
	primary := object.Meta.Annotations[PrimaryAnnotation]
	return primary != "" && primary == o.Namespace+"/"+o.Name &&
		object.Meta.Annotations[PrimaryTypeAnnotation] == o.GroupKind().String()
}

// owns reports whether the object bears one of the owner's marks.
func (o *Owner) owns(object *Object) bool {
	return o != nil && object != nil && (object.Meta.OwnedBy(o.UID) || o.IsPrimary(object) && !object.Inherits())
}

// lost reports whether an update took the owner's reference off.
func (o *Owner) lost(change Change) bool {
	return o != nil && change.Before.Meta.OwnedBy(o.UID) && !change.After.Meta.OwnedBy(o.UID)
}

// ownable reports whether objects of the kind get marks. Garbage collection follows
// only what it can list and watch, and a review, which is never stored, must have no metadata.
func (r *Resource) ownable() bool { return r.Allows("get") && r.Allows("list") && r.Allows("watch") }

// Marked returns the JSON of an object that a child process creates, with the
// owner's marks if it is to have them. It is safe for concurrent use.
func (s *Session) Marked(ref Ref, body []byte) ([]byte, error) {
	if s.owner == nil || !s.options.Policy.Mark || !ref.ownable() {
		return body, nil
	}
	return edited(body, func(object map[string]any) error {
		s.owner.mark(ref, object)
		return nil
	})
}

// mark gives a child's body an owner reference, or ansible-operator's annotations where that cannot be.
func (o *Owner) mark(child Ref, body map[string]any) {
	meta := metadataIn(body)
	if o.CanOwn(child) {
		addReference(meta, o.Reference())
		return
	}
	annotations := mapIn(meta, "annotations")
	annotations[PrimaryAnnotation] = o.Namespace + "/" + o.Name
	annotations[PrimaryTypeAnnotation] = o.GroupKind().String()
}

// keepAnnotations copies live's marks to a body that would otherwise remove them: a replacement or an apply.
func keepAnnotations(body map[string]any, live *Object, strategy Strategy) {
	for name, text := range live.Meta.Annotations {
		// An apply removes only what it once set, which a record or a person's plea never was.
		if !outlastsDefinition(name, text) || strategy == ServerSideApply && (IsRecord(name) || !isMark(name)) {
			continue
		}
		wanted := mapIn(metadataIn(body), "annotations")
		if isMark(name) || wanted[name] == nil {
			wanted[name] = text
		}
	}
}

// keepReferences is keepAnnotations for the owner references that reeve gave. o may be nil.
func (o *Owner) keepReferences(body map[string]any, live *Object) {
	for _, reference := range live.Meta.OwnerReferences {
		if live.Meta.Annotations[ClaimPrefix+string(reference.UID)] != "" || o != nil && reference.Kind == o.Kind {
			addReference(metadataIn(body), reference)
		}
	}
}

// spareMarks makes a patch with `annotations: null`, which is what a template with an empty loop
// gives, remove the other annotations one by one. With always, it does so even if there is no mark.
func spareMarks(patch map[string]any, live *Object, always bool) {
	meta := metadataIn(patch)
	if annotations, named := meta["annotations"]; !named || annotations != nil {
		return
	}
	removals := map[string]any{}
	for name, text := range live.Meta.Annotations {
		if !outlastsDefinition(name, text) {
			removals[name] = nil
		}
	}
	if always || len(removals) < len(live.Meta.Annotations) {
		meta["annotations"] = removals
	}
	if live.lastApplied > 0 {
		removals[LastAppliedAnnotation] = nil
	}
}

// disowns reports whether a definition asks that the object have no owner.
func disowns(definition []byte) bool {
	if !bytes.Contains(definition, []byte(`"ownerReferences"`)) {
		return false
	}
	references := gjson.GetBytes(definition, "metadata.ownerReferences")
	return references.Exists() && len(references.Array()) == 0
}

func addReference(meta map[string]any, reference metav1.OwnerReference) {
	references, _ := meta["ownerReferences"].([]any)
	listed := slices.ContainsFunc(references, func(other any) bool {
		fields, _ := other.(map[string]any)
		return fields["uid"] == string(reference.UID)
	})
	if !listed {
		meta["ownerReferences"] = append(references, reference)
	}
}

func metadataIn(object map[string]any) map[string]any { return mapIn(object, "metadata") }

// mapIn returns the map under a key, which it adds if it is missing or null.
// Another type is left for the server to refuse.
func mapIn(parent map[string]any, key string) map[string]any {
	child, ok := parent[key].(map[string]any)
	if !ok {
		child = map[string]any{}
		if parent[key] == nil {
			parent[key] = child
		}
	}
	return child
}
