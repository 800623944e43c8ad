package bundle

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/distribution/reference"
	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	strictjson "sigs.k8s.io/json"

	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/project/launch"
)

const (
	builderKey  = "operators.operatorframework.io/builder"
	examplesKey = "alm-examples"
	// oldestKubernetes is the oldest version on which the operator runs.
	oldestKubernetes = "1.25.0"
)

func (d *Draft) readBase() error {
	d.csv = &olm.ClusterServiceVersion{}
	paths := []string{d.Base}
	if d.Base == "" {
		paths = launch.FindCSVs(d.operator.Root)
	}
	if len(paths) > 1 {
		return fmt.Errorf("%s could each be the base: name one with --base-csv", strings.Join(paths, " and "))
	}
	objects, err := manifest.Read(paths, nil)
	if err != nil || len(paths) == 0 {
		return err
	}
	if len(objects) != 1 || objects[0].Kind() != olm.ClusterServiceVersionKind {
		return fmt.Errorf("%s: expected one ClusterServiceVersion", paths[0])
	}
	d.base = objects[0]
	// A base often has a placeholder for its version.
	wasVersion := d.base.Text("spec", "version")
	unstructured.RemoveNestedField(d.base.Content, "spec", "version")
	delete(d.base.Content, "status")
	text, err := json.Marshal(d.base.Content)
	if err != nil {
		return err
	}
	unknown, err := strictjson.UnmarshalStrict(text, d.csv)
	if err != nil {
		return d.base.Errorf("", "%w", err)
	}
	for _, fault := range unknown {
		d.Note(fmt.Sprintf("%s: %v is left out", d.base.File, fault))
	}
	// What a tool made for the last bundle is made again.
	if d.csv.Annotations[builderKey] != "" && path.Base(path.Dir(d.base.File)) != "bases" {
		d.csv.Spec.InstallStrategy, d.csv.Spec.RelatedImages = olm.NamedInstallStrategy{}, nil
		delete(d.csv.Annotations, examplesKey)
		if wasVersion != d.version.String() {
			d.csv.Spec.Replaces, d.csv.Spec.Skips = "", nil
		}
	}
	return nil
}

// describe names the release, and fills in what a catalogue needs and the base leaves out.
func (d *Draft) describe() {
	csv, spec := d.csv, &d.csv.Spec
	csv.APIVersion, csv.Kind = olm.ClusterServiceVersionAPIVersion, olm.ClusterServiceVersionKind
	csv.Name, csv.Namespace = d.csvName(d.version), "placeholder"
	spec.Version.Version, spec.Replaces = d.version, d.Replaces
	spec.DisplayName = cmp.Or(spec.DisplayName, inWords(d.Package))
	spec.Description = cmp.Or(spec.Description, spec.DisplayName+" is a Kubernetes operator.")
	spec.MinKubeVersion = cmp.Or(spec.MinKubeVersion, oldestKubernetes)
	if spec.Provider.Name == "" {
		spec.Provider.Name = d.Package
		if image, err := reference.ParseNormalizedNamed(d.Image); err == nil {
			spec.Provider.Name, _, _ = strings.Cut(reference.Path(image), "/")
		}
		d.Note(fmt.Sprintf("the provider is taken to be %q: name it, and describe the operator, in "+
			"config/manifests/bases/%s.clusterserviceversion.yaml", spec.Provider.Name, d.Package))
	}
	// operator-sdk's scaffold has an empty icon, which OperatorHub refuses.
	if !slices.ContainsFunc(spec.Icon, func(icon olm.Icon) bool { return icon.Data != "" }) {
		spec.Icon = nil
	}
	if csv.Annotations == nil {
		csv.Annotations = map[string]string{}
	}
	csv.Annotations["containerImage"], csv.Annotations[builderKey] = d.Image, "reeve"
	csv.Annotations["capabilities"] = cmp.Or(csv.Annotations["capabilities"], "Basic Install")
}

// setExamples offers the samples in the console, unless the base has examples of its own.
func (d *Draft) setExamples() error {
	own := d.csv.Annotations[examplesKey]
	if strings.Trim(own, "[] \n") != "" {
		if json.Valid([]byte(own)) {
			return nil
		}
		// operator-sdk always takes the samples, so nobody has had to keep these right.
		d.Note(d.base.File + ": its " + examplesKey + " are not JSON, so the samples take their place")
	}
	examples := []map[string]any{}
	for _, sample := range d.operator.Samples {
		kind := sample.GroupVersionKind()
		if slices.ContainsFunc(d.csv.Spec.CustomResourceDefinitions.Owned, func(owned olm.CRDDescription) bool {
			return owned.Kind == kind.Kind && owned.Version == kind.Version && strings.HasSuffix(owned.Name, "."+kind.Group)
		}) {
			examples = append(examples, sample.Content)
		}
	}
	text, err := json.MarshalIndent(examples, "", "  ")
	d.csv.Annotations[examplesKey] = string(text)
	return err
}

// placeholder is what a project's own script fills in, with envsubst or sed.
var placeholder = regexp.MustCompile(`\$\{[A-Z0-9_]+\}|<<[A-Z0-9_]+>>`)

// notePlaceholders names those that OLM would install as they are.
func (d *Draft) notePlaceholders() {
	found := placeholder.FindAllString(fmt.Sprint(d.csv.Spec.InstallStrategy, d.csv.Spec.RelatedImages), -1)
	if len(found) > 0 {
		slices.Sort(found)
		d.Note(fmt.Sprintf("%s has the placeholders %s: fill them in, and name the result with --base-csv",
			d.base.File, strings.Join(slices.Compact(found), ", ")))
	}
}

// content returns the ClusterServiceVersion without the empty fields that Go's types leave.
func (d *Draft) content() (map[string]any, error) {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(d.csv)
	delete(content, "status")
	if !d.csv.Spec.Cleanup.Enabled {
		unstructured.RemoveNestedField(content, "spec", "cleanup")
	}
	if len(d.csv.Spec.Release.Release) == 0 {
		unstructured.RemoveNestedField(content, "spec", "release")
	}
	return content, err
}
