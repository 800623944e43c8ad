package operator_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// backup runs a command until the file "done" appears. It and its always section leave files in the role.
const backup = `
- block:
    - name: Back up
      shell: |
        trap 'sleep 0.1; touch terminated; exit 0' TERM
        touch begun
        until [ -e done ]; do sleep 0.05; done
        touch finished
      args: {chdir: "{{ role_path }}"}
      failed_when: false
      when: slow | default(false)
    - k8s: {api_version: v1, kind: ConfigMap, name: after, namespace: NS}
  rescue:
    - file: {path: "{{ role_path }}/rescued", state: touch}
  always:
    - file: {path: "{{ role_path }}/unlocked", state: touch}
      when: slow | default(false)
`

func (r *rig) inRole(name string) string { return filepath.Join(r.dir, "roles", "widget", name) }

func (r *rig) awaitFile(name string) {
	r.Helper()
	r.eventually(func() error {
		_, err := os.Stat(r.inRole(name))
		return err
	})
}

// wantFiles checks which of its files the backup has left.
func (r *rig) wantFiles(want string) {
	r.Helper()
	var found []string
	for _, name := range []string{"terminated", "finished", "rescued", "unlocked"} {
		if _, err := os.Stat(r.inRole(name)); err == nil {
			found = append(found, name)
		}
	}
	if got := strings.Join(found, " "); got != want {
		r.Errorf("the backup left %q, want %q", got, want)
	}
}

func TestAFinalizerThatIsCutOffHoldsItsResource(t *testing.T) {
	r := newRig(t, "finalizer: {name: GROUP/backup, vars: {slow: true}}", backup)
	r.start("--run-timeout=3s")
	r.widget("a", "")
	r.ready("a")
	r.delete("Widget", "a")
	r.fails("a", "time limit of 3s", "Back up")
	r.wantFiles("terminated unlocked")
	r.write("roles/widget/done", "")
	r.awaitGone("Widget", "a")
}

func TestSIGTERMLetsARunFinish(t *testing.T) {
	r := newRig(t, "", backup)
	op := r.start()
	r.widget("a", "slow: true")
	r.awaitFile("begun")
	r.must(op.cmd.Process.Signal(syscall.SIGTERM))
	r.awaitLog("waiting for all workers to finish")
	r.write("roles/widget/done", "")
	if <-op.done; op.cmd.ProcessState.ExitCode() != 0 {
		t.Errorf("the operator ended with %s", op.cmd.ProcessState)
	}
	r.wantFiles("finished unlocked")
	r.ready("a")
	r.get("ConfigMap", "after")
}

func TestARunIsStoppedAfterTheShutdownTimeout(t *testing.T) {
	r := newRig(t, "", backup)
	r.start("--graceful-shutdown-timeout=100ms")
	r.widget("a", "slow: true")
	r.awaitFile("begun")
	status := r.op.signal(syscall.SIGTERM)
	r.wantFiles("terminated unlocked")
	if widget := r.get("Widget", "a"); status != 0 || conditionOf(widget, "Successful") != nil {
		t.Errorf("exit status %d, and status %v", status, widget.Object["status"])
	}
}

func TestDeletingAResourceLetsItsCommandFinish(t *testing.T) {
	r := newRig(t, "", backup)
	r.start()
	r.widget("a", "slow: true")
	r.awaitFile("begun")
	r.delete("Widget", "a")
	r.catchUp()
	r.write("roles/widget/done", "")
	r.awaitLines("cancelled", "a", 1)
	r.wantFiles("finished unlocked")
	if r.find("ConfigMap", "after") != nil {
		t.Error("the role went on for a resource that is gone")
	}
}

func TestNothingIsWrittenAfterALostLease(t *testing.T) {
	r := newRig(t, "", backup)
	op := r.start("--leader-elect", "--leader-election-id=widgets")
	r.widget("a", "slow: true")
	r.awaitFile("begun")
	r.condition("a", "Running", "True")
	r.patch("Lease", "widgets", "spec: {holderIdentity: another, leaseDurationSeconds: 3600}")
	if lines := r.awaitLines("cancelled", "a", 1); !strings.Contains(lines[0].Message, "Lease") {
		t.Errorf("the run was cancelled as %q", lines[0].Message)
	}
	op.signal(syscall.SIGTERM)
	r.wantFiles("terminated")
	if r.find("ConfigMap", "after") != nil || conditionOf(r.get("Widget", "a"), "Failure") != nil {
		t.Error("the operator wrote without its Lease")
	}
}

func TestARerunStopsAStuckRun(t *testing.T) {
	r := newRig(t, "", backup)
	r.start()
	r.widget("a", "slow: true")
	r.awaitFile("begun")
	r.patch("Widget", "a", "spec: {slow: false}")
	r.patch("Widget", "a", "metadata: {annotations: {reeve.dev/rerun: first}}")
	r.await("Widget", "a", "first", "metadata", "annotations", "reeve.dev/rerun-started")
	r.wantFiles("terminated unlocked")
	r.ready("a")
	r.patch("Widget", "a", "metadata: {annotations: {reeve.dev/rerun: second}}")
	r.exactRuns("a", 2)
	r.wantTriggers("a", "created", "rerun", "rerun")
}

func TestAResourceThatIsMadeAgainDoesNotWaitForTheOldOnesPause(t *testing.T) {
	r := newRig(t, "", configMap+"- {pause: {minutes: 60}, when: slow}\n")
	r.start()
	r.widget("a", "slow: true")
	r.condition("a", "Running", "True")
	r.delete("Widget", "a")
	r.widget("a", "slow: false")
	r.ready("a")
}
