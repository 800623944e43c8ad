package kube_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/reeve/reeve/internal/kube"
	"github.com/reeve/reeve/internal/record"
	"github.com/reeve/reeve/internal/testenv"
)

const allVerbs = `["create", "delete", "get", "list", "patch", "update", "watch"]`

// openShiftKinds are as its API server lists them.
var openShiftKinds = map[string]string{
	"template": `{"name": "processedtemplates", "kind": "Template", "namespaced": true, "verbs": ["create"]},
		{"name": "templates", "kind": "Template", "namespaced": true, "verbs": ` + allVerbs + `}`,
	"project": `{"name": "projectrequests", "kind": "ProjectRequest", "verbs": ["create", "list"]},
		{"name": "projects", "kind": "Project", "verbs": ` + allVerbs + `}`,
	"image": `{"name": "imagestreamtags", "kind": "ImageStreamTag", "namespaced": true,
		"verbs": ["create", "delete", "get", "list", "patch", "update"]}`,
}

// mock serves OpenShift's discovery and some routes, whose paths begin below a group's version.
func mock(t *testing.T, routes map[string]http.HandlerFunc) (*kube.Session, *record.Recorder) {
	t.Parallel()
	mux := http.NewServeMux()
	mux.HandleFunc("GET /apis/{group}/v1", func(w http.ResponseWriter, r *http.Request) {
		kinds, up := openShiftKinds[strings.TrimSuffix(r.PathValue("group"), ".openshift.io")]
		if !up {
			http.Error(w, "service unavailable", http.StatusServiceUnavailable)
			return
		}
		answer(http.StatusOK, `{"resources": [`+kinds+`]}`)(w, r)
	})
	for route, handler := range routes {
		mux.HandleFunc(strings.Replace(route, " /", " /apis/{group}/v1/", 1), handler)
	}
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	recorder := record.Start(record.Run{})
	cluster := must(kube.NewCluster(t.Context(), &rest.Config{Host: server.URL}, kube.Options{}))
	return cluster.Session(kube.SessionOptions{Record: recorder}), recorder
}

