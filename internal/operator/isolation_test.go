package operator_test

import (
	"fmt"
	"net/http"
	"runtime"
	"strings"
	"testing"

	"github.com/reeve/reeve/internal/testenv"
)

// limited starts the operator as in a container of one CPU and 256 MiB, where one run may hold 64 MiB.
func (r *rig) limited() {
	r.env = append(r.env, "GOMAXPROCS=1", "GOMEMLIMIT=230MiB")
	r.start()
}

func TestARunPastItsShareFailsAlone(t *testing.T) {
	r := newRig(t, "", `- set_fact: {last: "{{ item }}"}
  loop: "{{ range(count | default(0)) | list }}"
- shell: yes | head -c {{ size | default(0) }}
  register: printed
- set_fact: {parsed: "{{ ('- a\n' * (lines | default(0))) | from_yaml }}"}
- set_fact: {"copy_{{ item }}": "{{ 'x' * (length | default(0)) }}"}
  loop: "{{ range(40) | list }}"
- set_fact: {pairs: "{{ range(side | default(0)) | product(range(side | default(0))) | list }}"}
- k8s: {kind: ConfigMap, name: huge, namespace: NS, definition: {data: {text: "{{ 'x' * body }}"}}}
  when: body is defined`+configMap)
	r.limited()
	lines := map[string]int{
		"count: 500000": 1, "size: 20000000": 3, "lines: 1000000": 5, "length: 5000000": 6, "side: 1400": 8, "body: 20000000": 9,
	}
	for spec, line := range lines {
		name, _, _ := strings.Cut(spec, ":")
		r.widget(name, spec)
		r.fails(name, fmt.Sprintf("main.yml:%d", line), "limit of 64 MiB")
		r.delete(r.kind, name)
	}
	r.widget("modest", "count: 1000, size: 200000, lines: 20000, length: 100000")
	r.ready("modest")
}

func TestAProcessThatOutgrowsTheContainerFailsAlone(t *testing.T) {
	testenv.Program(t, "ansible-playbook")
	if runtime.GOOS != "linux" {
		t.Skip("processes are measured through /proc")
	}
	r := newRig(t, "", `- shell: (head -c {{ command | int }} /dev/zero; sleep 600) | tail
  when: command is defined
- debug: {msg: "{{ plugin | hoard }}"}
  when: plugin is defined
- shell: timeout 600 sh -c '(head -c {{ timed | int }} /dev/zero; sleep 600) | tail'; exit $?
  when: timed is defined
- shell: ( (head -c {{ background | int }} /dev/zero; sleep 600) | tail) >/dev/null 2>&1 &
  when: background is defined
- debug: {msg: "{{ result | many | length }}"}
  when: result is defined`+configMap+`
-- roles/widget/filter_plugins/hoard.py --
import time

def hoard(size):
    held = b"x" * size
    time.sleep(600)

class FilterModule:
    def filters(self):
        return {"hoard": hoard, "many": lambda count: [0] * count}
`)
	r.limited()
	r.widget("background", "background: 300000000")
	r.awaitLog("killed a command for its memory")
	for name, line := range map[string]int{"command": 1, "plugin": 3, "timed": 5} {
		r.widget(name, name+": 300000000")
		r.fails(name, fmt.Sprintf("main.yml:%d", line), "was killed at", "limit of 256 MiB")
		r.delete(r.kind, name)
	}
	r.widget("result", "result: 500000")
	r.fails("result", "main.yml:9", "limit of 64 MiB")
	r.widget("modest", "")
	r.ready("modest")
}

func TestRunsThatFitButNotTogetherTakeTurns(t *testing.T) {
	r := newRig(t, "", `- set_fact: {held: "{{ 'x' * (length | default(0)) }}"}
- wait_for: {path: "{{ lookup('env', 'GATE') }}", sleep: 1, timeout: 600}
  when: length is defined`+configMap)
	r.env = append(r.env, "GATE="+r.dir+"/gate")
	r.limited()
	const count = 20
	for i := range count {
		r.widget(fmt.Sprint("large-", i), "length: 5000000")
	}
	r.eventually(func() error {
		var said string
		for _, object := range r.list(r.kind) {
			said += fmt.Sprintln(conditionOf(&object, "Running"))
		}
		// More runs began together than may write their status in a second.
		if strings.Count(said, "tasks/main.yml:") < count || !strings.Contains(said, "waits for memory") {
			return fmt.Errorf("want each run to name its task, and some to wait for memory:\n%s", said)
		}
		return nil
	})
	r.widget("small", "")
	r.ready("small")
	r.write("gate", "")
	for i := range count {
		r.ready(fmt.Sprint("large-", i))
		r.exactRuns(fmt.Sprint("large-", i), 1)
	}
}

func TestSlowRunsGiveUpTheirPlaces(t *testing.T) {
	r := newRig(t, "", `- command: sleep 600
  when: text == 'command'`+configMap)
	r.proxy.Intercept(func(w http.ResponseWriter, request *http.Request, next http.Handler) {
		if strings.Contains(request.URL.Path, "/configmaps/hang-") {
			<-request.Context().Done()
			return
		}
		next.ServeHTTP(w, request)
	})
	for i := range 8 {
		r.create(fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: hang-%d}}", i))
		r.widget(fmt.Sprint("hang-", i), "text: x")
		r.widget(fmt.Sprint("command-", i), "text: command")
	}
	r.limited()
	for i := range 8 {
		r.condition(fmt.Sprint("hang-", i), "Running", "True")
		r.condition(fmt.Sprint("command-", i), "Running", "True")
	}
	r.widget("healthy", "text: x")
	r.ready("healthy")
}
