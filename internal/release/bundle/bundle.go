// Package bundle turns the objects that install an operator into a bundle for the Operator Lifecycle Manager.
package bundle

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/blang/semver/v4"
	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/project"
	"github.com/reeve/reeve/internal/release/manifests"
)

// Options say which release a bundle is. Image and Version are required.
type Options struct {
	Image, Version string
	// Package defaults to that of Previous, Existing, the base or the PROJECT file, or else to KIND-operator.
	Package string
	// Base is the ClusterServiceVersion to start from. It defaults to the project's own.
	Base string
	// Channels default to those of Existing or Previous, or else to stable.
	Channels       []string
	DefaultChannel string
	// Replaces is the name or the version of the release before. Previous also gives it.
	Replaces string
	// Previous is that release's bundle, or nil.
	Previous Files
	// Existing is what the output folder holds, of which all that is not generated stays.
	Existing Files
	Note     func(message string)
}

// Draft is a bundle whose options and base have been read.
type Draft struct {
	Options
	operator *project.Operator
	version  semver.Version
	csv      *olm.ClusterServiceVersion
	// stem begins the name of each release. It is the base's, which need not be that of the package.
	stem string
	// base is the file that csv began as. It has no content if there is none.
	base manifest.Object
}

// Start checks the options, and settles their defaults.
func Start(operator *project.Operator, options Options) (*Draft, error) {
	version, err := semver.Parse(strings.TrimPrefix(options.Version, "v"))
	if err != nil {
		return nil, fmt.Errorf("--version: %q is not a semantic version such as 1.2.0: %w", options.Version, err)
	}
	d := &Draft{Options: options, operator: operator, version: version}
	if err := d.readBase(); err != nil {
		return nil, err
	}
	existing, existingErr := d.Existing.annotations()
	previous, previousErr := d.Previous.annotations()
	if err := errors.Join(existingErr, previousErr); err != nil {
		return nil, err
	}
	d.Base = d.base.File
	d.stem, _, _ = strings.Cut(cmp.Or(d.Package, d.csv.Name), ".")
	d.Package = cmp.Or(d.Package, previous[packageKey], existing[packageKey],
		d.stem, projectName(operator.Root), manifests.Name(operator))
	d.stem = cmp.Or(d.stem, d.Package)
	if cmp.Or(previous[packageKey], d.Package) != d.Package {
		return nil, fmt.Errorf("--previous is of the package %s, not %s", previous[packageKey], d.Package)
	}
	if validation.IsDNS1123Label(d.Package) != nil {
		return nil, fmt.Errorf("--package: %q must have up to 63 lower-case letters, digits and inner hyphens", d.Package)
	}
	if existing[channelsKey] == "" {
		existing = previous
	}
	return d, errors.Join(d.settleChannels(existing), d.settleReplaces())
}

// projectName reads operator-sdk's PROJECT file, which a project need not have.
func projectName(root string) string {
	var file struct{ ProjectName string }
	text, _ := os.ReadFile(filepath.Join(root, "PROJECT"))
	_ = yaml.Unmarshal(text, &file)
	return file.ProjectName
}

func (d *Draft) settleChannels(last map[string]string) error {
	if len(d.Channels) == 0 {
		d.Channels = strings.Split(cmp.Or(last[channelsKey], d.DefaultChannel, "stable"), ",")
		d.DefaultChannel = cmp.Or(d.DefaultChannel, last[defaultChannelKey])
	}
	for _, channel := range append(slices.Clone(d.Channels), cmp.Or(d.DefaultChannel, "none")) {
		if channel == "" || validation.IsValidLabelValue(channel) != nil {
			return fmt.Errorf("%q is not a channel's name, which has letters, digits, dots and hyphens", channel)
		}
	}
	return nil
}

