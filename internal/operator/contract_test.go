package operator_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/discovery"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/cert"

	"github.com/reeve/reeve/internal/testenv"
)

// report is a role that stores a mapping of expressions, as JSON, in a ConfigMap.
func report(mapping string) string {
	return `
- set_fact: {size: 9}
- k8s:
    definition:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: "{{ meta.name }}", namespace: "{{ meta.namespace }}"}
      data: {report: "{{ report | to_json }}"}
  vars:
    report: ` + mapping + "\n"
}

func (r *rig) wantReport(name, want string) {
	r.Helper()
	r.ready(name)
	text, _, _ := unstructured.NestedString(r.get("ConfigMap", name).Object, "data", "report")
	var got, wanted any
	r.must(json.Unmarshal([]byte(text), &got))
	r.must(json.Unmarshal([]byte(r.expand(want)), &wanted))
	if diff := cmp.Diff(wanted, got); diff != "" {
		r.Errorf("the role saw (-want +got):\n%s", diff)
	}
}

func TestVariables(t *testing.T) {
	r := newRig(t, `vars: {answer: "{{ 6 * 7 }}", fromWatch: 1}`, report(`
      size: "{{ size }}"
      nested: "{{ outer_map }}"
      meta: "{{ [ansible_operator_meta, meta] }}"
      watch: "{{ [answer, fromWatch] }}"
      raw: "{{ lookup('vars', whole + '_spec').outerMap }}"
      kind: "{{ lookup('vars', whole).kind }}"
      inventory: "{{ inventory_file.split('/')[4:7] }}"
      verbosity: "{{ ansible_verbosity }}"
-- roles/widget/defaults/main.yml --
outer_map: {replaced: whole}
whole: "_{{ 'GROUP' | replace('.', '_') | replace('-', '_') }}_widget"`))
	r.start()
	r.widget("a", "size: 2, outerMap: {innerList: [{baseURL: keepCase}], ratio: 1.5}")
	r.wantReport("a", `{
		"size": 2, "nested": {"inner_list": [{"base_url": "keepCase"}], "ratio": 1.5},
		"meta": [{"name": "a", "namespace": "NS"}, {"name": "a", "namespace": "NS"}], "watch": ["42", 1],
		"raw": {"innerList": [{"baseURL": "keepCase"}], "ratio": 1.5}, "kind": "Widget", "inventory": ["GROUP", "v1", "Widget"], "verbosity": 2}`)
}

func TestSpecIsNeverEvaluated(t *testing.T) {
	r := newRig(t, "", `
- set_fact:
    fact: "{{ sum }}"
    merged: "{{ {'a': 1} | combine(rules) }}"
    decoded: "{{ encoded | b64decode }}"
    joined: "{{ sum[:1] }}{{ sum[1:] }}"
    pairs: "{{ rules | dict2items }}"
`+report(`"{{ [sum, fact, merged, decoded, joined, pairs[1].key, lookup('template', 'text.j2') | from_yaml] }}"
-- roles/widget/templates/text.j2 --
text: "{{ rules.alert }}"`))
	r.start()
	r.widget("a", `sum: "{{ 6 * 7 }}", encoded: e3sgNiAqIDcgfX0=, rules: {alert: "{{ $labels.pod }}", "{{1+1}}": key}`)
	r.wantReport("a", `["{{ 6 * 7 }}", "{{ 6 * 7 }}", {"a": 1, "alert": "{{ $labels.pod }}", "{{1+1}}": "key"},
		"{{ 6 * 7 }}", "{{ 6 * 7 }}", "{{1+1}}", {"text": "{{ $labels.pod }}"}]`)
}

func TestOnlyAnExplicitMarkUnsafeEvaluatesSpec(t *testing.T) {
	r := newRig(t, "markUnsafe: false, snakeCaseParameters: false", report(
		`"{{ [theSum, lookup('vars', '_' + 'GROUP' | regex_replace('[.-]', '_') + '_widget').metadata.annotations.note] }}"`))
	r.start()
	r.create(`{apiVersion: GROUP/v1, kind: Widget, metadata: {name: a, annotations: {note: "{{ 1 + 1 }}"}}, spec: {theSum: "{{ 6 * 7 }}"}}`)
	r.wantReport("a", `["42", "{{ 1 + 1 }}"]`)
}

