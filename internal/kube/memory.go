package kube

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/reeve/reeve/internal/record"
)

// kindMemory is what is remembered of one kind: only objects that a run
// touched, so memory follows what the operator manages and not the cluster.
type kindMemory struct {
	cluster  *Cluster
	resource *Resource
	// plainMerge is set once the server has refused a strategic merge patch.
	plainMerge atomic.Bool
	model      atomic.Pointer[model]

	// mu guards the maps, and most of each entry and watch.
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
	// asParent hears of changes outside status that this operator did not make. For those it outranks asReader.
	asParent
	// forStatus hears of every change, as one that calls for no run.
	forStatus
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
	// amending is held by [Bookkeeper.Amend], and is taken before turn.
	amending sync.Mutex

	// The rest is guarded by kind.mu.

	// reply is the last one. It, or the absence, is current while fresh is set and the watch is live.
	reply kept
	// seen is the newest state accounted for, and seenAt when that was.
	seen   state
	seenAt instant
	// noops are writes that change nothing while the content stays as seen.
	noops []noop
	fresh bool
	// drifted says that somebody else has changed the object since the last write.
	drifted bool
	// busy holds events back during a request, as the echo of a write may outrun its reply.
	busy  bool
	held  *event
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

// event is a state that a watch reports.
type event struct {
	state
	// basedOn is the version that another shard's last write replaced, or 0. See [basedOnAnnotation].
	basedOn uint64
}

// noop is a write that the server has answered.
type noop struct {
	write    uint64
	answered instant
}

const (
	// maxNoops is more than the tasks of one run that write the same object.
	maxNoops = 16
	// defaultNoopLife is how long the server's answer to a write is taken to hold.
	// A CRD's schema and the admission policies can change without a sign on the object.
	defaultNoopLife = time.Minute
)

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
	e := k.entry(key)
	if e.users == nil {
		e.users = map[*Owner]interest{}
	}
	e.users[owner] |= 0
	return e
}

// entry returns the object's entry, which it adds if there is none. k.mu is held.
func (k *kindMemory) entry(key objectKey) *entry {
	e := k.entries[key]
	if e == nil {
		e = &entry{kind: k, key: key, watch: k.watchFor(key.namespace)}
		k.entries[key] = e
	}
	return e
}

// find returns the object's entry, or nil.
func (k *kindMemory) find(key objectKey) *entry {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.entries[key]
}

func (e *entry) ref() Ref { return e.kind.resource.Ref(e.key.namespace, e.key.name) }

// leave forgets the object once its last user has left.
func (e *entry) leave(owner *Owner) {
	e.kind.mu.Lock()
	defer e.kind.mu.Unlock()
	delete(e.users, owner)
	if len(e.users) == 0 && e.kind.entries[e.key] == e {
		e.forget()
	}
}

// forget needs kind.mu.
func (e *entry) forget() {
	e.hold(kept{})
	e.fresh = false
	delete(e.kind.entries, e.key)
}

// largeObject is the size past which objects share half of the limit on memory, so that they cannot crowd out the rest.
const largeObject = 32 << 10

// hold replaces the reply, and reports whether there was room for it. kind.mu is held.
func (e *entry) hold(reply kept) bool {
	if e.kind.entries[e.key] != e {
		// It lasts only as long as one run.
		e.reply = reply
		return true
	}
	cluster, limit := e.kind.cluster, e.kind.cluster.maxRemembered
	if reply.size() > largeObject {
		limit /= 2
	}
	fits := cluster.remembered.Add(-e.reply.size())+reply.size() <= limit
	if !fits {
		reply = kept{}
	}
	e.reply = reply
	cluster.remembered.Add(reply.size())
	return fits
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
	return e.reply.object(), e.fresh && e.watch != nil && e.watch.live
}

// distrust sends the next read to the server.
func (e *entry) distrust() {
	e.kind.mu.Lock()
	defer e.kind.mu.Unlock()
	e.fresh = false
}

func (e *entry) state() state {
	e.kind.mu.Lock()
	defer e.kind.mu.Unlock()
	return e.seen
}

// takeDrift reports whether somebody else has changed the object since it was last asked.
func (e *entry) takeDrift() bool {
	e.kind.mu.Lock()
	defer e.kind.mu.Unlock()
	drifted := e.drifted
	e.drifted = false
	return drifted
}

// isNoop reports whether the server has answered, lately and after edited, that the write does not change live.
func (e *entry) isNoop(live *Object, write uint64, edited instant) bool {
	since := max(edited, now()-instant(e.kind.cluster.noopLife))
	e.kind.mu.Lock()
	defer e.kind.mu.Unlock()
	return e.seen.content == live.contentOf(e.kind.resource) &&
		slices.ContainsFunc(e.noops, func(n noop) bool { return n.write == write && n.answered > since })
}

