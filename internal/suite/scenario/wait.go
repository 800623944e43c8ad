package scenario

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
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

// within repeats a check until it passes, and returns its last error once the time is up.
func within(ctx context.Context, limit time.Duration, check func() error) error {
	deadline := time.Now().Add(limit)
	return await(ctx, func() (bool, error) {
		last := time.Now().After(deadline)
		if err := check(); err == nil || last {
			return true, err
		}
		return false, nil
	})
}
