package image

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// Add reads the files of each SRC:DEST for one architecture, which takes the place of {arch}. SRC is looked for in
// the working directory and then in root. DEST is relative to the image's home, and is a folder if it ends in a slash.
func Add(root string, additions []string, arch string) (Files, error) {
	files := Files{}
	for _, addition := range additions {
		added, err := add(root, strings.ReplaceAll(addition, "{arch}", arch), arch)
		if err != nil {
			return nil, fmt.Errorf("--add %s: %w", addition, err)
		}
		maps.Copy(files, added)
	}
	return files, nil
}

func add(root, addition, arch string) (Files, error) {
	from, to, _ := strings.Cut(addition, ":")
	if from == "" || to == "" {
		return nil, errors.New("expected SRC:DEST")
	}
	if _, err := os.Stat(from); err != nil && !filepath.IsAbs(from) {
		from = filepath.Join(root, from)
	}
	info, err := os.Stat(from)
	if err != nil {
		return nil, err
	}
	if strings.HasSuffix(to, "/") && !info.IsDir() {
		to += filepath.Base(from)
	}
	if !path.IsAbs(to) {
		to = path.Join("/", home, to)
	}
	if from, err = filepath.Abs(from); err != nil {
		return nil, err
	}
	read := newCollector(Sources{})
	if err := read.copy(entry{from: from, bounds: from}, nil); err != nil {
		return nil, err
	}
	files := Files{}
	for name, file := range read.files {
		at := path.Join(to, strings.TrimPrefix(name, home))
		if program, err := elf.NewFile(bytes.NewReader(file.content)); err == nil && archOf(program) != arch {
			return nil, fmt.Errorf("%s is no program for linux/%s: write {arch} in SRC to add one for each", at, arch)
		}
		files[at[1:]] = file
	}
	return files, nil
}

// HasProgram reports whether one of the files seems to be the program.
func (f Files) HasProgram(program string) bool { return hasProgram(maps.Keys(f), program) }
