package k8s

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/kube"
)

// waitParams accept wait_sleep, which a watch has no use for.
var waitParams = []module.Param{
	{Name: "wait", Type: module.Bool},
	{Name: "wait_timeout", Type: module.Int, Default: int64(120)},
	{Name: "wait_sleep", Type: module.Int},
	{Name: "wait_condition", Type: module.Dict, Options: waitConditionParams},
}

var waitConditionParams = []module.Param{
	{Name: "type", Type: module.Str},
	{Name: "status", Type: module.Str, Default: "True", Choices: []string{"True", "False", "Unknown"}},
	{Name: "reason", Type: module.Str},
}

// timeoutError says that wait_timeout passed.
type timeoutError struct {
	query   kube.Query
	seconds int64
}

func (e *timeoutError) Error() string {
	return fmt.Sprintf("%q %q: Timed out waiting on resource after %d seconds",
		e.query.Kind, cmp.Or(e.query.Name, e.query.LabelSelector), e.seconds)
}

// await watches what query selects until done accepts it, for at most wait_timeout.
func (t *task) await(
	ctx context.Context, query kube.Query, done func([]*kube.Object) (bool, error),
) ([]*kube.Object, error) {
	defer module.Waiting(ctx)()
	seconds := t.Args.Int("wait_timeout")
	limited, cancel := context.WithTimeout(ctx, module.Seconds(float64(max(seconds, 1))))
	defer cancel()
	objects, err := t.session.Wait(limited, query, done)
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		err = &timeoutError{query, seconds}
	}
	return objects, err
}

// awaitReady returns an object once it is ready, or as last seen, and notes the duration in result.
func (t *task) awaitReady(
	ctx context.Context, result *value.Dict, ref kube.Ref, object *kube.Object,
) (*kube.Object, error) {
	ready := t.readiness(ref.Kind)
	result.Set("duration", int64(0))
	if ok, err := ready([]*kube.Object{object}); ok || err != nil {
		return object, err
	}
	start := time.Now()
	latest, err := t.await(ctx, kube.Query{Resource: ref.Resource, Namespace: ref.Namespace, Name: ref.Name}, ready)
	result.Set("duration", secondsSince(start))
	if len(latest) > 0 {
		object = latest[0]
	}
	return object, err
}

func secondsSince(start time.Time) int64 { return int64(time.Since(start) / time.Second) }

// readiness returns the test that there are objects, and that each meets
// wait_condition or else the rule of its kind.
func (t *task) readiness(kind string) func([]*kube.Object) (bool, error) {
	wanted := t.Args.Options("wait_condition")
	rule := readyRules[kind]
	if wanted.Str("type") != "" {
		rule = func(object *value.Dict) bool {
			return hasCondition(object, wanted.Str("type"), wanted.Str("status"), wanted.Str("reason"))
		}
	}
	return func(objects []*kube.Object) (bool, error) {
		for i := 0; rule != nil && i < len(objects); i++ {
			if decoded, err := decode(objects[i]); err != nil || !rule(decoded) {
				return false, err
			}
		}
		return len(objects) > 0, nil
	}
}

func hasCondition(object *value.Dict, name, status, reason string) bool {
	conditions, _ := value.Items(object.Dig("status", "conditions"))
	at := indexOfType(conditions, name)
	if at < 0 {
		return false
	}
	found, _ := conditions[at].(*value.Dict)
	return text(found.Dig("status")) == status && (reason == "" || text(found.Dig("reason")) == reason)
}

func indexOfType(conditions []value.Value, name string) int {
	return slices.IndexFunc(conditions, func(condition value.Value) bool {
		fields, _ := condition.(*value.Dict)
		return text(fields.Dig("type")) == name
	})
}

// readyRules are for the kinds that are not ready merely by existing.
var readyRules = map[string]func(*value.Dict) bool{
	"Deployment": func(o *value.Dict) bool {
		return observed(o) && counts(o, number(o, "spec", "replicas"), "replicas", "availableReplicas") &&
			counts(o, 0, "unavailableReplicas")
	},
	"DaemonSet": func(o *value.Dict) bool {
		return observed(o) && counts(o, number(o, "status", "desiredNumberScheduled"),
			"updatedNumberScheduled", "numberReady")
	},
	"StatefulSet": func(o *value.Dict) bool {
		replicas := number(o, "spec", "replicas")
		rolledOut := counts(o, replicas, "updatedReplicas", "readyReplicas") &&
			text(o.Dig("status", "updateRevision")) == text(o.Dig("status", "currentRevision"))
		return observed(o) && counts(o, replicas, "replicas") &&
			(rolledOut || text(o.Dig("spec", "updateStrategy", "type")) == "OnDelete")
	},
	"Pod": func(o *value.Dict) bool {
		containers, reported := value.Items(o.Dig("status", "containerStatuses"))
		return reported && !slices.ContainsFunc(containers, func(container value.Value) bool {
			fields, _ := container.(*value.Dict)
			return fields.Dig("ready") != true
		})
	},
	"ClusterOperator": func(o *value.Dict) bool {
		return hasCondition(o, "Available", "True", "") && hasCondition(o, "Degraded", "False", "") &&
			hasCondition(o, "Progressing", "False", "")
	},
}

func observed(object *value.Dict) bool {
	return counts(object, number(object, "metadata", "generation"), "observedGeneration")
}

// counts reports whether each field of the status is want. The server leaves out a 0.
func counts(object *value.Dict, want int64, fields ...string) bool {
	return !slices.ContainsFunc(fields, func(field string) bool { return number(object, "status", field) != want })
}

func number(object *value.Dict, path ...string) int64 {
	n, _ := object.Dig(path...).(int64)
	return n
}
