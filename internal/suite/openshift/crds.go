package openshift

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"sync"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/reeve/reeve/internal/crd/admission"
	"github.com/reeve/reeve/internal/manifest"
)

// family is the files that define one CRD, for different feature sets and profiles.
type family struct {
	dir, name string
	files     func() ([]manifest.Object, error)
	// definitions maps a variant to the function that builds it once.
	definitions sync.Map
}

type variant struct{ file, version, patch string }

// target is a file that a suite runs on.
type target struct {
	family  *family
	file    manifest.Object
	version string
}

func newFamily(dir, name string) *family {
	f := &family{dir: dir, name: name}
	f.files = sync.OnceValues(f.read)
	return f
}

func (f *family) read() (files []manifest.Object, err error) {
	paths, err := manifest.Files(f.dir)
	if err != nil {
		return nil, err
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		if !bytes.Contains(text, []byte(f.name)) {
			continue
		}
		objects, _ := manifest.Parse(path, text) // upstream passes over files that do not parse
		for _, object := range objects {
			if object.Kind() == "CustomResourceDefinition" && object.Name() == f.name {
				files = append(files, object)
			}
		}
	}
	return files, nil
}

// choose returns the files that a suite's feature gates select.
func (f *family) choose(s spec, gates *gateFiles) (targets []target, err error) {
	files, err := f.files()
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		selected, err := gates.selects(s.FeatureGates, file)
		if err != nil {
			return nil, err
		}
		if !selected {
			continue
		}
		t := target{family: f, file: file, version: s.Version}
		if t.version == "" {
			t.version = file.Text("spec", "versions", "0", "name")
			if file.Get("spec", "versions", "1") != nil || len(targets) > 0 && targets[0].version != t.version {
				return nil, fmt.Errorf("%s has several versions: the suite must name one with the key version", f.name)
			}
		}
		targets = append(targets, t)
	}
	if len(targets) == 0 {
		return nil, fmt.Errorf("no file in %s defines %s for the feature gates %v", f.dir, f.name, s.FeatureGates)
	}
	return targets, nil
}

// definition returns the file's CRD after the JSON Patch operations, with only the tested version.
func (t target) definition(operations []json.RawMessage) (*admission.Definition, error) {
	var patch []byte
	if len(operations) > 0 {
		patch, _ = json.Marshal(operations) // they were decoded from JSON
	}
	build, _ := t.family.definitions.LoadOrStore(variant{t.file.File, t.version, string(patch)},
		sync.OnceValues(func() (*admission.Definition, error) { return t.build(patch) }))
	return build.(func() (*admission.Definition, error))()
}

func (t target) build(patch []byte) (*admission.Definition, error) {
	content := t.file.Content
	if patch != nil {
		var err error
		if content, err = applyPatch(content, patch); err != nil {
			return nil, fmt.Errorf("initialCRDPatches: %w", err)
		}
	}
	whole, err := admission.Load(content)
	if err != nil {
		return nil, err
	}
	crd := *whole.CRD()
	at := slices.IndexFunc(crd.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool {
		return v.Name == t.version
	})
	if at < 0 {
		return nil, fmt.Errorf("the CRD has no version %s", t.version)
	}
	tested := crd.Spec.Versions[at]
	tested.Served, tested.Storage = true, true
	crd.Spec.Versions = []apiextensionsv1.CustomResourceDefinitionVersion{tested}
	return admission.New(&crd), nil
}

func applyPatch(content map[string]any, patch []byte) (patched map[string]any, err error) {
	operations, err := jsonpatch.DecodePatch(patch)
	if err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(content)
	if err == nil {
		encoded, err = operations.Apply(encoded)
	}
	if err != nil {
		return nil, err
	}
	err = utiljson.Unmarshal(encoded, &patched)
	return patched, err
}
