package patch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/fetch"
	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/parallel"
)

// Loader reads sources. The zero value is ready.
type Loader struct {
	Fetch fetch.Client
	// Stdin is what the source "-" reads.
	Stdin io.Reader
	// Helm lets a kustomization's helmCharts run the helm program.
	Helm bool
	// ReadFile, if set, reads the files of a kustomization, which may then lie outside its folder.
	ReadFile func(path string) ([]byte, error)
	// Warn, if set, is told of a kustomization's patch that matches nothing.
	// Kustomize writes its own warnings to standard error.
	Warn func(message string)
}

// Load returns the objects of files, folders, URLs and kustomizations, in order.
func (l Loader) Load(ctx context.Context, sources []string) ([]Object, error) {
	var all []Object
	for _, source := range sources {
		objects, err := l.load(ctx, source)
		if err != nil {
			return nil, err
		}
		all = append(all, objects...)
	}
	return all, nil
}

func (l Loader) load(ctx context.Context, source string) ([]Object, error) {
	if dir, ok := Kustomization(source); ok {
		built, err := l.Build(ctx, dir)
		if err != nil {
			return nil, err
		}
		return decode(slices.Collect(manifest.Split(source+" (built)", bytes.NewReader(built))))
	}
	if err := refuseKustomizationsBelow(source); err != nil {
		return nil, err
	}
	documents := manifest.Documents([]string{source}, l.Stdin)
	if fetch.IsURL(source) {
		content, err := l.Fetch.Get(ctx, source)
		if err != nil {
			return nil, err
		}
		source = fetch.Name(source)
		documents = manifest.Split(source, bytes.NewReader(content))
	}
	objects, err := decode(slices.Collect(documents))
	if err == nil && len(objects) == 0 {
		err = fmt.Errorf("%s: there are no objects in it", source)
	}
	return objects, err
}

// refuseKustomizationsBelow keeps a folder's bases and patches from being read as if each were an object to install.
func refuseKustomizationsBelow(folder string) error {
	const mostNamed = 5
	files, _ := manifest.Files(folder) // Reading the source reports its faults.
	var dirs []string
	for _, file := range files {
		if IsKustomizationFile(file) {
			dirs = append(dirs, filepath.Dir(file))
		}
	}
	if len(dirs) == 0 {
		return nil
	}
	if len(dirs) > mostNamed {
		dirs = append(dirs[:mostNamed], "...")
	}
	return fmt.Errorf("%s has no kustomization of its own, but folders below it do: name the one to build (%s)",
		folder, strings.Join(dirs, ", "))
}

func decode(documents []manifest.Document) ([]Object, error) {
	decoded, err := inParallel(documents, func(document manifest.Document) ([]Object, error) {
		objects, err := document.Objects()
		contents := make([]Object, len(objects))
		for i, object := range objects {
			contents[i] = object.Content
			if err == nil {
				err = checkComplete(object)
			}
		}
		return contents, err
	})
	return slices.Concat(decoded...), err
}

func checkComplete(object manifest.Object) error {
	switch {
	case object.APIVersion() == "" || object.Kind() == "":
		return object.Errorf("", "the document is not a Kubernetes object: it needs an apiVersion and a kind")
	case object.Name() == "" && object.Text("metadata", "generateName") == "":
		return object.Errorf("metadata", "the %s has no metadata.name", object.Kind())
	}
	return nil
}

// inParallel maps items on every core, and joins the first faults in the items' order.
func inParallel[In, Out any](items []In, convert func(In) (Out, error)) ([]Out, error) {
	type result struct {
		value Out
		err   error
	}
	values := make([]Out, 0, len(items))
	var faults []error
	for r := range parallel.Map(slices.Values(items), func(item In) (r result) {
		r.value, r.err = convert(item)
		return r
	}) {
		if r.err == nil {
			values = append(values, r.value)
		} else {
			faults = append(faults, r.err)
			if len(faults) == mostFaults {
				break
			}
		}
	}
	return values, errors.Join(faults...)
}
