package node

import (
	"crypto/sha256"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
)

// running is the status of a Pod whose init containers are done and whose others are ready.
func running(pod *corev1.Pod, ip string) *corev1.PodStatus {
	status := pod.Status.DeepCopy()
	status.Phase, status.ObservedGeneration = corev1.PodRunning, pod.Generation
	status.HostIP, status.HostIPs = hostIP, []corev1.HostIP{{IP: hostIP}}
	status.PodIP, status.PodIPs = ip, []corev1.PodIP{{IP: ip}}
	if status.StartTime == nil {
		status.StartTime = new(metav1.Now())
	}
	status.InitContainerStatuses, status.ContainerStatuses = nil, nil
	for _, container := range pod.Spec.InitContainers {
		init := started(pod, container, *status.StartTime)
		if !podutil.IsRestartableInitContainer(&container) {
			terminate(&init, corev1.PodSucceeded)
			init.Ready = true
		}
		status.InitContainerStatuses = append(status.InitContainerStatuses, init)
	}
	for _, container := range pod.Spec.Containers {
		status.ContainerStatuses = append(status.ContainerStatuses, started(pod, container, *status.StartTime))
	}
	for _, kind := range []corev1.PodConditionType{
		corev1.PodReadyToStartContainers, corev1.PodInitialized, corev1.PodReady, corev1.ContainersReady,
		corev1.PodScheduled,
	} {
		setCondition(pod, status, corev1.PodCondition{Type: kind, Status: corev1.ConditionTrue})
	}
	return status
}

// exited is the status of a Pod whose containers have finished, or were stopped.
func exited(pod *corev1.Pod, phase corev1.PodPhase) *corev1.PodStatus {
	status := pod.Status.DeepCopy()
	status.Phase, status.ObservedGeneration = phase, pod.Generation
	for _, containers := range [][]corev1.ContainerStatus{status.InitContainerStatuses, status.ContainerStatuses} {
		for i := range containers {
			terminate(&containers[i], phase)
		}
	}
	reason := "PodCompleted"
	if phase == corev1.PodFailed {
		reason = "PodFailed"
	}
	for _, kind := range []corev1.PodConditionType{corev1.PodReady, corev1.ContainersReady} {
		setCondition(pod, status, corev1.PodCondition{Type: kind, Status: corev1.ConditionFalse, Reason: reason})
	}
	return status
}

func started(pod *corev1.Pod, container corev1.Container, at metav1.Time) corev1.ContainerStatus {
	return corev1.ContainerStatus{
		Name:        container.Name,
		Image:       container.Image,
		ImageID:     fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(container.Image))),
		ContainerID: fmt.Sprintf("simulated://%s-%s", pod.UID, container.Name),
		Ready:       true,
		Started:     new(true),
		State:       corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: at}},
	}
}

func terminate(container *corev1.ContainerStatus, phase corev1.PodPhase) {
	if container.State.Running == nil {
		return
	}
	end := corev1.ContainerStateTerminated{
		Reason: "Completed", ContainerID: container.ContainerID,
		StartedAt: container.State.Running.StartedAt, FinishedAt: metav1.Now(),
	}
	if phase == corev1.PodFailed {
		end.Reason, end.ExitCode = "Error", 143 // SIGTERM
	}
	container.State, container.Ready, container.Started = corev1.ContainerState{Terminated: &end}, false, new(false)
}

func setCondition(pod *corev1.Pod, status *corev1.PodStatus, condition corev1.PodCondition) {
	condition.ObservedGeneration = pod.Generation
	podutil.UpdatePodCondition(status, &condition)
}
