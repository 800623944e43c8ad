// Package run is the `run` command. It is apart from the other commands so
// that reeve-operator links none of them.
package run

import (
	"os"
	"runtime"

	"github.com/spf13/cobra"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/reeve/reeve/internal/budget"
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
		Long: "Run the operator in the working directory on a cluster. " +
			"It takes ansible-operator's flags and environment.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	f.addTo(cmd.Flags())
	return cmd
}

func (f *flags) run(cmd *cobra.Command) error {
	log := newLogger(f.zap, cmd.ErrOrStderr())
	ctrllog.SetLogger(log)
	klog.SetLogger(log)
	memory := budget.ForProcess(cmd.Context())

	for name, path := range f.paths() {
		if err := os.Setenv(name, path); err != nil {
			return console.Usage(err)
		}
	}
	options, err := f.options(cmd.Flags(), nil)
	if err != nil {
		return console.Usage(err)
	}
	options.Log, options.Budget = log, memory
	if options.Manager.PprofBindAddress == "" {
		// Go would keep each new stack that it samples for good, for a profile that nobody can ask for.
		runtime.MemProfileRate = 0
	}
	// A fault in the watches file is reported even where there is no cluster.
	config, namespace, clusterErr := f.cluster.Config()
	options.Config = config
	placeLeases(&options, namespace)
	records, stopServing, err := f.inspect.serve(&options, namespace)
	if err != nil {
		return console.Usage(err)
	}
	defer stopServing()
	op, err := operator.New(options)
	if err != nil {
		return err
	}
	if records != nil {
		records.Follow(op, options.Root)
	}
	if clusterErr != nil {
		return clusterErr
	}
	log.Info("starting", "version", version.Version(),
		"watches", len(op.Program().Watches), "namespaces", options.Namespaces, "memoryForOneRunMiB", memory.Share()>>20)
	return op.Start(cmd.Context())
}
