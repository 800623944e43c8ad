package budget

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// garbageAllowed is how much the heap may grow between collections. By Go's own rule it doubles.
// That collects a small operator's few megabytes every few dozen runs, and doubles the memory of a large fleet.
func garbageAllowed(live uint64) uint64 { return max(min(live+8<<20, 16<<20), live/4) }

// paceCollections applies that rule after each collection, until ctx ends, unless the user has set GOGC.
func paceCollections(ctx context.Context) {
	if os.Getenv("GOGC") != "" || ctx.Err() != nil {
		return
	}
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	live := max(sample[0].Value.Uint64(), 4<<20)
	debug.SetGCPercent(int(100 * garbageAllowed(live) / live))
	runtime.AddCleanup(new([64]byte), paceCollections, ctx)
}
