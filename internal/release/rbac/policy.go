package rbac

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints/request"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/kube"
)

var requestInfo = &request.RequestInfoFactory{
	APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api"),
}

// useOf reads a request as the server's authorizer does. It returns false for discovery.
func (d *Derived) useOf(r *http.Request) (use resourceUse, ok bool) {
	info, err := requestInfo.NewRequestInfo(r)
	if err != nil || !info.IsResourceRequest {
		return use, false
	}
	name := schema.GroupResource{Group: info.APIGroup, Resource: info.Resource}
	resource, known := d.kinds.Find(name)
	if !known {
		resource = &kube.Resource{GroupVersionResource: name.WithVersion(info.APIVersion), Namespaced: info.Namespace != ""}
	}
	use = resourceUse{Ref: resource.Ref(info.Namespace, info.Name), Subresource: info.Subresource, Verb: info.Verb}
	use.owner = module.RunOf(r.Context()).Record.Resource().Name
	applies := r.Header.Get("Content-Type") == string(types.ApplyYAMLPatchType)
	use.marked = applies || r.Method != http.MethodPatch
	if use.Subresource == "" && applies {
		use.Verb = "create"
	}
	if r.GetBody != nil {
		if body, err := r.GetBody(); err == nil {
			use.Body, _ = io.ReadAll(body) // It is a copy of bytes in memory.
		}
	}
	return use, true
}

// Policy is the derived rules as an account on an embedded cluster holds them, with
// what it learns from the requests of tasks. It is safe for concurrent use.
type Policy struct {
	// mu guards all that follows.
	mu       sync.Mutex
	derived  *Derived
	learning bool
	learnt   *needs
}

// NewPolicy returns one that has learnt nothing, and is not learning.
func NewPolicy(derived *Derived) *Policy {
	return &Policy{derived: derived, learnt: newNeeds(derived.kinds)}
}

// Set replaces the derived rules.
func (p *Policy) Set(derived *Derived) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.derived = derived
}

// SetLearning says whether what tasks request from now on is allowed by definition.
// It always is if a sample's dry run stopped, as nothing else can then say what the sample needs.
func (p *Policy) SetLearning(on bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.learning = on || len(p.derived.Stopped) > 0
}

// Learnt returns what the requests so far need, and notes on that.
func (p *Policy) Learnt() (Rules, []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.learnt.rules(), slices.Clone(p.learnt.notes)
}

// Rules returns those of an operator of all namespaces.
func (p *Policy) Rules() []rbacv1.PolicyRule {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.all().Policy(Watched, ClusterWide)
}

func (p *Policy) all() Rules { return p.derived.Rules.Union(p.learnt.rules()) }

// Learn adds what a task's request needs, and reports whether the rules lacked any of it.
func (p *Policy) Learn(r *http.Request) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	// The runtime's own requests belong to no task. They follow from the watches, and from what tasks ask.
	run := module.RunOf(r.Context()).Record
	if _, inTask := run.Current(); !inTask || !p.learning {
		return false
	}
	use, ok := p.derived.useOf(r)
	if !ok {
		return false
	}
	before := p.all()
	p.learnt.use(scopeOf(use, run.Resource().Namespace), use, p.derived.prunes(r))
	return len(p.all().Without(before).set) > 0
}

// Advice names the rules that a refused request lacks, with those that its next steps would.
func (p *Policy) Advice(r *http.Request) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	use, ok := p.derived.useOf(r)
	if !ok {
		return ""
	}
	n := newNeeds(p.derived.kinds)
	n.use(ClusterWide, use, p.derived.prunes(r))
	// A write begins with a read, and one paste should allow both.
	if task, ok := module.RunOf(r.Context()).Record.Current(); ok && len(task.Requests) > 0 {
		last := useIn(task.Requests[len(task.Requests)-1])
		if last.GroupResource() == use.GroupResource() {
			n.use(ClusterWide, last, p.derived.prunes(r))
		}
	}
	lines := n.rules().Without(p.all()).Lines()
	if len(lines) == 0 {
		return ""
	}
	return fmt.Sprintf("; to allow it, add to %s:\n%s\n", ExtraFile, strings.Join(lines, "\n"))
}

// prunes reports whether a request is that of a task whose watch prunes.
func (d *Derived) prunes(r *http.Request) bool {
	owner := module.RunOf(r.Context()).Record.Resource()
	return d.pruning[schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind()]
}
