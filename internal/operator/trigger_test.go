package operator_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

const workload = `
- k8s:
    definition:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: a, namespace: NS}
      spec:
        selector: {matchLabels: {app: a}}
        template:
          metadata: {labels: {app: a}, annotations: {stamp: "{{ stamp | default('fixed') }}"}}
          spec: {containers: [{name: a, image: a, resources: {limits: {cpu: 0.5}}}]}
- k8s:
    definition: {apiVersion: v1, kind: Service, metadata: {name: a, namespace: NS}, spec: {type: LoadBalancer, ports: [{port: 80}], selector: {app: a}}}
- k8s:
    definition: {apiVersion: v1, kind: Secret, metadata: {name: a, namespace: NS}, stringData: {a: b}}
- k8s: {api_version: rbac.authorization.k8s.io/v1, kind: ClusterRole, name: NS}
- k8s: {api_version: v1, kind: ConfigMap, name: unwanted, namespace: NS, state: absent}
`

func TestARunThatChangesNothingSendsNothing(t *testing.T) {
	r := newRig(t, "reconcilePeriod: 50ms, prune: true, immutable: [spec.text]", configMap+workload)
	r.start()
	r.widget("a", "")
	r.await("Deployment", "a", "1", "status", "availableReplicas")
	// The Deployment's status may change once more, and is then read again.
	r.eventually(func() error {
		r.proxy.Take()
		r.awaitRuns("a", r.op.runs("a")+5)
		if requests := r.proxy.Take(); len(requests) > 0 {
			return fmt.Errorf("five runs sent %v", requests)
		}
		return nil
	})

	versions := func() (all []string) {
		for _, kind := range []string{"Widget", "ConfigMap", "Deployment", "Service", "Secret"} {
			all = append(all, r.get(kind, "a").GetResourceVersion())
		}
		return all
	}
	before := versions()
	r.op.signal(syscall.SIGTERM)
	r.start()
	r.awaitRuns("a", 2)
	if after := versions(); !slices.Equal(before, after) {
		t.Errorf("a restart changed the resourceVersions %v to %v", before, after)
	}
}

func TestWhatStartsARun(t *testing.T) {
	r := newRig(t, "", configMap+workload)
	r.start()
	r.widget("a", "")
	r.await("Deployment", "a", "1", "status", "availableReplicas")
	r.patch("Widget", "a", "metadata: {labels: {a: b}, annotations: {a: b}}")
	r.patch("Widget", "a", "status: {a: b}", "status")
	r.patch("Service", "a", "status: {loadBalancer: {ingress: [{hostname: lb.example.com}]}}", "status")
	r.exactRuns("a", 1)

	for i, step := range []struct{ act, check func() }{
		{func() { r.patch("Widget", "a", "spec: {text: new, stamp: new}") }, func() { r.await("ConfigMap", "a", "new", "data", "text") }},
		{func() { r.patch("ConfigMap", "a", "data: {text: drift}") }, func() { r.await("ConfigMap", "a", "new", "data", "text") }},
		{func() { r.delete("ConfigMap", "a") }, func() { r.await("ConfigMap", "a", "new", "data", "text") }},
		{func() { r.patch("Service", "a", "spec: {selector: {app: b}}") }, func() { r.await("Service", "a", "a", "spec", "selector", "app") }},
		{func() { r.patch("Secret", "a", "stringData: {a: drift}") }, func() { r.await("Secret", "a", "Yg==", "data", "a") }},
		{
			func() { r.patch("Deployment", "a", "spec: {template: {metadata: {annotations: {stamp: drift}}}}") },
			func() { r.await("Deployment", "a", "new", "spec", "template", "metadata", "annotations", "stamp") },
		},
		{func() { r.delete("ClusterRole", "NS") }, func() { r.await("ClusterRole", "NS", "NS", "metadata", "name") }},
	} {
		step.act()
		step.check()
		r.exactRuns("a", i+2)
	}
	r.wantTriggers("a", "created", "spec-changed spec.stamp, spec.text by tester",
		"child-changed ConfigMap NS/a data.text by tester", "child-deleted ConfigMap NS/a",
		"child-changed Service NS/a spec.selector.app by tester", "child-changed Secret NS/a data.a by tester",
		"child-changed Deployment NS/a spec.template.metadata.annotations.stamp by tester", "child-deleted ClusterRole NS")
}

