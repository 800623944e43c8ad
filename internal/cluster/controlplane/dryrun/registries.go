package dryrun

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/authorization/authorizerfactory"
	"k8s.io/apiserver/pkg/endpoints"
	"k8s.io/apiserver/pkg/endpoints/deprecation"
	"k8s.io/apiserver/pkg/registry/generic"
	"k8s.io/apiserver/pkg/registry/rest"
	genericapiserver "k8s.io/apiserver/pkg/server"
	serverstorage "k8s.io/apiserver/pkg/server/storage"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	aggregatorv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	aggregatorscheme "k8s.io/kube-aggregator/pkg/apiserver/scheme"
	apiservicerest "k8s.io/kube-aggregator/pkg/registry/apiservice/rest"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
	"k8s.io/kubernetes/pkg/capabilities"
	"k8s.io/kubernetes/pkg/controlplane"
	admissionregistrationrest "k8s.io/kubernetes/pkg/registry/admissionregistration/rest"
	appsrest "k8s.io/kubernetes/pkg/registry/apps/rest"
	authenticationrest "k8s.io/kubernetes/pkg/registry/authentication/rest"
	authorizationrest "k8s.io/kubernetes/pkg/registry/authorization/rest"
	autoscalingrest "k8s.io/kubernetes/pkg/registry/autoscaling/rest"
	batchrest "k8s.io/kubernetes/pkg/registry/batch/rest"
	certificatesrest "k8s.io/kubernetes/pkg/registry/certificates/rest"
	coordinationrest "k8s.io/kubernetes/pkg/registry/coordination/rest"
	discoveryrest "k8s.io/kubernetes/pkg/registry/discovery/rest"
	eventsrest "k8s.io/kubernetes/pkg/registry/events/rest"
	flowcontrolrest "k8s.io/kubernetes/pkg/registry/flowcontrol/rest"
	networkingrest "k8s.io/kubernetes/pkg/registry/networking/rest"
	noderest "k8s.io/kubernetes/pkg/registry/node/rest"
	policyrest "k8s.io/kubernetes/pkg/registry/policy/rest"
	rbacrest "k8s.io/kubernetes/pkg/registry/rbac/rest"
	resourcerest "k8s.io/kubernetes/pkg/registry/resource/rest"
	schedulingrest "k8s.io/kubernetes/pkg/registry/scheduling/rest"
	storagerest "k8s.io/kubernetes/pkg/registry/storage/rest"
	storagemigrationrest "k8s.io/kubernetes/pkg/registry/storagemigration/rest"

	"github.com/reeve/reeve/internal/kubeversion"
)

// resource is the server's registry for one kind in one version.
type resource struct {
	kind       schema.GroupVersionKind
	name       string
	namespaced bool
	storage    rest.Storage
	status     rest.Storage
	scheme     *runtime.Scheme
	types      admission.ObjectInterfaces
	// deprecation is the warning that comes with every request, or "".
	deprecation string
}

func (r *resource) groupResource() schema.GroupResource {
	return schema.GroupResource{Group: r.kind.Group, Resource: r.name}
}

// provider builds the registries of an API group.
type provider interface {
	GroupName() string
	NewRESTStorage(
		serverstorage.APIResourceConfigSource, generic.RESTOptionsGetter,
	) (genericapiserver.APIGroupInfo, error)
}

// registries maps each version that is served by default to the function that builds its kinds, once.
type registries map[schema.GroupVersion]func() (map[string]*resource, error)

var allowAll = authorizerfactory.NewAlwaysAllowAuthorizer()

func newRegistries(namespaces corev1client.NamespaceInterface) registries {
	capabilities.Setup(true, 0) // As every installer's --allow-privileged does.
	served := controlplane.DefaultAPIResourceConfigSource()
	served.EnableVersions(aggregatorv1.SchemeGroupVersion)
	all := registries{}
	for _, p := range []provider{
		coreProvider{},
		apiServiceProvider{},
		admissionregistrationrest.RESTStorageProvider{Authorizer: allowAll},
		appsrest.StorageProvider{},
		authenticationrest.RESTStorageProvider{},
		authorizationrest.RESTStorageProvider{Authorizer: allowAll, RuleResolver: allowAll},
		autoscalingrest.RESTStorageProvider{},
		batchrest.RESTStorageProvider{},
		certificatesrest.RESTStorageProvider{Authorizer: allowAll},
		coordinationrest.RESTStorageProvider{},
		discoveryrest.StorageProvider{},
		eventsrest.RESTStorageProvider{},
		flowcontrolrest.RESTStorageProvider{},
		networkingrest.RESTStorageProvider{},
		noderest.RESTStorageProvider{},
		policyrest.RESTStorageProvider{},
		rbacrest.RESTStorageProvider{Authorizer: allowAll},
		resourcerest.RESTStorageProvider{NamespaceClient: namespaces, Authorizer: allowAll},
		schedulingrest.RESTStorageProvider{},
		storagerest.RESTStorageProvider{},
		storagemigrationrest.RESTStorageProvider{},
	} {
		var versions []schema.GroupVersion
		for version, enabled := range served.GroupVersionConfigs {
			if enabled && version.Group == p.GroupName() {
				versions = append(versions, version)
			}
		}
		for _, version := range versions {
			all[version] = sync.OnceValues(func() (map[string]*resource, error) { return build(p, version, versions) })
		}
	}
	return all
}

