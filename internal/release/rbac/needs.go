package rbac

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reeve/reeve/internal/kube"
	pruning "github.com/reeve/reeve/internal/kube/prune"
	"github.com/reeve/reeve/internal/preview"
	"github.com/reeve/reeve/internal/record"
)

var (
	eventsResource = schema.GroupResource{Resource: "events"}
	routesResource = schema.GroupResource{Group: "route.openshift.io", Resource: "routes"}
)

// needs turns what runs ask for into permissions. One run takes one path
// through the operator, so each use stands for all that could follow from it.
type needs struct {
	Rules
	kinds *preview.Resolver
	notes []string
	// made are the roles that runs write, and whether the operator holds all that they grant.
	made  map[rbacv1.RoleRef]bool
	bound []binding
}

// resourceUse is what a task asks of an object or, with no name, of a kind.
type resourceUse struct {
	kube.Ref
	// Verb is as in a [record.Request], and Body is the definition or patch of a write.
	Subresource, Verb string
	Body              []byte
	// marked says that Body is a whole object as it is sent, with the owner reference that the runtime adds.
	marked bool
	// owner is the name of the run's resource, if there is a run. A child that is not named after it may be shared.
	owner string
}

func useIn(request record.Request) resourceUse {
	kind := schema.FromAPIVersionAndKind(request.APIVersion, request.Kind)
	resource := &kube.Resource{
		GroupVersionResource: kind.GroupVersion().WithResource(request.Resource),
		APIVersion:           request.APIVersion, Kind: request.Kind, Namespaced: request.Namespace != "",
	}
	ref := resource.Ref(request.Namespace, request.Name)
	return resourceUse{Ref: ref, Subresource: request.Subresource, Verb: request.Verb, Body: request.Body}
}

type binding struct {
	scope Scope
	role  rbacv1.RoleRef
}

// written is what matters of a definition.
type written struct {
	Metadata        metav1.ObjectMeta
	Rules           []rbacv1.PolicyRule
	AggregationRule *rbacv1.AggregationRule
	RoleRef         rbacv1.RoleRef
}

func newNeeds(kinds *preview.Resolver) *needs {
	return &needs{Rules: newRules(), kinds: kinds, made: map[rbacv1.RoleRef]bool{}}
}

func (n *needs) notef(format string, args ...any) {
	note := fmt.Sprintf(format, args...)
	if !slices.Contains(n.notes, note) {
		n.notes = append(n.notes, note)
	}
}

// use adds what a use takes. prune says that its watch prunes.
func (n *needs) use(scope Scope, use resourceUse, prune bool) {
	group, name := use.Group, use.Resource.Resource
	if use.GroupResource() == eventsResource && (use.Verb == "create" || use.Verb == "patch" || use.Verb == "get") {
		n.allow(scope, group, name, "get", "create", "patch")
		return
	}
	// Every kind that a run touches is watched, which is what spares later runs their requests.
	n.allow(scope, group, name, "get", "list", "watch")
	switch {
	case use.Subresource == "exec":
		// A WebSocket is opened by GET, and SPDY by POST.
		n.allow(scope, group, name+"/exec", "get", "create")
	case use.Subresource != "":
		n.allow(scope, group, name+"/"+use.Subresource, use.Verb)
	default:
		n.allow(scope, group, name, use.Verb)
		n.write(scope, use, prune)
	}
}

