package k8s

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/kube"
)

func drainModule() *module.Module {
	return clusterModule("kubernetes.core.k8s_drain", (*task).drain, nodeParams, []module.Param{
		{Name: "state", Type: module.Str, Default: "drain", Choices: []string{"cordon", "drain", "uncordon"}},
		{Name: "delete_options", Type: module.Dict, Options: drainParams},
		{Name: "pod_selectors", Aliases: []string{"label_selectors"}, Type: module.List},
	})
}

// drainParams accept wait_sleep, which a watch has no use for.
var drainParams = []module.Param{
	{Name: "force", Type: module.Bool},
	{Name: "ignore_daemonsets", Type: module.Bool},
	{Name: "delete_emptydir_data", Type: module.Bool},
	{Name: "disable_eviction", Type: module.Bool},
	{Name: "terminate_grace_period", Type: module.Int},
	{Name: "wait_timeout", Type: module.Int},
	{Name: "wait_sleep", Type: module.Int},
}

func (t *task) drain(ctx context.Context) (*value.Dict, error) {
	options := t.Args.Options("delete_options")
	ref, node, err := t.node(ctx)
	if err != nil {
		return nil, err
	}
	cordon := t.Args.Str("state") != "uncordon"
	word := map[bool]string{true: "unschedulable", false: "schedulable"}[cordon]
	changed := value.Truthy(node.Dig("spec", "unschedulable")) != cordon
	message := fmt.Sprintf("node %s already marked %s.", ref.Name, word)
	if changed {
		if err := t.setUnschedulable(ctx, ref, cordon); err != nil {
			return nil, err
		}
		message = fmt.Sprintf("node %s marked %s.", ref.Name, word)
	}
	if t.Args.Str("state") != "drain" {
		return value.DictOf("changed", changed, "result", message), nil
	}
	query, pods, err := t.podsToDrain(ctx, options)
	if err != nil && changed {
		// Nothing was drained, so the Node is left as it was found.
		err = errors.Join(err, t.setUnschedulable(ctx, ref, false))
	}
	if err == nil {
		err = t.removePods(ctx, query, pods, options)
	}
	if err != nil {
		return nil, err
	}
	if len(pods) > 0 {
		message += fmt.Sprintf(" %d Pod(s) deleted from node.", len(pods))
	}
	return value.DictOf("changed", changed || len(pods) > 0, "result", message), nil
}

func (t *task) setUnschedulable(ctx context.Context, node kube.Ref, unschedulable bool) error {
	body := with(nil, unschedulable, "spec", "unschedulable")
	if _, err := t.patch(ctx, kube.Patch{Ref: node, Type: types.MergePatchType}, body); err != nil {
		return module.Failf("Failed to patch node due to: %w", err)
	}
	return nil
}

// drainRule is a sort of Pod that needs a word before it goes.
type drainRule struct {
	// option allows the drain to go on. Without one it always does.
	option string
	// stays says that the Pod is then left where it is.
	stays            bool
	refusal, warning string
}

const unmanagedPods = "Pods not managed by ReplicationController, ReplicaSet, Job, DaemonSet or StatefulSet"

var (
	mirrorRule    = &drainRule{stays: true, warning: "cannot delete mirror Pods using API server"}
	daemonSetRule = &drainRule{
		option: "ignore_daemonsets", stays: true,
		refusal: "cannot delete DaemonSet-managed Pods", warning: "Ignoring DaemonSet-managed Pods",
	}
	storageRule = &drainRule{
		option:  "delete_emptydir_data",
		refusal: "cannot delete Pods with local storage", warning: "Deleting Pods with local storage",
	}
	unmanagedRule = &drainRule{
		option: "force", refusal: "cannot delete " + unmanagedPods, warning: "Deleting " + unmanagedPods,
	}
)

