package operator_test

import (
	"sync/atomic"
	"testing"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/operator"
)

// No input should make the binary panic, so this operator runs in process, with a fault under the command module.
func TestAPanicFailsOneResourceAndPrunesNothing(t *testing.T) {
	r := newRig(t, "prune: true, reconcilePeriod: 200ms", "- {name: Call out, command: 'true'}\n"+children)
	var broken atomic.Bool
	r.startInProcess(operator.Options{
		Prepare: func(run *module.Run) {
			if run.Record.Resource().Name == "a" && broken.Load() {
				run.Environment = func() ([]string, error) { panic("a bug") }
			}
		},
	})

	r.widget("a", generation("a", 1))
	r.converged(1, "a")
	broken.Store(true)
	r.fails("a", "main.yml:1", "Call out", "a bug")
	r.widget("b", generation("b", 1))
	r.ready("b")
	r.get("ConfigMap", "a-1-x")
	broken.Store(false)
	r.converged(1, "a", "b")
}
