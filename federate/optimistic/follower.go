package optimistic

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/proto/exception"
	"github.com/rtid/rtid/timesync"
	"github.com/rtid/rtid/timesync/pdes"
)

// followInterval is the minimum interval between a follower's time advance requests.
const followInterval = 20 * time.Millisecond

// follower is the clock of a kernel that serves no gateway. A follower is neither constrained nor regulating, and
// only advances to the committed time.
type follower[M any] struct {
	f             *federate.Federate
	requested     federate.Time
	lastRequestAt time.Time
}

// open disables any time regulation and constraint that the federate joined with.
func (c *follower[M]) open(ctx context.Context) error {
	return errors.Join(
		ignoreError(c.f.DisableRegulation(ctx), exception.TimeRegulationIsNotEnabled),
		ignoreError(c.f.DisableConstrained(ctx), exception.TimeConstrainedIsNotEnabled),
	)
}

// ignoreError returns nil if err matches ignored, and otherwise err.
func ignoreError(err, ignored error) error {
	if errors.Is(err, ignored) {
		return nil
	}
	return err
}

func (c *follower[M]) step(ctx context.Context, port pdes.Port[M]) (bool, error) {
	t := toFederateTime(port.Committed())
	if t <= c.requested || time.Since(c.lastRequestAt) < followInterval || c.f.Now() < c.requested {
		return false, nil
	}
	c.requested, c.lastRequestAt = t, time.Now()
	return false, c.f.Request(ctx, timesync.TimeAdvance, t)
}

func (c *follower[M]) close(context.Context) error { return nil }

// toFederateTime rounds seconds to nanoseconds, monotonically.
func toFederateTime(seconds float64) federate.Time {
	if seconds <= 0 {
		return 0
	}
	return federate.Time(federate.Float(min(seconds, 1e18)).Duration())
}

// toModelTime returns a time that toFederateTime maps to t or later. The loop matters after about a hundred days,
// when float64 seconds no longer have nanosecond resolution.
func toModelTime(t federate.Time) float64 {
	seconds := float64(t) / 1e9
	for toFederateTime(seconds) < min(t, timesync.IntegerTime.Final()) {
		seconds = math.Nextafter(seconds, math.Inf(1))
	}
	return seconds
}
