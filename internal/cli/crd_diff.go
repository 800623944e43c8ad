package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/client-go/dynamic"

	"github.com/reeve/reeve/internal/cli/console"
	"github.com/reeve/reeve/internal/crd/definition"
	"github.com/reeve/reeve/internal/crd/diff"
	"github.com/reeve/reeve/internal/finding"
	"github.com/reeve/reeve/internal/manifest"
)

type crdDiff struct {
	crdReport
	objects    []string
	useCluster bool
	cluster    console.ClusterFlags
}

func newCRDDiff() *cobra.Command {
	var d crdDiff
	cmd := &cobra.Command{
		Use:   "diff OLD NEW",
		Short: "Class each change to a CRD as safe, risky or breaking",
		Long: "Each side is a file, a folder, REVISION:PATH, or a git revision alone, which takes the other " +
			"side's path.\n" +
			"It exits 1 if a change is breaking.",
		Example: "  reeve crd diff main config/crd --cluster",
		Args:    cobra.ExactArgs(2),
		RunE:    d.run,
	}
	d.addTo(cmd)
	cmd.Flags().StringArrayVar(&d.objects, "objects", nil,
		"name the objects in this file or folder that the change would harm")
	cmd.Flags().BoolVar(&d.useCluster, "cluster", false, "name the objects in the cluster that the change would harm")
	d.cluster.AddTo(cmd.Flags())
	cmd.MarkFlagsMutuallyExclusive("objects", "cluster")
	return cmd
}

func (d *crdDiff) run(cmd *cobra.Command, sides []string) error {
	if err := d.checkFlags(diff.Codes()); err != nil {
		return err
	}
	inputs := slices.Concat(sides, d.objects)
	if slices.Contains(inputs[slices.Index(inputs, manifest.Stdin)+1:], manifest.Stdin) {
		return console.Usagef("standard input can be read only once")
	}
	old, oldFromGit, errOld := diff.Load(cmd.Context(), sides[0], sides[1], cmd.InOrStdin())
	now, _, errNew := diff.Load(cmd.Context(), sides[1], sides[0], cmd.InOrStdin())
	if err := errors.Join(errOld, errNew); err != nil {
		return console.Usage(err)
	}
	// A revision may be from before the first CRD, but a file without one is the wrong file.
	if len(old) == 0 && !oldFromGit {
		return noCRDIn(sides[0])
	}
	if len(now) == 0 {
		return noCRDIn(sides[1])
	}
	pairs := diff.Match(old, now)
	survey, unreadable := d.survey(cmd, pairs)
	var findings []definition.Finding
	for _, pair := range pairs {
		findings = append(findings, pair.Changes()...)
	}
	findings = slices.DeleteFunc(append(findings, survey.Harm...), func(f definition.Finding) bool {
		return f.SilencedBy(d.ignore)
	})
	summary := fmt.Sprintf("%d breaking, %d risky, %d safe",
		countSeverity(findings, finding.Error), countSeverity(findings, finding.Warning), countSeverity(findings,
			finding.Info))
	if d.useCluster || len(d.objects) > 0 {
		summary += "; " + countOf(survey.Objects, "stored object") + " checked"
	}
	return cmp.Or(console.Usage(unreadable), d.print(cmd.OutOrStdout(), findings, summary))
}

func (d *crdDiff) survey(cmd *cobra.Command, pairs []diff.Pair) (diff.Survey, error) {
	if len(d.objects) > 0 {
		return diff.SurveyFiles(cmd.Context(), pairs, d.objects, cmd.InOrStdin())
	}
	if !d.useCluster {
		return diff.Survey{}, nil
	}
	config, _, err := d.cluster.Config()
	if err != nil {
		return diff.Survey{}, err
	}
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return diff.Survey{}, err
	}
	return diff.SurveyCluster(cmd.Context(), pairs, client)
}
