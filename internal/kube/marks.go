package kube

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"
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
	// ImmutableAnnotation on a resource holds digests of the first values of its immutable fields.
	ImmutableAnnotation = "reeve.dev/immutable"
	// LastAppliedAnnotation holds the definition of a client-side apply.
	LastAppliedAnnotation = "kubectl.kubernetes.io/last-applied-configuration"
)

// IsRecord reports whether an annotation is one that reeve keeps on a resource for itself.
func IsRecord(annotation string) bool {
	return annotation == InventoryAnnotation || annotation == ImmutableAnnotation
}

// isMark reports whether an annotation is reeve's, and so not for a definition to remove.
func isMark(annotation string) bool {
	return annotation == PrimaryAnnotation || annotation == PrimaryTypeAnnotation || strings.HasPrefix(annotation, ClaimPrefix) || IsRecord(annotation)
}

// outlastsDefinition also covers a plea not to be pruned, which people add by hand.
func outlastsDefinition(annotation string, text any) bool {
	return isMark(annotation) || annotation == PruneAnnotation && text != "true"
}

// marks is what an object's metadata says of its owners.
type marks struct {
	owners               []types.UID
	claims               []types.UID
	primary, primaryType string
	prune                string
	// controlled says that one of the owners is a controller.
	controlled bool
}

// inherited reports whether the claims were copied from another object, as a
// Deployment's are to its ReplicaSets. Such an object is its controller's.
func (m *marks) inherited() bool {
	return m.controlled && !slices.ContainsFunc(m.owners, func(uid types.UID) bool { return slices.Contains(m.claims, uid) })
}

func marksOf(meta *Metadata) marks {
	m := marks{primary: meta.Annotations[PrimaryAnnotation], primaryType: meta.Annotations[PrimaryTypeAnnotation], prune: meta.Annotations[PruneAnnotation]}
	for _, owner := range meta.OwnerReferences {
		m.owners = append(m.owners, owner.UID)
		m.controlled = m.controlled || owner.Controller != nil && *owner.Controller
	}
	for name := range meta.Annotations {
		if uid, ok := strings.CutPrefix(name, ClaimPrefix); ok {
			m.claims = append(m.claims, types.UID(uid))
		}
	}
	return m
}

// claimant is the value of a claim. It lets others tell whether the resource still exists.
type claimant struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
}

func (o *Owner) claimKey() string { return ClaimPrefix + string(o.UID) }

func (o *Owner) claimValue() string {
	text, _ := json.Marshal(claimant{o.APIVersion, o.Kind, o.Namespace, o.Name}) // Strings always encode.
	return string(text)
}

func (o *Owner) reference() map[string]any {
	return map[string]any{"apiVersion": o.APIVersion, "kind": o.Kind, "name": o.Name, "uid": string(o.UID)}
}

// canOwn reports whether garbage collection would honour an owner reference on child.
func (o *Owner) canOwn(child Ref) bool { return o.Namespace == "" || o.Namespace == child.Namespace }

// owns reports whether the object bears one of the owner's marks.
func (o *Owner) owns(object *Object) bool {
	if o == nil || object == nil {
		return false
	}
	m := &object.marks
	annotated := slices.Contains(m.claims, o.UID) ||
		m.primary != "" && m.primary == o.Namespace+"/"+o.Name && m.primaryType == o.GroupKind().String()
	return slices.Contains(m.owners, o.UID) || annotated && !m.inherited()
}

// markNew puts the owner's marks on the body of a child that is to be created.
func (s *Session) markNew(ref Ref, body map[string]any) {
	o := s.owner
	if o == nil {
		return
	}
	if s.policy.Mark {
		o.mark(ref, body)
	}
	if s.keepsInventory() {
		mapIn(metadataIn(body), "annotations")[o.claimKey()] = o.claimValue()
	}
}

// mark gives a child's body an owner reference, or ansible-operator's annotations where that cannot be.
func (o *Owner) mark(child Ref, body map[string]any) {
	meta := metadataIn(body)
	if o.canOwn(child) {
		addReference(meta, o.reference())
		return
	}
	annotations := mapIn(meta, "annotations")
	annotations[PrimaryAnnotation] = o.Namespace + "/" + o.Name
	annotations[PrimaryTypeAnnotation] = o.GroupKind().String()
}

// keepMarks copies live's marks to a body that would otherwise remove them: a replacement or an apply.
func (s *Session) keepMarks(body, live map[string]any, strategy Strategy) {
	meta, liveMeta := metadataIn(body), metadataIn(live)
	annotations, _ := liveMeta["annotations"].(map[string]any)
	for name, text := range annotations {
		// An apply removes only what it once set, which a record or a person's plea never was.
		if !outlastsDefinition(name, text) || strategy == ServerSideApply && (IsRecord(name) || !isMark(name)) {
			continue
		}
		if wanted := mapIn(meta, "annotations"); isMark(name) || wanted[name] == nil {
			wanted[name] = text
		}
	}
	for _, reference := range referencesIn(liveMeta) {
		reference, _ := reference.(map[string]any)
		uid, _ := reference["uid"].(string)
		if annotations[ClaimPrefix+uid] != nil || s.owner != nil && reference["kind"] == s.owner.Kind {
			addReference(meta, reference)
		}
	}
}

// spareMarks makes a patch with `annotations: null`, which is what a template
// with an empty loop gives, remove the other annotations one by one.
func spareMarks(patch map[string]any, live *Object) error {
	meta := metadataIn(patch)
	if annotations, named := meta["annotations"]; !named || annotations != nil {
		return nil
	}
	liveMeta, err := live.Metadata()
	if err != nil {
		return err
	}
	removals := map[string]any{}
	for name, text := range liveMeta.Annotations {
		if !outlastsDefinition(name, text) {
			removals[name] = nil
		}
	}
	if len(removals) < len(liveMeta.Annotations) {
		meta["annotations"] = removals
	}
	return nil
}

// disowns reports whether a definition asks that the object have no owner.
func disowns(definition []byte) bool {
	var fields struct {
		Metadata struct {
			OwnerReferences json.RawMessage `json:"ownerReferences"`
		} `json:"metadata"`
	}
	if !bytes.Contains(definition, []byte(`"ownerReferences"`)) || json.Unmarshal(definition, &fields) != nil {
		return false
	}
	text := string(fields.Metadata.OwnerReferences)
	return text == "null" || text == "[]"
}

func addReference(meta, reference map[string]any) {
	references := referencesIn(meta)
	if !slices.ContainsFunc(references, hasUID(reference["uid"])) {
		meta["ownerReferences"] = append(references, reference)
	}
}

func hasUID(uid any) func(any) bool {
	text, _ := uid.(string)
	return func(reference any) bool {
		fields, _ := reference.(map[string]any)
		other, _ := fields["uid"].(string)
		return other == text
	}
}

func referencesIn(meta map[string]any) []any {
	references, _ := meta["ownerReferences"].([]any)
	return references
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
