package inspect

import (
	"net"
	"os"
	"path/filepath"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/reeve/reeve/internal/cluster/embedded"
	"github.com/reeve/reeve/internal/inspect/history"
)

// addressFile lies beside an embedded cluster's kubeconfig, and says where its operator's records are.
const addressFile = "inspect-address"

// ServeDev serves the records of an operator that runs beside an embedded cluster, where [OnDev] finds them.
func ServeDev(source history.Source, kubeconfig string) (stop func(), err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	stop = history.Serve(listener, history.Handler(source))
	path := filepath.Join(filepath.Dir(kubeconfig), addressFile)
	if err := os.WriteFile(path, []byte(listener.Addr().String()), 0o600); err != nil {
		stop()
		return nil, err
	}
	return stop, nil
}

// OnDev returns the records of the `reeve dev` whose cluster the config names, if one runs an operator.
func OnDev(config *rest.Config) (history.Source, bool) {
	for _, instance := range embedded.Running("") {
		own, err := clientcmd.BuildConfigFromFlags("", instance.Kubeconfig)
		if err != nil || own.Host != config.Host {
			continue
		}
		address, err := os.ReadFile(filepath.Join(filepath.Dir(instance.Kubeconfig), addressFile))
		return At(string(address)), err == nil
	}
	return nil, false
}