func TestWatchesCanBeTurnedOff(t *testing.T) {
	for watch, kind := range map[string]string{
		"watchDependentResources: false":              "ConfigMap",
		"watchClusterScopedResources: false":          "ClusterRole",
		"blacklist: [{version: v1, kind: ConfigMap}]": "ConfigMap",
	} {
		t.Run(watch, func(t *testing.T) {
			r := newRig(t, watch, configMap+"- k8s: {api_version: rbac.authorization.k8s.io/v1, kind: ClusterRole, name: NS}\n")
			r.start()
			r.widget(r.ns, "")
			r.ready(r.ns)
			r.delete(kind, "NS")
			r.exactRuns(r.ns, 1)
			r.patch("Widget", "NS", "spec: {again: true}")
			r.await(kind, "NS", "NS", "metadata", "name")
			r.wantTriggers(r.ns, "created", "spec-changed")
		})
	}
}

func TestARandomValueDoesNotSpin(t *testing.T) {
	r := newRig(t, "watchAnnotationsChanges: true", `
- set_fact: {stamp: "{{ lookup('password', '/dev/null') }}"}
- set_fact: {text: "{{ stamp }}"}
- k8s: {api_version: GROUP/v1, kind: Widget, name: a, namespace: NS, definition: {metadata: {annotations: {stamp: "{{ stamp }}"}}}}
`+configMap+workload)
	r.start()
	r.widget("a", "")
	r.await("Deployment", "a", "1", "status", "availableReplicas")
	r.exactRuns("a", 1)
	r.patch("Widget", "a", "metadata: {annotations: {by: hand}}")
	r.await("Deployment", "a", "2", "status", "observedGeneration")
	r.exactRuns("a", 2)
}

func TestSelector(t *testing.T) {
	r := newRig(t, "reconcilePeriod: 100ms, selector: {matchExpressions: [{key: run, operator: Exists}]}", configMap)
	r.start()
	r.widget("a", "")
	r.exactRuns("a", 0)
	r.patch("Widget", "a", "metadata: {labels: {run: now}}")
	r.ready("a")
	r.patch("Widget", "a", "metadata: {labels: {run: null}}")
	r.catchUp()
	runs := len(r.op.logged("started", "a")) - len(r.op.logged("cancelled", "a"))
	r.delete("ConfigMap", "a")
	r.exactRuns("a", runs)
}

func TestWatchReads(t *testing.T) {
	const tasks = `
- set_fact:
    text: >-
      {{ query('k8s', kind='Secret', namespace='NS', resource_name='given') | map(attribute='data.a') | join }}
      {{ query('k8s', kind='ServiceAccount', namespace='NS', label_selector='count') | length }}
` + configMap
	t.Run("on", func(t *testing.T) {
		r := newRig(t, "watchReads: true", tasks)
		r.start()
		r.widget("a", "")
		r.await("ConfigMap", "a", " 0", "data", "text")
		r.create("{apiVersion: v1, kind: Secret, metadata: {name: given}, data: {a: b25l}}")
		r.await("ConfigMap", "a", "b25l 0", "data", "text")
		r.patch("Secret", "given", "data: {a: dHdv}")
		r.await("ConfigMap", "a", "dHdv 0", "data", "text")
		r.create("{apiVersion: v1, kind: ServiceAccount, metadata: {name: counted, labels: {count: me}}}")
		r.await("ConfigMap", "a", "dHdv 1", "data", "text")
		r.create("{apiVersion: v1, kind: ServiceAccount, metadata: {name: other}}")
		r.delete("ServiceAccount", "counted")
		r.await("ConfigMap", "a", "dHdv 0", "data", "text")
		r.exactRuns("a", 5)
	})
	t.Run("off", func(t *testing.T) {
		r := newRig(t, "", tasks)
		r.create("{apiVersion: v1, kind: Secret, metadata: {name: given}, data: {a: b25l}}")
		r.start()
		r.widget("a", "")
		r.ready("a")
		r.patch("Secret", "given", "data: {a: dHdv}")
		r.exactRuns("a", 1)
		r.patch("Widget", "a", "spec: {again: true}")
		r.await("ConfigMap", "a", "dHdv 0", "data", "text")
	})
}

func TestRequeueAfter(t *testing.T) {
	r := newRig(t, "", "- {name: Wait, requeue_after: {time: 200ms}, when: early}\n"+configMap+"- requeue_after: {time: 200ms}\n")
	r.start()
	r.widget("a", "early: true")
	r.awaitRuns("a", 2)
	if message := r.condition("a", "Ready", "False"); !strings.Contains(message, `main.yml:1: task "Wait"`) {
		t.Errorf("Ready says %q", message)
	}
	r.condition("a", "Successful", "False")
	r.condition("a", "Failure", "False")
	if r.find("ConfigMap", "a") != nil {
		t.Error("a task ran after requeue_after")
	}
	r.widget("last", "early: false")
	r.awaitRuns("last", 2)
	r.condition("last", "Ready", "True")
}

