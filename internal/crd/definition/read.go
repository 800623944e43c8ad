package definition

import (
	"bytes"
	"errors"
	"iter"
	"runtime"
	"slices"
	"sync"

	"github.com/reeve/reeve/internal/manifest"
)

// Each calls visit for the CRDs among documents, on all cores, and returns the
// results in order. A fault does not stop it.
//
// Files that the user did not name were found in a folder. There it passes over
// whatever is no whole CRD: playbooks, other objects and kustomize's patches.
func Each[T any](
	documents iter.Seq[manifest.Document], named []string, visit func(manifest.Object) (T, error),
) ([]T, error) {
	type outcome struct {
		results []T
		faults  []error
	}
	var outcomes []*outcome
	var workers sync.WaitGroup
	slots := make(chan struct{}, runtime.GOMAXPROCS(0))
	for document := range documents {
		strict := slices.Contains(named, document.File)
		if !strict && document.Text != nil && !bytes.Contains(document.Text, []byte(Kind)) {
			continue
		}
		out := &outcome{}
		outcomes = append(outcomes, out)
		slots <- struct{}{}
		workers.Go(func() {
			defer func() { <-slots }()
			objects, err := document.Objects()
			if strict || !errors.Is(err, manifest.ErrNotObject) {
				out.faults = manifest.Faults(err)
			}
			for _, object := range objects {
				if !Is(object) || !strict && isFragment(object) {
					continue
				}
				if result, err := visit(object); err != nil {
					out.faults = append(out.faults, err)
				} else {
					out.results = append(out.results, result)
				}
			}
		})
	}
	workers.Wait()
	var all outcome
	for _, out := range outcomes {
		all.results, all.faults = append(all.results, out.results...), append(all.faults, out.faults...)
	}
	return all.results, errors.Join(all.faults...)
}

func isFragment(object manifest.Object) bool {
	return object.Get("spec", "group") == nil && object.Get("spec", "names") == nil
}
