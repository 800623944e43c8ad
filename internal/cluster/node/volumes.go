package node

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	storagelisters "k8s.io/client-go/listers/storage/v1"
	"k8s.io/component-helpers/storage/volume"

	"github.com/reeve/reeve/internal/cluster/loop"
)

// driver is the CSI driver that the simulated volumes name.
const driver = "simulated.reeve.invalid"

type provisioner struct {
	client  kubernetes.Interface
	classes storagelisters.StorageClassLister
}

// NewProvisioner returns the controller that stands in for the external
// provisioner and resizer of every StorageClass. The real binder does the rest.
func NewProvisioner(
	client kubernetes.Interface, factory informers.SharedInformerFactory,
) (*loop.Loop[*corev1.PersistentVolumeClaim], error) {
	classes := factory.Storage().V1().StorageClasses()
	p := provisioner{client: client, classes: classes.Lister()}
	l, err := loop.New(factory.Core().V1().PersistentVolumeClaims().Informer(), p.step)
	return l, errors.Join(err, l.RevisitOn(classes.Informer(), awaitsVolume))
}

// awaitsVolume is true once the binder has found no volume that fits, and has asked for one.
func awaitsVolume(claim *corev1.PersistentVolumeClaim) bool {
	return claim.Spec.VolumeName == "" && claim.Annotations[volume.AnnStorageProvisioner] != ""
}

func (p provisioner) step(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	switch {
	case claim.DeletionTimestamp != nil:
		return nil
	case awaitsVolume(claim):
		return p.provision(ctx, claim)
	case claim.Status.Phase == corev1.ClaimBound &&
		claim.Spec.Resources.Requests.Storage().Cmp(*claim.Status.Capacity.Storage()) > 0:
		return p.expand(ctx, claim.DeepCopy())
	}
	return nil
}

func (p provisioner) provision(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	class, err := p.classes.Get(volume.GetPersistentVolumeClaimClass(claim))
	if err != nil {
		return err
	}
	_, err = p.client.CoreV1().PersistentVolumes().Create(ctx, volumeFor(claim, class), metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

func volumeFor(claim *corev1.PersistentVolumeClaim, class *storagev1.StorageClass) *corev1.PersistentVolume {
	name := "pvc-" + string(claim.UID)
	return &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{
			Name: name, Annotations: map[string]string{volume.AnnDynamicallyProvisioned: class.Provisioner},
		},
		Spec: corev1.PersistentVolumeSpec{
			Capacity:                      corev1.ResourceList{corev1.ResourceStorage: *claim.Spec.Resources.Requests.Storage()},
			AccessModes:                   claim.Spec.AccessModes,
			VolumeMode:                    claim.Spec.VolumeMode,
			StorageClassName:              class.Name,
			PersistentVolumeReclaimPolicy: *class.ReclaimPolicy,
			PersistentVolumeSource: corev1.PersistentVolumeSource{
				CSI: &corev1.CSIPersistentVolumeSource{Driver: driver, VolumeHandle: name},
			},
			ClaimRef: &corev1.ObjectReference{
				APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID,
			},
		},
	}
}

func (p provisioner) expand(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	core := p.client.CoreV1()
	bound, err := core.PersistentVolumes().Get(ctx, claim.Spec.VolumeName, metav1.GetOptions{})
	if err != nil {
		return err
	}
	capacity := corev1.ResourceList{corev1.ResourceStorage: *claim.Spec.Resources.Requests.Storage()}
	bound.Spec.Capacity, claim.Status.Capacity = capacity, capacity
	if _, err := core.PersistentVolumes().Update(ctx, bound, metav1.UpdateOptions{}); err != nil {
		return err
	}
	_, err = core.PersistentVolumeClaims(claim.Namespace).UpdateStatus(ctx, claim, metav1.UpdateOptions{})
	return err
}

// NewReclaimer returns the controller that deletes a simulated volume once its claim is gone.
func NewReclaimer(
	client kubernetes.Interface, factory informers.SharedInformerFactory,
) (*loop.Loop[*corev1.PersistentVolume], error) {
	volumes := factory.Core().V1().PersistentVolumes().Informer()
	return loop.New(volumes, func(ctx context.Context, pv *corev1.PersistentVolume) error {
		simulated := pv.Spec.CSI != nil && pv.Spec.CSI.Driver == driver
		released := pv.Status.Phase == corev1.VolumeReleased && pv.DeletionTimestamp == nil
		if !simulated || !released || pv.Spec.PersistentVolumeReclaimPolicy != corev1.PersistentVolumeReclaimDelete {
			return nil
		}
		return client.CoreV1().PersistentVolumes().Delete(ctx, pv.Name, metav1.DeleteOptions{})
	})
}
