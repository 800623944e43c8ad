// Package memo remembers, within a limit of bytes, what a pure function gave for inputs that recur.
//
// A result is kept only when its input comes a second time before a few thousand
// others have. So a fleet too large to fit costs no memory, and evicts nothing in vain.
package memo

import (
	"sync"

	"github.com/reeve/reeve/internal/budget"
)

const (
	// sweepEvery is the number of misses after which all is dropped that was not asked for during them.
	sweepEvery = 2048
	// entryBytes is what an entry takes besides its result.
	entryBytes = 64
	// One result may take an eighth of a cache, and a cache a thirty-second of the process's memory limit.
	resultShare, cacheShare = 8, 32
)

// Cache holds results by a digest of their input. A result should hold that input too,
// for the caller to compare. Results are shared, and nobody may change them.
type Cache[V any] struct {
	limit int

	// mu guards the rest.
	mu            sync.Mutex
	entries       map[uint64]*entry[V]
	bytes, misses int
}

type entry[V any] struct {
	// result is nil for an input that has only been seen.
	result *V
	size   int
	// asked says that it was asked for since the last sweep.
	asked bool
}

// New returns a cache of at most limit bytes.
func New[V any](limit int) *Cache[V] {
	return &Cache[V]{limit: limit, entries: map[uint64]*entry[V]{}}
}

// Get returns the result for a digest. If there is none, wanted says whether to offer it to [Cache.Keep].
func (c *Cache[V]) Get(digest uint64) (result *V, wanted bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e, seen := c.entries[digest]
	if !seen {
		e = &entry[V]{}
		c.entries[digest] = e
	}
	e.asked = true
	if e.result != nil {
		return e.result, false
	}
	c.misses++
	if c.misses%sweepEvery == 0 {
		c.sweep()
	}
	// A result that was refused has left its size.
	return nil, seen && c.fits(e.size)
}

// Keep holds a result of size bytes, if there is room.
func (c *Cache[V]) Keep(digest uint64, result *V, size int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.entries[digest]
	if e == nil || e.result != nil {
		return
	}
	e.size = size + entryBytes
	if c.fits(e.size) {
		e.result = result
		c.bytes += e.size
	}
}

func (c *Cache[V]) fits(size int) bool {
	limit := int(min(int64(c.limit), budget.HeapLimit()/cacheShare))
	return size <= limit/resultShare && c.bytes+size <= limit
}

func (c *Cache[V]) sweep() {
	for digest, e := range c.entries {
		if e.asked {
			e.asked = false
			continue
		}
		if e.result != nil {
			c.bytes -= e.size
		}
		delete(c.entries, digest)
	}
}
