package node

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	corelisters "k8s.io/client-go/listers/core/v1"
	storagelisters "k8s.io/client-go/listers/storage/v1"
	"k8s.io/client-go/tools/cache"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/reeve/reeve/internal/cluster/loop"
)

const ipIndex = "simulated-ip"

// pods plays both the scheduler and the kubelet.
type pods struct {
	client  kubernetes.Interface
	nodes   corelisters.NodeLister
	claims  corelisters.PersistentVolumeClaimLister
	classes storagelisters.StorageClassLister
	byIP    cache.Indexer
	lastIP  atomic.Uint32
}

// NewPods returns the controller that takes each Pod through its life.
func NewPods(client kubernetes.Interface, factory informers.SharedInformerFactory) (*loop.Loop[*corev1.Pod], error) {
	core, classes := factory.Core().V1(), factory.Storage().V1().StorageClasses()
	informer := core.Pods().Informer()
	p := &pods{
		client: client, byIP: informer.GetIndexer(),
		nodes: core.Nodes().Lister(), claims: core.PersistentVolumeClaims().Lister(), classes: classes.Lister(),
	}
	l, err := loop.New(informer, p.step)
	unscheduled := func(pod *corev1.Pod) bool { return pod.Spec.NodeName == "" }
	return l, errors.Join(err,
		informer.AddIndexers(cache.Indexers{
			ipIndex: func(pod any) ([]string, error) { return []string{pod.(*corev1.Pod).Status.PodIP}, nil },
		}),
		l.RevisitOn(core.Nodes().Informer(), unscheduled),
		l.RevisitOn(core.PersistentVolumeClaims().Informer(), unscheduled),
		l.RevisitOn(classes.Informer(), unscheduled))
}

func (p *pods) step(ctx context.Context, pod *corev1.Pod) error {
	deleted, finished := pod.DeletionTimestamp != nil, podutil.IsPodTerminal(pod)
	switch {
	case pod.Spec.NodeName == "" && !deleted:
		return p.schedule(ctx, pod)
	case deleted && finished:
		return p.client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{
			GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(pod.UID)),
		})
	case deleted:
		return p.report(ctx, pod, exited(pod, corev1.PodFailed))
	case finished || pod.Spec.NodeName != Name:
		return nil
	case pod.Status.Phase == corev1.PodRunning && belongsToJob(pod):
		return p.report(ctx, pod, exited(pod, corev1.PodSucceeded))
	case pod.Status.Phase == corev1.PodRunning && pod.Status.ObservedGeneration == pod.Generation:
		// A status that someone else has set, to rehearse a failure, is left as it is.
		return nil
	default:
		return p.report(ctx, pod, running(pod, p.address(pod)))
	}
}

// belongsToJob picks the Pods that finish. A bare Pod stays, whatever its
// restart policy: roles start one in order to exec in it.
func belongsToJob(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	return owner != nil && owner.Kind == "Job"
}

func (p *pods) report(ctx context.Context, pod *corev1.Pod, status *corev1.PodStatus) error {
	if equality.Semantic.DeepEqual(&pod.Status, status) {
		return nil
	}
	pod = pod.DeepCopy()
	pod.Status = *status
	_, err := p.client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	return err
}

// address returns the Pod's address, or the next in podCIDR that no Pod has.
func (p *pods) address(pod *corev1.Pod) string {
	if pod.Spec.HostNetwork {
		return hostIP
	}
	ip := pod.Status.PodIP
	for tries := 0; ip == "" && tries < 1<<16; tries++ {
		n := p.lastIP.Add(1)
		next := fmt.Sprintf("10.244.%d.%d", n/254%256, n%254+1)
		holders, _ := p.byIP.IndexKeys(ipIndex, next)
		if len(holders) == 0 {
			ip = next
		}
	}
	return ip
}
