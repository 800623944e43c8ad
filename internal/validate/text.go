package validate

import (
	"bytes"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/reeve/reeve/internal/cli/console"
)

// Text returns a reporter for people. A quiet one leaves out the objects that
// were skipped, or accepted without a warning.
func Text(w io.Writer, style console.Style, quiet bool) Reporter {
	return &textReporter{out: w, style: style, quiet: quiet}
}

type textReporter struct {
	out   io.Writer
	style console.Style
	quiet bool
	text  bytes.Buffer
}

func (r *textReporter) Add(result Result) error {
	if r.quiet && len(result.Causes) == 0 && len(result.Warnings) == 0 {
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
			r.detail(result.File, cause, label)
		}
	}
	for _, warning := range result.placed {
		r.detail(result.File, warning, r.style.Yellow("warning: "))
	}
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
		outcome = r.style.Cyan(outcome) + " (" + result.whySkipped + ")"
	case Unreadable:
		title, outcome = "unreadable", r.style.Red(console.Printable(result.Causes[0].text))
	}
	fmt.Fprintf(&r.text, "%s: %s: %s\n", console.Printable(place(result.File, result.Line)), console.Printable(title), outcome)
}

func (r *textReporter) detail(file string, cause Cause, label string) {
	fmt.Fprintf(&r.text, "  %s: %s%s\n", console.Printable(place(file, cause.Line)), label, console.Printable(cause.text))
}

func (r *textReporter) fields(what string, fields []string) {
	if len(fields) > 0 {
		fmt.Fprintf(&r.text, "  %s\n", r.style.Dim(what+": "+console.Printable(strings.Join(fields, ", "))))
	}
}

func (r *textReporter) Finish(summary Summary) error {
	line := fmt.Sprintf("%d accepted, %d rejected, %d skipped", summary.Accepted, summary.Rejected, summary.Skipped)
	if summary.Unreadable > 0 {
		line += fmt.Sprintf(", %d unreadable", summary.Unreadable)
	}
	_, err := fmt.Fprintln(r.out, line)
	return err
}

// title names the object as Kind namespace/name.
func (r Result) title() string {
	name := r.Name
	if r.Namespace != "" {
		name = r.Namespace + "/" + name
	}
	if title := strings.TrimSpace(r.Kind + " " + name); title != "" {
		return title
	}
	return "document at line " + strconv.Itoa(r.Line)
}

func place(file string, line int) string {
	if line == 0 {
		return file
	}
	return file + ":" + strconv.Itoa(line)
}
