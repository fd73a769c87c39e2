package cluster

import (
	"context"
	"sync"
)

// seeds records the successful state exchanges with the addresses of [Config.Join]. A host name, an address
// without a port or a translated one equals no node's gossip address, so the member list cannot show that it was joined.
type seeds struct {
	mu sync.Mutex
	// joinedAt holds, by address, the member list's departure count before the last successful exchange.
	joinedAt map[string]uint64
}

func (s *seeds) isJoined(address string, departureCount uint64) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	count, joined := s.joinedAt[address]
	return joined && count == departureCount
}

func (s *seeds) markJoined(address string, departureCount uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.joinedAt == nil {
		s.joinedAt = map[string]uint64{}
	}
	s.joinedAt[address] = departureCount
}

// rejoinSeed exchanges state with address, unless that has succeeded since a node last departed.
func (n *Node) rejoinSeed(address string) {
	departureCount := n.members.departureCount.Load()
	if n.seeds.isJoined(address, departureCount) {
		return
	}
	n.tasks.startTask("join "+address, func(context.Context) {
		if n.exchangeState(address) == nil {
			n.seeds.markJoined(address, departureCount)
		}
	})
}
