package quick

import "sync"

// One check remembers no more than this, so that memory does not grow with the input.
const mostRemembered, longestKey = 256, 512

// memory holds what one check has passed: for the part of each value that it read, what running it cost.
type memory struct {
	lock   sync.RWMutex
	passed map[string]uint64
}

// passes runs a check, unless it has passed a value with that key before.
func (m *memory) passes(key []byte, check func() (cost uint64, ok bool)) (cost uint64, ok bool) {
	m.lock.RLock()
	cost, known := m.passed[string(key)]
	room := len(m.passed) < mostRemembered
	m.lock.RUnlock()
	if known {
		return cost, true
	}
	cost, ok = check()
	if ok && room && len(key) <= longestKey {
		m.lock.Lock()
		defer m.lock.Unlock()
		if m.passed == nil {
			m.passed = map[string]uint64{}
		}
		m.passed[string(key)] = cost
	}
	return cost, ok
}
