// Package check reads an operator without running any of it, and says whether
// it will run, what it needs, and what it does to a cluster.
//
// It walks each watch's plan and evaluates every template over the values of
// package symbolic, so that it follows a name through loops and variables, and a
// resource's text to where it is read as code.
package check

import (
	"errors"
	"fmt"

	"github.com/reeve/reeve/internal/ansible/engine"
	"github.com/reeve/reeve/internal/ansible/jinja"
	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/ansible/plugin"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/finding"
	"github.com/reeve/reeve/internal/project"
	"github.com/reeve/reeve/internal/watches"
)

// Report is what is known of an operator.
type Report struct {
	// Native says that nothing needs Python, and that no error hides what might.
	Native bool `json:"native"`
	// Findings are in order of file and line.
	Findings []finding.Finding `json:"findings"`
	Needs    Needs             `json:"needs"`
	// Access is what the roles can be seen to do to the cluster.
	Access []Access `json:"-"`
	// Calls are what they can be seen to do outside it.
	Calls []Call `json:"-"`
}

// checker holds what the analyses of all watches share.
type checker struct {
	project *project.Project
	engine  *play.Engine
	plugins *plugin.Finder
	report  *Report
	notes   map[noteKey]*note
	// outlines are by the program, condition or file that they are of.
	outlines map[outlined]*jinja.Part
	// reached holds the files that a watch can get to, and roles the directories of its roles.
	reached, roles map[string]bool
	accessed       map[accessKey]bool
	// listings are the files below directories.
	listings map[string][]string
	// resolved holds the results of [checker.canonical].
	resolved map[string]string
	// compiled holds the Starlark files that have been read, with their faults.
	compiled map[string]error
	// faultsOnly leaves out what only warnings and Access need, and edited is as for [Faults].
	faultsOnly bool
	edited     []string
}

// Operator checks the operator of a project. Its error is for input that cannot be read at all.
func Operator(p *project.Project) (*Report, error) {
	return (&checker{project: p}).run()
}

// Faults is a quicker [Operator] that returns only what a run would fail on: the errors,
// and the syntax errors and unknown names in files that fit a computed name.
// Unless edited is nil, a role that merely fits a computed name is read only if it holds one of those paths.
func Faults(p *project.Project, edited []string) ([]finding.Finding, error) {
	report, err := (&checker{project: p, faultsOnly: true, edited: edited}).run()
	if err != nil {
		return nil, err
	}
	return report.Findings, nil
}

func (c *checker) run() (*Report, error) {
	p := c.project
	if p.WatchesFile == "" {
		return nil, fmt.Errorf("%s has no watches.yaml: name the operator's directory, or pass --watches-file", p.Root)
	}
	settings, err := watches.Settings(p.Root)
	if err != nil {
		return nil, err
	}
	file, err := watches.Load(p.WatchesFile, settings)
	if _, placed := errors.AsType[*value.SourceError](err); err != nil && !placed {
		return nil, err
	}
	c.engine, c.plugins, c.report = engine.New(settings), plugin.NewFinder(settings), &Report{}
	c.notes, c.outlines, c.accessed = map[noteKey]*note{}, map[outlined]*jinja.Part{}, map[accessKey]bool{}
	c.reached, c.roles = map[string]bool{}, map[string]bool{}
	c.listings, c.resolved, c.compiled = map[string][]string{}, map[string]string{}, map[string]error{}
	c.watchFaults(err)
	if p.Pod.Refusal != nil {
		c.fault(invalidFlag, p.Pod.Refusal, value.Position{}, certain)
	}
	for _, setting := range watches.ImageSettings(p.Root) {
		c.add(imageSetting, setting.Position, certain,
			"%s holds unless the environment sets it, and reeve build puts it in the image", setting)
	}
	if file != nil {
		c.watches(file)
	}
	// The role of a faulty watch is not known to be unused.
	if err == nil && !c.faultsOnly {
		c.unreached()
		c.checkVersions()
	}
	for _, key := range c.engine.TakeRepeatedKeys() {
		if !c.faultsOnly {
			c.add(repeatedKey, key.Position, certain, "%s", key.Message)
		}
	}
	c.writeReport()
	return c.report, nil
}
