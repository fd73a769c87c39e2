package rti

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"sync"

	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/rtid/rtid/internal/base/syncutil"
	"github.com/rtid/rtid/internal/protocol/relaylink"
	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/internal/transport/resume"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/rti/internal/execution"
)

// leaderLink is the leader's end of a link from a relay.
type leaderLink struct {
	server    *Server
	ctx       context.Context
	stream    *resume.Stream
	writer    *wire.Writer
	token     relaylink.Token
	relayName string

	sendDatagram func([]byte) bool

	mu            sync.Mutex
	channels      map[uint64]*relayChannel
	packer        relaylink.Packer
	packed, frame []byte
}

// relayChannel is the eventWriter of a session whose client is at a relay.
type relayChannel struct {
	link           *leaderLink
	session        *session
	syncRequests   chan struct{}
	hasLeaderMoved bool // the join found the federation on another node
	// The link's lock guards these.
	cursor relaylink.Cursor
	window relaylink.Window
	epoch  execution.Epoch // the last epoch sent to the relay
	// The federation's lock guards these counts of bytes.
	callsReceived, callsRun uint64
}

func (s *Server) serveLink(ctx context.Context, stream *resume.Stream) error {
	s.inboundLinkCount.Add(1)
	defer s.inboundLinkCount.Add(-1)
	ctx, end := context.WithCancelCause(ctx)
	defer context.AfterFunc(s.ctx, func() { end(context.Cause(s.ctx)) })()
	// Sessions end after the link, so that they get the link's cause.
	sessions, endSessions := context.WithCancelCause(s.ctx)
	link := &leaderLink{server: s, ctx: sessions, stream: stream, writer: wire.NewWriter(nil), channels: map[uint64]*relayChannel{}}
	link.sendDatagram = func(datagram []byte) bool { return s.node.Send(link.relayName, datagram) }
	err := runLink(ctx, stream, link.writer, func(frames *wire.Queue) error { return forEachFrame(frames, link.handleFrame) })
	end(err)
	s.datagramHandlers.Delete(link.token)
	endSessions(errors.New("its host is lost: " + formatLossReason(err)))
	return err
}

func (l *leaderLink) handleFrame(frame relaylink.Frame) error {
	l.mu.Lock()
	c := l.channels[frame.Channel]
	switch {
	case c != nil:
	case frame.Kind == relaylink.Open || frame.Kind == relaylink.OpenFedPro:
		l.openChannel(frame.Channel, slices.Clone(frame.Body), frame.Kind == relaylink.OpenFedPro)
	case frame.Kind == relaylink.Close: // the channel may never have opened, and the relay waits for the acknowledgement
		l.sendFrameLocked(relaylink.Close, frame.Channel, nil)
	}
	l.mu.Unlock()
	switch {
	case frame.Kind == relaylink.Hello && l.relayName == "":
		l.handleHello(frame.Body)
	case c == nil:
	case frame.Kind == relaylink.Close:
		// Only the relay shuts down, and not the RTI of the federates that are given this reason.
		c.session.cancel(errors.New(strings.Replace(string(frame.Body), formatLossReason(errShuttingDown), relayShutdownReason, 1)))
	case frame.Kind == relaylink.Barrier:
		syncutil.Signal(c.syncRequests)
	default:
		if m := c.session.joined.Load(); m != nil {
			m.federation.updateAndFlush(func() { c.applyFrame(m, frame) })
		}
	}
	return nil
}

func (l *leaderLink) openChannel(number uint64, join []byte, isFedPro bool) {
	c := &relayChannel{link: l, syncRequests: make(chan struct{}, 1), cursor: relaylink.Cursor{Channel: number}}
	c.session = l.server.newSession(l.ctx)
	c.session.writer, c.session.channel, c.session.isFedPro = c, c, isFedPro
	l.channels[number] = c
	l.server.goroutines.Go(func() { c.runSession(join) })
}

// sendFrameLocked needs the link's lock.
func (l *leaderLink) sendFrameLocked(kind relaylink.Kind, channel uint64, body []byte) {
	l.frame = relaylink.Frame{Kind: kind, Channel: channel, Body: body}.Append(l.frame[:0])
	l.writer.ForceWrite(l.frame)
}

