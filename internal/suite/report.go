package suite

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/reeve/reeve/internal/junit"
	"github.com/reeve/reeve/internal/source"
	"github.com/reeve/reeve/internal/term"
)

// Report prints results as they come, and keeps them for the files that CI reads.
type Report struct {
	Out   io.Writer
	Style term.Style
	// Quiet leaves out the cases that did not fail.
	Quiet bool

	Passed, Failed, Skipped int

	junit  junit.Report
	matrix []matrixRow
}

type matrixRow struct {
	Name string `json:"name"`
	*Verdict
	File   string `json:"file"`
	Passed bool   `json:"passed"`
}

// AddFault counts a suite that could not be loaded as a failure.
func (r *Report) AddFault(fault error) {
	r.Failed++
	fmt.Fprintf(r.Out, "%s %s\n", r.Style.Red("FAIL"), term.Printable(fault.Error()))
	c := junit.Case{Name: "load", Error: &junit.Note{Message: fault.Error()}}
	if located, ok := errors.AsType[*source.Error](fault); ok {
		c.Suite, c.File, c.Line = located.File, located.File, located.Line
	}
	r.junit.Add(c)
}

// AddSuite takes the results of one suite.
func (r *Report) AddSuite(results []Result) {
	var text strings.Builder
	for _, result := range results {
		r.record(result)
		if !r.Quiet || result.Failure != "" {
			r.describe(&text, result)
		}
	}
	if text.Len() == 0 {
		return
	}
	heading := results[0].File
	if name := results[0].Suite; name != "" {
		heading += " (" + name + ")"
	}
	fmt.Fprintf(r.Out, "%s\n%s", r.Style.Bold(term.Printable(heading)), &text)
}

func (r *Report) record(result Result) {
	c := junit.Case{
		Name: result.Name, Suite: result.File, File: result.File, Line: result.Line,
		Seconds: float64(result.Duration.Milliseconds()) / 1000,
	}
	switch {
	case result.Skip != "":
		r.Skipped++
		c.Skipped = &junit.Note{Message: result.Skip}
	case result.Failure != "":
		r.Failed++
		summary, _, _ := strings.Cut(result.Failure, "\n")
		c.Failure = &junit.Note{Message: summary, Text: result.Failure}
	default:
		r.Passed++
	}
	r.junit.Add(c)
	if result.Verdict != nil {
		r.matrix = append(r.matrix, matrixRow{result.Name, result.Verdict, result.File, result.Failure == ""})
	}
}

func (r *Report) describe(w io.Writer, result Result) {
	name := term.Printable(result.Name)
	switch {
	case result.Skip != "":
		fmt.Fprintf(w, "  %s %s: %s\n", r.Style.Cyan("skip"), name, term.Printable(result.Skip))
	case result.Failure != "":
		fmt.Fprintf(w, "  %s %s\n", r.Style.Red("FAIL"), name)
		for line := range strings.Lines(fmt.Sprintf("%s:%d: %s", result.File, result.Line, result.Failure)) {
			fmt.Fprintf(w, "       %s\n", r.colourDiff(term.Printable(strings.TrimSuffix(line, "\n"))))
		}
	case result.Verdict != nil && result.Verdict.Rule != NoRule:
		fmt.Fprintf(w, "  %s   %s %s\n", r.Style.Green("ok"), name,
			r.Style.Dim("("+result.Verdict.Actual+": "+result.Verdict.Rule+")"))
	case result.Note != "":
		fmt.Fprintf(w, "  %s   %s %s\n", r.Style.Green("ok"), name, r.Style.Dim("("+term.Printable(result.Note)+")"))
	default:
		fmt.Fprintf(w, "  %s   %s\n", r.Style.Green("ok"), name)
	}
}

func (r *Report) colourDiff(line string) string {
	switch {
	case strings.HasPrefix(line, "-"):
		return r.Style.Red(line)
	case strings.HasPrefix(line, "+"):
		return r.Style.Green(line)
	}
	return line
}

// Finish prints the last line.
func (r *Report) Finish() error {
	_, err := fmt.Fprintf(r.Out, "%d passed, %d failed, %d skipped\n", r.Passed, r.Failed, r.Skipped)
	return err
}

// WriteJUnit writes every result as JUnit XML.
func (r *Report) WriteJUnit(w io.Writer) error { return r.junit.Write(w) }

// WriteMatrix writes the verdicts as JSON.
func (r *Report) WriteMatrix(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(map[string][]matrixRow{"cases": append([]matrixRow{}, r.matrix...)})
}
