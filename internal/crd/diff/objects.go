package diff

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"

	v1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reeve/reeve/internal/crd/admission"
	"github.com/reeve/reeve/internal/crd/definition"
	"github.com/reeve/reeve/internal/finding"
	"github.com/reeve/reeve/internal/manifest"
)

// DryRun tries stored objects against both sides of a pair.
type DryRun struct {
	pair     Pair
	old, now *admission.Definition
}

// DryRun prepares for stored objects. The pair must have an old side.
func (p Pair) DryRun() *DryRun {
	t := &DryRun{pair: p, old: admission.New(p.Old.CustomResourceDefinition)}
	if p.New != nil {
		t.now = admission.New(p.New.CustomResourceDefinition)
	}
	return t
}

// Covers reports whether an object is of the old CRD's kind.
func (t *DryRun) Covers(object manifest.Object) bool {
	return schema.FromAPIVersionAndKind(object.APIVersion(), object.Kind()).GroupKind() == t.old.GroupKind()
}

// Harm returns what the change does to a stored object. Faults that the object had before are left out.
func (t *DryRun) Harm(ctx context.Context, object manifest.Object) ([]definition.Finding, error) {
	version := schema.FromAPIVersionAndKind(object.APIVersion(), object.Kind()).Version
	name := object.Kind() + " " + path.Join(object.Namespace(), object.Name())
	var harm []definition.Finding
	report := func(class Class, code, field, what string) {
		harm = append(harm, definition.Finding{
			CRD: t.pair.Old.Name, Version: version, Field: field, Class: string(class), Object: name,
			Finding: finding.Finding{
				Severity: severities[class], Code: code, Message: name + " " + what, File: object.File,
				Line: object.LineOf(field), Mend: mends[code],
			},
		})
	}
	if !slices.Contains(t.old.Served(), version) {
		return nil, object.Errorf("apiVersion", "%s cannot be a stored object: the old CRD does not serve %s", name,
			version)
	}
	if t.now == nil || t.now.GroupKind() != t.old.GroupKind() || !slices.Contains(t.now.Served(), version) {
		report(Breaking, "object-unserved", "", "could no longer be read or written as "+object.APIVersion())
		return harm, nil
	}
	before, after, err := t.judge(ctx, object.Content)
	if err != nil {
		return nil, object.Errorf("", "%s: %w", name, err)
	}
	for _, field := range after.pruned {
		report(Breaking, "object-pruned", field, "would lose "+field+" to pruning")
	}
	for _, cause := range without(after.blocking, before.blocking) {
		report(Breaking, "object-invalid", cause.Field, "would be invalid, and refused on update: "+cause.String())
	}
	for _, cause := range without(after.invalid, slices.Concat(before.invalid, after.blocking)) {
		report(Risky, "object-ratcheted", cause.Field,
			"would be invalid, though ratcheting lets other fields be updated: "+cause.String())
	}
	return harm, nil
}

// standing is how one CRD judges a stored object.
type standing struct {
	pruned []string
	// invalid is why it could not be written afresh, and blocking why not even a label could be added.
	invalid, blocking []admission.Cause
}

func (t *DryRun) judge(ctx context.Context, content map[string]any) (before, after standing, err error) {
	stored, err := t.old.Default(content)
	if err != nil {
		return before, after, err
	}
	manifest.DropServerFields(stored)
	before, errBefore := standingOf(ctx, t.old, stored)
	after, errAfter := standingOf(ctx, t.now, stored)
	return before, after, cmp.Or(errBefore, errAfter)
}

func standingOf(ctx context.Context, crd *admission.Definition, stored map[string]any) (s standing, err error) {
	admit := func(request admission.Request, causes *[]admission.Cause) admission.Verdict {
		verdict, fault := crd.Admit(ctx, request)
		err = cmp.Or(err, fault)
		*causes = append(*causes, without(slices.DeleteFunc(verdict.Causes, admission.Cause.IsRemark), *causes)...)
		return verdict
	}
	for _, unknown := range admit(admission.Request{Object: stored}, &s.invalid).Pruned {
		s.pruned = append(s.pruned, unknown.Field)
	}
	touched := runtime.DeepCopyJSON(stored)
	_ = unstructured.SetNestedField(touched, "true", "metadata", "labels",
		"reeve.dev/touched") // labels that are no map fail admission
	admit(admission.Request{Object: touched, Old: stored}, &s.blocking)

	// A create drops the status, so it is tried as its first write would be.
	version := crd.CRD().Spec.Versions[slices.IndexFunc(crd.CRD().Spec.Versions,
		func(v v1.CustomResourceDefinitionVersion) bool {
			return stored["apiVersion"] == crd.GroupKind().Group+"/"+v.Name
		})]
	if stored["status"] != nil && definition.HasStatusSubresource(&version) {
		bare := runtime.DeepCopyJSON(stored)
		delete(bare, "status")
		admit(admission.Request{Object: stored, Old: bare, Status: true}, &s.invalid)
	}
	if err != nil {
		return s, fmt.Errorf("it cannot be judged: %w", err)
	}
	return s, nil
}
