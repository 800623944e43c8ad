package scenario

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/reeve/reeve/internal/cluster/embedded"
	"github.com/reeve/reeve/internal/project"
	"github.com/reeve/reeve/internal/record"
	"github.com/reeve/reeve/internal/suite"
)

// What needs a cluster is tested by the scripts in e2e/testdata/test.

func operatorWithScenarios(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	err := txtar.Write(txtar.Parse([]byte(`-- watches.yaml --
- {group: example.com, version: v1, kind: App, playbook: play.yml}
-- play.yml --
- hosts: localhost
-- config/all.yaml --
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, spec: {group: example.com, names: {kind: App}}}
---
{apiVersion: example.com/v1, kind: App, metadata: {name: shop}}
-- tests/cases.yaml --
kind: ScenarioSuite
given: {apiVersion: v1, kind: Secret, metadata: {name: key}}
stubs: {ports: [{port: 80}]}
cases:
  - name: life
    stubs: {ports: [{port: 81}]}
    steps:
      - apply: {apiVersion: example.com/v1, kind: App, metadata: {name: a, namespace: home}}
      - expect: {App/a: {}}
      - {edit: {App/a: {spec: {size: -1}}}, refused: negative}
      - {delete: App/a, fails: in use}
  - {name: later, skip: not yet, steps: [{absent: App/a}]}
`)), dir)
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestTheClusterStartsOnceAndOnlyForACaseThatRuns(t *testing.T) {
	starts := 0
	r := New(Options{Start: func(context.Context, embedded.Options) (embedded.Cluster, error) {
		starts++
		return nil, errors.New("no room")
	}})
	suites, faults := r.Discover([]string{operatorWithScenarios(t)})
	if len(faults) > 0 || starts > 0 {
		t.Fatalf("discovery found the faults %v, and started %d clusters", faults, starts)
	}
	var files []string
	failed := 0
	for results := range suite.Run(t.Context(), suites) {
		files = append(files, filepath.Base(results[0].File))
		for _, result := range results {
			if result.Failure == "the cluster did not start: no room" {
				failed++
			}
		}
	}
	// A sample's checks follow the written cases, and the skipped one does not fail.
	if !slices.Equal(files, []string{"cases.yaml", "all.yaml"}) || failed != 1+len(checks) || starts != 1 {
		t.Errorf("ran %v, of which %d cases failed, with %d starts", files, failed, starts)
	}
	if err := r.Close(); err != nil {
		t.Error(err)
	}
}

func TestAScriptHasOnlyTheStepsThatChangeSomething(t *testing.T) {
	scripts, err := Scripts(project.Location{Dir: operatorWithScenarios(t)})
	if err != nil || len(scripts) != 1 {
		t.Fatalf("got %d scripts, %v", len(scripts), err)
	}
	steps, ports := scripts[0].Steps, scripts[0].Stubs.Pods.Ports
	if len(steps) != 2 || steps[0].Fails || steps[1].Title != "step 4" || !steps[1].Fails {
		t.Errorf("the steps are %+v", steps)
	}
	if len(ports) != 2 || ports[0].Port != 81 {
		t.Errorf("the case's stubs do not go before the suite's: %v", ports)
	}
	if scripts[0].Given[0].Namespace() != "home" {
		t.Errorf("what is given is not in the namespace of the first resource: %v", scripts[0].Given[0].Content)
	}
}

func TestBlameNamesTheTaskThatChangedTheField(t *testing.T) {
	ref := record.Ref{Kind: "App", Name: "a"}
	run, before := &record.Run{}, []byte(nil)
	for _, write := range [][2]string{
		{"create", `{"spec": {"a": 1, "b": [1]}}`},
		{"patch", `{"spec": {"a": 1, "b": [2]}}`},
		{"ready", `{"spec": {"a": 1, "b": [2]}, "status": {"conditions": [{"type": "Up", "status": "True"}]}}`},
		{"phase", `{"spec": {"a": 1, "b": [2]}, "status": {"conditions": [{"type": "Up", "status": "True"}], "phase": "x"}}`},
	} {
		change := record.Change{Ref: ref, Before: before, After: []byte(write[1])}
		run.Tasks, before = append(run.Tasks, record.Task{Name: write[0], Changes: []record.Change{change}}), change.After
	}
	for paths, want := range map[string]string{
		"": "create", "spec.a": "create", "spec.b.0": "patch", "spec.b": "patch", "spec.missing": "create",
		"conditions.Up.status": "ready", "status.phase": "phase", "conditions.Ready.status": "",
	} {
		got := runs{run}.blame("App a", strings.Fields(paths)...)
		if (got == "") != (want == "") || !strings.Contains(got, want) {
			t.Errorf("%q: got %q, want the task %q", paths, got, want)
		}
	}
}

func TestADroppedFieldIsReportedOnceUnlessItIsVolatile(t *testing.T) {
	request := record.Request{Dropped: []string{"spec.containers[0].volumeMount", "spec.later"}}
	run := &record.Run{Tasks: []record.Task{{Name: "Write", Requests: []record.Request{request}}}}
	for volatile, want := range map[string]int{"": 2, "spec.later": 1, "spec.containers[0].*": 1, "spec.*": 0} {
		got := runs{run, run}.dropped(strings.Fields(volatile))
		if len(got) != want {
			t.Errorf("with %q: got %q", volatile, got)
		}
	}
}
