package k8s

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/kube"
)

func statusModule() *module.Module {
	return clusterModule("operator_sdk.util.k8s_status", (*task).setStatus, nameParams("kind", "name"), []module.Param{
		{Name: "status", Type: module.Dict},
		{Name: "conditions", Type: module.List},
		{Name: "replace", Aliases: []string{"force"}, Type: module.Bool},
		{Name: "replace_lists", Type: module.Bool},
	})
}

func (t *task) setStatus(ctx context.Context) (*value.Dict, error) {
	wanted, err := t.wantedStatus(ctx)
	if err != nil {
		return nil, err
	}
	ref, object, err := t.named(ctx)
	if err != nil {
		return nil, err
	}
	if !ref.HasSubresource("status") {
		return nil, failf("Resource %s.%s does not support the status subresource", ref.APIVersion, ref.Kind)
	}
	live, err := decodeShared(object)
	if err != nil {
		return nil, err
	}
	current, _ := live.Dig("status").(*value.Dict)
	patchType, body := t.statusPatch(current.Clone(), wanted)
	if body == nil {
		return value.DictOf("changed", false, "result", live), nil
	}
	change, err := t.patch(ctx, kube.Patch{Ref: ref, Subresource: "status", Type: patchType}, body)
	if err != nil {
		return nil, failf("Failed to replace status: %w", err)
	}
	result := value.DictOf("changed", change.Changed)
	return result, t.report(ctx, result, change)
}

// statusPatch returns a nil body when the status is as wanted.
func (t *task) statusPatch(current, wanted *value.Dict) (types.PatchType, value.Value) {
	if t.Args.Bool("replace") {
		wanted = withTransitionTimes(wanted, current)
		if value.Equal(current, wanted) {
			return "", nil
		}
		return types.JSONPatchType, value.NewList(value.DictOf("op", "add", "path", "/status", "value", wanted))
	}
	conditions, _ := value.Items(wanted.Dig("conditions"))
	if len(conditions) > 0 {
		old, _ := value.Items(current.Dig("conditions"))
		wanted = withTransitionTimes(with(wanted, mergeConditions(old, conditions), "conditions"), current)
	}
	if covers(current, wanted, t.Args.Bool("replace_lists")) {
		return "", nil
	}
	return types.MergePatchType, value.DictOf("status", wanted)
}

func (t *task) wantedStatus(ctx context.Context) (*value.Dict, error) {
	status, given := t.Args.Map("status").Clone(), t.Args.List("conditions")
	if len(given) == 0 {
		return status, nil
	}
	if value.Truthy(status.Dig("conditions")) {
		return nil, failf("You cannot specify conditions in both the 'status' and 'conditions' parameters")
	}
	conditions := make([]value.Value, len(given))
	for i, item := range given {
		condition, err := checkCondition(ctx, item)
		if err != nil {
			return nil, failf("The specified conditions failed to validate: %w", err)
		}
		conditions[i] = condition
	}
	status.Set("conditions", value.NewList(conditions...))
	return status, nil
}

var (
	conditionModule = &module.Module{Name: "conditions", Params: []module.Param{
		{Name: "type", Type: module.Str, Required: true},
		{Name: "status", Type: module.Str, Required: true, Choices: []string{"True", "False", "Unknown"}},
		{Name: "reason", Type: module.Str},
		{Name: "message", Type: module.Str},
		{Name: "lastHeartbeatTime", Type: module.Str},
		{Name: "lastTransitionTime", Type: module.Str},
	}}
	lettersOnly = regexp.MustCompile(`^[A-Za-z]*\n?$`)
	timestamp   = regexp.MustCompile(`^(\d{4}(-\d\d){2}[T ]\d\d(:\d\d){1,2}(\.\d+)?(Z|[+-]\d\d:\d\d)\n?)?$`)
)

func checkCondition(ctx context.Context, item value.Value) (*value.Dict, error) {
	given, ok := item.(*value.Dict)
	if !ok {
		return nil, errors.New("conditions must be a list of objects")
	}
	condition, err := module.Decode(ctx, conditionModule, given)
	if err != nil {
		return nil, err
	}
	if !lettersOnly.MatchString(condition.Str("reason")) {
		return nil, fmt.Errorf("reason must be a single CamelCase word, not %q", condition.Str("reason"))
	}
	for _, name := range []string{"lastHeartbeatTime", "lastTransitionTime"} {
		if !timestamp.MatchString(condition.Str(name)) {
			return nil, fmt.Errorf("%s must be an RFC 3339 time, not %q", name, condition.Str(name))
		}
	}
	return condition.Dict, nil
}

// mergeConditions replaces a condition of the same type only if more than its time differs.
func mergeConditions(old, wanted []value.Value) *value.List {
	merged := slices.Clone(old)
	for _, condition := range wanted {
		fields, _ := condition.(*value.Dict)
		at := indexOfType(merged, text(fields.Dig("type")))
		if at < 0 {
			merged = append(merged, condition)
			continue
		}
		timeless := fields.Clone()
		timeless.Delete("lastTransitionTime")
		existing, _ := merged[at].(*value.Dict)
		if !covers(existing, timeless, true) {
			merged[at] = condition
		}
	}
	return value.NewList(merged...)
}

// withTransitionTimes gives a lastTransitionTime to each condition that lacks one:
// the time that it has now if its status stays, and else the present.
func withTransitionTimes(wanted, current *value.Dict) *value.Dict {
	const field = "lastTransitionTime"
	conditions, _ := value.Items(wanted.Dig("conditions"))
	if len(conditions) == 0 {
		return wanted
	}
	old, _ := value.Items(current.Dig("conditions"))
	timed := slices.Clone(conditions)
	for i, item := range conditions {
		condition, _ := item.(*value.Dict)
		if condition.Dig("type") == nil || value.Truthy(condition.Dig(field)) {
			continue
		}
		var since value.Value = time.Now().UTC().Format(time.RFC3339)
		at := indexOfType(old, text(condition.Dig("type")))
		if at >= 0 {
			existing, _ := old[at].(*value.Dict)
			if text(existing.Dig("status")) == text(condition.Dig("status")) {
				since = cmp.Or(existing.Dig(field), since)
			}
		}
		timed[i] = with(condition, since, field)
	}
	return with(wanted, value.NewList(timed...), "conditions")
}

// covers reports whether have holds all of want. Unless exactLists, a list may hold more than is wanted.
func covers(have, want *value.Dict, exactLists bool) bool {
	return !slices.ContainsFunc(want.Entries(), func(wanted value.Entry) bool {
		name := text(wanted.Key)
		switch found := have.Dig(name).(type) {
		case *value.Dict:
			inner, ok := wanted.Value.(*value.Dict)
			return !ok || !covers(found, inner, exactLists)
		case *value.List:
			if items, ok := value.Items(wanted.Value); ok && (!exactLists || name == "conditions") {
				return slices.ContainsFunc(items, func(item value.Value) bool {
					held, _ := value.Contains(found, item)
					return !held
				})
			}
		}
		return !value.Equal(have.Dig(name), wanted.Value)
	})
}
