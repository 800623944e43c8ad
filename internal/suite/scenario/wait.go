package scenario

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/reeve/reeve/internal/harness/idle"
)

// await polls until the condition holds or fails, or the context ends with its cause.
func await(ctx context.Context, done func() (bool, error)) error {
	pace := wait.Backoff{Duration: 2 * time.Millisecond, Factor: 1.5, Steps: 100, Cap: 100 * time.Millisecond}
	err := pace.DelayFunc().Until(ctx, true, true, func(context.Context) (bool, error) { return done() })
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// within repeats a check until it passes or its error is final, or the idle clock has run for the limit.
func within(ctx context.Context, limit time.Duration, check func() (final bool, err error)) error {
	deadline := idle.Now() + limit
	return await(ctx, func() (bool, error) {
		last := idle.Now() > deadline
		if final, err := check(); err == nil || final || last {
			return true, err
		}
		return false, nil
	})
}
