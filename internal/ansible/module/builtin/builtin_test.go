package builtin_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/reeve/reeve/internal/ansible/engine/core"
	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/ansible/value"
)

// What Ansible can answer without a server is recorded in package conformance.

// run runs tasks as a playbook in a new directory, with alternating names and values as variables.
func run(ctx context.Context, t *testing.T, tasks string, vars ...value.Value) *play.Result {
	t.Helper()
	dir := t.TempDir()
	for name, text := range map[string]string{"tasks.yml": tasks,
		"play.yml": "- {hosts: localhost, gather_facts: false, tasks: [import_tasks: tasks.yml]}"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return play.NewEngine(play.Settings{Root: dir}, core.Plugins()).Playbook("play.yml").Run(ctx,
		play.Options{ExtraVars: value.DictOf(vars...)})
}

func mustPass(t *testing.T, result *play.Result) {
	t.Helper()
	if result.Failed() {
		t.Fatalf("%v: %v", result.Failures[0], result.Failures[0].Err)
	}
}

func mustFail(t *testing.T, result *play.Result, cause string) {
	t.Helper()
	if !result.Failed() || !strings.Contains(result.Failures[0].Msg, cause) {
		t.Fatalf("got %v, want a failure that says %q", result.Failures, cause)
	}
}

func listen(t *testing.T) (listener net.Listener, port string) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

func TestCancellationEndsWaits(t *testing.T) {
	_, port := listen(t) // It never answers.
	for _, task := range []string{
		"pause: {minutes: 60}",
		"wait_for: {timeout: 3600}",
		"wait_for: {path: never, timeout: 3600}",
		"wait_for: {port: " + port + ", search_regex: hello, timeout: 3600}",
		"uri: {url: 'http://127.0.0.1:" + port + "', timeout: 3600}",
		"command: sleep 3600",
	} {
		t.Run(task, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			waiting := 0
			result := run(module.WithRun(ctx, &module.Run{Waiting: func() func() {
				waiting++
				cancel()
				return func() { waiting-- }
			}}), t, "- "+task)
			if !result.Failed() || !errors.Is(result.Failures[0], context.Canceled) || waiting != 0 {
				t.Errorf("got %v with %d waits left open", result.Failures, waiting)
			}
		})
	}
}

// countingCluster counts how often it is distrusted.
type countingCluster struct{ distrusted int }

func (c *countingCluster) Distrust()       { c.distrusted++ }
func (*countingCluster) Secrets() [][]byte { return nil }

func TestHostEnvironment(t *testing.T) {
	cluster := &countingCluster{}
	host := &module.Run{
		Environment: func() ([]string, error) { return []string{"KUBECONFIG=/from/host", "WHO=host"}, nil },
		Cluster:     cluster,
	}
	mustPass(t, run(module.WithRun(t.Context(), host), t, `
- {shell: echo $KUBECONFIG $WHO, environment: {WHO: task}, register: said}
- assert: {that: said.stdout == '/from/host task'}
`))
	if cluster.distrusted == 0 {
		t.Error("the host did not hear of the process")
	}
}

func TestProgramsAreFoundOnTheTasksPath(t *testing.T) {
	mustPass(t, run(t.Context(), t, `
- file: {src: /bin/echo, dest: echo, state: link}
- {command: echo found, environment: {PATH: "{{ playbook_dir }}"}, register: found}
- {command: sh -c true, environment: {PATH: "{{ playbook_dir }}"}, register: hidden, ignore_errors: true}
- assert: {that: [found.stdout == 'found', hidden.rc == 2]}
`))
}

func TestWaitForPort(t *testing.T) {
	listener, port := listen(t)
	go func() {
		for connection, err := listener.Accept(); err == nil; connection, err = listener.Accept() {
			fmt.Fprint(connection, "SSH-2.0\n")
			_ = connection.Close()
		}
	}()
	mustPass(t, run(t.Context(), t, `
- wait_for: {port: "{{ port }}"}
- {wait_for: {port: "{{ port }}", search_regex: 'SSH-(\d)'}, register: greeted}
- {wait_for: {port: "{{ port }}", state: stopped, timeout: 1}, register: open, ignore_errors: true}
- assert: {that: ["greeted.match_groups == ['2']", "open.msg is search('to stop')"]}
`, "port", port))
}

func TestDiffs(t *testing.T) {
	mustPass(t, run(t.Context(), t, `
- copy: {content: "a\n", dest: f}
- diff: true
  check_mode: true
  block:
    - {copy: {content: "b\n", dest: f}, register: copied}
    - {lineinfile: {path: f, line: c}, register: added}
    - {copy: {content: "{{ 'x' * 200000 }}", dest: f}, register: large}
- assert:
    that:
      - copied.diff[0].before.split() == ['a'] and copied.diff[0].after.split() == ['b']
      - added.diff.after.split() == ['a', 'c']
      - large.diff[0].src_larger and large.diff[0].after is undefined
`))
}

func TestRefusals(t *testing.T) {
	for tasks, cause := range map[string]string{
		"- command: cat /dev/zero": "more than the limit of 64 MiB",
		"- shell: dd if=/dev/null of=big bs=1 seek=70000000\n- slurp: {src: big}": "larger than the limit of 64 MiB",
		"- command: mkfifo pipe\n- slurp: {src: pipe}":                            "not a regular file",
		"- command: mkfifo pipe\n- copy: {content: x, dest: pipe}":                "not a regular file",
		"- file: {path: f, state: touch, setype: etc_t}":                          "setype is not supported",
		"- wait_for: {port: 1, state: drained}":                                   "drained is not supported",
		"- command: {cmd: \"echo 'open\"}":                                        "no closing quotation",
	} {
		t.Run(tasks, func(t *testing.T) { mustFail(t, run(t.Context(), t, tasks), cause) })
	}
}
