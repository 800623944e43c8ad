package validate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reeve/reeve/internal/crd/admission"
	"github.com/reeve/reeve/internal/crd/catalog"
	"github.com/reeve/reeve/internal/finding"
	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/profile"
	"github.com/reeve/reeve/internal/validate/repository"
)

// Reasons of causes that are reeve's and not the server's.
const (
	reasonNoSchema        = "NoSchema"
	reasonNoVerdict       = "NoVerdict"
	reasonUnreadable      = "Unreadable"
	reasonBadSubstitution = "BadSubstitution"
)

func (r *Run) checkInput(ctx context.Context, input repository.Input) (results []Result) {
	passOver := func(why string) Result {
		result := skipped(repository.Object{Object: manifest.Object{File: input.File, Line: input.Line}}, why)
		result.skipDetail = input.Detail
		return result
	}
	switch {
	case input.Fault != nil:
		return []Result{unreadable(input.Fault)}
	case input.Skip != "":
		return []Result{passOver(input.Skip)}
	}
	objects, err := input.Objects()
	// A folder holds much YAML that is not for a cluster, and some of that is a template or a list.
	foreign := input.Found && input.Text != nil && !input.FollowsObject &&
		(errors.Is(err, manifest.ErrNotObject) || !input.Mentions("apiVersion", "\nkind:", "\nmetadata:"))
	if err != nil && len(objects) == 0 && foreign {
		return []Result{passOver(repository.SkipNotObject)}
	}
	for _, fault := range manifest.Faults(err) {
		results = append(results, unreadable(fault))
	}
	for _, object := range objects {
		why := r.whyToSkip(input, object)
		if why != "" {
			results = append(results, skipped(object, why))
		} else {
			results = append(results, r.check(ctx, input, object))
		}
	}
	return results
}

// whyToSkip returns "" for an object that is to be judged.
func (r *Run) whyToSkip(input repository.Input, object repository.Object) string {
	kind := object.GroupVersionKind()
	untyped := object.Kind() == "" && object.APIVersion() == ""
	switch {
	case object.Excluded:
		return repository.SkipExcluded
	case kindPatterns(r.options.SkipKinds).match(kind):
		return "--skip-kind"
	case strings.HasPrefix(kind.Kind, "ENC["):
		return "encrypted as a whole"
	case strings.Contains(object.APIVersion()+kind.Kind, "${"):
		return "its kind or apiVersion is a variable"
	case object.Text("metadata", "annotations", "config.kubernetes.io/local-config") == "true":
		return "marked as local-config"
	case untyped && r.options.IgnoreMissingSchemas:
		return repository.SkipNotObject
	case input.Found && !input.FollowsObject && object.Get("metadata") == nil &&
		(kind.Kind == "" || kind.Version == ""):
		return repository.SkipNotObject
	case input.Found && !input.FollowsObject && untyped && object.Get("spec") == nil:
		return repository.SkipNotObject
	case r.options.SkipBuiltin && isBuiltin(kind.GroupKind()):
		return "a built-in kind"
	}
	return ""
}

// judge gives the verdict on a request. An error means that there is none.
type judge func(context.Context, admission.Request) (admission.Verdict, error)

func rejecting(field, reason, message string) judge {
	return func(context.Context, admission.Request) (admission.Verdict, error) {
		return admission.Rejection(field, reason, message), nil
	}
}

// check finds what can judge an object, and asks it.
func (r *Run) check(ctx context.Context, input repository.Input, object repository.Object) Result {
	kind, scope := object.GroupVersionKind(), r.scopeOf(object)
	if kind.Kind == "" || kind.Version == "" {
		return r.judgeBy(ctx, untyped(object.Object), object)
	}
	if entry, custom := scope.crds[kind.GroupKind()]; custom {
		result := r.judgeBy(ctx, scope.withPolicies(byCRD(entry, kind.Version)), object)
		rivalry := entry.Rivalry()
		if rivalry != "" {
			result.aboutInputs = &finding.Finding{
				Severity: finding.Warning, Code: "Conflict", Message: rivalry, File: entry.File, Line: entry.Line,
			}
		}
		return result
	}
	if kind == catalog.Kind.WithVersion("v1") {
		return r.judgeBy(ctx, scope.withPolicies(admitCRD), object)
	}
	if isBuiltin(kind.GroupKind()) {
		return r.judgeBy(ctx, scope.server.Admit, object)
	}
	return r.checkUnknownKind(ctx, input, object)
}

func (r *Run) checkUnknownKind(ctx context.Context, input repository.Input, object repository.Object) Result {
	kind := object.GroupVersionKind()
	// Tools such as kind and kubeadm give their settings an apiVersion and a kind too.
	if input.Found && object.Get("metadata") == nil || input.Found && kind.Group == "kustomize.config.k8s.io" {
		return skipped(object, repository.SkipNotObject)
	}
	if shouldBeBuiltin(kind.GroupKind()) {
		message := fmt.Sprintf("Kubernetes has no kind %s in %s%s", kind.Kind, kind.GroupVersion(),
			builtinHint(kind.GroupKind()))
		return r.judgeBy(ctx, rejecting("kind", admission.ReasonNotFound, message), object)
	}
	found, err := r.schemas.Find(ctx, kind)
	switch {
	case err != nil:
		return r.judgeBy(ctx, rejecting("", reasonNoVerdict, err.Error()), object)
	case found == nil && r.options.IgnoreMissingSchemas:
		return skipped(object, "no schema")
	case found == nil:
		return r.judgeBy(ctx, rejecting("kind", reasonNoSchema, noSchema(kind, r.scopeOf(object).crds)), object)
	}
	result := r.judgeBy(ctx, func(_ context.Context, request admission.Request) (admission.Verdict, error) {
		return found.Admit(request), nil
	}, object)
	result.Schema, result.Update = found.Location, false
	return result
}

func byCRD(entry catalog.Entry, version string) judge {
	return func(ctx context.Context, request admission.Request) (admission.Verdict, error) {
		if err := entry.Installable(version); err != nil {
			return admission.Verdict{}, err
		}
		return entry.Admit(ctx, request)
	}
}

func admitCRD(ctx context.Context, request admission.Request) (admission.Verdict, error) {
	request.Status = false
	return admission.AdmitCRD(ctx, request)
}

func (s scope) withPolicies(next judge) judge {
	return func(ctx context.Context, request admission.Request) (_ admission.Verdict, err error) {
		namespace := cmp.Or(manifest.Object{Content: request.Object}.Namespace(), request.Namespace)
		if request.Policies, err = s.server.Policies(namespace); err != nil {
			return admission.Verdict{}, err
		}
		return next(ctx, request)
	}
}

func untyped(object manifest.Object) judge {
	missing := "kind"
	if object.Kind() != "" {
		missing = "apiVersion"
	}
	return rejecting(missing, string(field.ErrorTypeRequired),
		"Required value: every object needs a kind, and an apiVersion such as apps/v1")
}

func noSchema(kind schema.GroupVersionKind, crds catalog.Catalog) string {
	if kind.Group == "kustomize.config.k8s.io" {
		return "no schema for a kustomization, which no server takes: name its folder, to check what it builds"
	}
	hint := cmp.Or(profile.Hint(kind.GroupVersion().String(), kind.Kind), crds.Hint(kind.GroupKind()))
	return fmt.Sprintf("no schema for kind %s in %s: give its CRD with --crd or a catalogue with --schema-location, "+
		"or pass --ignore-missing-schemas%s", kind.Kind, kind.GroupVersion(), hint)
}
