// Package node simulates a cluster's one node: it schedules Pods, reports them
// running, provisions volumes and answers exec and logs, and runs no container.
package node

import (
	"context"
	"runtime"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/component-base/version"
	storageutil "k8s.io/kubernetes/pkg/apis/storage/util"
)

const (
	// Name is the Node's name.
	Name = "reeve"
	// hostIP is from a range reserved for documentation. It cannot be loopback, which endpoints may not hold.
	hostIP  = "192.0.2.1"
	podCIDR = "10.244.0.0/16"
)

// Register creates the Node and the default StorageClass. In a cluster that
// already has the Node it renews the status, and keeps the user's labels and taints.
func Register(ctx context.Context, client kubernetes.Interface, kubeletPort int) error {
	nodes := client.CoreV1().Nodes()
	node, err := nodes.Get(ctx, Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		_, err = client.StorageV1().StorageClasses().Create(ctx, defaultClass(), metav1.CreateOptions{})
		if err == nil || apierrors.IsAlreadyExists(err) {
			node, err = nodes.Create(ctx, newNode(), metav1.CreateOptions{})
		}
	}
	if err != nil {
		return err
	}
	node.Status = nodeStatus(kubeletPort)
	_, err = nodes.UpdateStatus(ctx, node, metav1.UpdateOptions{})
	return err
}

func newNode() *corev1.Node {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: Name, Labels: map[string]string{
			corev1.LabelHostname:   Name,
			corev1.LabelOSStable:   "linux",
			corev1.LabelArchStable: runtime.GOARCH,
			// A kubelet still sets these, and older manifests select by them.
			"beta.kubernetes.io/os":   "linux",
			"beta.kubernetes.io/arch": runtime.GOARCH,
		}},
		Spec: corev1.NodeSpec{PodCIDR: podCIDR},
	}
}

func nodeStatus(kubeletPort int) corev1.NodeStatus {
	now := metav1.Now()
	capacity := corev1.ResourceList{
		corev1.ResourceCPU:    resource.MustParse("64"),
		corev1.ResourceMemory: resource.MustParse("256Gi"),
		corev1.ResourcePods:   resource.MustParse("10000"),
	}
	return corev1.NodeStatus{
		Capacity:    capacity,
		Allocatable: capacity,
		Conditions: []corev1.NodeCondition{{
			Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady",
			Message: "the node is simulated", LastHeartbeatTime: now, LastTransitionTime: now,
		}},
		Addresses: []corev1.NodeAddress{
			{Type: corev1.NodeInternalIP, Address: hostIP},
			{Type: corev1.NodeHostName, Address: Name},
			{Type: corev1.NodeInternalDNS, Address: "localhost"}, // the one that the API server uses
		},
		DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: int32(kubeletPort)}},
		NodeInfo: corev1.NodeSystemInfo{
			KubeletVersion: version.Get().GitVersion, ContainerRuntimeVersion: "simulated://1",
			OperatingSystem: "linux", Architecture: runtime.GOARCH,
		},
	}
}

func defaultClass() *storagev1.StorageClass {
	return &storagev1.StorageClass{
		ObjectMeta: metav1.ObjectMeta{
			Name: "standard", Annotations: map[string]string{storageutil.IsDefaultStorageClassAnnotation: "true"},
		},
		Provisioner:          driver,
		AllowVolumeExpansion: new(true),
	}
}
