package validate

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/reeve/reeve/internal/finding"
	"github.com/reeve/reeve/internal/junit"
	"github.com/reeve/reeve/internal/manifest"
)

// Reporter prints the results of a run as they come.
type Reporter interface {
	Add(Result) error
	Finish(Summary) error
}

// JSON returns a reporter that writes one result a line inside a single document.
func JSON(w io.Writer) Reporter { return &jsonReporter{out: w, skipped: []skip{}} }

type jsonReporter struct {
	out     io.Writer
	started bool
	skipped []skip
}

// skip is an object that has no verdict, and so is not among the results.
type skip struct {
	File   string `json:"file"`
	Line   int    `json:"line"`
	Kind   string `json:"kind"`
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

const jsonOpening = `{"results":[`

func (r *jsonReporter) Add(result Result) error {
	if result.Outcome == Skipped {
		r.skipped = append(r.skipped, skip{result.File, result.Line, result.Kind, result.Name, result.skipText()})
		return nil
	}
	before := ","
	if !r.started {
		before, r.started = jsonOpening+"\n", true
	}
	return r.write(before, result)
}

func (r *jsonReporter) Finish(summary Summary) error {
	before := `],"skipped":`
	if !r.started {
		before = jsonOpening + before
	}
	if err := cmp.Or(r.write(before, r.skipped), r.write(`,"summary":`, summary)); err != nil {
		return err
	}
	_, err := io.WriteString(r.out, "}\n")
	return err
}

func (r *jsonReporter) write(before string, value any) error {
	if _, err := io.WriteString(r.out, before); err != nil {
		return err
	}
	encoder := json.NewEncoder(r.out)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// YAML returns a reporter that writes what would be stored, and leaves
// everything else to another reporter.
func YAML(w io.Writer, rest Reporter) Reporter { return &yamlReporter{out: w, Reporter: rest} }

type yamlReporter struct {
	Reporter
	out       io.Writer
	separator string
}

func (r *yamlReporter) Add(result Result) error {
	if result.Stored != nil {
		text, err := manifest.Marshal(result.Stored)
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintf(r.out, "%s%s", r.separator, text); err != nil {
			return err
		}
		r.separator = "---\n"
	}
	return r.Reporter.Add(result)
}

// JUnit returns a reporter with a test suite for each file and a case for each object.
func JUnit(w io.Writer) Reporter { return &junitReporter{out: w} }

type junitReporter struct {
	out    io.Writer
	report junit.Report
}

func (r *junitReporter) Add(result Result) error {
	c := junit.Case{Name: result.title(), Suite: result.File, File: result.File, Line: result.Line}
	var lines []string
	for _, cause := range result.Causes {
		lines = append(lines, cause.at.String()+": "+cause.text)
	}
	switch result.Outcome {
	case Accepted:
	case Rejected:
		c.Failure = &junit.Note{Message: result.Causes[0].text, Text: strings.Join(lines, "\n")}
	case Unreadable:
		c.Error = &junit.Note{Message: result.Causes[0].text, Text: strings.Join(lines, "\n")}
	case Skipped:
		c.Skipped = &junit.Note{Message: result.skipText()}
	}
	r.report.Add(c)
	return nil
}

func (r *junitReporter) Finish(Summary) error { return r.report.Write(r.out) }

// Findings returns a reporter that gathers causes and warnings, and hands them to one of [finding.CIFormats] at the
// end. The summary goes to another reporter.
func Findings(w io.Writer, write func(io.Writer, []finding.Finding) error, summary Reporter) Reporter {
	return &findingsReporter{out: w, write: write, summary: summary}
}

type findingsReporter struct {
	out      io.Writer
	write    func(io.Writer, []finding.Finding) error
	summary  Reporter
	findings []finding.Finding
}

func (r *findingsReporter) Add(result Result) error {
	add := func(severity finding.Severity, code string, cause Cause) {
		message := cause.text
		if result.Outcome != Unreadable {
			message = result.title() + ": " + message
		}
		r.findings = append(r.findings, finding.Finding{
			Severity: severity, Code: code, Message: message, File: cause.at.File, Line: cause.at.Line,
		})
	}
	for _, cause := range result.Causes {
		if !cause.remark {
			add(finding.Error, cause.Reason, cause)
		}
	}
	for _, warning := range result.placed {
		add(finding.Warning, "Warning", warning)
	}
	return nil
}

func (r *findingsReporter) Finish(summary Summary) error {
	return cmp.Or(r.write(r.out, append(r.findings, summary.Warnings...)), r.summary.Finish(summary))
}
