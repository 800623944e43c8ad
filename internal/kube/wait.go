package kube

import (
	"cmp"
	"context"
	"encoding/json"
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
	check := func() (bool, error) { return done(objects) }
	defer func() { s.noteListed(q.Resource, objects) }()
	for {
		var position string
		var latest []*Object
		if single {
			latest, err = s.getAsList(ctx, q)
		} else {
			latest, position, err = s.cluster.list(ctx, q)
		}
		switch {
		case ctx.Err() != nil:
			return objects, ctx.Err()
		case err == nil:
			objects = latest
			if ok, err := check(); ok || err != nil || s.options.DryRun {
				return objects, err
			}
			if single && len(objects) > 0 {
				position = objects[0].ResourceVersion
			}
			if ok, err := s.cluster.watchUntil(ctx, q, position, &objects, check); ok || err != nil {
				return objects, err
			}
		case !transient(err):
			return objects, err
		}
		if !sleep(ctx, pollEvery) {
			return objects, ctx.Err()
		}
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

// watchUntil keeps objects up to date until check passes or fails. If the watch
// cannot go on, it returns false and no error.
func (c *Cluster) watchUntil(ctx context.Context, q Query, position string, objects *[]*Object, check func() (bool, error)) (bool, error) {
	r := q.request()
	r.params["watch"], r.params["resourceVersion"] = "true", position
	stream, err := c.build(r).Stream(ctx)
	if err != nil {
		return false, ctx.Err()
	}
	defer stream.Close()
	for decoder := json.NewDecoder(stream); ; {
		var event struct {
			Type   string
			Object json.RawMessage
		}
		if err := decoder.Decode(&event); err != nil {
			return false, ctx.Err()
		}
		if event.Type == "ERROR" {
			if position != "" && q.Name != "" {
				// The object's own version is too old to watch from.
				return c.watchFromList(ctx, q, objects, check)
			}
			return false, nil
		}
		object, err := ParseObject(event.Object)
		if err != nil {
			return false, err
		}
		*objects = withEvent(*objects, object, event.Type == "DELETED")
		if ok, err := check(); ok || err != nil {
			return ok, err
		}
	}
}

func (c *Cluster) watchFromList(ctx context.Context, q Query, objects *[]*Object, check func() (bool, error)) (bool, error) {
	latest, position, err := c.list(ctx, q)
	if err != nil {
		return false, ctx.Err()
	}
	*objects = latest
	if ok, err := check(); ok || err != nil {
		return ok, err
	}
	q.FieldSelector, q.Name = q.request().params["fieldSelector"], ""
	return c.watchUntil(ctx, q, position, objects, check)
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
