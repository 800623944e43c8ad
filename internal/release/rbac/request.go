package rbac

import (
	"context"
	"io"
	"net/http"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints/request"

	"github.com/reeve/reeve/internal/kube"
)

var requestInfo = &request.RequestInfoFactory{APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api")}

// useOf reads a request as the server's authorizer does. It returns false for discovery.
func (d *Derived) useOf(r *http.Request) (use kube.Use, ok bool) {
	info, err := requestInfo.NewRequestInfo(r)
	if err != nil || !info.IsResourceRequest {
		return use, false
	}
	name := schema.GroupResource{Group: info.APIGroup, Resource: info.Resource}
	resource, known := d.kinds.Find(name)
	if !known {
		resource = &kube.Resource{GroupVersionResource: name.WithVersion(info.APIVersion), Namespaced: info.Namespace != ""}
	}
	use = kube.Use{Ref: resource.Ref(info.Namespace, info.Name), Subresource: info.Subresource, Verb: info.Verb}
	if use.Subresource == "" && r.Header.Get("Content-Type") == string(types.ApplyYAMLPatchType) {
		use.Verb = "create"
	}
	if r.GetBody != nil {
		if body, err := r.GetBody(); err == nil {
			use.Body, _ = io.ReadAll(body) // It is a copy of bytes in memory.
		}
	}
	return use, true
}

// Recorder learns permissions from the requests of an operator's tasks. It is safe for concurrent use.
type Recorder struct {
	mu    sync.Mutex
	needs *needs
}

// NewRecorder returns one that has seen nothing.
func NewRecorder() *Recorder { return &Recorder{needs: newNeeds()} }

// Result returns what the requests so far need, and notes on that.
func (rec *Recorder) Result() (Rules, []string) {
	rec.mu.Lock()
	defer rec.mu.Unlock()
	return rec.needs.rules(), slices.Clone(rec.needs.notes)
}

// Record takes note of a request that the account is about to send, and grants it what that needs.
func (rec *Recorder) Record(account *Account, r *http.Request) error {
	derived := account.current()
	use, ok := derived.useOf(r)
	// The runtime's own requests have no session. They follow from the watches, and from what tasks ask.
	session, err := kube.SessionOf(r.Context())
	if !ok || err != nil || session.Owner() == nil {
		return nil
	}
	owner := session.Owner()
	rec.mu.Lock()
	rec.needs.use(scopeOf(use, owner.Namespace), use, derived.prunes(r))
	rules := rec.needs.rules()
	rec.mu.Unlock()
	return account.Add(context.WithoutCancel(r.Context()), rules)
}

// prunes reports whether a request is that of a task whose watch prunes.
func (d *Derived) prunes(r *http.Request) bool {
	session, err := kube.SessionOf(r.Context())
	return err == nil && session.Owner() != nil && d.pruning[session.Owner().GroupKind()]
}
