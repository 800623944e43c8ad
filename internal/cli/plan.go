package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/reeve/reeve/internal/cli/console"
	"github.com/reeve/reeve/internal/kube"
	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/preview"
)

func init() { commands = append(commands, newPlan) }

type planFlags struct {
	projectFlags
	cluster   console.ClusterFlags
	files     []string
	namespace string
}

func newPlan(App) *cobra.Command {
	var f planFlags
	cmd := &cobra.Command{
		Use:   "plan [DIR] [-f RESOURCE]",
		Short: "Show what a reconcile would change on the cluster, and change nothing",
		Args:  cobra.MaximumNArgs(1),
		RunE:  f.run,
	}
	f.addTo(cmd.Flags())
	f.cluster.AddTo(cmd.Flags())
	cmd.Flags().StringArrayVarP(&f.files, "filename", "f", nil, "a file of resources, planned as if applied (default every live resource)")
	cmd.Flags().StringVarP(&f.namespace, "namespace", "n", "", "only this namespace (default all, or for a file the context's)")
	return cmd
}

func (f *planFlags) run(cmd *cobra.Command, args []string) error {
	planner, resources, err := f.open(cmd, args)
	if err != nil {
		return console.Usage(err)
	}
	out, style := cmd.OutOrStdout(), console.StyleFor(cmd.OutOrStdout())
	planned, failed, changes := 0, 0, map[string]int{}
	report := func(plan *preview.Planned) {
		if planned++; plan.Diff != "" {
			fmt.Fprintf(out, "%s\n%s\n", style.Bold("# "+plan.Resource.String()), colourDiff(style, []byte(plan.Diff)))
		}
		for verb, count := range plan.Changes {
			changes[verb] += count
		}
		if !reportPreview(cmd, plan.Report) {
			failed++
		}
	}
	if len(resources) == 0 {
		err = planner.Live(cmd.Context(), f.namespace, report)
	}
	for _, resource := range resources {
		plan, err := planner.File(cmd.Context(), resource)
		if err != nil {
			return err
		}
		report(plan)
	}
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "Resources: %d planned, %d failed. Objects: %d to create, %d to change, %d to delete, %d to prune.\n",
		planned, failed, changes["created"], changes["changed"], changes["deleted"], changes["pruned"])
	if failed > 0 {
		return console.ErrReported
	}
	return nil
}

func (f *planFlags) open(cmd *cobra.Command, args []string) (planner *preview.Planner, resources []manifest.Object, err error) {
	planner = &preview.Planner{}
	if planner.Operator, err = preview.Open(f.location(args)); err != nil {
		return nil, nil, err
	}
	if len(f.files) > 0 {
		objects, err := manifest.Read(f.files, cmd.InOrStdin())
		if err == nil {
			resources, _, err = planner.Split(objects)
		}
		if err != nil {
			return nil, nil, err
		}
	}
	config, namespace, err := f.cluster.Config()
	if err != nil {
		return nil, nil, err
	}
	planner.Namespace = cmp.Or(f.namespace, namespace)
	planner.Cluster, err = kube.NewCluster(cmd.Context(), config, kube.Options{})
	return planner, resources, err
}
