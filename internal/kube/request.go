package kube

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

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
	status := HTTPStatus(e.Err)
	if status != 0 {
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
	// owner, if set, must permit a write, and warn hears the server's warnings.
	owner *Owner
	warn  func(message string)
}

var verbs = map[string]string{
	http.MethodGet: "get", http.MethodPost: "create", http.MethodPut: "update",
	http.MethodPatch: "patch", http.MethodDelete: "delete",
}

func (c *Cluster) build(r request) *rest.Request {
	built := c.rest.Verb(r.method).AbsPath(groupPath(r.ref.GroupVersion())...).
		NamespaceIfScoped(r.ref.Namespace, r.ref.Namespace != "").Resource(r.ref.Resource.Resource)
	if r.ref.Name != "" && (r.method != http.MethodPost || r.subresource != "") {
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

// A 429 that does not say how long to wait is tried again this often, after this pause.
const (
	unadvisedRetries = 10
	unadvisedPause   = 200 * time.Millisecond
)

// persist sends a request for as long as the server answers 429 with a time
// to wait. client-go waits as it is asked, but gives up after ten retries.
func persist(ctx context.Context, permit func() error, built *rest.Request) (rest.Result, error) {
	// At high levels client-go logs bodies, which may be Secrets.
	ctx = logr.NewContext(ctx, logr.Discard())
	for attempt := 0; ; attempt++ {
		if err := permit(); err != nil {
			return rest.Result{}, err
		}
		result := built.Do(ctx)
		// Only the raw error has the header's time.
		_, raw := result.Raw()
		seconds, advised := apierrors.SuggestsClientDelay(raw)
		// An eviction's 429 is no plea to slow down.
		throttled := apierrors.IsTooManyRequests(raw) && !apierrors.HasStatusCause(result.Error(), "DisruptionBudget")
		if !throttled || !advised && attempt >= unadvisedRetries ||
			!sleep(ctx, max(time.Duration(seconds)*time.Second, unadvisedPause)) {
			return result, result.Error()
		}
	}
}

func always() error { return nil }

func (c *Cluster) do(ctx context.Context, r request) ([]byte, error) {
	permit := r.owner.Permit
	if r.method == http.MethodGet {
		ctx, permit = chargingReply(ctx), always
	}
	result, err := persist(ctx, permit, c.build(r))
	if r.warn != nil {
		for _, warning := range result.Warnings() {
			r.warn(warning.Text)
		}
	}
	if err == nil {
		return result.Raw()
	}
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

// object sends a request whose reply is an object.
func (c *Cluster) object(ctx context.Context, r request) (*Object, error) {
	asked := now()
	body, err := c.do(ctx, r)
	if err != nil {
		return nil, err
	}
	object, err := ParseObject(body)
	if err != nil {
		return nil, err
	}
	object.asked = asked
	return object, nil
}

// Get asks the server, outside any run, and returns nil for an object that is not there.
func (c *Cluster) Get(ctx context.Context, ref Ref) (*Object, error) {
	object, err := c.object(ctx, request{method: http.MethodGet, ref: ref})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return object, err
}

// Transient reports whether err is the network's or an overloaded server's, so that a write may have been stored.
func Transient(err error) bool {
	_, failed := errors.AsType[*RequestError](err)
	return failed && (HTTPStatus(err) == 0 || HTTPStatus(err) >= 500 || apierrors.IsTooManyRequests(err))
}
