package harness

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/reeve/reeve/internal/harness/outside"
	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/project"
)

// Sources name what a cluster starts with.
type Sources struct {
	Project project.Location
	// Files are applied instead of the samples, and Preload before the operator starts.
	Files, Preload []string
	NoSamples      bool
	// Stubs is the name of a stubs file, or "".
	Stubs string
	Stdin io.Reader

	// stdin is what Stdin held, once it has been read.
	stdin []byte
}

// Inputs are what [Sources] hold at one moment.
type Inputs struct {
	Project *project.Project
	// Preloaded must be in place before the operator starts, with their status. They include the CRDs.
	Preloaded []manifest.Object
	// Extras are the project's ClusterRoles and what came with its samples. The server may refuse them without harm.
	Extras []manifest.Object
	// Resources are the samples, or the files named instead.
	Resources []manifest.Object
	Stubs     outside.Stubs
	// Notes are the project's that bear on these.
	Notes []string
}

// Read reads the files as they are now.
func (s *Sources) Read() (*Inputs, error) {
	found, err := project.Open(s.Project)
	if err == nil && s.stdin == nil && slices.Contains(slices.Concat(s.Files, s.Preload), manifest.Stdin) {
		s.stdin, err = io.ReadAll(s.Stdin)
	}
	if err != nil {
		return nil, err
	}
	preloaded, preloadErr := s.readObjects(s.Preload)
	named, namedErr := s.readObjects(s.Files)
	in := &Inputs{Project: found, Preloaded: preloaded, Notes: found.Notes}
	for _, object := range named {
		if project.IsCRD(object) {
			in.Preloaded = append(in.Preloaded, object)
		} else {
			in.Resources = append(in.Resources, object)
		}
	}
	// A definition that the user named wins over the project's own.
	for _, crd := range found.CRDs {
		same := func(o manifest.Object) bool { return project.IsCRD(o) && project.Defines(o) == project.Defines(crd) }
		if !slices.ContainsFunc(in.Preloaded, same) {
			in.Preloaded = append(in.Preloaded, crd)
		}
	}
	if found.WatchesFile != "" {
		in.Extras = found.ClusterRoles()
		if len(s.Files) == 0 && !s.NoSamples {
			in.Extras, in.Resources = append(in.Extras, found.Inputs...), found.Samples
			in.Notes = slices.Concat(found.Notes, found.SampleNotes)
		}
	}
	in.Stubs, err = outside.ReadFile(s.Stubs)
	return in, errors.Join(preloadErr, namedErr, err)
}

// readObjects leaves out kustomizations and patches for CRDs, so that another project's folder can be named whole.
func (s *Sources) readObjects(paths []string) (all []manifest.Object, err error) {
	for _, path := range paths {
		objects, readErr := manifest.Read([]string{path}, bytes.NewReader(s.stdin))
		objects = slices.DeleteFunc(objects, func(o manifest.Object) bool {
			isPatch := o.Kind() == "CustomResourceDefinition" && !project.IsCRD(o)
			return project.IsKustomization(o) || isPatch && o.File != path
		})
		if readErr == nil && len(objects) == 0 {
			readErr = fmt.Errorf("%s holds no objects", path)
		}
		all, err = append(all, objects...), errors.Join(err, readErr)
	}
	return all, err
}
