package jsonschema

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reeve/reeve/internal/crd/admission"
	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/manifest/gotype"
)

// Schema is a compiled JSON Schema for one kind.
type Schema struct {
	// Location is where it was found, without any credentials.
	Location string
	compiled *jsonschema.Schema
}

// Admit judges a request as a create. Catalogues leave metadata open, so the server's own rules judge that.
func (s *Schema) Admit(request admission.Request) admission.Verdict {
	var typed metav1.PartialObjectMetadata
	unknown, err := gotype.Decode(map[string]any{"metadata": request.Object["metadata"]}, &typed)
	if err != nil {
		return admission.Undecodable(manifest.Object{Content: request.Object}.GroupVersionKind(), err)
	}
	if typed.Name == "" && typed.GenerateName != "" {
		typed.Name = admission.GeneratedName(typed.GenerateName)
	}
	reader := faultReader{object: request.Object, unknown: unknown}
	namespaced, path := typed.Namespace != "", field.NewPath("metadata")
	for _, fault := range validation.ValidateObjectMetaAccessor(&typed, namespaced, validation.NameIsDNSSubdomain,
		path) {
		reader.add(fault.Field, fault.Type, fault.ErrorBody())
	}
	if fault, ok := errors.AsType[*jsonschema.ValidationError](s.compiled.Validate(withoutNulls(request.Object))); ok {
		reader.read(fault)
	}
	var verdict admission.Verdict
	slices.Sort(reader.unknown)
	verdict.NoteUnknown(request, slices.Compact(reader.unknown), nil)
	slices.SortFunc(reader.causes, func(a, b admission.Cause) int { return strings.Compare(a.String(), b.String()) })
	verdict.Causes = append(verdict.Causes, reader.causes...)
	if verdict.Accepted() {
		verdict.Stored = request.Object
	}
	return verdict
}

// withoutNulls drops the fields that are null, as the server does before it checks.
func withoutNulls(value any) any {
	switch value := value.(type) {
	case map[string]any:
		fields := make(map[string]any, len(value))
		for name, item := range value {
			if item != nil {
				fields[name] = withoutNulls(item)
			}
		}
		return fields
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = withoutNulls(item)
		}
		return items
	}
	return value
}

// faultReader turns the library's tree of faults into causes as the server would give them.
type faultReader struct {
	object  map[string]any
	unknown []string
	causes  []admission.Cause
}

func (r *faultReader) add(path string, reason field.ErrorType, text string) {
	r.causes = append(r.causes, admission.Cause{Field: path, Reason: string(reason), Message: text, Detail: text})
}

func (r *faultReader) read(fault *jsonschema.ValidationError) {
	at := fault.InstanceLocation
	text := func() string { return fault.ErrorKind.LocalizedString(message.NewPrinter(language.English)) }
	switch found := fault.ErrorKind.(type) {
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		for _, cause := range fault.Causes {
			r.read(cause)
		}
	case *kind.AdditionalProperties:
		for _, name := range found.Properties {
			r.unknown = append(r.unknown, r.field(append(slices.Clone(at), name)))
		}
	case *kind.Required:
		for _, name := range found.Missing {
			r.add(r.field(append(slices.Clone(at), name)), field.ErrorTypeRequired, "Required value")
		}
	case *kind.Type:
		r.add(r.field(at), field.ErrorTypeTypeInvalid, "Invalid value: "+text())
	default:
		r.add(r.field(at), field.ErrorTypeInvalid, "Invalid value: "+text())
	}
}

// field writes a path as the server does.
func (r *faultReader) field(steps []string) string {
	var path *field.Path
	for i, step := range steps {
		if _, inList := (manifest.Object{Content: r.object}).Get(steps[:i]...).([]any); inList {
			index, _ := strconv.Atoi(step)
			path = path.Index(index)
		} else {
			path = path.Child(step)
		}
	}
	return path.String()
}
