package prune

import (
	"encoding/json"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/reeve/reeve/internal/kube"
)

// use is how a resource's runs want a child.
type use string

const (
	// reads holds a child that was created for another resource.
	reads use = "reads"
	// onChange is a write by a task that runs only after a change, so that its absence from a run proves nothing.
	onChange use = "on-change"
	writes   use = "writes"
	// unnamed is for a child whose claim is still of format version 1.
	unnamed use = "unnamed"
)

// covers reports whether a claim for one use serves for another.
func (u use) covers(other use) bool {
	order := []use{reads, onChange, writes}
	return slices.Index(order, u) >= slices.Index(order, other)
}

// claim is the value of a resource's annotation on a child.
// Format version 1 has only the first four fields, which let others tell whether the resource still exists.
type claim struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`

	// Child names the object that the claim was put on, so that it does not hold on a copy.
	// For an object with generateName it is that and an asterisk.
	Child     string                `json:"child,omitempty"`
	Operators map[kube.Identity]use `json:"operators,omitempty"`
	// Owns says that the child was given the resource's owner reference.
	Owns bool `json:"owns,omitempty"`
	// Heir lets a resource that only reads the child prune it, as one that wrote it has given it up.
	Heir bool `json:"heir,omitempty"`
}

func claimKey(uid types.UID) string { return kube.ClaimPrefix + string(uid) }

func (c claim) String() string {
	text, _ := json.Marshal(c) // Strings always encode.
	return string(text)
}

// The server cuts generateName to this length, and adds that many characters.
const (
	maxGenerateName = 58
	generatedLength = 5
)

func childName(ref kube.Ref, generateName string) string {
	if ref.Name == "" {
		ref.Name = generateName[:min(len(generateName), maxGenerateName)] + "*"
	}
	return ref.String()
}

func (c claim) isFor(ref kube.Ref, object *kube.Object) bool {
	if c.Child == "" {
		return !object.Inherits()
	}
	name := ref.String()
	prefix, generated := strings.CutSuffix(c.Child, "*")
	return name == c.Child || generated && strings.HasPrefix(name, prefix) && len(name) == len(prefix)+generatedLength
}

// claimsOn returns the claims that were put on the object itself, by their resource's UID.
// One that cannot be read is empty.
func claimsOn(ref kube.Ref, object *kube.Object) map[types.UID]claim {
	claims := map[types.UID]claim{}
	for name, text := range object.Meta.Annotations {
		uid, ok := strings.CutPrefix(name, kube.ClaimPrefix)
		if !ok {
			continue
		}
		var c claim
		if json.Unmarshal([]byte(text), &c) != nil {
			c = claim{}
		}
		if c.isFor(ref, object) {
			claims[types.UID(uid)] = c
		}
	}
	return claims
}

// unclaim takes every claim off an object, after which no resource prunes it.
func unclaim(object *kube.Object) (kube.Amendment, error) {
	if !object.Claimed() {
		return kube.Amendment{}, nil
	}
	removals := map[string]any{}
	for name := range object.Meta.Annotations {
		if strings.HasPrefix(name, kube.ClaimPrefix) {
			removals[name] = nil
		}
	}
	return kube.Amendment{Metadata: map[string]any{"annotations": removals}}, nil
}
