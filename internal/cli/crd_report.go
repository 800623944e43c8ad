package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reeve/reeve/internal/cli/console"
	"github.com/reeve/reeve/internal/crd/definition"
	"github.com/reeve/reeve/internal/crd/diff"
	"github.com/reeve/reeve/internal/finding"
	"github.com/reeve/reeve/internal/spell"
	"github.com/reeve/reeve/internal/term"
)

// crdReport is the flags and the output that lint and diff share.
type crdReport struct {
	output string
	ignore []string
}

func (r *crdReport) addTo(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&r.output, "output", "o", "text", "text, json, sarif or github")
	cmd.Flags().StringSliceVar(&r.ignore, "ignore", nil,
		"silence a `CODE`, or CODE:FIELD for one field and all below it")
}

func (r *crdReport) checkFlags(codes []string) error {
	if r.output != "text" && r.output != "json" && finding.CIFormats[r.output] == nil {
		return console.Usagef("--output is text, json, sarif or github, not %q", r.output)
	}
	for _, pattern := range r.ignore {
		code, _, _ := strings.Cut(pattern, ":")
		if !slices.Contains(codes, code) {
			return console.Usagef("--ignore: there is no code %q%s", code, spell.Hint(code, codes))
		}
	}
	return nil
}

// print writes the findings, and returns the error that sets the exit status.
func (r *crdReport) print(w io.Writer, findings []definition.Finding, summary string) error {
	var err error
	write := finding.CIFormats[r.output]
	if write != nil {
		plain := make([]finding.Finding, len(findings))
		for i, f := range findings {
			plain[i] = f.Finding
		}
		err = write(w, plain)
	} else if r.output == "json" {
		err = writeJSON(w, map[string][]definition.Finding{"findings": append([]definition.Finding{}, findings...)})
	} else {
		_, err = fmt.Fprintf(w, "%s%s\n", findingsText(term.StyleFor(w), findings), summary)
	}
	if err == nil && countSeverity(findings, finding.Error) > 0 {
		return console.ErrReported
	}
	return err
}

func findingsText(style term.Style, findings []definition.Finding) string {
	paint := map[finding.Severity]func(string) string{
		finding.Error: style.Red, finding.Warning: style.Yellow, finding.Info: style.Green,
	}
	word := func(f definition.Finding) string { return cmp.Or(f.Class, string(f.Severity)) }
	shown, folded := finding.Fold(findings, func(f definition.Finding) (group, message string) {
		if word(f) != string(finding.Warning) && word(f) != string(diff.Safe) {
			return "", ""
		}
		return f.CRD + " " + f.Code, f.String()
	})
	var text strings.Builder
	for _, f := range shown {
		f.Severity = finding.Severity(paint[f.Severity](word(f)))
		fmt.Fprintln(&text, f.String())
	}
	for _, fold := range folded {
		fmt.Fprintf(&text, "%s: %d more, which -o json lists [%s]\n", fold[0].CRD, len(fold), fold[0].Code)
	}
	return text.String()
}

func countSeverity(findings []definition.Finding, severity finding.Severity) (count int) {
	for _, f := range findings {
		if f.Severity == severity {
			count++
		}
	}
	return count
}

func countOf(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", count, noun)
}
