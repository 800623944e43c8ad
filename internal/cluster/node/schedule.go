package node

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	schedulinghelpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/component-helpers/storage/volume"
	"k8s.io/klog/v2"
)

// schedule binds a Pod to the node, or says in its status why it cannot.
// Resource requests and affinity between Pods are not weighed: on a single
// node they would only keep replicas Pending that a real cluster would place.
func (p *pods) schedule(ctx context.Context, pod *corev1.Pod) error {
	if len(pod.Spec.SchedulingGates) > 0 {
		return nil
	}
	node, err := p.nodes.Get(Name)
	if err != nil {
		return err
	}
	obstacle := nodeObstacle(klog.FromContext(ctx), pod, node)
	if obstacle == "" {
		if obstacle, err = p.volumeObstacle(ctx, pod); err != nil {
			return err
		}
	}
	if obstacle == "" {
		return p.client.CoreV1().Pods(pod.Namespace).Bind(ctx, &corev1.Binding{
			ObjectMeta: metav1.ObjectMeta{Name: pod.Name, UID: pod.UID},
			Target:     corev1.ObjectReference{Kind: "Node", Name: Name},
		}, metav1.CreateOptions{})
	}
	status := pod.Status.DeepCopy()
	setCondition(pod, status, corev1.PodCondition{
		Type: corev1.PodScheduled, Status: corev1.ConditionFalse,
		Reason: corev1.PodReasonUnschedulable, Message: "0/1 nodes are available: " + obstacle + ".",
	})
	return p.report(ctx, pod, status)
}

func nodeObstacle(log klog.Logger, pod *corev1.Pod, node *corev1.Node) string {
	taints := node.Spec.Taints
	if node.Spec.Unschedulable {
		taints = append(slices.Clone(taints), corev1.Taint{
			Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule,
		})
	}
	forbids := func(taint *corev1.Taint) bool { return taint.Effect != corev1.TaintEffectPreferNoSchedule }
	taint, found := schedulinghelpers.FindMatchingUntoleratedTaint(log, taints, pod.Spec.Tolerations, forbids, false)
	if found {
		return fmt.Sprintf("1 node(s) had untolerated taint {%s: %s}", taint.Key, taint.Value)
	}
	matches, _ := nodeaffinity.GetRequiredNodeAffinity(pod).Match(node)
	if !matches {
		return "1 node(s) didn't match Pod's node affinity/selector"
	}
	return ""
}

// volumeObstacle also tells each unbound claim its node, which a class that waits for a consumer needs.
func (p *pods) volumeObstacle(ctx context.Context, pod *corev1.Pod) (obstacle string, err error) {
	for _, mounted := range pod.Spec.Volumes {
		if mounted.PersistentVolumeClaim == nil {
			continue
		}
		name := mounted.PersistentVolumeClaim.ClaimName
		claim, err := p.claims.PersistentVolumeClaims(pod.Namespace).Get(name)
		if err != nil {
			return fmt.Sprintf("persistentvolumeclaim %q not found", name), nil
		}
		if claim.Status.Phase == corev1.ClaimBound {
			continue
		}
		obstacle = fmt.Sprintf("persistentvolumeclaim %q is not bound", name)
		delayed, _ := volume.IsDelayBindingMode(claim, p.classes)
		if delayed && claim.Annotations[volume.AnnSelectedNode] == "" {
			patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, volume.AnnSelectedNode, Name)
			_, err := p.client.CoreV1().PersistentVolumeClaims(pod.Namespace).Patch(ctx, name, types.MergePatchType,
				patch, metav1.PatchOptions{})
			if err != nil {
				return "", err
			}
		}
	}
	return obstacle, nil
}
