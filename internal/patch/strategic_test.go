package patch_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"pgregory.net/rapid"

	"github.com/reeve/reeve/internal/patch"
)

// TestMergeAgreesWithKubernetes applies generated patches with reeve's merge and with strategicpatch. The patches lead
// from one generated Pod to another, so they hold every directive that kubectl writes.
func TestMergeAgreesWithKubernetes(t *testing.T) {
	for seed := range 400 {
		from, to, other := pods.Example(3*seed), pods.Example(3*seed+1), pods.Example(3*seed+2)
		change, err := strategicpatch.CreateTwoWayMergePatch(marshal(t, from), marshal(t, to), corev1.Pod{})
		if err != nil {
			t.Fatal(err)
		}
		compareMerges(t, from, change)
		// A patch as people write it has no directives. Kubernetes may then move old items, and reeve does not.
		byText := cmpopts.SortSlices(func(a, b any) bool { return keyOf(a) < keyOf(b) })
		compareMerges(t, other, marshal(t, to), byText)
	}
}

func keyOf(item any) string {
	if fields, ok := item.(map[string]any); ok {
		return fmt.Sprint(fields["name"], fields["containerPort"], fields["key"])
	}
	return fmt.Sprint(item)
}

func compareMerges(t *testing.T, pod *corev1.Pod, change []byte, options ...cmp.Option) {
	t.Helper()
	merged, err := strategicpatch.StrategicMergePatch(marshal(t, pod), change, corev1.Pod{})
	if err != nil {
		t.Fatal(err)
	}
	object, err := runtime.DefaultUnstructuredConverter.ToUnstructured(pod)
	if err != nil {
		t.Fatal(err)
	}
	results, _, err := run([]patch.Object{object}, "patch "+string(change))
	if err != nil {
		t.Fatalf("%s: %v", change, err)
	}
	if diff := cmp.Diff(asPod(t, merged), asPod(t, marshal(t, results[0])), options...); diff != "" {
		t.Fatalf("%s\non %s\n-strategicpatch +reeve:\n%s", change, marshal(t, pod), diff)
	}
}

func marshal(t *testing.T, value any) []byte {
	t.Helper()
	text, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

// asPod passes JSON through the Go type, to which an empty list and none are the same.
func asPod(t *testing.T, text []byte) (content map[string]any) {
	t.Helper()
	var pod corev1.Pod
	if err := json.Unmarshal(text, &pod); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(marshal(t, pod), &content); err != nil {
		t.Fatal(err)
	}
	return content
}

func someOf(t *rapid.T, least int) []string {
	return rapid.SliceOfNDistinct(rapid.SampledFrom(strings.Fields("a b c d")), least, 4, rapid.ID).Draw(t, "names")
}

var pods = rapid.Custom(func(t *rapid.T) *corev1.Pod {
	word := func() string { return rapid.SampledFrom([]string{"", "x", "z"}).Draw(t, "word") }
	pod := &corev1.Pod{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}}
	pod.Name, pod.Finalizers, pod.Labels, pod.Spec.Hostname = "p", someOf(t, 0), map[string]string{}, word()
	for _, name := range someOf(t, 0) {
		pod.Labels[name] = word()
	}
	for _, name := range someOf(t, 0) {
		pod.Spec.Tolerations = append(pod.Spec.Tolerations, corev1.Toleration{Key: name, Value: word()})
	}
	for _, name := range someOf(t, 0) {
		source := corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: word()}}
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: source})
	}
	for _, name := range someOf(t, 1) {
		container := corev1.Container{Name: name, Image: word(), Args: someOf(t, 0)}
		for _, name := range someOf(t, 0) {
			container.Env = append(container.Env, corev1.EnvVar{Name: name, Value: word()})
		}
		for _, name := range someOf(t, 0) {
			container.Ports = append(container.Ports, corev1.ContainerPort{ContainerPort: int32(name[0]), HostIP: word()})
		}
		pod.Spec.Containers = append(pod.Spec.Containers, container)
	}
	return pod
})