func TestPeriodAnnotation(t *testing.T) {
	r := newRig(t, "", configMap)
	r.start()
	for name, period := range map[string]string{"fast": "50ms", "never": "0s", "bad": "1d"} {
		r.create(fmt.Sprintf("{apiVersion: GROUP/v1, kind: Widget, metadata: {name: %s, annotations: {ansible.sdk.operatorframework.io/reconcile-period: %s}}}", name, period))
	}
	r.fails("bad", "Unable to parse reconcile period annotation")
	r.awaitRuns("fast", 4)
	r.exactRuns("never", 1)
}

func TestWaitingRunsDoNotHoldUpOthers(t *testing.T) {
	r := newRig(t, "", configMap+gate)
	r.env = []string{"GOMAXPROCS=1"}
	r.start()
	for i := range 20 {
		r.widget(fmt.Sprint("waiting", i), "gate: shut")
	}
	r.widget("free", "")
	r.ready("free")
	r.await("ConfigMap", "waiting19", "hello", "data", "text")
}

func TestAnExplicitLimitCountsWaitingRuns(t *testing.T) {
	r := newRig(t, "", configMap+gate)
	r.env = []string{"MAX_CONCURRENT_RECONCILES_WIDGET_" + strings.ToUpper(strings.ReplaceAll(r.group, ".", "_")) + "=1"}
	r.start("--max-concurrent-reconciles=8")
	r.widget("first", "gate: shut")
	r.await("ConfigMap", "first", "hello", "data", "text")
	r.widget("second", "")
	r.condition("first", "Running", "True")
	r.open("shut")
	r.ready("second")
	if order := r.op.ran(); order[0] != "first" {
		t.Errorf("resources ended in the order %v", order)
	}
}

func TestChangesGoAheadOfStartUpWork(t *testing.T) {
	r := newRig(t, "", configMap+"- k8s_info: {kind: ConfigMap, namespace: NS, name: gate, wait: true, wait_timeout: 300}\n")
	r.open("gate")
	r.start()
	for i := range 10 {
		r.widget(fmt.Sprint("old", i), "")
	}
	for i := range 10 {
		r.ready(fmt.Sprint("old", i))
	}
	r.op.signal(syscall.SIGTERM)
	r.patch("Widget", "old8", "spec: {text: edited}")
	r.delete("ConfigMap", "gate")
	r.delete("ConfigMap", "old0")
	r.proxy.Take()

	// The one worker is held at the gate until everything is in the queue.
	metrics := r.freeAddress()
	r.start("--max-concurrent-reconciles=1", "--metrics-bind-address", metrics)
	r.eventually(func() error {
		if !slices.ContainsFunc(r.proxy.Take(), func(request string) bool { return strings.HasSuffix(request, "/gate") }) {
			return fmt.Errorf("no run has reached the gate")
		}
		return nil
	})
	r.widget("new", "")
	r.awaitPage("http://"+metrics+"/metrics", http.StatusOK, `name="new"`, `name="old9"`)
	r.open("gate")
	r.awaitRuns("old9", 1)
	if order := r.op.ran(); order[1] != "new" || slices.Index(order, "old8") > 2 {
		t.Errorf("resources ran in the order %v", order)
	}
}

func TestARoleThatEditsItsOwnSpecDoesNotSpin(t *testing.T) {
	r := newRig(t, "", `
- k8s: {api_version: GROUP/v1, kind: Widget, name: "{{ meta.name }}", namespace: NS, definition: {spec: {stamp: "{{ stamp_to_be }}"}}}
  vars: {stamp_to_be: "{{ 'fixed' if meta.name == 'once' else lookup('password', '/dev/null') }}"}
`)
	r.start()
	r.widget("once", "")
	r.ready("once")
	r.exactRuns("once", 2)
	began := time.Now()
	r.widget("always", "")
	// The seventh run waits for a second, and the eighth for two.
	if r.awaitRuns("always", 8); time.Since(began) < 3*time.Second {
		t.Errorf("it ran eight times in %s", time.Since(began))
	}
}

func TestListingItsOwnKindStartsNoSecondRun(t *testing.T) {
	r := newRig(t, "watchReads: true", "- k8s_info: {api_version: GROUP/v1, kind: Widget, namespace: NS}\n")
	r.start()
	r.widget("a", "")
	r.ready("a")
	r.widget("later", "")
	r.wantTriggers("a", "created", "read-changed Widget NS/later")
}
