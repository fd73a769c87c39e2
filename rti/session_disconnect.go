package rti

import (
	"slices"

	"google.golang.org/grpc/status"
)

// A client's last calls may still be in a ring, a socket or a stream when its connection ends.
// They all run before the federate is resigned, with higher limits so that slow receivers rarely delay that.

// updateDeparting applies those limits while the current port of a session in the Federate Protocol is broken.
func (s *session) updateDeparting() {
	if m := s.joined.Load(); m != nil {
		m.federation.updateAndFlush(func() {
			m.federate.Departing = s.port.Load().Broken().Err() != nil || m.isDisconnected
			m.federation.retryPending = true
		})
	}
}

// disconnect applies the higher limits permanently, for a connection that will not resume.
func (s *session) disconnect() {
	s.setDisconnected()
	if m := s.joined.Load(); m != nil {
		m.federation.updateAndFlush(m.disconnect)
	}
}

func (m *joinedFederate) disconnect() {
	m.isDisconnected, m.federate.Departing, m.federation.retryPending = true, true, true
	m.federation.pushOutput(m)
}

// removeFederate removes a federate whose session has ended, after running what it had sent.
func (fed *federation) removeFederate(m *joinedFederate, cause error) {
	fed.updateAndFlush(func() {
		m.runLastCalls()
		if !m.federate.Resigned {
			fed.resignLostFederate(m, m.getEndCause(cause))
		}
		m.releaseRings()
		fed.blocked = slices.DeleteFunc(fed.blocked, func(other *joinedFederate) bool { return other == m })
		delete(fed.federates, m.federate)
	})
}

// runLastCalls runs what the ring holds now, and not what a live peer may still add.
func (m *joinedFederate) runLastCalls() {
	m.disconnect()
	m.awaitInput()
	for readCount := 0; readCount < readsPerRing && m.readRing(); readCount++ {
		m.awaitInput()
	}
}

// awaitInput releases the federation's lock until the federate's input has run, or never will.
func (m *joinedFederate) awaitInput() {
	fed := m.federation
	fed.flushOutput()
	for m.isWaiting && !m.hasFailed && !m.federate.Resigned && fed.server.ctx.Err() == nil {
		fed.mu.Unlock()
		select {
		case <-m.session.wakeup:
		case <-fed.server.ctx.Done():
		}
		fed.mu.Lock()
	}
}

func (fed *federation) resignLostFederate(m *joinedFederate, cause error) {
	reason := status.Convert(cause).Message()
	fed.log.Warn("federate lost", "federate", m.federate.Name, "cause", reason)
	fed.execution.ResignLost(m.federate, reason)
	fed.handleResignation(m)
}
