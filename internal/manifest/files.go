package manifest

import (
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"

	"github.com/reeve/reeve/internal/source"
)

// Stdin is the path that stands for standard input, and its name in positions.
const Stdin = "-"

// Documents streams the documents of files, folders and [Stdin], in order. A
// path that cannot be read yields a document whose decoding reports why.
func Documents(paths []string, stdin io.Reader) iter.Seq[Document] {
	return func(yield func(Document) bool) {
		for _, path := range paths {
			files, err := Files(path)
			if err != nil && !yield(Document{File: path, err: err}) {
				return
			}
			for _, file := range files {
				if !splitFile(file, stdin, yield) {
					return
				}
			}
		}
	}
}

func splitFile(name string, stdin io.Reader, yield func(Document) bool) bool {
	if name == Stdin && stdin != nil {
		return split(name, stdin, yield)
	}
	file, err := os.Open(name)
	if err != nil {
		return yield(Document{File: name, err: fileError(name, err)})
	}
	defer file.Close()
	return split(name, file, yield)
}

// Files returns path itself, whatever its extension, or for a folder the .yaml,
// .yml and .json files below it in lexical order. It passes over hidden files
// and folders, and does not follow links to folders below path. With an error
// it still returns the files that it found.
func Files(path string) ([]string, error) {
	if path == Stdin {
		return []string{path}, nil
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, fileError(path, err)
	}
	if !info.IsDir() {
		return []string{path}, nil
	}
	return filesBelow(path)
}

func filesBelow(folder string) (files []string, err error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, fileError(folder, err)
	}
	var faults []error
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		switch {
		case strings.HasPrefix(entry.Name(), "."):
		case entry.IsDir():
			below, err := filesBelow(path)
			files, faults = append(files, below...), append(faults, Faults(err)...)
		case HasExtension(path):
			files = append(files, path)
		}
	}
	return files, errors.Join(faults...)
}

// HasExtension reports whether the path ends in .yaml, .yml or .json, in any case.
func HasExtension(path string) bool {
	extension := strings.ToLower(filepath.Ext(path))
	return extension == ".yaml" || extension == ".yml" || extension == ".json"
}

func fileError(name string, err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	return source.At(name, 0).Wrap(err)
}
