package validate

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reeve/reeve/internal/crd/admission"
	"github.com/reeve/reeve/internal/crd/catalog"
	"github.com/reeve/reeve/internal/manifest"
)

// Reasons of causes that are reeve's and not the server's.
const (
	reasonNoSchema   = "NoSchema"
	reasonNoVerdict  = "NoVerdict"
	reasonUnreadable = "Unreadable"
)

// check judges one object. An error ends the run.
func (r *Run) check(ctx context.Context, object manifest.Object) (Result, error) {
	request := admission.Request{
		Object: object.Content, Old: r.oldOf(object),
		Status: r.options.Status, Fields: r.options.Fields, Namespace: r.options.Namespace,
	}
	for _, duplicate := range object.Duplicates {
		request.Duplicates = append(request.Duplicates, duplicate.Message)
	}
	kind := object.GroupVersionKind()
	entry, custom := r.catalog[kind.GroupKind()]

	var verdict admission.Verdict
	var err error
	switch {
	case kind.Kind == "" || kind.Version == "":
		if r.options.IgnoreMissingSchemas && object.Kind() == "" && object.APIVersion() == "" {
			return skipped(object, "it has no apiVersion or kind"), nil
		}
		verdict = untyped(object)
	case custom:
		verdict, err = admitCustom(ctx, entry, kind.Version, request)
	case !isBuiltin(kind.GroupKind()):
		if r.options.IgnoreMissingSchemas {
			return skipped(object, "no schema"), nil
		}
		verdict = r.noSchema(kind)
	case r.options.SkipBuiltin:
		return skipped(object, "a built-in kind"), nil
	case kind == catalog.Kind.WithVersion("v1"):
		request.Status = false
		verdict, err = admission.AdmitCRD(ctx, request)
	default:
		if verdict, err = r.builtins.admit(ctx, kind, request); err != nil {
			return Result{}, fmt.Errorf("%s:%d: %w", object.File, object.Line, err)
		}
	}
	if err != nil {
		verdict = admission.Rejection("", reasonNoVerdict, err.Error())
	}
	return judged(object, request.Old != nil, verdict), nil
}

func admitCustom(ctx context.Context, entry catalog.Entry, version string, request admission.Request) (admission.Verdict, error) {
	if err := entry.Installable(version); err != nil {
		return admission.Verdict{}, err
	}
	return entry.Admit(ctx, request)
}

func untyped(object manifest.Object) admission.Verdict {
	missing := "kind"
	if object.Kind() != "" {
		missing = "apiVersion"
	}
	return admission.Rejection(missing, string(field.ErrorTypeRequired), "Required value: every object needs a kind, and an apiVersion such as apps/v1")
}

func (r *Run) noSchema(kind schema.GroupVersionKind) admission.Verdict {
	if kind.Group == "kustomize.config.k8s.io" {
		return admission.Rejection("kind", reasonNoSchema, "no schema for a kustomization, which no server takes: check what it builds, with `reeve patch DIR | reeve validate -`")
	}
	hint := r.catalog.Hint(kind.GroupKind())
	if hint == "" {
		hint = builtinHint(kind.GroupKind())
	}
	return admission.Rejection("kind", reasonNoSchema, fmt.Sprintf(
		"no schema for kind %s in %s: give its CRD with --crd, or pass --ignore-missing-schemas%s",
		kind.Kind, kind.GroupVersion(), hint))
}
