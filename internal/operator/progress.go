package operator

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/reeve/reeve/internal/record"
)

// A run is looked at after slowRun, and then after pauses that double up to maxProgressPause.
const (
	slowRun          = time.Second
	maxProgressPause = 30 * time.Second
	// progressPerSecond bounds the writes for all long runs together.
	progressPerSecond = 10
)

// progress says in status and in the log where a run that takes long has got to.
type progress struct {
	reconciliation *reconciliation
	// waited says that a task has waited for something. A run that is merely slow, as all are
	// on a busy server, must not add to the load: it writes only once it has taken very long.
	waited atomic.Bool

	// mu guards the rest, and is held during a write, so that none follows [progress.stop].
	mu      sync.Mutex
	timer   *time.Timer
	pause   time.Duration
	stopped bool
	// silent says that this is a first run, whose resource has no conditions yet.
	silent bool
	// said is the message that was last written.
	said string
}

// reportProgress withdraws Ready before a new generation or a resumed resource runs. A first run
// says that it is running only if it is slow or reads its own resource, where roles
// count on finding a status. Any other run says nothing unless it takes long.
func (r *reconciliation) reportProgress(ctx context.Context) (*progress, error) {
	p := &progress{reconciliation: r, pause: slowRun}
	last := r.resource.generation
	if r.watch.ManageStatus && (last != r.meta.Generation || last == 0 || r.resource.status.saysPaused()) {
		stored := statusOf(r.object)
		ran := max(stored.ranGeneration(), last)
		edited := ran != 0 && ran != r.meta.Generation && r.resource.HasSubresource("status")
		p.silent = stored.find(conditionSuccessful) < 0 && !stored.isPaused()
		if edited && !p.silent || stored.isPaused() {
			if err := r.resource.status.writeRunning(ctx, r.meta.Generation); err != nil {
				return nil, err
			}
		}
	}
	if p.silent {
		r.run.Record.Listen(p.beforeRequest)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.timer = time.AfterFunc(p.pause, p.look)
	return p, nil
}

// waiting is [module.Run.Waiting].
func (p *progress) waiting() (resume func()) {
	p.waited.Store(true)
	return p.reconciliation.place.leave()
}

func (p *progress) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stopped = true
	p.timer.Stop()
}

func (p *progress) beforeRequest(event record.Event) {
	if event.Kind != record.Requested {
		return
	}
	own, asked := p.reconciliation.resource, event.Task.Requests[len(event.Task.Requests)-1]
	if asked.Kind == own.Kind && (asked.Name == "" || asked.Ref == own.Record()) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.sayRunning()
	}
}

// sayRunning needs p.mu.
func (p *progress) sayRunning() {
	r := p.reconciliation
	if p.silent && !p.stopped {
		p.silent = false
		// The write at the run's end reports any trouble.
		_ = r.resource.status.writeRunning(r.run.UntilStop(), r.meta.Generation)
	}
}

func (p *progress) look() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stopped {
		return
	}
	p.sayRunning()
	if p.pause > slowRun {
		p.nameTask()
	}
	p.pause = min(2*p.pause, maxProgressPause)
	// Runs that began together would ask for their writes together, and the same ones would always be refused.
	p.timer.Reset(wait.Jitter(p.pause/4*3, 1.0/3))
}

func (p *progress) nameTask() {
	r := p.reconciliation
	task, ok := r.run.Record.Current()
	if !ok {
		return
	}
	message := fmt.Sprintf("%s: %s: task %q", messageRunning, task.Place, record.Clip(task.Name, record.MaxLabel))
	if task.Attempt > 0 {
		message += fmt.Sprintf(", attempt %d of %d", task.Attempt, task.Attempts)
	}
	if task.WaitsFor != "" {
		message += ", waits for " + task.WaitsFor
	}
	if r.operator.options.TaskLog != LogNothing {
		r.logTask(&task, record.TaskRunning, "", nil, "seconds", task.Seconds)
	}
	worthAWrite := p.waited.Load() || task.Attempt > 0 || task.WaitsFor != "" || p.pause == maxProgressPause
	if !r.watch.ManageStatus || !worthAWrite || message == p.said || !r.operator.progressLimit.Allow() {
		return
	}
	// As above, the write at the run's end reports any trouble.
	if r.resource.status.writeProgress(r.run.UntilStop(), r.meta.Generation, message) == nil {
		p.said = message
	}
}
