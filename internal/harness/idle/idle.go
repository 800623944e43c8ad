// Package idle is a clock that runs while this process has nothing to do.
//
// The embedded cluster, its node and the operator all run here. So work that
// they have not done yet, however slow the machine, keeps this clock from
// running, and a wait that is measured by it ends the same way under any load.
package idle

import (
	"cmp"
	"context"
	"runtime/metrics"
	"sync"
	"sync/atomic"
	"time"
)

const (
	tick = 5 * time.Millisecond
	// busyTick is what a tick counts for while there is work, so that a role that never rests cannot stop the clock.
	busyTick = tick / 20
)

var (
	elapsed atomic.Int64
	start   = sync.OnceFunc(func() { go run() })
)

// Now returns the clock's reading. Only differences between readings have a meaning.
func Now() time.Duration {
	start()
	return time.Duration(elapsed.Load())
}

// Sleep returns when the clock has run for a while, or with the cause of the context's end.
func Sleep(ctx context.Context, d time.Duration) error {
	for end := Now() + d; Now() < end; {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(tick):
		}
	}
	return nil
}

// WithTimeout is [context.WithTimeoutCause] by this clock. For work that spins, it ends after five times as long.
func WithTimeout(ctx context.Context, d time.Duration, cause error) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeoutCause(ctx, 5*d, cause)
	ctx, expire := context.WithCancelCause(ctx)
	go func() { expire(cmp.Or(Sleep(ctx, d), cause)) }()
	return ctx, cancel
}

func run() {
	samples := []metrics.Sample{
		{Name: "/sched/goroutines/running:goroutines"},
		{Name: "/sched/goroutines/runnable:goroutines"},
	}
	for {
		time.Sleep(tick)
		metrics.Read(samples)
		step := busyTick
		if samples[0].Value.Uint64()+samples[1].Value.Uint64() <= 1 {
			step = tick // The one goroutine is this.
		}
		elapsed.Add(int64(step))
	}
}
