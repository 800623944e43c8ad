package operator_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reeve/reeve/internal/testenv"
)

var shortLeases = []string{"--leader-election-id=widgets", "--leader-elect-lease-duration=5s", "--leader-elect-renew-deadline=3s"}

// cutLeases refuses every request for a Lease.
func cutLeases(w http.ResponseWriter, request *http.Request, next http.Handler) {
	if strings.Contains(request.URL.Path, "/leases") {
		refuse(w, http.StatusInternalServerError, metav1.StatusReasonInternalError)
	} else {
		next.ServeHTTP(w, request)
	}
}

func TestAStandbyTakesOverALostLease(t *testing.T) {
	r := newRig(t, "prune: true", children)
	// A leader never recovers from a missed renewal, so a busy machine is given more time than shards give it.
	election := []string{"--leader-elect", "--leader-election-id=widgets", "--leader-elect-lease-duration=10s", "--leader-elect-renew-deadline=8s"}
	leader := r.start(election...)
	r.widget("a", generation("a", 1))
	r.converged(1, "a")
	r.get("Lease", "widgets")
	r.start(append(election, "--kubeconfig", r.cluster.Kubeconfig)...)
	r.awaitLog("acquire leader lease")
	r.patch("Widget", "a", "spec: {"+generation("a", 2)+"}")
	if r.converged(2, "a"); len(r.op.logged("started", "")) > 0 {
		t.Fatal("the standby ran")
	}

	r.proxy.Intercept(cutLeases)
	if <-leader.done; leader.cmd.ProcessState.ExitCode() != 1 {
		t.Errorf("the leader that lost its lease ended with %s", leader.cmd.ProcessState)
	}
	r.patch("Widget", "a", "spec: {"+generation("a", 3)+"}")
	r.converged(3, "a")
}

func (r *rig) startShard(shard string, args ...string) *process {
	return r.start(slices.Concat(shortLeases, []string{"--shard", shard}, args)...)
}

// exclusive fails, for good, if two runs of one resource ever overlap.
const exclusive = `
- shell: flock -n "{{ meta.name }}.lock" sleep 0.05 || touch overlap
  args: {chdir: "{{ role_path }}"}
- stat: {path: "{{ role_path }}/overlap"}
  register: overlap
  failed_when: overlap.stat.exists
` + configMap

func TestShardsNeverRunAResourceTogether(t *testing.T) {
	testenv.Program(t, "flock")
	r := newRig(t, "reconcilePeriod: 200ms", exclusive)
	var names []string
	for i := range 8 {
		names = append(names, fmt.Sprint("w", i))
		r.widget(names[i], "")
	}
	ranAll := func(shards ...*process) {
		t.Helper()
		r.eventually(func() error {
			for _, name := range names {
				if ran := slices.DeleteFunc(slices.Clone(shards), func(p *process) bool { return p.runs(name) < 2 }); len(ran) != 1 {
					return fmt.Errorf("%s is run by %d of %d shards", name, len(ran), len(shards))
				}
			}
			return nil
		})
	}
	whole := r.startShard("0/1")
	ranAll(whole)

	// N changes: the new shards start while the old one still holds every bucket.
	first, second := r.startShard("0/2"), r.startShard("1/2")
	for _, r.op = range []*process{first, second} {
		r.awaitLog("Starting workers")
	}
	r.op = whole
	r.awaitRuns(names[0], whole.runs(names[0])+3)
	if len(first.ran())+len(second.ran()) > 0 {
		t.Fatal("a shard ran resources that another held")
	}
	whole.signal(syscall.SIGTERM)
	ranAll(first, second)
	for _, name := range names {
		r.ready(name)
	}
}

func TestAShardStopsWhenItsLeasesAreLost(t *testing.T) {
	r := newRig(t, "", configMap+gate+"- k8s: {api_version: v1, kind: ConfigMap, name: after, namespace: NS}\n")
	r.startShard("0/1")
	r.widget("a", "gate: shut")
	r.await("ConfigMap", "a", "hello", "data", "text")
	r.proxy.Intercept(cutLeases)
	r.eventually(func() error {
		if lost := strings.Count(r.op.log(), "lost the lease"); lost < 32 {
			return fmt.Errorf("%d leases are lost", lost)
		}
		return nil
	})
	r.open("shut")
	if r.awaitLines("cancelled", "a", 1); r.find("ConfigMap", "after") != nil {
		t.Error("a run went on without its lease")
	}
	r.proxy.Intercept(nil)
	r.ready("a")
	r.get("ConfigMap", "after")
}
