package k8s_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/kube"
	"github.com/reeve/reeve/internal/testenv"
)

// requestLog notes the requests that pass through a connection.
type requestLog struct {
	mu    sync.Mutex
	lines []string
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func (l *requestLog) watch(config *rest.Config) *rest.Config {
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			l.mu.Lock()
			l.lines = append(l.lines, r.Method+" "+r.URL.RequestURI())
			l.mu.Unlock()
			return next.RoundTrip(r)
		})
	})
	return config
}

func (l *requestLog) take() (lines []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	lines, l.lines = l.lines, nil
	return lines
}

// ownedSessions returns a maker of sessions for a new owner, as an operator has them.
func ownedSessions(t testing.TB, config *rest.Config, namespace string) func() *kube.Session {
	cluster := connect(t, config, kube.Options{Watch: true, Namespaces: []string{namespace}})
	accounts, err := cluster.Resolve(t.Context(), "v1", "ServiceAccount")
	if err != nil {
		t.Fatal(err)
	}
	ref := accounts.Ref(namespace, "owner")
	created, err := cluster.Session(kube.SessionOptions{}).Ensure(t.Context(), kube.Write{
		Ref: ref, Body: []byte(`{"metadata":{"name":"owner"}}`),
	})
	if err != nil {
		t.Fatal(err)
	}
	owner := cluster.NewOwner(ref, created.After.UID, func(kube.Notice) {})
	if err := owner.Observe(created.After.JSON); err != nil {
		t.Fatal(err)
	}
	return func() *kube.Session {
		return cluster.Session(kube.SessionOptions{Owner: owner, Policy: &kube.Policy{Mark: true, WatchChildren: true}})
	}
}

const everyStrategy = `
- k8s: {namespace: "{{ ns }}", kind: Secret, name: merged, definition: {stringData: {a: b}}}
- k8s: {namespace: "{{ ns }}", kind: Secret, name: applied, apply: true, definition: {stringData: {a: b}}}
- k8s: {namespace: "{{ ns }}", kind: Secret, name: replaced, force: true, wait: true}
- k8s: {namespace: "{{ ns }}", kind: Secret, name: served, apply: true, server_side_apply: {field_manager: m}}
- k8s: {namespace: "{{ ns }}", kind: Secret, name: unwanted, state: absent}
- {k8s_info: {namespace: "{{ ns }}", kind: Secret, name: served}, register: served}
- assert: {that: "served.resources[0].metadata.ownerReferences[0].name == 'owner'"}
`

func TestRerunSendsNothing(t *testing.T) {
	access := testenv.Cluster(t)
	var log requestLog
	namespace := access.Namespace(t)
	next, plan := ownedSessions(t, log.watch(access.Config), namespace), role(t, everyStrategy)
	// Memory is trusted only once the watch has caught up.
	testenv.Eventually(t, func() error {
		session := next()
		defer session.Close(true)
		log.take()
		result := mustPass(t, plan.Run(inSession(t.Context(), session), withVars("ns", namespace)))
		sent := log.take()
		if len(sent) > 0 || result.Recap.Changed > 0 {
			return fmt.Errorf("%d tasks changed, and the run sent %q", result.Recap.Changed, sent)
		}
		return nil
	})
}

func TestWaitWatchesAndTellsTheHost(t *testing.T) {
	access := testenv.Cluster(t)
	vars := withVars("ns", access.Namespace(t))
	other := inSession(t.Context(), connect(t, access.Config, kube.Options{}).Session(kube.SessionOptions{}))
	create := role(t, `- k8s: {namespace: "{{ ns }}", kind: ConfigMap, name: late}`)

	var log requestLog
	var creator sync.WaitGroup
	run := &module.Run{Waiting: func() func() {
		creator.Go(func() {
			if err := testenv.Poll(func() error {
				if !strings.Contains(strings.Join(log.take(), " "), "watch=true") {
					return errors.New("no watch was started")
				}
				return nil
			}); err != nil {
				t.Error(err)
			}
			create.Run(other, vars)
		})
		return creator.Wait
	}}
	session := connect(t, log.watch(access.Config), kube.Options{}).Session(kube.SessionOptions{})
	run.Cluster = session
	mustPass(t, role(t, `
- {k8s_info: {namespace: "{{ ns }}", kind: ConfigMap, name: late, wait: true, wait_sleep: 600}, register: found}
- assert: {that: found.resources | length == 1}
`).Run(module.WithRun(t.Context(), run), vars))
}

