package openshift

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/rest"

	"github.com/reeve/reeve/internal/cluster/loop"
	"github.com/reeve/reeve/internal/pki"
)

var applyOptions = metav1.ApplyOptions{FieldManager: "openshift", Force: true}

// Controllers stand in for OpenShift's operators.
type Controllers struct {
	custom dynamicinformer.DynamicSharedInformerFactory
	loops  []interface{ Run(context.Context, int) }
}

// NewControllers returns them for a cluster that serves [CRDs]. The caller starts the factory.
func NewControllers(config *rest.Config, factory informers.SharedInformerFactory) (*Controllers, error) {
	own, err := newClients(config)
	if err != nil {
		return nil, err
	}
	authority, err := pki.NewAuthority("openshift-service-serving-signer")
	if err != nil {
		return nil, err
	}
	core, custom := factory.Core().V1(), dynamicinformer.NewDynamicSharedInformerFactory(own.dynamic, 0)
	ca := serviceCA{own, authority, core.Secrets().Lister()}

	router, routerErr := loop.New(custom.ForResource(routes).Informer(), own.serveRoute)
	deployer, deployerErr := loop.New(custom.ForResource(deploymentConfigs).Informer(), own.rollOut)
	issuer, issuerErr := loop.New(core.Services().Informer(), ca.issue)
	injector, injectorErr := loop.New(core.ConfigMaps().Informer(), ca.inject)
	furnish := func(ctx context.Context, n *corev1.Namespace) error {
		return errors.Join(ca.publish(ctx, n), own.copyToProject(ctx, n))
	}
	furnisher, furnisherErr := loop.New(core.Namespaces().Informer(), furnish)
	err = errors.Join(routerErr, deployerErr, issuerErr, injectorErr, furnisherErr,
		issuer.RevisitOn(core.Secrets().Informer(), ca.lacksCertificate),
		deployer.RevisitOn(core.ReplicationControllers().Informer(), func(*unstructured.Unstructured) bool { return true }))
	c := &Controllers{custom: custom}
	c.loops = append(c.loops, router, deployer, issuer, injector, furnisher)
	return c, err
}

// Run works until the context ends.
func (c *Controllers) Run(ctx context.Context, workers int) {
	c.custom.Start(ctx.Done())
	for _, l := range c.loops {
		go l.Run(ctx, workers)
	}
	<-ctx.Done()
}
