package plugin

import (
	"strings"
	"sync"

	"github.com/reeve/reeve/internal/ansible/play"
)

// maxCached bounds a [Cache], since a resource can choose the names that a role looks for.
const maxCached = 10_000

// Cache remembers what a name means at a place. The zero value is empty, and safe for concurrent use.
type Cache[T any] struct {
	// mutex guards known.
	mutex sync.RWMutex
	known map[cacheKey]*T
}

type cacheKey struct {
	kind        Kind
	name, where string
}

// Get returns what resolve gives, or gave before.
func (c *Cache[T]) Get(kind Kind, name string, where play.Where, resolve func(Kind, string, play.Where) *T) *T {
	key := cacheKey{kind, name, strings.Join(where.Dirs, "\x00") + "\x00\x00" + strings.Join(where.Collections, "\x00")}
	c.mutex.RLock()
	found, ok := c.known[key]
	c.mutex.RUnlock()
	if ok {
		return found
	}
	found = resolve(kind, name, where)
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.known == nil {
		c.known = map[cacheKey]*T{}
	}
	if len(c.known) < maxCached {
		c.known[key] = found
	}
	return found
}
