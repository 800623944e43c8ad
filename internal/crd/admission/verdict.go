package admission

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Reasons of causes that the server reports as a whole request's failure.
// The others are those of [field.ErrorType].
const (
	ReasonUnknownField   = "UnknownField"
	ReasonDuplicateField = "DuplicateField"
	ReasonBadRequest     = string(metav1.StatusReasonBadRequest)
	ReasonNotFound       = string(metav1.StatusReasonNotFound)
)

// RootField is how the server names the object as a whole.
const RootField = "<nil>"

// Verdict is the server's answer to a request.
type Verdict struct {
	// Causes say why the request was rejected, ordered by field.
	Causes []Cause
	// Warnings are those that the server sends.
	Warnings []string
	// Stored is what a read would then return, after [manifest.DropServerFields] and
	// without a generated name. It is nil after a rejection.
	Stored map[string]any
	// Pruned lists the fields that the schema does not know.
	Pruned []Unknown
	// Defaulted lists the fields that took their default.
	Defaulted []string
	// Dropped lists known fields that are not stored: a status that is written
	// apart from the object, and what the storage version lacks.
	Dropped []string
	// Rules name what decided a rejection or shaped an accepted object, the
	// most telling first. They are set only if the request asks.
	Rules []string
}

// Accepted reports whether the server would take the request.
func (v Verdict) Accepted() bool { return len(v.Causes) == 0 }

// Cause is one reason for a rejection, in the server's words.
type Cause struct {
	Field   string
	Reason  string
	Message string
	// Detail is the end of Message, after the reason and the offending value.
	Detail string
	// Rule is one of [Rules]. It is set only if the request asks, and never on
	// the server's remark that it did not run the CEL rules.
	Rule string
}

// String returns the cause as the server's message holds it.
func (c Cause) String() string {
	if c.Field == "" || c.Reason == ReasonUnknownField || c.Reason == ReasonDuplicateField ||
		c.Reason == ReasonBadRequest {
		return c.Message
	}
	return c.Field + ": " + c.Message
}

// IsRemark reports whether the cause only says that others kept the CEL rules from running.
func (c Cause) IsRemark() bool {
	return c.Field == RootField && strings.Contains(c.Message, "some validation rules were not checked")
}

// Unknown is a field that a schema lacks.
type Unknown struct {
	Field string
	// Nearest is the name that was probably meant, or "".
	Nearest string
}

// Message returns the server's words for the field.
func (u Unknown) Message() string { return `unknown field "` + u.Field + `"` }

// Hint returns `; did you mean "x"?` for the end of a message, or "".
func (u Unknown) Hint() string {
	if u.Nearest == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", u.Nearest)
}

// Rejection returns a verdict with a single cause.
func Rejection(field, reason, message string) Verdict {
	return Verdict{Causes: []Cause{{Field: field, Reason: reason, Message: message, Detail: message}}}
}

// Undecodable is the verdict on a body that does not fit its Go type.
func Undecodable(kind schema.GroupVersionKind, err error) Verdict {
	message := fmt.Sprintf("%s in version %q cannot be handled as a %s: %v", kind.Kind, kind.Version, kind.Kind, err)
	return Rejection(FieldOfDecodeError(err.Error()), ReasonBadRequest, message)
}

// FieldOfDecodeError returns the field that an error of the server's JSON decoder names, or "".
func FieldOfDecodeError(message string) string {
	if strings.Contains(message, "into Go value of type v1.ObjectMeta") {
		return "metadata"
	}
	_, rest, _ := strings.Cut(message, "into Go struct field ")
	rest, _, _ = strings.Cut(rest, " ")
	owner, path, _ := strings.Cut(rest, ".")
	if owner == "ObjectMeta" && !strings.Contains(path, "metadata.") {
		return "metadata." + path
	}
	return path
}

// NoteUnknown records what the decoder noticed, as the request's field validation says.
func (v *Verdict) NoteUnknown(request Request, fields []string, nearest func(field string) string) {
	note := func(field, reason, message string) {
		switch request.Fields {
		case metav1.FieldValidationStrict:
			v.Causes = append(v.Causes, Cause{Field: field, Reason: reason, Message: message, Detail: message})
		case metav1.FieldValidationIgnore:
		default:
			v.Warnings = append(v.Warnings, message)
		}
	}
	for _, message := range request.Duplicates {
		note("", ReasonDuplicateField, message)
	}
	for _, path := range fields {
		unknown := Unknown{Field: path}
		if nearest != nil {
			unknown.Nearest = nearest(path)
		}
		v.Pruned = append(v.Pruned, unknown)
		note(path, ReasonUnknownField, unknown.Message())
	}
}

// addErrors records each error once. The server's order varies from run to run.
func (v *Verdict) addErrors(errs field.ErrorList) {
	causes := make([]Cause, len(errs))
	for i, err := range errs {
		causes[i] = Cause{Field: err.Field, Reason: string(err.Type), Message: err.ErrorBody(), Detail: err.Detail}
	}
	slices.SortFunc(causes, func(a, b Cause) int { return strings.Compare(a.String(), b.String()) })
	v.Causes = append(v.Causes, slices.Compact(causes)...)
}
