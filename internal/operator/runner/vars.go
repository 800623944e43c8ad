package runner

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/reeve/reeve/internal/ansible/module/k8s"
	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/ansible/py/pyjson"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/kube"
)

// variables returns the extra vars of a run, and the resource's name and namespace.
func (w *Watch) variables(ctx context.Context, object *kube.Object, finalize bool) (vars, meta *value.Dict, err error) {
	spec, err := w.spec(ctx, object.Spec)
	if err != nil {
		return nil, nil, err
	}
	vars = value.NewDict(spec.parameters.Len() + 3 + w.Vars.Len())
	for key, item := range spec.parameters.All() {
		vars.Set(value.Str(key), item)
	}
	meta = value.DictOf("name", value.FromField(object.Name, "metadata.name"),
		"namespace", value.FromField(object.Namespace, "metadata.namespace"))
	w.keepMeta(vars, meta)
	vars.Set("ansible_operator_meta", meta)
	vars.Set(w.objectVar, play.Lazy(sync.OnceValue(func() value.Value { return w.whole(object) })))
	vars.Set(w.objectVar+"_spec", spec.written)
	for key, item := range w.Vars.All() {
		vars.Set(key, item)
	}
	if finalize {
		for key, item := range w.Finalizer.Vars.All() {
			vars.Set(key, item)
		}
	}
	return vars, meta, nil
}

// addRunning adds the condition that ansible-operator writes before a first run, and that reeve may put off.
func addRunning(resource *value.Dict) {
	status, ok := resource.Dig("status").(*value.Dict)
	if !ok {
		status = value.NewDict(1)
		resource.Set("status", status)
	}
	status.Set("conditions", value.NewList(value.DictOf(
		"lastTransitionTime", resource.Dig("metadata", "creationTimestamp"),
		"message", "Running reconciliation", "reason", "Running", "status", "True", "type", "Running")))
}

// whole returns the resource, of which metadata and status are by far the most.
func (w *Watch) whole(object *kube.Object) value.Value {
	decoded, err := pyjson.Decode(object.JSON)
	resource, ok := decoded.(*value.Dict)
	if !ok {
		return &value.Undefined{Message: fmt.Sprint("the resource cannot be decoded: ", err)}
	}
	if w.ManageStatus && resource.Dig("status", "conditions") == nil {
		addRunning(resource)
	}
	for _, entry := range resource.Entries() {
		resource.Set(entry.Key, w.part(value.Str(entry.Key), entry.Value))
	}
	k8s.MarkSecret(resource)
	return resource
}

// part marks a top-level field as data, unless it is a spec that the watch evaluates.
func (w *Watch) part(name string, field value.Value) value.Value {
	if name == "spec" && !w.MarkUnsafe {
		return field
	}
	return value.FromResource(field, name, name != "metadata" && name != "status")
}

// snakeCaseKeys converts the keys at every depth. They end up sorted, as ansible-operator's JSON has them.
func snakeCaseKeys(v value.Value) value.Value {
	switch v := v.(type) {
	case *value.List:
		items := make([]value.Value, len(v.Items))
		for i, item := range v.Items {
			items[i] = snakeCaseKeys(item)
		}
		return value.NewList(items...)
	case *value.Dict:
		entries := make([]value.Entry, 0, v.Len())
		for key, item := range v.All() {
			entries = append(entries, value.Entry{Key: snakeCaseKey(key), Value: snakeCaseKeys(item)})
		}
		slices.SortStableFunc(entries, func(a, b value.Entry) int {
			return strings.Compare(value.Str(a.Key), value.Str(b.Key))
		})
		converted := value.NewDict(len(entries))
		for _, entry := range entries {
			converted.Set(entry.Key, entry.Value)
		}
		return converted
	}
	return v
}

func snakeCaseKey(key value.Value) value.Value {
	name := SnakeCase(value.Str(key))
	if text, ok := key.(*value.Text); ok {
		if name == text.S {
			return text
		}
		return value.FromField(name, text.Spans[0].Field)
	}
	return name
}