func (d *Draft) settleReplaces() error {
	if version, err := semver.Parse(strings.TrimPrefix(d.Replaces, "v")); err == nil {
		if version.GT(d.version) {
			return fmt.Errorf("--replaces is %s, which does not come before %s", version, d.version)
		}
		d.Replaces = d.csvName(version)
	}
	if d.Previous == nil {
		d.followExisting()
	} else if err := d.followPrevious(); err != nil {
		return err
	}
	if d.Replaces == d.csvName(d.version) {
		return fmt.Errorf("%s cannot replace itself: pass --replaces or --previous", d.Replaces)
	}
	return nil
}

func (d *Draft) followPrevious() error {
	previous, err := d.Previous.csv()
	if err != nil {
		return fmt.Errorf("--previous: %w", err)
	}
	version, err := semver.Parse(previous.Text("spec", "version"))
	switch {
	case err != nil || version.GT(d.version):
		return fmt.Errorf("--previous is %s, which does not come before %s", previous.Name(), d.version)
	case version.EQ(d.version):
		return fmt.Errorf("--previous is %s itself: to write that release again, leave the flag out", previous.Name())
	}
	d.Replaces = cmp.Or(d.Replaces, previous.Name())
	return nil
}

// followExisting takes the release in the output as the one not to break. One that is written again replaces what it
// did. An older one may never have been published, and so is not replaced unasked.
func (d *Draft) followExisting() {
	d.Replaces = cmp.Or(d.Replaces, d.csv.Spec.Replaces)
	existing, _ := d.Existing.csv() // Finish reports what cannot be read.
	version, err := semver.Parse(existing.Text("spec", "version"))
	switch {
	case err != nil:
	case version.GT(d.version):
		d.Note(fmt.Sprintf("the output held %s, which is a later release than this", existing.Name()))
	case version.EQ(d.version):
		d.Replaces = cmp.Or(d.Replaces, existing.Text("spec", "replaces"))
		if d.Replaces != "" {
			d.Previous = d.Existing
		}
	default:
		d.Previous = d.Existing
		if d.Replaces == "" {
			d.Note(fmt.Sprintf("the output held %s, and this release replaces none: if that was published, "+
				"pass --replaces %s", existing.Name(), version))
		}
	}
}

func (d *Draft) csvName(version semver.Version) string {
	return d.stem + ".v" + strings.ToLower(strings.ReplaceAll(version.String(), "+", "-"))
}

// Finish returns the bundle. The objects are those of [manifests.Build], for OLM and named Package.
func (d *Draft) Finish(objects []map[string]any) (Files, error) {
	files, err := d.Existing.notGenerated()
	if err != nil {
		return nil, err
	}
	parts, err := d.sort(objects)
	if err != nil {
		return nil, err
	}
	d.describe()
	d.setInstall(parts)
	if err := errors.Join(d.own(parts.crds), d.setExamples()); err != nil {
		return nil, err
	}
	d.setInstallModes(parts.crds)
	d.setRelatedImages()
	d.notePlaceholders()
	csv, err := d.content()
	if err != nil {
		return nil, err
	}
	for _, object := range append(parts.beside, manifest.Object{Content: csv}) {
		if files[d.fileName(object)], err = manifest.Marshal(object.Content); err != nil {
			return nil, err
		}
	}
	return files, d.addMetadata(files)
}

// fileName is the one that operator-sdk gives an object, so that a committed bundle shows what has changed.
func (d *Draft) fileName(object manifest.Object) string {
	kind := object.GroupVersionKind()
	switch {
	case kind.Kind == olm.ClusterServiceVersionKind:
		return "manifests/" + d.Package + ".clusterserviceversion.yaml"
	case project.IsCRD(object):
		return "manifests/" + object.Text("spec", "group") + "_" + object.Text("spec", "names", "plural") + ".yaml"
	}
	parts := slices.DeleteFunc([]string{object.Name(), kind.Group, kind.Version, kind.Kind}, isEmpty)
	return "manifests/" + strings.ToLower(
		strings.NewReplacer("/", "-", ":", "-").Replace(strings.Join(parts, "_")),
	) + ".yaml"
}

func isEmpty(text string) bool { return text == "" }