func (e *entry) addNoop(live *Object, write uint64) {
	e.kind.mu.Lock()
	defer e.kind.mu.Unlock()
	if e.seen.content == live.contentOf(e.kind.resource) {
		e.noops = slices.DeleteFunc(e.noops, func(n noop) bool { return n.write == write })
		e.noops = append(e.noops[max(0, len(e.noops)+1-maxNoops):], noop{write, now()})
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
		held := e.held
		e.busy, e.fresh, e.held = false, e.fresh && !failed, nil
		if held != nil {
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
		object, err = e.kind.cluster.Get(ctx, e.ref())
		if err == nil {
			e.record(object, reader, asParent|asReader)
		}
		return err
	})
	return object, err
}

// record accounts for a reply, and tells those users in audience, except by, of what changed.
func (e *entry) record(object *Object, by *Owner, audience interest) {
	reply := e.kind.keep(object)
	e.kind.mu.Lock()
	defer e.kind.mu.Unlock()
	e.account(object, reply, by, audience)
}

func (e *entry) account(object *Object, reply kept, by *Owner, audience interest) {
	was, is, before := e.seen, state{known: true, version: e.seen.version}, e.reply
	if object != nil {
		is = state{
			known: true, exists: true, version: versionOf(object.ResourceVersion), generation: object.Generation,
			meta: object.meta, content: object.contentOf(e.kind.resource),
		}
	}
	held := e.hold(reply)
	e.seen, e.seenAt, e.fresh = is, now(), object == nil || held && is.version != 0
	if is.content != was.content {
		e.noops = nil
	}
	switch {
	case !was.known:
	case was.exists != is.exists, was.content != 0 && was.content != is.content:
		e.announce(audience, by, before)
	case was.version != is.version:
		e.announce(audience&asReader|forStatus, by, before)
	}
}

// recordListed accounts for an item of a list, which may be older than what is known.
func (e *entry) recordListed(object *Object, by *Owner) {
	e.kind.mu.Lock()
	defer e.kind.mu.Unlock()
	if !e.busy && versionOf(object.ResourceVersion) > e.seen.version {
		e.account(object, e.kind.keep(object), by, asParent|asReader)
		// An event may have passed between the list and the making of this entry.
		e.fresh = false
	}
}

// observe accounts for a watch event. kind.mu is held.
func (e *entry) observe(is event) {
	if e.busy {
		if e.held != nil && e.held.basedOn == is.basedOn {
			// The annotation is left over from the event that this one replaces.
			is.basedOn = 0
		}
		e.held = &is
		return
	}
	was, before := e.seen, e.reply
	if is.version <= was.version {
		return
	}
	e.seenAt = now()
	onlyStatusMayDiffer := was.exists && is.exists && was.meta == is.meta && was.generation == is.generation &&
		e.kind.resource.HasSubresource("status")
	byShard := is.basedOn != 0 && is.basedOn == was.version
	if onlyStatusMayDiffer && !byShard {
		e.seen.version, e.fresh = is.version, false
		e.announce(asReader|forStatus, nil, before)
		if is.generation == 0 && was.content != 0 && e.hasParent() {
			go e.verify()
		}
		return
	}
	e.hold(kept{})
	e.seen, e.fresh, e.noops = is.state, !is.exists, nil
	switch {
	case byShard:
		e.announce(asReader, nil, before)
	case was.known && (was.exists || is.exists):
		e.announce(asParent|asReader, nil, before)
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

// announce tells the users in audience of a change, which is to status alone if audience has forStatus.
func (e *entry) announce(audience interest, except *Owner, before kept) {
	e.drifted = e.drifted || audience&asParent != 0
	for owner, why := range e.users {
		if why&asParent != 0 && audience&forStatus == 0 {
			why &^= asReader
		}
		why &= audience | forStatus
		if why == 0 || owner == except {
			continue
		}
		notice := Notice{Reason: record.ChildChanged, Ref: e.ref(), StatusOnly: why == forStatus, before: before}
		switch {
		case why&asReader != 0:
			notice.Reason = record.ReadChanged
		case why&asParent != 0 && !e.seen.exists:
			notice.Reason = record.ChildDeleted
		}
		owner.changed(notice)
	}
}

// tellParents asks for their runs, where no change that was seen does.
func (e *entry) tellParents(except *Owner) {
	e.kind.mu.Lock()
	defer e.kind.mu.Unlock()
	e.announce(asParent, except, kept{})
}
