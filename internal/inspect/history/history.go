// Package history keeps an operator's recent runs in memory, and serves them on
// loopback. It is the part of `reeve inspect` that the operator links.
package history

import (
	"container/list"
	"slices"
	"sync"
	"time"

	"github.com/reeve/reeve/internal/record"
)

// The memory, in bytes, that a process gives to ended runs. One run may take an eighth of it.
const (
	DefaultBudget = 16 << 20
	MinBudget     = 1 << 20
)

// maxDeleted is how many deleted resources keep their runs, for a look at their finalizers.
const maxDeleted = 100

// A class is how much a run has to say. Classes are kept and evicted apart, so
// that a flood of one never pushes another out.
type class int

const (
	quiet class = iota
	changed
	failed
	classes
)

// keptOf is how many runs of each class a resource keeps, besides its first.
var keptOf = [classes]int{quiet: 3, changed: 5, failed: 5}

// Run is a run as it is kept.
type Run struct {
	*record.Run
	// Repeats counts the runs just before this one that ended in the same way and
	// changed nothing, and RepeatedSince is when the earliest of them began.
	Repeats       int       `json:"repeats,omitempty"`
	RepeatedSince time.Time `json:"repeatedSince,omitzero"`
	// First marks the resource's first run in this process.
	First bool `json:"first,omitempty"`
	// ChangeCount is the number of objects written, also where the tasks are left out.
	ChangeCount int `json:"changeCount"`
}

// History holds the runs of one operator. Its methods may be called from any goroutine.
type History struct {
	budget int

	// mu guards all below, and every entry and kept that they lead to.
	mu       sync.Mutex
	operator Operator
	root     string
	entries  map[record.Ref]*entry
	// deleted are the entries of deleted resources, oldest first.
	deleted []*entry
	// byAge holds each class's *kept, oldest first, and bytes their sizes.
	byAge [classes]list.List
	bytes [classes]int
}

// entry is all that is kept of one resource.
type entry struct {
	resource record.Resource
	running  *record.Recorder
	// runs are oldest first.
	runs    []*kept
	deleted bool
	// streak counts the latest runs that each changed something with nobody asking.
	streak int
}

type kept struct {
	Run
	owner   *entry
	class   class
	size    int
	element *list.Element
}

// New returns a history that keeps ended runs within about budget bytes.
func New(budget int) *History {
	return &History{budget: budget, entries: map[record.Ref]*entry{}}
}

// Observer is what the operator must be given.
func (h *History) Observer() record.Observer {
	return record.Observer{Started: h.started, Ended: h.ended, Gone: h.gone}
}

func (h *History) started(recorder *record.Recorder) {
	h.mu.Lock()
	defer h.mu.Unlock()
	resource := recorder.Resource()
	e := h.entries[resource.Ref]
	if e != nil && (e.deleted || e.resource.UID != resource.UID) {
		h.forget(e)
		e = nil
	}
	if e == nil {
		e = &entry{resource: resource}
		h.entries[resource.Ref] = e
	}
	e.running = recorder
}

func (h *History) ended(run *record.Run) {
	k := newKept(run, h.budget/8)

	h.mu.Lock()
	defer h.mu.Unlock()
	e := h.entries[run.Resource.Ref]
	if e == nil {
		return
	}
	k.owner, k.First = e, len(e.runs) == 0 && beginsResource(run.Trigger.Reason)
	last := e.latest()
	e.running, e.streak = nil, nextStreak(e.streak, last, k)
	e.runs = append(e.runs, k)
	k.element = h.byAge[k.class].PushBack(k)
	h.bytes[k.class] += k.size

	if last != nil && k.repeats(last) {
		k.Repeats, k.RepeatedSince = last.Repeats+1, last.earliest()
		h.drop(last)
	}
	if surplus := e.surplus(k.class); surplus != nil {
		h.drop(surplus)
	}
	h.evict()
}

func (h *History) gone(resource record.Resource) {
	h.mu.Lock()
	defer h.mu.Unlock()
	e := h.entries[resource.Ref]
	if e == nil || e.deleted || e.resource.UID != resource.UID {
		return
	}
	e.deleted = true
	h.deleted = append(h.deleted, e)
	if len(h.deleted) > maxDeleted {
		h.forget(h.deleted[0])
	}
}

// evict drops the oldest runs of the largest class until all fit the budget.
func (h *History) evict() {
	for h.bytes[quiet]+h.bytes[changed]+h.bytes[failed] > h.budget {
		largest := slices.Index(h.bytes[:], slices.Max(h.bytes[:]))
		oldest := h.byAge[largest].Front().Value.(*kept)
		h.drop(oldest)
		if e := oldest.owner; len(e.runs) == 0 && e.running == nil {
			h.forget(e)
		}
	}
}

func (h *History) drop(k *kept) {
	h.byAge[k.class].Remove(k.element)
	h.bytes[k.class] -= k.size
	k.owner.runs = slices.DeleteFunc(k.owner.runs, func(other *kept) bool { return other == k })
}

func (h *History) forget(e *entry) {
	for len(e.runs) > 0 {
		h.drop(e.runs[0])
	}
	delete(h.entries, e.resource.Ref)
	if e.deleted {
		h.deleted = slices.DeleteFunc(h.deleted, func(other *entry) bool { return other == e })
	}
}

func (e *entry) latest() *kept {
	if len(e.runs) == 0 {
		return nil
	}
	return e.runs[len(e.runs)-1]
}

// surplus returns the oldest run of a class that has one too many.
func (e *entry) surplus(of class) *kept {
	count := 0
	for _, k := range slices.Backward(e.runs) {
		if k.class != of || k.First {
			continue
		}
		count++
		if count > keptOf[of] {
			return k
		}
	}
	return nil
}

func newKept(run *record.Run, limit int) *kept {
	k := &kept{Run: Run{Run: run.Public(), ChangeCount: countChanges(run)}}
	size := trim(k.Run.Run, limit)
	k.size = size + size/8 // The allocator rounds up by as much.
	switch {
	case run.Outcome == record.Failed || run.Outcome == record.Cancelled:
		k.class = failed
	case k.ChangeCount > 0 || run.Recap.Changed > 0:
		k.class = changed
	}
	return k
}

func countChanges(run *record.Run) int {
	count := len(run.Changes)
	for i := range run.Tasks {
		count += len(run.Tasks[i].Changes)
	}
	return count
}

func beginsResource(reason record.Reason) bool {
	return reason == record.Created || reason == record.OperatorStarted
}

// repeats reports whether k says all that the run before it did. A command counts
// as changed on every run, so only writes to objects set two runs apart.
func (k *kept) repeats(last *kept) bool {
	return !last.First && k.ChangeCount == 0 && last.ChangeCount == 0 &&
		k.Outcome == last.Outcome && k.Message == last.Message && k.Recap == last.Recap &&
		k.Generation == last.Generation && k.Trigger.Reason == last.Trigger.Reason
}

func (k *kept) earliest() time.Time {
	if k.Repeats > 0 {
		return k.RepeatedSince
	}
	return k.Started
}
