package kube

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
)

// Identity tells apart the operators that watch one resource. It is the operator's name,
// if it has one, a slash, and the role or playbook. Each record that an operator keeps holds it.
type Identity string

// Suffix ends the names of the operator's annotations and finalizer where another operator has the plain ones.
func (id Identity) Suffix() string { return fmt.Sprintf(".%.5x", sha256.Sum256([]byte(id))) }

// IdentityIn returns the operator that wrote a record, or "" for one of format version 1.
func IdentityIn(record string) Identity {
	return Identity(strings.Clone(gjson.Get(record, "operator").Str))
}

// On is for an identity that lacks the operator's name, as it does outside the operator's Pod.
// It returns that of the one operator which has run the same role for the resource, or else id.
func (id Identity) On(meta *Metadata) Identity {
	found := id
	for name, text := range meta.Annotations {
		other := IdentityIn(text)
		_, role, _ := strings.Cut(string(other), "/")
		if !IsRecord(name) || Identity(role) != id && other != id || other == found {
			continue
		}
		if found != id {
			return id
		}
		found = other
	}
	return found
}

// LostRecord reports whether an edit, such as `kubectl replace`, undid what
// reeve keeps on a resource. A run puts it back while this process still knows it.
func (id Identity) LostRecord(before, after *Metadata) bool {
	for name, text := range before.Annotations {
		is := after.Annotations[name]
		lost := strings.HasPrefix(name, InventoryAnnotation) && is == "" ||
			strings.HasPrefix(name, ImmutableAnnotation) && is != text
		if lost && IdentityIn(text) == id {
			return true
		}
	}
	return false
}
