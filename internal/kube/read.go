package kube

import (
	"context"
	"fmt"
)

// Get returns an object, or nil if the server says that there is none.
func (s *Session) Get(ctx context.Context, ref Ref) (_ *Object, err error) {
	defer s.journal.failure(&err)
	s.journal.request("get", ref, "", nil)
	return s.read(ctx, ref)
}

func (s *Session) read(ctx context.Context, ref Ref) (*Object, error) {
	t := s.touches.of(ref)
	if t.deleted == "" {
		s.touches.care(t, asReader)
	}
	object, err := s.look(ctx, t, ref, false)
	if s.touches.read(t, object) && object != nil {
		object = s.tracker.Reading(ctx, ref, object)
	}
	return object, err
}

// look returns the object from memory if that is current, else from the server.
// Roles make a password when a Secret is missing, so absence is trusted only on request.
func (s *Session) look(ctx context.Context, t *touch, ref Ref, trustAbsence bool) (object *Object, err error) {
	if ref.Name == "" {
		return nil, fmt.Errorf("a %s needs a name", ref.Kind)
	}
	defer func() {
		t.looked = true
		if object != nil {
			s.secrets.note(ref.Resource, object.JSON)
		}
	}()
	switch {
	case t.isPlanned:
		return t.planned, nil
	case s.distrust:
		return s.reread(ctx, t, ref)
	case s.owner.Is(ref):
		object, _ = s.owner.Current()
		return object, nil
	}
	watch := t.entry.watch
	unknown := s.first && watch != nil && !t.entry.state().known
	if unknown {
		watch.prefetcher.fill(ctx, t.entry)
	}
	if object, trusted := t.entry.current(); trusted && (object != nil || trustAbsence) {
		return object, nil
	}
	object, err = s.reread(ctx, t, ref)
	if unknown && s.owner.owns(object) {
		watch.prefetcher.noteMiss(ref.Namespace)
	}
	return object, err
}

func (s *Session) reread(ctx context.Context, t *touch, ref Ref) (*Object, error) {
	t.entry.watch.awaitStart(ctx)
	object, err := t.entry.fetch(ctx, s.touches.unaware(t))
	s.journal.sent(err)
	s.observeSelf(ref, object)
	return object, err
}

// observeSelf keeps the owner's copy of its resource up with what the run saw of it.
func (s *Session) observeSelf(ref Ref, object *Object) {
	if object != nil && s.owner.Is(ref) && object.UID == s.owner.UID {
		s.owner.Offer(object)
	}
}

// List asks the server. Unlike the server's, its items have apiVersion and kind.
func (s *Session) List(ctx context.Context, q Query) (_ []*Object, err error) {
	defer s.journal.failure(&err)
	s.journal.request("list", q.Ref(q.Namespace, ""), "", nil)
	s.touches.watchList(ctx, q)
	objects, _, err := s.cluster.list(ctx, q)
	s.journal.sent(err)
	s.noteListed(q.Resource, objects)
	if len(objects) == 1 && q.LabelSelector+q.FieldSelector != "" {
		ref := q.Ref(objects[0].Namespace, objects[0].Name)
		t := s.touches.objects[ref.Key()]
		if t == nil || t.deleted != objects[0].UID {
			s.tracker.Reading(ctx, ref, objects[0])
		}
	}
	return objects, err
}

// noteListed treats listed objects as read. Only those that the owner must hear of are remembered.
func (s *Session) noteListed(resource *Resource, objects []*Object) {
	for _, object := range objects {
		s.secrets.note(resource, object.JSON)
		ref := resource.Ref(object.Namespace, object.Name)
		s.observeSelf(ref, object)
		if object.Claimed() {
			s.tracker.Using(ref)
		}
		if !s.owner.owns(object) && !s.options.Policy.WatchReads && s.touches.objects[ref.Key()] == nil {
			continue
		}
		t := s.touches.of(ref)
		s.touches.read(t, object)
		t.entry.recordListed(object, s.touches.unaware(t))
		t.looked = true
	}
}
