// Package junit writes the XML report that CI systems read.
package junit

import (
	"encoding/xml"
	"io"
)

// Report is a whole run. The zero value is empty.
type Report struct {
	XMLName xml.Name `xml:"testsuites"`
	counts
	Suites []*suite `xml:"testsuite"`
}

type suite struct {
	Name string `xml:"name,attr"`
	counts
	Cases []Case `xml:"testcase"`
}

type counts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
	Skipped  int `xml:"skipped,attr"`
}

// Case is one test. It passed if Failure, Error and Skipped are all nil.
type Case struct {
	Name    string  `xml:"name,attr"`
	Suite   string  `xml:"classname,attr"`
	File    string  `xml:"file,attr"`
	Line    int     `xml:"line,attr,omitempty"`
	Seconds float64 `xml:"time,attr"`
	Failure *Note   `xml:"failure"`
	// Error says that the case could not be run.
	Error   *Note `xml:"error"`
	Skipped *Note `xml:"skipped"`
}

// Note is a one-line message and, if there is more to say, the whole text.
type Note struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// Add appends a case. Consecutive cases of the same Suite share a testsuite element.
func (r *Report) Add(c Case) {
	if len(r.Suites) == 0 || r.Suites[len(r.Suites)-1].Name != c.Suite {
		r.Suites = append(r.Suites, &suite{Name: c.Suite})
	}
	last := r.Suites[len(r.Suites)-1]
	last.Cases = append(last.Cases, c)
	last.count(c)
	r.count(c)
}

func (n *counts) count(c Case) {
	n.Tests++
	switch {
	case c.Failure != nil:
		n.Failures++
	case c.Error != nil:
		n.Errors++
	case c.Skipped != nil:
		n.Skipped++
	}
}

// Write prints the report.
func (r *Report) Write(w io.Writer) error {
	if _, err := io.WriteString(w, xml.Header); err != nil {
		return err
	}
	encoder := xml.NewEncoder(w)
	encoder.Indent("", "  ")
	if err := encoder.Encode(r); err != nil {
		return err
	}
	_, err := io.WriteString(w, "\n")
	return err
}
