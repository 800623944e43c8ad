package openshift

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// allocateRanges gives a namespace its users, groups and SELinux level. They follow from its name, so that every
// run of a test sees the same.
func allocateRanges(namespace metav1.Object) {
	const firstUID, blockSize, blocks = 1_000_000_000, 10_000, 100_000
	block := crc32.ChecksumIEEE([]byte(namespace.GetName())) % blocks
	ids := fmt.Sprintf("%d/%d", firstUID+block*blockSize, blockSize)
	namespace.SetAnnotations(withDefaults(namespace.GetAnnotations(), map[string]string{
		"openshift.io/sa.scc.uid-range":           ids,
		"openshift.io/sa.scc.supplemental-groups": ids,
		"openshift.io/sa.scc.mcs":                 fmt.Sprintf("s0:c%d,c%d", 512+block/512, block%512),
	}))
}

// On OpenShift a Project is a view of a Namespace. Here it is a copy that the Namespace owns.

// createdAsProject marks a Namespace whose Project is on its way into storage, and must not be made a second time.
const createdAsProject = "reeve.dev/created-as-project"

func ownedBy(namespace *corev1.Namespace) []metav1.OwnerReference {
	return []metav1.OwnerReference{{APIVersion: "v1", Kind: "Namespace", Name: namespace.Name, UID: namespace.UID}}
}

func namespaceOf(project *unstructured.Unstructured) (metav1.OwnerReference, bool) {
	for _, owner := range project.GetOwnerReferences() {
		if owner.Kind == "Namespace" && owner.Name == project.GetName() {
			return owner, true
		}
	}
	return metav1.OwnerReference{}, false
}

// createProject makes the Namespace of a new Project or ProjectRequest.
func (c clients) createProject(ctx context.Context, project *unstructured.Unstructured) error {
	if _, isCopy := namespaceOf(project); isCopy {
		return nil
	}
	meta := metav1.ObjectMeta{
		Name: project.GetName(), Labels: project.GetLabels(),
		Annotations:     withDefaults(project.GetAnnotations(), map[string]string{createdAsProject: "true"}),
		OwnerReferences: project.GetOwnerReferences(),
	}
	if project.GetKind() == "ProjectRequest" {
		meta = metav1.ObjectMeta{Name: project.GetName(), Annotations: map[string]string{
			"openshift.io/display-name": text(project, "displayName"),
			"openshift.io/description":  text(project, "description"),
		}}
	}
	namespace := &corev1.Namespace{ObjectMeta: meta}
	namespace, err := c.typed.CoreV1().Namespaces().Create(ctx, namespace, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return apierrors.NewAlreadyExists(projects.GroupResource(), meta.Name)
	}
	if err != nil {
		return err
	}
	project.SetOwnerReferences(ownedBy(namespace))
	return nil
}

func (c clients) deleteProject(ctx context.Context, project *unstructured.Unstructured) error {
	owner, ok := namespaceOf(project)
	if !ok {
		return nil
	}
	options := metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(owner.UID))}
	err := c.typed.CoreV1().Namespaces().Delete(ctx, owner.Name, options)
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return nil
	}
	return err
}

// copyToProject keeps a Namespace's Project up to date.
func (c clients) copyToProject(ctx context.Context, namespace *corev1.Namespace) error {
	if namespace.DeletionTimestamp != nil {
		return nil
	}
	if namespace.Annotations[createdAsProject] != "" {
		if _, err := c.dynamic.Resource(projects).Get(ctx, namespace.Name, metav1.GetOptions{}); err != nil {
			return errors.New("the Project is not stored yet")
		}
	}
	project := &unstructured.Unstructured{Object: fields{
		"apiVersion": projects.GroupVersion().String(), "kind": "Project",
		"status": fields{"phase": string(namespace.Status.Phase)},
	}}
	project.SetName(namespace.Name)
	project.SetLabels(namespace.Labels)
	project.SetAnnotations(namespace.Annotations)
	project.SetOwnerReferences(ownedBy(namespace))
	_, err := c.dynamic.Resource(projects).Apply(ctx, namespace.Name, project, applyOptions)
	return err
}
