package apply

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/kubectl/pkg/polymorphichelpers"

	"github.com/reeve/reeve/internal/manifest"
)

// poll calls check until nothing is pending. When time runs out, it says what still was.
func poll(ctx context.Context, check func() (pending string, err error)) error {
	var last string
	for pause := 10 * time.Millisecond; ; pause = min(pause*5/4, time.Second) {
		pending, err := check()
		if ctx.Err() == nil && (err != nil || pending == "") {
			return err
		}
		last = cmp.Or(pending, last)
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w: %s", context.Cause(ctx), cmp.Or(last, "the cluster did not answer"))
		case <-time.After(pause):
		}
	}
}

func (t target) awaitReady(ctx context.Context) error {
	return poll(ctx, func() (string, error) {
		live, err := t.endpoint.Get(ctx, t.GetName(), metav1.GetOptions{})
		if err != nil {
			return "", err
		}
		return pending(live)
	})
}

// pending says why an object is not ready, or fails if it never will be.
func pending(live *unstructured.Unstructured) (string, error) {
	object := manifest.Object{Content: live.Object}
	phase := object.Text("status", "phase")
	switch live.GroupVersionKind().GroupKind().String() {
	case "Deployment.apps", "DaemonSet.apps", "StatefulSet.apps":
		return pendingRollout(live)
	case "Namespace":
		if phase != "Active" {
			return "", fmt.Errorf("it is %s", phase)
		}
		return "", nil
	case "CustomResourceDefinition.apiextensions.k8s.io":
		return pendingCondition(object, "Established", condition{"NamesAccepted", "False"})
	case "APIService.apiregistration.k8s.io":
		return pendingCondition(object, "Available")
	case "Job.batch":
		return pendingCondition(object, "Complete", condition{"Failed", "True"})
	case "Pod":
		switch phase {
		case "Succeeded":
			return "", nil
		case "Failed":
			return "", fmt.Errorf("it is %s", phase)
		}
		return pendingCondition(object, "Ready")
	}
	if observed, ok := object.Get("status", "observedGeneration").(int64); ok && observed < live.GetGeneration() {
		return "its controller has not seen the change", nil
	}
	if findCondition(object, "Ready") == nil {
		return "", nil
	}
	return pendingCondition(object, "Ready")
}

// pendingRollout gives the verdict of `kubectl rollout status`.
func pendingRollout(live *unstructured.Unstructured) (string, error) {
	if (manifest.Object{Content: live.Object}).Text("spec", "updateStrategy", "type") == "OnDelete" {
		return "", nil // Nothing rolls out until someone deletes a Pod.
	}
	viewer, err := polymorphichelpers.StatusViewerFor(live.GroupVersionKind().GroupKind())
	if err != nil {
		return "", err
	}
	status, done, err := viewer.Status(live, 0)
	if done {
		return "", nil
	}
	return strings.TrimRight(status, ".\n"), err
}

type condition struct{ kind, status string }

func pendingCondition(object manifest.Object, wanted string, fatal ...condition) (string, error) {
	for _, c := range fatal {
		if found := findCondition(object, c.kind); found["status"] == c.status {
			return "", fmt.Errorf("%s is %s: %v", c.kind, c.status, found["message"])
		}
	}
	found := findCondition(object, wanted)
	if found["status"] == "True" {
		return "", nil
	}
	message, _ := found["message"].(string)
	return strings.TrimSuffix(wanted+" is not True: "+message, ": "), nil
}

func findCondition(object manifest.Object, kind string) map[string]any {
	conditions, _ := object.Get("status", "conditions").([]any)
	for _, item := range conditions {
		if fields, _ := item.(map[string]any); fields["type"] == kind {
			return fields
		}
	}
	return nil
}
