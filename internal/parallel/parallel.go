// Package parallel spreads a stream of work over the cores and keeps its order.
package parallel

import (
	"iter"
	"runtime"
	"sync"
)

// lookahead is how many items may wait their turn, besides two for each core.
const lookahead = 12

// Map yields work(item) for each item, in order. It runs only a bounded way
// ahead of its consumer, so memory does not grow with the stream. When the
// consumer stops, Map waits for the work that has begun.
func Map[In, Out any](items iter.Seq[In], work func(In) Out) iter.Seq[Out] {
	return func(yield func(Out) bool) {
		cores := runtime.GOMAXPROCS(0)
		jobs := make(chan func(), lookahead+2*cores)
		stopped := make(chan struct{})
		var workers sync.WaitGroup
		for range cores {
			workers.Go(func() { serve(jobs, stopped) })
		}
		defer workers.Wait()
		defer close(jobs)
		defer close(stopped)

		var pending []chan Out
		for item := range items {
			if len(pending) == cap(jobs) {
				if !yield(<-pending[0]) {
					return
				}
				pending = pending[1:]
			}
			result := make(chan Out, 1)
			pending = append(pending, result)
			jobs <- func() { result <- work(item) }
		}
		for _, result := range pending {
			if !yield(<-result) {
				return
			}
		}
	}
}

func serve(jobs <-chan func(), stopped <-chan struct{}) {
	for job := range jobs {
		select {
		case <-stopped:
		default:
			job()
		}
	}
}
