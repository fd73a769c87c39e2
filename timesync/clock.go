package timesync

// Mode is a kind of time advance request. The values are in the standard's order.
type Mode uint8

// The modes. A grant through an "available" mode, or a flush, leaves the granted
// time open: more messages may come at it, and with zero lookahead be sent at it.
const (
	TimeAdvance Mode = iota
	TimeAdvanceAvailable
	NextMessage
	NextMessageAvailable
	FlushQueue
)

// canGrantEarly reports whether a message can make the grant earlier than the request.
func (m Mode) canGrantEarly() bool { return m >= NextMessage }

// getOpenBound returns the minimum timestamp that a grant of t leaves open.
func (m Mode) getOpenBound(t Time) Time {
	if m == TimeAdvance || m == NextMessage {
		return t.getSuccessor()
	}
	return t
}

// Clock is one federate's logical time state. The RTI keeps one for each
// federate, and a client keeps a copy to check its own calls.
type Clock struct {
	Now        Time
	Lookahead  Time
	Regulating bool
	Advancing  bool
	Mode       Mode // of the latest request

	requested Time
	// sendBound is the minimum timestamp that may be sent after the grant. It never decreases, so a smaller lookahead takes
	// effect only as time advances.
	sendBound Time
}

// NewClock returns a clock at time zero.
func NewClock(kind Kind) Clock {
	return Clock{Now: kind.Initial(), Lookahead: kind.Initial()}
}

// Regulate records that regulation has been enabled at time t.
func (c *Clock) Regulate(t, lookahead Time) {
	c.Regulating, c.Now, c.Lookahead, c.sendBound = true, t, lookahead, t.Add(lookahead)
}

// SetLookahead changes the lookahead of a clock that is not advancing.
func (c *Clock) SetLookahead(lookahead Time) {
	c.Lookahead, c.sendBound = lookahead, max(c.sendBound, c.Now.Add(lookahead))
}

// ActualLookahead is the lookahead in force, which exceeds Lookahead for a while after a decrease.
func (c *Clock) ActualLookahead() Time {
	if c.sendBound <= max(c.Now.Add(c.Lookahead), c.Now.getSuccessor()) {
		return c.Lookahead
	}
	sendBound := min(c.sendBound, c.Now.Kind().Final())
	if c.Now.Kind() == FloatTime {
		return Float(sendBound.Float64() - c.Now.Float64())
	}
	return sendBound - c.Now
}

// Request starts an advance to t, which is not before Now.
func (c *Clock) Request(mode Mode, t Time) {
	c.Advancing, c.Mode, c.requested = true, mode, t
}

// Grant ends the advance at t.
func (c *Clock) Grant(t Time) {
	c.Advancing, c.Now, c.sendBound = false, t, c.getSendBoundAt(t)
}

// Earliest is the minimum timestamp that a regulating federate may send now.
func (c *Clock) Earliest() Time {
	if c.Advancing {
		return c.getSendBoundAt(c.requested)
	}
	return c.sendBound
}

// MayRetract reports whether a message at t is later than Earliest, or would be after an early grant.
func (c *Clock) MayRetract(t Time) bool {
	return t > c.sendBound && (!c.Advancing || c.Mode.canGrantEarly() || t > c.getSendBoundAt(c.requested))
}

// getSendBoundAt returns the value that sendBound would have after a grant of t.
func (c *Clock) getSendBoundAt(t Time) Time {
	return max(c.sendBound, t.Add(c.Lookahead), c.Mode.getOpenBound(t))
}

// Requested is the time that the latest request asked for.
func (c *Clock) Requested() Time { return c.requested }