// rulesFor returns those that apply to a Pod, as kubectl drain has them.
func rulesFor(pod *value.Dict) (rules []*drainRule) {
	has := func(list value.Value, test func(*value.Dict) bool) bool {
		items, _ := value.Items(list)
		return slices.ContainsFunc(items, func(item value.Value) bool {
			fields, _ := item.(*value.Dict)
			return test(fields)
		})
	}
	phase, owners := text(pod.Dig("status", "phase")), pod.Dig("metadata", "ownerReferences")
	switch {
	case pod.Dig("metadata", "annotations", "kubernetes.io/config.mirror") != nil:
		return []*drainRule{mirrorRule}
	case phase == "Succeeded" || phase == "Failed":
		return nil
	case has(owners, func(owner *value.Dict) bool { return text(owner.Dig("kind")) == "DaemonSet" }):
		return []*drainRule{daemonSetRule}
	}
	if has(pod.Dig("spec", "volumes"), func(volume *value.Dict) bool { return volume.Dig("emptyDir") != nil }) {
		rules = append(rules, storageRule)
	}
	if owners == nil {
		rules = append(rules, unmanagedRule)
	}
	return rules
}

// podsToDrain returns the Pods that are to go, and the query that found them. It fails if the options forbid any.
func (t *task) podsToDrain(ctx context.Context, options module.Args) (kube.Query, []*kube.Object, error) {
	resource, err := t.resolve(ctx, "v1", "Pod")
	if err != nil {
		return kube.Query{}, nil, err
	}
	query := kube.Query{
		Resource: resource, FieldSelector: "spec.nodeName=" + t.Args.Str("name"),
		LabelSelector: t.selector("pod_selectors"),
	}
	all, err := t.find(ctx, query)
	if err != nil {
		return query, nil, err
	}
	var going []*kube.Object
	names := map[*drainRule][]string{}
	for _, object := range all {
		pod, err := decode(object)
		if err != nil {
			return query, nil, err
		}
		stays := false
		for _, rule := range rulesFor(pod) {
			names[rule], stays = append(names[rule], object.Namespace+"/"+object.Name), rule.stays
		}
		if !stays {
			going = append(going, object)
		}
	}
	var refusals []string
	for _, rule := range []*drainRule{unmanagedRule, mirrorRule, storageRule, daemonSetRule} {
		list := strings.Join(names[rule], ",")
		switch {
		case list == "":
		case rule.option == "" || options.Bool(rule.option):
			t.warn(fmt.Sprintf("%s: %s.", rule.warning, list))
		default:
			refusals = append(refusals,
				fmt.Sprintf("%s (use option %s set to yes): %s.", rule.refusal, rule.option, list))
		}
	}
	if refusals != nil {
		return query, nil, module.Failf("Pod deletion errors: %s", strings.Join(refusals, " "))
	}
	return query, going, nil
}

func (t *task) removePods(ctx context.Context, query kube.Query, pods []*kube.Object, options module.Args) error {
	remove := t.session.Evict
	if options.Bool("disable_eviction") {
		remove = t.session.Delete
	}
	var deletion metav1.DeleteOptions
	if options.Has("terminate_grace_period") {
		deletion.GracePeriodSeconds = new(options.Int("terminate_grace_period"))
	}
	if t.Check {
		deletion.DryRun = []string{metav1.DryRunAll}
	}
	removed := map[types.UID]bool{}
	for _, pod := range pods {
		if _, err := remove(ctx, query.Ref(pod.Namespace, pod.Name), deletion); err != nil {
			return module.Failf("Failed to delete pod %s/%s due to: %w", pod.Namespace, pod.Name, err)
		}
		removed[pod.UID] = true
	}
	if !options.Has("wait_timeout") || len(pods) == 0 || t.dry() {
		return nil
	}
	return t.awaitDrained(ctx, query, removed, options.Int("wait_timeout"))
}

// awaitDrained waits without end for 0 seconds. As in the collection, running out of time is only a warning.
func (t *task) awaitDrained(ctx context.Context, query kube.Query, removed map[types.UID]bool, seconds int64) error {
	defer module.Waiting(ctx)()
	limited := ctx
	if seconds > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, module.Seconds(float64(seconds)))
		defer cancel()
	}
	_, err := t.session.Wait(limited, query, func(pods []*kube.Object) (bool, error) {
		return !slices.ContainsFunc(pods, func(pod *kube.Object) bool { return removed[pod.UID] }), nil
	})
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		t.warn("timeout reached while pods were still running.")
		module.Doubt(ctx, "a drain ran out of time")
		return nil
	}
	return err
}
