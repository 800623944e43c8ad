package diff

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	v1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/pager"

	"github.com/reeve/reeve/internal/crd/definition"
	"github.com/reeve/reeve/internal/manifest"
)

// Survey is what a change does to a set of stored objects.
type Survey struct {
	Harm []definition.Finding
	// Objects counts those of the CRDs' kinds.
	Objects int
}

func (s *Survey) try(ctx context.Context, dryRun *DryRun, object manifest.Object) error {
	harm, err := dryRun.Harm(ctx, object)
	s.Harm, s.Objects = append(s.Harm, harm...), s.Objects+1
	return err
}

// SurveyFiles tries the objects in files and folders. A fault does not stop it.
func SurveyFiles(ctx context.Context, pairs []Pair, paths []string, stdin io.Reader) (Survey, error) {
	var dryRuns []*DryRun
	for _, pair := range pairs {
		if pair.Old != nil {
			dryRuns = append(dryRuns, pair.DryRun())
		}
	}
	var survey Survey
	var faults []error
	for document := range manifest.Documents(paths, stdin) {
		objects, err := document.Objects()
		faults = append(faults, err)
		for _, object := range objects {
			i := slices.IndexFunc(dryRuns, func(t *DryRun) bool { return t.Covers(object) })
			if i >= 0 {
				faults = append(faults, survey.try(ctx, dryRuns[i], object))
			}
		}
	}
	return survey, errors.Join(faults...)
}

// SurveyCluster tries the objects in all of a cluster's namespaces, and only
// reads. It also tells each old CRD the versions that the cluster has stored, so
// call it before [Pair.Changes].
func SurveyCluster(ctx context.Context, pairs []Pair, client dynamic.Interface) (Survey, error) {
	var survey Survey
	for _, pair := range pairs {
		if pair.Old == nil {
			continue
		}
		live, err := client.Resource(v1.SchemeGroupVersion.WithResource("customresourcedefinitions")).Get(ctx,
			pair.Old.Name, metav1.GetOptions{})
		switch {
		case apierrors.IsNotFound(err):
			continue
		case err == nil:
			pair.Old.Status.StoredVersions, _, _ = unstructured.NestedStringSlice(live.Object, "status",
				"storedVersions")
		case !apierrors.IsForbidden(err):
			return survey, err
		}
		if err := survey.list(ctx, pair, client); err != nil {
			return survey, fmt.Errorf("listing %s: %w", pair.Old.Name, err)
		}
	}
	return survey, nil
}

func (s *Survey) list(ctx context.Context, pair Pair, client dynamic.Interface) error {
	dryRun := pair.DryRun()
	versions := dryRun.old.Served()
	if len(versions) == 0 {
		return nil
	}
	// The server converts, so read in a version that stays if there is one.
	version := versions[0]
	if dryRun.now != nil {
		staying := without(versions, without(versions, dryRun.now.Served()))
		if len(staying) > 0 {
			version = staying[0]
		}
	}
	resource := client.Resource(schema.GroupVersionResource{
		Group: pair.Old.Spec.Group, Version: version, Resource: pair.Old.Spec.Names.Plural,
	})
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return resource.List(ctx, options)
	})
	return pages.EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		return s.try(ctx, dryRun, manifest.Object{File: "cluster", Content: item.(*unstructured.Unstructured).Object})
	})
}
