package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/rest"
	"k8s.io/component-base/cli"
	kubectl "k8s.io/kubectl/pkg/cmd"
	"k8s.io/kubectl/pkg/cmd/plugin"
	kubectlutil "k8s.io/kubectl/pkg/cmd/util"

	"github.com/reeve/reeve/internal/cluster/embedded"
)

var errNoDevCluster = errors.New(
	"no `reeve dev` cluster is running: start one, or name a cluster with KUBECONFIG or --kubeconfig")

func newKubectl() *cobra.Command {
	return &cobra.Command{
		Use:                "kubectl [ARG]...",
		Short:              "Run kubectl, on the running dev cluster unless a kubeconfig is given",
		DisableFlagParsing: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			streams := genericiooptions.IOStreams{In: cmd.InOrStdin(), Out: cmd.OutOrStdout(), ErrOut: cmd.ErrOrStderr()}
			connected, err := chooseCluster(args, streams.ErrOut)
			if err != nil {
				return err
			}
			flags := genericclioptions.NewConfigFlags(true).WithDeprecatedPasswordFlag().
				WithDiscoveryBurst(300).WithDiscoveryQPS(50).WithWarningPrinter(streams)
			if !connected {
				flags.WrapConfigFn = refuseToConnect
			}
			// kubectl handles signals, prints its errors and exits by itself.
			signal.Reset()
			root := kubectl.NewDefaultKubectlCommandWithArgs(kubectl.KubectlOptions{
				PluginHandler: kubectl.NewDefaultPluginHandler(plugin.ValidPluginFilenamePrefixes),
				Arguments:     append([]string{"kubectl"}, args...),
				ConfigFlags:   flags,
				IOStreams:     streams,
			})
			root.SetArgs(append([]string{}, args...))
			kubectlutil.CheckErr(cli.RunNoErrOutput(root))
			return nil
		},
	}
}

// chooseCluster points KUBECONFIG at the dev cluster, unless the user has named
// a cluster. It never falls back on ~/.kube/config, which may be production.
func chooseCluster(args []string, notes io.Writer) (connected bool, err error) {
	if end := slices.Index(args, "--"); end >= 0 {
		args = args[:end]
	}
	named := slices.ContainsFunc(args, func(arg string) bool {
		return arg == "--kubeconfig" || strings.HasPrefix(arg, "--kubeconfig=")
	})
	if named || os.Getenv("KUBECONFIG") != "" {
		return true, nil
	}
	chosen, found := devCluster(notes)
	if !found {
		return false, os.Setenv("KUBECONFIG", os.DevNull)
	}
	// kubectl's cache is keyed by port, so it must not outlive the cluster.
	cache := filepath.Join(filepath.Dir(chosen.Kubeconfig), "kubectl-cache")
	return true, errors.Join(os.Setenv("KUBECONFIG", chosen.Kubeconfig), os.Setenv("KUBECACHEDIR", cache))
}

// devCluster returns the running one that is meant from this directory. If there are others, it names them.
func devCluster(notes io.Writer) (chosen embedded.Instance, found bool) {
	here, _ := os.Getwd()
	running := embedded.Running(here)
	if len(running) == 0 {
		return chosen, false
	}
	if len(running) > 1 {
		fmt.Fprintf(notes, "reeve: %d dev clusters are running; using the one for %s. The others:\n",
			len(running), running[0].Project)
		for _, other := range running[1:] {
			fmt.Fprintf(notes, "  KUBECONFIG=%s  # %s\n", other.Kubeconfig, other.Project)
		}
	}
	return running[0], true
}

// refuseToConnect lets kubectl do what needs no cluster, and ends it at its first connection.
func refuseToConnect(config *rest.Config) *rest.Config {
	config.Dial = func(context.Context, string, string) (net.Conn, error) {
		fmt.Fprintln(os.Stderr, "reeve:", errNoDevCluster)
		os.Exit(2)
		return nil, errNoDevCluster
	}
	return config
}
