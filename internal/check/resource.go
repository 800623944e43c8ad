package check

import (
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/check/symbolic"
	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/operator/runner"
	"github.com/reeve/reeve/internal/watches"
)

// resource is what a watch's runs are given.
type resource struct {
	watch *watches.Watch
	// spec has its keys as the variables are named.
	spec *symbolic.Field
	// whole are the variables that hold the resource and its spec as written.
	whole map[string]*symbolic.Value
}

func newResource(watch *watches.Watch, shape *v1.JSONSchemaProps, samples []manifest.Object) *resource {
	var specs []any
	for _, sample := range samples {
		specs = append(specs, sample.Get("spec"))
	}
	var specShape *v1.JSONSchemaProps
	if shape != nil {
		if property, ok := shape.Properties["spec"]; ok {
			specShape = &property
		}
	}
	var rename func(string) string
	if watch.SnakeCaseParameters {
		rename = runner.SnakeCase
	}
	written := symbolic.Input(symbolic.NewField("spec", specShape, specs, nil))
	annotations := symbolic.Input(symbolic.NewField("metadata.annotations", &v1.JSONSchemaProps{
		Type: "object", AdditionalProperties: &v1.JSONSchemaPropsOrBool{Schema: &v1.JSONSchemaProps{Type: "string"}},
	}, nil, nil))
	// The API server holds the rest of the metadata to plain characters, and the operator writes status.
	metadata := symbolic.Dict([]string{"annotations", symbolic.Wildcard},
		[]*symbolic.Value{annotations, symbolic.Unknown})
	name := runner.ObjectVar(watch.GroupKind())
	object := symbolic.Dict([]string{"apiVersion", "kind", "spec", "metadata", "status"}, []*symbolic.Value{
		symbolic.Constant(watch.GroupVersion().String()), symbolic.Constant(watch.Kind),
		written, metadata, symbolic.Unknown,
	})
	return &resource{
		watch: watch, spec: symbolic.NewField("spec", specShape, specs, rename),
		whole: map[string]*symbolic.Value{name: object, name + "_spec": written},
	}
}

const spellingMend = "read it under that name, or change snakeCaseParameters in the watch"

// keyRead is a line that reads a key, which is given as a role sees it.
type keyRead struct {
	file string
	line int
	seen string
}

type hiddenKey struct{ field, key string }

// readMember notes a key that no resource can have under the name that a template reads.
func (s *analysis) readMember(object *symbolic.Value, key string, at value.Position) {
	if s.resource.spec.Seen(key) == key {
		if strings.Contains(key, "_") {
			s.keysRead[keyRead{at.File, at.Line, key}] = true
		}
		return
	}
	if object.Member(key) != nil {
		return
	}
	for _, field := range object.Fields() {
		seen := field.Seen(key)
		if seen != key && field.Described() && field.Child(seen) != nil {
			s.hidden[keyRead{at.File, at.Line, seen}] = hiddenKey{field.Path, key}
			return
		}
	}
}

// hiddenMembers warns of those keys, unless the line tries both spellings.
func (s *analysis) hiddenMembers() {
	for read, h := range s.hidden {
		if !s.keysRead[read] {
			s.add(hiddenVariable, value.Position{File: read.file, Line: read.line}, certain,
				"%s is never set: a role sees %s.%[1]s as %[3]s", h.key, h.field, read.seen).mend = spellingMend
		}
	}
}

// hiddenVariables warns of variables that are spelt as a resource's field is, and not as the role gets it.
func (s *analysis) hiddenVariables() {
	spec := s.resource.spec
	keys := spec.Keys()
	for name, at := range maps.Clone(s.firstRead) {
		seen := spec.Seen(name)
		_, alsoRead := s.firstRead[seen]
		defined := s.definitions[name]
		switch {
		case s.given[name] != nil || spec.Named(name) != nil ||
			seen != name && defined != nil && s.global(name, defined[0].role).Has("spec."+name):
		case slices.ContainsFunc(defined, func(d *definition) bool { return d.by != inFile }):
		case seen != name && !alsoRead &&
			(slices.Contains(keys, name) ||
				defined == nil && (spec.Named(seen) != nil || spec.Open() && isCamel(name))):
			s.add(hiddenVariable, at, certain, "%s is never set by the resource: a role sees spec.%s as %s",
				name, name, seen).mend = spellingMend
		case defined == nil && !s.resource.watch.SnakeCaseParameters:
			i := slices.IndexFunc(keys, func(key string) bool { return runner.SnakeCase(key) == name })
			if i >= 0 {
				const format = "%s is never set: with snakeCaseParameters off, a role sees spec.%s as %s"
				s.add(hiddenVariable, at, certain, format, name, keys[i], keys[i]).mend = spellingMend
			}
		}
	}
}

func isCamel(name string) bool {
	return 'a' <= name[0] && name[0] <= 'z' && name != strings.ToLower(name)
}
