package image

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	cdx "github.com/CycloneDX/cyclonedx-go"
	"github.com/google/uuid"
	"sigs.k8s.io/yaml"

	"github.com/reeve/reeve/internal/version"
)

// SBOM returns a CycloneDX document of what the build put in the image: the runtime with its Go modules, the
// collections, the added files and the base. The same image gives the same document.
func (i *Image) SBOM(options Options) ([]byte, error) {
	digest, err := i.Digest()
	if err != nil {
		return nil, err
	}
	found := collections(options.Files)
	for _, binary := range options.Binaries {
		found = slices.Concat(found, binary.components(), addedFiles(options.Added[binary.Arch]))
	}
	for _, base := range i.bases {
		found = append(found, cdx.Component{
			BOMRef: base.String(), Type: cdx.ComponentTypeContainer, Name: options.Base, Version: base.String(),
		})
	}
	slices.SortFunc(found, func(a, b cdx.Component) int { return strings.Compare(a.BOMRef, b.BOMRef) })
	found = slices.CompactFunc(found, func(a, b cdx.Component) bool { return a.BOMRef == b.BOMRef })
	var references []string
	for _, component := range found {
		references = append(references, component.BOMRef)
	}

	repository := options.Tag.Context().Name()
	self := fmt.Sprintf("pkg:oci/%s@%s?%s", path.Base(repository), url.QueryEscape(digest.String()),
		url.Values{"repository_url": {repository}, "tag": {options.Tag.TagStr()}}.Encode())
	bom := cdx.NewBOM()
	bom.SerialNumber = uuid.NewSHA1(uuid.NameSpaceURL, []byte(self)).URN()
	bom.Metadata = &cdx.Metadata{
		Tools: &cdx.ToolsChoice{Components: &[]cdx.Component{
			{Type: cdx.ComponentTypeApplication, Name: "reeve", Version: version.Version()},
		}},
		Component: &cdx.Component{
			BOMRef: self, PackageURL: self, Type: cdx.ComponentTypeContainer, Name: repository, Version: digest.String(),
		},
	}
	bom.Components, bom.Dependencies = &found, &[]cdx.Dependency{{Ref: self, Dependencies: &references}}
	var text bytes.Buffer
	err = cdx.NewBOMEncoder(&text, cdx.BOMFileFormatJSON).SetPretty(true).SetEscapeHTML(false).
		EncodeVersion(bom, cdx.SpecVersion1_6)
	return text.Bytes(), err
}

func (b Binary) components() []cdx.Component {
	program := hashed(cdx.ComponentTypeApplication, "reeve-operator-linux-"+b.Arch, b.content)
	if b.built == nil {
		return []cdx.Component{program}
	}
	program.Version = b.built.Main.Version
	goVersion, _, _ := strings.Cut(strings.TrimPrefix(b.built.GoVersion, "go"), " ")
	all := []cdx.Component{program, goModule("stdlib", goVersion)}
	for _, module := range b.built.Deps {
		module = cmp.Or(module.Replace, module)
		all = append(all, goModule(module.Path, module.Version))
	}
	return all
}

func goModule(name, version string) cdx.Component {
	purl := "pkg:golang/" + name + "@" + url.QueryEscape(version)
	return cdx.Component{BOMRef: purl, PackageURL: purl, Type: cdx.ComponentTypeLibrary, Name: name, Version: version}
}

func hashed(kind cdx.ComponentType, name string, content []byte) cdx.Component {
	sum := fmt.Sprintf("%x", sha256.Sum256(content))
	return cdx.Component{
		BOMRef: name + "@sha256:" + sum, Type: kind, Name: name,
		Hashes: &[]cdx.Hash{{Algorithm: cdx.HashAlgoSHA256, Value: sum}},
	}
}

func addedFiles(files Files) (all []cdx.Component) {
	for name, file := range files {
		all = append(all, hashed(cdx.ComponentTypeFile, "/"+name, file.content))
	}
	return all
}

// collections reads each one's version from its MANIFEST.json or, in a checkout, its galaxy.yml.
func collections(files Files) (all []cdx.Component) {
	dirs := map[string]string{}
	for name := range files {
		if above, below, ok := strings.Cut(name, "/ansible_collections/"); ok && strings.Count(below, "/") >= 2 {
			parts := strings.SplitN(below, "/", 3)
			dirs[path.Join(above, "ansible_collections", parts[0], parts[1])] = parts[0] + "." + parts[1]
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(dirs)) {
		var about struct {
			Version string
			Info    struct{ Version string } `json:"collection_info"`
		}
		for _, name := range []string{"MANIFEST.json", "galaxy.yml"} {
			_ = yaml.Unmarshal(files[dir+"/"+name].content, &about) // One that cannot be read has no version.
		}
		all = append(all, cdx.Component{
			BOMRef: dir, Type: cdx.ComponentTypeLibrary, Name: dirs[dir], Version: cmp.Or(about.Info.Version, about.Version),
		})
	}
	return all
}
