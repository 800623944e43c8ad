package rabbitmq

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/value"
)

const (
	// defaultLag, in seconds, outlasts a queue's report and the management
	// plugin's collection of it, which by default come every 5 s each.
	defaultLag = 12.0
	// withTotals counts a classic queue's messages as they are now, and a quorum queue's as it last reported them.
	withTotals = withoutStatistics + "&enable_queue_totals=true"
)

// errGone ends the watch over a queue that somebody else has deleted.
var errGone = errors.New("the queue is gone")

// removeIfEmpty deletes a queue that has no consumer and no message, ready or unacknowledged.
//
// The broker's own guards are not enough. On a classic queue they overlook
// unacknowledged messages, a quorum queue refuses them, and a stream ignores them.
func (t *task) removeIfEmpty(ctx context.Context, at path) error {
	queue, err := t.get(ctx, at+withTotals)
	if queue == nil {
		return err
	}
	if text(queue, "type") == "classic" {
		err = t.removeClassic(ctx, at, queue)
	} else if err = t.awaitQuiet(ctx, at, text(queue, "type")); err == nil {
		err = t.remove(ctx, at)
	}
	if err == nil || errors.Is(err, errGone) {
		return nil
	}
	return fmt.Errorf("the queue %q in vhost %q is not deleted: %w", t.Args.Str("name"), t.Args.Str("vhost"), err)
}

func (t *task) removeClassic(ctx context.Context, at path, queue *value.Dict) error {
	if err := vacancy(queue, "messages"); err != nil {
		return err
	}
	if t.Check {
		// The broker cannot be asked whether it would refuse, so its statistics must do.
		statistics, err := t.get(ctx, at)
		if err != nil {
			return err
		}
		if err := vacancy(statistics, "consumers"); err != nil && !errors.Is(err, errUncounted) {
			return err
		}
	}
	return t.remove(ctx, at+"?if-empty=true&if-unused=true")
}

// awaitQuiet watches a queue whose counts lag for longer than they lag, and
// fails at the first sign of use. That leaves unseen what came in the last
// seconds, but a quorum queue's log shows it at once.
func (t *task) awaitQuiet(ctx context.Context, at path, kind string) error {
	overview, err := t.get(ctx, "overview?columns=disable_stats")
	if err != nil {
		return err
	}
	hasStatistics := overview.Dig("disable_stats") != true
	if !hasStatistics && kind != "quorum" {
		return fmt.Errorf("the broker's management statistics are off, so it cannot tell whether a %s is empty: "+
			"turn them on, or pass force: true", kind)
	}
	before, err := t.logPosition(ctx, kind)
	if err != nil {
		return err
	}
	for deadline := time.Now().Add(module.Seconds(t.Args.Float("statistics_lag"))); ; {
		left := time.Until(deadline)
		err := t.reportedVacancy(ctx, at, kind, hasStatistics)
		if err != nil && (left <= 0 || !errors.Is(err, errUncounted)) {
			return err
		}
		if left <= 0 {
			break
		}
		if err := module.Sleep(ctx, min(left, time.Second)); err != nil {
			return err
		}
	}
	after, err := t.logPosition(ctx, kind)
	if err == nil && after != before {
		err = errors.New("it was used a moment ago, and may hold messages that are not counted yet")
	}
	if err == nil && !hasStatistics {
		t.Task.Warn("the broker's management statistics are off, so the queue is known to be empty, but not to be unused")
	}
	return err
}

// reportedVacancy consults a quorum queue's totals first, as they are fresher than its statistics. A stream has none.
func (t *task) reportedVacancy(ctx context.Context, at path, kind string, hasStatistics bool) error {
	check := func(at path, counts ...string) error {
		queue, err := t.get(ctx, at)
		if queue == nil {
			return cmp.Or(err, errGone)
		}
		return vacancy(queue, counts...)
	}
	if kind == "quorum" {
		if err := check(at+withTotals, "messages"); err != nil || !hasStatistics {
			return err
		}
	}
	return check(at, "messages", "consumers")
}

var errUncounted = errors.New("the broker has no count")

// vacancy fails unless the counts are there and are 0. A new queue has none, and neither has one whose node is down.
func vacancy(queue *value.Dict, counts ...string) error {
	for _, name := range counts {
		count, ok := queue.Dig(name).(int64)
		switch {
		case !ok:
			return fmt.Errorf("%w of its %s", errUncounted, name)
		case count == 0:
		case name == "consumers":
			return fmt.Errorf("it is in use (consumers: %d)", count)
		case text(queue, "type") == "stream":
			return fmt.Errorf("it is not empty (messages: %d), and reading a stream does not empty it", count)
		default:
			return fmt.Errorf("it is not empty (ready messages: %s, unacknowledged: %s)", text(queue, "messages_ready"),
				text(queue, "messages_unacknowledged"))
		}
	}
	// The counts of a queue that is not running may be old, or made up.
	state := text(queue, "state")
	if state != "running" && state != "idle" && state != "" {
		return fmt.Errorf("its state is %s, so its counts cannot be trusted", state)
	}
	return nil
}

// logPosition is the end of a quorum queue's Raft log, which every publish and
// delivery moves. It is 0 for another type, and on a broker that does not tell.
func (t *task) logPosition(ctx context.Context, kind string) (position int64, err error) {
	if kind != "quorum" {
		return 0, nil
	}
	members, err := t.list(ctx, path("queues/quorum").join(t.Args.Str("vhost"), t.Args.Str("name"), "status"))
	for _, member := range members {
		index, _ := member.Dig("Last Log Index").(int64)
		position = max(position, index)
	}
	return position, err
}
