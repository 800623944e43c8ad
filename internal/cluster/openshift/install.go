package openshift

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/reeve/reeve/internal/apply"
	"github.com/reeve/reeve/internal/manifest"
)

// Install adds the [CRDs] that a cluster lacks, with their [Objects]. What a data directory already holds may be the
// user's own, and stays.
func Install(ctx context.Context, config *rest.Config) error {
	client, err := metadata.NewForConfig(config)
	if err != nil {
		return err
	}
	stored, err := client.Resource(resource("apiextensions.k8s.io", "customresourcedefinitions")).
		List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	crds, objects := CRDs(), Objects()
	for _, crd := range stored.Items {
		i := slices.IndexFunc(crds, func(own manifest.Object) bool { return own.Name() == crd.Name })
		if i < 0 {
			continue
		}
		objects = slices.DeleteFunc(objects, func(object manifest.Object) bool {
			kind := object.GroupVersionKind()
			return kind.Group == crds[i].Text("spec", "group") && kind.Kind == crds[i].Text("spec", "names", "kind")
		})
		crds = slices.Delete(crds, i, i+1)
	}
	applier, err := apply.New(config, func(string) {})
	if err != nil {
		return err
	}
	applier.Status = true
	return applier.Apply(ctx, slices.Concat(crds, objects)...)
}
