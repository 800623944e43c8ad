package validate

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"

	"github.com/reeve/reeve/internal/manifest"
)

// maxPipeBytes keeps an endless pipe from filling the disk.
const maxPipeBytes = 1 << 30

// inputs are the paths to check, made readable more than once.
type inputs struct {
	paths []string
	// copies holds what came from stdin and other pipes, in files that have no name.
	copies map[string]*os.File
}

func openInputs(paths []string, stdin io.Reader) (*inputs, error) {
	in := &inputs{paths: paths, copies: map[string]*os.File{}}
	for _, path := range paths {
		if err := in.open(path, stdin); err != nil {
			return nil, errors.Join(fmt.Errorf("%s: %w", path, err), in.close())
		}
	}
	return in, nil
}

func (in *inputs) open(path string, stdin io.Reader) error {
	if in.copies[path] != nil {
		return nil
	}
	if path == manifest.Stdin {
		return in.keep(path, stdin)
	}
	if info, err := os.Stat(path); err == nil && !info.IsDir() && !info.Mode().IsRegular() {
		pipe, err := os.Open(path)
		if err != nil {
			return err
		}
		defer pipe.Close()
		return in.keep(path, pipe)
	}
	return nil
}

func (in *inputs) keep(path string, pipe io.Reader) error {
	file, err := os.CreateTemp("", "reeve-validate-")
	if err != nil {
		return err
	}
	in.copies[path] = file
	if err := os.Remove(file.Name()); err != nil {
		return err
	}
	size, err := io.Copy(file, io.LimitReader(pipe, maxPipeBytes+1))
	if size > maxPipeBytes {
		return errors.New("a pipe may carry at most 1 GiB: save the input to files")
	}
	return err
}

func (in *inputs) documents(yield func(manifest.Document) bool) {
	for _, path := range in.paths {
		documents := manifest.Documents([]string{path}, nil)
		if file := in.copies[path]; file != nil {
			documents = manifest.Split(path, io.NewSectionReader(file, 0, math.MaxInt64))
		}
		for document := range documents {
			if !yield(document) {
				return
			}
		}
	}
}

func (in *inputs) close() error {
	var faults []error
	for _, file := range in.copies {
		faults = append(faults, file.Close())
	}
	return errors.Join(faults...)
}
