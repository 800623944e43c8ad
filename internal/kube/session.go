package kube

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// SessionOptions configure a [Session]. The zero value is a run for no resource.
type SessionOptions struct {
	// Owner is the resource that the run is for, and Policy that of its watch.
	Owner  *Owner
	Policy *Policy
	// New says that no run was ever made for the owner, so its children are
	// created without first asking whether they exist.
	New bool
	// DryRun stores nothing. Later reads of the run see what it would have written.
	DryRun bool
	// Warn hears the server's warnings.
	Warn func(message string)
	// BeforeSelf, if set, is called before each read that can return the owner's resource.
	BeforeSelf func()
}

// Session is one run's view of the cluster. It is not safe for concurrent use.
type Session struct {
	cluster *Cluster
	options SessionOptions
	owner   *Owner
	policy  *Policy
	// pruning is nil unless the run keeps an inventory.
	pruning *pruning

	touched  map[touchKey]*touch
	lists    map[listKey]bool
	distrust bool
	// generated says that the run created an object with generateName, as it will each time.
	generated bool
	wroteCRD  time.Time
	changes   []Change
	secrets   [][]byte
	uses      []Use
	lastUse   Use
}

// touchKey names an object in any version.
type touchKey struct {
	kind schema.GroupKind
	objectKey
}

func keyOf(ref Ref) touchKey { return touchKey{ref.GroupKind(), objectKey{ref.Namespace, ref.Name}} }

// touch is what the run did to one object.
type touch struct {
	entry    *entry
	interest interest
	// looked is set after the first read, and kept by any use but a deletion.
	looked, kept bool
	// wrote is a digest of the run's writes, and changed says that one had an effect.
	wrote   uint64
	changed bool
	// deleted is the UID that the run deleted. What becomes of that object is no news.
	deleted types.UID
	// planned is the object as a dry run left it, if isPlanned.
	planned   *Object
	isPlanned bool
}

// Session starts a run. [Session.Close] ends it.
func (c *Cluster) Session(options SessionOptions) *Session {
	s := &Session{cluster: c, options: options, owner: options.Owner, policy: options.Policy, touched: map[touchKey]*touch{}}
	if s.policy == nil {
		s.policy = &Policy{}
	}
	if s.owner != nil && s.policy.Prune {
		_, meta := s.owner.Current()
		s.pruning = &pruning{leaving: meta.DeletionTimestamp != nil}
	}
	return s
}

// Cluster returns the cluster that the session is on.
func (s *Session) Cluster() *Cluster { return s.cluster }

// Owner returns the resource that the run is for, or nil.
func (s *Session) Owner() *Owner { return s.owner }

// DryRun reports whether the session stores nothing, so that waiting for an effect is futile.
func (s *Session) DryRun() bool { return s.options.DryRun }

// Distrust sends the run's later reads to the server: something acted behind its back.
func (s *Session) Distrust() { s.distrust = true }

// Changes returns the writes that changed something, in order.
func (s *Session) Changes() []Change { return s.changes }

// Children returns the objects that the run wrote, or found marked as the owner's.
func (s *Session) Children() (children []Ref) {
	for key, t := range s.touched {
		object, _ := t.entry.current()
		if t.isPlanned {
			object = t.planned
		}
		ref := t.entry.kind.resource.Ref(key.namespace, key.name)
		if t.kept && (t.wrote != 0 || s.owner.owns(object)) && !s.owner.is(ref) && (object != nil || t.entry.exists()) {
			children = append(children, ref)
		}
	}
	slices.SortFunc(children, func(a, b Ref) int { return strings.Compare(a.String(), b.String()) })
	return children
}

// Secrets returns the JSON of each Secret that the run read, wrote or tried to write.
func (s *Session) Secrets() [][]byte { return s.secrets }

