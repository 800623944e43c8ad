package install

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/reeve/reeve/internal/release/rbac"
)

// addBoundRoles adds the project's ClusterRoles that its roles bind. The others, such as operator-sdk's for the manager, are not needed.
func (b *builder) addBoundRoles(rules rbac.Rules) {
	for _, role := range b.operator.ClusterRoles() {
		if rules.Binds(role.Kind(), role.Name()) {
			b.Objects = append(b.Objects, withoutServerFields(role.Content))
		}
	}
}

func (b *builder) addAccount(rules rbac.Rules) {
	b.add(&corev1.ServiceAccount{ObjectMeta: b.meta(b.Name)})
	subjects := []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Name: b.Name, Namespace: b.Namespace}}
	everywhere, here := rules.Policy(rbac.ClusterWide, rbac.Watched), rules.Policy(rbac.Own)
	if b.SingleNamespace {
		everywhere, here = rules.Policy(rbac.ClusterWide), rules.Policy(rbac.Own, rbac.Watched)
		b.noteBeyondNamespace(everywhere)
	}
	if len(everywhere) > 0 {
		meta := b.clusterMeta()
		b.add(&rbacv1.ClusterRole{ObjectMeta: meta, Rules: everywhere})
		b.add(&rbacv1.ClusterRoleBinding{
			ObjectMeta: meta, Subjects: subjects, RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: meta.Name},
		})
	}
	b.add(&rbacv1.Role{ObjectMeta: b.meta(b.Name), Rules: here})
	b.add(&rbacv1.RoleBinding{
		ObjectMeta: b.meta(b.Name), Subjects: subjects, RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: b.Name},
	})
}

func (b *builder) noteBeyondNamespace(rules []rbacv1.PolicyRule) {
	var names []string
	for _, rule := range rules {
		names = slices.Concat(names, rule.Resources, rule.NonResourceURLs)
	}
	if slices.Sort(names); len(names) > 0 {
		b.notef("the operator reaches beyond its namespace, so it also gets a ClusterRole for %s", strings.Join(slices.Compact(names), ", "))
	}
}
