package kube

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// pollEvery paces a wait where the kind cannot be watched, or the server is away.
const pollEvery = time.Second

// waiting is one call of [Session.Wait].
type waiting struct {
	session *Session
	query   Query
	// single says that the query names one object, which can be read by that name.
	single bool
	done   func([]*Object) (bool, error)
	// objects are the last ones seen.
	objects []*Object
}

// Wait returns the objects that q selects once done accepts them, watching for
// changes until then. When ctx ends it returns the last ones seen, and ctx's error.
func (s *Session) Wait(ctx context.Context, q Query, done func([]*Object) (bool, error)) (_ []*Object, err error) {
	defer s.journal.failure(&err)
	w := &waiting{session: s, query: q, done: done}
	w.single = q.Name != "" && q.LabelSelector == "" && q.FieldSelector == "" && (q.Namespace != "" || !q.Namespaced)
	if w.single {
		// Most waits are over before they begin, which memory can tell.
		s.journal.request("get", w.ref(), "", nil)
		if object, err := s.read(ctx, w.ref()); err == nil {
			if over, err := w.see(listOf(object)); over {
				return w.objects, err
			}
		}
	}
	defer w.noteSeen()
	for {
		if over, err := w.round(ctx); over {
			return w.objects, err
		}
		if !sleep(ctx, pollEvery) {
			return w.objects, ctx.Err()
		}
	}
}

func (w *waiting) ref() Ref { return w.query.Ref(w.query.Namespace, w.query.Name) }

func listOf(object *Object) []*Object {
	if object == nil {
		return nil
	}
	return []*Object{object}
}

func (w *waiting) see(objects []*Object) (over bool, err error) {
	w.objects = objects
	ok, err := w.done(objects)
	return ok || err != nil || w.session.options.DryRun, err
}

var errWaitOver = errors.New("the wait is over")

// round reads the objects, and follows them for as long as one watch lasts.
func (w *waiting) round(ctx context.Context) (over bool, err error) {
	objects, position, err := w.read(ctx)
	w.session.journal.sent(err)
	if err != nil {
		return ctx.Err() == nil && !Transient(err), err
	}
	over, err = w.see(objects)
	if over || position == "" || !w.query.Allows("watch") {
		return over, err
	}
	// The next round begins whatever ended the stream.
	_ = w.session.cluster.stream(ctx, w.query, position, newWatchSpan(), func(eventType string, object *Object) error {
		if eventType == "BOOKMARK" || w.query.misses(object) {
			return nil
		}
		over, err = w.see(withEvent(w.objects, object, eventType == "DELETED"))
		if over {
			return errWaitOver
		}
		return nil
	})
	return over, err
}

// read returns the position to watch from, or "" if the objects can only be polled.
func (w *waiting) read(ctx context.Context) (objects []*Object, position string, err error) {
	cluster := w.session.cluster
	if !w.single || w.query.Allows("list") && w.query.Allows("watch") {
		objects, position, err = cluster.list(ctx, w.query)
		refused := apierrors.IsForbidden(err) || apierrors.IsBadRequest(err)
		if !w.single || len(objects) > 0 || err != nil && !refused {
			return objects, position, err
		}
	}
	// The list of an aggregated API need not find an object by its name.
	object, err := cluster.Get(ctx, w.ref())
	if object != nil {
		position = ""
	}
	return listOf(object), position, err
}

// noteSeen keeps the run's later reads from going back behind what the wait saw.
func (w *waiting) noteSeen() {
	w.session.noteListed(w.query.Resource, w.objects)
	if w.single && len(w.objects) == 0 {
		w.session.touches.of(w.ref()).entry.distrust()
	}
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
