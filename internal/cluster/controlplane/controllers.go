package controlplane

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/keyutil"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/controller/certificates/rootcacertpublisher"
	"k8s.io/kubernetes/pkg/controller/clusterroleaggregation"
	"k8s.io/kubernetes/pkg/controller/namespace"
	serviceaccountcontroller "k8s.io/kubernetes/pkg/controller/serviceaccount"
	"k8s.io/kubernetes/pkg/serviceaccount"

	"github.com/reeve/reeve/internal/cluster/node"
	"github.com/reeve/reeve/internal/cluster/openshift"
	"github.com/reeve/reeve/internal/profile"
)

// workers is each controller's concurrency.
const workers = 4

// manager is a small kube-controller-manager. Controllers are all made first,
// which tells the factories what to watch, and then all run.
type manager struct {
	config            *rest.Config
	client            kubernetes.Interface
	metadata          metadata.Interface
	informers         informers.SharedInformerFactory
	metadataInformers metadatainformer.SharedInformerFactory
	informersStarted  chan struct{}

	loops []func(context.Context)
	err   error
}

type controller interface {
	Run(ctx context.Context, workers int)
}

// add takes a constructor's results.
func (m *manager) add(c controller, err error) {
	m.err = errors.Join(m.err, err)
	m.loops = append(m.loops, func(ctx context.Context) { c.Run(ctx, workers) })
}

func (c *cluster) startKubelet(secrets *credentials) (*node.Kubelet, error) {
	kubelet, err := node.StartKubelet(secrets.kubelet, secrets.authority.Cert, &c.stubs)
	if err == nil {
		c.onClose(kubelet.Close)
	}
	return kubelet, err
}

func (c *cluster) startControllers(ctx context.Context, secrets *credentials, kubeletPort int) error {
	m, err := newManager(c.Config())
	if err != nil {
		return err
	}
	if err := node.Register(ctx, m.client, kubeletPort); err != nil {
		return err
	}
	life, end := context.WithCancel(context.Background())
	c.onClose(func() error { end(); return nil })
	m.addAccounts(life, secrets)
	m.addGarbageCollector(life)
	m.addWorkloads(life)
	m.addVolumes(life)
	m.add(node.NewPods(m.client, m.informers))
	if c.platform.Profile == profile.OpenShift {
		m.add(openshift.NewControllers(c.Config(), m.informers))
	}
	if m.err != nil {
		return m.err
	}
	m.informers.Start(life.Done())
	m.metadataInformers.Start(life.Done())
	close(m.informersStarted)
	for _, loop := range m.loops {
		go loop(life)
	}
	// No Pod is admitted before its account exists.
	return wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, startTimeout, true, func(context.Context) (bool, error) {
		_, err := m.informers.Core().V1().ServiceAccounts().Lister().ServiceAccounts(metav1.NamespaceDefault).Get("default")
		return err == nil, nil
	})
}

func newManager(config *rest.Config) (*manager, error) {
	config.UserAgent = "kube-controller-manager"
	config.ContentType = runtime.ContentTypeProtobuf
	config.WarningHandler = rest.NoWarnings{}
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	metadataClient, err := metadata.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return &manager{
		config:            config,
		client:            client,
		metadata:          metadataClient,
		informers:         informers.NewSharedInformerFactory(client, 0),
		metadataInformers: metadatainformer.NewSharedInformerFactory(metadataClient, 0),
		informersStarted:  make(chan struct{}),
	}, nil
}

// addAccounts adds what furnishes and empties namespaces, and RBAC's aggregation.
func (m *manager) addAccounts(ctx context.Context, secrets *credentials) {
	core, log := m.informers.Core().V1(), klog.FromContext(ctx)
	m.add(namespace.NewNamespaceController(ctx, m.client, m.metadata,
		m.client.Discovery().ServerPreferredNamespacedResources,
		core.Namespaces(), 5*time.Minute, corev1.FinalizerKubernetes), nil)
	m.add(serviceaccountcontroller.NewServiceAccountsController(log, core.ServiceAccounts(), core.Namespaces(), m.client,
		serviceaccountcontroller.DefaultServiceAccountsControllerOptions()))
	m.add(rootcacertpublisher.NewPublisher(core.ConfigMaps(), core.Namespaces(), m.client, secrets.authority.Cert))
	m.add(clusterroleaggregation.NewClusterRoleAggregation(m.informers.Rbac().V1().ClusterRoles(), m.client.RbacV1()), nil)
	m.add(m.newTokensController(log, secrets))
}

func (m *manager) newTokensController(log klog.Logger, secrets *credentials) (controller, error) {
	key, err := keyutil.PrivateKeyFromFile(secrets.signingKeyFile)
	if err != nil {
		return nil, err
	}
	generator, err := serviceaccount.JWTTokenGenerator(serviceaccount.LegacyIssuer, key)
	if err != nil {
		return nil, err
	}
	core := m.informers.Core().V1()
	return serviceaccountcontroller.NewTokensController(log, core.ServiceAccounts(), core.Secrets(), m.client,
		serviceaccountcontroller.TokensControllerOptions{TokenGenerator: generator, RootCA: secrets.authority.Cert})
}
