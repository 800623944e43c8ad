package check

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	v1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/check/symbolic"
	"github.com/reeve/reeve/internal/crd/upgrade"
	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/project"
	"github.com/reeve/reeve/internal/spell"
	"github.com/reeve/reeve/internal/watches"
)

func (c *checker) watchFaults(err error) {
	if several, ok := err.(interface{ Unwrap() []error }); ok {
		for _, inner := range several.Unwrap() {
			c.watchFaults(inner)
		}
	} else if err != nil {
		c.fault(invalidWatch, err, value.Position{File: c.project.WatchesFile}, certain)
	}
}

func (c *checker) watches(file *watches.File) {
	for _, key := range file.Unknown {
		c.add(unknownWatchKey, key.Position, certain, "%v", key.Err)
	}
	c.repeatedKeys(file)
	if len(file.Watches) == 0 && len(c.notes) == 0 {
		c.add(invalidWatch, value.Position{File: file.Path, Line: 1}, certain, "the file has no watch")
	}
	for _, watch := range file.Watches {
		shape := c.schemaOf(watch, file)
		for _, field := range watch.Immutable {
			c.immutable(field, shape, lineWith(file, watch, field.Text))
		}
		resource := newResource(watch, shape, c.samplesOf(watch))
		c.analyse(resource, watch.Target)
		if watch.Finalizer != nil {
			c.analyse(resource, watch.Finalizer.Target)
		}
	}
}

// lineWith returns the first line of a watch that has a text.
func lineWith(file *watches.File, watch *watches.Watch, text string) value.Position {
	for i, line := range strings.Split(file.Text, "\n") {
		if i+1 >= watch.Position.Line && strings.Contains(line, text) {
			return value.Position{File: file.Path, Line: i + 1}
		}
	}
	return watch.Position
}

func (c *checker) samplesOf(watch *watches.Watch) (samples []manifest.Object) {
	for _, sample := range c.project.Samples {
		if sample.GroupVersionKind().GroupKind() == watch.GroupKind() {
			samples = append(samples, sample)
		}
	}
	return samples
}

// schemaOf returns the schema of a watch's kind, or nil.
func (c *checker) schemaOf(watch *watches.Watch, file *watches.File) *v1.JSONSchemaProps {
	i := slices.IndexFunc(c.project.CRDs, func(crd manifest.Object) bool {
		return project.Defines(crd) == watch.GroupKind()
	})
	if i < 0 {
		c.noCRD(watch, file)
		return nil
	}
	source := c.project.CRDs[i]
	crd, err := upgrade.Decode(source)
	if err != nil {
		at := value.Position{File: source.File, Line: source.Line}
		c.add(invalidCRD, at, certain, "%v", err).mend = "reeve crd lint says more"
		return nil
	}
	var served []string
	for _, version := range crd.Spec.Versions {
		if version.Served && version.Name == watch.Version {
			return cmp.Or(version.Schema, &v1.CustomResourceValidation{}).OpenAPIV3Schema
		} else if version.Served {
			served = append(served, version.Name)
		}
	}
	c.add(invalidWatch, watch.Position, certain, "the CRD in %s does not serve the version %s, but: %s",
		source.File, watch.Version, strings.Join(served, ", "))
	return nil
}

func (c *checker) noCRD(watch *watches.Watch, file *watches.File) {
	if !strings.Contains(watch.Group, ".") || strings.HasSuffix(watch.Group, ".k8s.io") {
		return
	}
	var unwatched []string
	for _, crd := range c.project.CRDs {
		kind := project.Defines(crd)
		if !slices.ContainsFunc(file.Watches, func(w *watches.Watch) bool { return w.GroupKind() == kind }) {
			unwatched = append(unwatched, kind.String())
		}
	}
	name := schema.GroupKind{Group: watch.Group, Kind: watch.Kind}.String()
	c.add(missingCRD, watch.Position, certain, "no CRD of %s was found%s", name, spell.Hint(name, unwatched)).mend =
		"put it below config/ or deploy/, or name it with --crd; " +
			"the operator cannot watch the kind until it is installed"
}

// immutable checks that a schema keeps the field that a watch guards.
func (c *checker) immutable(path watches.Field, shape *v1.JSONSchemaProps, at value.Position) {
	if len(path.Steps()) == 0 || path.Steps()[0] == "metadata" {
		return
	}
	field := symbolic.NewField("", shape, nil, nil)
	for _, step := range path.Steps() {
		next := field.Written(step)
		if _, err := strconv.Atoi(step); err == nil && next == nil && field.Item() != field {
			next = field.Item()
		}
		if next == nil {
			c.add(unknownField, at, certain, "immutable: the CRD has no field %s, so nothing is guarded%s",
				path.Text, spell.Hint(step, field.Keys()))
			return
		}
		field = next
	}
}
