package cluster

import (
	"context"
	"time"
)

// maxSampleAge limits the gRPC queries between all pairs of nodes. Probes also time out on an overloaded host, which those queries would load further.
const maxSampleAge = 30 * time.Second

// recordRoundTrip stores a sample. The cap keeps the response of a node that was paused from inflating timeouts.
func (n *Node) recordRoundTrip(m nodeState, sample time.Duration) {
	n.members.updateNode(m.nodeRecord, func(m *nodeState) { m.roundTrip, m.respondedAt = min(sample, n.config.FailureTimeout/4), time.Now() })
}

// ExtendTimeout adds to base a number of round trips to the live node with the longest round-trip time.
func (n *Node) ExtendTimeout(base time.Duration, roundTripCount int) time.Duration {
	var longest time.Duration
	for _, m := range n.members.listIncarnations() {
		if m.isAlive() {
			longest = max(longest, m.roundTrip)
		}
	}
	return base + time.Duration(roundTripCount)*longest
}

// startMeasurement measures the round-trip time to m in the background: over UDP,
// or over gRPC if no reply comes within probeTimeout, which memberlist fixes at its start.
// The gRPC query is skipped while m's latest response is younger than maxAge.
func (n *Node) startMeasurement(m nodeState, maxAge time.Duration) {
	n.tasks.startTask("probe "+m.Incarnation, func(ctx context.Context) {
		if n.probeUDP(m) || time.Since(m.respondedAt) < maxAge {
			return
		}
		n.tasks.startTask("measure "+m.Incarnation, func(context.Context) {
			requestedAt := time.Now()
			if _, err := n.queryNode(ctx, m); err == nil {
				n.recordRoundTrip(m, time.Since(requestedAt))
			}
		})
	})
}

// isRunning reports whether this very incarnation responds, to a probe or to a state exchange over TCP.
// A probe alone would take a lost datagram or a long round trip for the node's death.
func (n *Node) isRunning(m nodeState) bool {
	return n.probeUDP(m) || n.exchangeWith(m)
}

// exchangeWith reports whether m, and not a later incarnation at its address, responded to a state exchange.
func (n *Node) exchangeWith(m nodeState) bool {
	const exchangeRoundTrips = 2 // the TCP handshake, and the states
	dialledAt := time.Now()
	err := n.exchangeState(m.Gossip)
	current, _ := n.members.findByIncarnation(m.Incarnation)
	responded := err == nil && current.respondedAt.After(dialledAt)
	if responded {
		n.recordRoundTrip(m, time.Since(dialledAt)/exchangeRoundTrips)
	}
	return responded
}