func TestResourceTextStaysInItsQuotes(t *testing.T) {
	access := testenv.Cluster(t)
	session := connect(t, access.Config, kube.Options{}).Session(kube.SessionOptions{})
	mustPass(t, role(t, `
- k8s:
    definition: |
      kind: ConfigMap
      metadata: {name: quoted, namespace: {{ ns }}}
      data:
        note: "{{ note }}"
  register: made
- assert: {that: made.result.data == dict(note=note)}
`).Run(inSession(t.Context(), session), withVars("ns", access.Namespace(t), "note", value.FromField("{{ 6 * 7 }}\"\n  extra: \"x", "spec.note"))))
}

func TestSourceMayBeURL(t *testing.T) {
	access := testenv.Cluster(t)
	server := httptest.NewServer(http.FileServer(http.Dir("testdata/files")))
	defer server.Close()
	session := connect(t, access.Config, kube.Options{}).Session(kube.SessionOptions{})
	mustPass(t, role(t, `
- {k8s: {namespace: "{{ ns }}", src: "{{ url }}/list.yml"}, register: found}
- {k8s: {namespace: "{{ ns }}", src: "{{ url }}/none.yml"}, register: missing, ignore_errors: true}
- assert: {that: [found.result.results | length == 2, "'404' in missing.msg"]}
`).Run(inSession(t.Context(), session), withVars("ns", access.Namespace(t), "url", server.URL)))
}

func TestConnectionArguments(t *testing.T) {
	access := testenv.Cluster(t)
	// The run itself has no cluster.
	run := &module.Run{}
	ctx := module.WithRun(t.Context(), run)
	mustPass(t, role(t, `
- k8s: {kubeconfig: "{{ path }}", namespace: "{{ ns }}", kind: Secret, name: s, definition: {stringData: {k: hush-hush-hush}}}
- {k8s_info: {kind: Namespace, name: "{{ ns }}"}, environment: {K8S_AUTH_KUBECONFIG: "{{ path }}"}, register: by_environment}
- {k8s_info: {kubeconfig: "{{ lookup('file', path) | from_yaml }}", kind: Namespace, name: "{{ ns }}"}, register: inline}
- ignore_errors: true
  block:
    - {k8s_info: {kubeconfig: "{{ path }}", impersonate_user: nobody, kind: Secret}, register: nobody}
    - {k8s_info: {kubeconfig: "{{ path }}", context: elsewhere, kind: Secret}, register: elsewhere}
    - {k8s_info: {host: "{{ host }}", api_key: wrong-token-1, validate_certs: false, kind: Secret}, register: stranger}
    - {k8s_info: {host: "{{ host }}", api_key: wrong-token-1, kind: Secret}, register: unverified}
    - {k8s_info: {host: "{{ host }}", proxy_headers: {user_agent: x}, kind: Secret}, register: unsupported}
- assert:
    that:
      - by_environment.resources | length == 1 and inline.resources | length == 1
      - nobody.status == 403 and 'elsewhere' in elsewhere.msg and stranger.status == 401
      - unverified.msg is search('certificate') and unsupported.msg is search('proxy_headers')
      - lookup('k8s', kubeconfig=path, kind='Namespace', resource_name=ns).kind == 'Namespace'
`).Run(ctx, withVars("ns", access.Namespace(t), "path", access.Kubeconfig, "host", access.Config.Host)))
	for _, secret := range []string{"hush-hush-hush", "aHVzaC1odXNoLWh1c2g=", "wrong-token-1"} {
		if run.Redact(secret) == secret {
			t.Errorf("the run does not mask %q", secret)
		}
	}
}

func TestOwnKubeconfigKeepsTheOwner(t *testing.T) {
	access := testenv.Cluster(t)
	namespace := access.Namespace(t)
	ctx := module.WithRun(t.Context(), &module.Run{
		Cluster:     ownedSessions(t, access.Config, namespace)(),
		Environment: func() ([]string, error) { return []string{"KUBECONFIG=" + access.Kubeconfig}, nil },
	})
	mustPass(t, role(t, `
- {k8s: {kubeconfig: "{{ path }}", validate_certs: false, namespace: "{{ ns }}", kind: ConfigMap, name: c}, register: made}
- assert: {that: "made.result.metadata.ownerReferences[0].name == 'owner'"}
`).Run(ctx, withVars("ns", namespace, "path", access.Kubeconfig)))
}

func BenchmarkNoChange(b *testing.B) {
	access := testenv.Cluster(b)
	namespace := access.Namespace(b)
	next, vars := ownedSessions(b, access.Config, namespace), withVars("ns", namespace)
	plan := role(b, `- k8s: {namespace: "{{ ns }}", definition: {kind: ConfigMap, metadata: {name: c, labels: {a: b}}, data: {c: d}}}`)
	run := func() {
		session := next()
		mustPass(b, plan.Run(inSession(b.Context(), session), vars))
		session.Close(true)
	}
	run()
	b.ReportAllocs()
	for b.Loop() {
		run()
	}
}
