package historycheck

import (
	"math"
	"slices"
)

// checkProgress fails if l was left waiting for a grant that no federate could still prevent.
func (h history) checkProgress(l *federateHistory) error {
	c := &l.clock
	if !l.endsIdle() || !c.isWaiting() {
		return nil
	}
	regulators := slices.DeleteFunc(slices.Clone(h), func(r *federateHistory) bool { return !r.endsIdle() || !r.clock.regulating && !r.clock.enabling })
	if !slices.ContainsFunc(regulators, func(r *federateHistory) bool { return r.clock.request == nil && !r.clock.enabling }) {
		return l.newViolation(ErrLiveness, len(l.Entries)-1, "every regulating federate waits too, so one of them could be granted")
	}
	if bound := h.computeLowerBound(l, regulators); c.getRequiredBound() <= bound {
		return l.newViolation(ErrLiveness, len(l.Entries)-1, "the federate waits at %d for %v, and nothing can be sent before %d", c.now, c.request, bound/2)
	}
	return nil
}

func (c *clock) isWaiting() bool { return c.request != nil || c.enabling || c.constraining }

// getRequiredBound returns a lower bound on incoming timestamps that is sufficient to end the wait.
func (c *clock) getRequiredBound() instant {
	switch {
	case c.enabling && (c.constrained || c.constraining):
		return math.MaxInt64 // the RTI chooses the time
	case c.constraining:
		return toInstant(c.now)
	case !c.constrained || c.mode == Flush:
		return 0
	}
	return c.mode.getOpenInstant(c.request.Time)
}

// computeLowerBound returns an instant before which no other federate can send. The next event
// times are iterated to a fixed point, which is slow but simple to verify.
func (h history) computeLowerBound(l *federateHistory, regulators []*federateHistory) instant {
	nextEventTimes := make([]int64, len(regulators))
	for i, r := range regulators {
		nextEventTimes[i] = h.getNextEventTime(r)
	}
	for range regulators {
		for i, r := range regulators {
			if c := &r.clock; c.request != nil && c.constrained && c.mode.isInterruptible() {
				nextEventTimes[i] = max(c.now, min(nextEventTimes[i], int64(getMinOutputBound(regulators, nextEventTimes, r)/2)))
			}
		}
	}
	return getMinOutputBound(regulators, nextEventTimes, l)
}

func getMinOutputBound(regulators []*federateHistory, nextEventTimes []int64, except *federateHistory) instant {
	minBound := instant(math.MaxInt64 - 1)
	for i, r := range regulators {
		if r != except {
			minBound = min(minBound, max(toInstant(nextEventTimes[i]+r.clock.lookahead), r.clock.mode.getOpenInstant(nextEventTimes[i])))
		}
	}
	return minBound
}

// getNextEventTime returns the earliest time at which l can next act, given the messages sent so far.
func (h history) getNextEventTime(l *federateHistory) int64 {
	c := &l.clock
	if c.request == nil {
		return c.now
	}
	earliest := c.request.Time
	for _, sender := range h {
		for i := range sender.sent {
			if m := &sender.sent[i]; c.mode.isInterruptible() && sender != l && m.ServiceMode == Ordered && toInstant(m.Time) >= c.open && m.retraction != Retracted && m.findReceipt(l) == nil {
				earliest = min(earliest, m.Time)
			}
		}
	}
	return earliest
}
