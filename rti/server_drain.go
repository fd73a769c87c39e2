package rti

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/rtid/rtid/proto/exception"
)

// drainPollInterval is how often Drain counts the federates. Polling adds no cost to a resignation.
const drainPollInterval = 20 * time.Millisecond

// Drain permanently makes the server report NOT_SERVING and reject joins. It waits until
// every federate has left and its calls and replies have crossed the links between nodes, or
// ctx ends, and returns how many federates remain. Those are served as before, until Close.
func (s *Server) Drain(ctx context.Context) (remaining int) {
	s.draining.Store(true)
	s.health.Shutdown()
	s.log.Info("draining", "federates", s.countFederates())
	tick := time.NewTicker(drainPollInterval)
	defer tick.Stop()
	for (s.countFederates() > 0 || s.hasOpenLinks()) && ctx.Err() == nil {
		<-tick.C
	}
	return s.countFederates()
}

// hasOpenLinks reports whether a link from or to another node may still have data in flight.
// A relay closes its link once the leader has confirmed the departure of its last federate.
func (s *Server) hasOpenLinks() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.relays) > 0 || s.inboundLinkCount.Load() > 0
}

func (s *Server) countFederates() (count int) {
	s.mu.Lock()
	federations := slices.Collect(maps.Values(s.federations))
	for _, o := range s.relays {
		federations = append(federations, o.federation)
	}
	s.mu.Unlock()
	for _, fed := range federations {
		fed.mu.Lock()
		for f := range fed.federates {
			if !f.Resigned {
				count++
			}
		}
		fed.mu.Unlock()
	}
	return count
}

// checkNotDraining rejects a join once the server drains. The caller
// holds the federation's lock, so Drain cannot miss a concurrent join.
func (s *Server) checkNotDraining() error {
	if s.draining.Load() {
		return exception.NotConnected.Errorf("the RTI is shutting down, and takes no new federates")
	}
	return nil
}
