// Package repository finds the objects that files and folders stand for, as kustomize and Flux would send them to a
// cluster, and leads from a field of such an object back to the line that set it.
package repository

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"os"
	"path/filepath"

	"github.com/reeve/reeve/internal/fetch"
	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/patch"
)

// Options say what to read.
type Options struct {
	// Paths are files, folders and [manifest.Stdin].
	Paths   []string
	Stdin   io.Reader
	Exclude Globs
	// RemoteBases lets a kustomization fetch what it names by URL.
	RemoteBases bool
	Fetch       fetch.Client
	// Root, if set, is the top of the repository. Otherwise git's is taken.
	Root string
	// Progress is told of each build.
	Progress func(text string)
}

// Repository is a set of inputs that can be read more than once. The caller must Close it.
type Repository struct {
	options Options
	folders []folder
	// files are read as they stand. Those that a kustomization uses are taken out.
	files  []file
	builds []*Build
	// notices are what was passed over, and the faults of kustomizations.
	notices []Input
	// pipes holds what came from stdin and other pipes, in files that have no name.
	pipes map[string]*os.File

	kustomizations map[string]*kustomization // by real folder
	flux           []*fluxKustomization
	// variables are for objects that no Flux Kustomization is known to apply.
	variables variables
	// data holds the ConfigMaps and Secrets of each build, and under nil those of the files.
	data    map[*Build][]Object
	sources sources
}

type file struct {
	path string
	// found says that the user did not name the file.
	found bool
}

// Input is one document, or a fault, or something that was passed over.
type Input struct {
	manifest.Document
	// Build is what made the document. It is nil for one that is read as it stands.
	Build *Build
	// Found says that the document is in a file that the user did not name, and that no kustomization uses.
	Found bool
	// FollowsObject says that an earlier document of the file has an apiVersion.
	FollowsObject bool
	Fault         error
	// Skip says why File was passed over, in the same words for all of its sort. Detail adds what is particular.
	Skip, Detail string

	repository *Repository
}

// Open finds the inputs and builds the kustomizations. What cannot be read or built becomes an [Input] with a fault.
func Open(ctx context.Context, options Options) (*Repository, error) {
	r := &Repository{options: options, pipes: map[string]*os.File{}, kustomizations: map[string]*kustomization{}}
	for _, path := range options.Paths {
		if err := r.add(path); err != nil {
			return nil, errors.Join(fmt.Errorf("%s: %w", path, err), r.Close())
		}
	}
	r.buildAll(ctx)
	if err := ctx.Err(); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// Close drops the copies of pipes.
func (r *Repository) Close() error {
	var faults []error
	for _, pipe := range r.pipes {
		faults = append(faults, pipe.Close())
	}
	return errors.Join(faults...)
}

func (r *Repository) add(path string) error {
	info, err := os.Stat(path)
	switch {
	case path == manifest.Stdin:
		return r.addPipe(path, r.options.Stdin)
	case err != nil: // Reading the file reports it.
	case info.IsDir():
		r.folders = append(r.folders, folder{given: path, real: realPath(path)})
		r.walk(path)
		return nil
	case r.excluded(path):
		r.skip(path, SkipExcluded, "")
		return nil
	case patch.IsKustomizationFile(path):
		r.addKustomization(path)
		return nil
	case !info.Mode().IsRegular():
		pipe, err := os.Open(path)
		if err != nil {
			return err
		}
		defer pipe.Close()
		return r.addPipe(path, pipe)
	}
	r.files = append(r.files, file{path: path})
	return nil
}

// maxPipeBytes keeps an endless pipe from filling the disk.
const maxPipeBytes = 1 << 30

func (r *Repository) addPipe(path string, pipe io.Reader) error {
	r.files = append(r.files, file{path: path})
	if r.pipes[path] != nil {
		return nil
	}
	copied, err := os.CreateTemp("", "reeve-validate-")
	if err != nil {
		return err
	}
	r.pipes[path] = copied
	if err := os.Remove(copied.Name()); err != nil {
		return err
	}
	size, err := io.Copy(copied, io.LimitReader(pipe, maxPipeBytes+1))
	if size > maxPipeBytes {
		return errors.New("a pipe may carry at most 1 GiB: save the input to files")
	}
	return err
}

// Why something is passed over.
const (
	SkipExcluded   = "excluded"
	SkipNotObject  = "not a Kubernetes object"
	skipChart      = "a Helm chart"
	skipComponent  = "a component that nothing here uses"
	skipPatch      = "a patch or resource that no kustomization lists"
	skipRemote     = "a remote base, which --remote-bases fetches"
	skipHelmCharts = "helmCharts, which need helm"
	skipPlugin     = "a kustomize plugin"
)

func (r *Repository) skip(path, why, detail string) {
	r.notices = append(r.notices, Input{Document: manifest.Document{File: path}, Skip: why, Detail: detail})
}

func (r *Repository) fail(fault error) { r.notices = append(r.notices, Input{Fault: fault}) }

// Inputs streams the documents of the files in order, then those of the builds, then the notices.
func (r *Repository) Inputs(yield func(Input) bool) {
	for _, f := range r.files {
		input := Input{Found: f.found, repository: r}
		for input.Document = range r.documents(f) {
			if !yield(input) {
				return
			}
			input.FollowsObject = input.FollowsObject || bytes.Contains(input.Text, []byte("apiVersion"))
		}
	}
	for _, build := range r.builds {
		for _, document := range build.documents {
			if !yield(Input{Document: document, Build: build, repository: r}) {
				return
			}
		}
	}
	for _, notice := range r.notices {
		if !yield(notice) {
			return
		}
	}
}

func (r *Repository) documents(f file) iter.Seq[manifest.Document] {
	pipe := r.pipes[f.path]
	if pipe != nil {
		return manifest.Split(f.path, io.NewSectionReader(pipe, 0, math.MaxInt64))
	}
	return manifest.Documents([]string{f.path}, nil)
}

// Mentions reports whether the document's text has any of the words, which is much cheaper than decoding it.
func (in Input) Mentions(words ...string) bool {
	for _, word := range words {
		if bytes.Contains(in.Text, []byte(word)) {
			return true
		}
	}
	return false
}

// realPath returns the name that a file has however it is reached. Kustomize calls files by it.
func realPath(path string) string {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return path
	}
	if resolved, err := filepath.EvalSymlinks(absolute); err == nil {
		return resolved
	}
	return absolute
}
