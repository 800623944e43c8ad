package manifests

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reeve/reeve/internal/release/rbac"
)

// addBoundRoles adds the project's ClusterRoles that its roles bind.
// The others, such as operator-sdk's for the manager, are not needed.
func (b *builder) addBoundRoles(rules rbac.Rules) {
	for _, role := range b.operator.ClusterRoles() {
		if rules.Binds(role.Kind(), role.Name()) {
			b.Objects = append(b.Objects, withoutServerFields(role.Content))
		}
	}
}

// noteOtherAccounts names the project's ServiceAccounts if it has several, as its roles may count on one of them.
func (b *builder) noteOtherAccounts() {
	var names []string
	for _, object := range b.operator.RBAC {
		if object.Kind() == "ServiceAccount" && !slices.Contains(names, object.Name()) {
			names = append(names, object.Name())
		}
	}
	if len(names) > 1 {
		b.notef("the project has the ServiceAccounts %s, and only one for the operator is made: "+
			"install any other that a role counts on", strings.Join(names, ", "))
	}
}

func (b *builder) addAccount(rules rbac.Rules) {
	b.noteOtherAccounts()
	b.add(&corev1.ServiceAccount{ObjectMeta: b.meta(b.Name)})
	subjects := []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Name: b.Name, Namespace: b.Namespace}}
	everywhere, here := rules.Policy(rbac.ClusterWide, rbac.Watched), rules.Policy(rbac.Own)
	if b.SingleNamespace || b.ForOLM {
		everywhere, here = rules.Policy(rbac.ClusterWide), rules.Policy(rbac.Own, rbac.Watched)
	}
	if b.SingleNamespace {
		b.noteBeyondNamespace(everywhere)
	}
	// With these the operator learns who asks for its metrics, and whether they may.
	everywhere = append(everywhere,
		rbacv1.PolicyRule{APIGroups: []string{"authentication.k8s.io"}, Resources: []string{"tokenreviews"}, Verbs: create},
		rbacv1.PolicyRule{
			APIGroups: []string{"authorization.k8s.io"}, Resources: []string{"subjectaccessreviews"}, Verbs: create,
		})
	role := func(kind, name string) rbacv1.RoleRef {
		return rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: kind, Name: name}
	}
	meta := b.clusterMeta()
	b.add(&rbacv1.ClusterRole{ObjectMeta: meta, Rules: everywhere})
	b.add(&rbacv1.ClusterRoleBinding{ObjectMeta: meta, Subjects: subjects, RoleRef: role("ClusterRole", meta.Name)})
	b.add(&rbacv1.Role{ObjectMeta: b.meta(b.Name), Rules: here})
	b.add(&rbacv1.RoleBinding{ObjectMeta: b.meta(b.Name), Subjects: subjects, RoleRef: role("Role", b.Name)})
	b.add(&rbacv1.ClusterRole{
		ObjectMeta: metav1.ObjectMeta{Name: b.Name + "-metrics-reader", Labels: b.labels()},
		Rules:      []rbacv1.PolicyRule{{NonResourceURLs: []string{"/metrics"}, Verbs: []string{"get"}}},
	})
}

var create = []string{"create"}

func (b *builder) noteBeyondNamespace(rules []rbacv1.PolicyRule) {
	var names []string
	for _, rule := range rules {
		names = slices.Concat(names, rule.Resources, rule.NonResourceURLs)
	}
	slices.Sort(names)
	if len(names) > 0 {
		b.notef("the operator reaches beyond its namespace, so it also gets a ClusterRole for %s",
			strings.Join(slices.Compact(names), ", "))
	}
}
