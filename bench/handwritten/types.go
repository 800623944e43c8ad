package main

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Resourceprune is the kind of examples/resourceprune.
type Resourceprune struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Image        string   `json:"image"`
		ImageVersion string   `json:"imageVersion"`
		Builds       Settings `json:"builds"`
		Deployments  Settings `json:"deployments"`
		Images       Settings `json:"images"`
	} `json:"spec"`
	Status struct {
		Conditions []metav1.Condition `json:"conditions"`
	} `json:"status"`
}

// Settings say how one sort of object is pruned.
type Settings struct {
	Schedule         string `json:"schedule"`
	KeepYoungerThan  string `json:"keepYoungerThan"`
	KeepComplete     int    `json:"keepComplete,omitempty"`
	KeepFailed       int    `json:"keepFailed,omitempty"`
	KeepTagRevisions int    `json:"keepTagRevisions,omitempty"`
	PruneOrphans     bool   `json:"pruneOrphans,omitempty"`
}

// ResourcepruneList is a list of them.
type ResourcepruneList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`
	Items           []Resourceprune `json:"items"`
}

func (r *Resourceprune) DeepCopyObject() runtime.Object {
	copied := *r
	r.DeepCopyInto(&copied.ObjectMeta)
	copied.Status.Conditions = slices.Clone(r.Status.Conditions)
	return &copied
}

func (l *ResourcepruneList) DeepCopyObject() runtime.Object {
	copied := &ResourcepruneList{TypeMeta: l.TypeMeta, ListMeta: *l.DeepCopy()}
	for i := range l.Items {
		copied.Items = append(copied.Items, *l.Items[i].DeepCopyObject().(*Resourceprune))
	}
	return copied
}
