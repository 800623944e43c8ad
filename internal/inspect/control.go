package inspect

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/reeve/reeve/internal/operator"
	"github.com/reeve/reeve/internal/record"
)

// Control steers one resource through its annotations.
type Control struct {
	Ref record.Ref
	// Timeout is how long to wait for the operator. With 0, the annotation is set and no more.
	Timeout time.Duration

	resources dynamic.ResourceInterface
	events    corev1.EventInterface
	object    *unstructured.Unstructured
}

// NewControl reads the resource.
func NewControl(ctx context.Context, config *rest.Config, name Name) (*Control, error) {
	mapping, err := name.Mapping(config)
	if err != nil {
		return nil, err
	}
	client, clientErr := dynamic.NewForConfig(config)
	core, coreErr := corev1.NewForConfig(config)
	if err := errors.Join(clientErr, coreErr); err != nil {
		return nil, err
	}
	if mapping.Scope.Name() == meta.RESTScopeNameRoot {
		name.Namespace = ""
	}
	apiVersion, kind := mapping.GroupVersionKind.ToAPIVersionAndKind()
	c := &Control{
		Ref:       record.Ref{APIVersion: apiVersion, Kind: kind, Namespace: name.Namespace, Name: name.Name},
		resources: client.Resource(mapping.Resource).Namespace(name.Namespace),
		events:    core.Events(name.Namespace),
	}
	c.object, err = c.resources.Get(ctx, name.Name, metav1.GetOptions{})
	return c, err
}

// Pause keeps the operator from running the resource, and waits until a run under way has ended.
func (c *Control) Pause(ctx context.Context) error { return c.setPause(ctx, new("true"), "Paused") }

// Resume undoes Pause.
func (c *Control) Resume(ctx context.Context) error { return c.setPause(ctx, nil, "Resumed") }

func (c *Control) setPause(ctx context.Context, value *string, eventReason string) error {
	pause := value != nil
	unchanged := c.Paused() == pause
	// A watch that does not manage status answers with an Event alone.
	eventsBefore := c.countEvents(ctx, eventReason)
	return c.annotate(ctx, operator.PauseAnnotation, value, func(ctx context.Context) bool {
		status := c.condition("Paused")["status"]
		switch {
		case status == "True":
			return pause
		case status != nil:
			return !pause
		case !pause && c.condition("Running") != nil:
			return true // The pause never took effect.
		case unchanged && (!pause || c.condition("Running") == nil):
			return true
		}
		return c.countEvents(ctx, eventReason) > eventsBefore
	})
}

// Rerun stops a run under way, and waits until a new one has begun. A paused resource gets no new one.
func (c *Control) Rerun(ctx context.Context) error {
	now := time.Now().UTC().Format(time.RFC3339Nano)
	return c.annotate(ctx, operator.RerunAnnotation, &now, func(context.Context) bool {
		if c.Paused() {
			return c.condition("Paused")["status"] == "True" || c.condition("Running") == nil
		}
		// Someone else's later rerun serves as well.
		annotations := c.object.GetAnnotations()
		return annotations[operator.RerunStartedAnnotation] == annotations[operator.RerunAnnotation]
	})
}

// annotate sets or removes an annotation, and reads the resource again until the operator has answered.
func (c *Control) annotate(ctx context.Context, key string, value *string, answered func(context.Context) bool) error {
	patch, err := json.Marshal(map[string]map[string]map[string]*string{"metadata": {"annotations": {key: value}}})
	if err != nil {
		return err
	}
	c.object, err = c.resources.Patch(ctx, c.Ref.Name, types.MergePatchType, patch,
		metav1.PatchOptions{FieldManager: "reeve-cli"})
	if err != nil || c.Timeout == 0 {
		return err
	}
	err = wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, c.Timeout, true,
		func(ctx context.Context) (bool, error) {
			object, err := c.resources.Get(ctx, c.Ref.Name, metav1.GetOptions{})
			if err != nil {
				return false, err
			}
			c.object = object
			return answered(ctx), nil
		})
	switch {
	case apierrors.IsNotFound(err) && c.object.GetDeletionTimestamp() != nil:
		return nil // The finalizer that was held up has run.
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("the annotation of %s is written, but no operator has answered in %s: "+
			"none serves it, or a run is still under way, which `reeve inspect` shows and `reeve rerun` stops", c.Ref, c.Timeout)
	}
	return err
}

// Paused reports whether the resource has the annotation.
func (c *Control) Paused() bool { return c.object.GetAnnotations()[operator.PauseAnnotation] == "true" }

func (c *Control) condition(conditionType string) map[string]any {
	conditions, _, _ := unstructured.NestedSlice(c.object.Object, "status", "conditions")
	for _, entry := range conditions {
		if condition, ok := entry.(map[string]any); ok && condition["type"] == conditionType {
			return condition
		}
	}
	return nil
}

// countEvents gives 0 to a user who may not list Events, who then has only the condition to go by.
func (c *Control) countEvents(ctx context.Context, reason string) (count int32) {
	selector := fields.Set{"involvedObject.uid": string(c.object.GetUID()), "reason": reason}
	events, err := c.events.List(ctx, metav1.ListOptions{FieldSelector: selector.String()})
	if err != nil {
		return 0
	}
	for _, event := range events.Items {
		count += max(event.Count, 1)
	}
	return count
}
