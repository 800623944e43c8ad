package cli

import (
	"github.com/spf13/cobra"

	"github.com/reeve/reeve/internal/cli/console"
	"github.com/reeve/reeve/internal/dev"
)

func newDev(app App) *cobra.Command {
	var options dev.Options
	var local localFlags
	command := &cobra.Command{
		Use:   "dev [DIR] [flags] [-- COMMAND...]",
		Short: "Run an operator on an embedded cluster, reloading it as you edit",
		Long: `Start a real Kubernetes control plane on loopback, install DIR's CRDs, run its
operator, apply its samples, and show each resource with its children.

With COMMAND, run that once the resources have settled, with KUBECONFIG set,
and exit with its status. A DIR with no watches.yaml gives the cluster and its
CRDs alone.`,
		Example: `  reeve dev examples/resourceprune
  reeve dev --once -f my-resource.yaml
  reeve dev . -- reeve kubectl get all`,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			dash := cmd.ArgsLenAtDash()
			if dash >= 0 {
				args, options.Command = args[:dash], args[dash:]
			}
			switch {
			case dash >= 0 && len(options.Command) == 0:
				return console.Usagef("a command must follow --")
			case len(args) > 1:
				return console.Usagef("dev takes one directory, and %q is a second: a command goes after --", args[1])
			}
			if options.Operator, err = local.resolve(cmd, args); err != nil {
				return console.Usage(err)
			}
			options.Sources, options.Notes = local.sources, local.notes
			options.Stdout, options.Stderr = cmd.OutOrStdout(), cmd.ErrOrStderr()
			status, err := dev.Run(cmd.Context(), local.starter(app), options)
			if status == 0 {
				return nil
			}
			return &console.ExitError{Status: status, Err: err}
		},
	}
	flags := command.Flags()
	local.addTo(flags)
	flags.BoolVar(&local.sources.NoSamples, "no-samples", false, "apply no samples")
	flags.BoolVar(&options.Once, "once", false, "exit when all resources have settled, with 1 if one failed")
	flags.StringVar(&options.DataDir, "data", "", "keep the cluster's objects in this directory between runs")
	flags.BoolVar(&options.RBAC, "rbac", false, "run the operator with only the permissions that manifests gives it")
	return command
}
