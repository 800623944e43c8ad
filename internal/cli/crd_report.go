package cli

import (
	"cmp"
	"encoding/json"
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
)

// crdReport is the flags and the output that lint and diff share.
type crdReport struct {
	output string
	ignore []string
}

func (r *crdReport) addTo(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&r.output, "output", "o", "text", "text or json")
	cmd.Flags().StringSliceVar(&r.ignore, "ignore", nil, "silence a `CODE`, or CODE:FIELD for one field and all below it")
}

func (r *crdReport) checkFlags(codes []string) error {
	if r.output != "text" && r.output != "json" {
		return console.Usagef("--output is text or json, not %q", r.output)
	}
	for _, pattern := range r.ignore {
		if code, _, _ := strings.Cut(pattern, ":"); !slices.Contains(codes, code) {
			return console.Usagef("--ignore: there is no code %q%s", code, spell.Hint(code, codes))
		}
	}
	return nil
}

// print writes the findings, and returns the error that sets the exit status.
func (r *crdReport) print(w io.Writer, findings []definition.Finding, summary string) error {
	var err error
	if r.output == "json" {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		err = encoder.Encode(map[string][]definition.Finding{"findings": append([]definition.Finding{}, findings...)})
	} else {
		_, err = fmt.Fprintf(w, "%s%s\n", findingsText(console.StyleFor(w), findings), summary)
	}
	if err == nil && countSeverity(findings, finding.Error) > 0 {
		return console.ErrReported
	}
	return err
}

// mostAlike bounds the warnings or safe changes of one code that the text shows
// for a CRD. One that embeds a Pod's schema has thousands, which bury the errors.
const mostAlike = 10

func findingsText(style console.Style, findings []definition.Finding) string {
	type group struct{ crd, code string }
	paint := map[finding.Severity]func(string) string{finding.Error: style.Red, finding.Warning: style.Yellow, finding.Info: style.Green}
	counts := map[group]int{}
	var cutShort []group
	var text strings.Builder
	for _, f := range findings {
		word, g := cmp.Or(f.Class, string(f.Severity)), group{f.CRD, f.Code}
		if word == string(finding.Warning) || word == string(diff.Safe) {
			if counts[g]++; counts[g] == mostAlike+1 {
				cutShort = append(cutShort, g)
			}
			if counts[g] > mostAlike {
				continue
			}
		}
		f.Severity = finding.Severity(paint[f.Severity](word))
		fmt.Fprintln(&text, f.String())
	}
	for _, g := range cutShort {
		fmt.Fprintf(&text, "%s: %d more, which -o json lists [%s]\n", g.crd, counts[g]-mostAlike, g.code)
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