func TestQuotedTextStaysText(t *testing.T) {
	r := newRig(t, "", `
- k8s: {template: note.j2}
-- roles/widget/templates/note.j2 --
apiVersion: v1
kind: ConfigMap
metadata: {name: a, namespace: NS}
data:
  note: "{{ note }}"
{{ extra | indent(2, true) }}
`)
	r.start()
	note := "x\"\n  added: \"key\\n\n---\nkind: Secret'"
	r.widget("a", fmt.Sprintf(`note: %q, extra: "asked: for\nand: more"`, note))
	r.ready("a")
	want := map[string]any{"note": note, "asked": "for", "and": "more"}
	if diff := cmp.Diff(want, r.get("ConfigMap", "a").Object["data"]); diff != "" {
		t.Error(diff)
	}
}

func TestOwnershipMarks(t *testing.T) {
	r := newRig(t, "", configMap+`
- k8s: {api_version: v1, kind: ConfigMap, name: NS, namespace: default}
- k8s: {api_version: rbac.authorization.k8s.io/v1, kind: ClusterRole, name: NS}
- k8s: {api_version: v1, kind: ConfigMap, name: before, namespace: NS, definition: {data: {a: b}}}
- k8s:
    apply: true
    server_side_apply: {field_manager: mine}
    definition: {apiVersion: v1, kind: ConfigMap, metadata: {name: applied, namespace: NS}, data: {text: "{{ text }}"}}
- k8s:
    force: true
    definition: {apiVersion: v1, kind: ConfigMap, metadata: {name: forced, namespace: NS}, data: {text: "{{ text }}"}}
`)
	r.create("{apiVersion: v1, kind: ConfigMap, metadata: {name: before}}")
	r.start()
	widget := r.widget("a", "text: one")
	r.ready("a")
	r.patch("Widget", "a", "spec: {text: two}")
	r.ready("a")

	want := []any{map[string]any{"apiVersion": r.group + "/v1", "kind": "Widget", "name": "a", "uid": string(widget.GetUID())}}
	for _, name := range []string{"a", "applied", "forced"} {
		got, _, _ := unstructured.NestedSlice(r.get("ConfigMap", name).Object, "metadata", "ownerReferences")
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
	marks := map[string]string{"operator-sdk/primary-resource": r.ns + "/a", "operator-sdk/primary-resource-type": "Widget." + r.group}
	for _, child := range []*unstructured.Unstructured{r.get("default/ConfigMap", "NS"), r.get("ClusterRole", "NS")} {
		if diff := cmp.Diff(marks, child.GetAnnotations()); diff != "" || child.GetOwnerReferences() != nil {
			t.Errorf("%s has owners %v and annotations %s", child.GetKind(), child.GetOwnerReferences(), diff)
		}
	}
	if before := r.get("ConfigMap", "before"); before.GetOwnerReferences() != nil || before.GetAnnotations() != nil {
		t.Errorf("an object that was there before was marked: %v", before)
	}

	r.delete("Widget", "a")
	r.awaitGone("ConfigMap", "a")
	r.awaitGone("ConfigMap", "applied")
	r.get("ClusterRole", "NS")
}

func TestFinalizer(t *testing.T) {
	r := newRig(t, "finalizer: {name: GROUP/cleanup, vars: {leaving: true}}", `
- fail: {msg: not yet}
  when: leaving is defined and query('k8s', kind='ConfigMap', namespace='NS', resource_name='hold')
- k8s: {api_version: rbac.authorization.k8s.io/v1, kind: ClusterRole, name: NS, state: "{{ 'absent' if leaving is defined else 'present' }}"}
`)
	r.create("{apiVersion: v1, kind: ConfigMap, metadata: {name: hold}}")
	r.start()
	r.widget("a", "")
	r.ready("a")
	r.delete("Widget", "a")
	r.fails("a", "not yet")
	r.get("ClusterRole", "NS")
	r.delete("ConfigMap", "hold")
	r.awaitGone("Widget", "a")
	r.awaitGone("ClusterRole", "NS")
}

func TestTakesOverFromAnsibleOperator(t *testing.T) {
	r := newRig(t, "prune: true, finalizer: {name: GROUP/cleanup, role: cleanup}", configMap+`
-- roles/cleanup/tasks/main.yml --
- k8s: {api_version: v1, kind: ConfigMap, name: NS-cleaned, namespace: default}
`)
	widget := r.create("{apiVersion: GROUP/v1, kind: Widget, metadata: {name: a, finalizers: [GROUP/cleanup]}}")
	r.patch("Widget", "a", `status: {mine: kept, conditions: [
		{type: Running, status: "True", reason: Successful, message: Awaiting next reconciliation, lastTransitionTime: "2020-01-01T00:00:00Z"},
		{type: Successful, status: "True", reason: Successful, message: Last reconciliation succeeded, lastTransitionTime: "2020-01-01T00:00:00Z"}]}`, "status")
	child := r.create(fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, data: {text: hello},
		metadata: {name: a, ownerReferences: [{apiVersion: GROUP/v1, kind: Widget, name: a, uid: %s}]}}`, widget.GetUID()))
	r.start()
	r.condition("a", "Ready", "True")
	if now := r.get("ConfigMap", "a"); now.GetResourceVersion() != child.GetResourceVersion() {
		t.Errorf("the child was rewritten: %v", now)
	}
	r.await("Widget", "a", "kept", "status", "mine")
	if since := conditionOf(r.get("Widget", "a"), "Successful")["lastTransitionTime"]; since != "2020-01-01T00:00:00Z" {
		t.Errorf("Successful changed at %s", since)
	}
	r.delete("Widget", "a")
	r.awaitGone("Widget", "a")
	r.get("default/ConfigMap", "NS-cleaned")
}

func TestWatchNamespace(t *testing.T) {
	r := newRig(t, "", configMap)
	second, unwatched := r.cluster.Namespace(t), r.cluster.Namespace(t)
	r.env = []string{"WATCH_NAMESPACE=" + r.ns + ", " + second}
	r.start()
	for _, namespace := range []string{unwatched, second, r.ns} {
		r.create("{apiVersion: GROUP/v1, kind: Widget, metadata: {name: a, namespace: " + namespace + "}}")
	}
	r.exactRuns("a", 2)
	r.get(second+"/ConfigMap", "a")
	if r.find(unwatched+"/ConfigMap", "a") != nil {
		t.Error("a resource outside WATCH_NAMESPACE was run")
	}
}

func TestABuiltInKindCanBeWatched(t *testing.T) {
	r := newRig(t, "", `
- k8s: {api_version: v1, kind: ConfigMap, name: "{{ meta.name }}", namespace: NS, definition: {data: "{{ __secret.metadata.labels }}"}}
-- watches.yaml --
- {version: v1, kind: Secret, role: widget, selector: {matchLabels: {for: NS}}}
`)
	r.start()
	r.create("{apiVersion: v1, kind: Secret, metadata: {name: a, labels: {for: NS}}}")
	r.await("ConfigMap", "a", "NS", "data", "for")
	r.patch("Secret", "a", "metadata: {labels: {more: too}}")
	r.await("ConfigMap", "a", "too", "data", "more")
	r.wantTriggers("a", "created", "spec-changed metadata.labels.more")
}

func TestWhatChildProcessesCreateIsOwned(t *testing.T) {
	r := newRig(t, "", `
- shell: |
    set -e
    kubectl() { "$REEVE" kubectl --cache-dir "$TMPDIR" -n NS "$@"; }
    kubectl create configmap typed
    echo '{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "applied"}}' | kubectl apply --validate=false -f -
    kubectl create clusterrole NS --verb get --resource pods
    kubectl auth can-i get pods
    kubectl run probe --image example.com/probe
    kubectl wait --for condition=Ready --timeout 2m pod/probe
    kubectl exec probe -- true 2>&1 | grep 'simulated Pods run nothing'
    KUBECTL_REMOTE_COMMAND_WEBSOCKETS=false kubectl exec probe -- true 2>&1 | grep 'simulated Pods run nothing'
    cp "$KUBECONFIG" "{{ role_path }}/kubeconfig"
- k8s_info: {kind: ConfigMap, namespace: NS, name: typed}
  register: found
- assert: {that: found.resources | length == 1}
`)
	r.env = []string{"REEVE=" + testenv.Reeve(t), "KUBECONFIG=" + r.dir + "/none"}
	r.start("--kubeconfig", r.cluster.Kubeconfig)
	r.widget("a", "")
	r.ready("a")
	r.await("ClusterRole", "NS", "NS/a", "metadata", "annotations", "operator-sdk/primary-resource")

	stale, err := clientcmd.BuildConfigFromFlags("", r.dir+"/roles/widget/kubeconfig")
	r.must(err)
	if _, err := discovery.NewDiscoveryClientForConfigOrDie(stale).ServerVersion(); !apierrors.IsUnauthorized(err) {
		t.Errorf("the KUBECONFIG of a run that has ended gives %v, want a refusal", err)
	}
	r.delete("Widget", "a")
	r.awaitGone("ConfigMap", "typed")
	r.awaitGone("ConfigMap", "applied")
}

func TestHealthAndMetrics(t *testing.T) {
	t.Parallel()
	r := rigOn(t, testenv.Cluster(t), "", configMap+"- osdk_metric: {name: my_runs, description: Runs, counter: {increment: yes}}\n")
	health, metrics := r.freeAddress(), r.freeAddress()
	r.start("--health-probe-bind-address", health, "--metrics-addr", metrics)
	r.awaitPage("http://"+health+"/healthz", http.StatusOK, "ok")
	r.awaitPage("http://"+health+"/readyz", http.StatusInternalServerError)

	r.install(widgetCRD)
	r.awaitPage("http://"+health+"/readyz", http.StatusOK, "ok")
	r.widget("a", "")
	r.awaitPage("http://"+metrics+"/metrics", http.StatusOK,
		"ansible_operator_build_info{", "my_runs 1",
		`ansible_operator_reconcile_result{GVK="GROUP/v1, Kind=Widget",result="succeeded"} 1`,
		`ansible_operator_reconciles_count{GVK="GROUP/v1, Kind=Widget"} 1`,
		`resource_created_at_seconds{group="GROUP",kind="Widget",name="a",namespace="NS",version="v1"}`,
		`controller_runtime_reconcile_total{controller="widget-v1-controller",result="requeue_after"} 1`,
		`workqueue_adds_total{controller="widget-v1-controller"`, "rest_client_requests_total{", "go_goroutines")
	if status := r.op.signal(syscall.SIGTERM); status != 0 {
		t.Errorf("exit status %d after SIGTERM", status)
	}
}

func TestAFaultInWatchesEndsTheProcess(t *testing.T) {
	r := newRig(t, "reconcilePeriod: 1d", configMap)
	op := r.start()
	<-op.done
	if status := op.cmd.ProcessState.ExitCode(); status != 1 || !strings.Contains(op.log(), "watches.yaml:1:") {
		t.Errorf("exit status %d", status)
	}
}

func TestAnsibleArgs(t *testing.T) {
	r := newRig(t, "", configMap+"- fail: {}\n  tags: [never_here]\n")
	r.start(`--ansible-args=--skip-tags never_here -e 'text="from the flag"'`)
	r.widget("a", "text: from spec")
	r.ready("a")
	r.await("ConfigMap", "a", "from the flag", "data", "text")
}

func TestMetricsCanRequireRBAC(t *testing.T) {
	r := newRig(t, "", configMap)
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	r.must(err)
	// This is where controller-runtime looks, below the temporary directory.
	certs := filepath.Join(r.dir, "k8s-metrics-server", "serving-certs")
	r.must(errors.Join(os.MkdirAll(certs, 0o750), os.WriteFile(certs+"/tls.crt", certificate, 0o600), os.WriteFile(certs+"/tls.key", key, 0o600)))
	address := r.freeAddress()
	r.env = []string{"TMPDIR=" + r.dir}
	r.start("--metrics-bind-address", address, "--metrics-secure", "--metrics-require-rbac")

	r.create("{apiVersion: v1, kind: ServiceAccount, metadata: {name: scraper}}")
	issued, err := corev1client.NewForConfigOrDie(r.cluster.Config).ServiceAccounts(r.ns).
		CreateToken(t.Context(), "scraper", &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	r.must(err)
	answers := func(token string, want int) {
		t.Helper()
		client, err := rest.HTTPClientFor(&rest.Config{BearerToken: token, TLSClientConfig: rest.TLSClientConfig{CAData: certificate}})
		r.must(err)
		r.eventually(func() error {
			response, err := client.Get("https://" + address + "/metrics")
			if err == nil && response.Body.Close() == nil && response.StatusCode != want {
				err = fmt.Errorf("the answer is %s, want %d", response.Status, want)
			}
			return err
		})
	}
	answers("", http.StatusUnauthorized)
	answers("made-up", http.StatusUnauthorized)
	answers(issued.Status.Token, http.StatusForbidden)
	r.create("{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: NS}, rules: [{nonResourceURLs: [/metrics], verbs: [get]}]}")
	r.create(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: NS},
		roleRef: {kind: ClusterRole, name: NS}, subjects: [{kind: ServiceAccount, name: scraper, namespace: NS}]}`)
	answers(issued.Status.Token, http.StatusOK)
}

func TestFactsAreGatheredByDefault(t *testing.T) {
	r := newRig(t, "", `- set_fact: {text: "{{ ansible_operator_meta.name }} {{ ansible_env.GREETING }}"}`+configMap)
	r.env = []string{"ANSIBLE_GATHERING=implicit", "GREETING=hello"}
	r.start()
	r.widget("a", "")
	r.await("ConfigMap", "a", "a hello", "data", "text")
}
