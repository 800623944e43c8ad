package scenario

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// takeOverNamespaces takes their finalizers off the namespaces that are not in the set, so that sweeping need not
// wait five seconds for their controller. One that is terminating already is left to that controller: it deletes
// by name, and if overtaken it would empty the next fixture's namespace.
func (c *cluster) takeOverNamespaces(ctx context.Context, keep objectSet) error {
	namespaces := c.typed.CoreV1().Namespaces()
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		list, err := namespaces.List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		for _, namespace := range list.Items {
			held := len(namespace.Spec.Finalizers)
			namespace.Spec.Finalizers = slices.DeleteFunc(namespace.Spec.Finalizers, func(name corev1.FinalizerName) bool {
				return name != corev1.FinalizerKubernetes || namespace.DeletionTimestamp == nil
			})
			if _, kept := keep[namespace.UID]; kept || len(namespace.Spec.Finalizers) == held {
				continue
			}
			if _, err := namespaces.Finalize(ctx, &namespace, metav1.UpdateOptions{}); client.IgnoreNotFound(err) != nil {
				return err
			}
		}
		return nil
	})
}

// closeNamespace makes a namespace terminating. It is deleted only once: with no finalizer, a second time removes it.
func (c *cluster) closeNamespace(ctx context.Context, name string) error {
	namespaces := c.typed.CoreV1().Namespaces()
	return client.IgnoreNotFound(retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		live, err := namespaces.Get(ctx, name, metav1.GetOptions{})
		if err != nil || live.DeletionTimestamp != nil {
			return err
		}
		return namespaces.Delete(ctx, name, *metav1.NewRVDeletionPrecondition(live.ResourceVersion))
	}))
}

// forgotten reports whether admission, which reads from a cache, no longer takes a deleted namespace for terminating.
func (c *cluster) forgotten(ctx context.Context, namespace string) bool {
	probe := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "probe"}}
	_, err := c.typed.CoreV1().ConfigMaps(namespace).Create(ctx, probe, metav1.CreateOptions{
		DryRun: []string{metav1.DryRunAll},
	})
	return !apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
}
