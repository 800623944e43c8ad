package dev

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/reeve/reeve/internal/embedded/stub"
	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/project"
)

// inputs are the manifests and stubs of a session, as the files are at one moment.
type inputs struct {
	project *project.Project
	// groundwork must be in place before the operator starts: CRDs and what is preloaded.
	groundwork []manifest.Object
	// extras are the project's ClusterRoles and what came with its samples. The server may refuse them without harm.
	extras []manifest.Object
	// resources are the samples, or the files named instead.
	resources []manifest.Object
	stubs     stub.Set
	// notes are the project's that bear on these.
	notes []string
}

func readInputs(options Options, stdin []byte) (*inputs, error) {
	found, err := project.Open(options.Project)
	if err != nil {
		return nil, err
	}
	preloaded, preloadErr := readObjects(options.Preload, stdin)
	named, namedErr := readObjects(options.Files, stdin)
	in := &inputs{project: found, groundwork: preloaded, notes: found.Notes}
	for _, object := range named {
		if project.IsCRD(object) {
			in.groundwork = append(in.groundwork, object)
		} else {
			in.resources = append(in.resources, object)
		}
	}
	// A definition that the user named wins over the project's own.
	for _, crd := range found.CRDs {
		if !slices.ContainsFunc(in.groundwork, func(o manifest.Object) bool { return project.IsCRD(o) && project.Defines(o) == project.Defines(crd) }) {
			in.groundwork = append(in.groundwork, crd)
		}
	}
	if found.WatchesFile != "" {
		in.extras = found.ClusterRoles()
		if len(options.Files) == 0 && !options.NoSamples {
			in.extras, in.resources = append(in.extras, found.Inputs...), found.Samples
			in.notes = slices.Concat(found.Notes, found.SampleNotes)
		}
	}
	if options.Stubs != "" {
		in.stubs, err = stub.Read(options.Stubs)
	}
	return in, errors.Join(preloadErr, namedErr, err)
}

// readObjects leaves out kustomizations and patches for CRDs, so that another project's folder can be named whole.
func readObjects(paths []string, stdin []byte) (all []manifest.Object, err error) {
	for _, path := range paths {
		objects, readErr := manifest.Read([]string{path}, bytes.NewReader(stdin))
		objects = slices.DeleteFunc(objects, func(o manifest.Object) bool {
			return project.IsKustomization(o) || o.Kind() == "CustomResourceDefinition" && !project.IsCRD(o) && o.File != path
		})
		if readErr == nil && len(objects) == 0 {
			readErr = fmt.Errorf("%s holds no objects", path)
		}
		all, err = append(all, objects...), errors.Join(err, readErr)
	}
	return all, err
}

// edited returns the objects that are not among those before.
func edited(now, before []manifest.Object) []manifest.Object {
	return slices.DeleteFunc(slices.Clone(now), func(object manifest.Object) bool {
		return slices.ContainsFunc(before, func(old manifest.Object) bool { return reflect.DeepEqual(old.Content, object.Content) })
	})
}
