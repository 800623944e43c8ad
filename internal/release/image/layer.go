package image

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// Files maps paths, which have no leading slash, to what is at them.
type Files map[string]file

type file struct {
	content []byte
	link    string
	// mode has the permissions, and fs.ModeDir for a folder.
	mode fs.FileMode
}

const sticky = 0o1000

// writeTar writes the files in order, with the folders above them that are not among existing.
func (f Files) writeTar(w io.Writer, existing map[string]bool) error {
	all := maps.Clone(f)
	for name := range f {
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			if _, listed := all[dir]; !listed && !existing[dir] {
				all[dir] = file{mode: fs.ModeDir | 0o755}
			}
		}
	}
	archive := tar.NewWriter(w)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if err := archive.WriteHeader(all[name].header(name)); err != nil {
			return err
		}
		if _, err := archive.Write(all[name].content); err != nil {
			return err
		}
	}
	return archive.Close()
}

func (f file) header(name string) *tar.Header {
	header := &tar.Header{
		Name: name, Typeflag: tar.TypeReg, Size: int64(len(f.content)), Mode: int64(f.mode &^ fs.ModeDir), ModTime: epoch,
	}
	// OpenShift runs a Pod as any user, but always in group 0.
	if strings.HasPrefix(name+"/", home+"/") {
		header.Uid, header.Mode = uid, header.Mode|0o020
	}
	switch {
	case f.mode.IsDir():
		header.Typeflag, header.Name = tar.TypeDir, name+"/"
	case f.link != "":
		header.Typeflag, header.Linkname = tar.TypeSymlink, f.link
	}
	return header
}

// layer leaves out the folders that the base has, which may be links or have other owners there.
func (f Files) layer(ctx context.Context, inBase map[string]bool, mediaType types.MediaType) (v1.Layer, error) {
	var compressed bytes.Buffer
	zipper := gzip.NewWriter(&compressed)
	if err := errors.Join(f.writeTar(zipper, inBase), zipper.Close(), ctx.Err()); err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(compressed.Bytes())), nil }
	return tarball.LayerFromOpener(open, tarball.WithMediaType(mediaType))
}
