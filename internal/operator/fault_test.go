package operator_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"

	"github.com/reeve/reeve/internal/testenv"
)

// generation is a spec whose children no other generation has.
func generation(name string, n int) string {
	return fmt.Sprintf("maps: [%[1]s-%[2]d-x, %[1]s-%[2]d-y], clusterRoles: [%[1]s-%[2]d]", name, n)
}

// converged checks that the resources have the children of their last generation, and no others.
func (r *rig) converged(n int, names ...string) {
	r.Helper()
	var maps, roles []string
	for _, name := range names {
		r.ready(name)
		maps = append(maps, fmt.Sprintf("%s-%d-x", name, n), fmt.Sprintf("%s-%d-y", name, n))
		roles = append(roles, fmt.Sprintf("%s-%s-%d", r.ns, name, n))
	}
	r.eventually(func() error {
		gotRoles := slices.DeleteFunc(r.names("ClusterRole"), func(name string) bool { return !strings.HasPrefix(name, r.ns+"-") })
		if gotMaps := r.names("ConfigMap"); !slices.Equal(gotMaps, maps) || !slices.Equal(gotRoles, roles) {
			return fmt.Errorf("the children are %v and %v, want %v and %v", gotMaps, gotRoles, maps, roles)
		}
		return nil
	})
}

func refuse(w http.ResponseWriter, code int, reason metav1.StatusReason) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	fmt.Fprintf(w, `{"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": %d, "reason": %q, "message": "injected"}`, code, reason)
}

func isChange(r *http.Request) bool {
	return r.Method != http.MethodGet && !strings.Contains(r.URL.Path, "/events")
}

// Each round kills the operator when the server has taken a write whose reply
// has not come back, and then asks for other children while it is down.
func TestKilledAfterAnyWrite(t *testing.T) {
	r := newRig(t, "prune: true", children)
	r.widget("a", generation("a", 0))
	random := rand.New(rand.NewPCG(1, 2))
	for round, after := range append(random.Perm(5), random.Perm(8)...) {
		var writes atomic.Int64
		reached := make(chan struct{})
		r.proxy.Intercept(func(w http.ResponseWriter, request *http.Request, next http.Handler) {
			if !isChange(request) || writes.Add(1) != int64(after+1) {
				next.ServeHTTP(w, request)
				return
			}
			next.ServeHTTP(httptest.NewRecorder(), request)
			close(reached)
			<-request.Context().Done()
		})
		op := r.start()
		r.eventually(func() error {
			select {
			case <-reached:
			default:
				if op.runs("a") == 0 {
					return errors.New("the run has not got that far")
				}
			}
			return nil
		})
		op.signal(syscall.SIGKILL)
		r.patch("Widget", "a", "spec: {"+generation("a", round+1)+"}")
	}
	r.proxy.Intercept(nil)
	r.start()
	r.converged(13, "a")
	r.delete("Widget", "a")
	r.awaitGone("Widget", "a")
	r.converged(0)
}

func TestRefusedAndLostReplies(t *testing.T) {
	r := newRig(t, "prune: true, reconcilePeriod: 1s", children)
	var mu sync.Mutex
	random := rand.New(rand.NewPCG(3, 4))
	r.proxy.Intercept(func(w http.ResponseWriter, request *http.Request, next http.Handler) {
		mu.Lock()
		roll := random.IntN(25)
		mu.Unlock()
		switch {
		case roll == 0 && isChange(request):
			refuse(w, http.StatusConflict, metav1.StatusReasonConflict)
		case roll == 1:
			w.Header().Set("Retry-After", "0")
			refuse(w, http.StatusTooManyRequests, metav1.StatusReasonTooManyRequests)
		case roll == 2:
			refuse(w, http.StatusInternalServerError, metav1.StatusReasonInternalError)
		case roll == 3 && isChange(request):
			next.ServeHTTP(httptest.NewRecorder(), request)
			refuse(w, http.StatusInternalServerError, metav1.StatusReasonInternalError)
		default:
			next.ServeHTTP(w, request)
		}
	})
	r.start()
	names := []string{"a", "b", "c"}
	for _, name := range names {
		r.widget(name, generation(name, 0))
	}
	for round := 1; round <= 4; round++ {
		for _, name := range names {
			r.patch("Widget", name, "spec: {"+generation(name, round)+"}")
		}
		r.converged(round, names...)
	}
}

