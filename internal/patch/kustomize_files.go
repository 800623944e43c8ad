package patch

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/reeve/reeve/internal/fetch"
	"github.com/reeve/reeve/internal/manifest"
)

// buildFiles is the disk as one build sees it. Kustomize's own downloads have
// no timeout, size limit or pin, and its HTTP client cannot be replaced. So
// each URL in a kustomization is downloaded here, and handed over as a file.
type buildFiles struct {
	filesys.FileSystem
	get func(address string) ([]byte, error)
	// read, if set, stands in for the disk.
	read func(path string) ([]byte, error)

	// downloads holds the stand-in files, by their base names.
	downloads map[string]download
	// fault is why a file could not be read; kustomize would call it missing.
	fault error

	kustomizations []manifest.Tree
	inputs         [][]byte
}

type download struct {
	address string
	content []byte
}

func newBuildFiles(get func(string) ([]byte, error)) *buildFiles {
	return &buildFiles{FileSystem: filesys.MakeFsOnDisk(), get: get, downloads: map[string]download{}}
}

func (f *buildFiles) CleanedAbs(path string) (filesys.ConfirmedDir, string, error) {
	if _, ok := f.downloads[filepath.Base(path)]; ok {
		dir, _, err := f.FileSystem.CleanedAbs(filepath.Dir(path))
		return dir, filepath.Base(path), err
	}
	return f.FileSystem.CleanedAbs(path)
}

func (f *buildFiles) ReadFile(path string) ([]byte, error) {
	if download, ok := f.downloads[filepath.Base(path)]; ok {
		return download.content, nil
	}
	read := f.read
	if read == nil {
		read = f.FileSystem.ReadFile
	}
	content, err := read(path)
	if bomb := manifest.CheckAliases(path, content); bomb != nil {
		f.fault = bomb
		return nil, bomb
	}
	if err != nil || !IsKustomizationFile(path) {
		f.inputs = append(f.inputs, content)
		return content, err
	}
	for document := range manifest.Split(path, bytes.NewReader(content)) {
		if tree, err := document.Tree(); err == nil {
			f.kustomizations = append(f.kustomizations, tree)
		}
	}
	if content, err = f.withDownloads(content); err != nil {
		f.fault = err
	}
	return content, err
}

// uses reports whether a kustomization read so far has a field.
func (f *buildFiles) uses(field string) bool {
	return slices.ContainsFunc(f.kustomizations, func(tree manifest.Tree) bool { return tree.At(field).Value != nil })
}

// withDownloads returns a kustomization with stand-in files for its URLs.
func (f *buildFiles) withDownloads(kustomization []byte) ([]byte, error) {
	if !bytes.Contains(kustomization, []byte("://")) {
		return kustomization, nil
	}
	root, err := yaml.Parse(string(kustomization))
	if err != nil {
		return kustomization, nil // Kustomize words this fault itself.
	}
	before := len(f.downloads)
	for _, node := range fileReferences(root) {
		if !fetch.IsURL(node.Value) || isRepository(node.Value) {
			continue
		}
		content, err := f.get(node.Value)
		if errors.Is(err, fetch.ErrNoManifest) && !namesFile(node.Value) {
			continue // It may be a git repository, which kustomize clones.
		}
		if err := cmp.Or(err, manifest.CheckAliases(fetch.Name(node.Value), content)); err != nil {
			return nil, err
		}
		f.inputs = append(f.inputs, content)
		// Origin annotations show the URL, so for them kustomize must see it.
		if !f.uses("buildMetadata") || f.read != nil || strings.Contains(node.Value, "#") {
			name := fmt.Sprintf(".download-%d-", len(f.downloads))
			f.downloads[name], node.Value = download{node.Value, content}, name
		}
	}
	if len(f.downloads) == before {
		return kustomization, nil
	}
	return yaml.Marshal(root.YNode())
}

// fileReferences returns the scalars of a kustomization that name manifests or patches.
func fileReferences(root *yaml.RNode) []*yaml.Node {
	var nodes []*yaml.Node
	for _, name := range []string{
		"resources", "bases", "crds", "configurations", "generators", "transformers", "patches", "patchesJson6902",
		"patchesStrategicMerge",
	} {
		field := root.Field(name)
		if field == nil {
			continue
		}
		for _, item := range field.Value.Content() {
			path := yaml.NewRNode(item).Field("path")
			if path != nil {
				item = path.Value.YNode()
			}
			nodes = append(nodes, item)
		}
	}
	return nodes
}

// isRepository knows the marks by which kustomize tells a repository from a folder in it.
func isRepository(address string) bool {
	parsed, err := url.Parse(address)
	return err == nil && !namesFile(address) &&
		(strings.Contains(parsed.Path+"/", ".git/") || strings.Contains(parsed.Path, "//") ||
			strings.Contains(parsed.Path, "/_git/"))
}

func namesFile(address string) bool {
	parsed, err := url.Parse(address)
	return err == nil && (parsed.Fragment != "" || manifest.HasExtension(parsed.Path))
}

// explain puts the real cause and the real names into kustomize's error.
func (f *buildFiles) explain(err error) error {
	if f.fault != nil || err == nil {
		return f.fault
	}
	message := err.Error()
	for name, download := range f.downloads {
		message = strings.ReplaceAll(message, name, fetch.Name(download.address))
	}
	return errors.New(message)
}
