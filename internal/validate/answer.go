package validate

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/reeve/reeve/internal/crd/admission"
)

// warningCollector hands each response's warnings to the request's context.
type warningCollector struct{}

func collectWarnings(ctx context.Context) (context.Context, *[]string) {
	warnings := new([]string)
	return context.WithValue(ctx, warningCollector{}, warnings), warnings
}

func (warningCollector) HandleWarningHeaderWithContext(ctx context.Context, _ int, _, text string) {
	if warnings, ok := ctx.Value(warningCollector{}).(*[]string); ok {
		*warnings = append(*warnings, text)
	}
}

// verdict reads the server's answer to a dry run.
func (w *dryRun) verdict(stored *unstructured.Unstructured, warnings []string, refusal error) (admission.Verdict, error) {
	var verdict admission.Verdict
	var unknown []string
	for _, warning := range warnings {
		if quoted, ok := strings.CutPrefix(warning, "unknown field "); ok {
			field, _ := strconv.Unquote(quoted)
			unknown = append(unknown, field)
		} else {
			verdict.Warnings = append(verdict.Warnings, warning)
		}
	}
	verdict.NoteUnknown(w.Request, unknown, func(field string) string { return nearestBuiltinField(w.object.GroupVersionKind(), field) })
	if _, unreachable := errors.AsType[*url.Error](refusal); unreachable {
		return verdict, refusal
	}
	if refusal != nil {
		verdict.Causes = append(verdict.Causes, causesOf(refusal)...)
	}
	for i, cause := range verdict.Causes {
		verdict.Causes[i].Message = w.addresses.reveal(cause.Message)
	}
	if verdict.Accepted() {
		replaceClusterIPs(stored, w.addresses.reveal)
		admission.DropSystemFields(stored.Object)
		if w.object.GetName() == "" {
			stored.SetName("")
		}
		verdict.Stored = stored.Object
		verdict.Defaulted = added("spec", w.Object["spec"], stored.Object["spec"])
	}
	return verdict, nil
}

func causesOf(refusal error) []admission.Cause {
	var causes []admission.Cause
	if status, ok := errors.AsType[*apierrors.StatusError](refusal); ok && status.ErrStatus.Details != nil && apierrors.IsInvalid(refusal) {
		for _, cause := range status.ErrStatus.Details.Causes {
			causes = append(causes, admission.Cause{Field: cause.Field, Reason: string(cause.Type), Message: cause.Message})
		}
	}
	if len(causes) > 0 {
		return causes
	}
	reason := cmp.Or(apierrors.ReasonForError(refusal), metav1.StatusReasonBadRequest)
	return admission.Rejection(admission.FieldOfDecodeError(refusal.Error()), string(reason), refusal.Error()).Causes
}

// added returns the fields of stored that sent lacks.
func added(path string, sent, stored any) (fields []string) {
	switch typed := stored.(type) {
	case map[string]any:
		given, _ := sent.(map[string]any)
		for _, name := range slices.Sorted(maps.Keys(typed)) {
			if inner, isMap := typed[name].(map[string]any); given[name] == nil && (!isMap || len(inner) > 0) {
				fields = append(fields, path+"."+name)
			} else {
				fields = append(fields, added(path+"."+name, given[name], typed[name])...)
			}
		}
	case []any:
		given, _ := sent.([]any)
		for i := range min(len(given), len(typed)) {
			fields = append(fields, added(path+"["+strconv.Itoa(i)+"]", given[i], typed[i])...)
		}
	}
	return fields
}
