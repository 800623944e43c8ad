package preview

import (
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/reeve/reeve/internal/crd/catalog"
	"github.com/reeve/reeve/internal/profile"
)

// clusterScoped are the built-in kinds that live in no namespace. A test holds the list to a real server.
var clusterScoped = strings.Fields(`
	APIService CSIDriver CSINode CertificateSigningRequest ClusterRole ClusterRoleBinding ClusterTrustBundle
	ComponentStatus CustomResourceDefinition DeviceClass DeviceTaintRule FlowSchema IPAddress IngressClass
	MutatingAdmissionPolicy MutatingAdmissionPolicyBinding MutatingWebhookConfiguration Namespace Node PersistentVolume
	PriorityClass PriorityLevelConfiguration ResourceSlice RuntimeClass SelfSubjectAccessReview SelfSubjectReview
	SelfSubjectRulesReview ServiceCIDR StorageClass StorageVersionMigration SubjectAccessReview TokenReview
	ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding ValidatingWebhookConfiguration VolumeAttachment
	VolumeAttributesClass`)

var scalable = []string{"Deployment", "ReplicaSet", "ReplicationController", "StatefulSet"}

// otherBuiltIns are served by the API server's own extensions, so client-go does not list them.
var otherBuiltIns = []schema.GroupVersionKind{
	catalog.Kind.WithVersion("v1"), {Group: "apiregistration.k8s.io", Version: "v1", Kind: "APIService"},
}

func isBuiltIn(group string) bool {
	return scheme.Scheme.IsGroupRegistered(group) ||
		slices.ContainsFunc(otherBuiltIns, func(kind schema.GroupVersionKind) bool { return kind.Group == group })
}

// kinds is the discovery of a cluster that is not there.
type kinds map[schema.GroupVersion][]metav1.APIResource

// builtInKinds are those of client-go's stable versions: it also has the betas that servers have dropped.
func builtInKinds() kinds {
	k := kinds{}
	for kind, goType := range scheme.Scheme.AllKnownTypes() {
		_, isObject := goType.FieldByName("ObjectMeta")
		if isObject && !strings.Contains(kind.Version, "alpha") && !strings.Contains(kind.Version, "beta") {
			k.add(kind, "", !slices.Contains(clusterScoped, kind.Kind), subresourcesOf(kind.Kind, goType)...)
		}
	}
	for _, kind := range otherBuiltIns {
		k.add(kind, "", false, "status")
	}
	return k
}

func subresourcesOf(kind string, goType reflect.Type) (names []string) {
	if _, ok := goType.FieldByName("Status"); ok {
		names = append(names, "status")
	}
	if slices.Contains(scalable, kind) {
		names = append(names, "scale")
	}
	return names
}

func (k kinds) add(kind schema.GroupVersionKind, plural string, namespaced bool, subresources ...string) {
	if plural == "" {
		usual, _ := meta.UnsafeGuessKindToResource(kind)
		plural = usual.Resource
	}
	version := kind.GroupVersion()
	k[version] = append(k[version], metav1.APIResource{Name: plural, Kind: kind.Kind, Namespaced: namespaced})
	for _, name := range subresources {
		k[version] = append(k[version], metav1.APIResource{
			Name: plural + "/" + name, Kind: kind.Kind, Namespaced: namespaced,
		})
	}
}

func (k kinds) addCRD(definition catalog.Entry) {
	for _, version := range definition.Served() {
		k.add(definition.GroupKind().WithVersion(version), definition.CRD().Spec.Names.Plural,
			definition.Namespaced(), "status")
	}
}

func (k kinds) find(kind schema.GroupVersionKind) (metav1.APIResource, bool) {
	for _, resource := range k[kind.GroupVersion()] {
		if resource.Kind == kind.Kind {
			return resource, true
		}
	}
	return metav1.APIResource{}, false
}

// assume adds a custom kind that has no CRD, and reports whether it did.
// Unless it is one of OpenShift's, only its name can hint at its scope.
func (k kinds) assume(kind schema.GroupVersionKind) bool {
	if _, known := k.find(kind); known || kind.Empty() || isBuiltIn(kind.Group) {
		return false
	}
	if known, ok := profile.Find(kind.GroupKind()); ok {
		k.add(kind, known.Plural, known.Namespaced, known.Subresources...)
	} else {
		k.add(kind, irregularPlural(kind.Kind), !strings.HasPrefix(kind.Kind, "Cluster"), "status")
	}
	return true
}

// irregularPlural returns English's plural where apimachinery would guess another, as for Gateway, and else "".
func irregularPlural(kind string) string {
	kind = strings.ToLower(kind)
	ends := func(endings ...string) bool {
		return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(kind, ending) })
	}
	switch {
	case ends("ch", "sh", "x"):
		return kind + "es"
	case ends("ay", "ey", "oy"):
		return kind + "s"
	}
	return ""
}

func (k kinds) groups() *metav1.APIGroupList {
	list := &metav1.APIGroupList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "APIGroupList"}}
	versions := map[string][]metav1.GroupVersionForDiscovery{}
	for version := range k {
		versions[version.Group] = append(versions[version.Group], metav1.GroupVersionForDiscovery{
			GroupVersion: version.String(), Version: version.Version,
		})
	}
	for name, served := range versions {
		slices.SortFunc(served, func(a, b metav1.GroupVersionForDiscovery) int {
			return strings.Compare(b.Version, a.Version)
		})
		if name != "" {
			list.Groups = append(list.Groups, metav1.APIGroup{Name: name, Versions: served, PreferredVersion: served[0]})
		}
	}
	slices.SortFunc(list.Groups, func(a, b metav1.APIGroup) int { return strings.Compare(a.Name, b.Name) })
	return list
}
