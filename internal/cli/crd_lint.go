package cli

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/reeve/reeve/internal/cli/console"
	"github.com/reeve/reeve/internal/crd/definition"
	"github.com/reeve/reeve/internal/crd/lint"
	"github.com/reeve/reeve/internal/finding"
	"github.com/reeve/reeve/internal/manifest"
)

func newCRDLint() *cobra.Command {
	var report crdReport
	var checker lint.Checker
	cmd := &cobra.Command{
		Use:   "lint PATH...",
		Short: "Say whether the API server would accept a CRD, and whether it is wise",
		Long: "Errors are the API server's own, and exit 1. Warnings alone exit 0.\n" +
			"Silence a finding with --ignore, or with the same patterns in the CRD's annotation " +
			lint.IgnoreAnnotation + ".",
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			if err := report.checkFlags(lint.Codes); err != nil {
				return err
			}
			checker.Ignore = report.ignore
			collectLessOften()
			perCRD, unreadable := definition.Each(manifest.Documents(paths, cmd.InOrStdin()), paths,
				func(object manifest.Object) ([]definition.Finding, error) {
					return checker.Check(cmd.Context(), object), nil
				})
			if len(perCRD) == 0 {
				return cmp.Or(console.Usage(unreadable), noCRDIn(paths...))
			}
			findings := slices.Concat(perCRD...)
			warnings := countSeverity(findings, finding.Warning)
			summary := fmt.Sprintf("%s: %s, %s", countOf(len(perCRD), "CRD"),
				countOf(countSeverity(findings, finding.Error), "error"), countOf(warnings, "warning"))
			if warnings > 0 {
				summary = "To silence a finding, give CODE or CODE:FIELD to --ignore or to the annotation " +
					lint.IgnoreAnnotation + ".\n" + summary
			}
			return cmp.Or(console.Usage(unreadable), report.print(cmd.OutOrStdout(), findings, summary))
		},
	}
	report.addTo(cmd)
	cmd.Flags().BoolVar(&checker.Costs, "costs", false, "report every CEL rule's share of the cost budget")
	cmd.Flags().BoolVar(&checker.Conventions, "conventions", false,
		"also warn of booleans, floats, unsigned integers, maps, lists without a type, and nested optional objects")
	return cmd
}
