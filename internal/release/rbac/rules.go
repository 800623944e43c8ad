// Package rbac works out the least that an operator must be allowed.
//
// [Derive] reads the operator's files, and a [Policy] adds what its scenarios request.
package rbac

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
)

// Scope is where a permission must hold.
type Scope int

const (
	// Watched is the namespaces that the operator watches.
	Watched Scope = iota
	// ClusterWide is for cluster-scoped kinds, and for objects outside their resource's namespace.
	ClusterWide
	// Own is the namespace that the operator runs in.
	Own
)

// permission is one verb on one resource, or on one URL. An empty name means every object.
type permission struct {
	scope                            Scope
	group, resource, name, url, verb string
}

// Rules is a set of permissions.
type Rules struct{ set map[permission]bool }

func newRules() Rules { return Rules{set: map[permission]bool{}} }

func (r Rules) allow(scope Scope, group, resource string, verbs ...string) {
	r.add(scope, rbacv1.PolicyRule{APIGroups: []string{group}, Resources: []string{resource}, Verbs: verbs})
}

func (r Rules) add(scope Scope, rule rbacv1.PolicyRule) {
	names := rule.ResourceNames
	if len(names) == 0 {
		names = []string{""}
	}
	for _, verb := range rule.Verbs {
		for _, url := range rule.NonResourceURLs {
			r.set[permission{scope: ClusterWide, url: url, verb: verb}] = true
		}
		for _, group := range rule.APIGroups {
			for _, resource := range rule.Resources {
				for _, name := range names {
					r.set[permission{scope: scope, group: group, resource: resource, name: name, verb: verb}] = true
				}
			}
		}
	}
}

// Union returns the permissions that either has.
func (r Rules) Union(other Rules) Rules {
	all := newRules()
	maps.Copy(all.set, r.set)
	maps.Copy(all.set, other.set)
	return all
}

// Without returns the permissions that an operator of all namespaces lacks if it has only those of other.
func (r Rules) Without(other Rules) Rules {
	rest, held := newRules(), other.in(Watched, ClusterWide)
	for p := range r.set {
		if p.scope != Own && !held.covers(p) {
			rest.set[p] = true
		}
	}
	return rest
}

// in returns the permissions of some scopes, less their scope.
func (r Rules) in(scopes ...Scope) Rules {
	some := newRules()
	for p := range r.set {
		if slices.Contains(scopes, p.scope) {
			p.scope = 0
			some.set[p] = true
		}
	}
	return some
}

func (r Rules) covers(p permission) bool {
	p.scope = 0
	named := r.set[p]
	p.name = ""
	return named || r.set[p]
}

// Binds reports whether the operator may bind a ClusterRole or Role by its name.
func (r Rules) Binds(kind, name string) bool {
	bind := permission{group: rbacv1.GroupName, resource: roleResource(kind), name: name, verb: "bind"}
	return r.in(Watched, ClusterWide).set[bind]
}

// Policy returns the permissions of some scopes, in a fixed order. Resources
// of one group share a rule where they have the same verbs and names.
func (r Rules) Policy(scopes ...Scope) []rbacv1.PolicyRule {
	wanted, verbs := r.in(scopes...), map[permission][]string{}
	for p := range wanted.set {
		verb, unnamed := p.verb, p
		unnamed.name = ""
		if p.name == "" || !wanted.set[unnamed] {
			p.verb = ""
			verbs[p] = append(verbs[p], verb)
		}
	}
	var rules []rbacv1.PolicyRule
	for _, p := range slices.SortedFunc(maps.Keys(verbs), comparePermissions) {
		rule := rbacv1.PolicyRule{Verbs: slices.SortedFunc(slices.Values(verbs[p]), compareVerbs)}
		if p.url != "" {
			rule.NonResourceURLs = []string{p.url}
			rules = append(rules, rule)
			continue
		}
		rule.APIGroups = []string{p.group}
		if p.name != "" {
			rule.ResourceNames = []string{p.name}
		}
		i := slices.IndexFunc(rules, func(other rbacv1.PolicyRule) bool {
			return slices.Equal(other.APIGroups, rule.APIGroups) && slices.Equal(other.Verbs, rule.Verbs) &&
				slices.Equal(other.ResourceNames, rule.ResourceNames)
		})
		if i < 0 {
			i, rules = len(rules), append(rules, rule)
		}
		rules[i].Resources = append(rules[i].Resources, p.resource)
	}
	return rules
}

func comparePermissions(a, b permission) int {
	return slices.Compare([]string{a.url, a.group, a.resource, a.name}, []string{b.url, b.group, b.resource, b.name})
}

// verbOrder puts reads before writes, as people write them.
var verbOrder = strings.Fields("get list watch create update patch delete deletecollection bind escalate")

func compareVerbs(a, b string) int {
	return cmp.Or(cmp.Compare(slices.Index(verbOrder, a), slices.Index(verbOrder, b)), cmp.Compare(a, b))
}

// Lines returns the permissions as items for [ExtraFile].
func (r Rules) Lines() (lines []string) {
	for _, rule := range r.Policy(Watched, ClusterWide) {
		var fields []string
		field := func(key string, items []string) {
			if len(items) > 0 {
				quoted, _ := json.Marshal(items) // Strings always encode.
				fields = append(fields, key+": "+string(quoted))
			}
		}
		field("apiGroups", rule.APIGroups)
		field("resources", rule.Resources)
		field("resourceNames", rule.ResourceNames)
		field("nonResourceURLs", rule.NonResourceURLs)
		field("verbs", rule.Verbs)
		lines = append(lines, "- {"+strings.Join(fields, ", ")+"}")
	}
	return lines
}

func hasWildcard(rule rbacv1.PolicyRule) bool {
	words := slices.Concat(rule.APIGroups, rule.Resources, rule.Verbs, rule.NonResourceURLs)
	return strings.Contains(strings.Join(words, ""), "*")
}
