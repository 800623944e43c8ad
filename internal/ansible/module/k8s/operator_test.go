package k8s_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/reeve/reeve/internal/ansible/module"
)

func TestRequeueAfter(t *testing.T) {
	plan := role(t, `
- requeue_after: {time: "{{ time }}"}
- set_fact: {went_on: true}
`)
	run := &module.Run{CanRequeue: true}
	result := mustPass(t, plan.Run(module.WithRun(t.Context(), run), withVars("time", "1m30s")))
	if !result.Unfinished || result.Facts.Len() > 0 || run.RequeueAfter == nil || *run.RequeueAfter != 90*time.Second {
		t.Errorf("in an operator: got %+v and %+v", result, run.RequeueAfter)
	}
	result = mustPass(t, plan.Run(t.Context(), withVars("time", "5s")))
	if result.Facts.Len() == 0 {
		t.Error("the run ended outside an operator")
	}
	result = plan.Run(t.Context(), withVars("time", "soon"))
	if !result.Failed() ||
		!strings.Contains(result.Failures[0].Msg, "invalid time") {
		t.Errorf("a bad time gave %v", result.Failures)
	}
}

func TestMetrics(t *testing.T) {
	registry := prometheus.NewRegistry()
	plan := role(t, `
- osdk_metric: {name: runs, description: d, counter: {increment: yes}}
- osdk_metric: {name: runs, description: another, counter: {add: 2}}
- osdk_metric: {name: level, description: d, gauge: {set: 10}}
- osdk_metric: {name: level, description: d, gauge: {subtract: 4}}
- osdk_metric: {name: sizes, description: d, histogram: {observe: 1.5}}
- osdk_metric: {name: times, description: d, summary: {observe: 2}}
- osdk_metric: "{{ item | combine({'description': 'd'}) }}"
  loop: [{name: runs, gauge: {set: 1}}, {name: runs, counter: {add: -1}}, {name: runs}, {name: a b, counter: {}}]
  register: refused
  ignore_errors: true
- assert: {that: refused.results | select('failed') | length == 4}
`)
	for range 2 {
		mustPass(t, plan.Run(module.WithRun(t.Context(), &module.Run{Metrics: registry}), withVars()))
	}
	families, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]float64{}
	for _, family := range families {
		m := family.GetMetric()[0]
		got[family.GetName()] = m.GetCounter().GetValue() + m.GetGauge().GetValue() +
			m.GetHistogram().GetSampleSum() + m.GetSummary().GetSampleSum()
	}
	diff := cmp.Diff(map[string]float64{"runs": 6, "level": 6, "sizes": 3, "times": 4}, got)
	if diff != "" {
		t.Error(diff)
	}
}
