package openshift

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

const (
	configLabel        = "openshift.io/deployment-config.name"
	versionAnnotation  = "openshift.io/deployment-config.latest-version"
	templateAnnotation = "reeve.dev/template-checksum"
)

type deploymentConfig struct {
	Spec struct {
		Replicas int32                  `json:"replicas"`
		Template corev1.PodTemplateSpec `json:"template"`
		Triggers []struct {
			Image struct {
				Containers []string               `json:"containerNames"`
				From       corev1.ObjectReference `json:"from"`
			} `json:"imageChangeParams"`
		} `json:"triggers"`
	} `json:"spec"`
}

// podTemplate fills in the images that triggers would, by the names of their sources.
func (d deploymentConfig) podTemplate() *corev1.PodTemplateSpec {
	template := d.Spec.Template.DeepCopy()
	for _, containers := range [][]corev1.Container{template.Spec.InitContainers, template.Spec.Containers} {
		for i, container := range containers {
			for _, trigger := range d.Spec.Triggers {
				if slices.Contains(trigger.Image.Containers, container.Name) {
					containers[i].Image = cmp.Or(strings.TrimSpace(container.Image), trigger.Image.From.Name)
				}
			}
		}
	}
	return template
}

// rollOut keeps one ReplicationController for a DeploymentConfig, and replaces it at once when the template changes.
func (c clients) rollOut(ctx context.Context, object *unstructured.Unstructured) error {
	if object.GetDeletionTimestamp() != nil {
		return nil
	}
	controllers := c.typed.CoreV1().ReplicationControllers(object.GetNamespace())
	list, err := controllers.List(ctx, metav1.ListOptions{LabelSelector: configLabel + "=" + object.GetName()})
	if err != nil {
		return err
	}
	latest, _, _ := unstructured.NestedInt64(object.Object, "status", "latestVersion")
	wanted, err := replicationController(object, latest+1)
	if err != nil {
		return err
	}
	var current *corev1.ReplicationController
	for _, existing := range list.Items {
		if existing.Annotations[templateAnnotation] == wanted.Annotations[templateAnnotation] {
			current = &existing
		} else if err := controllers.Delete(ctx, existing.Name, inBackground); err != nil {
			return err
		}
	}
	switch {
	case current == nil:
		current, err = controllers.Create(ctx, wanted, metav1.CreateOptions{})
	case *current.Spec.Replicas != *wanted.Spec.Replicas:
		current.Spec.Replicas = wanted.Spec.Replicas
		current, err = controllers.Update(ctx, current, metav1.UpdateOptions{})
	}
	if err != nil {
		return err
	}
	return c.setStatus(ctx, deploymentConfigs, object, rolloutStatus(object, current))
}

var inBackground = metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}

func replicationController(object *unstructured.Unstructured, version int64) (*corev1.ReplicationController, error) {
	var config deploymentConfig
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &config); err != nil {
		return nil, err
	}
	name, template := fmt.Sprint(object.GetName(), "-", version), config.podTemplate()
	encoded, err := json.Marshal(template)
	selector := map[string]string{"deploymentconfig": object.GetName(), "deployment": name}
	template.Labels = withDefaults(selector, template.Labels)
	return &corev1.ReplicationController{
		ObjectMeta: metav1.ObjectMeta{
			Name: name, Labels: map[string]string{configLabel: object.GetName()},
			Annotations: map[string]string{
				versionAnnotation: fmt.Sprint(version), templateAnnotation: fmt.Sprint(crc32.ChecksumIEEE(encoded)),
			},
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(object, object.GroupVersionKind())},
		},
		Spec: corev1.ReplicationControllerSpec{Replicas: &config.Spec.Replicas, Selector: selector, Template: template},
	}, err
}

func rolloutStatus(config *unstructured.Unstructured, current *corev1.ReplicationController) fields {
	version, _ := strconv.ParseInt(current.Annotations[versionAnnotation], 10, 64)
	wanted, available := int64(*current.Spec.Replicas), int64(current.Status.AvailableReplicas)
	isAvailable, progress := "False", "ReplicationControllerUpdated"
	if available >= wanted {
		isAvailable, progress = "True", "NewReplicationControllerAvailable"
	}
	return fields{
		"observedGeneration": config.GetGeneration(), "latestVersion": version,
		"replicas": int64(current.Status.Replicas), "updatedReplicas": int64(current.Status.Replicas),
		"readyReplicas":     int64(current.Status.ReadyReplicas),
		"availableReplicas": available, "unavailableReplicas": max(wanted-available, 0),
		"conditions": []any{
			fields{"type": "Available", "status": isAvailable},
			fields{"type": "Progressing", "status": "True", "reason": progress},
		},
	}
}
