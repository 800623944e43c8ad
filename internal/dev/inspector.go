package dev

import (
	"github.com/reeve/reeve/internal/inspect"
	"github.com/reeve/reeve/internal/inspect/page"
	"github.com/reeve/reeve/internal/record"
)

// serveRuns lets `reeve inspect` and a browser see the operator's runs, until stop is called.
func (s *session) serveRuns() (stop func(), err error) {
	s.records.Follow(s.harness.Operator, s.inputs.Project.Root)
	stopRecords, err := inspect.ServeDev(s.records, s.cluster.Kubeconfig())
	if err != nil {
		return nil, err
	}
	url, stopPage, err := page.Serve(s.records, record.Ref{})
	if err != nil {
		stopRecords()
		return nil, err
	}
	if !s.Once {
		s.screen.Step("see each run with `reeve inspect`, or at " + url)
	}
	return func() {
		stopPage()
		stopRecords()
	}, nil
}
