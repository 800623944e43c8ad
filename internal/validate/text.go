package validate

import (
	"bytes"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/reeve/reeve/internal/source"
	"github.com/reeve/reeve/internal/term"
)

// Text returns a reporter for people. A quiet one leaves out what was accepted without a warning, and what was skipped
// for a reason that the summary tells in full.
func Text(w io.Writer, style term.Style, quiet bool) Reporter {
	return &textReporter{out: w, style: style, quiet: quiet}
}

type textReporter struct {
	out   io.Writer
	style term.Style
	quiet bool
	text  bytes.Buffer
}

func (r *textReporter) Add(result Result) error {
	if r.quiet && len(result.Causes) == 0 && len(result.Warnings) == 0 && result.skipDetail == "" {
		return nil
	}
	r.text.Reset()
	r.heading(result)
	if result.Outcome != Unreadable {
		for _, cause := range result.Causes {
			label := ""
			if cause.remark {
				label = r.style.Dim("note: ")
			}
			r.detail(cause, label)
		}
	}
	for _, warning := range result.placed {
		r.detail(warning, r.style.Yellow("warning: "))
	}
	r.fields("substituted", result.Substituted)
	r.fields("not checked", result.Unchecked)
	if result.Accepted {
		r.fields("pruned", result.Pruned)
		r.fields("defaulted", result.Defaulted)
		r.fields("not stored", result.Dropped)
	}
	_, err := r.out.Write(r.text.Bytes())
	return err
}

func (r *textReporter) heading(result Result) {
	title, outcome := result.title(), string(result.Outcome)
	if result.Update {
		outcome = "update " + outcome
	}
	switch result.Outcome {
	case Accepted:
		outcome = r.style.Green(outcome)
	case Rejected:
		outcome = r.style.Red(outcome)
	case Skipped:
		outcome = r.style.Cyan(outcome) + " (" + term.Printable(result.skipText()) + ")"
	case Unreadable:
		title, outcome = "unreadable", r.style.Red(term.Printable(result.Causes[0].text))
	}
	if result.Schema != "" {
		outcome += r.style.Dim(" by a JSON Schema, which is weaker than its CRD")
	}
	if result.Outcome != Skipped || result.Kind != "" {
		outcome = term.Printable(title) + ": " + outcome
	}
	fmt.Fprintf(&r.text, "%s: %s\n", term.Printable(source.At(result.File, result.Line).String()), outcome)
	if result.Build != "" && len(result.Causes)+len(result.Warnings) > 0 {
		r.fields("built from", []string{result.Build})
	}
}

func (r *textReporter) detail(cause Cause, label string) {
	fmt.Fprintf(&r.text, "  %s: %s%s\n", term.Printable(cause.at.String()), label, term.Printable(cause.text))
}

func (r *textReporter) fields(what string, fields []string) {
	if len(fields) > 0 {
		fmt.Fprintf(&r.text, "  %s\n", r.style.Dim(what+": "+term.Printable(strings.Join(fields, ", "))))
	}
}

func (r *textReporter) Finish(summary Summary) error {
	r.text.Reset()
	for _, warning := range summary.Warnings {
		at := source.At(warning.File, warning.Line).String()
		fmt.Fprintf(&r.text, "%s: %s%s\n", term.Printable(at), r.style.Yellow("warning: "),
			term.Printable(warning.Message))
	}
	r.gaps("Not checked:", summary.NotChecked)
	r.gaps("Checked in part:", summary.PartlyChecked)
	fmt.Fprintf(&r.text, "%d accepted, %d rejected, %d skipped", summary.Accepted, summary.Rejected, summary.Skipped)
	if summary.Unreadable > 0 {
		fmt.Fprintf(&r.text, ", %d unreadable", summary.Unreadable)
	}
	_, err := fmt.Fprintln(r.out, r.text.String())
	return err
}

func (r *textReporter) gaps(heading string, gaps []Gap) {
	const mostKinds = 8
	if len(gaps) > 0 {
		fmt.Fprintln(&r.text, heading)
	}
	for _, gap := range gaps {
		kinds := strings.Join(gap.Kinds[:min(len(gap.Kinds), mostKinds)], ", ")
		if len(gap.Kinds) > mostKinds {
			kinds += fmt.Sprintf(" and %d more kinds", len(gap.Kinds)-mostKinds)
		}
		if kinds != "" {
			kinds = " (" + term.Printable(kinds) + ")"
		}
		fmt.Fprintf(&r.text, "  %d: %s%s\n", gap.Count, gap.Reason, kinds)
	}
}

// title names the object as Kind namespace/name.
func (r Result) title() string {
	name := r.Name
	if r.Namespace != "" {
		name = r.Namespace + "/" + name
	}
	title := strings.TrimSpace(r.Kind + " " + name)
	if title != "" {
		return title
	}
	return "document at line " + strconv.Itoa(r.Line)
}
