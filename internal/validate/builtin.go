package validate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/restmapper"

	"github.com/reeve/reeve/internal/crd/admission"
	"github.com/reeve/reeve/internal/embedded"
)

// builtinServer judges built-in kinds on an embedded API server, which it
// starts for the first of them.
type builtinServer struct {
	start    embedded.Starter
	progress func(string)

	once     sync.Once
	startErr error
	cluster  embedded.Cluster
	client   dynamic.Interface
	mapper   meta.RESTMapper

	// storage is held exclusively while an old object is really stored, so
	// that it cannot sway the verdict on another object.
	storage sync.RWMutex
	// provided maps each stand-in to the function that creates it once.
	provided sync.Map
}

func (s *builtinServer) connect(ctx context.Context) (err error) {
	s.progress("starting an API server for the built-in kinds")
	if s.cluster, err = s.start(ctx, embedded.Options{APIOnly: true}); err != nil {
		return err
	}
	config := s.cluster.Config()
	config.QPS, config.WarningHandlerWithContext = -1, warningCollector{}
	if s.client, err = dynamic.NewForConfig(config); err != nil {
		return err
	}
	discoverer, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return err
	}
	groups, err := restmapper.GetAPIGroupResources(discoverer)
	s.mapper = restmapper.NewDiscoveryRESTMapper(groups)
	return err
}

func (s *builtinServer) close() error {
	if s.cluster == nil {
		return nil
	}
	return s.cluster.Close()
}

// admit returns the server's answer to a dry run. An error means that it gave none.
func (s *builtinServer) admit(ctx context.Context, kind schema.GroupVersionKind, request admission.Request) (admission.Verdict, error) {
	s.once.Do(func() { s.startErr = s.connect(ctx) })
	if s.startErr != nil {
		return admission.Verdict{}, fmt.Errorf("starting the embedded API server (--skip-builtin does without): %w", s.startErr)
	}
	mapping, err := s.mapper.RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil {
		return s.notServed(kind), nil
	}
	if request.Status && request.Old == nil {
		return admission.Rejection("status", admission.ReasonNotFound, "a write to the status needs an old object"), nil
	}
	w := &dryRun{Request: request, object: forSending(request.Object)}
	w.addresses.disguise(w.object)
	w.resource = s.client.Resource(mapping.Resource)
	if mapping.Scope.Name() == meta.RESTScopeNameNamespace {
		w.namespace = cmp.Or(w.object.GetNamespace(), request.Namespace)
		if verdict, valid := checkNamespace(w.namespace); !valid {
			return verdict, nil
		}
		w.resource = s.client.Resource(mapping.Resource).Namespace(w.namespace)
		if err := s.provide(ctx, w); err != nil {
			return admission.Verdict{}, err
		}
	}
	if request.Old == nil || steersRequests(kind.Group) {
		s.storage.RLock()
		defer s.storage.RUnlock()
		return w.create(ctx)
	}
	s.storage.Lock()
	defer s.storage.Unlock()
	return w.update(ctx)
}

// steersRequests reports whether storing an object of the group would make the
// server call a webhook or change its later answers. Such objects are never
// stored, and an update of one is checked as a create.
func steersRequests(group string) bool {
	return group == "admissionregistration.k8s.io" || group == apiService.Group
}

func (s *builtinServer) notServed(kind schema.GroupVersionKind) admission.Verdict {
	message := fmt.Sprintf("%s is not served for kind %s", kind.GroupVersion(), kind.Kind)
	served, _ := s.mapper.KindsFor(schema.GroupVersionResource{Resource: strings.ToLower(kind.Kind)})
	if len(served) > 0 {
		message += "; use " + served[0].GroupVersion().String()
	}
	return admission.Rejection("apiVersion", admission.ReasonNotFound, message)
}

// dryRun is one object's way to the server.
type dryRun struct {
	admission.Request
	object    *unstructured.Unstructured
	namespace string
	resource  dynamic.ResourceInterface
	addresses clusterIPs
}

// forSending copies an object without what ties it to the cluster it was saved from.
func forSending(content map[string]any) *unstructured.Unstructured {
	object := &unstructured.Unstructured{Object: runtime.DeepCopyJSON(content)}
	admission.DropSystemFields(object.Object)
	return object
}

var onlyPretend = []string{metav1.DryRunAll}

// leniency is the field validation to ask for. Strict is applied to the
// warnings afterwards, so that an unknown field hides no other error.
const leniency = metav1.FieldValidationWarn

func (w *dryRun) create(ctx context.Context) (admission.Verdict, error) {
	listening, warnings := collectWarnings(ctx)
	stored, err := w.resource.Create(listening, w.object, metav1.CreateOptions{DryRun: onlyPretend, FieldValidation: leniency})
	if apierrors.IsAlreadyExists(err) {
		// The server looks for the name last, and its own objects are no concern of the user's.
		err = nil
		if stored, _ = w.replace(ctx); stored == nil {
			stored = w.object
		}
	}
	return w.verdict(stored, *warnings, err)
}

func (w *dryRun) update(ctx context.Context) (verdict admission.Verdict, err error) {
	created, err := w.storeOld(ctx)
	if created {
		defer func() { err = errors.Join(err, w.removeOld(ctx)) }()
	}
	if _, refused := errors.AsType[*apierrors.StatusError](err); refused {
		return admission.Rejection("", reasonNoVerdict, "the server refuses the old object: "+err.Error()), nil
	}
	if err != nil {
		return verdict, err
	}
	listening, warnings := collectWarnings(ctx)
	stored, err := w.replace(listening)
	return w.verdict(stored, *warnings, err)
}

func (w *dryRun) replace(ctx context.Context) (*unstructured.Unstructured, error) {
	live, err := w.resource.Get(ctx, w.object.GetName(), metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	w.object.SetResourceVersion(live.GetResourceVersion())
	options := metav1.UpdateOptions{DryRun: onlyPretend, FieldValidation: leniency}
	if w.Status {
		return w.resource.UpdateStatus(ctx, w.object, options)
	}
	return w.resource.Update(ctx, w.object, options)
}

func (w *dryRun) storeOld(ctx context.Context) (created bool, err error) {
	old := forSending(w.Old)
	old.SetFinalizers(nil)
	w.addresses.disguise(old)
	live, err := w.resource.Create(ctx, old, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	if status, ok := old.Object["status"]; ok && w.Status {
		live.Object["status"] = status
		_, err = w.resource.UpdateStatus(ctx, live, metav1.UpdateOptions{})
	}
	// No controller runs to finish a namespace's deletion, so it stays.
	return old.GetKind() != "Namespace", err
}

func (w *dryRun) removeOld(ctx context.Context) error {
	background := metav1.DeletePropagationBackground
	return w.resource.Delete(ctx, w.object.GetName(), metav1.DeleteOptions{GracePeriodSeconds: new(int64), PropagationPolicy: &background})
}
