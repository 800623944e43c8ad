package kube

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
)

// RequestError is a request that the server refused or that did not reach it.
// The functions of apierrors see through it.
type RequestError struct {
	Verb string
	Ref  Ref
	Err  error
}

func (e *RequestError) Error() string {
	what := e.Ref.String()
	if e.Ref.Name == "" {
		what = e.Ref.Resource.Resource
	}
	if status := HTTPStatus(e.Err); status != 0 {
		return fmt.Sprintf("%s %s: %v (HTTP %d)", e.Verb, what, e.Err, status)
	}
	return fmt.Sprintf("%s %s: %v", e.Verb, what, e.Err)
}

func (e *RequestError) Unwrap() error { return e.Err }

// HTTPStatus returns the status of the server's refusal in err, or 0.
func HTTPStatus(err error) int {
	var refusal apierrors.APIStatus
	if errors.As(err, &refusal) {
		return int(refusal.Status().Code)
	}
	return 0
}

// request is one call on an object or its collection.
type request struct {
	method      string
	ref         Ref
	subresource string
	patchType   types.PatchType
	body        []byte
	dryRun      bool
	params      map[string]string
}

var verbs = map[string]string{
	http.MethodGet: "get", http.MethodPost: "create", http.MethodPut: "update", http.MethodPatch: "patch", http.MethodDelete: "delete",
}

func (c *Cluster) build(r request) *rest.Request {
	built := c.rest.Verb(r.method).AbsPath(groupPath(r.ref.GroupVersion())...).
		NamespaceIfScoped(r.ref.Namespace, r.ref.Namespace != "").Resource(r.ref.Resource.Resource)
	if r.ref.Name != "" && r.method != http.MethodPost {
		built.Name(r.ref.Name)
	}
	if r.subresource != "" {
		built.SubResource(r.subresource)
	}
	if r.body != nil {
		contentType := "application/json"
		if r.patchType != "" {
			contentType = string(r.patchType)
		}
		built.SetHeader("Content-Type", contentType).Body(r.body)
	}
	if r.dryRun {
		built.Param("dryRun", "All")
	}
	for name, text := range r.params {
		if text != "" {
			built.Param(name, text)
		}
	}
	return built.SetHeader("Accept", "application/json")
}

// do sends a request. client-go waits and retries when a reply has Retry-After.
func (c *Cluster) do(ctx context.Context, r request, warn func(string)) ([]byte, error) {
	// At high levels client-go logs bodies, which may be Secrets.
	result := c.build(r).Do(logr.NewContext(ctx, logr.Discard()))
	if warn != nil {
		for _, warning := range result.Warnings() {
			warn(warning.Text)
		}
	}
	if err := result.Error(); err != nil {
		if apierrors.IsNotFound(err) && apierrors.IsUnexpectedServerError(err) {
			// Only a path that nothing serves is refused without a Status.
			c.Rediscover(r.ref.Resource)
		}
		verb := verbs[r.method]
		if r.method == http.MethodGet && r.ref.Name == "" {
			verb = "list"
		}
		return nil, &RequestError{Verb: verb, Ref: r.ref, Err: err}
	}
	return result.Raw()
}

// object sends a request whose reply is an object.
func (c *Cluster) object(ctx context.Context, r request, warn func(string)) (*Object, error) {
	body, err := c.do(ctx, r, warn)
	if err != nil {
		return nil, err
	}
	return ParseObject(body)
}

// get asks the server, and returns nil for an object that is not there.
func (c *Cluster) get(ctx context.Context, ref Ref) (*Object, error) {
	object, err := c.object(ctx, request{method: http.MethodGet, ref: ref}, nil)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return object, err
}
