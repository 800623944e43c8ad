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

	"github.com/tidwall/gjson"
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
	asked, watches := now(), false
	err := c.pages(ctx, q, func(p page) {
		if !watches {
			watches = true
			watching.Go(func() { cancel(c.keepWatching(ctx, q, p.position, asked, f)) })
		}
		for _, object := range p.objects {
			f.offer(object, "")
		}
	})
	if Transient(err) {
		c.noteInterruption()
	}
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
	// mu guards present, and keeps the calls of the follower apart.
	mu sync.Mutex
	// present is false for an object that the watch saw go, which a later page may still hold.
	// It is nil once the list is complete.
	present map[types.UID]bool
}

// offer takes a watch event, or with no eventType an item of the list.
func (f *following) offer(object *Object, eventType string) {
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
		f.Seen(object, object.Meta, eventType == "")
	}
}

// keepWatching follows the list that was asked for at that instant.
func (c *Cluster) keepWatching(ctx context.Context, q Query, position string, asked instant, f *following) error {
	for {
		span := newWatchSpan()
		err := c.stream(ctx, q, position, span, func(eventType string, object *Object) error {
			position, object.asked = object.ResourceVersion, asked
			if eventType != "BOOKMARK" {
				f.offer(object, eventType)
			}
			return nil
		})
		if err != nil && !Transient(err) && !apierrors.IsResourceExpired(err) {
			return err
		}
		err = c.resumable(err, span, position, func() (string, error) {
			p, err := c.page(ctx, Query{Resource: q.Resource, Namespace: q.Namespace}, "", 1)
			return p.position, err
		})
		if err != nil {
			return err
		}
		// The server ends a kind's watches when its CRD is edited.
		served, err := c.discover(ctx, q.APIVersion, q.Kind)
		if err == nil && !slices.Equal(served.Subresources, q.Subresources) {
			return ErrKindChanged
		}
	}
}

// ErrKindChanged ends [Cluster.Follow] when the kind has gained or lost a subresource.
var ErrKindChanged = errors.New("the kind's subresources have changed")

// watchSpan is the time that one watch request is meant to last.
type watchSpan struct {
	opened  time.Time
	seconds int64
}

// newWatchSpan spreads the times at which watches are opened again.
func newWatchSpan() watchSpan {
	return watchSpan{time.Now(), int64((minWatch + rand.N(minWatch)).Seconds())}
}

var (
	errClosedAtOnce = errors.New("the watch closed at once")
	errRewound      = errors.New("the server's resourceVersion has gone back, as it does after a restore from a backup")
)

// resumable returns nil if a watch that has ended with err can go on from position. A server that was
// restored accepts a position that it has not reached, and then sends nothing, so it is asked for its latest.
func (c *Cluster) resumable(err error, span watchSpan, position string, latest func() (string, error)) error {
	lasted := time.Since(span.opened)
	if err == nil && lasted >= time.Duration(span.seconds-1)*time.Second {
		return nil
	}
	c.noteInterruption()
	if err != nil {
		return err
	}
	if lasted < time.Second {
		return errClosedAtOnce
	}
	reached, err := latest()
	if err == nil && versionOf(reached) < versionOf(position) {
		return errRewound
	}
	return err
}

// stream passes on the events of one watch request. It returns nil when the stream ends.
func (c *Cluster) stream(
	ctx context.Context, q Query, position string, span watchSpan, each func(eventType string, object *Object) error,
) error {
	r := q.request()
	r.params["watch"], r.params["allowWatchBookmarks"] = "true", "true"
	r.params["resourceVersion"], r.params["timeoutSeconds"] = position, strconv.FormatInt(span.seconds, 10)
	body, err := c.build(r).Stream(ctx)
	if err != nil {
		return &RequestError{Verb: "watch", Ref: r.ref, Err: err}
	}
	defer body.Close()
	var raw json.RawMessage
	for decoder := json.NewDecoder(body); decoder.Decode(&raw) == nil; {
		event := gjson.ParseBytes(raw)
		eventType, text := event.Get("type").Str, event.Get("object").Raw
		if eventType == "ERROR" {
			var status metav1.Status
			if err := json.Unmarshal([]byte(text), &status); err != nil {
				return fmt.Errorf("decode a watch's error: %w", err)
			}
			return &RequestError{Verb: "watch", Ref: r.ref, Err: apierrors.FromObject(&status)}
		}
		object, err := parseValid(text)
		if err == nil {
			err = each(eventType, object)
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}
