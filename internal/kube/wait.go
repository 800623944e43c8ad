package kube

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// pollEvery paces a wait where RBAC forbids watching, or the server is away.
const pollEvery = time.Second

// Wait returns the objects that q selects once done accepts them, watching for
// changes until then. When ctx ends it returns the last ones seen, and ctx's error.
func (s *Session) Wait(ctx context.Context, q Query, done func([]*Object) (bool, error)) (objects []*Object, err error) {
	single := q.Name != "" && q.LabelSelector == "" && q.FieldSelector == "" && (q.Namespace != "" || !q.Namespaced)
	if single {
		// Most waits are over before they begin, which memory can tell.
		if objects, err = s.getAsList(ctx, q); err == nil {
			if ok, err := done(objects); ok || err != nil || s.options.DryRun {
				return objects, err
			}
		}
	}
	defer func() { s.noteWaited(q, single, objects) }()
	for {
		latest, position, err := s.cluster.list(ctx, q)
		if single && apierrors.IsForbidden(err) {
			latest, err = s.getAsList(ctx, q)
		}
		if err == nil {
			objects = latest
			if ok, err := done(objects); ok || err != nil || s.options.DryRun {
				return objects, err
			}
			if ok, err := s.cluster.watchUntil(ctx, q, position, &objects, done); ok || err != nil {
				return objects, err
			}
		} else if ctx.Err() == nil && !transient(err) {
			return objects, err
		}
		if !sleep(ctx, pollEvery) {
			return objects, ctx.Err()
		}
	}
}

// noteWaited keeps the run's later reads from going back behind what the wait saw.
func (s *Session) noteWaited(q Query, single bool, objects []*Object) {
	if s.noteListed(q.Resource, objects); single && len(objects) == 0 {
		s.touch(q.Ref(q.Namespace, q.Name)).entry.distrust()
	}
}

func (s *Session) getAsList(ctx context.Context, q Query) ([]*Object, error) {
	object, err := s.Get(ctx, q.Ref(q.Namespace, q.Name))
	if object == nil {
		return nil, err
	}
	return []*Object{object}, nil
}

// transient reports whether err is the network's or an overloaded server's.
func transient(err error) bool {
	var failed *RequestError
	return errors.As(err, &failed) && (HTTPStatus(err) == 0 || HTTPStatus(err) >= 500 || apierrors.IsTooManyRequests(err))
}

var errWaitOver = errors.New("the wait is over")

// watchUntil keeps objects up to date until done accepts them or fails. If the
// watch cannot go on, it returns false and no error.
func (c *Cluster) watchUntil(ctx context.Context, q Query, position string, objects *[]*Object, done func([]*Object) (bool, error)) (ok bool, err error) {
	if position == "" {
		return false, nil
	}
	// The caller starts again whatever ended the stream.
	_ = c.stream(ctx, q, position, func(eventType string, object *Object, _ *Metadata) error {
		if eventType == "BOOKMARK" {
			return nil
		}
		*objects = withEvent(*objects, object, eventType == "DELETED")
		if ok, err = done(*objects); ok || err != nil {
			return errWaitOver
		}
		return nil
	})
	return ok, err
}

// withEvent updates a list that is in the server's order.
func withEvent(objects []*Object, object *Object, deleted bool) []*Object {
	objects = slices.DeleteFunc(slices.Clone(objects), func(old *Object) bool {
		return old.Name == object.Name && old.Namespace == object.Namespace
	})
	if deleted {
		return objects
	}
	at, _ := slices.BinarySearchFunc(objects, object, func(a, b *Object) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return slices.Insert(objects, at, object)
}