func (c *relayChannel) sendFrame(kind relaylink.Kind, body []byte) {
	c.link.mu.Lock()
	defer c.link.mu.Unlock()
	c.link.sendFrameLocked(kind, c.cursor.Channel, body)
	if kind == relaylink.Close {
		delete(c.link.channels, c.cursor.Channel)
	}
}

// runSession does the work that may block: joining, syncing and leaving. Other calls run as the link reads them.
func (c *relayChannel) runSession(join []byte) {
	s := c.session
	err := s.runCalls(join)
	for err == nil {
		select {
		case <-c.syncRequests:
			err = c.handleSync()
		case <-s.ctx.Done():
			err = context.Cause(s.ctx)
		}
	}
	s.closeSession(err)
	c.sendFrame(relaylink.Close, []byte(status.Convert(err).Message()))
}

func (c *relayChannel) handleSync() (err error) {
	m := c.session.joined.Load()
	switch {
	case c.hasLeaderMoved:
		c.sendFrame(relaylink.Moved, nil)
		return nil
	case m == nil:
		c.sendFrame(relaylink.NotJoined, nil)
		return nil
	}
	for isSynced := false; !isSynced && err == nil; {
		m.federation.updateAndFlush(func() {
			isSynced = !m.isWaiting
			if !isSynced {
				return
			}
			m.forceOutput()
			if m.federate.Resigned {
				c.sendFrame(relaylink.NotJoined, nil)
			} else {
				c.sendFrame(relaylink.Barrier, nil)
			}
		})
		if !isSynced {
			err = c.session.awaitWakeup()
		}
	}
	return err
}

func (c *relayChannel) applyFrame(m *joinedFederate, frame relaylink.Frame) {
	var memberStatus pb.MemberStatus
	switch {
	case frame.Kind == relaylink.Calls:
		m.input.Compact()
		m.input.Bytes = append(m.input.Bytes, frame.Body...)
		c.callsReceived += uint64(len(frame.Body))
		m.runInput()
		c.creditCalls(m)
	case frame.Kind == relaylink.Credit:
		c.link.mu.Lock()
		c.window.AddCredit(frame.Body)
		c.link.mu.Unlock()
		m.federation.pushOutput(m)
	case frame.Kind == relaylink.DatagramCount && m.federate.Datagrams != nil:
		count, _ := binary.Varint(frame.Body)
		m.federate.Datagrams.Unconfirmed += count
	case frame.Kind == relaylink.Transport && proto.Unmarshal(frame.Body, &memberStatus) == nil:
		m.federation.execution.SetTransport(m.federate, memberStatus.Carrier, memberStatus.WhyNotRings)
	default:
		m.failSession(wire.ErrMalformed)
	}
}

// creditCalls gives the relay credit for the calls that have run.
func (c *relayChannel) creditCalls(m *joinedFederate) {
	if c.callsReceived == 0 {
		return // the input is still the join call
	}
	run := c.callsReceived - uint64(m.input.Len()) - c.callsRun
	c.callsRun += run
	c.permitDatagrams(m.federate)
	c.link.mu.Lock()
	defer c.link.mu.Unlock()
	if credit := c.window.RecordConsumed(int(run)); credit != nil {
		c.link.sendFrameLocked(relaylink.Credit, c.cursor.Channel, credit)
	}
}

// Write sends as many complete events as the flow-control window allows.
func (c *relayChannel) Write(events []byte) (n int, err error) {
	c.link.mu.Lock()
	defer c.link.mu.Unlock()
	if len(events) <= c.window.Available() {
		n = len(events)
	}
	for n < min(len(events), c.window.Available()) {
		_, size, _ := wire.NextItem(events[n:])
		n += size
	}
	c.sendEpoch(false)
	c.sendEvents(events[:n])
	c.sendEpoch(n == len(events))
	return n, nil
}

func (c *relayChannel) ForceWrite(events []byte) {
	c.link.mu.Lock()
	defer c.link.mu.Unlock()
	c.sendEvents(events)
}

func (c *relayChannel) IsFull() bool { return false }

func (c *relayChannel) sendEvents(events []byte) {
	l := c.link
	c.window.RecordSent(len(events))
	switch {
	case len(events) == 0:
	case len(l.channels) == 1:
		l.sendFrameLocked(relaylink.Events, c.cursor.Channel, events)
	default:
		l.packed = l.packer.Pack(l.packed[:0], &c.cursor, events)
		l.sendFrameLocked(relaylink.PackedEvents, c.cursor.Channel, l.packed)
	}
}
