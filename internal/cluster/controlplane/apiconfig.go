package controlplane

import (
	"context"
	"errors"
	"fmt"
	"net"

	"github.com/spf13/pflag"
	apiextensionsapiserver "k8s.io/apiextensions-apiserver/pkg/apiserver"
	"k8s.io/apimachinery/pkg/runtime"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apiserver/pkg/admission"
	webhookinit "k8s.io/apiserver/pkg/admission/plugin/webhook/initializer"
	"k8s.io/apiserver/pkg/util/proxy"
	aggregatorscheme "k8s.io/kube-aggregator/pkg/apiserver/scheme"
	"k8s.io/kubernetes/cmd/kube-apiserver/app"
	"k8s.io/kubernetes/cmd/kube-apiserver/app/options"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
	"k8s.io/kubernetes/pkg/capabilities"
	"k8s.io/kubernetes/pkg/controlplane"
	controlplaneapiserver "k8s.io/kubernetes/pkg/controlplane/apiserver"
	"k8s.io/kubernetes/pkg/controlplane/reconcilers"
	generatedopenapi "k8s.io/kubernetes/pkg/generated/openapi"
	kubeadmission "k8s.io/kubernetes/pkg/kubeapiserver/admission"

	"github.com/reeve/reeve/internal/cluster/openshift"
	"github.com/reeve/reeve/internal/profile"
)

// serverOptions are kube-apiserver's own flags, and the few things that no flag can say.
func (c *cluster) serverOptions(
	ctx context.Context, listener net.Listener, secrets *credentials, dialEtcd, dialKubelet utilnet.DialFunc,
) (options.CompletedOptions, error) {
	server := options.NewServerRunOptions()
	flags := pflag.NewFlagSet("kube-apiserver", pflag.ContinueOnError)
	for _, set := range server.Flags().FlagSets {
		flags.AddFlagSet(set)
	}
	err := flags.Parse([]string{
		"--etcd-servers=http://127.0.0.1:0", // never dialled: see dialEtcd
		"--bind-address=127.0.0.1",
		"--advertise-address=127.0.0.1",
		fmt.Sprintf("--secure-port=%d", listener.Addr().(*net.TCPAddr).Port),
		"--endpoint-reconciler-type=none",
		"--service-cluster-ip-range=10.96.0.0/16",
		"--authorization-mode=RBAC",
		"--allow-privileged",
		"--profiling=false",
		"--tls-cert-file=" + secrets.certFile,
		"--tls-private-key-file=" + secrets.keyFile,
		"--token-auth-file=" + secrets.tokenFile,
		"--service-account-issuer=https://kubernetes.default.svc.cluster.local",
		"--service-account-key-file=" + secrets.signingKeyFile,
		"--service-account-signing-key-file=" + secrets.signingKeyFile,
		"--kubelet-certificate-authority=" + secrets.caFile,
		"--kubelet-client-certificate=" + secrets.certFile,
		"--kubelet-client-key=" + secrets.keyFile,
		"--kubelet-preferred-address-types=InternalDNS",
		// No node controller runs to lift the taint that this plugin gives a new node.
		"--disable-admission-plugins=TaintNodesByCondition",
		// OpenShift has it, and rules that pass under it pass anywhere.
		"--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
		// There is one user, and nobody to be fair to.
		"--enable-priority-and-fairness=false",
		"--max-requests-inflight=0",
		"--max-mutating-requests-inflight=0",
	})
	if err != nil {
		return options.CompletedOptions{}, err
	}
	server.SecureServing.Listener = listener
	server.Etcd.StorageConfig.Transport.EgressLookup = always(dialEtcd)
	server.KubeletConfig.Lookup = always(dialKubelet)
	completed, err := server.Complete(ctx)
	if err != nil {
		return completed, err
	}
	return completed, errors.Join(completed.Validate()...)
}

// serverConfig assembles the three servers as app.NewConfig does, but with
// every way out of them confined to loopback.
func (c *cluster) serverConfig(o options.CompletedOptions) (none app.CompletedConfig, err error) {
	generic, informers, storage, err := controlplaneapiserver.BuildGenericConfig(o.CompletedOptions,
		[]*runtime.Scheme{legacyscheme.Scheme, apiextensionsapiserver.Scheme, aggregatorscheme.Scheme},
		controlplane.DefaultAPIResourceConfigSource(), generatedopenapi.GetOpenAPIDefinitions, nil)
	if err != nil {
		return none, err
	}
	capabilities.Setup(o.AllowPrivileged, o.MaxConnectionBytesPerSec)
	endpoints, err := proxy.NewEndpointSliceIndexerGetter(informers.Discovery().V1().EndpointSlices())
	if err != nil {
		return none, err
	}
	initializers, err := (&kubeadmission.Config{}).New()
	if err != nil {
		return none, err
	}
	initializers = append(initializers,
		admission.PluginInitializer(webhookinit.NewPluginInitializer(confineWebhooks, noServices{})))
	core, initializers, err := controlplaneapiserver.CreateConfig(o.CompletedOptions, generic, informers, endpoints,
		storage, noServices{}, initializers)
	if err != nil {
		return none, err
	}
	core.ProxyTransport.DialContext, core.ProxyTransport.Proxy = dialLoopback, noProxy
	if c.platform.Profile == profile.OpenShift {
		plugin, err := openshift.NewAdmission(generic.LoopbackClientConfig)
		if err != nil {
			return none, err
		}
		generic.AdmissionControl = admission.NewChainHandler(generic.AdmissionControl, plugin)
	}

	config := app.Config{Options: o, KubeAPIs: &controlplane.Config{ControlPlane: *core, Extra: controlplane.Extra{
		KubeletClientConfig:    o.KubeletConfig,
		ServiceIPRange:         o.PrimaryServiceClusterIPRange,
		APIServerServiceIP:     o.APIServerServiceIP,
		APIServerServicePort:   443,
		ServiceNodePortRange:   o.ServiceNodePortRange,
		EndpointReconcilerType: reconcilers.Type(o.EndpointReconcilerType),
		MasterCount:            o.MasterCount,
	}}}
	config.ApiExtensions, err = controlplaneapiserver.CreateAPIExtensionsConfig(*generic, informers, initializers,
		o.CompletedOptions, o.MasterCount, noServices{}, confineWebhooks)
	if err != nil {
		return none, err
	}
	config.Aggregator, err = controlplaneapiserver.CreateAggregatorConfig(*generic, o.CompletedOptions, informers,
		noServices{}, core.ProxyTransport, core.PeerProxy, initializers)
	if err != nil {
		return none, err
	}
	return config.Complete()
}
