package operator_test

import (
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/reeve/reeve/internal/testenv"
)

// The restore is etcdctl's, with no bump of the revision, so the server's resourceVersions go back.
func TestEtcdIsRestoredFromABackup(t *testing.T) {
	t.Parallel()
	etcdctl := testenv.Program(t, "etcdctl")
	cluster := startStock(t)
	r := rigOn(t, cluster.access, "prune: true", configMap+children)
	r.install(widgetCRD)
	control := func(args ...string) {
		if output, err := exec.Command(etcdctl, args...).CombinedOutput(); err != nil {
			t.Fatalf("etcdctl %v: %v\n%s", args, err, output)
		}
	}
	r.start()
	r.widget("a", "text: backed-up, maps: [backed-up]")
	r.ready("a")
	backup, restored := filepath.Join(t.TempDir(), "backup"), filepath.Join(t.TempDir(), "etcd")
	control("--endpoints", cluster.store, "snapshot", "save", backup)
	for _, text := range []string{"one", "two", "three", "lost"} {
		r.step("a", "text: "+text+", maps: ["+text+"]")
	}

	// As behind a load balancer, the operator's requests wait while the server is away, and none fails.
	back := make(chan struct{})
	var stale atomic.Bool
	r.proxy.Intercept(func(w http.ResponseWriter, request *http.Request, next http.Handler) {
		<-back
		if request.Method == http.MethodPost && filepath.Base(request.URL.Path) == "configmaps" {
			stale.Store(true)
		}
		next.ServeHTTP(w, request)
	})
	for _, old := range slices.Backward(cluster.processes) {
		old.signal(syscall.SIGKILL)
	}
	control("snapshot", "restore", backup, "--data-dir", restored)
	for _, old := range cluster.processes {
		args := slices.Clone(old.cmd.Args[1:])
		if i := slices.Index(args, "--data-dir"); i >= 0 {
			args[i+1] = restored
		}
		cluster.launch(old.cmd.Path, args...)
	}
	r.eventually(cluster.answers)
	r.patch("ConfigMap", "a", "data: {text: drifted}")
	close(back)

	r.await("ConfigMap", "a", "backed-up", "data", "text")
	r.patch("Widget", "a", "spec: {text: edited, maps: []}")
	r.await("ConfigMap", "a", "edited", "data", "text")
	r.ready("a")
	r.wantNames("ConfigMap", "a")
	if stale.Load() {
		t.Error("a child was created for the spec that the restore undid")
	}
}
