package operator_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reeve/reeve/internal/testenv"
)

func (r *rig) wantConditions(name string, want ...map[string]any) {
	r.Helper()
	times := cmpopts.IgnoreMapEntries(func(key string, _ any) bool { return key == "lastTransitionTime" || key == "completion" })
	for _, condition := range want {
		if diff := cmp.Diff(condition, conditionOf(r.get("Widget", name), condition["type"].(string)), times); diff != "" {
			r.Error(diff)
		}
	}
}

func condition(kind, status, reason, message string, generation int64, result ...int64) map[string]any {
	c := map[string]any{"type": kind, "status": status, "reason": reason, "message": message, "observedGeneration": generation}
	if len(result) > 0 {
		c["ansibleResult"] = map[string]any{"ok": result[0], "changed": result[1], "skipped": result[2], "failures": result[3]}
	}
	return c
}

func TestConditions(t *testing.T) {
	r := newRig(t, "", configMap+`- name: Check
  fail: {msg: "no {{ item }}"}
  loop: [left, right]
  when: item == bad | default('')
`)
	r.start()
	r.widget("a", "")
	r.ready("a")
	r.wantConditions("a",
		condition("Running", "True", "Successful", "Awaiting next reconciliation", 1, 1, 1, 1, 0),
		condition("Successful", "True", "Successful", "Last reconciliation succeeded", 1),
		condition("Failure", "False", "", "", 1),
		condition("Ready", "True", "RunSucceeded", "Last reconciliation succeeded", 1))

	r.patch("Widget", "a", "spec: {bad: right}")
	message := r.fails("a", "roles/widget/tasks/main.yml:9", `task "Check"`, "item right", "no right")
	r.wantConditions("a",
		condition("Running", "False", "Running", "Running reconciliation", 2),
		condition("Successful", "False", "", "", 2),
		condition("Failure", "True", "Failed", message, 2, 1, 0, 0, 1),
		condition("Ready", "False", "RunFailed", message, 2))
	r.awaitEvent("Warning", "Failed", "no right")
	r.awaitEvent("Normal", "Changed", "created ConfigMap NS/a")

	// Retries that fail alike write nothing.
	r.writes()
	r.awaitRuns("a", r.op.runs("a")+2)
	if writes := r.writes(); len(writes) > 0 {
		t.Errorf("a retry wrote: %v", writes)
	}
}

func (r *rig) awaitEvent(eventType, reason, message string) {
	r.Helper()
	r.eventually(func() error {
		events := r.list("Event")
		for _, event := range events {
			if e := event.Object; e["type"] == eventType && e["reason"] == reason && strings.Contains(e["message"].(string), r.expand(message)) {
				return nil
			}
		}
		return fmt.Errorf("no such Event among %v", events)
	})
}

// gate is a task that waits until there is a ConfigMap named by spec.gate.
const gate = `
- k8s_info: {kind: ConfigMap, namespace: NS, name: "{{ gate }}", wait: true, wait_timeout: 300}
  when: gate is defined
`

func (r *rig) open(gate string) {
	r.create("{apiVersion: v1, kind: ConfigMap, metadata: {name: " + gate + "}}")
}

func TestSuccessfulIsWithdrawnWhileANewGenerationRuns(t *testing.T) {
	r := newRig(t, "", gate)
	r.start()
	r.widget("a", "gate: first")
	if message := r.condition("a", "Running", "True"); message != "Running reconciliation" || conditionOf(r.get("Widget", "a"), "Successful") != nil {
		t.Errorf("a slow first run has status %v", r.get("Widget", "a").Object["status"])
	}
	r.open("first")
	r.ready("a")
	r.patch("Widget", "a", "spec: {gate: second}")
	r.condition("a", "Successful", "False")
	r.condition("a", "Ready", "False")
	r.open("second")
	r.condition("a", "Ready", "True")
}

func TestAFirstRunFindsItselfRunning(t *testing.T) {
	r := newRig(t, "", `
- set_fact: {seen: "{{ lookup('vars', '_GROUP_widget' | regex_replace('[.-]', '_')) }}"}
  when: route == 'variable'
- set_fact: {seen: "{{ lookup('k8s', api_version='GROUP/v1', kind='Widget', namespace='NS', resource_name=route) }}"}
  when: route == 'get'
- set_fact: {seen: "{{ query('k8s', api_version='GROUP/v1', kind='Widget', namespace='NS') | selectattr('spec.route', 'eq', route) | first }}"}
  when: route == 'list'
- k8s:
    definition:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: "{{ route }}", namespace: NS}
      data: {status: "{{ seen.status.conditions[0].reason | default('none') }}"}
`)
	r.start()
	for _, route := range []string{"variable", "get", "list"} {
		r.widget(route, "route: "+route)
		r.await("ConfigMap", route, "Running", "data", "status")
	}
}

