package cli

import (
	"bytes"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/reeve/reeve/internal/check"
	"github.com/reeve/reeve/internal/cli/console"
	"github.com/reeve/reeve/internal/finding"
	"github.com/reeve/reeve/internal/project"
	"github.com/reeve/reeve/internal/term"
)

func newCheck() *cobra.Command {
	var flags projectFlags
	var output string
	var all bool
	cmd := &cobra.Command{
		Use:   "check [DIR]",
		Short: "Say whether an operator will run, without running it",
		Long: `Say whether an operator will run, without running any of it or reaching a cluster.

It finds syntax errors, unknown names and missing files, what needs Python or a
program, and where a resource's text reaches a shell or YAML unquoted.
Errors exit 1. Warnings alone exit 0.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			asText := func(w io.Writer, report *check.Report) error { return writeCheckText(w, report, all) }
			asJSON := writeJSON[*check.Report]
			write, ok := map[string]func(io.Writer, *check.Report) error{"text": asText, "json": asJSON}[output]
			forCI := finding.CIFormats[output]
			if forCI != nil {
				write = func(w io.Writer, report *check.Report) error { return forCI(w, report.Findings) }
			} else if !ok {
				return console.Usagef("--output is %q, and must be text, json, sarif or github", output)
			}
			collectLessOften()
			at := flags.location(args)
			at.ReadPod = checkPod
			operator, err := project.Open(at)
			if err != nil {
				return console.Usage(err)
			}
			report, err := check.Operator(operator)
			if err != nil {
				return console.Usage(err)
			}
			if err = write(cmd.OutOrStdout(), report); err == nil && finding.AnyError(report.Findings) {
				return console.ErrReported
			}
			return err
		},
	}
	flags.addTo(cmd.Flags())
	cmd.Flags().StringVarP(&output, "output", "o", "text", "text, json, sarif or github")
	cmd.Flags().BoolVar(&all, "all", false, "show every warning, and not just the first few of each sort")
	return cmd
}

func writeCheckText(w io.Writer, report *check.Report, all bool) error {
	style := term.StyleFor(w)
	paint := map[finding.Severity]func(string) string{finding.Error: style.Red, finding.Warning: style.Yellow,
		finding.Info: style.Cyan}
	var text bytes.Buffer
	counts, mended := map[finding.Severity]int{}, map[string]bool{}
	for _, f := range report.Findings {
		counts[f.Severity]++
	}
	shown, folded := report.Findings, [][]finding.Finding(nil)
	if !all {
		shown, folded = finding.Fold(report.Findings, func(f finding.Finding) (group, message string) {
			if f.Severity == finding.Error {
				return "", ""
			}
			return f.Code, f.Message
		})
	}
	for _, f := range shown {
		mend := f.Mend
		if mended[mend] {
			f.Mend = ""
		} else {
			mended[mend] = true
		}
		f.File, f.Message, f.Mend = term.Printable(f.File), term.Printable(f.Message), term.Printable(f.Mend)
		f.Severity = finding.Severity(paint[f.Severity](string(f.Severity)))
		fmt.Fprintln(&text, f)
	}
	for _, fold := range folded {
		files := map[string]bool{}
		for _, f := range fold {
			files[f.File] = true
		}
		fmt.Fprintf(&text, "and %d more in %s, which --all shows [%s]\n",
			len(fold), countOf(len(files), "file"), fold[0].Code)
	}
	writeNeeds(&text, &report.Needs)
	fmt.Fprintf(&text, "%s: %s, %s\n",
		verdictOf(report), countOf(counts[finding.Error], "error"), countOf(counts[finding.Warning], "warning"))
	_, err := text.WriteTo(w)
	return err
}