func (n *needs) write(scope Scope, use resourceUse, prune bool) {
	var body written
	_ = json.Unmarshal(use.Body, &body) // No body, or a JSON patch, tells nothing more.
	if use.Verb == "create" {
		n.allow(scope, use.Group, use.Resource.Resource, "patch")
		// A second resource that wants a child joins its owners, which takes "delete" even if the child is never pruned.
		name := cmp.Or(use.Name, body.Metadata.Name)
		shared := use.Namespaced && !strings.Contains(name, use.owner)
		if prune && (shared || kube.Prunable(use.Resource, body.Metadata.Annotations[kube.PruneAnnotation])) {
			n.allow(scope, use.Group, use.Resource.Resource, "delete")
		}
		if prune && pruning.Versioned(use.Resource, name, body.Metadata.GenerateName) {
			n.allow(scope, "", "pods", "list")
			n.allow(scope, "apps", "replicasets", "list")
		}
	}
	if use.Verb == "create" || use.Verb == "patch" || use.Verb == "update" {
		n.setOwners(scope, use, body.Metadata.OwnerReferences)
		// OpenShift asks for these when a Route has a host or certificates, which often only a user's resource gives it.
		if use.GroupResource() == routesResource {
			n.allow(scope, use.Group, "routes/custom-host", "create", "update")
		}
	}
	switch {
	case use.Group != rbacv1.GroupName:
	case body.RoleRef.Name != "":
		n.bound = append(n.bound, binding{scope, rbacv1.RoleRef{Kind: body.RoleRef.Kind, Name: body.RoleRef.Name}})
	case isRole(use.Resource) && body.Metadata.Name != "":
		n.makeRole(scope, rbacv1.RoleRef{Kind: use.Kind, Name: body.Metadata.Name}, body)
	}
}

// setOwners satisfies OwnerReferencesPermissionEnforcement, by which one may change an object's
// owners only with "delete" on it, and block an owner's deletion only with "update" on its finalizers.
func (n *needs) setOwners(scope Scope, use resourceUse, owners []metav1.OwnerReference) {
	if ownersChange.Match(use.Body) && !use.marked {
		n.allow(scope, use.Group, use.Resource.Resource, "delete")
	}
	for _, owner := range owners {
		if owner.BlockOwnerDeletion == nil || !*owner.BlockOwnerDeletion {
			continue
		}
		resource, _, err := n.kinds.Resolve(context.Background(), owner.APIVersion, owner.Kind)
		if err == nil {
			n.allow(max(scope, usualScope(resource)), resource.Group, resource.Resource+"/finalizers", "update")
		}
	}
}

// ownersChange matches a definition, merge patch or JSON patch that names owner references.
var ownersChange = regexp.MustCompile(`"ownerReferences" *:|"/metadata/ownerReferences`)

func isRole(resource *kube.Resource) bool {
	return resource.Group == rbacv1.GroupName && (resource.Kind == "Role" || resource.Kind == "ClusterRole")
}

func roleResource(kind string) string { return strings.ToLower(kind) + "s" }

// makeRole satisfies escalation prevention, by which one may write a role only
// with all that it grants, or with "escalate". That verb amounts to every
// permission, so it is kept for roles that could not be held without a wildcard.
func (n *needs) makeRole(scope Scope, role rbacv1.RoleRef, body written) {
	if body.AggregationRule != nil || slices.ContainsFunc(body.Rules, hasWildcard) {
		n.made[role] = false
		n.allow(scope, rbacv1.GroupName, roleResource(role.Kind), "escalate")
		n.notef("the %s %s has a wildcard or aggregates others, so the operator gets escalate on %s, "+
			"with which it can grant anything: spell out its rules to avoid that", role.Kind, role.Name, roleResource(role.Kind))
		return
	}
	if _, seen := n.made[role]; !seen {
		n.made[role] = true
	}
	for _, rule := range body.Rules {
		n.add(scope, rule)
	}
}

// rules returns the permissions, with "bind" for each bound role that the operator does not hold.
func (n *needs) rules() Rules {
	binds := newRules()
	for _, b := range n.bound {
		rule := rbacv1.PolicyRule{
			APIGroups: []string{rbacv1.GroupName}, Resources: []string{roleResource(b.role.Kind)}, Verbs: []string{"bind"},
		}
		held, made := n.made[b.role]
		if !made {
			// The name of a role that a run makes may be the resource's, so only others are named.
			rule.ResourceNames = []string{b.role.Name}
		}
		if !held {
			binds.add(b.scope, rule)
		}
	}
	return n.Union(binds)
}

// scopeOf places a use by a run whose resource is in the namespace home.
func scopeOf(use resourceUse, home string) Scope {
	if use.Namespaced && use.Namespace != "" && use.Namespace == home {
		return Watched
	}
	return ClusterWide
}

// usualScope places a use of which only the kind is known.
func usualScope(resource *kube.Resource) Scope {
	if resource.Namespaced {
		return Watched
	}
	return ClusterWide
}
