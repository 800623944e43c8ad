// Package loop is the controller loop of the parts that the embedded cluster simulates.
package loop

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
)

// Loop is a controller that brings each object of one kind a step further.
type Loop[T any] struct {
	objects cache.SharedIndexInformer
	queue   workqueue.TypedRateLimitingInterface[string]
	step    func(context.Context, T) error
	synced  []cache.InformerSynced
}

// New calls step for each object that changes. The object is the cache's own.
func New[T any](objects cache.SharedIndexInformer, step func(context.Context, T) error) (*Loop[T], error) {
	queue := workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[string]())
	l := &Loop[T]{objects: objects, step: step, queue: queue}
	return l, l.on(objects, l.enqueue)
}

func (l *Loop[T]) on(source cache.SharedIndexInformer, changed func(object any)) error {
	l.synced = append(l.synced, source.HasSynced)
	_, err := source.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: changed, DeleteFunc: changed, UpdateFunc: func(_, object any) { changed(object) },
	})
	return err
}

// RevisitOn steps the objects that are waiting whenever something in source changes.
func (l *Loop[T]) RevisitOn(source cache.SharedIndexInformer, waiting func(T) bool) error {
	return l.on(source, func(any) {
		for _, object := range l.objects.GetStore().List() {
			if waiting(object.(T)) {
				l.enqueue(object)
			}
		}
	})
}

func (l *Loop[T]) enqueue(object any) {
	if key, err := cache.MetaNamespaceKeyFunc(object); err == nil {
		l.queue.Add(key)
	}
}

// Run works until the context ends.
func (l *Loop[T]) Run(ctx context.Context, workers int) {
	defer l.queue.ShutDown()
	if !cache.WaitForCacheSync(ctx.Done(), l.synced...) {
		return
	}
	for range workers {
		go func() {
			for l.next(ctx) {
			}
		}()
	}
	<-ctx.Done()
}

func (l *Loop[T]) next(ctx context.Context) bool {
	key, closed := l.queue.Get()
	if closed {
		return false
	}
	defer l.queue.Done(key)
	object, exists, err := l.objects.GetStore().GetByKey(key)
	if exists {
		err = l.step(ctx, object.(T))
	}
	if err == nil || apierrors.IsNotFound(err) {
		l.queue.Forget(key)
		return true
	}
	if !apierrors.IsConflict(err) {
		utilruntime.HandleErrorWithContext(ctx, err, "Simulated controller", "object", key)
	}
	l.queue.AddRateLimited(key)
	return true
}
