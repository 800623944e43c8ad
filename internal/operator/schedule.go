package operator

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/reeve/reeve/internal/kube"
	"github.com/reeve/reeve/internal/record"
)

// cause is why a run was asked for. It becomes a trigger only when the run begins, as that may take a request.
type cause struct {
	reason record.Reason
	// notice is set for a change to a child, or to an object that the role read.
	notice *kube.Notice
	// before is the resource as it was before an edit.
	before *kube.Object
}

// weight decides which of the causes of one run is named. Of equal ones it is the first.
func (c cause) weight() int {
	switch {
	case c.reason == "":
		return 0
	case c.notice != nil || c.reason == record.Retry:
		return 1
	case c.reason == record.Rerun || c.reason == record.Resumed || c.reason == record.Deleted:
		return 3
	}
	return 2
}

// trigger says what changed, given the version of the resource that is about to run.
func (c cause) trigger(ctx context.Context, owner *kube.Owner, object *kube.Object) record.Trigger {
	if c.notice != nil {
		return owner.Explain(ctx, *c.notice)
	}
	trigger := record.Trigger{Reason: c.reason}
	if c.before != nil {
		trigger.Fields, trigger.Manager = kube.ChangedFields(c.before, object)
	}
	return trigger
}

// schedule is why and when a resource runs next. The queue decides; this is what it was told.
type schedule struct {
	// mu guards the rest. kube's locks may be held while it is taken, so nothing is called under it.
	mu    sync.Mutex
	cause cause
	// due says that a run was asked for at once, and drifted that a child asked.
	due, drifted bool
	// next is when the first timer runs out, and nextReason is that timer's.
	next       time.Time
	nextReason record.Reason
	// holdBack delays the run that a child's change starts. See [damper].
	holdBack time.Duration
}

// ask notes a request for a run after a delay, and returns the delay, which a child's may lengthen.
func (s *schedule) ask(why cause, delay time.Duration) time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	if why.weight() > s.cause.weight() {
		s.cause = why
	}
	if why.notice != nil {
		s.drifted, delay = true, max(delay, s.holdBack)
	}
	if delay == 0 {
		s.due = true
	} else {
		s.setTimer(why.reason, delay)
	}
	return delay
}

// plan notes the timer that the end of a run sets. A delay of 0 is none.
func (s *schedule) plan(reason record.Reason, delay, holdBack time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.holdBack = holdBack
	if delay > 0 {
		s.setTimer(reason, delay)
	}
}

func (s *schedule) setTimer(reason record.Reason, delay time.Duration) {
	at := time.Now().Add(delay)
	if s.next.IsZero() || at.Before(s.next) {
		s.next, s.nextReason = at, reason
	}
}

// take returns the cause of the run that begins, and clears the schedule for the next.
func (s *schedule) take() (why cause, drifted bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	why, drifted = s.cause, s.drifted
	why.reason = cmp.Or(why.reason, s.nextReason, record.Period)
	s.cause, s.due, s.drifted, s.next, s.nextReason = cause{}, false, false, time.Time{}, ""
	return why, drifted
}

func (s *schedule) describe(into *Resource) {
	s.mu.Lock()
	defer s.mu.Unlock()
	into.Busy, into.NextRun, into.NextReason = into.Busy || s.due, s.next, s.nextReason
}
