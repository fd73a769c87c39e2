package timesync_test

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/rtid/rtid/timesync"
)

// A flush is always due, so it shows the bound of any member, wherever its output bound is in the heap.
func TestBoundIsMinOutputBoundOfOtherFederates(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var c timesync.Coordinator[int, int]
		var members []*timesync.Member[int, int]
		for i, lookahead := range rapid.SliceOfN(rapid.Uint64Range(1, 50), 1, 20).Draw(t, "lookaheads") {
			m := c.Add(i, timesync.IntegerTime)
			m.Regulate(0, timesync.Time(lookahead))
			c.Update(m)
			members = append(members, m)
		}
		for _, m := range members {
			expected := timesync.Never
			for _, other := range members {
				if other != m {
					expected = min(expected, other.Lookahead)
				}
			}
			m.Request(timesync.FlushQueue, 0)
			c.Update(m)
			if due, bound := c.Due(); due != m || bound != expected || !m.TryGrant(bound) {
				t.Fatalf("member %d has the bound %v, expected %v", m.Federate, bound, expected)
			}
			c.Update(m)
		}
	})
}

// Due examines only the minimum output bound, which is not the bound of the member that has that minimum.
func TestSingleRegulatingFederateIsAlwaysDue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var c timesync.Coordinator[int, int]
		m := c.Add(0, timesync.IntegerTime)
		drawSmallTime := func(name string) timesync.Time { return timesync.Time(rapid.IntRange(0, 3).Draw(t, name)) }
		c.Regulate(m, drawSmallTime("lookahead"))
		for range 20 {
			for c.Update(m); m.Advancing || m.Constraining; c.Update(m) {
				due, bound := c.Due()
				if due != m || m.Deliver(bound) == nil && !m.TryGrant(bound) && !m.TryConstrain(bound) {
					t.Fatalf("%+v is left waiting", m.State())
				}
			}
			m.SetLookahead(drawSmallTime("lookahead"))
			if !m.Constrained && drawSmallTime("constrain") == 3 {
				m.Constraining = true
				continue
			}
			if m.Constrained {
				m.Queue.Add(new(timesync.Node[int]), m.Now+1+drawSmallTime("message"))
			}
			m.Request(timesync.Mode(rapid.IntRange(0, int(timesync.FlushQueue)).Draw(t, "mode")), m.Now+drawSmallTime("step"))
		}
	})
}
