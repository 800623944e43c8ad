// Package catalog finds the CRDs in files, and the one that defines an object.
package catalog

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reeve/reeve/internal/crd/admission"
	"github.com/reeve/reeve/internal/crd/definition"
	"github.com/reeve/reeve/internal/crd/upgrade"
	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/parallel"
	"github.com/reeve/reeve/internal/source"
	"github.com/reeve/reeve/internal/spell"
)

// Kind is the kind of a CRD.
var Kind = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}

// Entry is a CRD and the place where it was read.
type Entry struct {
	*admission.Definition
	File string
	Line int
	// Rivals are the places of earlier definitions of the kind that differ from this one.
	Rivals []source.Position

	upgraded bool
	spec     any
}

// Catalog maps kinds to their definitions.
type Catalog map[schema.GroupKind]Entry

// Read returns the CRDs in files, folders and stdin, and passes over whatever
// else is there. A path that holds none is an error.
func Read(paths []string, stdin io.Reader) (Catalog, error) {
	all := Catalog{}
	for _, path := range paths {
		if err := all.Add(path, manifest.Documents([]string{path}, stdin)); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// Add takes in the CRDs among the documents of a named source, which must have one.
func (c Catalog) Add(name string, documents iter.Seq[manifest.Document]) error {
	candidates := func(yield func(manifest.Document) bool) {
		for document := range documents {
			unreadable := document.Line == 0
			if (unreadable || bytes.Contains(document.Text, []byte(Kind.Kind))) && !yield(document) {
				return
			}
		}
	}
	var faults []error
	found := false
	for decoded := range parallel.Map(candidates, decode) {
		faults = append(faults, decoded.faults...)
		for _, entry := range decoded.entries {
			found = true
			c.Put(entry)
		}
	}
	if !found && len(faults) == 0 {
		return fmt.Errorf("%s holds no CustomResourceDefinition", name)
	}
	return errors.Join(faults...)
}

// Put replaces an earlier definition of the kind, as a cluster would, but a v1beta1 one never replaces a v1 one.
func (c Catalog) Put(entry Entry) {
	earlier, defined := c[entry.GroupKind()]
	if defined && entry.upgraded && !earlier.upgraded {
		return
	}
	if defined && entry.upgraded == earlier.upgraded {
		entry.Rivals = earlier.Rivals
		if !reflect.DeepEqual(entry.spec, earlier.spec) {
			entry.Rivals = append(slices.Clip(earlier.Rivals), source.At(earlier.File, earlier.Line))
		}
	}
	c[entry.GroupKind()] = entry
}

// Rivalry returns a warning if other definitions of the kind differ from this one, or "".
func (e Entry) Rivalry() string {
	if len(e.Rivals) == 0 {
		return ""
	}
	var places []string
	for _, rival := range e.Rivals {
		places = append(places, rival.String())
	}
	return fmt.Sprintf("the CRD of %s differs from the one at %s; this one is used, as it was read last",
		e.GroupKind(), strings.Join(places, " and "))
}

// Defines reports whether an object is a whole CRD. A kustomize patch has the kind of one, but defines no names.
func Defines(object manifest.Object) bool {
	return object.GroupVersionKind().GroupKind() == Kind && object.Text("spec", "names", "kind") != ""
}

type decoded struct {
	entries []Entry
	faults  []error
}

func decode(document manifest.Document) (result decoded) {
	objects, err := document.Objects()
	result.faults = slices.DeleteFunc(manifest.Faults(err), func(fault error) bool {
		return errors.Is(fault, manifest.ErrNotObject)
	})
	for _, object := range objects {
		if !Defines(object) {
			continue
		}
		entry, err := Load(object)
		if err != nil {
			result.faults = append(result.faults, object.Errorf("", "%w", err))
			continue
		}
		result.entries = append(result.entries, entry)
	}
	return result
}

// Load reads one CRD, and compiles nothing yet. A v1beta1 CRD is judged by its upgrade to v1.
func Load(object manifest.Object) (entry Entry, err error) {
	entry = Entry{File: object.File, Line: object.Line, upgraded: object.APIVersion() == definition.V1beta1}
	if entry.upgraded {
		object.Content = upgrade.ToV1(object.Content).Content
	}
	entry.spec = object.Get("spec", "versions")
	entry.Definition, err = admission.Load(object.Content)
	return entry, err
}

// Hint returns, for the end of a message, the defined kind that was probably meant, or "".
func (c Catalog) Hint(kind schema.GroupKind) string {
	var inGroup []string
	for _, known := range slices.SortedFunc(maps.Keys(c), func(a, b schema.GroupKind) int {
		return strings.Compare(a.Group, b.Group)
	}) {
		if known.Group == kind.Group {
			inGroup = append(inGroup, known.Kind)
		} else if known.Kind == kind.Kind {
			return fmt.Sprintf("; did you mean the group %q?", known.Group)
		}
	}
	return spell.Hint(kind.Kind, inGroup)
}

// Installable returns an error, placed at the CRD, if the server would refuse the version.
func (e Entry) Installable(version string) error {
	if err := e.Check(version); err != nil {
		return source.At(e.File, e.Line).Wrap(err)
	}
	return nil
}
