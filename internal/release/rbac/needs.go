package rbac

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reeve/reeve/internal/kube"
)

var eventsResource = schema.GroupResource{Resource: "events"}

// needs turns what runs ask for into permissions. One run takes one path
// through the operator, so each use stands for all that could follow from it.
type needs struct {
	Rules
	notes []string
	// made are the roles that runs write, and whether the operator holds all that they grant.
	made  map[rbacv1.RoleRef]bool
	bound []binding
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

func newNeeds() *needs { return &needs{Rules: newRules(), made: map[rbacv1.RoleRef]bool{}} }

func (n *needs) notef(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(n.notes, note) {
		n.notes = append(n.notes, note)
	}
}

// use adds what a use takes. prune says that its watch prunes.
func (n *needs) use(scope Scope, use kube.Use, prune bool) {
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

func (n *needs) write(scope Scope, use kube.Use, prune bool) {
	var body written
	_ = json.Unmarshal(use.Body, &body) // No body, or a JSON patch, tells nothing more.
	if use.Verb == "create" {
		n.allow(scope, use.Group, use.Resource.Resource, "patch")
		if prune && kube.Prunable(use.Resource, body.Metadata.Annotations[kube.PruneAnnotation]) {
			n.allow(scope, use.Group, use.Resource.Resource, "delete")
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
		n.notef("the %s %s has a wildcard or aggregates others, so the operator gets escalate on %s, with which it can grant anything: spell out its rules to avoid that",
			role.Kind, role.Name, roleResource(role.Kind))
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
		rule := rbacv1.PolicyRule{APIGroups: []string{rbacv1.GroupName}, Resources: []string{roleResource(b.role.Kind)}, Verbs: []string{"bind"}}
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
func scopeOf(use kube.Use, home string) Scope {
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
