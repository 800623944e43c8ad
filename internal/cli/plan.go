package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reeve/reeve/internal/cli/console"
	"github.com/reeve/reeve/internal/harness/outside"
	"github.com/reeve/reeve/internal/kube"
	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/preview"
	"github.com/reeve/reeve/internal/project"
	"github.com/reeve/reeve/internal/term"
)

type planFlags struct {
	projectFlags
	cluster   console.ClusterFlags
	files     []string
	namespace string
	stubs     string
}

func newPlan() *cobra.Command {
	var f planFlags
	cmd := &cobra.Command{
		Use:   "plan [DIR] [-f RESOURCE]",
		Short: "Show what a reconcile would change on the cluster, and change nothing",
		Args:  cobra.MaximumNArgs(1),
		RunE:  f.run,
	}
	f.addTo(cmd.Flags())
	f.cluster.AddTo(cmd.Flags())
	cmd.Flags().StringArrayVarP(&f.files, "filename", "f", nil,
		"a file of resources, planned as if applied (default every live resource)")
	cmd.Flags().StringVarP(&f.namespace, "namespace", "n", "",
		"only this namespace (default all, or for a file the context's)")
	cmd.Flags().StringVar(&f.stubs, "stubs", "", previewStubsUsage)
	return cmd
}

func (f *planFlags) run(cmd *cobra.Command, args []string) error {
	planner, resources, err := f.open(cmd, args)
	if err != nil {
		return console.Usage(err)
	}
	out, style := cmd.OutOrStdout(), term.StyleFor(cmd.OutOrStdout())
	planned, failed, changes := 0, 0, map[string]int{}
	var heldBack []string
	report := func(plan *preview.Planned) {
		planned++
		heldBack = append(heldBack, plan.HeldBack...)
		if plan.Diff != "" {
			fmt.Fprintf(out, "%s\n%s\n", style.Bold("# "+plan.Resource.String()), colourDiff(style, []byte(plan.Diff)))
		}
		for verb, count := range plan.Changes {
			changes[verb] += count
		}
		plan.Notes = append(plan.Notes, plan.HeldBack...)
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
	summary := fmt.Sprintf(
		"Resources: %d planned, %d failed. Objects: %d to create, %d to change, %d to delete, %d to prune. %s",
		planned, failed, changes["created"], changes["changed"], changes["deleted"], changes["pruned"],
		describeHeldBack("plan", heldBack))
	fmt.Fprintln(out, strings.TrimSpace(summary))
	if failed > 0 {
		return console.ErrReported
	}
	return nil
}

func (f *planFlags) open(cmd *cobra.Command, args []string) (_ *preview.Planner, _ []manifest.Object, err error) {
	var resources []manifest.Object
	planner := &preview.Planner{}
	if planner.Operator, err = project.Load(f.location(args)); err != nil {
		return nil, nil, err
	}
	printPodNotes(cmd, planner.Operator)
	if len(f.files) > 0 {
		objects, err := manifest.Read(f.files, cmd.InOrStdin())
		if err == nil {
			resources, _, err = preview.Split(planner.Operator, objects)
		}
		if err != nil {
			return nil, nil, err
		}
	}
	if planner.Stubs, err = outside.ReadFile(f.stubs); err != nil {
		return nil, nil, err
	}
	config, namespace, err := f.cluster.Config()
	if err != nil {
		return nil, nil, err
	}
	planner.Namespace = cmp.Or(f.namespace, namespace)
	planner.Cluster, err = kube.NewCluster(cmd.Context(), config, kube.Options{})
	return planner, resources, err
}
