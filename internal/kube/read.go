package kube

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
)

// Get returns an object, or nil if the server says that there is none.
func (s *Session) Get(ctx context.Context, ref Ref) (*Object, error) {
	s.noteUse(Use{Ref: ref, Verb: "get"})
	t := s.touch(ref)
	if t.deleted == "" {
		s.care(t, ref, asReader)
	}
	object, err := s.look(ctx, t, ref, false)
	s.noteRead(t, ref, object)
	return object, err
}

func (s *Session) noteRead(t *touch, ref Ref, object *Object) {
	if t.deleted != "" && (object == nil || object.UID == t.deleted) {
		return
	}
	t.kept = true
	if s.care(t, ref, asReader); s.owner.owns(object) {
		s.care(t, ref, asParent)
	}
}

// look returns the object from memory if that is current, else from the server.
// Roles make a password when a Secret is missing, so absence is trusted only on request.
func (s *Session) look(ctx context.Context, t *touch, ref Ref, trustAbsence bool) (object *Object, err error) {
	if ref.Name == "" {
		return nil, fmt.Errorf("a %s needs a name", ref.Kind)
	}
	defer func() {
		if t.looked = true; object != nil {
			s.noteSecret(ref.Resource, object.JSON)
		}
	}()
	if t.isPlanned {
		return t.planned, nil
	}
	if s.options.BeforeSelf != nil && s.owner.is(ref) {
		s.options.BeforeSelf()
	}
	if !s.distrust {
		if s.owner.is(ref) {
			object, _ := s.owner.Current()
			return object, nil
		}
		if object, trusted := t.entry.current(); trusted && (object != nil || trustAbsence) {
			return object, nil
		}
	}
	return s.reread(ctx, t, ref)
}

func (s *Session) reread(ctx context.Context, t *touch, ref Ref) (*Object, error) {
	t.entry.watch.awaitStart(ctx)
	object, err := t.entry.fetch(ctx, s.unaware(t))
	s.observeSelf(ref, object)
	return object, err
}

// unaware returns the owner if a change to the object is no news to it: its
// run has not looked at the object yet, or has deleted it.
func (s *Session) unaware(t *touch) *Owner {
	if t.looked && t.deleted == "" {
		return nil
	}
	return s.owner
}

// observeSelf keeps the owner's copy of its resource up with what the run saw of it.
func (s *Session) observeSelf(ref Ref, object *Object) {
	if object != nil && s.owner.is(ref) {
		_ = s.owner.Observe(object.JSON) // It fails only for another UID, which the watch reports.
	}
}

// Query selects objects of one kind. An empty Namespace means all.
type Query struct {
	*Resource
	Namespace                    string
	Name                         string
	LabelSelector, FieldSelector string
}

func (q Query) request() request {
	selector := q.FieldSelector
	if q.Name != "" {
		if selector != "" {
			selector += ","
		}
		selector += "metadata.name=" + fields.EscapeValue(q.Name)
	}
	return request{
		method: http.MethodGet, ref: q.Ref(q.Namespace, ""),
		params: map[string]string{"labelSelector": q.LabelSelector, "fieldSelector": selector},
	}
}

// List asks the server. Unlike the server's, its items have apiVersion and kind.
func (s *Session) List(ctx context.Context, q Query) ([]*Object, error) {
	if s.options.BeforeSelf != nil && q.GroupKind() == s.owner.GroupKind() {
		s.options.BeforeSelf()
	}
	s.noteUse(Use{Ref: q.Ref(q.Namespace, ""), Verb: "list"})
	s.watchList(ctx, q)
	objects, _, err := s.cluster.list(ctx, q)
	s.noteListed(q.Resource, objects)
	return objects, err
}

func (c *Cluster) list(ctx context.Context, q Query) (objects []*Object, position string, err error) {
	err = c.pages(ctx, q, func(at string, items []json.RawMessage) error {
		position = at
		for _, item := range items {
			object, err := ParseObject(withKind(item, q.Resource))
			if err != nil {
				return err
			}
			objects = append(objects, object)
		}
		return nil
	})
	return objects, position, err
}

// pages lists in pages, which all show the cluster at one position.
func (c *Cluster) pages(ctx context.Context, q Query, each func(position string, items []json.RawMessage) error) error {
	r := q.request()
	r.params["limit"] = strconv.Itoa(listPage)
	for {
		body, err := c.do(ctx, r, nil)
		if err != nil {
			return err
		}
		var page struct {
			Metadata struct{ ResourceVersion, Continue string }
			Items    []json.RawMessage
		}
		if err := json.Unmarshal(body, &page); err != nil {
			return fmt.Errorf("decode a list of %s: %w", q.Resource.Resource, err)
		}
		if err := each(page.Metadata.ResourceVersion, page.Items); err != nil || page.Metadata.Continue == "" {
			return err
		}
		r.params["continue"] = page.Metadata.Continue
	}
}

// withKind adds what the items of a built-in kind's list lack. Those begin with their metadata.
func withKind(item []byte, resource *Resource) []byte {
	if !bytes.HasPrefix(item, []byte(`{"metadata"`)) {
		return item
	}
	return append(fmt.Appendf(nil, `{"kind":%q,"apiVersion":%q,`, resource.Kind, resource.APIVersion), item[1:]...)
}

// noteListed treats listed objects as read. Only those that the owner must hear of are remembered.
func (s *Session) noteListed(resource *Resource, objects []*Object) {
	for _, object := range objects {
		s.noteSecret(resource, object.JSON)
		ref := resource.Ref(object.Namespace, object.Name)
		s.observeSelf(ref, object)
		if !s.owner.owns(object) && !s.policy.WatchReads && s.touched[keyOf(ref)] == nil {
			continue
		}
		t := s.touch(ref)
		s.noteRead(t, ref, object)
		t.entry.recordListed(object, s.unaware(t))
		t.looked = true
	}
}

// watchList asks, under watchReads, to hear of objects that come to match a list's labels.
func (s *Session) watchList(ctx context.Context, q Query) {
	if s.owner == nil || !s.policy.WatchReads || s.unwatched(q.Resource) {
		return
	}
	selector, err := labels.Parse(q.LabelSelector)
	if err != nil {
		return // The server reports it.
	}
	key := listKey{s.cluster.memoryOf(q.Resource), q.Ref(q.Namespace, "").Namespace}
	k := key.kind
	k.mu.Lock()
	watch := k.watchFor(key.namespace)
	if k.listers[key.namespace] == nil {
		k.listers[key.namespace] = map[*Owner]map[string]labels.Selector{}
	}
	if !s.lists[key] {
		k.listers[key.namespace][s.owner] = map[string]labels.Selector{}
	}
	k.listers[key.namespace][s.owner][q.LabelSelector] = selector
	k.mu.Unlock()

	s.owner.mu.Lock()
	if s.lists == nil {
		s.lists = map[listKey]bool{}
	}
	if s.owner.lists == nil {
		s.owner.lists = map[listKey]bool{}
	}
	s.lists[key], s.owner.lists[key] = true, true
	s.owner.mu.Unlock()
	watch.awaitStart(ctx)
}
