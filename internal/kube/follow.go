package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Follower hears of the objects that [Cluster.Follow] finds, one call at a time.
type Follower interface {
	// Seen offers a version of an object, which may be older than one offered before.
	// listed is false for what a watch delivers.
	Seen(object *Object, meta *Metadata, listed bool)
	// Gone says that an object was deleted or no longer matches the query.
	Gone(namespace, name string, uid types.UID)
	// Listed says that a list is complete: what the follower holds from this query and is not in present is gone.
	Listed(q Query, present map[types.UID]bool)
}

// Follow lists and then watches whole objects, until ctx ends or it can no
// longer resume the watch. It always returns an error.
//
// Unlike an informer it decodes only metadata, and it starts the watch with the
// list's first page, so a new object does not wait behind ten thousand old ones.
func (c *Cluster) Follow(ctx context.Context, q Query, follower Follower) error {
	ctx, cancel := context.WithCancelCause(ctx)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer cancel(nil)

	f := &following{Follower: follower, present: map[types.UID]bool{}}
	first := true
	err := c.pages(ctx, q, func(position string, items []json.RawMessage) error {
		if first {
			first = false
			watching.Go(func() { cancel(c.keepWatching(ctx, q, position, f)) })
		}
		for _, item := range items {
			object, meta, err := parseObject(withKind(item, q.Resource))
			if err != nil {
				return err
			}
			f.offer(object, meta, "")
		}
		return nil
	})
	if err != nil {
		return err
	}
	f.mu.Lock()
	follower.Listed(q, f.present)
	f.present = nil
	f.mu.Unlock()
	<-ctx.Done()
	return context.Cause(ctx)
}

// following merges a list with the watch that runs beside it.
type following struct {
	Follower
	mu sync.Mutex
	// present is false for an object that the watch saw go, which a later page may still hold.
	// It is nil once the list is complete.
	present map[types.UID]bool
}

// offer takes a watch event, or with no eventType an item of the list.
func (f *following) offer(object *Object, meta *Metadata, eventType string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if _, overtaken := f.present[object.UID]; overtaken && eventType == "" {
		return
	}
	if f.present != nil {
		f.present[object.UID] = eventType != "DELETED"
	}
	if eventType == "DELETED" {
		f.Gone(object.Namespace, object.Name, object.UID)
	} else {
		f.Seen(object, meta, eventType == "")
	}
}

func (c *Cluster) keepWatching(ctx context.Context, q Query, position string, f *following) error {
	for {
		opened := time.Now()
		err := c.stream(ctx, q, position, func(eventType string, object *Object, meta *Metadata) error {
			if position = object.ResourceVersion; eventType != "BOOKMARK" {
				f.offer(object, meta, eventType)
			}
			return nil
		})
		if err != nil {
			return err
		}
		if time.Since(opened) < time.Second {
			return errClosedAtOnce
		}
		// The server ends a kind's watches when its CRD is edited.
		if now, err := c.discover(ctx, q.APIVersion, q.Kind); err == nil && !slices.Equal(now.Subresources, q.Subresources) {
			return ErrKindChanged
		}
	}
}

var errClosedAtOnce = errors.New("the watch closed at once")

// ErrKindChanged ends [Cluster.Follow] when the kind has gained or lost a subresource.
var ErrKindChanged = errors.New("the kind's subresources have changed")

// watchSeconds spreads the times at which watches are opened again.
func watchSeconds() int64 { return int64((minWatch + rand.N(minWatch)).Seconds()) }

// stream passes on the events of one watch request. It returns nil when the stream ends.
func (c *Cluster) stream(ctx context.Context, q Query, position string, each func(eventType string, object *Object, meta *Metadata) error) error {
	r := q.request()
	r.params["watch"], r.params["allowWatchBookmarks"] = "true", "true"
	r.params["resourceVersion"], r.params["timeoutSeconds"] = position, strconv.FormatInt(watchSeconds(), 10)
	body, err := c.build(r).Stream(ctx)
	if err != nil {
		return &RequestError{Verb: "watch", Ref: r.ref, Err: err}
	}
	defer body.Close()
	var event struct {
		Type   string
		Object json.RawMessage
	}
	for decoder := json.NewDecoder(body); decoder.Decode(&event) == nil; {
		if event.Type == "ERROR" {
			var status metav1.Status
			if err := json.Unmarshal(event.Object, &status); err != nil {
				return fmt.Errorf("decode a watch's error: %w", err)
			}
			return &RequestError{Verb: "watch", Ref: r.ref, Err: apierrors.FromObject(&status)}
		}
		object, meta, err := parseObject(event.Object)
		if err == nil {
			err = each(event.Type, object, meta)
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}
