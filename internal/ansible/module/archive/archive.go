// Package archive packs and unpacks files for k8s_cp and unarchive.
package archive

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"time"
)

const (
	// MaxBytes bounds what one archive may unpack to.
	MaxBytes int64 = 4 << 30
	// entryBytes is what an entry counts for beyond its content.
	entryBytes = 4 << 10
)

var errTooLarge = fmt.Errorf("the files are larger than the limit of %d GiB", MaxBytes>>30)

// Limit returns a writer that fails past [MaxBytes].
func Limit(to io.Writer) io.Writer { return &limited{to: to} }

type limited struct {
	to      io.Writer
	written int64
}

func (l *limited) Write(data []byte) (int, error) {
	l.written += int64(len(data))
	if l.written > MaxBytes {
		return 0, errTooLarge
	}
	return l.to.Write(data)
}

// Pack adds a file, or a directory with all below it, under a name.
func Pack(files *tar.Writer, source, name string) error {
	return filepath.Walk(source, func(file string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		target, _ := os.Readlink(file)
		header, err := tar.FileInfoHeader(info, target)
		if err != nil {
			return err
		}
		below, _ := filepath.Rel(source, file)
		header.Name = path.Join(name, below)
		if err := files.WriteHeader(header); err != nil || !info.Mode().IsRegular() {
			return err
		}
		content, err := os.Open(file)
		if err != nil {
			return err
		}
		defer content.Close()
		_, err = io.Copy(files, content)
		return err
	})
}

// Rename gives an entry's place below the target directory, or "" to leave it out.
type Rename func(name string) string

// Unpack writes the directories, files and links of a zip file, or of a tar file
// that may be compressed by gzip or bzip2, into dir. An entry that would land
// outside dir is an error. A nil rename keeps every name.
func Unpack(ctx context.Context, file io.ReaderAt, size int64, dir string, rename Rename) error {
	if err := os.MkdirAll(dir, fs.ModePerm); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	room := MaxBytes
	return walk(file, size, func(header *tar.Header, content io.Reader) error {
		if rename != nil {
			header.Name = rename(header.Name)
			if header.Name == "" {
				return context.Cause(ctx)
			}
			if header.Typeflag == tar.TypeLink {
				header.Linkname = rename(header.Linkname)
			}
		}
		room -= header.Size + entryBytes
		if room < 0 || header.Size < 0 {
			return errTooLarge
		}
		return cmp.Or(unpackEntry(root, header, content), context.Cause(ctx))
	})
}

func unpackEntry(root *os.Root, header *tar.Header, content io.Reader) error {
	name := path.Clean(header.Name)
	if header.Typeflag == tar.TypeDir {
		return root.MkdirAll(name, fs.ModePerm)
	}
	if err := root.MkdirAll(path.Dir(name), fs.ModePerm); err != nil {
		return err
	}
	if err := root.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	switch header.Typeflag {
	case tar.TypeSymlink:
		return root.Symlink(header.Linkname, name)
	case tar.TypeLink:
		return root.Link(path.Clean(header.Linkname), name)
	case tar.TypeReg:
		file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, header.FileInfo().Mode().Perm())
		if err != nil {
			return err
		}
		_, err = io.Copy(file, content)
		return errors.Join(err, file.Close(), root.Chtimes(name, time.Time{}, header.ModTime))
	}
	return fmt.Errorf("%s is a device or a pipe, which cannot be copied", name)
}
