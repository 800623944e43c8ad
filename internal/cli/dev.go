package cli

import (
	"github.com/spf13/cobra"

	"github.com/reeve/reeve/internal/cli/console"
	"github.com/reeve/reeve/internal/dev"
)

func init() { commands = append(commands, newDev) }

func newDev(app App) *cobra.Command {
	var options dev.Options
	var where projectFlags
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
		RunE: func(cmd *cobra.Command, args []string) error {
			if dash := cmd.ArgsLenAtDash(); dash >= 0 {
				if args, options.Command = args[:dash], args[dash:]; len(options.Command) == 0 {
					return console.Usagef("a command must follow --")
				}
			}
			if len(args) > 1 {
				return console.Usagef("dev takes one directory, and %q is a second: a command goes after --", args[1])
			}
			options.Project = where.location(args)
			options.Stdin, options.Stdout, options.Stderr = cmd.InOrStdin(), cmd.OutOrStdout(), cmd.ErrOrStderr()
			return dev.Run(cmd.Context(), app.StartCluster, options)
		},
	}
	flags := command.Flags()
	where.addTo(flags)
	flags.StringArrayVarP(&options.Files, "filename", "f", nil, "a file or folder to apply instead of the samples (- is stdin)")
	flags.StringArrayVar(&options.Preload, "preload", nil, "a file or folder to apply before the operator starts: other projects' CRDs, input objects")
	flags.BoolVar(&options.NoSamples, "no-samples", false, "apply no samples")
	flags.BoolVar(&options.Once, "once", false, "exit when all resources have settled, with 1 if one failed")
	flags.StringVar(&options.DataDir, "data", "", "keep the cluster's objects in this directory between runs")
	flags.StringVar(&options.Stubs, "stubs", "", "a file of canned replies to exec and logs")
	flags.BoolVar(&options.RBAC, "rbac", false, "run the operator with only the permissions that manifests gives it")
	return command
}
