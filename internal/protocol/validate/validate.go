// Package validate holds the preconditions that both ends check: the RTI because clients
// are untrusted, and the client so that a call without a reply fails immediately.
package validate

import (
	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/proto/exception"
	"github.com/rtid/rtid/timesync"
)

// Time checks that t is a time of the clock's kind.
func Time(clock *timesync.Clock, t timesync.Time) error {
	if kind := clock.Now.Kind(); !kind.Holds(t) {
		return exception.InvalidLogicalTime.Errorf("the federation's times are %v, from 0 to %v", kind, kind.Final())
	}
	return nil
}

// Lookahead checks that lookahead is an interval of the clock's kind.
func Lookahead(clock *timesync.Clock, lookahead timesync.Time) error {
	if kind := clock.Now.Kind(); !kind.Holds(lookahead) {
		return exception.InvalidLookahead.Errorf("the federation's intervals are %v, from 0 to %v", kind, kind.Final())
	}
	return nil
}

// Granted checks that no advance is pending.
func Granted(clock *timesync.Clock) error {
	if clock.Advancing {
		return exception.InTimeAdvancingState.Errorf("the last request for time has not been granted yet")
	}
	return nil
}

// Advance checks that the clock may request an advance to t.
func Advance(clock *timesync.Clock, t timesync.Time) error {
	if err := Time(clock, t); err != nil {
		return err
	}
	if err := Granted(clock); err != nil {
		return err
	}
	if t < clock.Now {
		return exception.LogicalTimeAlreadyPassed.Errorf("%v is before the federate's time, %v", t, clock.Now)
	}
	return nil
}

// Send checks the size and timestamp of message, whose SentInOrder must have been set.
func Send(clock *timesync.Clock, message *wire.Message, valueBytes int) error {
	if size := valueBytes + len(message.Tag); size > wire.MaxPayloadBytes {
		return exception.LimitExceeded.Errorf("a message of %d bytes is over the limit of %d", size, wire.MaxPayloadBytes)
	}
	if !message.Timed {
		return nil
	}
	if err := Time(clock, message.Time); err != nil {
		return err
	}
	if message.SentInOrder && message.Time < clock.Earliest() {
		return exception.InvalidLogicalTime.Errorf("%v is too early: at time %v with lookahead %v, the earliest timestamp is %v",
			message.Time, clock.Now, clock.Lookahead, clock.Earliest())
	}
	return nil
}

// Published checks that class may be sent.
func Published(published bool, class string) error {
	if !published {
		return exception.InteractionClassNotPublished.Errorf("publish %s before sending it", class)
	}
	return nil
}
