package operator_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	pause  = `metadata: {annotations: {reeve.dev/pause: "true"}}`
	resume = `metadata: {annotations: {reeve.dev/pause: null}}`
)

func TestAPausedResourceIsNeitherRunNorFinalized(t *testing.T) {
	r := newRig(t, "watchAnnotationsChanges: true, finalizer: {name: GROUP/cleanup, vars: {text: last}}", configMap)
	metrics := r.freeAddress()
	r.start("--metrics-bind-address", metrics)
	r.widget("a", "text: first")
	r.ready("a")
	r.patch("Widget", "a", pause)
	r.condition("a", "Paused", "True")
	r.patch("ConfigMap", "a", "data: {text: by hand}")
	r.patch("Widget", "a", "{metadata: {annotations: {reeve.dev/rerun: now}}, spec: {text: second}}")
	r.condition("a", "Ready", "Unknown")
	r.exactRuns("a", 1)
	r.awaitPage("http://"+metrics+"/metrics", http.StatusOK,
		`reeve_resource_paused{group="GROUP",kind="Widget",name="a",namespace="NS",version="v1"} 1`)

	r.patch("Widget", "a", resume)
	r.condition("a", "Paused", "False")
	r.condition("a", "Ready", "True")
	r.await("ConfigMap", "a", "second", "data", "text")
	r.wantTriggers("a", "created", "resumed")

	r.patch("Widget", "a", pause)
	r.delete("Widget", "a")
	r.condition("a", "Paused", "True")
	r.op.signal(syscall.SIGTERM)
	r.start()
	r.awaitLines("paused", "a", 1)
	r.await("ConfigMap", "a", "second", "data", "text")
	r.patch("Widget", "a", resume)
	r.awaitGone("Widget", "a")
}

// awaitMessage waits until a condition has a status, and a message with a part.
func (r *rig) awaitMessage(name, kind, status, part string) {
	r.Helper()
	r.eventually(func() error {
		if message := r.condition(name, kind, status); !strings.Contains(message, r.expand(part)) {
			return fmt.Errorf("%s says %q, want %q", kind, message, part)
		}
		return nil
	})
}

// part is a child whose status only the test sets.
const part = `
- k8s: {api_version: GROUP/v1, kind: Part, name: a, namespace: NS, definition: {spec: {size: 1}}}
`

func (r *rig) installParts() {
	r.create(strings.NewReplacer("widgets", "parts", "Widget", "Part").Replace(widgetCRD))
	r.eventually(func() error {
		_, err := r.api("Part").List(r.Context(), metav1.ListOptions{})
		return err
	})
	r.create("{apiVersion: GROUP/v1, kind: Part, metadata: {name: a}}")
}

func TestReadyFollowsTheChildrenWithoutARun(t *testing.T) {
	r := newRig(t, "readiness: children", configMap+part)
	r.installParts()
	r.patch("Part", "a", `status: {conditions: [{type: Ready, status: "False", message: warming up}]}`, "status")
	r.start()
	r.widget("a", "")
	r.awaitMessage("a", "Ready", "False", "Part NS/a is not ready: warming up")
	r.ready("a")
	r.patch("Part", "a", `status: {conditions: [{type: Ready, status: "True"}]}`, "status")
	r.condition("a", "Ready", "True")
	r.patch("Part", "a", `status: {conditions: [{type: Stalled, status: "True", message: broken}]}`, "status")
	r.awaitMessage("a", "Ready", "False", "Part NS/a has failed: broken")
	r.exactRuns("a", 1)
}

func TestWatchReadsHearsOfTheStatusOfAChildThatWasRead(t *testing.T) {
	r := newRig(t, "watchReads: true", part+`
- set_fact: {text: "{{ lookup('k8s', api_version='GROUP/v1', kind='Part', namespace='NS', resource_name='a').status.phase | default('none') }}"}
`+configMap)
	r.installParts()
	r.start()
	r.widget("a", "")
	r.await("ConfigMap", "a", "none", "data", "text")
	r.patch("Part", "a", "status: {phase: Up}", "status")
	r.await("ConfigMap", "a", "Up", "data", "text")
}

func TestALongRunSaysWhereItIs(t *testing.T) {
	r := newRig(t, "", `
- debug: {msg: about to wait}
- name: Wait
  k8s_info: {kind: ConfigMap, namespace: NS, name: gate}
  register: found
  until: found.resources
  retries: 1000
  delay: 0.2
- shell: echo the disk is full >&2; exit 3
`)
	metrics := r.freeAddress()
	r.start("--ansible-log-events=tasks", "--metrics-bind-address", metrics)
	r.widget("a", "")
	r.awaitMessage("a", "Running", "True", `roles/widget/tasks/main.yml:3: task "Wait", attempt `)
	lines := r.awaitLines("task", "a", 2)
	if lines[0].Message != "about to wait" || lines[1].Attempt != "1 of 1001" || lines[0].Run == "" {
		t.Errorf("the log of the run under way has %+v", lines)
	}
	const series = `{group="GROUP",kind="Widget",name="a",namespace="NS",version="v1"}`
	r.awaitPage("http://"+metrics+"/metrics", http.StatusOK, "reeve_resource_running_seconds"+series)

	r.open("gate")
	r.fails("a", "non-zero return code: the disk is full")
	r.awaitPage("http://"+metrics+"/metrics", http.StatusOK, "reeve_resource_failing_seconds"+series,
		`reeve_resources{GVK="GROUP/v1, Kind=Widget",state="failing"} 1`, `outcome="failed",trigger="retry"}`)
	if !slices.ContainsFunc(r.op.logged("task", "a"), func(line logLine) bool { return line.Stderr == "the disk is full" }) {
		t.Error("the log lacks the command's stderr")
	}
}

func TestARunSeesAMountedConfigMapChange(t *testing.T) {
	r := newRig(t, "", `- set_fact: {text: "{{ lookup('file', 'mounted') }}"}`+configMap+"-- roles/widget/files/mounted --\nold")
	r.start()
	r.widget("a", "")
	r.await("ConfigMap", "a", "old", "data", "text")
	r.write("roles/widget/files/mounted", "new")
	r.patch("Widget", "a", "spec: {again: true}")
	r.await("ConfigMap", "a", "new", "data", "text")
}

func TestARunThatHoldsBackFromPruningSaysWhy(t *testing.T) {
	r := newRig(t, "prune: true", children+"- {name: Probe, command: 'false', failed_when: false, when: probe}\n")
	r.start()
	r.widget("a", "maps: [old], probe: false")
	r.ready("a")
	r.patch("Widget", "a", "spec: {maps: [new], probe: true}")
	const why = `task "Probe": it failed, and failed_when hid that`
	r.awaitMessage("a", "Ready", "True", why)
	r.awaitEvent("Warning", "PruningHeldBack", "ConfigMap NS/old")
	r.get("ConfigMap", "old")
	r.patch("Widget", "a", "spec: {probe: false}")
	r.awaitGone("ConfigMap", "old")
}

func TestTheLastTracesAreSentAtShutdown(t *testing.T) {
	r := newRig(t, "", configMap)
	var received atomic.Bool
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		if body, _ := io.ReadAll(request.Body); strings.Contains(string(body), "Write the ConfigMap") {
			received.Store(true)
		}
	}))
	defer receiver.Close()
	r.env = []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + receiver.URL, "OTEL_BSP_SCHEDULE_DELAY=3600000"}
	r.start()
	r.widget("a", "")
	r.ready("a")
	if r.op.signal(syscall.SIGTERM); !received.Load() {
		t.Error("the receiver got no span of the task")
	}
}