func TestFaultsInARoleFailOnlyTheResourcesThatReachThem(t *testing.T) {
	r := newRig(t, "", `
- include_tasks: "{{ file }}.yml"
-- roles/widget/tasks/syntax.yml --
- debug:
    msg: [
-- roles/widget/tasks/module.yml --
- name: Misspelt
  k8s_inof: {}
-- roles/widget/tasks/undefined.yml --
- name: Greet
  debug: {msg: "{{ nobody }}"}
-- roles/widget/tasks/refused.yml --
- name: Write
  k8s: {api_version: v1, kind: ConfigMap, name: Not_A_Name, namespace: NS}
-- roles/widget/tasks/removed.yml --
- k8s: {api_version: extensions/v1beta1, kind: Ingress, name: a, namespace: NS}
-- roles/widget/tasks/long.yml --
- fail: {msg: "{{ 'long ' * 100000 }}"}
  loop: "{{ range(50) | list }}"
-- roles/widget/tasks/rescued.yml --
- block: [fail: {}]
  rescue: [debug: {}]
`)
	r.start()
	for name, parts := range map[string][]string{
		"syntax":    {"syntax.yml:"},
		"module":    {"module.yml:", "k8s_inof", "k8s_info"},
		"undefined": {"undefined.yml:1", "Greet", "'nobody' is undefined"},
		"refused":   {"refused.yml:1", "Write", "metadata.name", "422"},
		"removed":   {"networking.k8s.io/v1"},
		"long":      {"and 47 more"},
	} {
		r.widget(name, "file: "+name)
		if message := r.fails(name, parts...); len(message) > 4096 {
			t.Errorf("%s has a message of %d bytes", name, len(message))
		}
	}
	r.widget("rescued", "file: rescued")
	r.ready("rescued")
}

func TestSecretsStayOutOfLogsEventsAndStatus(t *testing.T) {
	r := newRig(t, "", `
- k8s_info: {kind: Secret, name: given, namespace: NS}
  register: given
- set_fact: {made: "{{ 'tercesrehtona' | reverse }}", read: "{{ given.resources[0].data.password | b64decode }}"}
- debug: {var: given}
- debug: {msg: "{{ read }} and {{ read | b64encode }}"}
- name: "Store {{ read }}"
  k8s:
    definition: "{{ item }}"
  loop:
    - {apiVersion: v1, kind: Secret, metadata: {name: made, namespace: NS}, stringData: {a: "{{ made }}"}}
    - {apiVersion: v1, kind: Secret, metadata: {name: made, namespace: NS}, stringData: {a: ["{{ made }}"], b: "{{ read }}"}}
    - {apiVersion: v1, kind: Secret, metadata: {name: nowhere}, stringData: {a: "{{ 'tnesreven' | reverse }}"}}
  no_log: "{{ hide }}"
`)
	password := `hunter2"with'quotes`
	r.create(fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: given}, stringData: {password: %q}}", password))
	r.start()
	r.widget("a", "hide: false")
	r.fails("a", "main.yml:7", "Store")
	r.widget("b", "hide: true")
	r.fails("b", "main.yml:7", "Store", "(HTTP 4")
	r.awaitEvent("Warning", "Failed", "Store")
	r.awaitLog("********")
	shown := r.op.log() + fmt.Sprint(r.list("Widget"), r.list("Event"))
	for _, secret := range []string{"hunter2", "anothersecret", "neversent", base64.StdEncoding.EncodeToString([]byte(password))[:12], "YW5vdGhlcnNlY3J"} {
		if i := strings.Index(shown, secret); i >= 0 {
			t.Errorf("%s was shown: %s", secret, shown[max(0, i-200):i+len(secret)])
		}
	}
}

func TestTheRolesOwnStatusIsKept(t *testing.T) {
	r := newRig(t, "reconcilePeriod: 100ms", `
- k8s_status:
    api_version: GROUP/v1
    kind: Widget
    name: a
    namespace: NS
    status: {phase: Up}
    conditions: [{type: Ready, status: "False", reason: Warming, message: mine}]
`)
	r.start()
	r.widget("a", "")
	r.ready("a")
	r.awaitRuns("a", 2)
	r.writes()
	r.awaitRuns("a", 5)
	r.await("Widget", "a", "Up", "status", "phase")
	if message, writes := r.condition("a", "Ready", "False"), r.writes(); message != "mine" || len(writes) > 0 {
		t.Errorf("Ready says %q after the writes %v", message, writes)
	}
}

