package k8s

import (
	"context"
	"fmt"
	"time"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/kube"
)

func eventModule() *module.Module {
	return clusterModule("operator_sdk.util.k8s_event", (*task).event, []module.Param{
		{Name: "name", Type: module.Str, Required: true},
		{Name: "namespace", Type: module.Str, Required: true},
		{Name: "reason", Type: module.Str, Required: true},
		{Name: "message", Type: module.Str, Required: true},
		{Name: "type", Type: module.Str, Choices: []string{"Normal", "Warning"}},
		{Name: "source", Type: module.Dict},
		{Name: "reportingComponent", Type: module.Str},
		{Name: "involvedObject", Type: module.Dict, Options: involvedParams},
		{Name: "appendTimestamp", Type: module.Bool},
		// operator_sdk.util takes these two and does nothing with them.
		{Name: "state", Type: module.Str, Choices: []string{"present", "absent"}},
		{Name: "merge_type", Type: module.List},
	})
}

func (t *task) event(ctx context.Context) (*value.Dict, error) {
	events, err := t.resolve(ctx, "v1", "Event")
	if err != nil {
		return nil, err
	}
	now := time.Now().UTC()
	ref := events.Ref(t.Args.Str("namespace"), t.Args.Str("name"))
	if t.Args.Bool("appendTimestamp") {
		ref.Name = fmt.Sprintf("%s.%x", ref.Name, now.UnixNano())
	}
	involved, err := t.involvedObject(ctx)
	if err != nil {
		return nil, err
	}
	event := value.DictOf("metadata", value.DictOf("name", ref.Name, "namespace", ref.Namespace),
		"involvedObject", involved,
		"count", int64(1), "firstTimestamp", now.Format(time.RFC3339), "lastTimestamp", now.Format(time.RFC3339))
	for _, name := range []string{"reason", "message", "type", "source", "reportingComponent"} {
		event.Set(name, t.Args.Value(name))
	}
	module.RunOf(ctx).Secrets().Wrote(ref.Kind, ref.Name, event)
	change, err := t.session.Report(ctx, ref, t.Check, func(old *kube.Object) ([]byte, error) {
		prior, err := decode(old)
		if err != nil {
			return nil, err
		}
		if old != nil && text(prior.Dig("reason")) == t.Args.Str("reason") {
			event.Set("count", number(prior, "count")+1)
			event.Set("firstTimestamp", prior.Dig("firstTimestamp"))
		}
		return encode(event)
	})
	if err != nil {
		return nil, failf("Unable to create event: %w", err)
	}
	result := value.DictOf("changed", true)
	return result, t.report(ctx, result, change)
}

var involvedParams = []module.Param{
	{Name: "apiVersion", Type: module.Str, Required: true},
	{Name: "kind", Type: module.Str, Required: true},
	{Name: "name", Type: module.Str, Required: true},
	{Name: "namespace", Type: module.Str, Required: true},
}

// involvedObject adds the UID, by which kubectl describe finds an object's events.
func (t *task) involvedObject(ctx context.Context) (*value.Dict, error) {
	involved := t.Args.Options("involvedObject")
	if involved.Len() == 0 {
		return value.DictOf("namespace", t.Args.Value("namespace")), nil
	}
	resource, err := t.session.Resolve(ctx, involved.Str("apiVersion"), involved.Str("kind"))
	if kube.IsNoKind(err) {
		return involved.Dict, nil
	} else if err != nil {
		return nil, err
	}
	objects, err := t.find(ctx, kube.Query{
		Resource: resource, Namespace: involved.Str("namespace"), Name: involved.Str("name"),
	})
	if len(objects) == 1 {
		involved.Set("uid", string(objects[0].UID))
		involved.Set("resourceVersion", objects[0].ResourceVersion)
	}
	return involved.Dict, err
}
