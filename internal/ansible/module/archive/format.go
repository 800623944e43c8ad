package archive

import (
	"archive/tar"
	"archive/zip"
	"compress/bzip2"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
)

// visitor is given each entry of an archive, in tar's terms.
type visitor func(header *tar.Header, content io.Reader) error

// walk tells the format by a file's first bytes, as tar does.
func walk(file io.ReaderAt, size int64, visit visitor) (err error) {
	var first [4]byte
	_, _ = file.ReadAt(first[:], 0) // What is too short fails as a tar file.
	var stream io.Reader = io.NewSectionReader(file, 0, size)
	magic := string(first[:])
	switch {
	case magic == "PK\x03\x04":
		return walkZip(file, size, visit)
	case strings.HasPrefix(magic, "BZh"):
		stream = bzip2.NewReader(stream)
	case strings.HasPrefix(magic, "\x1f\x8b"):
		if stream, err = gzip.NewReader(stream); err != nil {
			return err
		}
	}
	for files := tar.NewReader(stream); ; {
		header, err := files.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return fmt.Errorf("not a whole zip, tar, tar.gz or tar.bz2 file: %w", err)
		case header.Typeflag != tar.TypeXGlobalHeader:
			if err := visit(header, files); err != nil {
				return err
			}
		}
	}
}

func walkZip(file io.ReaderAt, size int64, visit visitor) error {
	files, err := zip.NewReader(file, size)
	for i := 0; err == nil && i < len(files.File); i++ {
		err = visitZipped(files.File[i], visit)
	}
	return err
}

func visitZipped(file *zip.File, visit visitor) error {
	const longestLink = 4 << 10
	content, err := file.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	var target []byte
	if file.Mode().Type() == fs.ModeSymlink {
		if target, err = io.ReadAll(io.LimitReader(content, longestLink)); err != nil {
			return err
		}
	}
	header, err := tar.FileInfoHeader(file.FileInfo(), string(target))
	if err != nil {
		return err
	}
	header.Name = file.Name
	return visit(header, content)
}