func TestRetryAfterIsHonoured(t *testing.T) {
	r := newRig(t, "", configMap)
	var refusedAt, early atomic.Int64
	r.proxy.Intercept(func(w http.ResponseWriter, request *http.Request, next http.Handler) {
		if isChange(request) && strings.Contains(request.URL.Path, "/configmaps") {
			if refusedAt.CompareAndSwap(0, time.Now().UnixNano()) {
				w.Header().Set("Retry-After", "1")
				refuse(w, http.StatusTooManyRequests, metav1.StatusReasonTooManyRequests)
				return
			}
			if time.Since(time.Unix(0, refusedAt.Load())) < time.Second {
				early.Add(1)
			}
		}
		next.ServeHTTP(w, request)
	})
	r.start()
	r.widget("a", "")
	r.exactRuns("a", 1)
	if r.ready("a"); early.Load() > 0 {
		t.Error("the write was sent again before Retry-After had passed")
	}
}

func TestExpiredWatches(t *testing.T) {
	r := newRig(t, "prune: true", children)
	r.start()
	for _, name := range []string{"a", "b", "gone"} {
		r.widget(name, "maps: ["+name+"]")
		r.ready(name)
	}
	r.proxy.Intercept(func(w http.ResponseWriter, request *http.Request, next http.Handler) {
		if testenv.IsWatch(request) {
			refuse(w, http.StatusGone, metav1.StatusReasonExpired)
		} else {
			refuse(w, http.StatusServiceUnavailable, metav1.StatusReasonServiceUnavailable)
		}
	})
	r.proxy.Disconnect()
	r.delete("ConfigMap", "a")
	r.patch("ConfigMap", "b", "data: {a: drift}")
	r.delete("Widget", "gone")
	r.widget("new", "maps: [new]")
	r.awaitGone("ConfigMap", "gone")
	r.proxy.Intercept(nil)
	for _, name := range []string{"a", "b", "new"} {
		r.await("ConfigMap", name, "b", "data", "a")
	}
	r.catchUp()
	r.wantNames("ConfigMap", "a", "b", "new")
}

// ownCluster starts a cluster that keeps its objects in data.
func ownCluster(t *testing.T, data string) (testenv.Access, func()) {
	access, stopCluster, err := testenv.StartCluster(testenv.Reeve(t), "--data", data)
	if err != nil {
		t.Fatal(err)
	}
	stop := func() {
		if err := stopCluster(); err != nil {
			t.Error(err)
		}
	}
	t.Cleanup(stop)
	return access, stop
}

func TestTheAPIServerRestarts(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	cluster, stop := ownCluster(t, data)
	r := rigOn(t, cluster, "prune: true", children)
	r.install(widgetCRD)
	r.start()
	r.widget("a", generation("a", 1))
	r.converged(1, "a")
	stop()
	cluster, _ = ownCluster(t, data)
	r.connect(cluster)
	r.delete("ConfigMap", "a-1-x")
	r.converged(1, "a")
	r.patch("Widget", "a", "spec: {"+generation("a", 2)+"}")
	r.converged(2, "a")
}

func TestTheCRDIsDeletedAndInstalledAgain(t *testing.T) {
	r := newRig(t, "prune: true", children)
	health := r.freeAddress()
	r.start("--health-probe-bind-address", health)
	r.widget("a", generation("a", 1))
	r.converged(1, "a")
	r.delete("CustomResourceDefinition", "widgets.GROUP")
	r.awaitGone("CustomResourceDefinition", "widgets.GROUP")
	r.awaitPage("http://"+health+"/readyz", http.StatusInternalServerError)
	r.install(widgetCRD)
	r.widget("a", generation("a", 2))
	r.converged(2, "a")
}

