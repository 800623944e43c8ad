package operator_test

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

// ownChildren makes, under the operator's own prefix, what the resource lists.
const ownChildren = `
- k8s: {kind: ConfigMap, name: "{{ lookup('env', 'PREFIX') }}-{{ item }}", namespace: NS}
  loop: "{{ maps }}"
- k8s: {api_version: rbac.authorization.k8s.io/v1, kind: ClusterRole, name: "NS-{{ lookup('env', 'PREFIX') }}"}
- k8s: {kind: ConfigMap, name: shared, namespace: NS}
  when: lookup('env', 'PREFIX') in sharing
`

func (r *rig) startAs(prefix string, args ...string) *process {
	r.env = []string{"PREFIX=" + prefix}
	return r.start(args...)
}

// stepBoth is step for two processes.
func (r *rig) stepBoth(first, second *process, spec string) {
	r.Helper()
	for _, r.op = range []*process{first, second} {
		r.step("a", spec)
	}
}

func TestTwoOperatorsOnOneResource(t *testing.T) {
	r := newRig(t, "prune: true, manageStatus: false, immutable: [spec.fixed]", ownChildren)
	r.widget("a", "maps: [one], sharing: [left, right], fixed: first")
	left, right := r.startAs("left", "--leader-election-id=left"), r.startAs("right", "--leader-election-id=right")
	r.stepBoth(left, right, "maps: [one, two]")
	uids := func() (all []string) {
		for _, name := range []string{"left-one", "right-one", "shared"} {
			all = append(all, string(r.get("ConfigMap", name).GetUID()))
		}
		return all
	}
	before := uids()

	// The identity outlasts a restart as a shard, with another role text and another first watch.
	left.signal(syscall.SIGKILL)
	r.write("roles/widget/tasks/main.yml", ownChildren+"- debug: {}\n")
	watches, err := os.ReadFile(r.dir + "/watches.yaml")
	r.must(err)
	r.write("watches.yaml", "- {group: GROUP, version: v1, kind: Part, role: widget}\n"+string(watches))
	left = r.startAs("left", "--leader-election-id=left", "--shard=0/1")
	r.stepBoth(left, right, "maps: [one], sharing: [right]")
	r.wantNames("ConfigMap", "left-one", "right-one", "shared")
	if after := uids(); !slices.Equal(before, after) {
		t.Errorf("the children %v were replaced by %v", before, after)
	}
	r.stepBoth(left, right, "sharing: []")
	r.wantNames("ConfigMap", "left-one", "right-one")

	right.signal(syscall.SIGKILL)
	r.delete("Widget", "a")
	r.awaitGone("ClusterRole", "NS-left")
	r.get("ClusterRole", "NS-right")
	r.startAs("right", "--leader-election-id=right")
	r.awaitGone("Widget", "a")
	r.awaitGone("ClusterRole", "NS-right")
}

func TestANewIdentityKeepsTheChildren(t *testing.T) {
	r := newRig(t, "prune: true, immutable: [spec.fixed]", ownChildren)
	r.widget("a", "maps: [one, two], sharing: [], fixed: first")
	r.startAs("x", "--leader-election-id=old")
	r.ready("a")
	r.op.signal(syscall.SIGKILL)

	r.patch("Widget", "a", "spec: {fixed: second}")
	r.startAs("x", "--leader-election-id=new")
	r.fails("a", "spec.fixed is immutable")
	r.step("a", "maps: [one], fixed: first")
	r.wantNames("ConfigMap", "x-one", "x-two")
	r.op.signal(syscall.SIGKILL)

	r.write("watches.yaml",
		"- {group: GROUP, version: v1, kind: Widget, role: widget, prune: true, identity: old/widget}")
	r.startAs("x", "--leader-election-id=new")
	r.step("a", "again: true")
	r.wantNames("ConfigMap", "x-one")
	// The finalizer of the identity that is out of use has nothing else to delete, so it goes too.
	r.delete("Widget", "a")
	r.awaitGone("Widget", "a")
	r.awaitGone("ClusterRole", "NS-x")
}

// restoreVersion1 puts what the first release stored into the rig's namespace,
// with the UIDs that the objects get there.
func (r *rig) restoreVersion1() {
	data, err := os.ReadFile("testdata/version1.yaml")
	r.must(err)
	text := strings.NewReplacer("v1grp.example.com", r.group, "v1ns", r.ns).Replace(string(data))
	read := func() []unstructured.Unstructured {
		var list struct{ Items []unstructured.Unstructured }
		r.must(yaml.Unmarshal([]byte(text), &list))
		return list.Items
	}
	for _, stored := range read() {
		bare := stored.DeepCopy()
		bare.Object["metadata"] = map[string]any{"name": stored.GetName()}
		live := r.find(stored.GetKind(), stored.GetName())
		if live == nil {
			live, err = r.api(stored.GetKind()).Create(r.Context(), bare, metav1.CreateOptions{})
			r.must(err)
		}
		text = strings.ReplaceAll(text, string(stored.GetUID()), string(live.GetUID()))
	}
	for _, stored := range read() {
		live := r.get(stored.GetKind(), stored.GetName())
		live.SetLabels(stored.GetLabels())
		live.SetAnnotations(stored.GetAnnotations())
		live.SetFinalizers(stored.GetFinalizers())
		live.SetOwnerReferences(stored.GetOwnerReferences())
		_, err := r.api(stored.GetKind()).Update(r.Context(), live, metav1.UpdateOptions{})
		r.must(err)
	}
}

