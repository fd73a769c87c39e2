package timesync

import "slices"

// Coordinator decides grants for one federation, in O(log N) for each change.
//
// Each regulating member has an output lower bound ([Member.Promise]), and a member's bound is the minimum of the other
// members' output bounds. A member that waits for its next message can be woken by one, and then send before its output
// bound. That needs no search: the message's sender sends at or after its own output bound, so the global minimum still
// holds. The member with the minimum output bound sees only the second smallest, but it never requests more than its own
// output bound, which is all that a reply to its messages could undercut. So idle time is skipped in one step.
type Coordinator[F, M any] struct {
	members               []*Member[F, M]
	outputBounds, waiters Heap[*Member[F, M]]
}

// Add returns a new member at time zero, neither regulating nor constrained.
func (c *Coordinator[F, M]) Add(federate F, kind Kind) *Member[F, M] {
	m := &Member[F, M]{Clock: NewClock(kind), Federate: federate}
	m.outputBoundNode.Value, m.waiterNode.Value = m, m
	c.members = append(c.members, m)
	return m
}

// Remove removes m from the coordinator.
func (c *Coordinator[F, M]) Remove(m *Member[F, M]) {
	c.outputBounds.Remove(&m.outputBoundNode)
	c.waiters.Remove(&m.waiterNode)
	c.members = slices.DeleteFunc(c.members, func(other *Member[F, M]) bool { return other == m })
}

// Update must be called after a change to m or its queue.
func (c *Coordinator[F, M]) Update(m *Member[F, M]) {
	if m.Regulating {
		c.outputBounds.Set(&m.outputBoundNode, m.Promise())
	} else {
		c.outputBounds.Remove(&m.outputBoundNode)
	}
	if (m.Advancing || m.Constraining) && !m.Paused {
		c.waiters.Set(&m.waiterNode, m.getRequiredBound())
	} else {
		c.waiters.Remove(&m.waiterNode)
	}
}

// Due returns a member that can be given a message or a grant, with its bound,
// or nil. It returns the same member until that is served and updated.
func (c *Coordinator[F, M]) Due() (*Member[F, M], Time) {
	// Only the member with the minimum output bound has a later bound, and no member requires more than its own output bound.
	waiter, requiredBound := c.waiters.First()
	if _, bound := c.outputBounds.First(); waiter != nil && requiredBound <= bound {
		return waiter.Value, c.Bound(waiter.Value)
	}
	return nil, Never
}

// Bound is the minimum output lower bound of the members other than m.
func (c *Coordinator[F, M]) Bound(m *Member[F, M]) Time {
	return c.outputBounds.getMinTimeExcept(&m.outputBoundNode)
}

// Regulate makes m regulating, and starts its advance to a time from which it cannot send into any member's past: its
// current time if that suffices, or else the latest time that a constrained member has reached.
func (c *Coordinator[F, M]) Regulate(m *Member[F, M], lookahead Time) {
	var reached, deliveryBound Time
	for _, other := range c.members {
		if other.Constrained {
			reached, deliveryBound = max(reached, other.reached), max(deliveryBound, other.deliveryBound)
		}
	}
	start := m.Now
	if start.Add(lookahead) < deliveryBound {
		start = max(start, reached)
	}
	m.Regulating, m.Lookahead, m.sendBound = true, lookahead, max(start.Add(lookahead), deliveryBound)
	m.Request(TimeAdvanceAvailable, start)
}

// GALT is the minimum timestamp that other members could still send to m, or [Never] if none regulates. Unlike Bound it
// accounts for every member that a message could wake, so it takes O(N).
func (c *Coordinator[F, M]) GALT(m *Member[F, M]) Time {
	galt := Never
	for _, other := range c.members {
		if other != m && other.Regulating {
			galt = min(galt, c.Floor(other), other.Now.Kind().Final())
		}
	}
	return galt
}

// Floor is the minimum timestamp that a regulating member could still send, even if a message wakes it.
func (c *Coordinator[F, M]) Floor(m *Member[F, M]) Time {
	if m.Advancing && m.Constrained && m.Mode.canGrantEarly() {
		return m.getSendBoundAt(min(c.Bound(m), m.Target()))
	}
	return m.Promise()
}

// Crossing reports whether m has received all its messages up to time t, and waits only for a delivery or grant beyond t.
func (c *Coordinator[F, M]) Crossing(m *Member[F, M], t Time) bool {
	_, first := m.Queue.First()
	return m.Advancing && first > t && m.Mode.getOpenBound(m.Target()) > t && c.Bound(m) > t
}
