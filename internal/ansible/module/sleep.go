package module

import (
	"context"
	"time"
)

// Seconds converts an argument to a duration, holding it below the largest one.
func Seconds(seconds float64) time.Duration {
	const century = 100 * 365 * 24 * 60 * 60
	return time.Duration(min(max(seconds, 0), century) * float64(time.Second))
}

// Sleep lets time pass as a wait of the run, and fails when ctx ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	if d <= 0 {
		return context.Cause(ctx)
	}
	defer Waiting(ctx)()
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
