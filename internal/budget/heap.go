package budget

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"sync/atomic"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// heap is the one heap of the process, and so the one thing here that is global.
var heap struct {
	// limit is for Go's memory and the commands' together. It is 0 until ForProcess.
	// Whoever watches the commands takes no lock, since mu may be held for a whole collection.
	limit, commands atomic.Int64

	// mu guards the rest.
	mu sync.Mutex
	// share is the most that one run may hold.
	share int
	// last is the size of the last allocation that was allowed, and when.
	last int
	when time.Time
	// collected is when the last collection that was asked for here ended.
	collected time.Time
	// promisedUpTo is the count of all bytes ever allocated at which every promise will have been used.
	promisedUpTo int
}

// ForProcess returns the budget of this process, and holds Go's collector to it. The limit is the
// container's or the machine's, or less if GOMEMLIMIT says so, which is taken to be nine tenths of it.
func ForProcess(ctx context.Context) *Budget {
	paceCollections(ctx)
	found, err := memlimit.ApplyFallback(memlimit.FromCgroup, memlimit.FromSystem)()
	if err != nil {
		found = math.MaxInt
	}
	limit := int(min(found, math.MaxInt))
	if set := int(debug.SetMemoryLimit(-1)); set/9 < limit/10 {
		// Containers' limits are round, so that 460 MiB means 512 and not 511.
		const step = 4 * mebibyte
		limit = max((set/9*10+step/2)/step, 1) * step
	}
	heap.mu.Lock()
	defer heap.mu.Unlock()
	// The rest is for the program's own code, and for what the collector overshoots by.
	b := New(limit)
	heap.limit.Store(int64(limit / 4 * 3))
	heap.share = b.share
	debug.SetMemoryLimit(heap.limit.Load())
	return b
}

// HeapLimit is the memory that Go may have while no command runs. Caches and pools size themselves by it.
func HeapLimit() int64 {
	limit := heap.limit.Load()
	if limit == 0 {
		return debug.SetMemoryLimit(-1)
	}
	return limit
}

// leaveToCommands has Go make do with less while commands hold memory.
func leaveToCommands(bytes int) {
	if limit := heap.limit.Load(); limit > 0 {
		heap.commands.Store(min(int64(bytes), limit/2))
		debug.SetMemoryLimit(limit - heap.commands.Load())
	}
}

// Afford refuses an allocation that no run may make, and holds one back while the process has no room
// for it. It is for code that builds something large in one step, and does not know whose run it serves.
func Afford(bytes int) error {
	if bytes < mebibyte {
		return nil
	}
	return awaitRoom(bytes)
}

func awaitRoom(bytes int) error {
	const patience, pause = 5 * time.Second, 100 * time.Millisecond
	for began := time.Now(); time.Since(began) < patience; {
		if promised, err := promise(bytes); promised || err != nil {
			return err
		}
		time.Sleep(pause)
	}
	return noRoom(bytes)
}

func noRoom(bytes int) error {
	return fmt.Errorf("beside what other runs hold, %d MiB more would pass the operator's memory limit: "+
		"make the task's data smaller, or raise the container's memory limit", bytes/mebibyte)
}

// promise sets room aside. It counts as taken until as much has been allocated, or for a second,
// or else several runs could each be told of the same room before any has used it.
func promise(bytes int) (promised bool, err error) {
	heap.mu.Lock()
	defer heap.mu.Unlock()
	// Text that grows asks at each step.
	growth := bytes - heap.last
	isGrowth := 0 < growth && growth < mebibyte/4 && time.Since(heap.when) < time.Second
	switch {
	case heap.limit.Load() == 0:
		return true, nil
	case bytes > heap.share:
		return false, OverShareError{heap.share}
	case isGrowth && time.Since(heap.when) < time.Millisecond:
		return true, nil
	}
	allocated := readMetric("/gc/heap/allocs:bytes")
	if time.Since(heap.when) > time.Second {
		heap.promisedUpTo = 0
	}
	outstanding := max(0, heap.promisedUpTo-allocated)
	room := int(heap.limit.Load()-heap.commands.Load()) - bytes
	if !isGrowth {
		room -= outstanding
	}
	if room < 0 {
		return false, nil
	}
	if readMetric("/memory/classes/heap/objects:bytes") > room {
		// Those that wait share the last collection's answer, or they would do nothing but collect.
		if liveHeap() > room && time.Since(heap.collected) < time.Second {
			return false, nil
		}
		runtime.GC()
		heap.collected = time.Now()
		if liveHeap() > room {
			return false, nil
		}
	}
	if !isGrowth {
		heap.promisedUpTo = allocated + outstanding + bytes
	}
	heap.last, heap.when = bytes, time.Now()
	return true, nil
}

// liveHeap is what the last collection found in use.
func liveHeap() int { return readMetric("/gc/heap/live:bytes") }

func readMetric(name string) int {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return int(sample[0].Value.Uint64())
}
