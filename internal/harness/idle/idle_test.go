package idle

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestTheClockAllButStopsWhileThereIsWork(t *testing.T) {
	var stop atomic.Bool
	var work sync.WaitGroup
	work.Go(func() {
		for !stop.Load() {
			continue
		}
	})
	began, before := time.Now(), Now()
	time.Sleep(40 * tick)
	// One tick may have been sampled before the work began.
	if ran, passed := Now()-before, time.Since(began); ran > passed/10+tick {
		t.Errorf("it ran for %s of %s", ran, passed)
	}
	stop.Store(true)
	work.Wait()
	for previous := Now(); t.Context().Err() == nil; previous = Now() {
		time.Sleep(tick)
		if Now()-previous >= tick {
			return // It runs at its full pace again.
		}
	}
}
