package operator

import (
	"math/rand/v2"
	"runtime"
	"sync"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/reeve/reeve/internal/budget"
	"github.com/reeve/reeve/internal/operator/runner"
)

// What somebody is waiting for goes first. Retries share the lowest priority
// with periods, so that neither can starve the other.
const (
	priorityChanged = 100
	priorityDrift   = 50
	// priorityBacklog is for changes made while the operator was away. There may be thousands.
	priorityBacklog = 0
	priorityRoutine = -100
	// priorityLast is for the retry of a run that failed, and took long or much memory to do so.
	priorityLast = -200
)

// ansible-operator's back-off.
const (
	minBackoff = 5 * time.Millisecond
	maxBackoff = 1000 * time.Second
)

// concurrency is how many runs of a kind may be at work, and how many may be
// under way if those that wait are counted too.
type concurrency struct{ working, workers int }

const (
	// A run spends most of its working time on requests, so there are several to a core.
	workingPerCore = 4
	maxWorkers     = 512
	// workerBytes is the share of the memory limit that one run under way is given.
	workerBytes = 1 << 20
)

// concurrencyOf follows the container: GOMAXPROCS is its CPU limit, and the Go memory limit is set from its own.
func concurrencyOf(watch *runner.Watch, limit int) concurrency {
	for _, prefix := range []string{"WORKER", "MAX_CONCURRENT_RECONCILES"} {
		if set, ok := watch.EnvInt(prefix); ok && set > 0 {
			limit = set
		}
	}
	if limit > 0 {
		return concurrency{limit, limit}
	}
	workers := int(min(max(budget.HeapLimit()/workerBytes, 16), maxWorkers))
	return concurrency{min(workingPerCore*runtime.GOMAXPROCS(0), workers/2), workers}
}

// queue is a priority queue that hands out work only while fewer than the
// allowed number of runs are at work. A run that waits, or takes long, gives up its [place].
//
// The gate is before the queue: workers that took items and then waited for a
// place would let routine work stand in front of what is urgent.
type queue struct {
	priorityqueue.PriorityQueue[reconcile.Request]
	concurrency

	// mu guards the rest.
	mu     sync.Mutex
	active int
	// idle is a stack, so that a few workers with grown stacks and warm caches do most runs.
	idle   []chan struct{}
	closed bool
}

// newQueue retries at least once a period.
func newQueue(name string, limits concurrency, period time.Duration) *queue {
	longest := maxBackoff
	if period > 0 {
		longest = min(longest, period)
	}
	withBackoff := func(options *priorityqueue.Opts[reconcile.Request]) {
		options.RateLimiter = workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](minBackoff, longest)
	}
	return &queue{concurrency: limits, PriorityQueue: priorityqueue.New(name, withBackoff)}
}

func (q *queue) add(request reconcile.Request, priority int, after time.Duration) {
	q.AddWithOpts(priorityqueue.AddOpts{Priority: &priority, After: after}, request)
}

func (q *queue) GetWithPriority() (request reconcile.Request, priority int, shutdown bool) {
	q.mu.Lock()
	if q.active < q.working || q.closed {
		q.active++
		q.mu.Unlock()
	} else {
		wake := make(chan struct{})
		q.idle = append(q.idle, wake)
		q.mu.Unlock()
		<-wake
	}
	return q.PriorityQueue.GetWithPriority()
}

// Done frees the worker's place for the worker itself, which comes straight back.
func (q *queue) Done(request reconcile.Request) {
	q.PriorityQueue.Done(request)
	q.mu.Lock()
	defer q.mu.Unlock()
	q.active--
}

// turn is how long a run keeps its place. After that it is slow, whether it
// computes or waits for the API server, and goes on beside the runs that have places.
const turn = 250 * time.Millisecond

// place is a run's claim to be among those at work.
type place struct {
	queue *queue
	timer *time.Timer
	// away counts the run's reasons to be without its place, and over says that the run has ended. queue.mu guards them.
	away int
	over bool
}

// hold is called by a worker that has been given work. It must release the place before Done.
func (q *queue) hold() *place {
	p := &place{queue: q}
	p.timer = time.AfterFunc(turn, func() { p.leave() })
	return p
}

// leave passes the place to another worker. The run takes it again
// without asking, and the excess drains as runs end.
func (p *place) leave() (resume func()) {
	p.count(+1)
	return sync.OnceFunc(func() { p.count(-1) })
}

func (p *place) count(change int) {
	q := p.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	if p.over {
		return
	}
	wasAway := p.away > 0
	p.away += change
	switch {
	case p.away == 0:
		q.active++
	case wasAway:
	case q.active <= q.working && len(q.idle) > 0:
		close(q.idle[len(q.idle)-1])
		q.idle = q.idle[:len(q.idle)-1]
	default:
		q.active--
	}
}

func (p *place) release() {
	p.timer.Stop()
	p.queue.mu.Lock()
	defer p.queue.mu.Unlock()
	if p.away > 0 {
		p.queue.active++
	}
	p.over = true
}

func (q *queue) ShutDown() {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed {
		return
	}
	q.PriorityQueue.ShutDown()
	for _, wake := range q.idle {
		close(wake)
	}
	q.idle, q.closed = nil, true
}

// maxTick is the most time between the instants at which periods end.
const maxTick = 100 * time.Millisecond

// jitter spreads periods by a tenth either way, so that resources made together do not stay together.
// Within that it ends them on a tick of the clock: runs that follow one another need
// no waking and find the processor's caches warm.
func jitter(period time.Duration, now time.Time) time.Duration {
	tick := min(period/20, maxTick)
	if tick <= 0 {
		return period
	}
	latest := period - period/10 + tick + rand.N(period/5-tick)
	return now.Add(latest).Truncate(tick).Sub(now)
}

// damper slows a resource whose runs and children keep setting each other off:
// a role that writes a new value each time, which another controller then
// answers, or two controllers that undo each other's work.
type damper struct {
	delay time.Duration
	last  time.Time
	mends *rate.Limiter
}

const (
	minDamping = 500 * time.Millisecond
	maxDamping = 10 * time.Minute
	// mendBurst mends are made at once, and after that one a second.
	mendBurst = 200
)

// after returns how long the next run that a child asks for must wait.
func (d *damper) after(drifted, changed, volatile bool) time.Duration {
	if !drifted || !changed {
		d.delay = 0
		return 0
	}
	now := time.Now()
	if !volatile || now.Sub(d.last) > 2*d.delay+time.Minute {
		d.delay = 0
	}
	d.last = now
	if volatile {
		d.delay = min(max(2*d.delay, minDamping), maxDamping)
	}
	if d.mends == nil {
		d.mends = rate.NewLimiter(1, mendBurst)
	}
	if !d.mends.AllowN(now, 1) || d.mends.TokensAt(now) < 1 {
		return max(d.delay, time.Second)
	}
	return d.delay
}

// freeSelfEdits is how many runs in a row may edit their own spec, as one does
// that fills in defaults or steps through an upgrade, before they are slowed.
const freeSelfEdits = 5

// selfEditDelay is the wait before the run of a generation that the last run made.
func selfEditDelay(inARow int) time.Duration {
	if inARow <= freeSelfEdits {
		return 0
	}
	return min(minDamping<<min(inARow-freeSelfEdits, 20), maxDamping)
}
