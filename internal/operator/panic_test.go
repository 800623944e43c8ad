package operator_test

import (
	"context"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/go-logr/logr"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/kube"
	"github.com/reeve/reeve/internal/operator"
)

// No input should make the binary panic, so this operator runs in process, with a fault under the command module.
func TestAPanicFailsOneResourceAndPrunesNothing(t *testing.T) {
	r := newRig(t, "prune: true, reconcilePeriod: 200ms", "- {name: Call out, command: 'true'}\n"+children)
	var broken atomic.Bool
	ctrllog.SetLogger(logr.Discard())
	op, err := operator.New(operator.Options{
		Root: r.dir, WatchesFile: filepath.Join(r.dir, "watches.yaml"), Config: r.proxy.Config,
		Prepare: func(resource kube.Ref, _ *play.Options, host *module.Host) {
			if resource.Name == "a" && broken.Load() {
				host.Environment = func() ([]string, error) { panic("a bug") }
			}
		},
	})
	r.must(err)
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	running.Go(func() {
		if err := op.Start(ctx); err != nil {
			t.Error(err)
		}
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
