package federate

import (
	"cmp"
	"context"
	"errors"
	"time"
)

// Evoke is the standard's evokeMultipleCallbacks. Evoke waits for callbacks and runs them until minDuration has
// elapsed, and then runs those that have already arrived until maxDuration has elapsed. One queued callback runs
// even if both durations are zero. The result reports whether callbacks remain. Like Receive, Evoke first calls
// [Federate.Ready].
func (f *Federate) Evoke(ctx context.Context, minDuration, maxDuration time.Duration) (more bool, err error) {
	c, start := &f.conn, time.Now()
	c.mu.Lock()
	defer c.mu.Unlock()
	dequeuedCount := c.dequeuedCount
	if err := f.awaitStartBarrier(ctx); err != nil {
		return false, err
	}
	if err := f.receiveUntilDeadline(ctx, start.Add(minDuration)); err != nil {
		return false, err
	}
	c.write()
	err = f.receiveUntil(ctx, func() bool {
		more = c.hasCallback()
		return !more || ctx.Err() != nil || c.dequeuedCount != dequeuedCount && time.Since(start) >= maxDuration
	})
	if err == nil && !more {
		return false, c.lostErr
	}
	return more, cmp.Or(err, ctx.Err())
}

func (f *Federate) receiveUntilDeadline(ctx context.Context, deadline time.Time) error {
	deadlineCtx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	if err := f.receiveUntil(deadlineCtx, func() bool { return deadlineCtx.Err() != nil }); err != nil && !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return ctx.Err()
}
