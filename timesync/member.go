package timesync

// Member is a federate's time management state: a clock, and its queued messages of type M. F is the caller's own record of the federate.
//
// After changing a member, pass it to [Coordinator.Update].
type Member[F, M any] struct {
	Clock
	Federate F
	// Queue holds the timestamp-order messages not yet delivered.
	Queue Queue[M]
	// Constrained is set by a grant, once Constraining has asked for it.
	Constrained, Constraining bool
	// Paused suspends deliveries and grants while the federate is not accepting them.
	Paused bool

	// limit is the request, lowered to the first delivered message in a mode that stops early.
	limit Time
	// reached is the latest time granted or delivered in order, and deliveryBound is the minimum timestamp that can still be
	// delivered in order.
	reached, deliveryBound      Time
	outputBoundNode, waiterNode Node[*Member[F, M]]
}

// Request starts an advance to t, which is not before Now.
func (m *Member[F, M]) Request(mode Mode, t Time) {
	m.Clock.Request(mode, t)
	m.limit = t
}

// Target is the time that the pending request gets unless an earlier message comes.
func (m *Member[F, M]) Target() Time {
	if m.Mode.canGrantEarly() {
		_, first := m.Queue.First()
		return min(m.limit, first)
	}
	return m.limit
}

// Promise is the output lower bound: the minimum timestamp that a regulating member can send unless an earlier message wakes it.
func (m *Member[F, M]) Promise() Time {
	if m.Advancing {
		return m.getSendBoundAt(m.Target())
	}
	return m.sendBound
}

// getRequiredBound returns the bound at which m gets its next message or its grant. A message requires a bound beyond its
// timestamp, so that all simultaneous messages have arrived and can be ordered.
func (m *Member[F, M]) getRequiredBound() Time {
	switch {
	case !m.Advancing:
		return m.Now // to become constrained
	case !m.Constrained || m.Mode == FlushQueue:
		return 0
	}
	_, first := m.Queue.First()
	return min(first.getSuccessor(), m.Mode.getOpenBound(m.Target()))
}

// Standstill is the bound that grants the pending request at Now, if the request is a flush or is for no later time.
func (m *Member[F, M]) Standstill() Time { return m.Mode.getOpenBound(m.Now) }

// Due returns the message that Deliver would, and changes nothing.
func (m *Member[F, M]) Due(bound Time) *Node[M] {
	message, t := m.Queue.First()
	if !m.Advancing || m.Mode != FlushQueue && (t > m.Target() || bound < m.getRequiredBound()) {
		return nil
	}
	return message
}

// Deliver removes and returns the next message that bound makes safe, or nil.
func (m *Member[F, M]) Deliver(bound Time) *Node[M] {
	message, t := m.Queue.First()
	if message == nil || !m.Advancing {
		return nil
	}
	target := m.Target()
	if m.Mode != FlushQueue {
		deliveryBound := min(t.getSuccessor(), m.Mode.getOpenBound(target))
		if t > target || bound < deliveryBound {
			return nil
		}
		m.reached, m.deliveryBound = t, max(m.deliveryBound, deliveryBound)
	}
	m.limit = target
	m.Queue.Remove(message)
	return message
}

// TryGrant ends the advance if bound allows. Deliver must have returned nil for the same bound.
func (m *Member[F, M]) TryGrant(bound Time) bool {
	if !m.Advancing || bound < m.getRequiredBound() {
		return false
	}
	t := m.Target()
	if m.Constrained && m.Mode == FlushQueue {
		t = min(t, bound)
	}
	m.Grant(t)
	m.reached, m.deliveryBound = t, max(m.deliveryBound, m.Mode.getOpenBound(t))
	return true
}

// TryConstrain makes m constrained if it asked for that and no message can reach its past.
func (m *Member[F, M]) TryConstrain(bound Time) bool {
	if !m.Constraining || m.Advancing || bound < m.Now {
		return false
	}
	m.Constraining, m.Constrained = false, true
	m.reached, m.deliveryBound = m.Now, m.Now
	return true
}
