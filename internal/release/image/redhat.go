package image

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"

	"github.com/reeve/reeve"
	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/project/launch"
)

// Product is what a project says of itself. Any part may be empty.
type Product struct {
	// Root is the folder with its licences.
	Root                                     string
	Vendor, Maintainer, Summary, Description string
}

// ReadProduct reads what the project's ClusterServiceVersion says, if it has one that can be read.
func ReadProduct(root string) Product {
	objects, _ := manifest.Read(launch.FindCSVs(root), nil)
	if len(objects) == 0 {
		return Product{Root: root}
	}
	csv := objects[0]
	return Product{
		Root: root, Vendor: csv.Text("spec", "provider", "name"), Maintainer: csv.Text("spec", "maintainers", "0", "name"),
		Summary: csv.Text("spec", "displayName"), Description: csv.Text("metadata", "annotations", "description"),
	}
}

// isRedHats reports whether the base is a Universal Base Image or RHEL, on which an image can be certified.
func (b *base) isRedHats() bool {
	return b.paths["etc/redhat-release"] || b.labels["com.redhat.component"] != ""
}

var licenseName = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice)`)

// licenses returns the /licenses that Red Hat demands: reeve's, and the project's.
func (p Product) licenses() Files {
	files := Files{"licenses/reeve/LICENSE": {content: reeve.License, mode: 0o644}}
	for _, dir := range []string{"", "licenses"} {
		entries, _ := os.ReadDir(filepath.Join(p.Root, dir))
		for _, entry := range entries {
			if p.Root == "" || !entry.Type().IsRegular() || dir == "" && !licenseName.MatchString(entry.Name()) {
				continue
			}
			if content, err := os.ReadFile(filepath.Join(p.Root, dir, entry.Name())); err == nil {
				files["licenses/"+entry.Name()] = file{content: content, mode: 0o644}
			}
		}
	}
	return files
}

// labels adds to those given the seven that Red Hat demands. The base has them too, but its own name it and Red Hat.
func (p Product) labels(tag name.Tag, given launch.Settings, log func(string)) launch.Settings {
	or := func(label, fallback string) string {
		value, _ := given.Get(label)
		return cmp.Or(value, fallback)
	}
	vendor := or("vendor", p.Vendor)
	if vendor == "" {
		vendor, _, _ = strings.Cut(tag.RepositoryStr(), "/")
		log(fmt.Sprintf("warning: the label vendor is %q, by the tag: pass --label vendor=NAME", vendor))
	}
	summary := or("summary", cmp.Or(p.Summary, path.Base(tag.RepositoryStr())))
	description := or("description", cmp.Or(p.Description, summary))
	for _, label := range [][2]string{
		{"name", tag.RepositoryStr()}, {"vendor", vendor}, {"maintainer", cmp.Or(p.Maintainer, vendor)},
		{"version", tag.TagStr()}, {"release", "1"}, {"summary", summary}, {"description", description},
		{"io.k8s.display-name", summary}, {"io.k8s.description", description},
	} {
		given = given.With(launch.Setting{Name: label[0], Value: or(label[0], label[1])})
	}
	return given
}
