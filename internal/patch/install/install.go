// Package install puts objects on a cluster by server-side apply, in an order that works.
package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"

	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/patch"
)

// FieldManager owns the fields that [Apply] sets. Clusters store it, so it never changes.
const FieldManager = "reeve-patch"

// DefaultTimeout is that of [Options] with none.
const DefaultTimeout = 5 * time.Minute

// Options steer [Apply].
type Options struct {
	// Namespace is for namespaced objects that name none.
	Namespace string
	// Force takes over fields that another manager set, with a warning. Without it they are an error.
	Force bool
	// Wait makes Apply return only when every object is ready.
	Wait bool
	// Timeout bounds the whole call.
	Timeout time.Duration
	// Report is told that an object was "created", "configured" or "unchanged".
	Report func(id patch.ID, outcome string)
	Warn   func(message string)
}

type installer struct {
	Options
	client dynamic.Interface
	mapper *restmapper.DeferredDiscoveryRESTMapper
}

// Apply installs namespaces and CRDs, waits until they can be used, and then
// installs the rest. It stops at the first object that the server refuses.
func Apply(ctx context.Context, config *rest.Config, objects []patch.Object, options Options) error {
	timeout := cmp.Or(options.Timeout, DefaultTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("timed out after %v", timeout))
	defer cancel()
	in, err := newInstaller(config, options)
	if err != nil {
		return err
	}
	if err := in.check(ctx, objects); err != nil {
		return err
	}
	var first, others []patch.Object
	for _, object := range slices.SortedStableFunc(slices.Values(objects), func(a, b patch.Object) int { return stage(a) - stage(b) }) {
		if stage(object) == foundation {
			first = append(first, object)
		} else {
			others = append(others, object)
		}
	}
	if err := in.applyAll(ctx, first, true); err != nil {
		return err
	}
	return in.applyAll(ctx, others, options.Wait)
}

func newInstaller(config *rest.Config, options Options) (*installer, error) {
	config = rest.CopyConfig(config)
	config.WarningHandler = warningHandler(options.Warn)
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	kinds, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	return &installer{Options: options, client: client, mapper: restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(kinds))}, nil
}

type warningHandler func(string)

func (warn warningHandler) HandleWarningHeader(_ int, _, text string) { warn(text) }

// The stages of an installation.
const (
	foundation = iota
	// prerequisite is what admission or a starting Pod looks for.
	prerequisite
	ordinary
	// interceptor calls a server that is not running yet, and would block what follows it.
	interceptor
)

func stage(object patch.Object) int {
	switch id := patch.IDOf(object); id.Kind {
	case "Namespace", "CustomResourceDefinition":
		if id.IsCRD() || id.APIVersion == "v1" {
			return foundation
		}
	case "ServiceAccount", "ClusterRole", "Role", "ConfigMap", "Secret", "PriorityClass", "RuntimeClass", "StorageClass", "LimitRange", "ResourceQuota":
		return prerequisite
	case "ValidatingWebhookConfiguration", "MutatingWebhookConfiguration", "APIService":
		return interceptor
	}
	return ordinary
}

// check finds what is sure to fail before anything is written.
func (in *installer) check(ctx context.Context, objects []patch.Object) error {
	defined := definedKinds(objects)
	seen := map[patch.ID]patch.Object{}
	var faults []error
	for _, object := range objects {
		id := patch.IDOf(object)
		earlier, repeated := seen[id]
		seen[id] = object
		switch {
		case id.Name == "":
			faults = append(faults, fmt.Errorf("%s: server-side apply needs a name, not a generateName", id.Kind))
		case repeated && !reflect.DeepEqual(earlier, object):
			faults = append(faults, fmt.Errorf("%s: it is given twice, with different content", id))
		case !defined[kindOf(id)]:
			if _, err := in.mapping(ctx, id); meta.IsNoMatchError(err) {
				faults = append(faults, fmt.Errorf("%s: the cluster has no kind %s in %s, and no CRD among the objects defines it", id, id.Kind, id.APIVersion))
			} else if err != nil {
				return err
			}
		}
	}
	return errors.Join(faults...)
}

