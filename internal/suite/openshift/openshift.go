// Package openshift runs the CRD test suites of github.com/openshift/api as they are.
package openshift

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/suite"
)

// spec is a suite's file. Upstream ignores other keys, and its files rely on that.
type spec struct {
	Name         string
	CRDName      string
	FeatureGates []string
	Version      string
	Tests        struct{ OnCreate, OnUpdate []caseSpec }
}

// caseSpec holds YAML documents inside strings.
type caseSpec struct {
	Name                               string
	Initial, Updated, Expected         string
	ExpectedError, ExpectedStatusError string
	InitialCRDPatches                  []json.RawMessage

	isUpdate bool
}

// Format returns the format.
func Format() suite.Format {
	l := &loader{}
	return suite.Format{Mark: "crdName", Load: l.load}
}

// loader shares a CRD's files between consecutive suites, and remembers no
// earlier ones, so that what they compiled is freed once they have run.
type loader struct {
	last  *family
	gates gateFiles
}

func (l *loader) load(document manifest.Object) (*suite.Suite, error) {
	if document.Get("crdName") == nil || document.Kind() != "" && document.Get("tests") == nil {
		return nil, nil
	}
	var s spec
	encoded, err := json.Marshal(document.Content)
	if err == nil {
		err = json.Unmarshal(encoded, &s)
	}
	if err != nil {
		return nil, document.Errorf("", "not a valid suite: %w", err)
	}
	dir := filepath.Join(filepath.Dir(document.File), "..", "..", "zz_generated.crd-manifests")
	if l.last == nil || l.last.dir != dir || l.last.name != s.CRDName {
		l.last = newFamily(dir, s.CRDName)
	}
	family := l.last
	targets := sync.OnceValues(func() ([]target, error) { return family.choose(s, &l.gates) })

	skip := whyNeverRun(document.File, dir)
	loaded := &suite.Suite{Name: s.Name, File: document.File}
	add := func(list string, cases []caseSpec) {
		for i, c := range cases {
			c.isUpdate = list == "onUpdate"
			loaded.Cases = append(loaded.Cases, suite.Case{
				Name: c.Name, Line: document.LineAt("tests", list, strconv.Itoa(i)), Skip: skip,
				Run: func(ctx context.Context) suite.Outcome { return c.runOnAll(ctx, targets) },
			})
		}
	}
	add("onCreate", s.Tests.OnCreate)
	add("onUpdate", s.Tests.OnUpdate)
	return loaded, nil
}

// whyNeverRun recognises the suites that upstream has left directly in a tests
// folder, where it does not look for them and they have no CRD.
func whyNeverRun(file, crdDir string) string {
	folder, _ := filepath.Abs(filepath.Dir(file))
	if _, err := os.Stat(crdDir); err != nil && filepath.Base(folder) == "tests" {
		return "upstream runs only the suites in tests/CRD/"
	}
	return ""
}

// runOnAll passes when the case passes on every CRD file that its suite selects.
func (c caseSpec) runOnAll(ctx context.Context, selected func() ([]target, error)) (outcome suite.Outcome) {
	targets, err := selected()
	if err != nil {
		return suite.Failf("%v", err)
	}
	for _, target := range targets {
		outcome = c.run(ctx, target)
		if outcome.Failure != "" {
			outcome.Failure = "with " + filepath.Base(target.file.File) + ": " + outcome.Failure
			break
		}
	}
	return outcome
}
