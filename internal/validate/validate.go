// Package validate gives the API server's verdict on every object in a set of
// files: custom resources and CRDs offline, built-in kinds by a dry run on the
// embedded server.
package validate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/reeve/reeve/internal/crd/catalog"
	"github.com/reeve/reeve/internal/embedded"
	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/parallel"
)

// Options say what to check, and how. Any one path may be [manifest.Stdin].
type Options struct {
	Paths []string
	// CRDs are paths that hold definitions besides those in Paths.
	CRDs []string
	// Old is a path that holds stored objects. An input of the same kind and name is an update.
	Old   string
	Stdin io.Reader
	// Status sends updates to the status subresource.
	Status bool
	// Fields is one of the metav1.FieldValidation values.
	Fields string
	// Namespace is for objects that name none.
	Namespace            string
	SkipBuiltin          bool
	IgnoreMissingSchemas bool
	StartCluster         embedded.Starter
	// Progress is told what the run is doing, from any goroutine.
	Progress func(text string)
}

// Run is a prepared validation.
type Run struct {
	options  Options
	inputs   *inputs
	catalog  catalog.Catalog
	old      *oldObjects
	builtins *builtinServer
	total    int
}

// Prepare reads the definitions and the old objects. Its errors are faults in
// the arguments. The caller must Close the run.
func Prepare(options Options) (*Run, error) {
	r := &Run{options: options, builtins: &builtinServer{start: options.StartCluster, progress: options.Progress}}
	var err error
	if r.catalog, err = catalog.Read(options.CRDs, options.Stdin); err != nil {
		return nil, err
	}
	if r.inputs, err = openInputs(options.Paths, options.Stdin); err != nil {
		return nil, err
	}
	// A definition may follow its resources, so the inputs are read twice. The
	// second reading reports the faults.
	options.Progress("reading")
	_, _ = r.catalog.Add(func(yield func(manifest.Document) bool) {
		for document := range r.inputs.documents {
			if r.total++; !yield(document) {
				return
			}
		}
	})
	if options.Old != "" {
		if r.old, err = r.readOld(); err != nil {
			return nil, errors.Join(err, r.Close())
		}
	}
	return r, nil
}

// Close stops the embedded server, if it was started, and drops the copies of pipes.
func (r *Run) Close() error {
	return errors.Join(r.builtins.close(), r.inputs.close())
}

// Report checks every object on all cores, and hands the results to the
// reporter in the order of the input. An error means that the run is incomplete.
func (r *Run) Report(ctx context.Context, reporter Reporter) (Summary, error) {
	var summary Summary
	done := 0
	for batch := range parallel.Map(batches(r.inputs.documents), func(documents []manifest.Document) checked { return r.checkAll(ctx, documents) }) {
		if err := errors.Join(batch.err, ctx.Err()); err != nil {
			return summary, err
		}
		for _, result := range batch.results {
			summary.count(result)
			if err := reporter.Add(result); err != nil {
				return summary, err
			}
		}
		done += batch.documents
		r.options.Progress(fmt.Sprintf("checked %d of %d documents", done, r.total))
	}
	return summary, reporter.Finish(summary)
}

type checked struct {
	documents int
	results   []Result
	err       error
}

func (r *Run) checkAll(ctx context.Context, documents []manifest.Document) checked {
	batch := checked{documents: len(documents)}
	for _, document := range documents {
		objects, err := document.Objects()
		for _, fault := range manifest.Faults(err) {
			batch.results = append(batch.results, unreadable(fault))
		}
		for _, object := range objects {
			result, err := r.check(ctx, object)
			if err != nil {
				return checked{err: err}
			}
			batch.results = append(batch.results, result)
		}
	}
	return batch
}

// batches groups small documents, so that handing them to a worker costs little.
func batches(documents iter.Seq[manifest.Document]) iter.Seq[[]manifest.Document] {
	const batchBytes, batchDocuments = 16 << 10, 64
	return func(yield func([]manifest.Document) bool) {
		var batch []manifest.Document
		size := 0
		for document := range documents {
			batch, size = append(batch, document), size+len(document.Text)
			if size >= batchBytes || len(batch) == batchDocuments {
				if !yield(batch) {
					return
				}
				batch, size = nil, 0
			}
		}
		if len(batch) > 0 {
			yield(batch)
		}
	}
}
