// Package realtime paces a federation's logical time by the wall clock.
package realtime

import (
	"context"
	"time"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/internal/base/syncutil"
	"github.com/rtid/rtid/timesync"
)

const (
	// coarseMargin is the final part of a wait that does not use Go's timers, whose resolution is a millisecond.
	coarseMargin = 5 * time.Millisecond
	// spinMargin is the final part of a wait that busy-waits, because the kernel's wake-ups are tens of microseconds late.
	spinMargin = 200 * time.Microsecond
	// pauseMargin is how far a run falls behind before the clock calls GetPausedTime.
	pauseMargin = 50 * time.Millisecond
)

// Clock waits for the wall-clock deadlines of simulated times, and records how late they were reached.
type Clock struct {
	Pace timesync.Pace
	// Period is the simulated time between steps.
	Period time.Duration
	// Origin is when time zero was due.
	Origin   time.Time
	Lateness timesync.Lateness
	// GetPausedTime, if set, returns the total time for which an operator has paused
	// the run. The clock does not catch up on that time. The call may be slow.
	GetPausedTime func() time.Duration

	accountedPause time.Duration // the largest result of GetPausedTime so far
	minLateness    time.Duration // the least lateness since the last call of GetPausedTime
}

// Start makes time zero due now.
func (c *Clock) Start() { c.Origin = time.Now() }

// WaitUntil returns when t is due, and never sooner unless ctx is done.
func (c *Clock) WaitUntil(ctx context.Context, t time.Duration) error {
	if remaining := c.getRemainingTime(t) - coarseMargin; remaining > 0 && !syncutil.Sleep(ctx, remaining) {
		return ctx.Err()
	}
	for remaining := c.getRemainingTime(t); remaining > 0; remaining = c.getRemainingTime(t) {
		if remaining > spinMargin {
			sleep(remaining - spinMargin)
		}
	}
	return nil
}

// RecordLateness records that the run has just reached t.
func (c *Clock) RecordLateness(t time.Duration) {
	lateness := -c.getRemainingTime(t)
	c.minLateness = min(c.minLateness, lateness)
	if c.GetPausedTime != nil && lateness > c.minLateness+pauseMargin {
		lateness -= c.discountPause(lateness)
		c.minLateness = -c.getRemainingTime(t)
	}
	c.Lateness.Add(lateness, c.Pace.Due(c.Period))
}

// discountPause shifts Origin by the part of lateness that operator pauses caused, and returns the shift.
func (c *Clock) discountPause(lateness time.Duration) time.Duration {
	paused := max(c.GetPausedTime(), c.accountedPause)
	shift := min(lateness, paused-c.accountedPause)
	c.Origin, c.accountedPause = c.Origin.Add(shift), paused
	return shift
}

// NextStep returns the first step after t.
func (c *Clock) NextStep(t time.Duration) time.Duration { return t - t%c.Period + c.Period }

func (c *Clock) getRemainingTime(t time.Duration) time.Duration {
	return c.Pace.Due(t) - time.Since(c.Origin)
}

// PacerJoinOption returns the join option for the federate of [Clock.PaceFederation]. The minimal lookahead lets no federate run ahead.
func PacerJoinOption() federate.Option { return federate.WithLookahead(1) }

// PaceFederation lets the federation take each step only when it is due. The grant arrives once
// the other federates have finished their earlier work, so the grant's lateness measures theirs.
func (c *Clock) PaceFederation(ctx context.Context, f *federate.Federate, until time.Duration) error {
	if err := f.Ready(ctx); err != nil {
		return err
	}
	c.Start()
	for t := f.Now().Duration(); t < until; c.RecordLateness(t) {
		t = min(c.NextStep(t), until)
		if err := c.WaitUntil(ctx, t); err != nil {
			return err
		}
		if _, err := f.Advance(ctx, federate.Time(t)); err != nil {
			return err
		}
	}
	return nil
}
