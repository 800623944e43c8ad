package prune

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reeve/reeve/internal/kube"
)

const formatVersion = 2

// stored is the value of [kube.InventoryAnnotation]. Format version 1 names no operator.
//
// A child's UID is known only once it exists, so a crash could leave a child
// that is listed nowhere. Hence Pending is written first: it says where to look
// for children that bear the resource's claim but are not listed.
type stored struct {
	Version  int           `json:"version"`
	Operator kube.Identity `json:"operator,omitempty"`
	// Owner tells the resource's own inventory from one that was copied with its manifest.
	Owner   types.UID `json:"owner"`
	Objects []child   `json:"objects,omitempty"`
	Pending []place   `json:"pending,omitempty"`
}

// place is a kind in a namespace, or in all.
type place struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
}

type child struct {
	place
	Name string    `json:"name"`
	UID  types.UID `json:"uid"`
	// Use is that of the claim. It is left out for writes.
	Use use `json:"use,omitempty"`
	// Finalize says that the child is deleted by the finalizer, not by garbage collection.
	Finalize bool `json:"finalize,omitempty"`
	// Disowned is version 1's note that the role took the owner reference off.
	Disowned bool `json:"disowned,omitempty"`
}

func placeOf(ref kube.Ref) place { return place{ref.APIVersion, ref.Kind, ref.Namespace} }

func (p place) groupKind() schema.GroupKind {
	return schema.FromAPIVersionAndKind(p.APIVersion, p.Kind).GroupKind()
}

func (p place) compare(other place) int {
	return cmp.Or(cmp.Compare(p.Kind, other.Kind), cmp.Compare(p.Namespace, other.Namespace),
		cmp.Compare(p.APIVersion, other.APIVersion))
}

func (c child) key() kube.Key {
	return kube.Key{GroupKind: c.groupKind(), Namespace: c.Namespace, Name: c.Name}
}

func (c child) use() use { return cmp.Or(c.Use, writes) }

func (c child) compare(other child) int {
	return cmp.Or(c.place.compare(other.place), cmp.Compare(c.Name, other.Name))
}

// size is no less than the room that the child takes in an inventory, unless its name needs escapes.
func (c child) size() int {
	const bare = len(`{"apiVersion":"","kind":"","namespace":"","name":"","uid":""},`)
	const uidLength = 36
	size := bare + uidLength + len(c.APIVersion) + len(c.Kind) + len(c.Namespace) + len(c.Name)
	if c.Use != "" {
		size += len(`,"use":""`) + len(c.Use)
	}
	if c.Finalize {
		size += len(`,"finalize":true`)
	}
	return size
}

// parse reads an annotation. One that is missing, or was copied from another resource, lists nothing.
func parse(annotation string, meta *kube.Metadata) (*stored, error) {
	text, s := meta.Annotations[annotation], &stored{}
	if text == "" {
		return s, nil
	}
	err := json.Unmarshal([]byte(text), s)
	if err == nil && s.Version == formatVersion && s.Operator == "" {
		err = fmt.Errorf("format version %d must name its operator", formatVersion)
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("the annotation %s is damaged; remove it to start a new inventory: %w", annotation, err)
	case s.Version != 1 && s.Version != formatVersion:
		return nil, fmt.Errorf("the annotation %s has format version %d, and this reeve reads only 1 and %d",
			annotation, s.Version, formatVersion)
	case s.Owner != meta.UID:
		return &stored{}, nil
	}
	return s, nil
}

func (s *stored) String() string {
	text, _ := json.Marshal(s) // Strings always encode.
	return string(text)
}

func (s *stored) empty() bool { return len(s.Objects)+len(s.Pending) == 0 }

func (s *stored) needsFinalizer() bool {
	return slices.ContainsFunc(s.Objects, func(c child) bool { return c.Finalize })
}

// maxPlaces is how many places are named one by one. Past that, each kind is looked for in all namespaces.
const maxPlaces = 100

// fit returns the text in at most room bytes. Children that do not fit are left for
// a later run to find by their claims, beginning with those that spare accepts.
func (s *stored) fit(room int, spare func(child) bool) string {
	for {
		if len(s.Pending) > maxPlaces {
			for i := range s.Pending {
				s.Pending[i].Namespace = ""
			}
		}
		slices.SortFunc(s.Objects, child.compare)
		slices.SortFunc(s.Pending, place.compare)
		s.Pending = slices.Compact(s.Pending)
		text := s.String()
		excess := len(text) - room
		if excess <= 0 || len(s.Objects) == 0 {
			return text
		}
		if !slices.ContainsFunc(s.Objects, spare) {
			spare = func(child) bool { return true }
		}
		s.Objects = slices.DeleteFunc(s.Objects, func(c child) bool {
			if excess <= 0 || !spare(c) {
				return false
			}
			excess -= c.size()
			if !slices.Contains(s.Pending, c.place) {
				s.Pending = append(s.Pending, c.place)
			}
			return true
		})
	}
}