func answer(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func refusal(status int, reason string) http.HandlerFunc {
	return answer(status, fmt.Sprintf(`{"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": %d,
		"reason": %q}`, status, reason))
}

func resolve(t *testing.T, session *kube.Session, group, kind string) *kube.Resource {
	return must(session.Resolve(t.Context(), group+".openshift.io/v1", kind))
}

func TestATemplateIsTheResourceThatStoresIt(t *testing.T) {
	session, _ := mock(t, nil)
	for name, want := range map[string]string{"Template": "templates", "template": "templates",
		"processedtemplates": "processedtemplates"} {
		if got := resolve(t, session, "template", name).Resource; got != want {
			t.Errorf("%s is %s, want %s", name, got, want)
		}
	}
}

func TestAnUnavailableAPIIsADoubtAndNoMissingKind(t *testing.T) {
	session, recorder := mock(t, nil)
	_, err := session.Resolve(t.Context(), "metrics.k8s.io/v1", "PodMetrics")
	if !errors.Is(err, kube.ErrUnavailable) || kube.IsNoKind(err) || len(recorder.Doubts()) != 1 {
		t.Errorf("the error is %v, and the doubts are %v", err, recorder.Doubts())
	}
}

func TestAProjectIsRequestedOnce(t *testing.T) {
	var posts atomic.Int32
	session, recorder := mock(t, map[string]http.HandlerFunc{
		"GET /projects/shop": refusal(http.StatusForbidden, "Forbidden"),
		"POST /projectrequests": func(w http.ResponseWriter, r *http.Request) {
			if posts.Add(1) == 1 {
				answer(http.StatusCreated, `{"kind": "Project", "metadata": {"name": "shop"}}`)(w, r)
			} else {
				refusal(http.StatusConflict, "AlreadyExists")(w, r)
			}
		},
	})
	for i, kind := range []string{"Project", "ProjectRequest"} {
		warned := false
		change, err := session.Ensure(t.Context(), kube.Write{
			Ref: resolve(t, session, "project", kind).Ref("", "shop"), Body: []byte(`{"metadata": {"name": "shop"}}`),
			Warn: func(string) { warned = true },
		})
		if err != nil || change.Changed != (i == 0) || warned != (i == 1) || int(posts.Load()) != i+1 {
			t.Errorf("a %s: error %v, changed %t, warned %t, %d requests in all", kind, err, change.Changed, warned,
				posts.Load())
		}
	}
	if doubts := recorder.Doubts(); len(doubts) > 0 {
		t.Errorf("the doubts are %v", doubts)
	}
}

func TestAWaitNeedsNoSelectorOnTheName(t *testing.T) {
	object := func(name, phase string) string {
		return fmt.Sprintf(`{"metadata": {"name": %q, "resourceVersion": "1"}, "status": {"phase": %q}}`, name, phase)
	}
	var reads atomic.Int32
	session, _ := mock(t, map[string]http.HandlerFunc{
		"GET /projects/shop": answer(http.StatusOK, object("shop", "New")),
		"GET /projects": func(w http.ResponseWriter, r *http.Request) {
			body := fmt.Sprintf(`{"metadata": {"resourceVersion": "1"}, "items": [%s, %s]}`,
				object("other", "Active"), object("shop", "New"))
			if testenv.IsWatch(r) {
				body = fmt.Sprintf(`{"type": "ADDED", "object": %s}{"type": "MODIFIED", "object": %s}`,
					object("more", "Active"), object("shop", "Active"))
			}
			answer(http.StatusOK, body)(w, r)
		},
		"GET /namespaces/a/imagestreamtags": answer(http.StatusOK, `{"items": []}`),
		"GET /namespaces/a/imagestreamtags/app:1": func(w http.ResponseWriter, r *http.Request) {
			if reads.Add(1) < 3 {
				refusal(http.StatusNotFound, "NotFound")(w, r)
			} else {
				answer(http.StatusOK, object("app:1", "Active"))(w, r)
			}
		},
	})
	for _, q := range []kube.Query{
		{Resource: resolve(t, session, "project", "Project"), Name: "shop"},
		{Resource: resolve(t, session, "image", "ImageStreamTag"), Namespace: "a", Name: "app:1"},
	} {
		ctx, cancel := context.WithTimeout(t.Context(), testenv.Patience)
		found, err := session.Wait(ctx, q, func(objects []*kube.Object) (bool, error) {
			return len(objects) > 0 && strings.Contains(string(objects[0].Status), "Active"), nil
		})
		cancel()
		if err != nil || len(found) != 1 || found[0].Name != q.Name {
			t.Errorf("the wait for %s gave %d objects and %v", q.Name, len(found), err)
		}
	}
}

func TestA429IsWaitedOutPastTenRetries(t *testing.T) {
	var asked atomic.Int32
	session, _ := mock(t, map[string]http.HandlerFunc{
		"GET /projects/shop": func(w http.ResponseWriter, r *http.Request) {
			if asked.Add(1) > 35 {
				answer(http.StatusOK, `{"metadata": {"name": "shop"}}`)(w, r)
				return
			}
			w.Header().Set("Retry-After", "0")
			http.Error(w, "Too many requests", http.StatusTooManyRequests)
		},
	})
	if object, err := session.Get(t.Context(),
		resolve(t, session, "project", "Project").Ref("", "shop")); object == nil {
		t.Errorf("after %d requests: %v", asked.Load(), err)
	}
}

func TestAReviewGetsNoMarks(t *testing.T) {
	r := newRig(t)
	owner, _ := r.owner("parent")
	r.run(owner, func(session *kube.Session) {
		reviews := must(session.Resolve(t.Context(), "authorization.k8s.io/v1", "SelfSubjectAccessReview"))
		body := []byte(`{"spec": {"resourceAttributes": {"verb": "get", "resource": "pods"}}}`)
		change, err := session.Ensure(t.Context(), kube.Write{Ref: reviews.Ref("", ""), Body: body})
		if err != nil || !strings.Contains(string(change.After.Status), `"allowed":true`) {
			t.Errorf("the review gave %+v and %v", change.After, err)
		}
	})
}

func TestConnectionsThroughAProxyEndWithTheirCluster(t *testing.T) {
	var open atomic.Int32
	proxy := httptest.NewUnstartedServer(answer(http.StatusOK, `{"resources": [`+openShiftKinds["project"]+`]}`))
	proxy.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		open.Add(map[http.ConnState]int32{http.StateNew: 1, http.StateClosed: -1}[state])
	}
	proxy.Start()
	defer proxy.Close()
	for range 5 {
		ctx, cancel := context.WithCancel(t.Context())
		config := &rest.Config{Host: proxy.URL, Proxy: http.ProxyURL(must(url.Parse(proxy.URL)))}
		must(must(kube.NewCluster(ctx, config, kube.Options{})).Resolve(ctx, "project.openshift.io/v1", "Project"))
		cancel()
	}
	testenv.Eventually(t, func() error {
		if open.Load() != 0 {
			return fmt.Errorf("%d connections are open", open.Load())
		}
		return nil
	})
}
