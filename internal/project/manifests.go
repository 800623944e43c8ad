package project

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reeve/reeve/internal/manifest"
)

const crdKind = "CustomResourceDefinition"

// IsCRD reports whether the object defines a kind. A kustomize patch for a CRD does not.
func IsCRD(object manifest.Object) bool {
	return object.Kind() == crdKind && (object.Get("spec", "names") != nil || object.Get("spec", "group") != nil)
}

// IsKustomization reports whether the object is kustomize's own file, which need not say its kind.
func IsKustomization(object manifest.Object) bool {
	return strings.HasPrefix(strings.ToLower(filepath.Base(object.File)), "kustomization.")
}

// Defines returns the kind that a CRD defines.
func Defines(crd manifest.Object) schema.GroupKind {
	return schema.GroupKind{Group: crd.Text("spec", "group"), Kind: crd.Text("spec", "names", "kind")}
}

// unreadable is a document that could not be decoded.
type unreadable struct {
	text []byte
	err  error
}

// readManifests returns the whole objects in files: no kustomization, nor a file that one names as a patch.
func readManifests(files []string) (objects []manifest.Object, faults []unreadable) {
	patches := map[string]bool{}
	for document := range manifest.Documents(files, nil) {
		decoded, err := document.Objects()
		if err != nil && !errors.Is(err, manifest.ErrNotObject) {
			faults = append(faults, unreadable{document.Text, err})
		}
		for _, object := range decoded {
			if IsKustomization(object) {
				markPatches(object, patches)
			} else if object.Kind() != "" {
				objects = append(objects, object)
			}
		}
	}
	return slices.DeleteFunc(objects, func(o manifest.Object) bool { return patches[filepath.Clean(o.File)] }), faults
}

func markPatches(kustomization manifest.Object, patches map[string]bool) {
	for _, key := range []string{"patches", "patchesStrategicMerge"} {
		entries, _ := kustomization.Get(key).([]any)
		for _, entry := range entries {
			if fields, ok := entry.(map[string]any); ok {
				entry = fields["path"]
			}
			if path, ok := entry.(string); ok {
				patches[filepath.Join(filepath.Dir(kustomization.File), path)] = true
			}
		}
	}
}

// chooseCRDs keeps one definition of each kind: one that the user named, else a v1 one, else the first.
func (p *Project) chooseCRDs(named, found []manifest.Object) {
	v1First := func(a, b manifest.Object) int { return strings.Compare(a.APIVersion(), b.APIVersion()) }
	found = slices.DeleteFunc(slices.Clone(found), func(o manifest.Object) bool { return !IsCRD(o) })
	slices.SortStableFunc(named, v1First)
	slices.SortStableFunc(found, v1First)
	chosen := map[schema.GroupKind]manifest.Object{}
	for _, crd := range append(named, found...) {
		first, taken := chosen[Defines(crd)]
		switch {
		case !taken:
			chosen[Defines(crd)] = crd
			p.CRDs = append(p.CRDs, crd)
		case !reflect.DeepEqual(first.Content, crd.Content):
			p.Notes = append(p.Notes, noteAt(crd, "%s is defined twice: using the %s definition in %s",
				Defines(crd), first.GroupVersionKind().Version, first.File))
		}
	}
}

// sortObjects fills RBAC, Samples and Inputs.
func (p *Project) sortObjects(objects []manifest.Object) {
	defined := map[schema.GroupKind]bool{}
	for _, crd := range p.CRDs {
		defined[Defines(crd)] = true
	}
	// A sample with a mistyped group is still a sample, which the server will refuse by name.
	isSample := func(o manifest.Object) bool {
		return defined[o.GroupVersionKind().GroupKind()] || p.inSamplesFolder(o.File) && p.definesKind(o.Kind())
	}
	sampleFiles := map[string]bool{}
	for _, object := range objects {
		sampleFiles[object.File] = sampleFiles[object.File] || isSample(object)
	}
	for _, object := range objects {
		// A Makefile fills in such a namespace before it applies the file.
		if sampleFiles[object.File] && strings.ContainsAny(object.Namespace(), "${<") {
			unstructured.RemoveNestedField(object.Content, "metadata", "namespace")
		}
		switch {
		case object.Kind() == crdKind:
		case isSample(object):
			p.Samples = append(p.Samples, object)
		case sampleFiles[object.File] || p.inSamplesFolder(object.File):
			p.Inputs = append(p.Inputs, object)
		case object.GroupVersionKind().Group == "rbac.authorization.k8s.io" || object.Kind() == "ServiceAccount":
			p.RBAC = append(p.RBAC, object)
		}
	}
	p.Samples = p.firstOfEachName(p.Samples)
}

// ClusterRoles returns the part of RBAC that a development cluster needs: a
// role may bind them, and by themselves they grant nothing to anyone.
func (p *Project) ClusterRoles() []manifest.Object {
	return slices.DeleteFunc(slices.Clone(p.RBAC), func(o manifest.Object) bool {
		return o.Kind() != "ClusterRole" || o.GroupVersionKind().Version != "v1"
	})
}

func (p *Project) definesKind(kind string) bool {
	return slices.ContainsFunc(p.CRDs, func(crd manifest.Object) bool { return Defines(crd).Kind == kind })
}

func (p *Project) inSamplesFolder(file string) bool {
	below, err := filepath.Rel(p.Root, filepath.Dir(file))
	return err == nil && slices.Contains(strings.Split(below, string(filepath.Separator)), "samples")
}

// variable is one for envsubst.
var variable = regexp.MustCompile(`\$\{?[A-Z][A-Z0-9_]+`)

// firstOfEachName drops the samples that are alternatives to an earlier one. Those in a samples
// folder come before any that a test overlay keeps, and those that have variables to fill in come last.
func (p *Project) firstOfEachName(samples []manifest.Object) (kept []manifest.Object) {
	rank := func(sample manifest.Object) int {
		switch {
		case variable.MatchString(fmt.Sprint(sample.Content)):
			return 2
		case !p.inSamplesFolder(sample.File):
			return 1
		}
		return 0
	}
	slices.SortStableFunc(samples, func(a, b manifest.Object) int { return rank(a) - rank(b) })
	first := map[string]string{}
	for _, sample := range samples {
		id := fmt.Sprint(sample.GroupVersionKind().GroupKind(), "/", sample.Namespace(), "/", sample.Name())
		if file, taken := first[id]; taken && sample.Name() != "" {
			p.SampleNotes = append(p.SampleNotes,
				noteAt(sample, "%s %s is also in %s: using that one", sample.Kind(), sample.Name(), file))
			continue
		}
		first[id] = sample.File
		kept = append(kept, sample)
	}
	return kept
}

var kindLine = regexp.MustCompile(`(?m)^(?:kind|\s*"kind")\s*:\s*["']?(\w+)`)

// judge fails on a broken CRD or sample. Anything else may be a template for
// another tool, which real projects keep among their manifests, and gets a note.
func (p *Project) judge(faults []unreadable) (err error) {
	for _, fault := range faults {
		match := kindLine.FindSubmatch(fault.text)
		needed := match != nil && (string(match[1]) == crdKind || p.definesKind(string(match[1])))
		if needed && !bytes.Contains(fault.text, []byte("{{")) {
			err = errors.Join(err, fault.err)
		} else {
			p.Notes = append(p.Notes, fmt.Sprintf("%v: passing over this document", fault.err))
		}
	}
	return err
}
