package dryrun

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints/request"
)

// transport answers the plugins' clients from memory, and is filled before they first ask. client-go's fake clients
// would do as well, but make the binary a tenth larger.
type transport map[schema.GroupVersionResource]list

type list struct {
	metav1.TypeMeta
	Items []metav1.Object `json:"items"`
}

// add keeps the first object of a name.
func (t transport) add(resource schema.GroupVersionResource, object metav1.Object) {
	all := t[resource]
	if all.find(object.GetNamespace(), object.GetName()) == nil {
		all.Items = append(all.Items, object)
		t[resource] = all
	}
}

func (l list) find(namespace, name string) metav1.Object {
	for _, object := range l.Items {
		if object.GetName() == name && visibleIn(namespace, object) {
			return object
		}
	}
	return nil
}

func visibleIn(namespace string, object metav1.Object) bool {
	return namespace == metav1.NamespaceAll || object.GetNamespace() == "" || object.GetNamespace() == namespace
}

var paths = request.RequestInfoFactory{
	APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api"),
}

func (t transport) RoundTrip(r *http.Request) (*http.Response, error) {
	asked, err := paths.NewRequestInfo(r)
	if err != nil {
		return nil, err
	}
	all := t[schema.GroupVersionResource{Group: asked.APIGroup, Version: asked.APIVersion, Resource: asked.Resource}]
	switch {
	case asked.Verb == "get":
		object := all.find(asked.Namespace, asked.Name)
		if object == nil {
			return respond(http.StatusNotFound, http.NoBody), nil
		}
		return respondWith(object)
	case asked.Verb == "list":
		all.Items = slices.DeleteFunc(append([]metav1.Object{}, all.Items...), func(object metav1.Object) bool {
			return !visibleIn(asked.Namespace, object)
		})
		return respondWith(all)
	case asked.Verb == "watch" && !r.URL.Query().Has("sendInitialEvents"):
		events, writer := io.Pipe() // Nothing ever changes.
		context.AfterFunc(r.Context(), func() { _ = writer.Close() })
		return respond(http.StatusOK, events), nil
	}
	// An informer that is refused its initial events lists instead.
	return respond(http.StatusMethodNotAllowed, http.NoBody), nil
}

func respond(code int, body io.ReadCloser) *http.Response {
	return &http.Response{StatusCode: code, Header: http.Header{"Content-Type": {runtime.ContentTypeJSON}}, Body: body}
}

func respondWith(value any) (*http.Response, error) {
	text, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return respond(http.StatusOK, io.NopCloser(bytes.NewReader(text))), nil
}
