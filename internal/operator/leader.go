package operator

import (
	"context"
	"errors"
	"os"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

var errLeaseLost = errors.New("the operator lost its Lease")

// mayWrite is asked before each write for a resource.
func (o *Operator) mayWrite(key types.NamespacedName) error {
	if !o.shard.Holds(key) || o.leader != nil && o.leader.current() == nil {
		return errLeaseLost
	}
	return nil
}

// leaderLock is the manager's Lease, and knows whether it is surely held. The manager does
// not say so while it shuts down, nor in time after the process was frozen.
type leaderLock struct {
	resourcelock.Interface
	// validFor is how long a renewal counts. It ends before a standby may take over.
	validFor time.Duration

	// mu guards the rest.
	mu sync.Mutex
	// term is nil while the Lease is not held, and end ends it.
	term    context.Context
	end     context.CancelFunc
	expires time.Time
	expiry  *time.Timer
}

// newLeaderLock needs the manager's options to name the Lease, its namespace and its times.
func (o *Operator) newLeaderLock() (*leaderLock, error) {
	m := o.options.Manager
	host, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	holder := resourcelock.ResourceLockConfig{
		Identity: host + "_" + string(uuid.NewUUID()), EventRecorder: o.events.recorder,
	}
	lock, err := resourcelock.NewFromKubeconfig(resourcelock.LeasesResourceLock,
		m.LeaderElectionNamespace, m.LeaderElectionID, holder, o.cluster.Config(), *m.RenewDeadline)
	if err != nil {
		return nil, err
	}
	lock.(*resourcelock.LeaseLock).Labels = m.LeaderElectionLabels
	return &leaderLock{Interface: lock, validFor: min(*m.RenewDeadline+*m.RetryPeriod, *m.LeaseDuration)}, nil
}

func (l *leaderLock) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	lease, raw, err := l.Interface.Get(ctx)
	if err == nil && lease.HolderIdentity != l.Identity() {
		l.lose()
	}
	return lease, raw, err
}

func (l *leaderLock) Create(ctx context.Context, lease resourcelock.LeaderElectionRecord) error {
	return l.renew(ctx, lease, l.Interface.Create)
}

func (l *leaderLock) Update(ctx context.Context, lease resourcelock.LeaderElectionRecord) error {
	return l.renew(ctx, lease, l.Interface.Update)
}

func (l *leaderLock) renew(ctx context.Context, lease resourcelock.LeaderElectionRecord,
	write func(context.Context, resourcelock.LeaderElectionRecord) error,
) error {
	if lease.HolderIdentity != l.Identity() {
		// The Lease is being given up.
		l.lose()
		return write(ctx, lease)
	}
	sent := time.Now()
	if err := write(ctx, lease); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.term == nil {
		l.term, l.end = context.WithCancel(context.Background())
	}
	if l.expiry != nil {
		l.expiry.Stop()
	}
	l.expires = sent.Add(l.validFor)
	l.expiry = time.AfterFunc(time.Until(l.expires), func() { l.current() })
	return nil
}

// current returns the term, or nil. It ends one whose time is up.
func (l *leaderLock) current() context.Context {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.term != nil && !time.Now().Before(l.expires) {
		l.end()
		l.term = nil
	}
	return l.term
}

func (l *leaderLock) lose() {
	l.mu.Lock()
	l.expires = time.Time{}
	l.mu.Unlock()
	l.current()
}

// hold reports whether the Lease is held. Until release is called, losing it calls abort.
func (l *leaderLock) hold(abort context.CancelCauseFunc) (release func() bool, held bool) {
	term := l.current()
	if term == nil {
		return nil, false
	}
	return context.AfterFunc(term, func() { abort(errLeaseLost) }), true
}
