package controlplane

import (
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset"
	crdinformers "k8s.io/apiextensions-apiserver/pkg/client/informers/externalversions/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/tools/cache"
	"k8s.io/controller-manager/pkg/informerfactory"
	"k8s.io/kubernetes/pkg/controller/garbagecollector"
)

// stockDiscoveryPeriod is how often kube-controller-manager looks for new kinds.
const stockDiscoveryPeriod = 30 * time.Second

func (m *manager) addGarbageCollector(ctx context.Context) {
	mapper := restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(m.client.Discovery()))
	collector, err := garbagecollector.NewGarbageCollector(ctx, m.client, m.metadata, mapper,
		garbagecollector.DefaultIgnoredResources(),
		informerfactory.NewInformerFactory(m.informers, m.metadataInformers), m.informersStarted)
	kinds, kindsErr := m.newPacedDiscovery(ctx)
	m.err = errors.Join(m.err, err, kindsErr)
	if m.err != nil {
		return
	}
	m.loops = append(m.loops,
		kinds.crds.RunWithContext,
		func(ctx context.Context) { collector.Run(ctx, workers, stockDiscoveryPeriod) },
		func(ctx context.Context) { collector.Sync(ctx, kinds, 100*time.Millisecond) })
}

// pacedDiscovery lets the garbage collector learn of a CRD at once without
// polling hard. The collector asks in a tight loop, and is kept waiting until
// a CRD changes or the stock period has passed.
type pacedDiscovery struct {
	discovery.ServerResourcesInterface
	crds    cache.SharedIndexInformer
	changed chan struct{}
	done    <-chan struct{}
	current bool // whether the last answer had every established CRD
}

func (m *manager) newPacedDiscovery(ctx context.Context) (*pacedDiscovery, error) {
	client, err := clientset.NewForConfig(m.config)
	if err != nil {
		return nil, err
	}
	d := &pacedDiscovery{
		ServerResourcesInterface: m.client.Discovery(),
		crds:                     crdinformers.NewCustomResourceDefinitionInformer(client, 0, nil),
		changed:                  make(chan struct{}, 1),
		done:                     ctx.Done(),
	}
	wake := func(any) {
		select {
		case d.changed <- struct{}{}:
		default:
		}
	}
	_, err = d.crds.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: wake, DeleteFunc: wake, UpdateFunc: func(_, crd any) { wake(crd) },
	})
	return d, err
}

func (d *pacedDiscovery) ServerPreferredResources() ([]*metav1.APIResourceList, error) {
	if d.current {
		select {
		case <-d.changed:
		case <-d.done:
		case <-time.After(stockDiscoveryPeriod):
		}
	}
	lists, err := d.ServerResourcesInterface.ServerPreferredResources()
	d.current = len(lists) > 0 && d.coversCRDs(lists)
	return lists, err
}

// coversCRDs is false while discovery lags behind a CRD's status.
func (d *pacedDiscovery) coversCRDs(lists []*metav1.APIResourceList) bool {
	found := map[string]bool{}
	for _, list := range lists {
		version, _ := schema.ParseGroupVersion(list.GroupVersion)
		for _, resource := range list.APIResources {
			found[resource.Name+"."+version.Group] = true
		}
	}
	for _, item := range d.crds.GetStore().List() {
		crd := item.(*apiextensionsv1.CustomResourceDefinition)
		served := slices.ContainsFunc(crd.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool {
			return v.Served
		})
		if served && apihelpers.IsCRDConditionTrue(crd, apiextensionsv1.Established) && !found[crd.Name] {
			return false
		}
	}
	return true
}
