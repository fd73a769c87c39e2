package federate

import (
	"cmp"
	"context"

	"github.com/rtid/rtid/internal/protocol/validate"
	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/proto/exception"
	"github.com/rtid/rtid/timesync"
)

// Time is a logical time or interval. An integer time is its own value, as in
// 10 or Time(time.Second); a float time is made by [Float].
type Time = timesync.Time

// Float returns a time for a federation on HLAfloat64Time.
func Float(x float64) Time { return timesync.Float(x) }

// normalizeTime converts an untyped 0 to the initial value of the federation's time kind.
func (f *Federate) normalizeTime(t Time) Time {
	if t == 0 {
		return f.timeKind.Initial()
	}
	return t
}

// TimeKind returns the federation's logical time representation.
func (f *Federate) TimeKind() timesync.Kind { return f.timeKind }

// Now returns the federate's logical time, which is the time of its last grant.
func (f *Federate) Now() Time {
	f.conn.mu.Lock()
	defer f.conn.mu.Unlock()
	return f.clock.Now
}

// Advancing reports whether a time advance request is pending.
func (f *Federate) Advancing() bool {
	f.conn.mu.Lock()
	defer f.conn.mu.Unlock()
	return f.clock.Advancing
}

// Earliest returns the minimum timestamp that a regulating federate may send now.
func (f *Federate) Earliest() Time {
	f.conn.mu.Lock()
	defer f.conn.mu.Unlock()
	return f.clock.Earliest()
}

// Advance advances to time t, and runs the handlers of all messages up to and including t.
//
// Like the other four advance methods, Advance returns the granted time. If the wait fails, the request stays
// pending, and repeating the call resumes the wait.
func (f *Federate) Advance(ctx context.Context, t Time) (Time, error) {
	return f.advanceAndWait(ctx, timesync.TimeAdvance, t)
}

// AdvanceAvailable is like Advance, but more messages with timestamp t may follow the grant.
func (f *Federate) AdvanceAvailable(ctx context.Context, t Time) (Time, error) {
	return f.advanceAndWait(ctx, timesync.TimeAdvanceAvailable, t)
}

// NextMessage advances to the timestamp of the next timestamp-order message, or to t if t is earlier.
func (f *Federate) NextMessage(ctx context.Context, t Time) (Time, error) {
	return f.advanceAndWait(ctx, timesync.NextMessage, t)
}

// NextMessageAvailable is like NextMessage, but more messages at the granted time may follow the grant.
func (f *Federate) NextMessageAvailable(ctx context.Context, t Time) (Time, error) {
	return f.advanceAndWait(ctx, timesync.NextMessageAvailable, t)
}

// FlushQueue delivers every queued message regardless of its timestamp, and advances as far toward t as is safe,
// but not past the earliest of those messages.
func (f *Federate) FlushQueue(ctx context.Context, t Time) (Time, error) {
	return f.advanceAndWait(ctx, timesync.FlushQueue, t)
}

// Request requests a time advance without waiting. The grant takes effect in a later receiving call, such as AwaitGrant.
func (f *Federate) Request(ctx context.Context, mode timesync.Mode, t Time) error {
	f.conn.mu.Lock()
	defer f.conn.mu.Unlock()
	defer f.conn.flushInBackground()
	return f.requestAdvance(ctx, mode, f.normalizeTime(t))
}

// AwaitGrant runs handlers until no request is pending and no save or restore is in progress, and returns the federate's time.
func (f *Federate) AwaitGrant(ctx context.Context) (Time, error) {
	f.conn.mu.Lock()
	defer f.conn.mu.Unlock()
	return f.awaitGrant(ctx)
}

func (f *Federate) advanceAndWait(ctx context.Context, mode timesync.Mode, t Time) (Time, error) {
	f.conn.mu.Lock()
	defer f.conn.mu.Unlock()
	if err := f.awaitStartBarrier(ctx); err != nil {
		return f.clock.Now, err
	}
	if f.isReceiving {
		return f.clock.Now, errNestedReceive
	}
	if f.saves.inProgressErr != nil {
		if err := f.awaitSaveOrRestoreEnd(ctx); err != nil {
			return f.clock.Now, err
		}
	}
	t = f.normalizeTime(t)
	if isResumed := f.clock.Advancing && f.clock.Mode == mode && f.requestedTime == t; !isResumed {
		if err := f.requestAdvance(ctx, mode, t); err != nil {
			return f.clock.Now, err
		}
	}
	return f.awaitGrant(ctx)
}

// requestAdvance does not wait behind blocked sends: the wait for the grant, which runs handlers, flushes them.
func (f *Federate) requestAdvance(ctx context.Context, mode timesync.Mode, t Time) error {
	c := &f.conn
	if err := cmp.Or(ctx.Err(), c.lostErr, f.saves.inProgressErr); err != nil {
		return err
	}
	if err := f.awaitStartBarrier(ctx); err != nil {
		return err
	}
	if mode > timesync.FlushQueue {
		return exception.RTIinternalError.Errorf("there is no mode %d", mode)
	}
	if err := validate.Advance(&f.clock, t); err != nil {
		return err
	}
	f.clock.Request(mode, t)
	f.requestedTime = t
	c.unsent.Bytes = wire.AppendAdvance(c.unsent.Bytes, mode, t)
	c.write()
	return nil
}

func (f *Federate) awaitGrant(ctx context.Context) (Time, error) {
	err := f.receiveUntil(ctx, func() bool { return !f.clock.Advancing && f.saves.inProgressErr == nil })
	if err != nil {
		f.conn.flushInBackground()
	}
	return f.clock.Now, err
}
