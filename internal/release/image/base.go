package image

import (
	"archive/tar"
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

// Scratch names the empty base.
const Scratch = "scratch"

// base is the image that the operator goes on top of.
type base struct {
	image v1.Image
	// layerType keeps the new layers in the base's family of media types: Docker's or OCI's.
	layerType types.MediaType
	paths     map[string]bool
	labels    map[string]string
}

func openBase(ctx context.Context, source string, platform v1.Platform) (*base, error) {
	b := &base{layerType: types.OCILayer, paths: map[string]bool{}}
	if source == "" || source == Scratch {
		b.image = mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
		return b, nil
	}
	var err error
	if b.image, err = readImage(ctx, source, platform); err != nil {
		return nil, err
	}
	config, err := b.image.ConfigFile()
	if err != nil {
		return nil, err
	}
	if config.Architecture != "" && (config.Architecture != platform.Architecture || config.OS != platform.OS) {
		return nil, fmt.Errorf("it is for %s/%s, not %s", config.OS, config.Architecture, platform)
	}
	b.labels = config.Config.Labels
	mediaType, err := b.image.MediaType()
	if mediaType == types.DockerManifestSchema2 {
		b.layerType = types.DockerLayer
	}
	return b, errors.Join(err, b.listPaths())
}

func readImage(ctx context.Context, source string, platform v1.Platform) (v1.Image, error) {
	if info, err := os.Stat(source); err == nil && !info.IsDir() || strings.HasSuffix(source, ".tar") {
		return tarball.ImageFromPath(source, nil)
	}
	reference, err := name.ParseReference(source)
	if err != nil {
		return nil, err
	}
	return remote.Image(reference, append(registryOptions(ctx), remote.WithPlatform(platform))...)
}

// ReadFiles returns the files of a small image, which is given by its reference or as a tar.
func ReadFiles(ctx context.Context, source string) (map[string][]byte, error) {
	const most = 64 << 20
	image, err := readImage(ctx, source, v1.Platform{OS: "linux", Architecture: "amd64"})
	if err != nil {
		return nil, err
	}
	files, size := map[string][]byte{}, int64(0)
	return files, walk(image, func(name string, header *tar.Header, content io.Reader) (err error) {
		size += header.Size
		if size > most {
			return fmt.Errorf("it holds more than %d MiB", most>>20)
		}
		if header.Typeflag == tar.TypeReg {
			files[name], err = io.ReadAll(content)
		}
		return err
	})
}

func (b *base) listPaths() error {
	return walk(b.image, func(name string, _ *tar.Header, _ io.Reader) error {
		b.paths[name] = true
		return nil
	})
}

func walk(image v1.Image, visit func(name string, header *tar.Header, content io.Reader) error) error {
	flattened := mutate.Extract(image)
	defer flattened.Close()
	for archive := tar.NewReader(flattened); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := visit(path.Clean("/" + header.Name)[1:], header, archive); err != nil {
			return err
		}
	}
}

// hasProgram reports whether one of an image's paths seems to be the program.
func hasProgram(paths iter.Seq[string], program string) bool {
	for name := range paths {
		if "/"+name == program || path.Base(name) == path.Base(program) && strings.HasSuffix(path.Dir(name), "bin") {
			return true
		}
	}
	return false
}

// certificateFiles are where Go looks for roots on Linux.
var certificateFiles = []string{
	"etc/ssl/certs/ca-certificates.crt", "etc/pki/tls/certs/ca-bundle.crt", "etc/ssl/ca-bundle.pem",
	"etc/pki/tls/cacert.pem", "etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "etc/ssl/cert.pem",
}

// missingSystemFiles returns what the operator needs of a system and the base lacks.
func (b *base) missingSystemFiles() Files {
	accounts := fmt.Sprintf("root:x:0:0:root:/:/sbin/nologin\nansible:x:%d:0:ansible:/%s:/sbin/nologin\n", uid, home)
	files := Files{
		"tmp":        {mode: fs.ModeDir | sticky | 0o777},
		"etc/passwd": {mode: 0o644, content: []byte(accounts)},
		"etc/group":  {mode: 0o644, content: []byte("root:x:0:\n")},
		// OpenShift's trusted certificates are mounted where this link leads. Go reads every file of its folder,
		// besides the first of certificateFiles.
		certificateFiles[1]: {mode: 0o777, link: "../../ca-trust/extracted/pem/tls-ca-bundle.pem"},
	}
	maps.DeleteFunc(files, func(name string, _ file) bool { return b.paths[name] })
	if !slices.ContainsFunc(certificateFiles, func(name string) bool { return b.paths[name] }) {
		files[certificateFiles[0]] = file{mode: 0o644, content: rootCertificates()}
	}
	return files
}

// rootCertificates returns Mozilla's roots, less those with conditions that a PEM file cannot state.
func rootCertificates() []byte {
	var certificates []byte
	for root := range bundle.Roots() {
		if root.Constraint == nil {
			block := &pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate}
			certificates = append(certificates, pem.EncodeToMemory(block)...)
		}
	}
	return certificates
}
