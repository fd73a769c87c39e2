package rti

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"testing/synctest"

	"github.com/rtid/rtid/internal/protocol/relaylink"
	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/internal/transport/resume"
	"github.com/rtid/rtid/rti/fom"
	"github.com/rtid/rtid/rti/internal/simtest"
	"github.com/rtid/rtid/timesync"
)

// simulatedCluster holds real servers whose sessions and links the simulation reads and writes. It
// replaces the Server's runSession, serveLink and getOrStartRelay, which start the I/O goroutines.
type simulatedCluster struct {
	environment simtest.Environment
	servers     map[int]*Server
	leader      *federation
	linkCount   byte
}

func startSimulatedCluster(environment simtest.Environment, module *fom.Module) (product simtest.Product, err error) {
	c := &simulatedCluster{environment: environment, servers: map[int]*Server{}}
	c.getServer(0).saves = environment
	c.leader, err = c.getServer(0).createFederation(simtest.Federation, []*fom.Module{module}, timesync.IntegerTime, false)
	return c, err
}

func (c *simulatedCluster) getServer(host int) *Server {
	if c.servers[host] == nil {
		c.servers[host] = New(Config{})
	}
	return c.servers[host]
}

func (c *simulatedCluster) Blocked() (blocked bool) {
	c.leader.mu.Lock()
	defer c.leader.mu.Unlock()
	return len(c.leader.blocked) > 0
}

func (c *simulatedCluster) Close() {
	for _, s := range c.servers {
		s.Close()
	}
}

// outboundHalf is the sending half of an endpoint.
type outboundHalf struct {
	ctx    context.Context
	writer *wire.Writer
}

var cancelledContext = func() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}()

func (o outboundHalf) Output() (batch []byte) {
	_ = o.writer.Run(cancelledContext, func(gathered any) error {
		batch = *gathered.(*wire.Batch)
		return io.EOF
	})
	return batch
}

func (o outboundHalf) Ended() error { return context.Cause(o.ctx) }

type simulatedSession struct {
	outboundHalf
	session    *session
	input      chan []byte
	beforeJoin func() // before the first batch, which is the join
}

func (c *simulatedCluster) Session(host int, federate string) simtest.Endpoint {
	server := c.getServer(host)
	s := &simulatedSession{session: server.newSession(context.Background()), input: make(chan []byte)}
	s.outboundHalf = outboundHalf{s.session.ctx, wire.NewWriter(s.session.onWritable)}
	s.session.writer = s.writer
	if host > 0 {
		s.beforeJoin = func() { s.endOnError(c.getOrStartRelay(host).admitSession(s.session, federate)) }
	}
	server.goroutines.Go(func() { s.session.closeSession(s.session.readCalls(s.receiveBatch)) })
	synctest.Wait()
	return s
}

func (s *simulatedSession) endOnError(err error) {
	if err != nil {
		s.End(err)
	}
}

func (s *simulatedSession) receiveBatch(batch any) error {
	select {
	case *batch.(*wire.Batch) = <-s.input:
		return nil
	case <-s.ctx.Done():
		return context.Cause(s.ctx)
	}
}

func (s *simulatedSession) Input(batch []byte) bool {
	if s.beforeJoin != nil {
		s.beforeJoin()
		s.beforeJoin = nil
	}
	select {
	case s.input <- batch:
		return true
	default:
		return false
	}
}

func (s *simulatedSession) End(cause error) { s.session.cancel(cause) }

func (c *simulatedCluster) getOrStartRelay(host int) *relayFederation {
	s, leader := c.getServer(host), c.getServer(0)
	if o := s.relays[simtest.Federation]; o != nil {
		return o
	}
	ctx, end := context.WithCancelCause(context.Background())
	relayEnd := &simulatedRelay{outboundHalf: outboundHalf{ctx, wire.NewWriter(nil)}}
	o := &relayFederation{forwarder: newForwarder("home", relayEnd.writer.ForceWrite), leader: "home", cancel: end}
	o.federation = newFederation(s, simtest.Federation, o.forwarder)
	c.linkCount++
	relayEnd.relay, s.relays[o.name], o.forwarder.token[0] = o, o, c.linkCount
	s.datagramHandlers.Store(o.forwarder.token, func(frames []byte) { o.updateAndFlush(func() { o.forwarder.onDatagram(frames) }) })
	relayEnd.writer.ForceWrite(relaylink.Frame{Kind: relaylink.Hello, Body: append(o.forwarder.token[:], "relay"...)}.Append(nil))

	leaderEnd := &simulatedLink{link: &leaderLink{server: leader, ctx: leader.ctx, stream: &resume.Stream{}, writer: wire.NewWriter(nil), channels: map[uint64]*relayChannel{}}}
	leaderCtx, cancelLeader := context.WithCancelCause(context.Background())
	leaderEnd.outboundHalf, leaderEnd.fail = outboundHalf{leaderCtx, leaderEnd.link.writer}, cancelLeader
	datagrams := c.environment.Link(host, relayEnd, leaderEnd)
	o.forwarder.sendDatagram, leaderEnd.link.sendDatagram = newDatagramSender(leader, datagrams), newDatagramSender(s, datagrams)
	return o
}

func newDatagramSender(s *Server, send simtest.Datagrams) func([]byte) bool {
	return func(datagram []byte) bool {
		datagram = slices.Clone(datagram)
		return send(func() { s.onDatagram(datagram) })
	}
}

// simulatedRelay is a relay's end of a link, and simulatedLink the leader's.
type (
	simulatedRelay struct {
		outboundHalf
		relay *relayFederation
	}
	simulatedLink struct {
		outboundHalf
		link *leaderLink
		fail context.CancelCauseFunc
	}
)

func (r *simulatedRelay) Input(batch []byte) bool {
	r.relay.updateAndFlush(func() {
		if err := forEachFrame(&wire.Queue{Bytes: batch}, r.relay.handleFrame); err != nil {
			r.relay.cancel(err)
		}
	})
	return true
}

func (r *simulatedRelay) End(cause error) { r.relay.handleLinkLoss(cause) }

// Input lets the goroutines that a frame starts finish before the next, which fixes their order.
func (l *simulatedLink) Input(batch []byte) bool {
	err := forEachFrame(&wire.Queue{Bytes: batch}, func(frame relaylink.Frame) error {
		defer synctest.Wait()
		return l.link.handleFrame(frame)
	})
	if err != nil {
		l.fail(err)
	}
	return true
}

// End ends the sessions one by one, so that their order is deterministic.
func (l *simulatedLink) End(cause error) {
	l.link.server.datagramHandlers.Delete(l.link.token)
	l.link.mu.Lock()
	channels := maps.Clone(l.link.channels)
	l.link.mu.Unlock()
	for _, number := range slices.Sorted(maps.Keys(channels)) {
		channels[number].session.cancel(errors.New("its host is lost: " + formatLossReason(cause)))
		synctest.Wait()
	}
}