func definedKinds(objects []patch.Object) map[schema.GroupVersionKind]bool {
	defined := map[schema.GroupVersionKind]bool{}
	for _, object := range objects {
		if !patch.IDOf(object).IsCRD() {
			continue
		}
		crd := manifest.Object{Content: object}
		versions, _ := crd.Get("spec", "versions").([]any)
		for _, version := range versions {
			if fields, _ := version.(map[string]any); fields["served"] == true {
				name, _ := fields["name"].(string)
				defined[schema.GroupVersionKind{Group: crd.Text("spec", "group"), Version: name, Kind: crd.Text("spec", "names", "kind")}] = true
			}
		}
	}
	return defined
}

func kindOf(id patch.ID) schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(id.APIVersion, id.Kind)
}

func (in *installer) mapping(ctx context.Context, id patch.ID) (*meta.RESTMapping, error) {
	kind := kindOf(id)
	return in.mapper.RESTMappingWithContext(ctx, kind.GroupKind(), kind.Version)
}

// placed is an object and its endpoint.
type placed struct {
	id       patch.ID
	endpoint dynamic.ResourceInterface
}

// place waits for a new CRD's kind, which discovery learns a moment after the CRD is established.
func (in *installer) place(ctx context.Context, id patch.ID) (placed, error) {
	var mapping *meta.RESTMapping
	err := poll(ctx, func() (pending string, err error) {
		if mapping, err = in.mapping(ctx, id); meta.IsNoMatchError(err) {
			in.mapper.Reset()
			return "the cluster does not serve its kind", nil
		}
		return "", err
	})
	if err != nil {
		return placed{}, err
	}
	id.Namespace = cmp.Or(id.Namespace, in.Namespace)
	if mapping.Scope.Name() == meta.RESTScopeNameRoot {
		id.Namespace = ""
	}
	return placed{id, in.client.Resource(mapping.Resource).Namespace(id.Namespace)}, nil
}

func (in *installer) applyAll(ctx context.Context, objects []patch.Object, wait bool) error {
	var applied []placed
	for _, object := range objects {
		id := patch.IDOf(object)
		at, err := in.place(ctx, id)
		if err == nil {
			err = in.apply(ctx, at, object)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", id, err)
		}
		if wait {
			applied = append(applied, at)
		}
	}
	for _, at := range applied {
		if err := at.awaitReady(ctx); err != nil {
			return fmt.Errorf("%s is not ready: %w", at.id, err)
		}
	}
	return nil
}

func (in *installer) apply(ctx context.Context, at placed, object patch.Object) error {
	before, err := at.endpoint.Get(ctx, at.id.Name, metav1.GetOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	wanted := intent(object, at.id.Namespace)
	after, err := at.endpoint.Apply(ctx, at.id.Name, wanted, metav1.ApplyOptions{FieldManager: FieldManager})
	if apierrors.IsConflict(err) && in.Force {
		in.Warn(fmt.Sprintf("%s: taking over fields: %v", at.id, conflicts(err)))
		after, err = at.endpoint.Apply(ctx, at.id.Name, wanted, metav1.ApplyOptions{FieldManager: FieldManager, Force: true})
	}
	switch {
	case err != nil:
		return err
	case before == nil:
		in.Report(at.id, "created")
	case reflect.DeepEqual(intent(before.Object, ""), intent(after.Object, "")):
		in.Report(at.id, "unchanged")
	default:
		in.Report(at.id, "configured")
	}
	return nil
}

// intent returns an object without what only the cluster may set, as an exported one has.
func intent(object patch.Object, namespace string) *unstructured.Unstructured {
	wanted := (&unstructured.Unstructured{Object: object}).DeepCopy()
	wanted.SetNamespace(namespace)
	delete(wanted.Object, "status")
	for _, field := range []string{"creationTimestamp", "generation", "managedFields", "resourceVersion", "uid"} {
		unstructured.RemoveNestedField(wanted.Object, "metadata", field)
	}
	// A controller fills in an aggregated role's rules; to apply an empty list would wipe them.
	if patch.IDOf(object).Kind == "ClusterRole" && object["aggregationRule"] != nil {
		delete(wanted.Object, "rules")
	}
	return wanted
}

func conflicts(err error) []string {
	var fields []string
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok && status.ErrStatus.Details != nil {
		for _, cause := range status.ErrStatus.Details.Causes {
			fields = append(fields, fmt.Sprintf("%s (%s)", cause.Field, cause.Message))
		}
	}
	return fields
}
