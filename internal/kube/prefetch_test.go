package kube_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"reflect"
	"runtime"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reeve/reeve/internal/kube"
	"github.com/reeve/reeve/internal/testenv"
)

// fleet gives each of many resources a ConfigMap, behind the back of the rig's process, as if before a restart.
// The resources share the UID of one real object, which keeps garbage collection away.
func (r *rig) fleet(size int) (owners []*kube.Owner) {
	uid := r.parent("parent")
	for i := range size {
		reference := metav1.OwnerReference{APIVersion: "v1", Kind: "Secret", Name: "parent", UID: uid}
		child := metav1.ObjectMeta{Name: fmt.Sprint("child-", i), OwnerReferences: []metav1.OwnerReference{reference}}
		must(r.outside.ConfigMaps(r.namespace).Create(r.Context(), &corev1.ConfigMap{ObjectMeta: child},
			metav1.CreateOptions{}))
		owners = append(owners, r.cluster.NewOwner(r.ref("Secret", "parent"), uid, func(kube.Notice) {}))
	}
	return owners
}

func (r *rig) read(owner *kube.Owner, name string) (object *kube.Object) {
	r.run(owner, func(session *kube.Session) { object = must(session.Get(r.Context(), r.ref("ConfigMap", name))) })
	return object
}

// Children are edited and deleted while their page is on its way, and after it has come.
func TestWhatIsReadAheadIsWhatTheServerHas(t *testing.T) {
	const size = 150
	r := newRig(t)
	r.cluster.AlwaysPack()
	owners, random := r.fleet(size), rand.New(rand.NewPCG(21, 0))
	listener, heard := r.owner("listener")
	r.write(listener, "ConfigMap", "marker", `"data": {}`)
	var meddling sync.Mutex
	meddle := func() {
		meddling.Lock()
		defer meddling.Unlock()
		for range 10 {
			name, maps := fmt.Sprint("child-", random.IntN(size)), r.outside.ConfigMaps(r.namespace)
			// The child may be gone already.
			if random.IntN(3) == 0 {
				_ = maps.Delete(t.Context(), name, metav1.DeleteOptions{})
			} else {
				patch := fmt.Appendf(nil, `{"data": {"a": "%d"}}`, random.Int())
				_, _ = maps.Patch(t.Context(), name, types.MergePatchType, patch, metav1.PatchOptions{})
			}
		}
		r.edit("marker", fmt.Sprintf(`{"data": {"a": "%d"}}`, random.Int()))
		<-heard
	}
	r.proxy.Intercept(func(w http.ResponseWriter, request *http.Request, next http.Handler) {
		if request.URL.Query().Get("limit") != "500" || testenv.IsWatch(request) {
			next.ServeHTTP(w, request)
			return
		}
		page := httptest.NewRecorder()
		next.ServeHTTP(page, request)
		meddle()
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(page.Body.Bytes())
	})
	plain := must(kube.NewCluster(t.Context(), testenv.Cluster(t).Config, kube.Options{}))
	r.proxy.Take()
	for i, owner := range owners {
		if i == size/2 {
			meddle()
			runtime.GC()
		}
		name := fmt.Sprint("child-", i)
		got, want := r.read(owner, name), must(plain.Get(t.Context(), r.ref("ConfigMap", name)))
		if (got == nil) != (want == nil) || got != nil && !reflect.DeepEqual(must(got.Map()), must(want.Map())) {
			t.Fatalf("%s was read as %+v, and the server has %+v", name, got, want)
		}
	}
	if got := r.requests("/configmaps"); got > size/3 {
		t.Errorf("%d children took %d requests", size, got)
	}
}

func TestSparseChildrenAreReadOneByOne(t *testing.T) {
	r := newRig(t)
	owners := r.fleet(100)
	r.proxy.Intercept(func(w http.ResponseWriter, request *http.Request, next http.Handler) {
		switch request.URL.Query().Get("limit") {
		case "500":
			t.Error("a page was read")
		case "1":
			list := must(r.outside.ConfigMaps(r.namespace).List(t.Context(), metav1.ListOptions{Limit: 1}))
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(w, `{"apiVersion": "meta.k8s.io/v1", "kind": "PartialObjectMetadataList",
				"metadata": {"resourceVersion": %q, "remainingItemCount": 20000}}`, list.ResourceVersion)
			return
		}
		next.ServeHTTP(w, request)
	})
	for i, owner := range owners {
		if r.read(owner, fmt.Sprint("child-", i)) == nil {
			t.Fatalf("child %d is missing", i)
		}
	}
}
