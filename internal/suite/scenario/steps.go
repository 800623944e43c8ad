package scenario

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/project"
	"github.com/reeve/reeve/internal/suite"
)

// scenario is a fixture that follows written steps.
type scenario struct {
	*fixture
	update bool
	// updated are the golden files that were written.
	updated []string
}

func playScenario(ctx context.Context, on *installation, from setup, steps []step, update bool) (suite.Outcome, error) {
	var outcome suite.Outcome
	s := &scenario{update: update}
	namespace := namespaceOf(on.operator, steps)
	from.given = inNamespace(from.given, namespace)
	err := on.withFixture(ctx, from, func(ctx context.Context, f *fixture) error {
		s.fixture, f.namespace = f, namespace
		for _, step := range steps {
			take := func(ctx context.Context) error { return s.take(ctx, step) }
			if err := f.limited(ctx, step.within, take); err != nil {
				return at(step.line, fmt.Errorf("%s: %w", step.title, err))
			}
		}
		return nil
	})
	if len(s.updated) > 0 {
		outcome.Note = "wrote " + strings.Join(s.updated, ", ")
	}
	return outcome, err
}

// namespaceOf returns the namespace of the first resource that the steps apply.
func namespaceOf(operator *operatorDir, steps []step) string {
	for _, step := range steps {
		i := slices.IndexFunc(step.apply, operator.serves)
		if i >= 0 {
			return cmp.Or(step.apply[i].Namespace(), metav1.NamespaceDefault)
		}
	}
	return metav1.NamespaceDefault
}

// inNamespace returns copies of objects, in which those that name no namespace name this one.
// The server drops it from an object whose kind has none.
func inNamespace(objects []manifest.Object, namespace string) []manifest.Object {
	objects = slices.Clone(objects)
	for i, object := range objects {
		if object.Namespace() == "" && !project.IsCRD(object) {
			copied := unstructured.Unstructured{Object: runtime.DeepCopyJSON(object.Content)}
			copied.SetNamespace(namespace)
			objects[i].Content = copied.Object
		}
	}
	return objects
}

func (s *scenario) take(ctx context.Context, step step) error {
	if step.stubs != nil {
		s.useStubs(*step.stubs)
	}
	earlier, earlierRuns := len(s.history.heard()), len(s.history.runs())
	if err := checkRefusal(s.act(ctx, step), step.refused); err != nil {
		return err
	}
	return within(ctx, cmp.Or(step.within, defaultWithin), func() (final bool, err error) {
		failures, err := s.settle(ctx)
		if err != nil {
			return true, err
		}
		failures = append(failures, s.history.runs()[earlierRuns:].dropped(s.volatile)...)
		if err := checkFailures(failures, step.fails); err != nil {
			// The operator has retried already, so its failure stands unless the step allows more time.
			return step.fails == "" && step.within == 0, err
		}
		return false, s.verify(ctx, step, s.history.heard()[earlier:])
	})
}

func (f *fixture) act(ctx context.Context, step step) error {
	if len(step.apply) > 0 {
		return f.strict.Apply(ctx, inNamespace(step.apply, f.namespace)...)
	}
	for _, edit := range step.edit {
		if err := f.edit(ctx, edit); err != nil {
			return at(edit.line, err)
		}
	}
	for _, m := range step.delete {
		object, err := f.resolve(m)
		if err == nil {
			err = f.remove(ctx, object)
		}
		if err != nil {
			return at(m.line, err)
		}
	}
	return nil
}

// edit sends a merge patch. One of nothing but status goes to that subresource, if the kind has it.
func (f *fixture) edit(ctx context.Context, edit fieldsOf) error {
	object, err := f.resolve(edit.mention)
	if err != nil {
		return err
	}
	body, err := json.Marshal(edit.fields)
	if err != nil {
		return err
	}
	patch := func(subresource ...string) error {
		options := metav1.PatchOptions{FieldValidation: metav1.FieldValidationStrict}
		_, err := f.objects(object).Patch(ctx, object.name, types.MergePatchType, body, options, subresource...)
		return err
	}
	if _, ok := edit.fields["status"]; ok {
		if err := patch("status"); !apierrors.IsNotFound(err) && (err != nil || len(edit.fields) == 1) {
			return err
		}
	}
	return patch()
}

func checkRefusal(err error, expected string) error {
	_, fromServer := errors.AsType[*apierrors.StatusError](err)
	refused := fromServer && !apierrors.IsNotFound(err)
	switch {
	case expected == "" || err != nil && !refused:
		return err
	case err == nil:
		return errors.New("the server accepted what it should have refused")
	case !strings.Contains(err.Error(), expected):
		return fmt.Errorf("the refusal does not say %q\n%w", expected, err)
	}
	return nil
}

func checkFailures(failures []string, expected string) error {
	all := strings.Join(failures, "\n")
	switch {
	case expected == "" && all != "":
		return errors.New(all)
	case expected != "" && all == "":
		return errors.New("no run failed")
	case !strings.Contains(all, expected):
		return fmt.Errorf("no failure says %q\n%s", expected, all)
	}
	return nil
}
