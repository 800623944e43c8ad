package operator_test

import (
	"context"
	"encoding/json"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/go-logr/logr"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/reeve/reeve/internal/operator"
	"github.com/reeve/reeve/internal/record"
)

// startInProcess runs an operator until the test ends.
func (r *rig) startInProcess(options operator.Options) *operator.Operator {
	ctrllog.SetLogger(logr.Discard())
	options.Root, options.WatchesFile, options.Config = r.dir, filepath.Join(r.dir, "watches.yaml"), r.proxy.Config
	op, err := operator.New(options)
	r.must(err)
	ctx, stop := context.WithCancel(r.Context())
	var running sync.WaitGroup
	r.Cleanup(running.Wait)
	r.Cleanup(stop)
	running.Go(func() {
		if err := op.Start(ctx); err != nil {
			r.Error(err)
		}
	})
	return op
}

func TestObserversGetTheRecordOfEachRun(t *testing.T) {
	r := newRig(t, "reconcilePeriod: 1h", `
- k8s: {definition: {apiVersion: v1, kind: Secret, metadata: {name: a, namespace: NS}, stringData: {key: "{{ password }}"}}}
  vars: {password: "{{ lookup('k8s', kind='Secret', namespace='NS', resource_name='given').data.key | b64decode }}"}
`+configMap+`
- {name: Refused, k8s: {api_version: v1, kind: ConfigMap, name: "{{ text }}", namespace: NS}, ignore_errors: true}
`)
	r.create("{apiVersion: v1, kind: Secret, metadata: {name: given}, stringData: {key: correct-horse-battery}}")
	ended, gone := make(chan *record.Run, 10), make(chan record.Resource, 10)
	op := r.startInProcess(operator.Options{Observers: []record.Observer{{
		Ended: func(run *record.Run) { ended <- run }, Gone: func(resource record.Resource) { gone <- resource },
	}}})
	wantRun := func(parts ...string) {
		t.Helper()
		text, err := json.Marshal(<-ended)
		r.must(err)
		for _, part := range parts {
			if !strings.Contains(string(text), r.expand(part)) {
				t.Errorf("%s lacks %s", text, part)
			}
		}
		if strings.Contains(string(text), "horse") || strings.Contains(string(text), "Y29ycmVjdC1ob3JzZS1iYXR0ZXJ5") {
			t.Errorf("%s has the secret", text)
		}
	}
	r.widget("a", "text: first")
	wantRun(`"outcome":"succeeded"`, `"change":"created"`, `+  key: '********`, `+  text: first\n`)
	r.patch("Widget", "a", "spec: {text: Second}")
	wantRun(`"trigger":{"reason":"spec-changed","fields":["spec.text"],"manager":"tester"}`,
		`-  text: '******** (before)'\n+  text: Second\n`,
		`"resource":"secrets","sent":false`, `"sent":true,"httpStatus":422`,
		`{"name":"text","value":"Second","source":"spec"`, `"doubts":[{"task":"Refused"`)

	resources, _ := op.Resources()
	if len(resources) != 1 || resources[0].NextReason != record.Period || len(resources[0].Conditions()) != 4 {
		t.Errorf("the operator serves %+v", resources)
	}
	r.delete("Widget", "a")
	if resource := <-gone; resource.Name != "a" {
		t.Errorf("%s is gone", resource)
	}
}
