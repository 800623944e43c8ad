// Package run is the `run` command. It is apart from the other commands so
// that reeve-operator links none of them.
package run

import (
	"os"
	"runtime"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/reeve/reeve/internal/cli/console"
	"github.com/reeve/reeve/internal/operator"
	"github.com/reeve/reeve/internal/version"
)

// Command returns `run`.
func Command() *cobra.Command {
	var f flags
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Run the operator in the working directory on a cluster",
		Long:  "Run the operator in the working directory on a cluster. It takes ansible-operator's flags and environment.",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	f.addTo(cmd.Flags())
	return cmd
}

func (f *flags) run(cmd *cobra.Command) error {
	log := newLogger(f.zap, cmd.ErrOrStderr())
	ctrllog.SetLogger(log)
	klog.SetLogger(log)
	// Without a container's limit there is nothing to follow, which is no fault.
	_, _ = memlimit.Set()
	// A small operator's heap is a few megabytes, and would be collected every
	// few dozen runs. These pages are never touched, so they cost only the garbage that they allow.
	defer runtime.KeepAlive(make([]byte, 8<<20))

	for name, path := range map[string]string{"ANSIBLE_ROLES_PATH": f.rolesPath, "ANSIBLE_COLLECTIONS_PATH": f.collectionsPath} {
		if path != "" {
			if err := os.Setenv(name, path); err != nil {
				return console.Usage(err)
			}
		}
	}
	options, err := f.options(cmd.Flags())
	if err != nil {
		return console.Usage(err)
	}
	options.Log = log
	// A fault in the watches file is reported even where there is no cluster.
	config, namespace, clusterErr := f.cluster.Config()
	options.Config = config
	placeLeases(&options, namespace)
	op, err := operator.New(options)
	if err != nil {
		return err
	}
	if clusterErr != nil {
		return clusterErr
	}
	log.Info("starting", "version", version.Version(), "watches", len(op.Program().Watches), "namespaces", options.Namespaces)
	return op.Start(cmd.Context())
}
