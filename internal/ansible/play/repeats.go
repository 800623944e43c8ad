package play

import (
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/reeve/reeve/internal/ansible/py/pyyaml"
	"github.com/reeve/reeve/internal/ansible/value"
)

// RepeatedKey is a key that its mapping has had before, in a file of the project.
type RepeatedKey struct {
	Position value.Position
	Message  string
}

// repeats holds the repeated keys that no one has been told of.
type repeats struct {
	some  atomic.Bool
	mutex sync.Mutex
	keys  []RepeatedKey
}

// parse reads a playbook, or a file of tasks, variables or metadata.
func (e *Engine) parse(path string, data []byte) (*pyyaml.Node, error) {
	root, repeated, err := pyyaml.ParseWithRepeats(path, data)
	if repeated == nil || e.settings.AllowRepeatedKeys || !e.project.holds(path) {
		return root, err
	}
	e.repeats.mutex.Lock()
	defer e.repeats.mutex.Unlock()
	for _, key := range repeated {
		message := fmt.Sprintf("found a duplicate dict key (%s). Using last defined value only.", value.Str(key.Value))
		e.repeats.keys = append(e.repeats.keys, RepeatedKey{key.Position, message})
	}
	e.repeats.some.Store(true)
	return root, err
}

// TakeRepeatedKeys returns those of the files that have been read since its last call.
func (e *Engine) TakeRepeatedKeys() []RepeatedKey {
	if !e.repeats.some.Load() {
		return nil
	}
	e.repeats.mutex.Lock()
	defer e.repeats.mutex.Unlock()
	keys := e.repeats.keys
	e.repeats.keys = nil
	e.repeats.some.Store(false)
	return keys
}

// warnOfRepeats warns once for each reading of a file, and so not in every run of an operator.
func (s *scope) warnOfRepeats() {
	for _, key := range s.engine.TakeRepeatedKeys() {
		s.Warn(key.Position.String() + ": " + key.Message)
	}
}
