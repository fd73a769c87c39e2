package rti

import (
	"context"
	"crypto/rand"
	"errors"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/rtid/rtid/internal/protocol/relaylink"
	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/internal/transport/resume"
)

// relayFederation is a relay's part of a federation: this host's federates, and one link to the leader.
type relayFederation struct {
	*federation
	forwarder *forwarder
	leader    string
	cancel    context.CancelCauseFunc
}

var errRelayUnused = errors.New("the last federate on this host has left")

// getOrStartRelay returns this node's relay federation for name, and starts one if there is none.
func (s *Server) getOrStartRelay(name, leader string) *relayFederation {
	s.mu.Lock()
	defer s.mu.Unlock()
	if o := s.relays[name]; o != nil && o.leader == leader {
		return o
	}
	writer := wire.NewWriter(nil)
	ctx, end := context.WithCancelCause(s.relayContext)
	o := &relayFederation{forwarder: newForwarder(leader, writer.ForceWrite), leader: leader, cancel: end}
	o.federation = newFederation(s, name, o.forwarder)
	o.log = o.log.With("home", leader)
	s.relays[name] = o
	_, _ = rand.Read(o.forwarder.token[:])
	o.forwarder.sendDatagram = func(datagram []byte) bool { return s.node.Send(leader, datagram) }
	s.datagramHandlers.Store(o.forwarder.token, func(frames []byte) { o.updateAndFlush(func() { o.forwarder.onDatagram(frames) }) })
	writer.ForceWrite(relaylink.Frame{Kind: relaylink.Hello, Body: append(o.forwarder.token[:], s.node.Name()...)}.Append(nil))
	s.goroutines.Go(func() {
		defer context.AfterFunc(s.ctx, func() { o.updateAndFlush(o.closeIfUnused) })()
		o.handleLinkLoss(o.runLeaderLink(ctx, writer))
	})
	return o
}

// admitSession adds a provisional federate for s, so that its join call can be forwarded to the leader.
func (o *relayFederation) admitSession(s *session, name string) error {
	return withLiveFederation(o.federation, o.name, func(fed *federation) error {
		if err := fed.server.checkNotDraining(); err != nil {
			o.closeIfUnused()
			return err
		}
		fed.addFederate(s, o.forwarder.addFederate(name, s.isFedPro))
		return nil
	})
}

// awaitLeader waits until the calls of a client that has finished sending are run and answered, as they would be on the leader.
func (s *session) awaitLeader() (err error) {
	m := s.joined.Load()
	if m == nil {
		return nil
	}
	fed := m.federation
	fed.mu.Lock()
	defer fed.mu.Unlock()
	x, relayed := fed.execution.(*forwarder)
	for relayed && err == nil && s.ctx.Err() == nil && !m.isOnRings() && m.isRunnable() && !x.syncWithLeader(m.federate) {
		m.isWaiting = true
		fed.addBlocked(m)
		fed.flushOutput()
		_, err = m.finishCallsLocked()
	}
	return err
}

func (o *relayFederation) runLeaderLink(ctx context.Context, writer *wire.Writer) error {
	stream, err := resume.Dial(ctx, o.openStream, o.server.config.Grace)
	if err != nil {
		return err
	}
	return runLink(ctx, stream, writer, func(frames *wire.Queue) (err error) {
		o.updateAndFlush(func() { err = forEachFrame(frames, o.handleFrame) })
		return err
	})
}

// openStream dials a new connection, because the previous one may be half-open.
func (o *relayFederation) openStream(ctx context.Context) (grpc.ClientStream, error) {
	conn, err := o.server.node.Dial(o.leader)
	if err != nil {
		return nil, err
	}
	o.server.goroutines.Go(func() {
		<-ctx.Done()
		_ = conn.Close()
	})
	return conn.NewStream(ctx, &linkStream, "/"+relayService+"/"+linkStream.StreamName)
}

func (o *relayFederation) handleFrame(frame relaylink.Frame) error {
	if frame.Kind == relaylink.Barrier {
		o.logJoin(o.forwarder.channels[frame.Channel])
	}
	disconnected, err := o.forwarder.receiveFrame(frame)
	if m := o.federates[disconnected]; m != nil {
		o.pushOutput(m) // the last events may give the reason
		m.endSession(status.Error(codes.Unavailable, string(frame.Body)))
	}
	o.retryPending = o.retryPending || frame.Kind != relaylink.Events && frame.Kind != relaylink.PackedEvents
	if frame.Kind == relaylink.Close {
		o.closeIfUnused()
	}
	return err
}

// closeIfUnused ends the link once the leader has closed every channel, and so has run all calls. It needs the federation's lock.
func (o *relayFederation) closeIfUnused() {
	if len(o.forwarder.channels) == 0 {
		o.unregisterRelay()
		o.cancel(errRelayUnused)
	}
}

func (o *relayFederation) logJoin(g *relayedFederate) {
	if g != nil && g.isJoining {
		o.log.Info("federate joined", "federate", g.federate.Name)
	}
}

// hasJoinedFederates reports whether federates on this host keep the federation alive at its leader.
func (o *relayFederation) hasJoinedFederates() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, g := range o.forwarder.federates {
		if !g.isJoining {
			return true
		}
	}
	return false
}

// unregisterRelay needs the federation's lock.
func (o *relayFederation) unregisterRelay() {
	o.isDestroyed = true
	o.server.mu.Lock()
	defer o.server.mu.Unlock()
	if o.server.relays[o.name] == o {
		delete(o.server.relays, o.name)
	}
}

// handleLinkLoss ends the sessions of the remaining federates, with the loss of the leader as the cause.
func (o *relayFederation) handleLinkLoss(cause error) {
	o.cancel(cause)
	o.server.datagramHandlers.Delete(o.forwarder.token)
	lost := status.Errorf(codes.Unavailable, "node %q, the home of %q, is lost: %s", o.leader, o.name, formatLossReason(cause))
	o.updateAndFlush(func() {
		o.unregisterRelay()
		if count := len(o.forwarder.channels); count > 0 {
			o.log.Warn("relay link ended before all calls were confirmed", "federates", count, "cause", formatLossReason(cause))
		}
		for _, m := range o.federates {
			if !m.federate.Resigned {
				m.endSession(lost)
			}
		}
	})
}
