package kube

import (
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/metadata"
)

const (
	listPage      = 500
	firstPatience = 5 * time.Second
	minRetry      = 100 * time.Millisecond
	maxRetry      = 5 * time.Second
	// deniedRetry is how often a watch that RBAC forbids is tried again.
	deniedRetry = 20 * time.Second
	minWatch    = 5 * time.Minute
)

// kindWatch follows the metadata of one kind, in one namespace or all.
//
// It is not an informer, for two reasons. It needs no first list, since it
// keeps nothing of objects that no run touched; and reads must know whether it
// is connected.
type kindWatch struct {
	kind      *kindMemory
	namespace string
	client    metadata.ResourceInterface
	// started is closed once the watch has its starting point or has failed to
	// get one. A read before that could miss the changes that follow it.
	started chan struct{}
	// live is guarded by kind.mu.
	live bool
	// position is the resourceVersion that the watch has reached.
	position string
}

// watchFor returns the watch that covers a namespace, or nil. k.mu is held.
func (k *kindMemory) watchFor(namespace string) *kindWatch {
	options := k.cluster.options
	if !options.Watch || !slices.Contains(k.resource.Verbs, "watch") {
		return nil
	}
	if len(options.Namespaces) == 0 {
		namespace = ""
	} else if k.resource.Namespaced && !slices.Contains(options.Namespaces, namespace) {
		return nil
	}
	w := k.watches[namespace]
	if w == nil {
		w = &kindWatch{
			kind: k, namespace: namespace, started: make(chan struct{}),
			client: k.cluster.metadata.Resource(k.resource.GroupVersionResource).Namespace(namespace),
		}
		k.watches[namespace] = w
		go w.run(k.cluster.life)
	}
	return w
}

func (w *kindWatch) awaitStart(ctx context.Context) {
	if w != nil {
		select {
		case <-w.started:
		case <-ctx.Done():
		}
	}
}

func (w *kindWatch) run(ctx context.Context) {
	stream, err := w.begin(ctx)
	close(w.started)
	for delay := minRetry; ; {
		if err == nil {
			if err = w.follow(stream); err == nil {
				delay = minRetry
				stream, err = w.open(ctx)
				continue
			}
		}
		pause := delay
		if apierrors.IsForbidden(err) {
			w.sayForbidden()
			pause = deniedRetry
		}
		if !sleep(ctx, pause) {
			return
		}
		delay = min(2*delay, maxRetry)
		if err = w.catchUp(ctx); err == nil {
			stream, err = w.open(ctx)
		}
	}
}

func (w *kindWatch) sayForbidden() {
	cluster := w.kind.cluster
	message := fmt.Sprintf("RBAC does not allow list and watch of %s: they are read from the server each time, and changes to them start no run",
		w.kind.resource.GroupResource())
	if cluster.firstTime(message) {
		cluster.options.Log.Info(message)
	}
}

func (w *kindWatch) begin(ctx context.Context) (watch.Interface, error) {
	patient, cancel := context.WithTimeout(ctx, firstPatience)
	defer cancel()
	list, err := w.client.List(patient, metav1.ListOptions{Limit: 1})
	if err != nil {
		return nil, err
	}
	w.position = list.ResourceVersion
	return w.open(ctx)
}

func (w *kindWatch) open(ctx context.Context) (watch.Interface, error) {
	seconds := watchSeconds()
	stream, err := w.client.Watch(ctx, metav1.ListOptions{ResourceVersion: w.position, AllowWatchBookmarks: true, TimeoutSeconds: &seconds})
	w.setLive(err == nil)
	return stream, err
}

func (w *kindWatch) setLive(live bool) {
	w.kind.mu.Lock()
	defer w.kind.mu.Unlock()
	w.live = live
}

// follow returns nil when the server ended the watch in the usual way.
func (w *kindWatch) follow(stream watch.Interface) error {
	defer stream.Stop()
	defer w.setLive(false)
	opened := time.Now()
	for event := range stream.ResultChan() {
		object, ok := event.Object.(*metav1.PartialObjectMetadata)
		if !ok {
			return apierrors.FromObject(event.Object)
		}
		w.position = object.ResourceVersion
		if event.Type != watch.Bookmark {
			w.kind.observe(&object.ObjectMeta, event.Type != watch.Deleted)
		}
	}
	if time.Since(opened) < time.Second {
		return errClosedAtOnce
	}
	return nil
}

func (k *kindMemory) observe(meta *metav1.ObjectMeta, exists bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	e := k.entries[objectKey{meta.Namespace, meta.Name}]
	if e != nil {
		now := state{known: true, exists: exists, version: versionOf(meta.ResourceVersion)}
		if exists {
			now.generation, now.meta = meta.Generation, metadataOf(meta).digest()
		}
		e.observe(now)
	}
	if len(k.listers) > 0 {
		k.tellListers("", meta, e)
		if meta.Namespace != "" {
			k.tellListers(meta.Namespace, meta, e)
		}
	}
}

// tellListers tells the owners whose lists may have gained or lost an object that they do not follow.
func (k *kindMemory) tellListers(namespace string, meta *metav1.ObjectMeta, e *entry) {
	for owner, selectors := range k.listers[namespace] {
		if owner.UID == meta.UID {
			continue
		}
		if e != nil {
			if _, using := e.users[owner]; using {
				continue
			}
		}
		for _, selector := range selectors {
			if selector.Matches(labels.Set(meta.Labels)) {
				owner.changed()
			}
		}
	}
}

// catchUp accounts for all that happened while the watch was down.
func (w *kindWatch) catchUp(ctx context.Context) error {
	listed := map[objectKey]bool{}
	options := metav1.ListOptions{Limit: listPage}
	reached := versionOf(w.position)
	for {
		page, err := w.client.List(ctx, options)
		if err != nil {
			return err
		}
		if options.Continue == "" && versionOf(page.ResourceVersion) < reached {
			w.rewind()
			reached = 0
		}
		for i := range page.Items {
			meta := &page.Items[i].ObjectMeta
			if w.kind.tracks(objectKey{meta.Namespace, meta.Name}) {
				listed[objectKey{meta.Namespace, meta.Name}] = true
			} else if versionOf(meta.ResourceVersion) <= reached {
				continue
			}
			w.kind.observe(meta, true)
		}
		if options.Continue = page.Continue; page.Continue == "" {
			w.position = page.ResourceVersion
			w.observeUnlisted(listed)
			return nil
		}
	}
}

func (k *kindMemory) tracks(key objectKey) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.entries[key] != nil
}

func (w *kindWatch) observeUnlisted(listed map[objectKey]bool) {
	w.kind.mu.Lock()
	defer w.kind.mu.Unlock()
	for key, e := range w.kind.entries {
		if e.watch == w && !listed[key] {
			e.observe(state{known: true, version: versionOf(w.position)})
			// The entry may be younger than the page that held its object.
			e.fresh = e.fresh && e.seen.exists
		}
	}
}

// rewind distrusts every version: the server's went backwards, as after a restore from backup.
func (w *kindWatch) rewind() {
	w.kind.mu.Lock()
	defer w.kind.mu.Unlock()
	for _, e := range w.kind.entries {
		if e.watch == w {
			e.seen.version, e.seen.meta = 0, 0
		}
	}
}