func (r *rig) inventoryVersions(kind, name string) (versions string) {
	annotations := r.get(kind, name).GetAnnotations()
	for _, version := range []string{"1", "2"} {
		for key, text := range annotations {
			if strings.HasPrefix(key, "reeve.dev/inventory") && strings.HasPrefix(text, `{"version":`+version) {
				versions += version
			}
		}
	}
	return cmp.Or(versions, "none")
}

var version1Maps = []string{"disowned", "dropped", "kept", "shared", "tenant-one", "tenant-two"}

func TestVersion1IsMigrated(t *testing.T) {
	r := newRig(t, "prune: true, immutable: [spec.fixed]", children)
	r.restoreVersion1()
	r.patch("Widget", "a", "spec: {fixed: second}")
	r.start()
	r.fails("a", "spec.fixed is immutable")
	r.ready("b")
	r.wantNames("ConfigMap", version1Maps...)

	r.step("a", "fixed: first, maps: [kept], secrets: []")
	r.wantNames("ConfigMap", "disowned", "kept", "shared", "tenant-one", "tenant-two")
	r.wantNames("Secret", "data")
	r.await("Widget", "a", "[reeve.dev/prune]", "metadata", "finalizers")
	if got := r.inventoryVersions("Widget", "a"); got != "2" {
		t.Errorf("the inventories have the versions %s", got)
	}
	r.step("b", "maps: []")
	r.awaitGone("ConfigMap", "shared")
	r.delete("Widget", "a")
	r.awaitGone("Widget", "a")
	r.awaitGone("ClusterRole", "NS-a")
}

func TestVersion1KeepsWhatAHandlerMayHaveMade(t *testing.T) {
	r := newRig(t, "prune: true", children+"-- roles/widget/handlers/main.yml --\n- {name: react, debug: {}}\n")
	r.restoreVersion1()
	r.patch("Widget", "a", "spec: {maps: [kept, shared]}")
	r.start()
	r.ready("a")
	r.wantNames("ConfigMap", version1Maps...)
	r.step("a", "maps: [shared]")
	r.wantNames("ConfigMap", "disowned", "dropped", "shared", "tenant-one", "tenant-two")
}

func TestVersion1OfAnotherOperatorIsLeftAlone(t *testing.T) {
	r := newRig(t, "prune: true", "- k8s: {kind: ConfigMap, name: 'own-{{ meta.name }}', namespace: NS}\n"+
		"- k8s_info: {kind: ConfigMap, namespace: NS}")
	r.restoreVersion1()
	r.delete("Widget", "b")
	r.start()
	r.ready("a")
	// What the old inventory's finalizer is there to delete is wanted by nobody once the resource goes.
	r.awaitGone("Widget", "b")
	r.awaitGone("ClusterRole", "NS-b")
	r.step("a", "again: true")
	r.wantNames("ConfigMap", sortedSet(append([]string{"own-a"}, version1Maps...))...)
	if got := r.inventoryVersions("Widget", "a"); got != "12" {
		t.Errorf("the inventories have the versions %s", got)
	}
}

// Two operators of the first release shared one inventory on a Namespace.
func TestVersion1OnASharedKindIsDivided(t *testing.T) {
	r := newRig(t, "", `
- k8s: {kind: ConfigMap, name: "tenant-{{ lookup('env', 'PREFIX') }}", namespace: NS}
  when: lookup('env', 'PREFIX') not in (__namespace.metadata.labels.drop | default(''))
`)
	r.write("watches.yaml",
		"- {version: v1, kind: Namespace, role: widget, prune: true, manageStatus: false, "+
			"selector: {matchLabels: {for: NS}}}")
	r.restoreVersion1()
	for i, name := range []string{"one", "two"} {
		r.startAs(name, "--leader-election-id="+name)
		r.awaitRuns(r.ns, 1)
		r.wantNames("ConfigMap", version1Maps...)
		if got, want := r.inventoryVersions("Namespace", "NS"), []string{"12", "22"}[i]; got != want {
			t.Errorf("the inventories have the versions %s, want %s", got, want)
		}
	}
	r.patch("Namespace", "NS", "metadata: {labels: {drop: two}}")
	r.awaitGone("ConfigMap", "tenant-two")
	r.get("ConfigMap", "tenant-one")
}
