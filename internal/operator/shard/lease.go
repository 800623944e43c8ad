package shard

import (
	"context"
	"sync"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// lease is one bucket's lock, and notes when it was last renewed.
type lease struct {
	resourcelock.Interface
	options Options
	log     logr.Logger
	gained  func()

	// mu guards the rest.
	mu sync.Mutex
	// term ends when the Lease is lost, by end or by the elector.
	term    context.Context
	end     context.CancelFunc
	renewed time.Time
}

func (l *lease) run(ctx context.Context) {
	// A run stops within RenewDeadline of the last renewal: the pause before the next, and the time that one is given.
	retry := l.options.RenewDeadline / 3
	for ctx.Err() == nil {
		election, end := context.WithCancel(logr.NewContext(ctx, l.log.V(1)))
		leaderelection.RunOrDie(election, leaderelection.LeaderElectionConfig{
			Lock: l, LeaseDuration: l.options.LeaseDuration,
			RenewDeadline: l.options.RenewDeadline - retry, RetryPeriod: retry,
			Callbacks: leaderelection.LeaderCallbacks{
				OnStartedLeading: func(term context.Context) {
					l.mu.Lock()
					l.term, l.end = term, end
					l.mu.Unlock()
					l.gained()
				},
				OnStoppedLeading: func() {},
			},
		})
		end()
		if ctx.Err() == nil {
			l.log.Info("lost the lease " + l.Describe() + ", and stands for it again")
		}
	}
	l.release(context.WithoutCancel(ctx))
}

// current returns the term if the Lease is surely held. A process that was
// frozen wakes up before its elector has noticed, so the clock is asked too.
func (l *lease) current() context.Context {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.term == nil || l.term.Err() != nil {
		return nil
	}
	if time.Since(l.renewed) > l.options.RenewDeadline {
		l.end()
		return nil
	}
	return l.term
}

func (l *lease) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.renewing(func() error { return l.Interface.Create(ctx, record) })
}

func (l *lease) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.renewing(func() error { return l.Interface.Update(ctx, record) })
}

func (l *lease) renewing(write func() error) error {
	sent := time.Now()
	err := write()
	if err == nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.renewed = sent
	}
	return err
}

// release spares the next holder the wait. If it fails, the Lease runs out instead.
func (l *lease) release(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, l.options.RenewDeadline)
	defer cancel()
	record, _, err := l.Get(ctx)
	if err == nil && record.HolderIdentity == l.Identity() {
		now := metav1.Now()
		err = l.Interface.Update(ctx, resourcelock.LeaderElectionRecord{
			LeaderTransitions: record.LeaderTransitions, LeaseDurationSeconds: 1, AcquireTime: now, RenewTime: now,
		})
	}
	if err != nil {
		l.log.V(1).Info("could not release the lease " + l.Describe() + ": " + err.Error())
	}
}
