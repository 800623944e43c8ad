package kube_test

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reeve/reeve/internal/kube"
	"github.com/reeve/reeve/internal/record"
)

func TestTheRecordOfAWrite(t *testing.T) {
	r := newRig(t)
	owner, _ := r.owner("parent")
	first := r.write(owner, "ConfigMap", "a", `"data": {"a": "b"}, "date": {"c": "d"}`)
	request, changes := first.Tasks[0].Requests[0], first.AllChanges()
	if !request.Sent || !slices.Equal(request.Dropped, []string{"date"}) || len(changes) != 1 ||
		changes[0].Change != "created" {
		t.Errorf("the first run is %+v", first)
	}
	second := r.write(owner, "ConfigMap", "a", `"data": {"a": "b"}`)
	if second.Tasks[0].Requests[0].Sent || len(second.AllChanges()) != 0 || len(second.Children) != 1 {
		t.Errorf("the second run is %+v", second)
	}
	refused := r.run(owner, func(session *kube.Session) {
		_, _ = session.List(t.Context(), kube.Query{Resource: r.ref("ConfigMap", "").Resource, LabelSelector: "a b c"})
	})
	if len(first.Doubts) != 0 || len(refused.Doubts) != 1 || refused.Tasks[0].Requests[0].HTTPStatus != 400 {
		t.Errorf("the doubts are %v, and after a refusal %v", first.Doubts, refused.Doubts)
	}
}

// Only the server can tell that stringData changes nothing.
func TestAnAnswerOfNoChangeDoesNotLast(t *testing.T) {
	r := newRig(t)
	owner, _ := r.owner("parent")
	want := func(when string, patches int) {
		t.Helper()
		r.proxy.Take()
		r.write(owner, "Secret", "a", `"stringData": {"a": "b"}`)
		if got := r.requests("PATCH"); got != patches {
			t.Errorf("%s the write was sent %d times, want %d", when, got, patches)
		}
	}
	edit := func(annotation string) {
		patch := fmt.Appendf(nil, `{"metadata": {"annotations": {%q: "1"}}}`, annotation)
		must(r.outside.Secrets(r.namespace).Patch(t.Context(), "parent", types.MergePatchType, patch,
			metav1.PatchOptions{}))
		if err := owner.Refresh(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	r.cluster.SetNoopLife(1 << 60)
	want("at first", 0)
	want("then", 0)
	edit(kube.InventoryAnnotation)
	want("after bookkeeping", 0)
	edit("reeve.dev/rerun")
	want("after an edit", 1)
	want("and after that", 0)
	r.cluster.SetNoopLife(0)
	want("after its time", 1)
}

func TestANoticeSaysWhatChanged(t *testing.T) {
	r := newRig(t)
	owner, notices := r.owner("parent")
	r.write(owner, "ConfigMap", "a", `"data": {"colour": "red", "a.b": "c"}`)
	r.edit("a", `{"data": {"colour": "blue", "a.b": null}}`)
	want := record.Trigger{
		Reason: record.ChildChanged, Object: "ConfigMap " + r.namespace + "/a",
		Fields: []string{`data["a.b"]`, "data.colour"}, Manager: "person",
	}
	if got := owner.Explain(t.Context(), <-notices); !reflect.DeepEqual(got, want) {
		t.Errorf("the trigger is %+v, want %+v", got, want)
	}
	if err := r.outside.ConfigMaps(r.namespace).Delete(t.Context(), "a", metav1.DeleteOptions{}); err != nil {
		t.Fatal(err)
	}
	if notice := <-notices; notice.Reason != record.ChildDeleted {
		t.Errorf("a deletion is told as %s", notice.Reason)
	}
}

func TestNothingIsWrittenWithoutPermission(t *testing.T) {
	r := newRig(t)
	owner, _ := r.owner("parent")
	r.write(owner, "ConfigMap", "a", `"data": {}`)
	lost := errors.New("lost")
	owner.MayWrite = func() error { return lost }
	r.proxy.Take()
	r.run(owner, func(session *kube.Session) {
		ctx, old, body := t.Context(), r.ref("ConfigMap", "a"), []byte(`{"data": {"a": "b"}}`)
		_, created := session.Ensure(ctx, kube.Write{Ref: r.ref("ConfigMap", "b"), Body: body})
		_, generated := session.Ensure(ctx, kube.Write{Ref: r.ref("ConfigMap", ""), Body: body})
		_, updated := session.Ensure(ctx, kube.Write{Ref: old, Body: body})
		_, patched := session.Patch(ctx, kube.Patch{Ref: old, Type: types.MergePatchType, Body: body})
		_, deleted := session.Delete(ctx, old, metav1.DeleteOptions{})
		_, reported := session.Report(ctx, old, false, func(*kube.Object) ([]byte, error) { return body, nil })
		for i, err := range []error{created, generated, updated, patched, deleted, reported,
			owner.SetFinalizer(ctx, "a/b", true)} {
			if !errors.Is(err, lost) {
				t.Errorf("write %d ended with %v", i, err)
			}
		}
	})
	for _, request := range r.proxy.Take() {
		if !strings.HasPrefix(request, "GET ") {
			t.Errorf("%s was sent", request)
		}
	}
}

func TestMemoryIsBounded(t *testing.T) {
	r := newRig(t)
	const limit = 300 << 10
	r.cluster.SetMemoryLimit(limit)
	owner, _ := r.owner("parent")
	large := fmt.Sprintf(`"data": {"a": %q}`, strings.Repeat("x", 50<<10))
	for round := range 2 {
		for i := range 8 {
			if changes := r.write(owner, "ConfigMap", fmt.Sprint("large-", i),
				large).AllChanges(); len(changes) != 1-round {
				t.Fatalf("round %d made %d changes", round, len(changes))
			}
		}
	}
	r.write(owner, "ConfigMap", "small", `"data": {}`)
	if got := r.cluster.Remembered(); got > limit || got < limit/4 {
		t.Errorf("%d bytes are remembered", got)
	}
	if r.write(owner, "ConfigMap", "small", `"data": {}`).Tasks[0].Requests[0].Sent {
		t.Error("large objects have crowded a small one out")
	}
	owner.Forget()
	if r.cluster.Remembered() != 0 {
		t.Errorf("%d bytes outlast their resource", r.cluster.Remembered())
	}
}
