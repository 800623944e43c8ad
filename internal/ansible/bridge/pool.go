package bridge

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/budget"
)

const (
	maxWorkers = 4
	// patience is how long a call waits for a busy worker before it starts another, which costs far more than most
	// calls.
	patience = 250 * time.Millisecond
	// spareLife is how long a worker other than the last may stand idle.
	spareLife = time.Minute
	// closedLife is how long a closed pool keeps an idle worker, for the runs that are still under way.
	closedLife = time.Second
)

// affordableWorkers leaves most of a small container to the runs.
func affordableWorkers() int {
	const limitForEach = 192 << 20
	return int(min(max(budget.HeapLimit()/limitForEach, 2), maxWorkers))
}

// pool starts workers as they are needed, and lends each to one call at a time.
type pool struct {
	start func(context.Context) (*worker, error)

	// mutex guards the fields below, and each idle worker's timer.
	mutex sync.Mutex
	// idle has the worker that was used last at its end.
	idle             []*worker
	live             int
	starting, closed bool
	// changed, if anyone waits, is closed when a worker or a place for one is free.
	changed chan struct{}
}

func (p *pool) acquire(ctx context.Context) (*worker, error) {
	var impatient bool
	var timer <-chan time.Time
	for {
		w, changed := p.take(impatient)
		if w != nil {
			return w, nil
		} else if changed == nil {
			return p.grow(ctx)
		}
		if timer == nil {
			timer = time.After(patience)
		}
		resume := func() {}
		if impatient {
			resume = module.Waiting(ctx)
		}
		select {
		case <-changed:
		case <-timer:
			impatient = true
		case <-ctx.Done():
		}
		resume()
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
	}
}

// take returns an idle worker, or a channel to wait on, or neither if the caller is to start one.
func (p *pool) take(impatient bool) (*worker, <-chan struct{}) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for len(p.idle) > 0 {
		w := p.idle[len(p.idle)-1]
		p.idle = p.idle[:len(p.idle)-1]
		w.retire.Stop()
		if w.alive() {
			return w, nil
		}
		p.live--
	}
	if p.live == 0 || impatient && !p.starting && p.live < affordableWorkers() {
		p.live++
		p.starting = true
		return nil, nil
	}
	if p.changed == nil {
		p.changed = make(chan struct{})
	}
	return nil, p.changed
}

func (p *pool) grow(ctx context.Context) (*worker, error) {
	w, err := p.start(ctx)
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.starting = false
	if err != nil {
		p.live--
	}
	p.wake()
	return w, err
}

func (p *pool) wake() {
	if p.changed != nil {
		close(p.changed)
		p.changed = nil
	}
}

func (p *pool) release(w *worker) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	defer p.wake()
	if w.spoiled {
		w.kill()
		p.live--
		return
	}
	life := spareLife
	if p.closed {
		life = closedLife
	}
	p.idle, w.retire = append(p.idle, w), time.AfterFunc(life, func() { p.retire(w) })
}

func (p *pool) retire(w *worker) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	i := slices.Index(p.idle, w)
	if i >= 0 && (p.closed || len(p.idle) > 1) {
		p.idle = slices.Delete(p.idle, i, i+1)
		p.live--
		w.kill()
	}
}

// close ends the idle workers and waits for them. Others end soon after their last call.
func (p *pool) close() {
	p.mutex.Lock()
	idle := p.idle
	p.idle, p.closed, p.live = nil, true, p.live-len(idle)
	p.mutex.Unlock()
	for _, w := range idle {
		w.retire.Stop()
		w.kill()
		<-w.ended
	}
}
