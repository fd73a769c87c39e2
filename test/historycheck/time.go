package historycheck

import (
	"cmp"
	"slices"
)

// instant is a time doubled, so that an odd one stands for "just after".
type instant int64

func toInstant(t int64) instant { return instant(2 * t) }

// getOpenInstant returns the first instant at which a message may arrive after a grant of t.
func (mode ServiceMode) getOpenInstant(t int64) instant {
	if mode == Advance || mode == Next {
		return toInstant(t) + 1
	}
	return toInstant(t)
}

func (mode ServiceMode) isInterruptible() bool { return mode != Advance && mode != AdvanceAvailable }

// clock is a federate's time management state.
type clock struct {
	now, lookahead int64
	open           instant // the earliest instant at which a message may arrive
	request        *Entry
	mode           ServiceMode // of the latest request

	enabling, regulating, constraining, constrained, lost bool
}

type grant struct {
	index int
	open  instant
}

// checkTime applies each entry to the clock, and checks the grants and timestamp-order deliveries.
func (l *federateHistory) checkTime() error {
	var delivered []int // the indexes of the ordered messages in this advance
	for index, e := range l.Entries {
		var err error
		switch {
		case e.Kind == Receive && e.ServiceMode == Ordered:
			err, delivered = l.checkArrival(index), append(delivered, index)
		case e.Kind == Grant:
			err, delivered = l.checkGrant(index, delivered), delivered[:0]
		case (e.Kind == Regulating || e.Kind == Constrained) && (e.Time < l.clock.now || l.clock.lost):
			err = l.newViolation(ErrGrant, index, "the federate was at time %d; connection lost: %t", l.clock.now, l.clock.lost)
		case e.Kind == Regulating:
			delivered = delivered[:0]
		}
		if err != nil {
			return err
		}
		l.clock.applyEntry(&l.Entries[index])
		if e.Kind == Grant && l.clock.constrained {
			l.grants = append(l.grants, grant{index, l.clock.open})
		}
	}
	return nil
}

func (c *clock) applyEntry(e *Entry) {
	switch e.Kind {
	case Regulate:
		c.enabling, c.lookahead, c.mode = true, e.Time, AdvanceAvailable
	case Regulating:
		c.enabling, c.regulating, c.now, c.open = false, true, e.Time, max(c.open, toInstant(e.Time))
	case Lookahead:
		c.lookahead = e.Time
	case Unregulate:
		c.regulating = false
	case Constrain:
		c.constraining = true
	case Constrained:
		c.constraining, c.constrained, c.now, c.open = false, true, e.Time, toInstant(e.Time)
	case Unconstrain:
		c.constrained = false
	case Request:
		c.request, c.mode = e, e.ServiceMode
	case Receive:
		if e.ServiceMode == Ordered && c.mode != Flush {
			c.open = toInstant(e.Time)
		}
	case Grant:
		c.request, c.now, c.open = nil, e.Time, max(c.open, c.mode.getOpenInstant(e.Time))
	case Lost:
		c.lost = true
	}
}

func (l *federateHistory) checkArrival(index int) error {
	switch c, t := &l.clock, l.Entries[index].Time; {
	case len(l.constraints) == 0 || index < l.constraints[0].from:
		return l.newViolation(ErrCausal, index, "the federate was never constrained")
	case c.request == nil && !c.enabling:
		return l.newViolation(ErrCausal, index, "the federate had no pending advance request")
	case toInstant(t) < c.open:
		return l.newViolation(ErrCausal, index, "the timestamp is in the past of the federate, which had reached %d", c.open/2)
	case c.request != nil && c.mode != Flush && t > c.request.Time:
		return l.newViolation(ErrCausal, index, "the federate had requested only time %d", c.request.Time)
	}
	return nil
}

func (l *federateHistory) checkGrant(index int, delivered []int) error {
	c, t := &l.clock, l.Entries[index].Time
	switch {
	case c.lost:
		return l.newViolation(ErrGrant, index, "the federate had lost its connection")
	case c.request == nil:
		return l.newViolation(ErrGrant, index, "the federate had no pending advance request")
	}
	expectedTime := c.request.Time
	for _, p := range delivered {
		if c.mode.isInterruptible() {
			expectedTime = min(expectedTime, l.Entries[p].Time)
		}
	}
	if t < c.now || t > expectedTime || t < expectedTime && c.mode != Flush {
		return l.newViolation(ErrGrant, index, "the federate was at time %d, and a grant of %d was expected for %v", c.now, expectedTime, c.request)
	}
	return l.checkTies(delivered, c.mode.getOpenInstant(t))
}

// checkTies covers the times that a grant closes. At the others, more messages could have come at any moment.
func (l *federateHistory) checkTies(delivered []int, open instant) error {
	if l.clock.mode == Flush {
		return nil
	}
	delivered = slices.DeleteFunc(delivered, func(p int) bool { return toInstant(l.Entries[p].Time) >= open })
	for i := 1; i < len(delivered); i++ {
		a, b := l.Entries[delivered[i-1]], l.Entries[delivered[i]]
		if cmp.Or(cmp.Compare(a.Time, b.Time), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Seq, b.Seq)) > 0 {
			return l.newViolation(ErrRepeatable, delivered[i], "the message must precede %v", a)
		}
	}
	return nil
}
