package image

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// WriteFile is [Image.WriteTar] to a file, which it replaces only when all is written.
func (i *Image) WriteFile(path string, tag name.Tag) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		device, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return errors.Join(i.WriteTar(device, tag), device.Close())
	}
	partly, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+"-")
	if err != nil {
		return err
	}
	defer os.Remove(partly.Name())
	if err := errors.Join(i.WriteTar(partly, tag), partly.Chmod(0o644), partly.Close()); err != nil {
		return err
	}
	return os.Rename(partly.Name(), path)
}

// WriteTar writes an OCI layout that is also an archive for `docker load`, as
// `docker save` does. Docker's older format has room for one platform: the first.
func (i *Image) WriteTar(w io.Writer, tag name.Tag) error {
	a := &archive{tar: tar.NewWriter(w), written: map[string]bool{}}
	var saved []tarball.Descriptor
	for _, image := range i.platforms {
		paths, err := a.addImage(image)
		if err != nil {
			return err
		}
		saved = append(saved, paths)
	}
	top, err := partial.Descriptor(i.top)
	if err != nil {
		return err
	}
	if _, err := a.addBlob(i.top.RawManifest()); err != nil {
		return err
	}
	// The client library and containerd spell Docker Hub differently.
	full := tag.Name()
	if rest, ok := strings.CutPrefix(full, name.DefaultRegistry+"/"); ok {
		full = "docker.io/" + rest
	}
	saved[0].RepoTags = []string{full}
	top.ArtifactType = ""
	top.Annotations = map[string]string{
		"io.containerd.image.name": full, "org.opencontainers.image.ref.name": tag.TagStr(),
	}
	index := v1.IndexManifest{SchemaVersion: 2, MediaType: types.OCIImageIndex, Manifests: []v1.Descriptor{*top}}
	return errors.Join(
		a.addJSON("index.json", index),
		a.addJSON("manifest.json", saved[:1]),
		a.addJSON("oci-layout", map[string]string{"imageLayoutVersion": "1.0.0"}),
		a.tar.Close())
}

type archive struct {
	tar     *tar.Writer
	written map[string]bool
}

func (a *archive) add(name string, size int64, content io.Reader) error {
	if a.written[name] {
		return nil
	}
	a.written[name] = true
	if err := a.tar.WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o644, ModTime: epoch}); err != nil {
		return err
	}
	_, err := io.Copy(a.tar, content)
	return err
}

func (a *archive) addJSON(name string, value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return a.add(name, int64(len(text)), bytes.NewReader(text))
}

func blobPath(digest v1.Hash) string { return "blobs/" + digest.Algorithm + "/" + digest.Hex }

// addBlob takes the results of a method such as RawManifest, and returns the blob's path.
func (a *archive) addBlob(content []byte, err error) (string, error) {
	if err != nil {
		return "", err
	}
	digest, size, err := v1.SHA256(bytes.NewReader(content))
	if err != nil {
		return "", err
	}
	return blobPath(digest), a.add(blobPath(digest), size, bytes.NewReader(content))
}

func (a *archive) addImage(image v1.Image) (paths tarball.Descriptor, err error) {
	manifest, err := image.Manifest()
	if err != nil {
		return paths, err
	}
	for _, layer := range manifest.Layers {
		if err := a.addLayer(image, layer); err != nil {
			return paths, err
		}
		paths.Layers = append(paths.Layers, blobPath(layer.Digest))
	}
	if paths.Config, err = a.addBlob(image.RawConfigFile()); err != nil {
		return paths, err
	}
	_, err = a.addBlob(image.RawManifest())
	return paths, err
}

func (a *archive) addLayer(image v1.Image, descriptor v1.Descriptor) error {
	layer, err := image.LayerByDigest(descriptor.Digest)
	if err != nil {
		return err
	}
	content, err := layer.Compressed()
	if err != nil {
		return err
	}
	defer content.Close()
	return a.add(blobPath(descriptor.Digest), descriptor.Size, content)
}
