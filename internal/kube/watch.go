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

	"github.com/reeve/reeve/internal/record"
)

const (
	patience = 5 * time.Second
	minRetry = 100 * time.Millisecond
	maxRetry = 5 * time.Second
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
	// span is that of the request under way.
	span       watchSpan
	prefetcher prefetcher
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
		w.prefetcher.watch, k.watches[namespace] = w, w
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
			err = w.follow(stream)
			err = w.kind.cluster.resumable(err, w.span, w.position, func() (string, error) { return w.latest(ctx) })
			if err == nil {
				delay = minRetry
				stream, err = w.open(ctx)
				continue
			}
		}
		pause := delay
		if apierrors.IsForbidden(err) {
			w.kind.cluster.SayOnce(fmt.Sprintf("RBAC does not allow list and watch of %s: they are read "+
				"from the server each time, and changes to them start no run", w.kind.resource.GroupResource()))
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

// latest returns the server's position.
func (w *kindWatch) latest(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	list, err := w.client.List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return "", err
	}
	return list.ResourceVersion, nil
}

func (w *kindWatch) begin(ctx context.Context) (_ watch.Interface, err error) {
	if w.position, err = w.latest(ctx); err != nil {
		return nil, err
	}
	return w.open(ctx)
}

func (w *kindWatch) open(ctx context.Context) (watch.Interface, error) {
	w.span = newWatchSpan()
	stream, err := w.client.Watch(ctx, metav1.ListOptions{
		ResourceVersion: w.position, AllowWatchBookmarks: true, TimeoutSeconds: new(w.span.seconds),
	})
	w.setLive(err == nil)
	return stream, err
}

func (w *kindWatch) setLive(live bool) {
	w.kind.mu.Lock()
	defer w.kind.mu.Unlock()
	// A list that is being paged through could be older than what the watch misses.
	w.live, w.prefetcher.paging = live, nil
}

// follow returns nil when the stream ends without an error.
func (w *kindWatch) follow(stream watch.Interface) error {
	defer stream.Stop()
	defer w.setLive(false)
	for change := range stream.ResultChan() {
		object, ok := change.Object.(*metav1.PartialObjectMetadata)
		if !ok {
			return apierrors.FromObject(change.Object)
		}
		w.position = object.ResourceVersion
		if change.Type != watch.Bookmark {
			w.observe(&object.ObjectMeta, change.Type != watch.Deleted, 0)
		}
	}
	return nil
}

// observe accounts for an event, or for an item of a list that was asked for at that instant.
func (w *kindWatch) observe(meta *metav1.ObjectMeta, exists bool, listed instant) {
	k, key := w.kind, objectKey{meta.Namespace, meta.Name}
	is := event{state: state{known: true, exists: exists, version: versionOf(meta.ResourceVersion)}}
	k.mu.Lock()
	defer k.mu.Unlock()
	w.prefetcher.noteEvent(key, is.version)
	e := k.entries[key]
	if e != nil {
		if exists {
			is.generation, is.meta = meta.Generation, metadataOf(meta).digest()
		}
		// A list may hide somebody's edit behind a shard's write.
		if exists && listed == 0 {
			is.basedOn = k.cluster.basedOn(meta)
		}
		e.rewindTo(is.version, listed)
		e.observe(is)
	}
	if len(k.listers) > 0 {
		k.tellListers("", meta, e)
		if meta.Namespace != "" {
			k.tellListers(meta.Namespace, meta, e)
		}
	}
}

// rewindTo forgets the entry's version if a list that was asked for later shows an older one. kind.mu is held.
func (e *entry) rewindTo(version uint64, listed instant) {
	if listed > e.seenAt && version < e.seen.version {
		e.seen.version, e.seen.meta = 0, 0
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
				owner.changed(Notice{Reason: record.ReadChanged, Ref: k.resource.Ref(meta.Namespace, meta.Name)})
			}
		}
	}
}

// catchUp accounts for all that happened while the watch was down.
func (w *kindWatch) catchUp(ctx context.Context) error {
	listed := map[objectKey]bool{}
	options := metav1.ListOptions{Limit: listPage}
	reached, asked := versionOf(w.position), now()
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
			if w.kind.find(objectKey{meta.Namespace, meta.Name}) != nil {
				listed[objectKey{meta.Namespace, meta.Name}] = true
			} else if versionOf(meta.ResourceVersion) <= reached {
				continue
			}
			w.observe(meta, true, asked)
		}
		options.Continue = page.Continue
		if page.Continue == "" {
			w.position = page.ResourceVersion
			w.observeUnlisted(listed, asked)
			return nil
		}
	}
}

func (w *kindWatch) observeUnlisted(listed map[objectKey]bool, asked instant) {
	w.kind.mu.Lock()
	defer w.kind.mu.Unlock()
	for key, e := range w.kind.entries {
		if e.watch == w && !listed[key] {
			e.rewindTo(versionOf(w.position), asked)
			e.observe(event{state: state{known: true, version: versionOf(w.position)}})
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
