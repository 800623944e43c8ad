package console

import (
	"fmt"

	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// ClusterFlags find a cluster as kubectl does: --kubeconfig and --context,
// then KUBECONFIG and ~/.kube/config, then the Pod's own account.
type ClusterFlags struct {
	Kubeconfig string
	Context    string
}

// AddTo declares the flags.
func (f *ClusterFlags) AddTo(flags *pflag.FlagSet) {
	flags.StringVar(&f.Kubeconfig, "kubeconfig", "",
		"kubeconfig file (default $KUBECONFIG, ~/.kube/config, then in-cluster)")
	flags.StringVar(&f.Context, "context", "", "kubeconfig context")
}

// Config returns the cluster's address and credentials, and the context's namespace.
func (f *ClusterFlags) Config() (config *rest.Config, namespace string, err error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = f.Kubeconfig
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules,
		&clientcmd.ConfigOverrides{CurrentContext: f.Context})
	config, err = loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, "", Usagef("no cluster is configured: set KUBECONFIG or pass --kubeconfig")
	}
	if err == nil {
		namespace, _, err = loader.Namespace()
	}
	if err != nil {
		return nil, "", Usage(fmt.Errorf("kubeconfig: %w", err))
	}
	// The server's priority and fairness sets the pace, not the client.
	config.QPS = -1
	return config, namespace, nil
}