// find returns nil for a kind that is not served.
func (r registries) find(kind schema.GroupVersionKind) (*resource, error) {
	build, served := r[kind.GroupVersion()]
	if !served {
		return nil, nil
	}
	kinds, err := build()
	return kinds[kind.Kind], err
}

// servedAs returns the most mature apiVersion that has a kind of that name, or "".
func (r registries) servedAs(kind string) string {
	for _, candidate := range slices.SortedFunc(maps.Keys(r), func(a, b schema.GroupVersion) int {
		if a.Group != b.Group {
			return strings.Compare(a.Group, b.Group)
		}
		return version.CompareKubeAwareVersionStrings(b.Version, a.Version)
	}) {
		if !schemeOf(candidate.Group).Recognizes(candidate.WithKind(kind)) {
			continue
		}
		found, _ := r.find(candidate.WithKind(kind))
		if found != nil {
			return candidate.String()
		}
	}
	return ""
}

func schemeOf(group string) *runtime.Scheme {
	if group == aggregatorv1.GroupName {
		return aggregatorscheme.Scheme
	}
	return legacyscheme.Scheme
}

// build returns the kinds of one version of a group. The group's other versions matter to policies, which may name any.
func build(p provider, version schema.GroupVersion, versions []schema.GroupVersion) (map[string]*resource, error) {
	scheme, enabled := schemeOf(version.Group), serverstorage.NewResourceConfig()
	enabled.EnableVersions(version)
	group, err := p.NewRESTStorage(enabled, noStorage(scheme, version))
	if err != nil {
		return nil, err
	}
	release := kubeversion.Current()
	lifecycle, err := genericapiserver.NewResourceExpirationEvaluator(release)
	if err != nil {
		return nil, err
	}
	stores := group.VersionedResourcesStorageMap
	if err := lifecycle.RemoveUnavailableKinds(version.Group, scheme, stores, enabled); err != nil {
		return nil, err
	}
	equivalents := runtime.NewEquivalentResourceRegistry()
	types := &admission.RuntimeObjectInterfaces{
		ObjectCreater: scheme, ObjectTyper: scheme, ObjectDefaulter: scheme, ObjectConvertor: scheme,
		EquivalentResourceMapper: equivalents,
	}
	kinds := map[string]*resource{}
	for name, storage := range stores[version.Version] {
		scope, scoped := storage.(rest.Scoper)
		if !scoped || strings.Contains(name, "/") {
			continue
		}
		kind, err := endpoints.GetResourceKind(version, storage, scheme)
		if err != nil {
			return nil, err
		}
		for _, other := range versions {
			equivalents.RegisterKindFor(other.WithResource(name), "", other.WithKind(kind.Kind))
			equivalents.RegisterKindFor(other.WithResource(name), "status", other.WithKind(kind.Kind))
		}
		r := &resource{
			kind: kind, name: name, namespaced: scope.NamespaceScoped(), scheme: scheme, types: types,
			storage: storage, status: stores[version.Version][name+"/status"],
		}
		sample, err := scheme.New(kind)
		if err != nil {
			return nil, err
		}
		sample.GetObjectKind().SetGroupVersionKind(kind)
		if deprecation.IsDeprecated(sample, int(release.Major()), int(release.Minor())) {
			r.deprecation = deprecation.WarningMessage(sample)
		}
		kinds[kind.Kind] = r
	}
	return kinds, nil
}

type apiServiceProvider struct{}

func (apiServiceProvider) GroupName() string { return aggregatorv1.GroupName }

func (apiServiceProvider) NewRESTStorage(
	enabled serverstorage.APIResourceConfigSource, options generic.RESTOptionsGetter,
) (genericapiserver.APIGroupInfo, error) {
	return apiservicerest.NewRESTStorage(enabled, options, false), nil
}