func TestTheCRDGainsItsStatusSubresource(t *testing.T) {
	t.Parallel()
	r := rigOn(t, testenv.Cluster(t), "", configMap)
	r.install(strings.Replace(widgetCRD, "subresources: {status: {}}", "", 1))
	r.start()
	r.widget("a", "")
	r.ready("a")
	r.patch("CustomResourceDefinition", "widgets.GROUP", widgetCRD)
	r.patch("Widget", "a", "spec: {text: edited}")
	r.eventually(func() error {
		widget := r.get("Widget", "a")
		if observed, _, _ := unstructured.NestedInt64(widget.Object, "status", "observedGeneration"); observed != widget.GetGeneration() {
			return fmt.Errorf("generation %d has the status %v", widget.GetGeneration(), widget.Object["status"])
		}
		return nil
	})
	r.await("ConfigMap", "a", "edited", "data", "text")
}

func TestTheNamespaceTerminates(t *testing.T) {
	r := newRig(t, "prune: true, finalizer: {name: GROUP/cleanup, vars: {maps: []}}", children)
	r.start()
	r.widget("a", generation("a", 1))
	r.converged(1, "a")
	r.delete("Namespace", "NS")
	r.awaitGone("Widget", "a")
	r.converged(0)
}

// limitTo makes the operator a user who has only the ClusterRole NS, with these rules.
func (r *rig) limitTo(rules string) {
	r.create("{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: NS}, " + rules + "}")
	r.create(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: NS},
		roleRef: {kind: ClusterRole, name: NS}, subjects: [{kind: User, name: NS}]}`)
	limited := rest.CopyConfig(r.cluster.Config)
	limited.Impersonate.UserName = r.ns
	r.proxy.Point(r, limited)
}

func TestRBACAllowsUpdatesButNoPatches(t *testing.T) {
	r := newRig(t, "prune: true, finalizer: {name: GROUP/cleanup, vars: {text: last}}", configMap)
	r.limitTo(`rules: [{apiGroups: [GROUP], resources: [widgets, widgets/status], verbs: [get, list, watch, update]},
		{apiGroups: [""], resources: [configmaps], verbs: ["*"]}]`)
	r.start()
	r.widget("a", "text: first")
	r.ready("a")
	r.await("Widget", "a", "[GROUP/cleanup]", "metadata", "finalizers")
	r.await("Widget", "a", "1", "metadata", "generation")
	r.delete("Widget", "a")
	r.awaitGone("Widget", "a")
}

func TestRBACIsWithdrawnAndRestored(t *testing.T) {
	r := newRig(t, "reconcilePeriod: 200ms", configMap)
	rules := func(verbs string) string {
		return `rules: [{apiGroups: [GROUP], resources: ["*"], verbs: ["*"]}, {apiGroups: [""], resources: [configmaps], verbs: [` + verbs + `]}]`
	}
	r.limitTo(rules("get, create, patch"))
	r.start()
	r.widget("a", "")
	r.ready("a")

	// Without list and watch, each period reads from the server.
	r.patch("ConfigMap", "a", "data: {text: drift}")
	r.await("ConfigMap", "a", "hello", "data", "text")
	r.patch("ClusterRole", "NS", rules("create"))
	r.fails("a", "cannot get resource", "configmaps", "403")
	r.delete("ConfigMap", "a")
	r.patch("ClusterRole", "NS", rules(`"*"`))
	r.ready("a")
	r.await("ConfigMap", "a", "hello", "data", "text")
	for _, notice := range []string{"RBAC does not allow list and watch of configmaps", "no Events are recorded"} {
		if count := strings.Count(r.op.log(), notice); count != 1 {
			t.Errorf("%q was said %d times", notice, count)
		}
	}
}

func TestSIGTERMInMidRun(t *testing.T) {
	r := newRig(t, "prune: true", children+gate)
	r.start("--graceful-shutdown-timeout=100ms")
	r.widget("a", generation("a", 1)+", gate: shut")
	r.await("ClusterRole", "NS-a-1", "NS-a-1", "metadata", "name")
	if status := r.op.signal(syscall.SIGTERM); status != 0 || conditionOf(r.get("Widget", "a"), "Failure") != nil {
		t.Errorf("exit status %d, and status %v", status, r.get("Widget", "a").Object["status"])
	}
	r.patch("Widget", "a", "spec: {gate: null, "+generation("a", 2)+"}")
	r.start()
	r.converged(2, "a")
}