func TestStatusSettlesUnderAnySchema(t *testing.T) {
	const open = "{type: object, x-kubernetes-preserve-unknown-fields: true}"
	conditions := func(properties string) string {
		return "{type: object, properties: {status: {type: object, properties: {conditions: {type: array, items: {type: object, properties: {" + properties + "}}}}}}}"
	}
	for name, crd := range map[string]string{
		"pruned":         strings.Replace(widgetCRD, open, "{type: object}", 1),
		"partly pruned":  strings.Replace(widgetCRD, open, conditions("type: {type: string}, status: {type: string}, reason: {type: string}"), 1),
		"known types":    strings.Replace(widgetCRD, open, conditions("type: {type: string, enum: [Running, Successful, Failure]}, status: {type: string}"), 1),
		"no subresource": strings.Replace(widgetCRD, "subresources: {status: {}}", "", 1),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rigOn(t, testenv.Cluster(t), "reconcilePeriod: 100ms", configMap)
			r.install(crd)
			r.start()
			r.create("{apiVersion: GROUP/v1, kind: Widget, metadata: {name: a}}")
			r.awaitRuns("a", 2)
			if name != "pruned" {
				r.ready("a")
			}
			r.writes()
			before := r.get("Widget", "a").GetResourceVersion()
			r.awaitRuns("a", 5)
			if writes := r.writes(); len(writes) > 0 {
				t.Errorf("later runs wrote: %v", writes)
			}
			r.op.signal(syscall.SIGTERM)
			r.start()
			r.awaitRuns("a", 2)
			r.await("Widget", "a", before, "metadata", "resourceVersion")
		})
	}
}

func TestUnmanagedStatusIsNeverWritten(t *testing.T) {
	r := newRig(t, "manageStatus: false", configMap)
	r.start()
	r.widget("a", "")
	r.exactRuns("a", 1)
	r.await("Widget", "a", "<nil>", "status")
}

func TestRunTimeLimit(t *testing.T) {
	r := newRig(t, "", "- name: Doze\n  pause: {seconds: 600}\n")
	r.start("--run-timeout=200ms")
	r.widget("a", "")
	r.fails("a", "time limit of 200ms", "Doze")
}

func TestAnOvertakenRunDoesNotSaySuccessful(t *testing.T) {
	r := newRig(t, "", configMap+gate)
	r.start()
	r.widget("a", "gate: first")
	r.condition("a", "Running", "True")
	r.patch("Widget", "a", "spec: {gate: second, text: second}")
	r.open("first")
	r.await("ConfigMap", "a", "second", "data", "text")
	if successful := conditionOf(r.get("Widget", "a"), "Successful"); successful != nil {
		t.Errorf("the first run left %v", successful)
	}
	r.open("second")
	r.ready("a")
}

func TestTheRolesOwnObservedGenerationIsKept(t *testing.T) {
	r := newRig(t, "reconcilePeriod: 100ms", `
- k8s_status: {api_version: GROUP/v1, kind: Widget, name: a, namespace: NS, status: {observedGeneration: "{{ 1 }}"}}
`)
	r.start()
	r.widget("a", "")
	r.awaitRuns("a", 2)
	r.writes()
	if r.awaitRuns("a", r.op.runs("a")+2); len(r.writes()) > 0 {
		t.Error("the role and the operator undo each other's writes")
	}
}

func TestAFailedStatusWriteIsRetried(t *testing.T) {
	r := newRig(t, "", configMap)
	refuseStatus := func(w http.ResponseWriter, request *http.Request, next http.Handler) {
		if strings.HasSuffix(request.URL.Path, "/status") {
			refuse(w, http.StatusForbidden, metav1.StatusReasonForbidden)
		} else {
			next.ServeHTTP(w, request)
		}
	}
	r.proxy.Intercept(refuseStatus)
	r.start()
	r.widget("a", "")
	r.awaitLog("write status")
	r.proxy.Intercept(nil)
	r.ready("a")

	r.proxy.Intercept(refuseStatus)
	r.patch("Widget", "a", "spec: {text: new}")
	r.await("ConfigMap", "a", "new", "data", "text")
	r.proxy.Intercept(nil)
	r.ready("a")
}

func TestAStoredSecretStaysHidden(t *testing.T) {
	r := newRig(t, "", `
- set_fact: {password: "{{ 'drowssapeht' | reverse }}"}
- {fail: {msg: "cannot log in with {{ password }}"}, when: broken is defined}
- k8s: {definition: {apiVersion: v1, kind: Secret, metadata: {name: a, namespace: NS}, stringData: {a: "{{ password }}"}}}
`)
	r.start("--zap-log-level=10")
	r.widget("a", "")
	r.ready("a")
	r.patch("Widget", "a", "spec: {broken: true}")
	shown := r.fails("a", "cannot log in with") + r.op.log()
	if i := strings.Index(shown, "thepassword"); i >= 0 {
		t.Errorf("the password was shown: %s", shown[max(0, i-200):i])
	}
}

func TestRetriesDoNotCrowdOutTheNextEvent(t *testing.T) {
	r := newRig(t, "reconcilePeriod: 10ms", `- fail: {msg: "{{ why }}"}`)
	r.start()
	r.widget("a", "why: first cause")
	r.awaitRuns("a", 30)
	r.patch("Widget", "a", "spec: {why: second cause}")
	r.awaitEvent("Warning", "Failed", "second cause")
}
