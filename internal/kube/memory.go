package kube

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/labels"
)

// kindMemory is what is remembered of one kind: only objects that a run
// touched, so memory follows what the operator manages and not the cluster.
type kindMemory struct {
	cluster  *Cluster
	resource *Resource
	// plainMerge is set once the server has refused a strategic merge patch.
	plainMerge atomic.Bool

	mu      sync.Mutex
	entries map[objectKey]*entry
	watches map[string]*kindWatch
	// listers are the label selectors of lists made under watchReads, by namespace.
	listers map[string]map[*Owner]map[string]labels.Selector
}

type objectKey struct{ namespace, name string }

// interest is why an owner wants to hear of an object. With none, the object is only remembered.
type interest uint8

const (
	// asReader hears of every change that the owner did not make.
	asReader interest = 1 << iota
	// asParent hears of changes outside status that this process did not make. It outranks asReader.
	asParent
)

// entry follows one object, or its absence.
//
// Every change is accounted for once, by whichever sees it first: a watch
// event, a read, or the reply to our own write. Only the first two are news.
type entry struct {
	kind *kindMemory
	key  objectKey
	// watch is nil where none can cover the object.
	watch *kindWatch
	// turn is held for each request on the object, so that replies are recorded in order.
	turn sync.Mutex
	// claiming is held while a claim is added, and is taken before turn.
	claiming sync.Mutex

	// The rest is guarded by kind.mu.

	// object is the last reply. It, or the absence, is current while fresh is set and the watch is live.
	object *Object
	fresh  bool
	// seen is the newest state accounted for.
	seen state
	// noops are digests of writes that change nothing while the content stays as seen.
	noops []uint64
	// busy holds events back during a request, as the echo of a write may outrun its reply.
	busy  bool
	held  *state
	users map[*Owner]interest
}

// state is what is known of an object at one version.
type state struct {
	known, exists bool
	version       uint64
	generation    int64
	// content is 0 when only the metadata was seen.
	meta, content uint64
}

// maxNoops is more than the tasks of one run that write the same object.
const maxNoops = 16

func (c *Cluster) memoryOf(resource *Resource) *kindMemory {
	c.mu.Lock()
	defer c.mu.Unlock()
	kind := c.kinds[resource.GroupVersionResource]
	if kind == nil {
		kind = &kindMemory{
			cluster: c, resource: resource, entries: map[objectKey]*entry{}, watches: map[string]*kindWatch{},
			listers: map[string]map[*Owner]map[string]labels.Selector{},
		}
		c.kinds[resource.GroupVersionResource] = kind
	}
	return kind
}

// use returns the object's entry, with owner among its users.
func (k *kindMemory) use(key objectKey, owner *Owner) *entry {
	k.mu.Lock()
	defer k.mu.Unlock()
	e := k.entries[key]
	if e == nil {
		e = &entry{kind: k, key: key, watch: k.watchFor(key.namespace), users: map[*Owner]interest{}}
		k.entries[key] = e
	}
	if _, using := e.users[owner]; !using {
		e.users[owner] = 0
	}
	return e
}

// leave forgets the object once its last user has left.
func (e *entry) leave(owner *Owner) {
	e.kind.mu.Lock()
	defer e.kind.mu.Unlock()
	delete(e.users, owner)
	if len(e.users) == 0 && e.kind.entries[e.key] == e {
		delete(e.kind.entries, e.key)
	}
}

func (e *entry) setInterest(owner *Owner, why interest) {
	e.kind.mu.Lock()
	defer e.kind.mu.Unlock()
	if _, using := e.users[owner]; using {
		e.users[owner] = why
	}
}

// current returns the remembered object, nil for an absent one, and whether that can be trusted.
func (e *entry) current() (*Object, bool) {
	e.kind.mu.Lock()
	defer e.kind.mu.Unlock()
	return e.object, e.fresh && e.watch != nil && e.watch.live
}

// distrust sends the next read to the server.
func (e *entry) distrust() {
	e.kind.mu.Lock()
	defer e.kind.mu.Unlock()
	e.fresh = false
}

// unseen reports whether nothing at all is known of the object.
func (e *entry) unseen() bool {
	e.kind.mu.Lock()
	defer e.kind.mu.Unlock()
	return !e.seen.known
}

func (e *entry) exists() bool {
	e.kind.mu.Lock()
	defer e.kind.mu.Unlock()
	return e.seen.exists
}

