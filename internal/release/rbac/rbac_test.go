package rbac_test

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/harness/outside"
	"github.com/reeve/reeve/internal/project"
	"github.com/reeve/reeve/internal/record"
	"github.com/reeve/reeve/internal/release/rbac"
)

// derive returns what an operator of one task needs.
func derive(t *testing.T, watchKeys, task string) *rbac.Derived {
	t.Helper()
	dir := t.TempDir()
	err := txtar.Write(txtar.Parse([]byte(`-- watches.yaml --
- {group: example.com, version: v1, kind: App, playbook: play.yml, `+watchKeys+`}
-- play.yml --
- hosts: localhost
  module_defaults: {k8s: {namespace: "{{ ansible_operator_meta.namespace }}"}}
  tasks:
    - `+task+`
-- config/all.yaml --
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: apps.example.com}
spec:
  group: example.com
  names: {kind: App, plural: apps}
  scope: Namespaced
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
---
{apiVersion: example.com/v1, kind: App, metadata: {name: shop, namespace: "${NAMESPACE}"}}
`)), dir)
	if err != nil {
		t.Fatal(err)
	}
	operator, err := project.Load(project.Location{Dir: dir})
	if err != nil {
		t.Fatal(err)
	}
	derived, err := rbac.Derive(t.Context(), operator, outside.Stubs{})
	if err != nil {
		t.Fatal(err)
	}
	return derived
}

// verbsOn returns what some rules allow on a resource in a scope.
func verbsOn(rules rbac.Rules, scope rbac.Scope, resource string) string {
	var verbs []string
	for _, rule := range rules.Policy(scope) {
		if slices.Contains(rule.Resources, resource) {
			verbs = append(verbs, rule.Verbs...)
		}
	}
	return strings.Join(verbs, " ")
}

func TestDerive(t *testing.T) {
	const (
		read, write = "get list watch", "get list watch create patch"
		owned       = `{ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: a, uid: a, blockOwnerDeletion: true}]}`
		never       = ", when: never is defined}"
	)
	for name, c := range map[string]struct {
		watchKeys, task string
		scope           rbac.Scope
		want            map[string]string
	}{
		"the runtime's own": {
			task: "debug: {}",
			want: map[string]string{"apps": "get list watch patch", "apps/finalizers": "update", "events": "create patch"},
		},
		"a read":  {task: "k8s_info: {kind: Pod}", want: map[string]string{"pods": read}},
		"a write": {task: "k8s: {kind: ConfigMap, name: a}", want: map[string]string{"configmaps": write}},
		"a branch that no sample takes": {
			task: "{k8s: {kind: Service, name: a, state: absent}" + never,
			want: map[string]string{"services": read + " delete"},
		},
		"another namespace": {
			task:  "k8s: {kind: ConfigMap, name: a, namespace: other}",
			scope: rbac.ClusterWide, want: map[string]string{"configmaps": write},
		},
		"pruning": {
			watchKeys: "prune: true", task: "k8s: {kind: ConfigMap, name: shop}",
			want: map[string]string{"configmaps": write + " delete"},
		},
		"a resource's own Secret, which is not pruned": {
			watchKeys: "prune: true", task: "k8s: {kind: Secret, name: shop-key}", want: map[string]string{"secrets": write},
		},
		"a Secret that a second resource would come to own": {
			watchKeys: "prune: true", task: "k8s: {kind: Secret, name: key}",
			want: map[string]string{"secrets": write + " delete"},
		},
		"a hashed name, which is pruned once no workload uses it": {
			watchKeys: "prune: true", task: "k8s: {kind: ConfigMap, name: shop, append_hash: true, definition: {data: {a: b}}}",
			want: map[string]string{"pods": "list", "replicasets": "list"},
		},
		"an owner whose deletion is blocked": {
			task: "k8s: {kind: ConfigMap, name: a, definition: {metadata: " + owned + "}}",
			want: map[string]string{"configmaps": write + " delete", "deployments/finalizers": "update"},
		},
		"owners on a branch that no sample takes": {
			task: "{k8s: {kind: ConfigMap, name: a, definition: {metadata: " + owned + "}}" + never,
			want: map[string]string{"configmaps": write + " delete"},
		},
		"a Route": {
			task: "{k8s: {api_version: route.openshift.io/v1, kind: Route, name: a}" + never,
			want: map[string]string{"routes": write, "routes/custom-host": "create update"},
		},
		"the plurals of kinds that have no CRD": {
			task: "block: [{k8s_info: {api_version: a.io/v1, kind: Gateway}}, {k8s_info: {api_version: a.io/v1, kind: Mesh}}]",
			want: map[string]string{"gateways": read, "meshes": read},
		},
		"a Role's grants": {
			task: `k8s: {api_version: rbac.authorization.k8s.io/v1, kind: Role, name: a, definition:
        {rules: [{apiGroups: [""], resources: [endpoints], verbs: [list]}]}}`,
			want: map[string]string{"endpoints": "list", "roles": write},
		},
	} {
		t.Run(name, func(t *testing.T) {
			derived := derive(t, c.watchKeys, c.task)
			if len(derived.Stopped) > 0 {
				t.Fatal(derived.Stopped)
			}
			for resource, want := range c.want {
				got := verbsOn(derived.Rules, c.scope, resource)
				if got != want {
					t.Errorf("%s: got %q, want %q", resource, got, want)
				}
			}
		})
	}
}

func TestPolicyLearnsOnlyFromTasksAndOnlyWhenTold(t *testing.T) {
	policy := rbac.NewPolicy(derive(t, "", "debug: {}"))
	recorder := record.Start(record.Run{Resource: record.Resource{Ref: record.Ref{Namespace: "home", Name: "shop"}}})
	ctx := module.WithRun(t.Context(), &module.Run{Record: recorder})
	request := httptest.NewRequestWithContext(ctx, http.MethodGet, "/api/v1/namespaces/home/pods/a", nil)

	policy.SetLearning(true)
	if policy.Learn(request) {
		t.Error("it learnt from a request of the runtime's own")
	}
	recorder.StartTask(record.Task{})
	policy.SetLearning(false)
	advice := policy.Advice(request)
	if policy.Learn(request) || !strings.Contains(advice, `resources: ["pods"], verbs: ["get","list","watch"]`) {
		t.Errorf("it learnt untold, or its advice is %q", advice)
	}
	policy.SetLearning(true)
	if !policy.Learn(request) || policy.Learn(request) || policy.Advice(request) != "" {
		t.Error("it did not learn the request exactly once")
	}
	learnt, _ := policy.Learnt()
	if verbsOn(learnt, rbac.Watched, "pods") != "get list watch" {
		t.Errorf("it learnt %q", learnt.Lines())
	}
}

func TestNotesOfOneKindAreFolded(t *testing.T) {
	const task = `{k8s_info: {kind: "{{ never }}"}, when: never is defined}`
	notes := derive(t, "", task+"\n    - "+task+"\n    - "+task).Notes
	if len(notes) != 1 || !strings.HasPrefix(notes[0], "play.yml:4:7, play.yml:5:7 and 1 more: the kind is computed") {
		t.Errorf("got %q, want one note for the three tasks", notes)
	}
}
