package kube

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reeve/reeve/internal/record"
)

// Key names an object in any version.
type Key struct {
	schema.GroupKind
	Namespace, Name string
}

// Key returns the name that the object has in every version of its kind.
func (r Ref) Key() Key { return Key{r.GroupKind(), r.Namespace, r.Name} }

// touches are the objects and lists that one run came across, and so those that its owner hears of.
type touches struct {
	cluster *Cluster
	owner   *Owner
	policy  *Policy

	objects map[Key]*touch
	lists   map[listKey]bool
	// generated says that the run created an object with generateName, as it will each time.
	generated bool
}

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

// of returns the run's record of an object.
func (ts *touches) of(ref Ref) *touch {
	key := ref.Key()
	t := ts.objects[key]
	if t == nil {
		t = &touch{}
		ts.objects[key] = t
	}
	if t.entry == nil || t.entry.kind.resource.GroupVersionResource != ref.GroupVersionResource {
		t.entry, t.interest = ts.enter(ref), 0
	}
	return t
}

func (ts *touches) enter(ref Ref) *entry {
	o, kind, key := ts.owner, ts.cluster.memoryOf(ref.Resource), objectKey{ref.Namespace, ref.Name}
	if o == nil || o.Is(ref) || ts.unwatched(ref.Resource) {
		return &entry{kind: kind, key: key}
	}
	e := kind.use(key, o)
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.uses == nil {
		o.uses = map[*entry]uint64{}
	}
	o.uses[e] += 0
	return e
}

func (ts *touches) unwatched(resource *Resource) bool {
	return slices.Contains(ts.policy.Unwatched, resource.GroupVersion().WithKind(resource.Kind))
}

// care registers the owner's interest in an object, as far as the policy allows.
func (ts *touches) care(t *touch, why interest) {
	if ts.owner == nil {
		return
	}
	policy := ts.policy
	if !policy.WatchReads {
		why &^= asReader
	}
	if why&asParent != 0 && policy.WatchStatus {
		why |= forStatus
	}
	if !policy.WatchChildren || !t.entry.kind.resource.Namespaced && ts.owner.Namespaced && !policy.WatchClusterScoped {
		why &^= asParent
	}
	if t.interest|why != t.interest {
		t.interest |= why
		t.entry.setInterest(ts.owner, t.interest)
	}
}

// ignore ends the owner's interest in an object, and returns what it was.
func (ts *touches) ignore(t *touch) interest {
	was := t.interest
	t.interest = 0
	t.entry.setInterest(ts.owner, 0)
	return was
}

// read notes that the run has read an object or its absence. It returns false for what the run deleted.
func (ts *touches) read(t *touch, object *Object) bool {
	if t.deleted != "" && (object == nil || object.UID == t.deleted) {
		return false
	}
	t.kept = true
	ts.care(t, asReader)
	if ts.owner.owns(object) {
		ts.care(t, asParent)
	}
	return true
}

// unaware returns the owner if a change to the object is no news to it: its
// run has not looked at the object yet, or has deleted it.
func (ts *touches) unaware(t *touch) *Owner {
	if t.looked && t.deleted == "" {
		return nil
	}
	return ts.owner
}

// children returns the objects that the run wrote, or found marked as the owner's.
func (ts *touches) children() (children []record.Ref) {
	for _, t := range ts.objects {
		ref := t.entry.ref()
		if !t.kept || ts.owner.Is(ref) {
			continue
		}
		object := t.planned
		if t.wrote == 0 && !t.isPlanned {
			object, _ = t.entry.current()
		}
		if (t.wrote != 0 || ts.owner.owns(object)) && (object != nil || t.entry.state().exists) {
			children = append(children, ref.Record())
		}
	}
	slices.SortFunc(children, func(a, b record.Ref) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return children
}

// close is [Session.Close].
func (ts *touches) close(complete bool) (volatile bool) {
	o := ts.owner
	o.mu.Lock()
	uses, lists := o.uses, o.lists
	o.mu.Unlock()
	for e, wrote := range uses {
		t := ts.objects[e.ref().Key()]
		if t != nil && t.entry == e {
			volatile = volatile || t.changed && wrote != 0 && wrote != t.wrote
			uses[e] = t.wrote
			continue
		}
		object, _ := e.current()
		if complete && !o.owns(object) {
			e.leave(o)
			delete(uses, e)
		}
	}
	for key := range lists {
		if complete && !ts.lists[key] {
			key.unlist(o)
			delete(lists, key)
		}
	}
	return volatile || ts.generated
}

// listKey is where an owner is among the listers.
type listKey struct {
	kind      *kindMemory
	namespace string
}

// watchList asks, under watchReads, to hear of objects that come to match a list's labels.
func (ts *touches) watchList(ctx context.Context, q Query) {
	o := ts.owner
	if o == nil || !ts.policy.WatchReads || ts.unwatched(q.Resource) {
		return
	}
	selector, err := labels.Parse(q.LabelSelector)
	if err != nil {
		return // The server reports it.
	}
	key := listKey{ts.cluster.memoryOf(q.Resource), q.Ref(q.Namespace, "").Namespace}
	k := key.kind
	k.mu.Lock()
	watch := k.watchFor(key.namespace)
	if k.listers[key.namespace] == nil {
		k.listers[key.namespace] = map[*Owner]map[string]labels.Selector{}
	}
	if !ts.lists[key] {
		k.listers[key.namespace][o] = map[string]labels.Selector{}
	}
	k.listers[key.namespace][o][q.LabelSelector] = selector
	k.mu.Unlock()

	o.mu.Lock()
	if ts.lists == nil {
		ts.lists = map[listKey]bool{}
	}
	if o.lists == nil {
		o.lists = map[listKey]bool{}
	}
	ts.lists[key], o.lists[key] = true, true
	o.mu.Unlock()
	watch.awaitStart(ctx)
}

func (key listKey) unlist(owner *Owner) {
	key.kind.mu.Lock()
	defer key.kind.mu.Unlock()
	delete(key.kind.listers[key.namespace], owner)
	if len(key.kind.listers[key.namespace]) == 0 {
		delete(key.kind.listers, key.namespace)
	}
}
