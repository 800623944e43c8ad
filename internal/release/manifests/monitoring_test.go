package manifests_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/reeve/reeve/internal/project"
	"github.com/reeve/reeve/internal/release/manifests"
	"github.com/reeve/reeve/internal/release/rbac"
	"github.com/reeve/reeve/internal/testenv"
)

const alertCases = `
rule_files: [rules.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="a-operator-metrics",namespace="ops"}', values: 1x1500 0x30}
      - {series: 'up{job="a-operator-metrics",namespace="another"}', values: 1x1530}
      - {series: 'reeve_resource_failing_seconds{job="a-operator-metrics",namespace="ops"}', values: 0+60x30}
      - {series: 'reeve_resource_running_seconds{job="a-operator-metrics",namespace="ops"}', values: 0+60x90}
      - {series: 'reeve_resource_paused{job="a-operator-metrics",namespace="ops"}', values: 1x1460}
      - {series: 'workqueue_depth{job="a-operator-metrics",namespace="ops"}', values: 0x100 500x50}
    promql_expr_test:
      - {eval_time: 10m, expr: &firing 'sum by (alertname) (ALERTS{alertstate="firing"})', exp_samples: []}
      - {eval_time: 20m, expr: *firing, exp_samples: [{labels: '{alertname="ResourceFailing"}', value: 1}]}
      - {eval_time: 70m, expr: *firing, exp_samples: [{labels: '{alertname="RunTakesLong"}', value: 1}]}
      - {eval_time: 140m, expr: *firing, exp_samples: [{labels: '{alertname="OperatorFallsBehind"}', value: 1}]}
      - {eval_time: 1450m, expr: *firing, exp_samples: [{labels: '{alertname="ResourcePaused"}', value: 1}]}
      - {eval_time: 1520m, expr: *firing, exp_samples: [{labels: '{alertname="OperatorDown"}', value: 1}]}
`

func TestEachAlertFiresWhenItShould(t *testing.T) {
	promtool, dir := testenv.Program(t, "promtool"), t.TempDir()
	write := func(name, text string) { must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600)) }
	write("play.yml", "- hosts: localhost")
	write("watches.yaml", "- {group: a.example.com, version: v1, kind: A, playbook: play.yml}")
	operator, err := project.Load(project.Location{Dir: dir})
	must(t, err)
	options := manifests.Options{Image: "a", Namespace: "ops", Monitoring: true}
	set, err := manifests.Build(operator, rbac.Rules{}, options)
	must(t, err)
	// The Prometheus operator names the job after the Service.
	if service := find[corev1.Service](t, set, "Service"); service.Name != "a-operator-metrics" {
		t.Errorf("the Service is %s", service.Name)
	}

	i := slices.IndexFunc(set.Objects, func(object map[string]any) bool { return object["kind"] == "PrometheusRule" })
	rules, err := yaml.Marshal(set.Objects[i]["spec"])
	must(t, err)
	write("rules.yaml", string(rules))
	write("cases.yaml", alertCases)
	for _, args := range [][]string{{"check", "rules", "rules.yaml"}, {"test", "rules", "cases.yaml"}} {
		command := exec.Command(promtool, args...)
		command.Dir = dir
		if output, err := command.CombinedOutput(); err != nil {
			t.Errorf("promtool %v: %v\n%s", args, err, output)
		}
	}
}
