package track

import (
	"slices"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic/fake"
	clienttesting "k8s.io/client-go/testing"
)

// A real server cannot be made to answer two lists out of order.
func TestListsInAnyOrderLeaveNoObjectThatHasGone(t *testing.T) {
	resource := schema.GroupVersionResource{Group: "example.com", Version: "v1", Resource: "apps"}
	client := fake.NewSimpleDynamicClientWithCustomListKinds(runtime.NewScheme(),
		map[schema.GroupVersionResource]string{resource: "AppList"})
	var reply *unstructured.UnstructuredList
	client.PrependReactor("list", "apps", func(clienttesting.Action) (bool, runtime.Object, error) {
		if reply == nil {
			return true, nil, apierrors.NewNotFound(resource.GroupResource(), "")
		}
		return true, reply, nil
	})
	var verbs []Verb
	c := &collection{resource: resource, objects: map[types.UID]*Object{}}
	tracker := &Tracker{
		ctx: t.Context(), client: client, kinds: []schema.GroupKind{{Group: "example.com", Kind: "App"}},
		report: func(change Change) { verbs = append(verbs, change.Verb) },
	}
	for _, step := range []struct {
		what, resourceVersion, uid string
		want                       []Verb
	}{
		{"one list has it", "10", "a", []Verb{Added}},
		{"it went while no watch was open", "12", "", []Verb{Deleted}},
		{"an older list arrives late", "11", "a", nil},
		{"another is made", "13", "b", []Verb{Added}},
		{"the kind goes", "", "", []Verb{Deleted}},
	} {
		reply, verbs = nil, nil
		if step.resourceVersion != "" {
			reply = &unstructured.UnstructuredList{}
			reply.SetResourceVersion(step.resourceVersion)
		}
		if step.uid != "" {
			reply.Items = []Object{{Object: map[string]any{
				"apiVersion": "example.com/v1", "kind": "App", "metadata": map[string]any{"uid": step.uid},
			}}}
		}
		if _, _, err := tracker.list(c); (err != nil) != (reply == nil) || !slices.Equal(verbs, step.want) {
			t.Errorf("%s: got %v, %v", step.what, verbs, err)
		}
	}
}
