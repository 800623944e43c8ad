package dryrun

import (
	"errors"
	"net"

	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apiserver/pkg/registry/generic"
	genericapiserver "k8s.io/apiserver/pkg/server"
	serverstorage "k8s.io/apiserver/pkg/server/storage"
	"k8s.io/kubernetes/pkg/apis/core"
	kubeletclient "k8s.io/kubernetes/pkg/kubelet/client"
	endpointsstore "k8s.io/kubernetes/pkg/registry/core/endpoint/storage"
	limitrangestore "k8s.io/kubernetes/pkg/registry/core/limitrange/storage"
	nodestore "k8s.io/kubernetes/pkg/registry/core/node/storage"
	volumestore "k8s.io/kubernetes/pkg/registry/core/persistentvolume/storage"
	claimstore "k8s.io/kubernetes/pkg/registry/core/persistentvolumeclaim/storage"
	podstore "k8s.io/kubernetes/pkg/registry/core/pod/storage"
	podtemplatestore "k8s.io/kubernetes/pkg/registry/core/podtemplate/storage"
	controllerstore "k8s.io/kubernetes/pkg/registry/core/replicationcontroller/storage"
	corerest "k8s.io/kubernetes/pkg/registry/core/rest"
	"k8s.io/kubernetes/pkg/registry/core/service/ipallocator"
	"k8s.io/kubernetes/pkg/registry/core/service/portallocator"
	servicestore "k8s.io/kubernetes/pkg/registry/core/service/storage"
)

// coreProvider builds the core group. The server's own provider keeps its allocators in etcd.
type coreProvider struct{}

func (coreProvider) GroupName() string { return core.GroupName }

func (coreProvider) NewRESTStorage(
	enabled serverstorage.APIResourceConfigSource, options generic.RESTOptionsGetter,
) (genericapiserver.APIGroupInfo, error) {
	group, err := (&corerest.GenericConfig{}).NewRESTStorage(enabled, options)
	if err != nil {
		return group, err
	}
	stores := group.VersionedResourcesStorageMap["v1"]
	var errs [5]error
	stores["endpoints"], errs[0] = endpointsstore.NewREST(options)
	stores["limitranges"], errs[1] = limitrangestore.NewREST(options)
	stores["podtemplates"], errs[2] = podtemplatestore.NewREST(options)
	stores["persistentvolumes"], stores["persistentvolumes/status"], errs[3] = volumestore.NewREST(options)
	stores["persistentvolumeclaims"], stores["persistentvolumeclaims/status"], errs[4] = claimstore.NewREST(options)
	controllers, controllerErr := controllerstore.NewStorage(options)
	nodes, nodeErr := nodestore.NewStorage(options, kubeletclient.KubeletClientConfig{}, nil)
	pods, podErr := podstore.NewStorage(options, nil, nil, nil, allowAll)
	// A dry run does not check the range of a node port.
	ports, portErr := portallocator.NewInMemory(utilnet.PortRange{Base: 30000, Size: 2768})
	if err := errors.Join(append(errs[:], controllerErr, nodeErr, podErr, portErr)...); err != nil {
		return group, err
	}
	stores["replicationcontrollers"] = controllers.Controller
	stores["replicationcontrollers/status"] = controllers.Status
	stores["nodes"], stores["nodes/status"] = nodes.Node, nodes.Status
	stores["pods"], stores["pods/status"] = pods.Pod, pods.Status
	addresses := map[core.IPFamily]ipallocator.Interface{core.IPv4Protocol: anyAddress{}}
	stores["services"], stores["services/status"], _, err = servicestore.NewREST(
		options, core.IPv4Protocol, addresses, ports, nil, pods.Pod, nil)
	return group, err
}

// anyAddress grants every cluster IP, since the range of the user's cluster is unknown.
// A dry run calls no other method.
type anyAddress struct{ ipallocator.Interface }

func (a anyAddress) DryRun() ipallocator.Interface { return a }
func (anyAddress) IPFamily() core.IPFamily         { return core.IPv4Protocol }
func (anyAddress) Allocate(net.IP) error           { return nil }
func (anyAddress) AllocateNext() (net.IP, error)   { return net.IPv4(10, 96, 0, 0), nil }
func (anyAddress) Release(net.IP) error            { return nil }
