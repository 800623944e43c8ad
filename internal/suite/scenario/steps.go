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

// scenario is a trial that follows written steps.
type scenario struct {
	*trial
	update bool
	// updated are the golden files that were written.
	updated []string
}

func playScenario(ctx context.Context, on *stage, from setting, steps []step, update bool) (outcome suite.Outcome, err error) {
	s := &scenario{update: update}
	namespace := namespaceOf(on.subject, steps)
	from.given = inNamespace(from.given, namespace)
	err = on.try(ctx, from, func(ctx context.Context, t *trial) error {
		s.trial, t.namespace = t, namespace
		for _, step := range steps {
			if err := t.limited(ctx, stepLimit+step.within, func(ctx context.Context) error { return s.take(ctx, step) }); err != nil {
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
func namespaceOf(operator *subject, steps []step) string {
	for _, step := range steps {
		if i := slices.IndexFunc(step.apply, operator.serves); i >= 0 {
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
	earlier := len(s.stubs.heard())
	if err := judgeRefusal(s.act(ctx, step), step.refused); err != nil {
		return err
	}
	check := func() error {
		failures, err := s.settle(ctx)
		if err != nil {
			return err
		}
		if err := judgeFailures(failures, step.fails); err != nil {
			return err
		}
		return s.verify(ctx, step, s.stubs.heard()[earlier:])
	}
	// The operator has retried already, so its failure stands unless the step allows more time.
	if failures, err := s.settle(ctx); err != nil {
		return err
	} else if len(failures) > 0 && step.fails == "" && step.within == 0 && s.changesResource(step) {
		return judgeFailures(failures, "")
	}
	return within(ctx, cmp.Or(step.within, defaultWithin), check)
}

// changesResource reports whether a step applies or edits a resource, so that settling waits for a run that knows of it.
func (s *scenario) changesResource(step step) bool {
	return slices.ContainsFunc(step.apply, s.subject.serves) || slices.ContainsFunc(step.edit, func(edit fieldsOf) bool {
		object, err := s.resolve(edit.mention)
		return err == nil && s.subject.watchOf(object.groupKind()) != nil && edit.fields["spec"] != nil
	})
}

func (s *scenario) act(ctx context.Context, step step) error {
	if len(step.apply) > 0 {
		return s.strict.Apply(ctx, inNamespace(step.apply, s.namespace)...)
	}
	for _, edit := range step.edit {
		if err := s.edit(ctx, edit); err != nil {
			return at(edit.line, err)
		}
	}
	for _, m := range step.delete {
		object, err := s.resolve(m)
		if err == nil {
			err = s.remove(ctx, object)
		}
		if err != nil {
			return at(m.line, err)
		}
	}
	return nil
}

// edit sends a merge patch. One of nothing but status goes to that subresource, if the kind has it.
func (s *scenario) edit(ctx context.Context, edit fieldsOf) error {
	object, err := s.resolve(edit.mention)
	if err != nil {
		return err
	}
	body, err := json.Marshal(edit.fields)
	if err != nil {
		return err
	}
	patch := func(subresource ...string) error {
		_, err := s.objects(object).Patch(ctx, object.name, types.MergePatchType, body, metav1.PatchOptions{FieldValidation: metav1.FieldValidationStrict}, subresource...)
		return err
	}
	if _, ok := edit.fields["status"]; ok {
		if err := patch("status"); !apierrors.IsNotFound(err) && (err != nil || len(edit.fields) == 1) {
			return err
		}
	}
	return patch()
}

func judgeRefusal(err error, expected string) error {
	_, fromServer := errors.AsType[*apierrors.StatusError](err)
	switch refused := fromServer && !apierrors.IsNotFound(err); {
	case expected == "" || err != nil && !refused:
		return err
	case err == nil:
		return errors.New("the server accepted what it should have refused")
	case !strings.Contains(err.Error(), expected):
		return fmt.Errorf("the refusal does not say %q\n%w", expected, err)
	}
	return nil
}

func judgeFailures(failures []string, expected string) error {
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
