package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/reeve/reeve/internal/check"
	"github.com/reeve/reeve/internal/cli/console"
	"github.com/reeve/reeve/internal/finding"
	"github.com/reeve/reeve/internal/project"
)

func init() { commands = append(commands, newCheck) }

func newCheck(App) *cobra.Command {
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
			write, ok := map[string]func(io.Writer, *check.Report) error{"text": asText, "json": writeCheckJSON}[output]
			if !ok {
				return console.Usagef("--output is %q, and must be text or json", output)
			}
			collectLessOften()
			operator, err := project.Open(flags.location(args))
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
	cmd.Flags().StringVarP(&output, "output", "o", "text", "text or json")
	cmd.Flags().BoolVar(&all, "all", false, "show every warning, and not just the first few of each sort")
	return cmd
}

func writeCheckJSON(w io.Writer, report *check.Report) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(report)
}

func writeCheckText(w io.Writer, report *check.Report, all bool) error {
	style := console.StyleFor(w)
	paint := map[finding.Severity]func(string) string{finding.Error: style.Red, finding.Warning: style.Yellow, finding.Info: style.Cyan}
	var text bytes.Buffer
	counts, mended := map[finding.Severity]int{}, map[string]bool{}
	for _, f := range report.Findings {
		counts[f.Severity]++
	}
	shown, folded := report.Findings, []check.Fold(nil)
	if !all {
		shown, folded = report.Digest()
	}
	for _, f := range shown {
		if mend := f.Mend; mended[mend] {
			f.Mend = ""
		} else {
			mended[mend] = true
		}
		f.File, f.Message, f.Mend = console.Printable(f.File), console.Printable(f.Message), console.Printable(f.Mend)
		f.Severity = finding.Severity(paint[f.Severity](string(f.Severity)))
		fmt.Fprintln(&text, f)
	}
	for _, fold := range folded {
		fmt.Fprintf(&text, "and %d more in %s, which --all shows [%s]\n", fold.Findings, countOf(fold.Files, "file"), fold.Code)
	}
	verdict := "needs Python"
	if report.Native {
		verdict = "native"
	}
	fmt.Fprintf(&text, "%s: %s, %s\n", verdict, countOf(counts[finding.Error], "error"), countOf(counts[finding.Warning], "warning"))
	_, err := text.WriteTo(w)
	return err
}
