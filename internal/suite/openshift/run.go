package openshift

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/reeve/reeve/internal/crd/admission"
	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/suite"
)

// errEnded stops a case at a write that was rejected or should have been.
var errEnded = errors.New("the case has ended")

// attempt is one case on one CRD file, with a storage of one object.
type attempt struct {
	caseSpec
	definition *admission.Definition
	name       string
	stored     map[string]any
	last       admission.Verdict
	failure    string
}

func (c caseSpec) run(ctx context.Context, t target) suite.Outcome {
	a := &attempt{caseSpec: c}
	steps := a.onCreate
	if c.isUpdate {
		steps = a.onUpdate
	}
	err := steps(ctx, t)
	if err == nil {
		err = a.compare()
	}
	if err != nil && !errors.Is(err, errEnded) {
		return suite.Failf("%v", err)
	}
	return suite.Outcome{Failure: a.failure, Verdict: &suite.Verdict{
		Expected: suite.Word(c.ExpectedError == "" && c.ExpectedStatusError == ""),
		Actual:   suite.Word(a.last.Accepted()),
		Rule:     append(a.last.Rules, suite.NoRule)[0],
	}}
}

func (a *attempt) onCreate(ctx context.Context, t target) error {
	initial, err := a.document("initial", a.Initial)
	if err == nil {
		a.definition, err = t.definition(nil)
	}
	if err != nil {
		return err
	}
	return a.write(ctx, "the create", initial, false, a.ExpectedError)
}

func (a *attempt) onUpdate(ctx context.Context, t target) error {
	if err := a.storeInitial(ctx, t); err != nil {
		return err
	}
	updated, err := a.document("updated", a.Updated)
	if err != nil {
		return err
	}
	if err := a.write(ctx, "the update", updated, false, a.ExpectedError); err != nil {
		return err
	}
	if _, has := updated["status"]; !has && a.ExpectedStatusError != "" {
		return errors.New("expectedStatusError is set, but updated has no status")
	}
	return a.writeStatus(ctx, "the status update", updated, a.ExpectedStatusError)
}

// storeInitial creates the first object under the patched CRD, then restores the CRD.
func (a *attempt) storeInitial(ctx context.Context, t target) error {
	initial, err := a.document("initial", a.Initial)
	if err == nil {
		a.definition, err = t.definition(a.InitialCRDPatches)
	}
	if err == nil {
		err = a.write(ctx, "creating the initial object", initial, false, "")
	}
	if err == nil {
		err = a.writeStatus(ctx, "the initial status", initial, "")
	}
	if err != nil || len(a.InitialCRDPatches) == 0 {
		return err
	}
	if a.definition, err = t.definition(nil); err != nil {
		return err
	}
	return a.write(ctx, "writing the initial object back under the unpatched CRD", a.stored, false, "")
}

func (a *attempt) writeStatus(ctx context.Context, what string, from map[string]any, wantError string) error {
	status, has := from["status"]
	if !has {
		return nil
	}
	object := maps.Clone(a.stored)
	object["status"] = status
	return a.write(ctx, what, object, true, wantError)
}

// write returns nil only when the write succeeded and was meant to.
func (a *attempt) write(
	ctx context.Context, what string, object map[string]any, status bool, wantError string,
) (err error) {
	a.last, err = a.definition.Admit(ctx, admission.Request{Object: object, Old: a.stored, Status: status, Explain: true})
	if err != nil {
		return err
	}
	refusal := refusal{kind: a.definition.GroupKind(), name: a.name, causes: a.last.Causes}
	switch accepted := a.last.Accepted(); {
	case accepted && wantError == "":
		a.stored = a.last.Stored
		return nil
	case accepted:
		a.failure = what + " was accepted\n" + suite.DiffText(wantError, suite.Accepted)
	case wantError == "":
		a.failure = what + " was rejected\n" + suite.DiffText(suite.Accepted, refusal.lines())
	case !refusal.matches(wantError):
		a.failure = what + " was rejected for another reason\n" + suite.DiffText(wantError, refusal.lines())
	}
	return errEnded
}

// document decodes one of the case's strings, and names it as upstream's runner would.
func (a *attempt) document(key, text string) (map[string]any, error) {
	objects, err := manifest.Parse(key, []byte(text))
	if err != nil {
		return nil, err
	}
	if len(objects) == 0 {
		return nil, fmt.Errorf("%s holds no object", key)
	}
	const prefix = "test-"
	object := unstructured.Unstructured{Object: objects[0].Content}
	if object.Object["metadata"] == nil {
		delete(object.Object, "metadata")
	}
	a.name = cmp.Or(a.name, object.GetName(), admission.GeneratedName(prefix))
	object.SetName(a.name)
	object.SetGenerateName(prefix)
	object.SetNamespace("default")
	return object.Object, nil
}

func (a *attempt) compare() error {
	if a.Expected == "" {
		return nil
	}
	expected, err := a.document("expected", a.Expected)
	if err != nil {
		return err
	}
	if diff := suite.Diff(withoutIdentity(expected), withoutIdentity(a.stored)); diff != "" {
		a.failure = "the stored object differs\n" + diff
	}
	return nil
}

// withoutIdentity removes the metadata that upstream does not compare.
func withoutIdentity(object map[string]any) map[string]any {
	manifest.DropServerFields(object)
	for _, name := range []string{
		"name", "namespace", "generateName", "deletionTimestamp", "deletionGracePeriodSeconds", "selfLink",
	} {
		unstructured.RemoveNestedField(object, "metadata", name)
	}
	return object
}
