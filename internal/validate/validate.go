// Package validate gives the API server's verdict on every object that some files and folders stand for.
//
// Package repository finds the objects. A first reading of them, the survey, gathers the CRDs, namespaces and policies
// that bear on others. The second judges each: a custom resource by its CRD, or failing that by a JSON Schema, and a
// built-in kind by the server's own registry.
package validate

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/reeve/reeve/internal/crd/admission"
	"github.com/reeve/reeve/internal/crd/catalog"
	"github.com/reeve/reeve/internal/fetch"
	"github.com/reeve/reeve/internal/finding"
	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/parallel"
	"github.com/reeve/reeve/internal/validate/jsonschema"
	"github.com/reeve/reeve/internal/validate/repository"
)

// Options say what to check, and how. Any one path may be [manifest.Stdin]. Progress may be called from any goroutine.
type Options struct {
	repository.Options
	// CRDs are paths and URLs that hold definitions besides those among the inputs.
	CRDs []string
	// ProfileCRDs define the kinds of a distribution, where no other CRD does.
	ProfileCRDs []manifest.Object
	// SchemaLocations are kubeconform's, for kinds that have no CRD.
	SchemaLocations []string
	// Old is a path that holds stored objects, or a git revision of the inputs.
	Old string
	// Status sends updates to the status subresource.
	Status bool
	// OmitStored says that the reporter does not show what would be stored.
	OmitStored bool
	// Fields is one of the metav1.FieldValidation values.
	Fields string
	// Namespace is for objects that name none.
	Namespace            string
	SkipKinds            []string
	SkipBuiltin          bool
	IgnoreMissingSchemas bool
	NewServer            func(admission.Cluster) admission.Server
}

// Run is a prepared validation.
type Run struct {
	options Options
	inputs  *repository.Repository
	schemas *jsonschema.Catalog
	// scopes has an entry under nil, and one for each build that needs its own.
	scopes map[*repository.Build]scope
	old    *oldObjects
	// policies tell what the admission policies among the inputs depend on.
	policies policies
	// warnings are about the inputs as a whole.
	warnings []finding.Finding
	total    int
}

// Prepare builds the kustomizations, and reads the definitions and the old objects. Its errors are faults in the
// arguments. The caller must Close the run.
func Prepare(ctx context.Context, options Options) (*Run, error) {
	schemas, err := jsonschema.New(options.SchemaLocations, options.Fetch)
	if err != nil {
		return nil, fmt.Errorf("--schema-location: %w", err)
	}
	crds, err := readCRDs(ctx, options)
	if err != nil {
		return nil, err
	}
	options.Progress("reading")
	inputs, err := repository.Open(ctx, options.Options)
	if err != nil {
		return nil, err
	}
	r := &Run{options: options, inputs: inputs, schemas: schemas}
	r.survey(crds)
	if options.Old != "" {
		if r.old, err = r.readOld(ctx); err != nil {
			return nil, errors.Join(err, r.Close())
		}
	}
	return r, nil
}

func readCRDs(ctx context.Context, options Options) (catalog.Catalog, error) {
	crds := catalog.Catalog{}
	for _, path := range options.CRDs {
		documents := manifest.Documents([]string{path}, options.Stdin)
		if fetch.IsURL(path) {
			content, err := options.Fetch.Get(ctx, path)
			if err != nil {
				return nil, err
			}
			path = fetch.Name(path)
			documents = manifest.Split(path, bytes.NewReader(content))
		}
		if err := crds.Add(path, documents); err != nil {
			return nil, err
		}
	}
	return crds, nil
}

// Close releases what the run holds.
func (r *Run) Close() error {
	for _, s := range r.scopes {
		s.server.Close()
	}
	return r.inputs.Close()
}

// Report checks every object on all cores, and hands the results to the
// reporter in the order of the input. An error means that the run is incomplete.
func (r *Run) Report(ctx context.Context, reporter Reporter) (Summary, error) {
	summary := Summary{Warnings: r.warnings}
	done := 0
	check := func(inputs []repository.Input) (batch checked) {
		for _, input := range inputs {
			batch.results = append(batch.results, r.checkInput(ctx, input)...)
		}
		batch.inputs = len(inputs)
		return batch
	}
	for batch := range parallel.Map(batches(r.inputs.Inputs), check) {
		if err := ctx.Err(); err != nil {
			return summary, err
		}
		for _, result := range batch.results {
			summary.count(result)
			if err := reporter.Add(result); err != nil {
				return summary, err
			}
		}
		done += batch.inputs
		r.options.Progress(fmt.Sprintf("checked %d of %d documents", done, r.total))
	}
	return summary, reporter.Finish(summary)
}

type checked struct {
	inputs  int
	results []Result
}

// batches groups small documents, so that handing them to a worker costs little.
func batches(inputs iter.Seq[repository.Input]) iter.Seq[[]repository.Input] {
	const batchBytes, batchDocuments = 16 << 10, 64
	return func(yield func([]repository.Input) bool) {
		var batch []repository.Input
		size := 0
		for input := range inputs {
			batch, size = append(batch, input), size+len(input.Text)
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
