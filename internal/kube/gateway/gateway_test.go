package gateway_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/reeve/reeve/internal/kube"
	"github.com/reeve/reeve/internal/kube/gateway"
	"github.com/reeve/reeve/internal/record"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// echo has ConfigMaps and reviews. It answers a creation with its body, and refuses the name "forbidden".
func echo(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.URL.Path == "/api/v1":
		_, _ = io.WriteString(w, `{"resources": [{"name": "reviews", "kind": "Review", "verbs": ["create"]},
			{"name": "configmaps", "kind": "ConfigMap", "namespaced": true, "verbs": ["get", "list", "watch"]}]}`)
	case r.Method == http.MethodPost:
		_, _ = w.Write(must(io.ReadAll(r.Body)))
	case strings.HasSuffix(r.URL.Path, "/forbidden"):
		http.Error(w, "no", http.StatusForbidden)
	default:
		http.NotFound(w, r)
	}
}

// explainer makes a refusal longer, as `reeve test --rbac` does.
type explainer struct{ http.RoundTripper }

func (e explainer) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := e.RoundTripper.RoundTrip(r)
	if err == nil && response.StatusCode == http.StatusForbidden {
		const text = "no, and this is the rule that is missing"
		err = response.Body.Close()
		response.Body, response.ContentLength = io.NopCloser(strings.NewReader(text)), int64(len(text))
	}
	return response, err
}

func TestWhatAProcessOfARunMayDo(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(echo))
	defer server.Close()
	config := &rest.Config{Host: server.URL,
		WrapTransport: func(next http.RoundTripper) http.RoundTripper { return explainer{next} }}
	cluster := must(kube.NewCluster(t.Context(), config, kube.Options{}))
	owner := cluster.NewOwner(must(cluster.Resolve(t.Context(), "v1", "ConfigMap")).Ref("a", "parent"), "the-uid", nil)
	var lost atomic.Bool
	owner.MayWrite = func() error { return map[bool]error{true: errors.New("the lease is lost")}[lost.Load()] }
	recorder := record.Start(record.Run{})
	var g gateway.Gateway
	defer g.Close()
	environment, end := g.Admit(cluster.Session(kube.SessionOptions{Owner: owner, Policy: &kube.Policy{Mark: true},
		Record: recorder}))
	process := must(clientcmd.BuildConfigFromFlags("", strings.TrimPrefix(must(environment())[0], "KUBECONFIG=")))
	client := must(rest.HTTPClientFor(process))
	want := func(method, path string, status int, part string, doubts int) {
		t.Helper()
		request := must(http.NewRequestWithContext(t.Context(), method, process.Host+"/api/v1/"+path,
			strings.NewReader(`{"a":1}`)))
		response, err := client.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		if err != nil || response.StatusCode != status || !strings.Contains(string(body), part) ||
			len(recorder.Doubts()) != doubts {
			t.Errorf("%s %s: %s %q (%v), with the doubts %v", method, path, response.Status, body, err,
				recorder.Doubts())
		}
	}
	want("POST", "namespaces/a/configmaps", 200, `"uid":"the-uid"`, 0)
	want("POST", "namespaces/b/configmaps", 200, `"operator-sdk/primary-resource":"a/parent"`, 0)
	want("POST", "reviews", 200, `{"a":1}`, 0)
	want("GET", "namespaces/a/configmaps/missing", 404, "", 0)
	want("GET", "namespaces/a/configmaps/forbidden", 403, "the rule that is missing", 1)
	lost.Store(true)
	want("POST", "namespaces/a/configmaps", 503, "the lease is lost", 1)
	end()
	want("GET", "namespaces/a/configmaps/missing", 401, "", 1)
}
