package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reeve/reeve/internal/manifest"
)

// FieldManager owns the fields that [Applier.ServerSide] sets. Clusters store it, so it never changes.
const FieldManager = "reeve-patch"

// DefaultTimeout is that of [Options] with none.
const DefaultTimeout = 5 * time.Minute

// Options steer [Applier.ServerSide].
type Options struct {
	// Force takes over fields that another manager set, with a warning. Without it they are an error.
	Force bool
	// Wait makes the call return only when every object is ready.
	Wait bool
	// Timeout bounds the whole call.
	Timeout time.Duration
	// Report is told that an object was "created", "configured" or "unchanged".
	Report func(object, outcome string)
}

// ServerSide installs objects on a user's cluster, by server-side apply. It writes nothing if one of them
// is sure to fail, and stops at the first that the server refuses.
func (a Applier) ServerSide(ctx context.Context, contents []map[string]any, options Options) error {
	timeout := cmp.Or(options.Timeout, DefaultTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("timed out after %v", timeout))
	defer cancel()
	objects := make([]manifest.Object, len(contents))
	for i, content := range contents {
		objects[i].Content = content
	}
	s := serverSide{Applier: a, Options: options, kinds: map[schema.GroupVersionKind]metav1.APIResource{}}
	if err := s.check(objects); err != nil {
		return err
	}
	first, others := inOrder(objects)
	if err := s.applyAll(ctx, first, true); err != nil {
		return err
	}
	return s.applyAll(ctx, others, options.Wait)
}

type serverSide struct {
	Applier
	Options
	// kinds are those that were found so far.
	kinds map[schema.GroupVersionKind]metav1.APIResource
}

func (s serverSide) lookUp(kind schema.GroupVersionKind) (err error) {
	if s.kinds[kind].Name == "" {
		s.kinds[kind], err = Lookup(s.discovery, kind)
	}
	return err
}

// check finds what is sure to fail.
func (s serverSide) check(objects []manifest.Object) error {
	defined := map[schema.GroupVersionKind]bool{}
	for _, object := range objects {
		for _, kind := range servedKinds(object) {
			defined[kind] = true
		}
	}
	seen := map[[4]string]manifest.Object{}
	var faults []error
	for _, object := range objects {
		id := [4]string{object.APIVersion(), object.Kind(), object.Namespace(), object.Name()}
		earlier, repeated := seen[id]
		seen[id] = object
		var err error
		switch {
		case object.Name() == "":
			err = errors.New("server-side apply needs a name, not a generateName")
		case repeated && !reflect.DeepEqual(earlier, object):
			err = errors.New("it is given twice, with different content")
		case !defined[object.GroupVersionKind()]:
			err = s.lookUp(object.GroupVersionKind())
			if meta.IsNoMatchError(err) {
				err = fmt.Errorf("the cluster has no kind %s in %s, and no CRD among the objects defines it",
					object.Kind(), object.APIVersion())
			} else if err != nil {
				return err
			}
		}
		faults = append(faults, refusal(object, err))
	}
	return errors.Join(faults...)
}

func (s serverSide) applyAll(ctx context.Context, objects []manifest.Object, wait bool) error {
	var awaited []target
	for _, object := range objects {
		// Discovery learns of a kind a moment after its CRD is established.
		err := poll(ctx, func() (pending string, err error) {
			if err = s.lookUp(object.GroupVersionKind()); meta.IsNoMatchError(err) {
				return "the cluster does not serve its kind", nil
			}
			return "", err
		})
		t := s.target(object, s.kinds[object.GroupVersionKind()])
		if err == nil {
			err = s.apply(about(ctx, object), t)
		}
		if err != nil {
			return refusal(object, err)
		}
		if wait {
			awaited = append(awaited, t)
		}
	}
	for _, t := range awaited {
		if err := t.awaitReady(ctx); err != nil {
			return fmt.Errorf("%s is not ready: %w", t, err)
		}
	}
	return nil
}

func (s serverSide) apply(ctx context.Context, t target) error {
	before, err := t.endpoint.Get(ctx, t.GetName(), metav1.GetOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	options := metav1.ApplyOptions{FieldManager: FieldManager}
	after, err := t.endpoint.Apply(ctx, t.GetName(), intent(t.Unstructured), options)
	if apierrors.IsConflict(err) && s.Force {
		var fields []string
		for _, cause := range causes(err) {
			fields = append(fields, fmt.Sprintf("%s (%s)", cause.Field, cause.Message))
		}
		s.warn(fmt.Sprintf("%s: taking over fields: %v", t, fields))
		options.Force = true
		after, err = t.endpoint.Apply(ctx, t.GetName(), t.Unstructured, options)
	}
	switch {
	case err != nil:
		return err
	case before == nil:
		s.Report(t.String(), "created")
	case reflect.DeepEqual(intent(before), intent(after)):
		s.Report(t.String(), "unchanged")
	default:
		s.Report(t.String(), "configured")
	}
	return nil
}

// intent removes from an object what only the cluster may set.
func intent(object *unstructured.Unstructured) *unstructured.Unstructured {
	manifest.DropServerFields(object.Object)
	delete(object.Object, "status")
	// A controller fills in an aggregated role's rules; to apply an empty list would wipe them.
	if object.GetKind() == "ClusterRole" && object.Object["aggregationRule"] != nil {
		delete(object.Object, "rules")
	}
	return object
}
