package preview

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/apiserver/pkg/endpoints/request"
	baseversion "k8s.io/component-base/version"

	"github.com/reeve/reeve/internal/cluster/openshift"
	"github.com/reeve/reeve/internal/crd/admission"
	"github.com/reeve/reeve/internal/crd/catalog"
	"github.com/reeve/reeve/internal/kube"
	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/profile"
	"github.com/reeve/reeve/internal/project"
)

// standInHost is never dialled: requests go straight to [standIn.RoundTrip].
const standInHost = "render.invalid"

// standIn answers a dry run's requests from files. It stores no write, as the
// run's session does that, and it neither validates nor defaults.
type standIn struct {
	kinds
	objects []storedObject
}

type storedObject struct {
	kube.Ref
	unstructured.Unstructured
}

func newStandIn() *standIn { return &standIn{kinds: builtInKinds()} }

// load takes a project's kinds and the objects that exist, and returns the CRDs among them.
func (s *standIn) load(p *project.Project, existing ...manifest.Object) (catalog.Catalog, error) {
	objects := slices.Concat(p.CRDs, existing)
	if p.Profile == profile.OpenShift {
		objects = slices.Concat(openshift.CRDs(), openshift.Objects(), objects)
	}
	definitions := catalog.Catalog{}
	for _, object := range objects {
		if project.IsCRD(object) {
			definition, err := catalog.Load(object)
			if err != nil {
				return nil, err
			}
			definitions[definition.GroupKind()] = definition
		}
	}
	for _, definition := range definitions {
		s.addCRD(definition)
	}
	for _, object := range objects {
		s.assume(object.GroupVersionKind())
		if _, _, err := s.store(object.Content); err != nil && !project.IsCRD(object) {
			return nil, object.Errorf("kind", "%v", err)
		}
	}
	return definitions, nil
}

func (s *standIn) store(content map[string]any) (kube.Ref, *kube.Object, error) {
	object := unstructured.Unstructured{Object: runtime.DeepCopyJSON(content)}
	kind := object.GroupVersionKind()
	api, ok := s.find(kind)
	if !ok || object.GetName() == "" {
		return kube.Ref{}, nil, fmt.Errorf("an object needs a name and a known kind, and this is %q of %s",
			object.GetName(), describeKind(kind))
	}
	resource := &kube.Resource{
		GroupVersionResource: kind.GroupVersion().WithResource(api.Name), Kind: kind.Kind, Namespaced: api.Namespaced,
	}
	ref := resource.Ref(cmp.Or(object.GetNamespace(), metav1.NamespaceDefault), object.GetName())
	object.SetNamespace(ref.Namespace)
	if giveData(&object) {
		delete(object.Object, "stringData")
	}
	s.giveHost(&object, ref.Namespace)
	s.objects = append(s.objects, storedObject{ref, object})
	stored, err := parsed(object.Object)
	return ref, stored, err
}

var requestInfo = &request.RequestInfoFactory{
	APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api"),
}

func (s *standIn) RoundTrip(r *http.Request) (*http.Response, error) {
	reply, err := s.answer(r)
	w := httptest.NewRecorder()
	w.Header().Set("Content-Type", "application/json")
	if err != nil {
		refusal := apierrors.NewBadRequest(err.Error())
		errors.As(err, &refusal)
		status := refusal.Status()
		status.APIVersion, status.Kind = "v1", "Status"
		w.WriteHeader(int(status.Code))
		reply = status
	}
	err = json.NewEncoder(w).Encode(reply)
	return w.Result(), err
}

func (s *standIn) answer(r *http.Request) (any, error) {
	info, err := requestInfo.NewRequestInfo(r)
	if err != nil {
		return nil, err
	}
	if !info.IsResourceRequest {
		return s.discover(r.URL.Path)
	}
	var body []byte
	if r.Body != nil {
		if body, err = io.ReadAll(r.Body); err != nil {
			return nil, err
		}
	}
	matching := s.matching(info)
	switch patchType := types.PatchType(r.Header.Get("Content-Type")); {
	case info.Verb == "list":
		return selected(matching, r)
	case info.Verb == "create", len(matching) == 0 && patchType == types.ApplyYAMLPatchType:
		return s.created(body, info.Namespace)
	case info.Verb == "update":
		return written(body)
	case len(matching) == 0, info.Subresource == "log":
		return nil, apierrors.NewNotFound(schema.GroupResource{Group: info.APIGroup, Resource: info.Resource}, info.Name)
	case info.Verb == "patch":
		live, err := matching[0].MarshalJSON()
		if err == nil {
			body, err = kube.MergeLocally(matching[0].Resource, live, body, patchType)
		}
		if err != nil {
			return nil, err
		}
		return written(body)
	}
	return matching[0].Object, nil
}

// written returns an object as the server answers a write of it.
func written(body []byte) (*unstructured.Unstructured, error) {
	object := &unstructured.Unstructured{}
	err := kjson.Unmarshal(body, &object.Object)
	giveData(object)
	return object, err
}

// created gives a new object the name that generateName asks for, and a Route its host.
func (s *standIn) created(body []byte, namespace string) (any, error) {
	object, err := written(body)
	if err != nil {
		return nil, err
	}
	object.SetName(cmp.Or(object.GetName(), admission.GeneratedName(object.GetGenerateName())))
	s.giveHost(object, namespace)
	return object.Object, nil
}

func (s *standIn) discover(path string) (any, error) {
	switch path {
	case "/version":
		major, minor, _ := strings.Cut(baseversion.DefaultKubeBinaryVersion, ".")
		return version.Info{Major: major, Minor: minor, GitVersion: "v" + baseversion.DefaultKubeBinaryVersion + ".0"}, nil
	case "/api":
		return metav1.APIVersions{Versions: []string{"v1"}}, nil
	case "/apis":
		return s.groups(), nil
	}
	_, name, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	if group, err := schema.ParseGroupVersion(name); err == nil && s.kinds[group] != nil {
		return metav1.APIResourceList{GroupVersion: name, APIResources: s.kinds[group]}, nil
	}
	return nil, apierrors.NewNotFound(schema.GroupResource{}, path)
}

// matching takes the later of two objects with one name.
func (s *standIn) matching(info *request.RequestInfo) (objects []storedObject) {
	seen := map[string]bool{}
	for i := len(s.objects) - 1; i >= 0; i-- {
		o := s.objects[i]
		inNamespace := info.Namespace == "" || !o.Namespaced || o.Namespace == info.Namespace
		if o.Group == info.APIGroup && o.Resource.Resource == info.Resource && inNamespace &&
			(info.Name == "" || o.Name == info.Name) && !seen[o.String()] {
			seen[o.String()] = true
			objects = append(objects, o)
		}
	}
	slices.Reverse(objects)
	return objects
}

func selected(objects []storedObject, r *http.Request) (any, error) {
	byLabel, labelErr := labels.Parse(r.URL.Query().Get("labelSelector"))
	byField, fieldErr := fields.ParseSelector(r.URL.Query().Get("fieldSelector"))
	if err := errors.Join(labelErr, fieldErr); err != nil {
		return nil, err
	}
	items := []any{}
	for _, object := range objects {
		values := fields.Set{}
		for _, requirement := range byField.Requirements() {
			if found, ok, _ := unstructured.NestedFieldNoCopy(object.Object, strings.Split(requirement.Field, ".")...); ok {
				values[requirement.Field] = fmt.Sprint(found)
			}
		}
		if byLabel.Matches(labels.Set(object.GetLabels())) && byField.Matches(values) {
			items = append(items, object.Object)
		}
	}
	return map[string]any{"items": items}, nil
}