// RecallSecrets adds to [Session.Secrets] those that earlier runs touched. A run
// that was cut short may have shown a password that it had not yet stored.
func (s *Session) RecallSecrets() {
	if s.owner == nil {
		return
	}
	s.owner.mu.Lock()
	entries := slices.Collect(maps.Keys(s.owner.uses))
	s.owner.mu.Unlock()
	for _, e := range entries {
		if object, _ := e.current(); object != nil {
			s.noteSecret(e.kind.resource, object.JSON)
		}
	}
}

func (s *Session) noteSecret(resource *Resource, data []byte) {
	if resource.Kind == "Secret" && resource.Group == "" && len(data) > 0 &&
		!slices.ContainsFunc(s.secrets[max(0, len(s.secrets)-8):], func(noted []byte) bool { return &noted[0] == &data[0] }) {
		s.secrets = append(s.secrets, data)
	}
}

// touch returns the run's record of an object.
func (s *Session) touch(ref Ref) *touch {
	key := keyOf(ref)
	t := s.touched[key]
	if t == nil {
		t = &touch{}
		s.touched[key] = t
	}
	if t.entry == nil || t.entry.kind.resource.GroupVersionResource != ref.GroupVersionResource {
		s.enter(t, ref)
	}
	return t
}

func (s *Session) enter(t *touch, ref Ref) {
	kind := s.cluster.memoryOf(ref.Resource)
	key := objectKey{ref.Namespace, ref.Name}
	t.interest = 0
	if s.owner == nil || s.owner.is(ref) || s.unwatched(ref.Resource) {
		t.entry = &entry{kind: kind, key: key}
		return
	}
	t.entry = kind.use(key, s.owner)
	s.owner.mu.Lock()
	defer s.owner.mu.Unlock()
	if s.owner.uses == nil {
		s.owner.uses = map[*entry]uint64{}
	}
	s.owner.uses[t.entry] += 0
}

func (s *Session) unwatched(resource *Resource) bool {
	return slices.Contains(s.policy.Unwatched, resource.GroupVersion().WithKind(resource.Kind))
}

// care registers the owner's interest in an object, as far as the policy allows.
func (s *Session) care(t *touch, ref Ref, why interest) {
	if s.owner == nil {
		return
	}
	if !s.policy.WatchReads {
		why &^= asReader
	}
	if !s.policy.WatchChildren || !ref.Namespaced && s.owner.Namespaced && !s.policy.WatchClusterScoped {
		why &^= asParent
	}
	if t.interest|why != t.interest {
		t.interest |= why
		t.entry.setInterest(s.owner, t.interest)
	}
}

// Close ends the run. After a complete one, what only earlier runs touched is
// forgotten, but for the owner's own children.
//
// It reports whether the run changed an object by asking for something else
// than the run before did, as one does that writes a random value.
func (s *Session) Close(complete bool) (volatile bool) {
	o := s.owner
	if o == nil {
		return false
	}
	now := make(map[*entry]*touch, len(s.touched))
	for _, t := range s.touched {
		now[t.entry] = t
	}
	o.mu.Lock()
	uses, lists := o.uses, o.lists
	o.mu.Unlock()
	for e, wrote := range uses {
		if t := now[e]; t != nil {
			volatile = volatile || t.changed && wrote != 0 && wrote != t.wrote
			uses[e] = t.wrote
		} else if object, _ := e.current(); complete && !o.owns(object) {
			e.leave(o)
			delete(uses, e)
		}
	}
	for key := range lists {
		if complete && !s.lists[key] {
			key.kind.unlist(key.namespace, o)
			delete(lists, key)
		}
	}
	return volatile || s.generated
}

type sessionKey struct{}

// WithSession returns a context whose runs reach the cluster through open,
// which is called for each use and must return the same session each time.
func WithSession(ctx context.Context, open func() (*Session, error)) context.Context {
	return context.WithValue(ctx, sessionKey{}, open)
}

// SessionOf returns the context's session.
func SessionOf(ctx context.Context) (*Session, error) {
	if open, ok := ctx.Value(sessionKey{}).(func() (*Session, error)); ok {
		return open()
	}
	return nil, errors.New("this run has no cluster")
}
