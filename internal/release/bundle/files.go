package bundle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"sigs.k8s.io/yaml"

	"github.com/reeve/reeve/internal/crd/definition"
	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/project/launch"
	"github.com/reeve/reeve/internal/release/image"
)

const (
	annotationsFile = "metadata/annotations.yaml"
	dockerfile      = "bundle.Dockerfile"

	keyPrefix         = "operators.operatorframework.io.bundle."
	packageKey        = keyPrefix + "package.v1"
	channelsKey       = keyPrefix + "channels.v1"
	defaultChannelKey = keyPrefix + "channel.default.v1"
)

// folders are those of a bundle. The last has the scorecard's configuration.
var folders = []string{"manifests", "metadata", "tests"}

// Files are a bundle's, by their paths within it.
type Files map[string][]byte

// Read reads a bundle from a folder, from a tar of its image, or from a registry.
func Read(ctx context.Context, source string) (Files, error) {
	info, err := os.Stat(source)
	switch {
	case err == nil && info.IsDir():
		return readFolder(source)
	case err != nil && !strings.Contains(source, ":"):
		return nil, err // A mistyped folder is not to be asked of Docker Hub.
	}
	return image.ReadFiles(ctx, source)
}

// ReadOutput reads the folder that a bundle will be written to, which need not exist. It refuses one that has other
// manifests than a bundle's, since writing replaces the CRDs among them.
func ReadOutput(dir string) (Files, error) {
	files, err := readFolder(dir)
	if _, isBundle := files[annotationsFile]; err == nil && len(files) > 0 && !isBundle {
		err = fmt.Errorf("%s holds files, and is no bundle: it has no %s", dir, annotationsFile)
	}
	return files, err
}

func readFolder(dir string) (Files, error) {
	files, root := Files{}, os.DirFS(dir)
	for _, folder := range folders {
		err := fs.WalkDir(root, folder, func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
				files[name], err = fs.ReadFile(root, name)
			}
			return err
		})
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("%s: %w", dir, err)
		}
	}
	return files, nil
}

func (f Files) objects() (all []manifest.Object, err error) {
	for _, name := range slices.Sorted(maps.Keys(f)) {
		if path.Dir(name) == "manifests" && manifest.HasExtension(name) {
			objects, parseErr := manifest.Parse(name, f[name])
			all, err = append(all, objects...), errors.Join(err, parseErr)
		}
	}
	return all, err
}

func (f Files) csv() (manifest.Object, error) {
	objects, err := f.objects()
	for _, object := range objects {
		if object.Kind() == olm.ClusterServiceVersionKind {
			return object, err
		}
	}
	return manifest.Object{}, cmp.Or(err, errors.New("there is no ClusterServiceVersion in its manifests/"))
}

// notGenerated returns the files but for the ClusterServiceVersion and the CRDs.
func (f Files) notGenerated() (Files, error) {
	kept := Files{}
	maps.Copy(kept, f)
	objects, err := f.objects()
	for _, object := range objects {
		if definition.Is(object) || object.Kind() == olm.ClusterServiceVersionKind {
			delete(kept, object.File)
		}
	}
	return kept, err
}

type metadata struct {
	Annotations map[string]string `json:"annotations"`
}

func (f Files) annotations() (map[string]string, error) {
	read := metadata{Annotations: map[string]string{}}
	if err := yaml.Unmarshal(f[annotationsFile], &read); err != nil {
		return nil, fmt.Errorf("%s: %w", annotationsFile, err)
	}
	return read.Annotations, nil
}

// addMetadata keeps the annotations that are a project's own, such as the versions of OpenShift that it supports.
func (d *Draft) addMetadata(files Files) error {
	existing, err := files.annotations()
	if err != nil {
		return err
	}
	annotations := map[string]string{}
	maps.Copy(annotations, existing)
	maps.Copy(annotations, map[string]string{
		keyPrefix + "mediatype.v1": "registry+v1", keyPrefix + "manifests.v1": "manifests/",
		keyPrefix + "metadata.v1": "metadata/", packageKey: d.Package, channelsKey: strings.Join(d.Channels, ","),
		defaultChannelKey: d.DefaultChannel,
	})
	if d.DefaultChannel == "" {
		delete(annotations, defaultChannelKey)
	}
	if files[annotationsFile], err = manifest.Marshal(metadata{annotations}); err != nil {
		return err
	}
	text, quote := []byte("FROM scratch\n\n"), strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "\n", " ").Replace
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		text = fmt.Appendf(text, "LABEL %s=\"%s\"\n", strings.ReplaceAll(quote(key), " ", ""), quote(annotations[key]))
	}
	text = append(text, '\n')
	for _, folder := range folders {
		if slices.ContainsFunc(slices.Collect(maps.Keys(files)), func(name string) bool {
			return strings.HasPrefix(name, folder+"/")
		}) {
			text = fmt.Appendf(text, "COPY %s /%[1]s/\n", folder)
		}
	}
	files[dockerfile] = text
	return nil
}

// Write puts the files in a folder, and removes those of existing that the bundle no longer has.
func (f Files) Write(dir string, existing Files) error {
	for name, content := range f {
		to := filepath.Join(dir, name)
		if err := cmp.Or(os.MkdirAll(filepath.Dir(to), 0o755), os.WriteFile(to, content, 0o644)); err != nil {
			return err
		}
	}
	for name := range existing {
		if _, kept := f[name]; kept {
			continue
		}
		if err := os.Remove(filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return nil
}

// Image returns what the bundle's Dockerfile would build.
func (f Files) Image(ctx context.Context) (*image.Image, error) {
	annotations, err := f.annotations()
	if err != nil {
		return nil, err
	}
	var labels launch.Settings
	for name, value := range annotations {
		labels = append(labels, launch.Setting{Name: name, Value: value})
	}
	contents := maps.Clone(f)
	delete(contents, dockerfile)
	return image.OfFiles(ctx, contents, labels)
}
