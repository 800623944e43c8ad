// Package patch changes other people's manifests: it builds kustomizations,
// and applies values files, patches and single settings to objects.
//
// Each of those is read into a list of [Edit], and [Patcher.Apply] runs them:
//
//	edits, err := patch.ReadValues(files, stdin)
//	patched, err := patch.Patcher{Warn: warn}.Apply(objects, edits)
//
// Objects are never changed in place. A patched object shares with its original,
// and with the edits, every part that it did not change.
package patch

import (
	"errors"
	"fmt"

	"github.com/reeve/reeve/internal/manifest"
)

// mostFaults bounds a report, and the search for near names that it costs.
const mostFaults = 20

// Object is an unstructured Kubernetes object.
type Object = map[string]any

// Edit is one change and the objects that it is for.
type Edit struct {
	target   target
	optional bool
	// source is the change as its author wrote it, for the lines in messages.
	source manifest.Tree
	// change returns the new object, or nil to delete it.
	change func(m *merger, object Object, schema *shape) (Object, error)
}

// Patcher applies edits. The zero value is ready.
type Patcher struct {
	// Warn, if set, is told of what is allowed but often a mistake.
	Warn func(message string)
	// KeepIdentity refuses edits to apiVersion, kind, name and namespace.
	KeepIdentity bool
}

// Apply returns the objects after the edits, without those that were deleted.
func (p Patcher) Apply(objects []Object, edits []Edit) ([]Object, error) {
	patched, err := p.Results(objects, edits)
	return Surviving(patched), err
}

// Results is [Patcher.Apply] with nil in the place of a deleted object, so that
// indexes agree with the input's. It goes on after a faulty edit, to report them all.
func (p Patcher) Results(objects []Object, edits []Edit) ([]Object, error) {
	all := newCatalog(objects)
	var faults []error
	for _, edit := range edits {
		if err := p.apply(all, edit); err != nil {
			faults = append(faults, err)
			if len(faults) == mostFaults {
				break
			}
		}
	}
	if faults != nil {
		return nil, errors.Join(faults...)
	}
	return all.objects, nil
}

// Surviving returns the results that are not deletions.
func Surviving(results []Object) []Object {
	var kept []Object
	for _, object := range results {
		if object != nil {
			kept = append(kept, object)
		}
	}
	return kept
}

func (p Patcher) apply(all *catalog, edit Edit) error {
	matches := all.find(edit.target)
	switch {
	case len(matches) == 0 && !edit.optional:
		return edit.source.Errorf("%s matches no object%s", edit.target.text, all.nearest(edit.target))
	case len(matches) > 1 && edit.target.sole:
		return edit.source.Errorf("the patch needs a target, as there are %d objects: pass --target Kind/name",
			len(matches))
	}
	for _, i := range matches {
		before := all.ids[i]
		m := merger{source: edit.source, object: before, warn: p.Warn}
		after, err := edit.change(&m, all.objects[i], all.schemaOf(before))
		if err != nil {
			return err
		}
		id := IDOf(after)
		if after != nil && id != before {
			if err := p.checkIdentity(id); err != nil {
				return edit.source.Errorf("%s: %w", before, err)
			}
		}
		all.replace(i, after)
	}
	return nil
}

func (p Patcher) checkIdentity(changed ID) error {
	if p.KeepIdentity {
		return fmt.Errorf("its apiVersion, kind, name and namespace may not change, and it would become %s %s",
			changed.APIVersion, changed)
	}
	if changed.APIVersion == "" || changed.Kind == "" || changed.Name == "" {
		return errors.New("the change leaves it without an apiVersion, a kind or a name")
	}
	return nil
}