// isNoop reports whether the write changed nothing when the object last had live's content.
func (e *entry) isNoop(live *Object, write uint64) bool {
	e.kind.mu.Lock()
	defer e.kind.mu.Unlock()
	return e.object == live && slices.Contains(e.noops, write)
}

func (e *entry) addNoop(live *Object, write uint64) {
	e.kind.mu.Lock()
	defer e.kind.mu.Unlock()
	if e.object == live && !slices.Contains(e.noops, write) {
		e.noops = append(e.noops[max(0, len(e.noops)+1-maxNoops):], write)
	}
}

// during runs one request on the object. If it fails, the object's state is unknown.
func (e *entry) during(request func() error) error {
	e.turn.Lock()
	defer e.turn.Unlock()
	e.kind.mu.Lock()
	e.busy = true
	e.kind.mu.Unlock()
	failed := true
	defer func() {
		e.kind.mu.Lock()
		defer e.kind.mu.Unlock()
		e.busy, e.fresh = false, e.fresh && !failed
		if held := e.held; held != nil {
			e.held = nil
			e.observe(*held)
		}
	}()
	err := request()
	failed = err != nil
	return err
}

// fetch reads the object from the server. A change that it finds is news to every user but reader.
func (e *entry) fetch(ctx context.Context, reader *Owner) (object *Object, err error) {
	err = e.during(func() error {
		object, err = e.kind.cluster.get(ctx, e.kind.resource.Ref(e.key.namespace, e.key.name))
		if err == nil {
			e.record(object, reader, asParent|asReader)
		}
		return err
	})
	return object, err
}

// record accounts for a reply, and tells those users in audience, except by, of what changed.
func (e *entry) record(object *Object, by *Owner, audience interest) {
	e.kind.mu.Lock()
	defer e.kind.mu.Unlock()
	e.account(object, by, audience)
}

func (e *entry) account(object *Object, by *Owner, audience interest) {
	was, now := e.seen, state{known: true, version: e.seen.version}
	if object != nil {
		now = state{true, true, versionOf(object.ResourceVersion), object.Generation, object.meta, object.contentOf(e.kind.resource)}
	}
	e.object, e.seen, e.fresh = object, now, object == nil || now.version != 0
	if now.content != was.content {
		e.noops = nil
	}
	switch {
	case !was.known:
	case was.exists != now.exists, was.content != 0 && was.content != now.content:
		e.announce(audience, by)
	case was.version != now.version:
		e.announce(audience&asReader, by)
	}
}

// recordListed accounts for an item of a list, which may be older than what is known.
func (e *entry) recordListed(object *Object, by *Owner) {
	e.kind.mu.Lock()
	defer e.kind.mu.Unlock()
	if !e.busy && versionOf(object.ResourceVersion) > e.seen.version {
		e.account(object, by, asParent|asReader)
		// An event may have passed between the list and the making of this entry.
		e.fresh = false
	}
}

// observe accounts for a watch event. kind.mu is held.
func (e *entry) observe(now state) {
	if e.busy {
		e.held = &now
		return
	}
	was := e.seen
	if now.version <= was.version {
		return
	}
	onlyStatusMayDiffer := was.exists && now.exists && was.meta == now.meta && was.generation == now.generation &&
		e.kind.resource.HasSubresource("status")
	if !onlyStatusMayDiffer {
		e.object, e.seen, e.fresh, e.noops = nil, now, !now.exists, nil
		if was.known && (was.exists || now.exists) {
			e.announce(asParent|asReader, nil)
		}
		return
	}
	e.seen.version, e.fresh = now.version, false
	e.announce(asReader, nil)
	if now.generation == 0 && was.content != 0 && e.hasParent() {
		go e.verify()
	}
}

// verify tells a change of status from a real one, for a kind without generations.
func (e *entry) verify() {
	if _, trusted := e.current(); trusted {
		return
	}
	if _, err := e.fetch(e.kind.cluster.life, nil); err != nil {
		e.tellParents(nil)
	}
}

func (e *entry) hasParent() bool {
	for _, why := range e.users {
		if why&asParent != 0 {
			return true
		}
	}
	return false
}

func (e *entry) announce(audience interest, except *Owner) {
	if audience == 0 {
		return
	}
	for owner, why := range e.users {
		if why&asParent != 0 {
			why = asParent
		}
		if why&audience != 0 && owner != except {
			owner.changed()
		}
	}
}

// tellParents asks for their runs, where no change that was seen does.
func (e *entry) tellParents(except *Owner) {
	e.kind.mu.Lock()
	defer e.kind.mu.Unlock()
	e.announce(asParent, except)
}
