// Command handwritten is examples/resourceprune as a Go programmer would write
// it on controller-runtime: typed objects, CreateOrUpdate on the cache, four
// workers and a Ready condition. The benchmark takes it as the limit.
// With -finalizer it also deletes its ClusterRoleBinding, as `prune: true` does.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
)

func main() {
	var options ctrl.Options
	r := &reconciler{}
	flag.StringVar(&options.Metrics.BindAddress, "metrics-bind-address", "0", "address of the metrics endpoint")
	flag.DurationVar(&r.period, "reconcile-period", 10*time.Hour, "time between runs")
	flag.BoolVar(&r.cleansUp, "finalizer", false, "delete the ClusterRoleBinding with its resource")
	flag.Parse()
	ctrl.SetLogger(zap.New())
	if err := r.run(options); err != nil {
		log.Fatal(err)
	}
}

type reconciler struct {
	client.Client
	period   time.Duration
	cleansUp bool
}

const finalizer = "resourceprune.cluster-ops.example.com/cleanup"

func (r *reconciler) run(options ctrl.Options) error {
	version := schema.GroupVersion{Group: "resourceprune.cluster-ops.example.com", Version: "v1"}
	scheme.Scheme.AddKnownTypes(version, &Resourceprune{}, &ResourcepruneList{})
	metav1.AddToGroupVersion(scheme.Scheme, version)
	mgr, err := ctrl.NewManager(ctrl.GetConfigOrDie(), options)
	if err != nil {
		return err
	}
	r.Client = mgr.GetClient()
	err = ctrl.NewControllerManagedBy(mgr).
		For(&Resourceprune{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Owns(&corev1.ServiceAccount{}).Owns(&batchv1.CronJob{}).
		WithOptions(controller.Options{MaxConcurrentReconciles: 4}).
		Complete(r)
	if err != nil {
		return err
	}
	return mgr.Start(ctrl.SetupSignalHandler())
}

func (r *reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	prune := &Resourceprune{}
	if err := r.Get(ctx, request.NamespacedName, prune); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if prune.DeletionTimestamp != nil {
		return ctrl.Result{}, r.cleanUp(ctx, prune)
	}
	if r.cleansUp && controllerutil.AddFinalizer(prune, finalizer) {
		if err := r.Update(ctx, prune); err != nil {
			return ctrl.Result{}, err
		}
	}
	err := errors.Join(
		r.account(ctx, prune),
		r.cronJob(ctx, prune, "cronjob-prune-images", "images", prune.Spec.Images),
		r.cronJob(ctx, prune, "cronjob-prune-resources-builds", "builds", prune.Spec.Builds),
		r.cronJob(ctx, prune, "cronjob-prune-resources-deployments", "deployments", prune.Spec.Deployments),
	)
	ready := metav1.Condition{
		Type: "Ready", Status: metav1.ConditionTrue, Reason: "Reconciled", ObservedGeneration: prune.Generation,
	}
	if err == nil && meta.SetStatusCondition(&prune.Status.Conditions, ready) {
		err = r.Status().Update(ctx, prune)
	}
	if err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{RequeueAfter: r.period}, nil
}

func (r *reconciler) cleanUp(ctx context.Context, prune *Resourceprune) error {
	if !controllerutil.RemoveFinalizer(prune, finalizer) {
		return nil
	}
	if err := r.Delete(ctx, bindingOf(prune)); client.IgnoreNotFound(err) != nil {
		return err
	}
	return r.Update(ctx, prune)
}

func bindingOf(prune *Resourceprune) *rbacv1.ClusterRoleBinding {
	return &rbacv1.ClusterRoleBinding{ObjectMeta: metav1.ObjectMeta{Name: "pruner-" + prune.Namespace}}
}

func (r *reconciler) account(ctx context.Context, prune *Resourceprune) error {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: prune.Namespace, Name: "pruner"}}
	own := func() error { return ctrl.SetControllerReference(prune, account, r.Scheme()) }
	if _, err := ctrl.CreateOrUpdate(ctx, r, account, own); err != nil {
		return err
	}
	binding := bindingOf(prune)
	_, err := ctrl.CreateOrUpdate(ctx, r, binding, func() error {
		binding.RoleRef = rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: "resourceprune-pruner"}
		binding.Subjects = []rbacv1.Subject{{Kind: "ServiceAccount", Name: "pruner", Namespace: prune.Namespace}}
		return nil
	})
	return err
}

func (r *reconciler) cronJob(ctx context.Context, prune *Resourceprune, name, what string, settings Settings) error {
	job := &batchv1.CronJob{ObjectMeta: metav1.ObjectMeta{Namespace: prune.Namespace, Name: name}}
	_, err := ctrl.CreateOrUpdate(ctx, r, job, func() error {
		job.Spec.Schedule, job.Spec.ConcurrencyPolicy = settings.Schedule, batchv1.ForbidConcurrent
		job.Spec.SuccessfulJobsHistoryLimit, job.Spec.FailedJobsHistoryLimit = new(int32(5)), new(int32(1))
		pod := &job.Spec.JobTemplate.Spec.Template.Spec
		pod.ServiceAccountName, pod.RestartPolicy = "pruner", corev1.RestartPolicyNever
		if len(pod.Containers) != 1 {
			pod.Containers = make([]corev1.Container, 1)
		}
		container := &pod.Containers[0]
		container.Name, container.Image = name, prune.Spec.Image+":"+prune.Spec.ImageVersion
		container.Command = command(what, settings)
		return ctrl.SetControllerReference(prune, job, r.Scheme())
	})
	return err
}

func command(what string, settings Settings) []string {
	words := []string{"oc", "adm", "prune", what, "--keep-younger-than=" + settings.KeepYoungerThan}
	if what == "images" {
		words = append(words, fmt.Sprint("--keep-tag-revisions=", settings.KeepTagRevisions))
	} else {
		words = append(words,
			fmt.Sprint("--keep-complete=", settings.KeepComplete), fmt.Sprint("--keep-failed=", settings.KeepFailed))
	}
	if settings.PruneOrphans {
		words = append(words, "--orphans")
	}
	return append(words, "--confirm")
}
